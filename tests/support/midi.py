"""MIDI for the tests: a score is a list of (frame, byte, byte...), which goes into a file or through JACK."""

import struct
import subprocess

import numpy as np

from support.program import PATIENCE_S, TOOLS, wait_until

ON, OFF, CONTROLLER, PROGRAM, BEND = 0x90, 0x80, 0xB0, 0xC0, 0xE0
TICKS_PER_QUARTER = 24000  # so that at the default tempo, a tick is a frame at 48 kHz


def in_order(score):
    return sorted(score, key=lambda message: message[0])


def note(start, length, key=69, velocity=127, channel=1):
    return [(start, ON + channel - 1, key, velocity), (start + length, OFF + channel - 1, key, 64)]


def tempo(tick, bpm):
    return (tick, 0xFF, 0x51, 3, *round(60e6 / bpm).to_bytes(3, "big"))


def meter(tick, beats, unit):
    return (tick, 0xFF, 0x58, 4, beats, unit.bit_length() - 1, 24, 8)


def end_of_track(tick):
    return (tick, 0xFF, 0x2F, 0)


def track_bytes(score):
    data, last = bytearray(), 0
    for tick, *message in in_order(score):
        delta, last = tick - last, tick
        data += bytes([delta >> shift & 0x7F | 0x80 for shift in (21, 14, 7) if delta >> shift] + [delta & 0x7F])
        data += bytes(message)
    return b"MTrk" + struct.pack(">I", len(data)) + data


def file_bytes(*tracks, division=TICKS_PER_QUARTER):
    header = struct.pack(">4sIHHH", b"MThd", 6, len(tracks) > 1, len(tracks), division)
    return header + b"".join(track_bytes(track) for track in tracks)


def render(wj, preset, score, frames, *arguments):
    """Renders a score as a file that lasts so many frames."""
    (wj.folder / "score.mid").write_bytes(file_bytes([*score, end_of_track(frames)]))
    return wj.render(preset, None, "--midi", "score.mid", *arguments)


def keys_down(score):
    """The (channel, key) of each note that never ends."""
    down = set()
    for _, status, *data in score:
        if status & 0xF0 in (ON, OFF):
            (down.add if status & 0xF0 == ON and data[1] else down.discard)((status % 16 + 1, data[0]))
    return down


class Keyboard:
    """A JACK client NAME that plays to warpjack, and another that listens to it."""

    def __init__(self, rig, outputs=0, name="keys", connects=True):
        self.rig, self.name, self.outputs = rig, name, outputs
        self.path = rig.program.folder / "keys.raw"
        self.process = rig.spawn([TOOLS / "jack_midi", name, str(outputs), self.path], stdin=subprocess.PIPE,
                                 stdout=subprocess.PIPE, text=True)
        rig.callback(self.unplug)  # a synchronous server hangs when a client is killed
        self.ask("")
        for port in range(1, outputs + 1):
            rig.tool("jack_connect", f"warpjack:out_{port}", f"{name}-ear:{port}")
        if connects:
            rig.tool("jack_connect", f"{name}:out", "warpjack:midi_in")

    def ask(self, lines):
        self.process.stdin.write(lines)
        self.process.stdin.flush()
        answer = []
        while (line := self.process.stdout.readline()) != "ok\n":
            assert line, "jack_midi has ended"
            answer.append(tuple(map(int, line.split())))
        return answer

    def listen_to_midi(self):
        self.rig.tool("jack_connect", "warpjack:midi_out", f"{self.name}-ear:in")

    def roll(self, bpm, beats=4, unit=4):
        """Has JACK's transport start from frame 0, a few periods into the next `play`."""
        self.ask(f"roll {bpm} {beats} {unit}\n")

    def play(self, score, frames):
        """Returns [output][frame] from the score's frame 0 on."""
        self.ask("".join(f"at {' '.join(map(str, message))}\n" for message in in_order(score)) + f"play {frames}\n")
        return np.fromfile(self.path, np.float32).reshape(frames, self.outputs).T

    def send(self, *messages):
        """Sends messages without frames, all in one period."""
        self.play([(0, *message) for message in messages], 1)

    def heard(self):
        """The score that midi_out has given since the last `play` began."""
        return self.ask("heard\n")

    def wait_for_silence(self):
        wait_until(lambda: not self.play([], 512).any(), "the notes to end")

    def unplug(self):
        self.process.stdin.close()
        assert self.process.wait(PATIENCE_S) == 0
