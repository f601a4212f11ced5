"""The rate and the axes of sound in HDF5 and MATLAB files."""

import numpy as np
import pytest

from support.datasets import needs_reader, save_hdf5, save_matlab, set_attributes
from support.signals import accuracy_db, noise

pytestmark = needs_reader

WHISTLE = np.sin(2 * np.pi * 1000 * np.arange(4096) / 8192)[:, None]


def copy(cpu, file):
    cpu.run("render", cpu.preset({"source": {"plugin": "read", "file": file},
                                  "save": {"plugin": "write", "file": "copy.npy", "keep": "all"}}))
    return cpu.load("copy.npy").ravel()


@pytest.mark.parametrize("version, name, variables", [
    *((version, "", {"y": WHISTLE, "Fs": np.array([[8192.0]])}) for version in ["4", "7", "7.3"]),
    *((version, ":take.y", {"take": {"y": WHISTLE, "fs": np.array([[8192]], np.int32)}, "Fs": np.ones((1, 1))})
      for version in ["7", "7.3"]),
    ("6", ":/take/y", {"take": {"y": WHISTLE}, "sample_rate": np.array([[8192]], np.float32)})])
def test_sound_has_the_rate_that_was_saved_beside_it(cpu, version, name, variables):
    save_matlab(cpu.folder / "a.mat", variables, version)
    played = cpu.render({"track": {"plugin": "play", "file": f"a.mat{name}"}}, None, "--rate", 48000)[0]
    assert len(played) == 24000
    assert accuracy_db(played[4000:-4000], np.sin(2 * np.pi * np.arange(4000, 20000) / 48)) > 80
    preset = cpu.preset({"level": {"plugin": "gain"}}, inputs=1)
    cpu.refuses("render", preset, "-i", f"a.mat{name}", "-o", "x.npy", "--rate", 48000, saying="8192")


@pytest.mark.parametrize("version", ["7", "7.3"])
@pytest.mark.parametrize("rates", [{"Fs": [[0.0]]}, {"Fs": [[8e3, 16e3]]}, {"Fs": [[8e3]], "fs": [[16e3]]}])
def test_an_unclear_rate_is_refused_only_for_sound(cpu, version, rates):
    save_matlab(cpu.folder / "a.mat", {"y": WHISTLE.T, **{name: np.array(hz) for name, hz in rates.items()}}, version)
    cpu.refuses("check", cpu.preset({"room": {"plugin": "convolve", "ir": "a.mat:y"}}, inputs=1), saying="is unclear")
    assert np.allclose(copy(cpu, "a.mat:y"), WHISTLE.ravel())


@pytest.mark.parametrize("beside, attributes", [
    ({}, {"take/y": {"fs": 8192}, "/": {"fs": 1}}), ({}, {"/": {"sample_rate": 8192.0}}), ({"fs": 8192}, {}),
    ({"fs": 1}, {"take": {"Fs": [8192]}}), ({"take/sr": [[8192.0]]}, {"take": {"sr": 8192}})])
def test_sound_in_hdf5_has_the_nearest_rate(cpu, beside, attributes):
    save_hdf5(cpu.folder / "a.h5", {"take/y": WHISTLE.ravel(), **beside})
    for name, values in attributes.items():
        set_attributes(cpu.folder / "a.h5", name, **values)
    played = cpu.render({"track": {"plugin": "play", "file": "a.h5"}}, None, "--rate", 48000)[0]
    assert len(played) == 24000
    assert accuracy_db(played[4000:-4000], np.sin(2 * np.pi * np.arange(4000, 20000) / 48)) > 80


@pytest.mark.parametrize("rate", ["fast", [8e3, 8e3], 16e3])
def test_an_unclear_rate_in_hdf5_is_refused_only_for_sound(cpu, rate):
    save_hdf5(cpu.folder / "a.h5", {"y": WHISTLE.T, "fs": 8e3})
    set_attributes(cpu.folder / "a.h5", "/", fs=rate)
    cpu.refuses("check", cpu.preset({"room": {"plugin": "convolve", "ir": "a.h5"}}, inputs=1), saying="is unclear")
    assert np.allclose(copy(cpu, "a.h5"), WHISTLE.ravel())


@pytest.mark.parametrize("taps", [511, 48000])
def test_a_response_with_its_samples_first_is_told_to_transpose(cpu, taps):
    save_hdf5(cpu.folder / "a.h5", {"h": noise(taps, 2)})
    cpu.refuses("check", cpu.preset({"room": {"plugin": "convolve", "ir": "a.h5"}}, inputs=2), saying="transpose it")
