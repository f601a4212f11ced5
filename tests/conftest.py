import os

import pytest

from support import apart
from support.live import Rig
from support.program import TOOLS, Program, has_gpu

os.environ["WARPJACK_PLUGIN_PATH"] = str(TOOLS / "plugins")
os.environ["LV2_PATH"] = f"{TOOLS / 'lv2'}:/usr/lib/lv2"
os.environ["WARPJACK_FAUST_CACHE"] = str(TOOLS / "faust-cache")


def pytest_configure(config):
    # Workers start in their parent's network, and need that to be the machine's.
    has_workers = config.getoption("numprocesses", 0) and not hasattr(config, "workerinput")
    # A GPU serves processes in turns, which are too long for several live hosts.
    config.is_apart = not has_workers and not has_gpu() and apart.move_apart()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Live tests that must take turns at the one server all go to one worker."""
    seen = set()
    for item in items:
        if any(name.endswith("rig") for name in item.fixturenames):
            item.add_marker(pytest.mark.live)
        if item.get_closest_marker("live") and not config.is_apart:
            item.add_marker(pytest.mark.xdist_group("jack"))
        if not item.get_closest_marker("gpu") and not item.get_closest_marker("full"):
            if (item.path, item.originalname) in seen:
                item.add_marker(pytest.mark.further_case)
            seen.add((item.path, item.originalname))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("no GPU")
    if item.get_closest_marker("full") and not os.environ.get("WARPJACK_TEST_FULL"):
        pytest.skip("only in scripts/test --full")


def pytest_terminal_summary(terminalreporter):
    results = terminalreporter.stats
    passed, skipped = results.get("passed", []), results.get("skipped", [])
    failed = results.get("failed", []) + results.get("error", [])
    gpu_skipped = sum("gpu" in getattr(report, "keywords", ()) for report in skipped)
    terminalreporter.write_line(f"GPU cases skipped: {gpu_skipped}")
    tally = os.environ.get("WARPJACK_TEST_TALLY")
    if tally and "PYTEST_XDIST_WORKER" not in os.environ:
        with open(tally, "a") as file:
            print(len(passed), len(failed), len(skipped), gpu_skipped, file=file)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def wj(request, tmp_path):
    """The program, once for each back end."""
    return Program(tmp_path, request.param)


@pytest.fixture
def cpu(tmp_path):
    """The program, for what does not depend on the back end."""
    return Program(tmp_path, "cpu")


@pytest.fixture
def rig(wj):
    with Rig(wj) as started:
        yield started


@pytest.fixture
def cpu_rig(cpu):
    with Rig(cpu) as started:
        yield started


@pytest.fixture
def gpu_rig(tmp_path):
    with Rig(Program(tmp_path, "cuda")) as started:
        yield started
