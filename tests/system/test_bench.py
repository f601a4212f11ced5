"""The workloads run and are right. Their speed is never asserted."""

import json

import pytest

from support.program import TOOLS


@pytest.mark.parametrize("name", ["sar", "sar-near"])
def test_sar_checks_itself_and_reports_its_rates(wj, name):
    report = json.loads(wj.run("bench", name, "--small", "--json").stdout)
    assert (report["workload"], report["backend"], report["small"]) == (name, wj.backend, True)
    assert report["error_db"] > 60 and report["rate"] > 0 and report["rate_with_io"] > 0


def test_range_doppler_checks_its_map_and_its_detections(wj):
    report = json.loads(wj.run("bench", "range-doppler", "--small", "--json").stdout)
    assert report["error_db"] > 100 and report["rate"] > 0


def test_the_live_workloads_check_themselves_and_report_the_stats(wj, rig):
    rig.start_server(64)
    for name, latency, least_db in [("matrix-64", 0, 110), ("strip", 72, 80), ("partials", 0, 100),
                                    ("wfs", 159, 100)]:
        report = json.loads(rig.tool(*wj.command("bench", name, "--small", "--duration", 0.2, "--json")))
        assert (report["periods"], report["period"], report["latency_frames"]) == (150, 64, latency)
        assert report["error_db"] > least_db and "p999" in report["callback_us"]


@pytest.mark.full
def test_moving_checks_its_fades_and_then_moves_its_sources(wj, rig):
    rig.start_server(256)
    report = json.loads(rig.tool(*wj.command("bench", "moving", "--small", "--duration", 3, "--json")))
    assert report["error_db"] > 110 and report["moves_per_second"] > 0 and report["cpu_per_second"] > 0


@pytest.mark.plain_build
def test_together_checks_both_sound_and_image(wj, rig):
    rig.start_server(1024)
    report = json.loads(rig.tool(*wj.command("bench", "together", "--small", "--duration", 1.5, "--json")))
    assert report["error_db"] > 110 and report["image_error_db"] > 70 and report["rate"] > 0


def test_the_unpaced_matrices_check_themselves_and_report_cpu_time(cpu):
    for name in ["matrix-8", "matrix-16"]:
        report = json.loads(cpu.run("bench", name, "--small", "--json", "--backend", "auto").stdout)
        assert (report["backend"], report["odd"]) == ("cpu", False)
        assert report["error_db"] > 110 and report["cpu_per_second"] > 0 and report["period"] == 64


@pytest.mark.plain_build
def test_a_workload_fails_and_gives_no_figures_if_its_output_is_wrong(cpu, cpu_rig):
    """One of each kind. `sar` takes no FFT, so there it is the reference that is made to differ."""
    cpu_rig.start_server(64)
    environment = {**cpu_rig.environment, "LD_PRELOAD": str(TOOLS / "wrong_maths.so")}
    for name in ["matrix-8", "matrix-64", "ct-parallel", "sar"]:
        done = cpu.run("bench", name, "--small", "--json", code=1, env=environment)
        assert "the output is wrong" in done.stderr and not done.stdout


def test_workloads_are_listed_and_a_typo_is_named(cpu):
    assert "matrix-64" in cpu.run("bench").stdout
    cpu.refuses("bench", "matrix64", saying="did you mean 'matrix-64'?")


@pytest.mark.plain_build
def test_receive_finds_its_target_in_the_maps(wj, rig):
    rig.start_server(1024)
    report = json.loads(rig.tool(*wj.command("bench", "receive", "--small", "--duration", 1, "--json")))
    assert report["error_db"] > 110 and report["maps"] > 0 and 0 <= report["lost"] < report["sent"]
