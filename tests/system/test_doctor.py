import json
import resource

import pytest

from support.live import SERVER_NAME
from support.program import Program


def examine(program, *arguments, **options):
    findings = json.loads(program.run("doctor", "--json", *arguments, **options).stdout)
    assert all(finding["finding"] and finding["ok"] != bool(finding["remedy"]) for finding in findings.values())
    return findings


def test_what_is_lacking_comes_with_its_remedy(cpu, monkeypatch):
    def restrict():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (64000, 64000))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("WARPJACK_THREADS", "none")
    findings = examine(cpu, "--server", "warpjack-absent", preexec_fn=restrict)
    for topic, finding, remedy in [("jack", "no JACK server named 'warpjack-absent'", "jackd -d"), ("gpu", "", "GPU"),
                                   ("memory-lock", "64", "memlock unlimited"), ("processor", "'none'", "unset")]:
        assert finding in findings[topic]["finding"] and remedy in findings[topic]["remedy"]
    text = cpu.run("doctor", "--server", "warpjack-absent", preexec_fn=restrict).stdout
    assert text.count("remedy: ") == text.count("lacks ") == sum(not finding["ok"] for finding in findings.values())


def test_real_time_is_as_chrt_finds_it(cpu):
    is_allowed = Program(cpu.folder, None, "sh").run("-c", "chrt -f 10 true; echo $?").stdout == "0\n"
    assert examine(cpu, "--server", "warpjack-absent")["real-time"]["ok"] == is_allowed


def test_a_server_is_described(cpu, cpu_rig):
    cpu_rig.start_server(period=128, rate=44100)
    jack = examine(cpu, "--server", SERVER_NAME)["jack"]
    assert "44100 Hz with a period of 128, but not in real-time" in jack["finding"] and "without -r" in jack["remedy"]


@pytest.mark.gpu
def test_a_gpu_is_tried(cpu):
    findings = examine(cpu, "--server", "warpjack-absent")
    assert findings["gpu"]["ok"] and "NVIDIA" in findings["gpu"]["finding"] and findings["driver"]["ok"]
    assert "--device" in examine(cpu, "--server", "warpjack-absent", "--device", 99)["gpu"]["remedy"]


def test_it_takes_no_operand(cpu):
    cpu.refuses("doctor", "rig.yaml", saying="'rig.yaml' is one argument too many")
