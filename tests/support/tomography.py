"""Projections of spheres and filtered backprojection by its definition, in float64, and a PLY reader."""

import numpy as np
from scipy.ndimage import map_coordinates

WINDOWS = {"none": np.ones_like, "shepp-logan": np.sinc, "cosine": lambda f: np.cos(np.pi * f),
           "hamming": lambda f: 0.54 + 0.46 * np.cos(2 * np.pi * f), "hann": lambda f: np.cos(np.pi * f) ** 2}


def ramp(rows, window="none", reach=None):
    length = rows.shape[-1]
    size = 1 << (2 * (reach or length) - 1).bit_length()
    n = np.minimum(np.arange(size), size - np.arange(size))
    taps = np.where(n == 0, 0.25, -(n % 2) / (np.pi * np.maximum(n, 1)) ** 2)
    response = np.fft.rfft(taps) * WINDOWS[window](np.fft.rfftfreq(size))
    return np.fft.irfft(np.fft.rfft(rows.astype(float), size) * response)[..., :length]


def spoil(views):
    """Puts gaps of every kind into [view][row][column]. Returns that, and the views as they should be filled."""
    bad = views.copy()
    bad[0, 0, 5], bad[1, 1, :3], bad[2, 2, -4:], bad[-1, 0, 9:20] = np.inf, np.nan, -np.inf, np.nan
    bad[3, 1], bad[4, 0], bad[5] = np.nan, np.inf, np.nan
    filled, columns = np.zeros(views.shape), np.arange(views.shape[2])
    for at in np.ndindex(views.shape[:2]):
        good = np.isfinite(bad[at])
        if good.any():
            filled[at] = np.interp(columns, columns[good], bad[at][good])
    filled[3, 1], filled[4, 0] = views[3, [0, 2]].mean(0), views[4, 1]
    return bad, filled


def centred(count, step=1):
    return (np.arange(count) - (count - 1) / 2) * step


def voxels(keys):
    """x, y and z, each as [z][y][x]."""
    return np.meshgrid(*(centred(n, keys.get("voxel", 1)) for n in keys["size"][::-1]), indexing="ij")[::-1]


def detector(keys, rows, columns):
    """Each pixel's place across and up, from where the axis and z = 0 fall."""
    across = np.arange(columns) - keys.get("center", (columns - 1) / 2)
    up = np.arange(rows) - keys.get("center_row", (rows - 1) / 2)
    return [keys.get("pixel", 1) * each for each in np.meshgrid(across, up)]


def project_spheres(spheres, degrees, keys, rows, columns):
    """Exact line integrals [view][row][column] through spheres of (x, y, z, radius, density)."""
    u, v = detector(keys, rows, columns)
    if keys["beam"] == "parallel":
        start, way = (u, 0, v), (0, 1, 0)
    else:
        rise = v if keys["beam"] == "cone" else 0
        start, way = (0, -keys["source_distance"], v - rise), (u, keys["source_detector_distance"], rise)
    angle = np.radians(degrees)[:, None, None]
    views = 0
    for x, y, z, radius, density in spheres:
        turned = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle), z
        to = [a - b for a, b in zip(turned, start)]
        miss = sum(a * a for a in to) - sum(a * b for a, b in zip(to, way)) ** 2 / sum(b * b for b in way)
        views = views + 2 * density * np.sqrt(np.maximum(radius ** 2 - miss, 0))
    return views.astype(np.float32)


def weigh_offset(views, center):
    """The views of an offset scan, weighted and widened until the axis is in the middle, and its column there."""
    columns = views.shape[2]
    offset = center - (columns - 1) / 2
    overlap, margin = columns / 2 - abs(offset), int(np.ceil(2 * abs(offset)))
    outward, seam = (center - np.arange(columns)) * np.sign(offset), 2 * min(overlap, abs(offset))
    near, far = (np.sin(np.pi / 2 * np.clip((overlap + side * outward) / seam, 0, 1)) ** 2 for side in (1, -1))
    left = margin if offset < 0 else 0
    return np.pad(views * (1 + near - far), [(0, 0), (0, 0), (left, margin - left)]), center + left


def reconstruct(views, degrees, keys, shares=None, is_offset=False):
    """Without Parker's weights. `shares` are in radians, and add up to pi for a whole scan."""
    reach = views.shape[2] * (1 + is_offset)
    if is_offset:
        views, center = weigh_offset(views, keys["center"])
        keys = {**keys, "center": center}
    rows, columns = views.shape[1:]
    u, v = detector(keys, rows, columns)
    x, y, z = voxels(keys)
    pixel, is_cone = keys.get("pixel", 1), keys["beam"] == "cone"
    near, far = keys.get("source_distance", 1e30), keys.get("source_detector_distance", 1e30)
    if keys.get("filter", True):
        views = ramp(views * far / np.sqrt(far ** 2 + u ** 2 + is_cone * v ** 2), keys.get("window", "none"), reach)
    volume = 0
    for view, angle, share in zip(views, np.radians(degrees), np.broadcast_to(
            np.pi / len(views) if shares is None else shares, len(views))):
        depth = near - x * np.sin(angle) + y * np.cos(angle)
        column = ((x * np.cos(angle) + y * np.sin(angle)) * far / depth - u[0, 0]) / pixel
        row = ((z * far / depth if is_cone else z) - v[0, 0]) / pixel
        volume = volume + share * (near / depth) ** 2 * map_coordinates(view, np.round([row, column], 9), float, 1)
    return volume * far / (near * pixel)


def load_ply(path):
    """Follows the format's description, and knows nothing of what warpjack writes."""
    with open(path, "rb") as file:
        assert file.readline() == b"ply\n"
        lines = [line.decode("ascii").split() for line in iter(file.readline, b"end_header\n")]
        form, element, *properties = (words for words in lines if words[0] != "comment")
        assert form[::2] == ["format", "1.0"] and element[:2] == ["element", "vertex"]
        order = {"binary_little_endian": "<", "binary_big_endian": ">"}[form[1]]
        assert all(words[0] == "property" for words in properties)
        vertices = np.frombuffer(file.read(), [(name, order + {"float": "f4", "double": "f8"}[kind])
                                               for _, kind, name in properties])
    assert len(vertices) == int(element[2])
    return np.column_stack([vertices[name] for name in ("x", "y", "z", "value")])
