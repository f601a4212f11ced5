"""Layouts of loudspeakers, and renders of sources among them."""

import numpy as np


def direction(azimuth_deg, elevation_deg=0):
    azimuth, elevation = np.broadcast_arrays(np.radians(azimuth_deg), np.radians(elevation_deg))
    return np.stack([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)], -1)


def ring(count, radius_m=2):
    return radius_m * direction(np.arange(count) * 360 / count)


def pan(program, speakers, **keys):
    """A node for these loudspeakers."""
    np.save(program.folder / "speakers.npy", np.asarray(speakers, float))
    return {"plugin": "pan", "speakers": "speakers.npy", **keys}


def play(program, preset, signal, events, *options):
    """Renders with events, each a time, an address and values."""
    (program.folder / "events.csv").write_text("".join(",".join(map(str, event)) + "\n" for event in events))
    return program.render(preset, signal, "--events", "events.csv", *options)
