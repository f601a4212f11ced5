"""What `run` tells systemd, read from a socket as systemd would."""

import signal

import pytest

from support.supervisor import Supervised

NODES = {"ramp": {"plugin": "accumulator"}, "rows": {"plugin": "frame", "length": 256}, "slow": {"plugin": "stalling"}}


@pytest.mark.threads
def test_it_is_ready_with_the_sound_and_healthy_while_both_lanes_move(cpu, cpu_rig):
    run = Supervised(cpu_rig, NODES)
    assert run.until("STATUS=waiting") == []
    cpu_rig.start_server(synchronous=False)
    assert run.until("READY=1") == ["STATUS=starting", "STATUS=running"]
    run.host.wait_for_sound()
    run.until("WATCHDOG=1")

    # A stall lasts until the test ends it. The first check that finds health again feeds the dog, then says so.
    def check_stall(status, end):
        run.until_silent_after(f"STATUS=stuck: {status}")
        end()
        run.until("WATCHDOG=1")

    (cpu.folder / "stall").touch()
    run.host.wait_for_log("stalling")
    check_stall("the frame lane does not move", (cpu.folder / "stall").unlink)
    cpu_rig.server.send_signal(signal.SIGSTOP)
    check_stall("no process callback ends", lambda: cpu_rig.server.send_signal(signal.SIGCONT))

    cpu_rig.server.terminate()
    run.until("STATUS=waiting")
    run.until("WATCHDOG=1")
    run.host.process.terminate()
    assert "READY=1" not in run.until("STOPPING=1")
    run.host.wait_for_exit()


def test_a_socket_that_is_not_there_gets_one_warning(cpu, cpu_rig):
    host = cpu_rig.play(cpu.preset(NODES), environment={"NOTIFY_SOCKET": "/nowhere", "WATCHDOG_USEC": "4000"})
    host.wait_for_periods(20)
    assert host.log.count("cannot notify systemd: No such file") == 1
