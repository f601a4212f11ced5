"""Finds the KEMAR set, and writes SOFA files."""

import functools
import os
import pathlib

import h5py
import numpy as np
import pytest

from support.program import ROOT
from support.signals import RATE

PLACES = [os.environ.get("WARPJACK_TEST_SOFA"), ROOT / "share/libmysofa/default.sofa",
          "/usr/share/libmysofa/default.sofa"]
KEMAR = next((pathlib.Path(place).resolve() for place in PLACES if place and os.path.exists(place)), None)
needs_kemar = pytest.mark.skipif(not KEMAR, reason="install libmysofa1, or name its set in WARPJACK_TEST_SOFA")


@functools.cache
def kemar():
    """[direction][azimuth, elevation, radius], and [direction][ear][tap] at 44.1 kHz."""
    with h5py.File(KEMAR) as file:
        return file["SourcePosition"][:], file["Data.IR"][:]


def cartesian(azimuth_deg, elevation_deg=0, radius=1):
    azimuth, elevation, radius = np.broadcast_arrays(np.radians(azimuth_deg), np.radians(elevation_deg), radius)
    level = radius * np.cos(elevation)
    return np.stack([level * np.cos(azimuth), level * np.sin(azimuth), radius * np.sin(elevation)], axis=-1)


def polar(places):
    x, y, z = np.moveaxis(places, -1, 0)
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def save_sofa(path, responses, sources, convention="SimpleFreeFieldHRIR", rate=RATE, storage=(), **others):
    """Positions are Cartesian, or a pair of a type and numbers. Data_Delay stands for Data.Delay; None leaves out."""
    variables = {"Data_SamplingRate": [rate], "Data_Delay": [[0, 0]], "SourcePosition": sources,
                 "ListenerPosition": [[0, 0, 0]], "ListenerView": [[1, 0, 0]], "ListenerUp": [[0, 0, 1]], **others}
    with h5py.File(path, "w") as file:
        file.attrs.update(Conventions=np.bytes_("SOFA"), SOFAConventions=np.bytes_(convention))
        if responses is not None:
            file.create_dataset("Data.IR", data=responses, **dict(storage))
        for name, value in variables.items():
            kind, numbers = value if isinstance(value, tuple) else ("cartesian", value)
            if numbers is not None:
                item = file.create_dataset(name.replace("_", "."), data=np.asarray(numbers, float))
                if kind and not name.startswith("Data") and not name.endswith("Up"):
                    item.attrs["Type"] = np.bytes_(kind)
    return path.name


def responses(wj, sources, frames, rate=RATE, *options, **keys):
    """What `binaural` gives for an impulse on each input in turn: [input][ear][frame]."""
    x = np.kron(np.eye(sources), np.eye(1, frames))
    out = wj.render({"ears": {"plugin": "binaural", **keys}}, x, "--rate", rate, *options)
    return out.reshape(2, sources, frames).swapaxes(0, 1).astype(float)
