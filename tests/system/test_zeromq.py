"""`send` and `receive` against pyzmq and GNU Radio."""

import json
import struct
import subprocess
import sys

import numpy as np
import pytest

from support.manual import blocks
from support.program import PATIENCE_S, tool, wait_until
from support.streams import Render, ci16, port_of, samples, send_all

zmq = pytest.importorskip("zmq")
SAVE = {"plugin": "write", "file": "out.npy", "keep": "all"}
SEND = {"plugin": "send", "url": "zmq://:0", "wait_s": PATIENCE_S}


@pytest.fixture
def context():
    made = zmq.Context()
    made.setsockopt(zmq.RCVTIMEO, int(1000 * PATIENCE_S))
    yield made
    made.destroy(0)


def subscribe(context, host):
    subscriber = context.socket(zmq.SUB)
    subscriber.subscribe("")
    subscriber.connect(f"tcp://127.0.0.1:{port_of(host, 'publishing on zmq')}")
    return subscriber


def take(subscriber):
    head, values = subscriber.recv_multipart()
    head = json.loads(head)
    return head, np.frombuffer(values, head["dtype"]).reshape(head["shape"])


def radar(wj):
    pulses = np.random.default_rng(0).normal(size=(64, 64, 2)).view(complex)[..., 0]
    pulses[:32] += 3 * np.exp(-2j * np.pi * (np.arange(64) * 9 / 64 + np.arange(32)[:, None] * 5 / 32))
    np.save(wj.folder / "pulses.npy", pulses)
    return {"pulses": {"plugin": "read", "file": "pulses.npy", "interval_ms": 1},
            "profiles": {"plugin": "range", "waveform": "stepped", "start_hz": 1e9, "step_hz": 1e6},
            "map": {"plugin": "doppler", "pulses": 32}}


def test_the_five_lines_of_the_manual_receive_a_map(wj, rig):
    lines, = blocks("docs/front-ends.md", "python")
    assert len(lines.splitlines()) == 5
    render = Render(rig, wj.preset({**radar(wj), "share": SEND, "save": {**SAVE, "from": "map"}}))
    lines = lines.replace("5556", str(port_of(render, "publishing on zmq")))
    tool(sys.executable, "-c", lines + "numpy.save('got.npy', frame)", cwd=wj.folder)
    render.wait_for_exit()
    assert np.array_equal(wj.load("got.npy"), wj.load("out.npy")[0])


def test_a_table_has_its_columns_and_only_its_filled_rows(cpu, cpu_rig, context):
    render = Render(cpu_rig, cpu.preset({**radar(cpu), "targets": {"plugin": "cfar", "train": 4}, "share": SEND,
                                         "save": {**SAVE, "from": "targets"}}))
    subscriber = subscribe(context, render)
    (_, first), (head, _) = take(subscriber), take(subscriber)
    render.wait_for_exit()
    assert head == {"dtype": "float32", "shape": [0, 5], "index": 1, "time_s": pytest.approx(0.032),
                    "columns": ["frame", "range_m", "speed_mps", "snr_db", "time_s"]}
    assert len(first) > 0 and np.array_equal(first, cpu.load("out.npy"))


@pytest.mark.plain_build
def test_a_subscriber_outlasts_a_load_that_replaces_the_node(cpu, cpu_rig, context):
    with context.socket(zmq.PUB) as probe:
        port = probe.bind_to_random_port("tcp://127.0.0.1")
    source = {"plugin": "receive", "url": "udp://:0", "format": "ci16_le", "shape": 4}
    host = cpu_rig.launch(cpu.preset({"radio": source, "share": {**SEND, "url": f"zmq://:{port}"}}))
    subscriber, frames = subscribe(context, host), samples(2, 4)
    host.wait_for_sound()
    assert "over the network" in host.osc.refused("/share/url", "zmq://:0")
    send_all(port_of(host), [ci16(frames[0])])
    assert np.array_equal(take(subscriber)[1], frames[0])
    host.osc.command("/radio/sample_hz", 8)
    host.osc.command("/host/reload")  # by whose end the frame lane has moved over
    send_all(int(host.wait_for_log(r"(?s).*listening on udp://[\d.]+:(\d+)")[1]), [ci16(frames[1])])
    head, frame = take(subscriber)
    assert np.array_equal(frame, frames[1])
    assert head["axes"] == [{"name": "time", "unit": "s", "start": 0, "step": 0.125}]
    assert host.log.count("publishing on") == 1


@pytest.mark.plain_build
@pytest.mark.full
def test_a_queue_made_for_small_frames_does_not_fill_with_large_ones(cpu, cpu_rig, context):
    """Of 40 frames of 16 MB, 8 may wait for a subscriber that takes none."""
    with context.socket(zmq.PUB) as probe:
        share = {**SEND, "url": f"zmq://:{probe.bind_to_random_port('tcp://127.0.0.1')}", "wait_s": 0}
    source = {"plugin": "read", "file": "-", "format": "ru8", "shape": 1 << 22}
    np.save(cpu.folder / "small.npy", np.ones((1, 4), np.float32))
    host = cpu_rig.launch(cpu.preset({"small": {"plugin": "read", "file": "small.npy"}, "first": share,
                                      "large": source, "second": share}), stdin=subprocess.PIPE)
    host.wait_for_sound()

    def send(count, total):
        for _ in range(count):
            host.process.stdin.write(bytes(source["shape"]))
        host.process.stdin.flush()
        wait_until(lambda: host.osc.get("/second/sent") == [total], "the frames")

    with host.process.stdin:
        send(1, 1)
        context.setsockopt(zmq.RCVHWM, 1)
        subscriber, sent = subscribe(context, host), 1
        while not subscriber.poll(100):
            send(1, sent := sent + 1)
        before_kb = host.resident_kb()
        send(40, sent + 40)
        assert host.resident_kb() - before_kb < 320_000
    subscriber.close(0)


@pytest.mark.plain_build
def test_a_publisher_that_starts_again_is_followed(cpu, cpu_rig):
    frames, port, host = samples(10, 100), 0, None
    for data, count in (ci16(frames[:4]) + b"cut", 2), (ci16(frames[4:]), 4):
        with zmq.Context() as context, context.socket(zmq.XPUB) as publisher:
            publisher.bind(f"tcp://127.0.0.1:{port}")
            port = publisher.last_endpoint.decode().split(":")[-1]
            if not host:
                source = {"plugin": "receive", "url": f"zmq://:{port}", "format": "ci16_le", "shape": 100}
                host = cpu_rig.launch(cpu.preset({"radio": source, "save": SAVE}))
                host.wait_for_sound()
            assert publisher.poll(1000 * PATIENCE_S)
            publisher.send(data[:555])
            publisher.send_multipart([b"key", data[555:]])
            wait_until(lambda: host.osc.get("/radio/received") == [count], "the messages")
        host.wait_for_log("in the middle of a frame")
    host.quit()
    assert np.array_equal(cpu.load("out.npy"), frames)


@pytest.mark.plain_build
def test_gnu_radios_tag_header_is_skipped_and_its_tags_are_refused(cpu, cpu_rig, context):
    frames = samples(4, 100)
    for tags in 0, 1:
        publisher = context.socket(zmq.XPUB)
        port = publisher.bind_to_random_port("tcp://127.0.0.1")
        source = {"plugin": "receive", "url": f"zmq://:{port}", "format": "ci16_le", "shape": 100, "frames": 4}
        render = Render(cpu_rig, cpu.preset({"radio": source, "save": SAVE}))
        assert publisher.poll(1000 * PATIENCE_S)
        publisher.send(struct.pack("<HBQQ", 0x5FF0, 1, 0, 0) + ci16(frames[:1]))
        publisher.send(struct.pack("<HBQQ", 0x5FF0, 1, 100, tags) + bytes(30 * tags) + ci16(frames[1:]))
        render.wait_for_exit(2 * tags)
        publisher.close()
        assert np.array_equal(cpu.load("out.npy"), frames) and ("turn 'Pass Tags' off" in render.log) == bool(tags)


FLOW_GRAPH = """
import sys
from gnuradio import blocks, gr, network, zeromq
kind, port = sys.argv[1], int(sys.argv[2])
if kind.startswith("zmq"):
    sink = zeromq.pub_sink(gr.sizeof_gr_complex, 1, "tcp://127.0.0.1:*", 100, kind == "zmq-tags", -1)
    print(sink.last_endpoint().strip("\\0").split(":")[-1], flush=True)
    input()
else:
    sink = network.udp_sink(gr.sizeof_gr_complex, 1, "127.0.0.1", port, int(kind == "sequence"), 1472, True)
graph = gr.top_block()
graph.connect(blocks.file_source(gr.sizeof_gr_complex, "sent.bin"), blocks.throttle(gr.sizeof_gr_complex, 1e5), sink)
graph.run()
if kind.startswith("zmq"):
    input()
"""


@pytest.mark.full
@pytest.mark.parametrize("kind", ["none", "sequence", "zmq", "zmq-tags"])
def test_gnu_radio_feeds_receive(cpu, cpu_rig, kind):
    """Its UDP sink sends only whole packets, of 184 samples or of 183 after a header."""
    pytest.importorskip("gnuradio")
    frames = samples(183, 2 * 184)
    frames.tofile(cpu.folder / "sent.bin")
    source = {"plugin": "receive", "format": "cf32_le", "shape": frames.shape[1], "frames": len(frames)}
    command = [sys.executable, "-c", FLOW_GRAPH, kind]
    if kind.startswith("zmq"):
        radio = cpu_rig.spawn([*command, "0"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        port = int(radio.stdout.readline())
        render = Render(cpu_rig, cpu.preset({"radio": {**source, "url": f"zmq://:{port}"}, "save": SAVE}))
        wait_until(lambda: has_subscribed(port), "the subscription")
        radio.stdin.write("\n")
    else:
        render = Render(cpu_rig, cpu.preset({"radio": {**source, "url": "udp://:0", "header": kind}, "save": SAVE}))
        tool(*command, str(port_of(render)), cwd=cpu.folder)
    render.wait_for_exit()
    assert np.array_equal(cpu.load("out.npy"), frames)


def has_subscribed(port):
    """A PUB socket does not tell. But the subscription is the third thing that its peer sends, after a greeting of 64
    bytes and a READY of 27."""
    lines = tool("ss", "-tinH", "state", "established", f"sport = :{port}").split()
    return lines[:1] == ["0"] and any(word.startswith("bytes_received:") and int(word[15:]) > 91 for word in lines)
