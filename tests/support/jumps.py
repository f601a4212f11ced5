"""Sends a running host jumps of its live keys, and finds the frames at which they came."""

import numpy as np

from support import osc

COUNT = 2 ** 20  # at which the clock wraps, so that it stays exact in float32


def play_jumps(wj, rig, nodes, rounds, x, period=128, rest_frames=9600):
    """Repeats `x` into every node. A jump is {address: value}, and a round is a list of jumps in quick succession.

    Gives the nodes' channels, and for each round the frames at which its jumps came, and then the frame of its end.
    Those frames are late by the preset's latency, like the sound.
    """
    # The clock's step is the number of the last jump, since a bundle takes effect in one period.
    nodes = {**{name: {"from": "in", **node} for name, node in nodes.items()},
             "clock": {"plugin": "accumulator", "increment": 0, "limit": COUNT}}
    host = rig.play(wj.preset(nodes, inputs=len(x), output=list(nodes)), period=period)
    outputs, number = len(rig.tool("jack_lsp", "warpjack:out_").split()), 0
    with rig.recording(x, outputs, period) as result:
        for jumps in rounds:
            for jump in jumps:
                number += 1
                values = {**jump, "/clock/increment": number}
                host.osc.send_raw(osc.bundle(*(osc.encode(key, value, tags="d") for key, value in values.items())))
                host.wait_for_periods(3)
            host.wait_for_periods(rest_frames // period + 1)
    *out, clock = result[0]
    numbers = np.diff(clock, prepend=0) % COUNT
    assert numbers[-1] == number
    starts = np.cumsum([0, *map(len, rounds)])
    frames = [*np.searchsorted(numbers, np.arange(number) + 1), len(clock)]
    return np.array(out), [frames[first:last + 1] for first, last in zip(starts, starts[1:])]
