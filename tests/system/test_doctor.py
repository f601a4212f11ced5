import ctypes
import json
import resource
import signal

import pytest

from support.live import SERVER_NAME
from support.program import Program

PR_CAPBSET_DROP, CAP_IPC_LOCK = 24, 14


def examine(program, *arguments, **options):
    findings = json.loads(program.run("doctor", "--json", *arguments, **options).stdout)
    assert all(finding["finding"] and finding["ok"] != bool(finding["remedy"]) for finding in findings.values())
    return findings


def limit_locking():
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (64000, 64000))


def test_what_is_lacking_comes_with_its_remedy(cpu, monkeypatch):
    def restrict():
        limit_locking()
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_IPC_LOCK)  # only root can, and only root needs to
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("WARPJACK_THREADS", "none")
    findings = examine(cpu, "--server", "warpjack-absent", preexec_fn=restrict)
    for topic, finding, remedy in [("jack", "no JACK server named 'warpjack-absent'", "jackd -d"), ("gpu", "", "GPU"),
                                   ("memory-lock", "64", "memlock unlimited"), ("processor", "'none'", "unset")]:
        assert finding in findings[topic]["finding"] and remedy in findings[topic]["remedy"]
    text = cpu.run("doctor", "--server", "warpjack-absent", preexec_fn=restrict).stdout
    assert text.count("remedy: ") == text.count("lacks ") == sum(not finding["ok"] for finding in findings.values())


def test_the_right_to_lock_counts_for_more_than_the_limit(cpu):
    with open("/proc/self/status") as status:
        rights = next(int(line.split()[1], 16) for line in status if line.startswith("CapEff"))
    with open("/proc/self/uid_map") as users:
        if not rights >> CAP_IPC_LOCK & 1 or int(users.read().split()[2]) != 2 ** 32 - 1:
            pytest.skip("needs CAP_IPC_LOCK, outside a user namespace")
    assert examine(cpu, "--server", "warpjack-absent", preexec_fn=limit_locking)["memory-lock"]["ok"]


def test_one_thread_by_choice_is_blamed_on_the_choice(cpu, monkeypatch):
    monkeypatch.setenv("WARPJACK_THREADS", "1")
    assert "WARPJACK_THREADS" in examine(cpu, "--server", "warpjack-absent")["processor"]["remedy"]


def test_real_time_is_as_chrt_finds_it(cpu):
    is_allowed = Program(cpu.folder, None, "sh").run("-c", "chrt -f 10 true; echo $?").stdout == "0\n"
    assert examine(cpu, "--server", "warpjack-absent")["real-time"]["ok"] == is_allowed


def test_a_server_is_described(cpu, cpu_rig):
    cpu_rig.start_server(period=128, rate=44100)
    jack = examine(cpu, "--server", SERVER_NAME)["jack"]
    assert "44100 Hz with a period of 128, but not in real-time" in jack["finding"] and "without -r" in jack["remedy"]


@pytest.mark.plain_build
def test_a_frozen_server_is_a_finding(cpu, cpu_rig):
    cpu_rig.start_server()
    cpu_rig.server.send_signal(signal.SIGSTOP)
    cpu_rig.callback(cpu_rig.server.send_signal, signal.SIGCONT)
    assert "does not answer" in examine(cpu, "--server", SERVER_NAME)["jack"]["finding"]


@pytest.mark.gpu
def test_a_gpu_is_tried(cpu):
    findings = examine(cpu, "--server", "warpjack-absent")
    assert findings["gpu"]["ok"] and "NVIDIA" in findings["gpu"]["finding"] and findings["driver"]["ok"]
    assert "--device" in examine(cpu, "--server", "warpjack-absent", "--device", 99)["gpu"]["remedy"]


def test_it_takes_no_operand(cpu):
    cpu.refuses("doctor", "rig.yaml", saying="'rig.yaml' is one argument too many")
