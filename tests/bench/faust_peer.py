"""Times Faust's own C++ on all cores, for the workloads `faust` and `faust-reverb`, scalar and vectorised."""

import argparse
import os
import pathlib
import subprocess
import tempfile

# The code, the instances, and the range of the control, as in src/cli/bench/faust.c.
WORKLOADS = {
    "faust": ('process = os.sawtooth(hslider("x", 440, 20, 2000, 1)) * 2 : ma.tanh : ve.moog_vcf(0.5, 2000);',
              16384, 200, 1800),
    "faust-reverb": ('process = no.noise * 0.01 : re.mono_freeverb(hslider("x", 0.8, 0, 1, 0.01), 0.5, 0.5, 0);',
                     4096, 0.5, 0.9)}
MODES: dict[str, list[str]] = {"scalar": [], "vector": ["-vec", "-vs", "64"]}


def generate(sources: pathlib.Path) -> dict[tuple[str, str], pathlib.Path]:
    """Gives the folder of each program.h, and has Faust write those that are missing."""
    folders = {(name, mode): sources / f"{name}-{mode}" for name in WORKLOADS for mode in MODES}
    for (name, mode), folder in folders.items():
        if not (folder / "program.h").exists():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "program.dsp").write_text(f'import("stdfaust.lib"); {WORKLOADS[name][0]}')
            subprocess.run(["faust", *MODES[mode], "-o", "program.h", "program.dsp"], cwd=folder, check=True)
    return folders


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=pathlib.Path, help="a bundle's are in tests/bin/faust-cache/peer")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    driver = pathlib.Path(__file__).with_suffix(".cc")
    with tempfile.TemporaryDirectory() as scratch:
        compiler = ["g++", "-O3", "-march=native", "-ffast-math", "-pthread", str(driver)]
        builds = {(name, mode): subprocess.Popen([*compiler, "-I", str(folder), "-o", f"{scratch}/{name}-{mode}"])
                  for (name, mode), folder in generate(options.sources or pathlib.Path(scratch, "sources")).items()}
        if any([build.wait() for build in builds.values()]):
            raise SystemExit("the peer does not compile")
        for name, mode in builds:
            _, instances, lowest, highest = WORKLOADS[name]
            words = [str(word) for word in (f"{scratch}/{name}-{mode}", instances, options.threads, lowest, highest)]
            print(f"{name}, {mode}, {options.threads} threads: {float(subprocess.check_output(words))} us a period")


if __name__ == "__main__":
    main()
