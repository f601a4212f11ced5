"""What CamillaDSP computes, in float64. Its filters are stated as analog prototypes, where it has them."""

import numpy as np
from scipy import signal

from support.signals import RATE


def analog(hz, b, a):
    """A section from polynomials in s, with s = j at `hz`."""
    b, a = signal.bilinear(b, a, 0.5 / np.tan(np.pi * hz / RATE))
    return [(b, a)]


def biquad(type, **p):
    if type == "Free":
        return [([p["b0"], p["b1"], p["b2"]], [1, p["a1"], p["a2"]])]
    if type == "GeneralNotch":
        zero = (np.tan(np.pi * p["freq_z"] / RATE) / np.tan(np.pi * p["freq_p"] / RATE)) ** 2
        return analog(p["freq_p"], np.array([1, 0, zero]) / (zero if p.get("normalize_at_dc") else 1),
                      [1, 1 / p["q_p"], 1])
    if type == "LinkwitzTransform":
        hz = (p["freq_act"] + p["freq_target"]) / 2
        old, new = p["freq_act"] / hz, p["freq_target"] / hz
        return analog(hz, [1, old / p["q_act"], old ** 2], [1, new / p["q_target"], new ** 2])
    hz, a = p["freq"], 10 ** (p.get("gain", 0) / 40)
    w = 2 * np.pi * hz / RATE
    k = (2 * np.sinh(np.log(2) / 2 * p["bandwidth"] * w / np.sin(w)) if "bandwidth" in p else
         np.sqrt((a + 1 / a) * (12 / p["slope"] - 1) + 2) if "slope" in p else 1 / p.get("q", 1))
    poles, r = [1, k, 1], np.sqrt(a) * k
    return analog(hz, *{
        "Lowpass": ([1], poles), "Highpass": ([1, 0, 0], poles), "Bandpass": ([k, 0], poles),
        "Notch": ([1, 0, 1], poles), "Allpass": ([1, -k, 1], poles), "Peaking": ([1, k * a, 1], [1, k / a, 1]),
        "Lowshelf": ([a, a * r, a * a], [a, r, 1]), "Highshelf": ([a * a, a * r, a], [1, r, a]),
        "LowpassFO": ([1], [1, 1]), "HighpassFO": ([1, 0], [1, 1]), "AllpassFO": ([-1, 1], [1, 1]),
        "LowshelfFO": ([a, a * a], [a, 1]), "HighshelfFO": ([a * a, a], [1, a])}[type])


def combination(type, **p):
    if type == "Tilt":
        return (biquad("Lowshelf", freq=110, q=0.35, gain=-p["gain"] / 2) +
                biquad("Highshelf", freq=3500, q=0.35, gain=p["gain"] / 2))
    if type == "FivePointPeq":
        kinds = {"ls": "Lowshelf", "p1": "Peaking", "p2": "Peaking", "p3": "Peaking", "hs": "Highshelf"}
        return [biquad(kind, freq=p["f" + at], q=p["q" + at], gain=p["g" + at])[0] for at, kind in kinds.items()]
    if type == "GraphicEqualizer":
        edges = np.geomspace(p.get("freq_min", 20), p.get("freq_max", 20000), len(p["gains"]) + 1)
        return [biquad("Peaking", freq=np.sqrt(low * high), bandwidth=np.log2(high / low), gain=gain)[0]
                for low, high, gain in zip(edges, edges[1:], p["gains"])]
    times = 2 if type.startswith("LinkwitzRiley") else 1
    sections = signal.butter(p["order"] // times, p["freq"], "low" if "Low" in type else "high", fs=RATE, output="sos")
    return [(row[:3], row[3:]) for row in sections] * times


def factor(p):
    gain = p.get("gain", 0) if p.get("scale") == "linear" else 10 ** (p.get("gain", 0) / 20)
    return 0 if p.get("mute") else -gain if p.get("inverted") else gain


def clip(x, p):
    limit = 10 ** (p["clip_limit"] / 20)
    bounded = np.clip(x / limit, -1.5, 1.5)
    return limit * (bounded - bounded ** 3 / 6.75) if p.get("soft_clip") else np.clip(x, -limit, limit)


def delay(x, p):
    samples = p["delay"] * {"ms": RATE / 1e3, "us": RATE / 1e6, "mm": RATE / 343e3, "samples": 1}[p.get("unit", "ms")]
    size = 4 * len(x)
    turn = np.exp(-2j * np.pi * np.fft.rfftfreq(size) * (samples if p.get("subsample") else round(samples)))
    return np.fft.irfft(np.fft.rfft(x, size) * turn)[:len(x)]


def loudness(p, volume_db):
    share = np.clip((p["reference_level"] - volume_db) / 20, 0, 1)
    low, high = share * p.get("low_boost", 10), share * p.get("high_boost", 10)
    return (biquad("Lowshelf", freq=70, slope=12, gain=low) + biquad("Highshelf", freq=3500, slope=12, gain=high) +
            [([10 ** (-max(low, high) / 20) if p.get("attenuate_mid") else 1], [1])])


def apply_filter(x, type, p, volume_db, taps):
    if type in ("Delay", "Limiter"):
        return delay(x, p) if type == "Delay" else clip(x, p)
    for b, a in {"Biquad": lambda: biquad(**p), "BiquadCombo": lambda: combination(**p),
                 "Gain": lambda: [([factor(p)], [1])], "DiffEq": lambda: [(p.get("b", [1]), p.get("a", [1]))],
                 "Conv": lambda: [(p.get("values", taps), [1])], "Loudness": lambda: loudness(p, volume_db),
                 "Volume": lambda: [([10 ** (min(p.get("limit", 0), 0) / 20)], [1])], "Dither": list}[type]():
        x = signal.lfilter(b, a, x)
    return x


def compress(x, p):
    every = list(range(len(x)))
    level, levels = -100.0, []
    for now in 20 * np.log10(np.abs(x[p.get("monitor_channels", every)].sum(axis=0)) + 1e-9):
        level = now + (level - now) * np.exp(-1 / RATE / p["attack" if now >= level else "release"])
        levels.append(level)
    gain_db = p.get("makeup_gain", 0) - np.maximum(np.array(levels) - p["threshold"], 0) * (1 - 1 / p["factor"])
    for channel in p.get("process_channels", every):
        x[channel] *= 10 ** (gain_db / 20)
        if "clip_limit" in p:
            x[channel] = clip(x[channel], p)


def mix(x, mixer):
    y = np.zeros((mixer["channels"]["out"], x.shape[1]))
    for row in mixer["mapping"]:
        for source in [] if row.get("mute") else row["sources"]:
            y[row["dest"]] += factor(source) * x[source["channel"]]
    return y


def play(config, x, volume_db, taps={}):
    """`taps` has those of each Conv that reads a file, by its name."""
    x = x.astype(np.float64) * 10 ** (volume_db / 20)
    for step in config["pipeline"]:
        if step.get("bypassed"):
            continue
        if step["type"] == "Mixer":
            x = mix(x, config["mixers"][step["name"]])
        elif step["type"] == "Processor":
            compress(x, config["processors"][step["name"]]["parameters"])
        else:
            for channel in [step["channel"]] if "channel" in step else step.get("channels", range(len(x))):
                for name in step["names"]:
                    each = config["filters"][name]
                    x[channel] = apply_filter(x[channel], each["type"], each["parameters"], volume_db,
                                              taps.get(name, [1]))
    return x
