"""Times `camera` on the CPU beside Acoular's classic beamformer, on the airfoil that comes with Acoular's examples.

Run it with a Python that has Acoular: pip install acoular. warpjack's time is that of a whole `render`, from its start
to its exit. Acoular's is from opening the files to the map, with its imports done and its kernels compiled.
"""

import argparse
import functools
import json
import os
import pathlib
import resource
import subprocess
import sys
import tempfile
import time
import typing

import acoular  # type: ignore[import]
import numpy as np
import numpy.typing as npt
import tables  # type: ignore[import]

ROOT = pathlib.Path(__file__).resolve().parents[2]
Numbers = npt.NDArray[np.float64]
BAD, BAND_HZ, WAVE_SPEED, SIDE = [1, 7], [3564, 4490], 346.04, 61


def with_acoular(data: pathlib.Path, recording: pathlib.Path, precision: str) -> Numbers:
    samples = acoular.MaskedTimeSamples(file=recording, invalid_channels=BAD)
    calibrated = acoular.Calib(source=samples, file=data / "example_calib.xml", invalid_channels=BAD)
    spectra = acoular.PowerSpectra(source=calibrated, window="Hanning", overlap="50%", block_size=1024, cached=False,
                                   precision={"float32": "complex64", "float64": "complex128"}[precision])
    spectra.ind_low, spectra.ind_high = np.searchsorted(spectra.fftfreq(), BAND_HZ)
    grid = acoular.RectGrid(x_min=-0.6, x_max=0, y_min=-0.3, y_max=0.3, z=-0.68, increment=0.01)
    steering = acoular.SteeringVector(grid=grid, mics=acoular.MicGeom(file=data / "array_56.xml", invalid_channels=BAD),
                                      env=acoular.Environment(c=WAVE_SPEED), steer_type="classic")
    beamformer = acoular.BeamformerBase(freq_data=spectra, steer=steering, r_diag=True, cached=False,
                                        precision=precision)
    power: Numbers = np.sum(beamformer.result[spectra.ind_low:spectra.ind_high], 0)
    samples.data._v_file.close()
    return power.reshape(SIDE, SIDE).T


def write_preset(data: pathlib.Path, path: pathlib.Path) -> None:
    camera = {"plugin": "camera", "mics": str(data / "array_56.xml"), "calibration": str(data / "example_calib.xml"),
              "skip": [channel + 1 for channel in BAD], "average": "all", "diagonal": "remove", "band_hz": BAND_HZ,
              "wave_speed": WAVE_SPEED, "x": {"start": -0.6, "step": 0.01, "count": SIDE},
              "y": {"start": -0.3, "step": 0.01, "count": SIDE}, "z": -0.68}
    nodes = {"blocks": {"plugin": "frame", "length": 1024, "hop": 512}, "map": camera,
             "save": {"plugin": "write", "file": "map.npy"}}
    path.write_text(json.dumps({"version": 1, "inputs": 56, "nodes": nodes}))


def with_warpjack(program: str, preset: pathlib.Path, recording: pathlib.Path) -> Numbers:
    subprocess.run([program, "render", preset, "-i", recording, "--backend", "cpu"], cwd=preset.parent, check=True,
                   stdin=subprocess.DEVNULL, capture_output=True)
    return np.asarray(np.load(preset.parent / "map.npy"))


def lengthen(recording: pathlib.Path, repeats: int, path: pathlib.Path) -> float:
    """Returns the seconds of the result."""
    with tables.open_file(recording) as source, tables.open_file(path, "w") as longer:
        array = longer.create_earray("/", "time_data", obj=np.tile(source.root.time_data[:], (repeats, 1)))
        array.attrs.sample_freq = source.root.time_data.attrs.sample_freq
        return float(len(array) / array.attrs.sample_freq)


def clocks() -> Numbers:
    """The wall's, and the CPU time of this process and its children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime])


def timed(job: typing.Callable[[], Numbers]) -> Numbers:
    before = clocks()
    job()
    return np.asarray(clocks() - before)


def compare(options: argparse.Namespace, preset: pathlib.Path, recording: pathlib.Path) -> str:
    jobs = [functools.partial(with_warpjack, options.program, preset, recording),
            *(functools.partial(with_acoular, options.data, recording, each) for each in ("float32", "float64"))]
    ours, _, theirs = (job() for job in jobs)
    top = theirs > theirs.max() / 4
    difference_db = np.abs(10 * np.log10(ours[top] / theirs[top])).max()
    if not difference_db < 0.3:
        sys.exit(f"the maps differ by {difference_db:.2f} dB")
    medians = np.median([[timed(job) for job in jobs] for _ in range(options.rounds)], 0)
    figures = [f"{name} {own:.3f} s against {peer:.3f} s, {peer / own:.1f} times faster"
               for name, own, peer in zip(["wall", "CPU time"], medians[0], medians[1:].min(0))]
    return "; ".join([*figures, f"within {difference_db:.4f} dB over the top 6 dB"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda name: pathlib.Path(name).resolve(),
                        help="a folder with airfoil.h5, array_56.xml and example_calib.xml")
    parser.add_argument("--program", type=lambda name: os.path.abspath(str(name)),
                        default=os.environ.get("WARPJACK", ROOT / "build/warpjack"))
    parser.add_argument("--repeats", type=int, nargs="+", default=[1, 40], help="of the recording, end to end")
    parser.add_argument("--rounds", type=int, default=7, help="runs of each, in turn; their median is shown")
    options = parser.parse_args()

    acoular.config.global_caching = "none"
    print(f"Acoular {acoular.__version__}, in the faster of its two precisions")
    with tempfile.TemporaryDirectory() as name:
        preset = pathlib.Path(name, "airfoil.yaml")
        write_preset(options.data, preset)
        for repeats in options.repeats:
            recording = pathlib.Path(name, f"airfoil-{repeats}.h5")
            seconds = lengthen(options.data / "airfoil.h5", repeats, recording)
            print(f"{seconds:.2f} s of sound: {compare(options, preset, recording)}", flush=True)


if __name__ == "__main__":
    main()
