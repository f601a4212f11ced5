"""`receive`, fed by stand-ins on the loopback. tests/unit/test_sequencer.c has more kinds of disorder."""

import contextlib
import json
import os
import pathlib
import signal
import socket
import struct
import subprocess
import time

import numpy as np
import pytest

from support.program import PATIENCE_S, measured, wait_until
from support.streams import (Card, Render, ci16, from_two_lanes, packets, port_of, queued_bytes, samples, send_all,
                             two_lanes, udp_socket)

RADIO = {"plugin": "receive", "url": "udp://:0", "format": "ci16_le", "shape": [2, 100]}
SAVE = {"plugin": "write", "file": "out.npy", "keep": "all"}


def start(rig, arguments=(), **keys):
    host = rig.launch(rig.program.preset({"radio": {**RADIO, **keys}, "save": SAVE}), *arguments)
    host.wait_for_sound()
    return host


def wait_for(host, readout, count):
    wait_until(lambda: host.osc.get(f"/radio/{readout}") == [count], f"{readout} to be {count}")


def find_source_thread(host):
    tasks = pathlib.Path(f"/proc/{host.process.pid}/task").iterdir()
    with contextlib.suppress(OSError):  # another thread has just ended
        return next((task for task in tasks if (task / "comm").read_text() == "source\n"), None)


def zeroed(data, *numbers, size=1456):
    data = bytearray(data)
    for number in numbers:
        data[number * size:(number + 1) * size] = bytes(size)
    return bytes(data)


@pytest.mark.threads
@pytest.mark.parametrize("header", ["sequence", "dca1000"])
def test_bad_packets_shift_nothing_and_a_new_stream_is_followed(wj, rig, header):
    first, second = samples(150, 2, 100), samples(20, 2, 100, seed=1)
    host = start(rig, header=header, layout="dca1000", allow=["127.0.0.1/32"])
    port, sent = port_of(host), packets(two_lanes(first), header)
    send_all(port, packets(two_lanes(second), header)[:2], host="127.0.0.2")
    send_all(port, [sent[1], sent[0], sent[1], b"abc", *sent[2:7], b"", *sent[8:40], sent[43], sent[42], *sent[44:]])
    wait_for(host, "received", len(sent) - 3)
    send_all(port, [sent[40]])
    wait_for(host, "late", 2)
    send_all(port, packets(two_lanes(second), header))
    wait_for(host, "received", len(sent) - 3 + 11)
    assert [host.osc.get(f"/radio/{name}")[0] for name in ("lost", "malformed", "denied", "restarts")] == [3, 2, 2, 1]
    host.quit()
    assert np.array_equal(wj.load("out.npy").ravel(),
                          from_two_lanes(zeroed(two_lanes(first), 7, 40, 41) + two_lanes(second)))
    assert "3 packets lost" in host.log and "started again" in host.log


def test_a_capture_gives_one_map_from_a_file_from_standard_input_and_from_a_card(wj, rig):
    capture = measured("mmwave/two-movers.bin")
    data = capture.read_bytes()
    keys = {"format": "ci16_le", "layout": "dca1000", "shape": [8, 128], "sample_hz": 2.5e6, "interval_ms": 0.184}

    def preset(**source):
        return wj.preset({"radar": {**keys, **source}, "save": SAVE,
                          "profiles": {"plugin": "range", "from": "radar", "waveform": "fmcw", "beats": "positive",
                                       "start_hz": 77.4201e9, "stop_hz": 77.4201e9 + 60e12 * 51.2e-6,
                                       "ramp_ms": 0.0512},
                          "map": {"plugin": "doppler", "pulses": 128}, "maps": {"plugin": "write", "file": "map.npy"}})

    def from_card(order):
        card = Card(rig)
        render = Render(rig, preset(plugin="receive", url="udp://:0", header="dca1000", board=card.address, frames=128))
        card.wait_for(5)
        sent = packets(data, "dca1000")
        send_all(port_of(render), [sent[number] for number in order], host="127.0.0.2")
        render.wait_for_exit()
        assert card.commands == [(9, b""), (3, bytes([1, 2, 1, 2, 3, 30])), (11, struct.pack("<3H", 1472, 3125, 0)),
                                 (5, b""), (6, b"")]

    wj.run("render", preset(plugin="read", file=capture))
    expected = wj.load("map.npy")
    assert np.array_equal(wj.load("out.npy").ravel(), from_two_lanes(data))
    speeds, ranges = (axis["start"] + axis["step"] * np.arange(128)
                      for axis in json.loads((wj.folder / "map.json").read_text())["axes"][1:])
    power = (abs(expected) ** 2).sum(0)
    for side, (range_m, speed_mps) in [(speeds > 0.3, (2.93, 0.56)), (speeds < -0.3, (2.98, -0.48))]:
        row, column = np.unravel_index(np.argmax(power * side[:, None]), power.shape)
        assert (ranges[column], speeds[row]) == pytest.approx((range_m, speed_mps), abs=0.1)

    (wj.folder / "map.npy").unlink()
    subprocess.run(wj.command("render", preset(plugin="read", file="-")), cwd=wj.folder, input=data, check=True,
                   timeout=PATIENCE_S)
    assert np.array_equal(wj.load("map.npy"), expected)
    (wj.folder / "map.npy").unlink()
    from_card(range(361))
    assert np.array_equal(wj.load("map.npy"), expected)
    from_card([number ^ (100 <= number < 200) for number in range(361) if number not in (0, 50, 51, 359)])
    assert np.array_equal(wj.load("out.npy").ravel(), from_two_lanes(zeroed(data, 0, 50, 51, 359)))


def test_a_card_is_asked_again_and_its_refusal_is_an_error(cpu, cpu_rig):
    card = Card(cpu_rig, statuses={3: 1}, unheard=1)
    keys = {"header": "dca1000", "board": card.address, "layout": "dca1000-4", "shape": [4, 8]}
    done = cpu.run("render", cpu.preset({"radio": {**RADIO, **keys}, "save": SAVE}), code=1)
    assert "refused to configure its FPGA, with status 1" in done.stderr
    assert card.commands == [(9, b""), (3, bytes([1, 1, 1, 2, 3, 30]))]


def test_a_load_tries_a_source_again_that_has_failed(cpu, cpu_rig):
    card = Card(cpu_rig, statuses={3: 1})
    host = start(cpu_rig, header="dca1000", board=card.address)
    host.wait_for_log("(?s)refused to configure.*no frame came")
    host.osc.command("/host/reload")
    wait_until(lambda: [code for code, _ in card.commands] == [9, 3, 9, 3], "the second try")
    wait_until(lambda: host.log.count("refused to configure") == 2, "its refusal")
    host.process.terminate()
    host.wait_for_exit(1)


@pytest.mark.threads
def test_loads_keep_the_socket_and_the_place_in_the_stream(cpu, cpu_rig):
    frames, port = samples(60, 2, 100), cpu_rig.free_port()
    sent = packets(ci16(frames), "none", 600)
    host = start(cpu_rig, arguments=["--set", f"radio/url=udp://:{port}"])
    for key, value in ("url", "udp://:0"), ("board", "127.0.0.2"), ("allow", "0.0.0.0/0"):
        assert "over the network" in host.osc.refused(f"/radio/{key}", value)
    send_all(port, sent[:21])
    host.osc.command("/host/reload")
    send_all(port, sent[21:41])
    wait_for(host, "received", 41)

    # The successor has other frames, and starts with the samples that did not fill one of the old.
    host.osc.command("/radio/shape", 50)
    host.osc.command("/host/reload")  # by whose end the frame lane has moved over
    send_all(port, sent[41:])
    wait_for(host, "received", len(sent) - 41)
    second = ["preset.yaml", "--set", f"radio/url=udp://:{port}"]
    assert "the port is in use" in cpu.run("run", *second, "--osc", "off", code=1).stderr
    cpu.run("check", *second)
    host.quit()
    assert np.array_equal(cpu.load("out.npy"), frames[:30])
    assert np.array_equal(cpu.load("out-2.npy").ravel(), frames[30:].ravel())


@pytest.mark.parametrize("header", ["sequence", "dca1000"])
def test_a_recording_loses_nothing_when_its_source_is_replaced_within_a_frame(cpu, cpu_rig, header):
    frames, port = samples(40, 2, 100), cpu_rig.free_port()
    sent = packets(ci16(frames), header, 320)
    host = start(cpu_rig, url=f"udp://:{port}", header=header)
    send_all(port, sent[:71])
    wait_for(host, "received", 71)
    host.osc.command("/radio/board_gap_us", 30)
    host.osc.command("/host/reload")
    send_all(port, sent[71:])
    wait_for(host, "received", len(sent) - 71)
    host.quit()
    assert np.array_equal(cpu.load("out.npy"), frames)


def test_a_load_frees_the_address_that_it_leaves(cpu, cpu_rig):
    host = start(cpu_rig)
    cpu.preset({"radio": {**RADIO, "url": "udp://127.0.0.2:0"}, "save": SAVE})
    host.osc.command("/host/reload")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        def can_bind():
            try:
                return other.bind(("127.0.0.1", port_of(host))) is None
            except OSError:
                return False
        wait_until(can_bind, "the port")


def test_an_overflow_drops_whole_frames_and_says_so(cpu, cpu_rig):
    """The ring holds 65,536 frames as small as these."""
    (cpu.folder / "stall").touch()
    more = {"slow": {"plugin": "stalling"}}
    host = cpu_rig.launch(cpu.preset({"radio": {**RADIO, "format": "rf32_le", "shape": 2}, **more,
                                      "save": {**SAVE, "from": "radio"}}))
    host.wait_for_sound()
    numbers = np.arange(1, 160001, dtype="<f4")
    sent = packets(numbers.tobytes(), "none", 1000)
    send_all(port_of(host), sent[:600])
    wait_for(host, "received", 600)
    assert host.osc.get("/radio/dropped") == [host.osc.status()["frames_dropped"]] == [75000 - 65536]
    (cpu.folder / "stall").unlink()
    saved = cpu.folder / "out.npy"
    wait_until(lambda: saved.exists() and saved.stat().st_size > 65536 * 8, "room")
    send_all(port_of(host), sent[600:])
    wait_for(host, "received", 640)
    host.quit()
    numbers[2 * 65536:2 * 75000] = 0
    assert np.array_equal(cpu.load("out.npy").ravel(), numbers)
    assert "9464 frames dropped" in host.log


@pytest.mark.parametrize("header", ["sequence", "none"])
def test_a_pause_that_overfills_one_socket_shifts_nothing(cpu, cpu_rig, header):
    """Numbered packets then lie in several sockets. Of the others, the kernel says how many it has dropped."""
    socket_bytes = 2 * int(pathlib.Path("/proc/sys/net/core/rmem_max").read_text())
    if socket_bytes > 16 << 20:
        pytest.skip("net.core.rmem_max is so large that one socket will do")
    cpu_rig.prefix = ["setpriv", "--bounding-set=-net_admin"] if os.getuid() == 0 else []
    frames = samples(socket_bytes // 1400 + 100, 1, 364)
    host = start(cpu_rig, header=header, shape=[1, 364])
    port, sent = port_of(host), packets(ci16(frames), header)
    send_all(port, sent[:50])
    wait_for(host, "received", 50)
    host.process.send_signal(signal.SIGSTOP)
    os.waitpid(host.process.pid, os.WUNTRACED)
    with udp_socket() as sender:
        for packet in sent[50:-50]:
            sender.sendto(packet, ("127.0.0.1", port))
    host.process.send_signal(signal.SIGCONT)
    wait_until(lambda: queued_bytes(port) == 0, "the receiver")
    send_all(port, sent[-50:])
    wait_until(lambda: host.osc.get("/radio/received")[0] + host.osc.get("/radio/lost")[0] == len(sent), "the rest")
    lost = int(host.osc.get("/radio/lost")[0])
    host.quit()
    assert (lost > 0) == ("try: sysctl" in host.log) == (header == "none")
    frames[len(frames) - 50 - lost:-50] = 0
    assert np.array_equal(cpu.load("out.npy"), frames)


@pytest.mark.parametrize("header", ["sequence", "none"])
def test_a_broadcast_is_taken_once_though_several_sockets_share_the_port(cpu, cpu_rig, header):
    cpu_rig.prefix = ["setpriv", "--bounding-set=-net_admin"] if os.getuid() == 0 else []
    frames, loopback_broadcast = samples(70, 2, 100), "127.255.255.255"
    host = start(cpu_rig, header=header, url=f"udp://{loopback_broadcast}:0")
    with udp_socket() as sender:
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, True)
        for packet in packets(ci16(frames), header, 800):
            sender.sendto(packet, (loopback_broadcast, port_of(host)))
    wait_until(lambda: host.osc.get("/radio/received")[0] >= len(frames), "the packets")
    assert host.osc.get("/radio/late") == [0]
    host.quit()
    assert np.array_equal(cpu.load("out.npy"), frames)


def test_an_idle_source_never_wakes(cpu, cpu_rig):
    host = start(cpu_rig, header="sequence")
    send_all(port_of(host), packets(ci16(samples(2, 2, 100)), "sequence", 800))
    wait_for(host, "received", 2)
    status = wait_until(lambda: find_source_thread(host), "the thread") / "status"

    def switches():
        return [line for line in status.read_text().splitlines() if "ctxt" in line or line.startswith("State")]
    wait_until(lambda: "sleeping" in switches()[0], "the thread to rest")
    before = switches()
    time.sleep(0.4)
    assert switches() == before


def test_tcp_is_joined_when_it_is_there_and_again_after_it_has_closed(cpu, cpu_rig):
    frames = samples(10, 2, 100)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(PATIENCE_S)
        host = start(cpu_rig, url=f"tcp://:{server.getsockname()[1]}")
        host.wait_for_log("waiting for tcp://127.0.0.1:.*refused")
        server.listen()
        for data in ci16(frames[:4]) + b"cut", ci16(frames[4:]):
            with server.accept()[0] as connection:
                connection.sendall(data)
        wait_for(host, "received", 10)
    host.quit()
    assert np.array_equal(cpu.load("out.npy"), frames) and "its last 3 bytes are left out" in host.log


def test_a_fifo_takes_one_writer_after_another_and_ends_a_render(cpu, cpu_rig):
    frames = samples(10, 2, 100)
    os.mkfifo(cpu.folder / "pipe")
    host = start(cpu_rig, url="pipe")
    (cpu.folder / "pipe").write_bytes(ci16(frames[:4]) + b"cut")
    host.wait_for_log("in the middle of a frame")
    (cpu.folder / "pipe").write_bytes(ci16(frames[4:]))
    wait_for(host, "received", 10)
    host.quit()
    assert np.array_equal(cpu.load("out.npy"), frames)
    render = Render(cpu_rig, "preset.yaml")
    (cpu.folder / "pipe").write_bytes(ci16(frames[:3]))
    render.wait_for_exit()
    assert np.array_equal(cpu.load("out.npy"), frames[:3])


def test_a_render_ends_with_three_empty_packets_or_can_be_interrupted(cpu, cpu_rig):
    frames, preset = samples(10, 2, 100), cpu.preset({"radio": RADIO, "save": SAVE})
    render = Render(cpu_rig, preset)
    send_all(port_of(render), [*packets(ci16(frames), "none", 999), b"", b"", b""])
    render.wait_for_exit()
    render = Render(cpu_rig, preset)
    wait_until(lambda: find_source_thread(render), "the thread")
    render.process.send_signal(signal.SIGINT)
    render.wait_for_exit(1)
    assert np.array_equal(cpu.load("out.npy"), frames)


def test_a_render_of_so_many_frames_ends_though_its_last_packet_is_lost(cpu, cpu_rig):
    frames = samples(10, 2, 100)
    render = Render(cpu_rig, cpu.preset({"radio": {**RADIO, "header": "sequence", "frames": 10}, "save": SAVE}))
    send_all(port_of(render), packets(ci16(frames), "sequence", 400)[:-1])
    render.wait_for_exit()
    frames[-1, 1] = 0
    assert np.array_equal(cpu.load("out.npy"), frames) and "1 packet lost" in render.log


@pytest.mark.parametrize("keys, saying", [
    ({"url": "http://127.0.0.1:80"}, "must start with udp://"), ({"url": "udp://4098"}, "is not udp://HOST:PORT"),
    ({"url": "udp://:70000"}, "0 to 65535"), ({"url": "preset.yaml"}, "is not a FIFO"),
    ({"url": "tcp://:0"}, "the sender's host and port"), ({"url": "tcp://:1", "header": "sequence"}, "no packets"),
    ({"url": "tcp://:1", "allow": "127.0.0.1"}, "allow is for udp://"), ({"allow": "near"}, "allow takes a network"),
    ({"board": "127.0.0.2"}, "header: dca1000"), ({"board": "192.0.2.1", "header": "dca1000"}, "cannot reach"),
    ({"shape": [1, 2, 3, 4]}, "1 to 3 values"), ({"shape": [1 << 20] * 3}, "the limit is"),
    ({"layout": "dca1000-4"}, "four receivers"), ({"layout": "dca1000", "shape": 3}, "in pairs"),
    ({"format": "ru8", "swap_iq": True}, "real")])
def test_bad_keys(cpu, keys, saying):
    cpu.refuses("check", cpu.preset({"radio": {**RADIO, **keys}, "save": SAVE}), saying=saying)
