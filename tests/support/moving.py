"""Renders with changes at given frames, and what a changing filter must give."""

import numpy as np
from scipy.signal import fftconvolve

from support.signals import RATE


def play(wj, nodes, signal, events, *options, rate=RATE):
    """`events` are (frame, address, values...). Each lands in the first period that begins at or after its frame."""
    rows = (",".join(map(str, (max(0, frame - 0.5) / rate, *rest))) + "\n" for frame, *rest in events)
    (wj.folder / "events.csv").write_text("".join(rows))
    return wj.render(nodes, signal, "--events", "events.csv", "--rate", rate, *options)


def through_sets(x, sets, selected, period, fade):
    """[input][sample] through [set][out][tap] in float64, with the set of each [input][period].

    A set's weight is the share of the last `fade` frames in which it was selected."""
    frames, out = x.shape[1], 0
    for signal, chosen in zip(x.astype(float), selected):
        by_frame = np.concatenate([np.full(fade - 1, chosen[0]), np.repeat(chosen, period)[:frames]])
        for number in np.unique(chosen):
            weight = np.convolve(by_frame == number, np.ones(fade) / fade, "valid")
            out = out + weight * fftconvolve(signal[None], sets[number].astype(float), axes=-1)[:, :frames]
    return out
