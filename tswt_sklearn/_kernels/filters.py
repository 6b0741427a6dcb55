"""Dense filters on float32 maps of shape (n_maps, rows, columns). Borders repeat their last value.

`benchmarks/filters.py` times them beside `scipy.ndimage`, which is why they exist.
"""

import numpy as np

from .compiler import inlined, kernel

HALF, QUARTER, THREE, EIGHTH = np.float32(0.5), np.float32(0.25), np.float32(3), np.float32(0.125)
TINY = np.float32(1e-12)
N_SHAPES, N_ENERGIES = 3, 7


@kernel
def convolve(maps: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Filter along both axes, with an odd number of taps."""
    n_maps, height, width = maps.shape
    radius = len(taps) // 2
    out = np.zeros((n_maps, height, width), np.float32)
    padded = np.empty(width + 2 * radius, np.float32)
    middle = padded[radius : radius + width]
    for k in range(n_maps):
        for i in range(height):
            for j in range(width):
                middle[j] = 0
            for t in range(len(taps)):
                source, tap = maps[k, min(max(i + t - radius, 0), height - 1)], taps[t]
                for j in range(width):
                    middle[j] += tap * source[j]
            for j in range(radius):
                padded[j], padded[radius + width + j] = middle[0], middle[width - 1]
            to = out[k, i]
            for t in range(len(taps)):
                source, tap = padded[t:], taps[t]
                for j in range(width):
                    to[j] += tap * source[j]
    return out


@kernel
def enlarge(maps: np.ndarray, factor: int) -> np.ndarray:
    """Cut each cell into ``factor ** 2``, by bilinear interpolation between the cells' centres."""
    n_maps, height, width = maps.shape
    out = np.empty((n_maps, height * factor, width * factor), np.float32)
    wide = np.empty((height, width * factor), np.float32)
    for k in range(n_maps):
        for phase in range(factor):
            offset = (phase + 0.5) / factor - 0.5
            side, share = (1 if offset > 0 else -1), np.float32(abs(offset))
            for i in range(height):
                row, to = maps[k, i], wide[i]
                for j in range(width):
                    beside = row[min(max(j + side, 0), width - 1)]
                    to[j * factor + phase] = row[j] + share * (beside - row[j])
        for phase in range(factor):
            offset = (phase + 0.5) / factor - 0.5
            side, share = (1 if offset > 0 else -1), np.float32(abs(offset))
            for i in range(height):
                row, other = wide[i], wide[min(max(i + side, 0), height - 1)]
                to = out[k, i * factor + phase]
                for j in range(width * factor):
                    to[j] = row[j] + share * (other[j] - row[j])
    return out


@kernel
def halve(maps: np.ndarray) -> np.ndarray:
    """Join cells two by two, with weights (1, 3, 3, 1). `enlarge` by 2 has the same geometry."""
    n_maps, height, width = maps.shape
    out = np.empty((n_maps, (height + 1) // 2, (width + 1) // 2), np.float32)
    padded = np.empty(width + 3, np.float32)
    middle, last = padded[1:], height - 1
    for k in range(n_maps):
        for i in range(out.shape[1]):
            a, b = maps[k, max(2 * i - 1, 0)], maps[k, 2 * i]
            c, d = maps[k, min(2 * i + 1, last)], maps[k, min(2 * i + 2, last)]
            for j in range(width):
                middle[j] = ((a[j] + d[j]) + THREE * (b[j] + c[j])) * EIGHTH
            padded[0] = middle[0]
            middle[width] = middle[width + 1] = middle[width - 1]
            to = out[k, i]
            for j in range(len(to)):
                outer, inner = (
                    padded[2 * j] + padded[2 * j + 3],
                    padded[2 * j + 1] + padded[2 * j + 2],
                )
                to[j] = (outer + THREE * inner) * EIGHTH
    return out


@inlined
def _signed_root(value: float) -> float:
    return value / np.sqrt(abs(value) + np.float32(1e-3))


@kernel
def derivatives(plane: np.ndarray, shapes: np.ndarray, energies: np.ndarray) -> None:
    """Describe a smooth (rows, columns) `plane`, whose values are of the order of 1.

    `shapes` gets the signed roots of the gradient's length and of the Hessian's two eigenvalues.
    `energies`, unless it has no maps, gets what is worth averaging over a neighbourhood: the
    strengths of an edge, a dark line and a bright line; then, as (cosine, sine) of the doubled
    angle, the direction of the edge and that of the line.
    """
    height, width = plane.shape
    padded = np.empty((3, width + 2), np.float32)
    slopes = np.empty((5, width), np.float32)
    dx, dy, mean, plus, cross = slopes[0], slopes[1], slopes[2], slopes[3], slopes[4]
    above, here, below = padded[0], padded[1], padded[2]
    for i in range(height):
        for at in range(3):
            row, to = plane[min(max(i + at - 1, 0), height - 1)], padded[at]
            to[0], to[width + 1] = row[0], row[width - 1]
            for j in range(width):
                to[j + 1] = row[j]
        for j in range(width):
            dx[j], dy[j] = (here[j + 2] - here[j]) * HALF, (below[j + 1] - above[j + 1]) * HALF
        for j in range(width):
            across, along = here[j] + here[j + 2], above[j + 1] + below[j + 1]
            mean[j] = (across + along) * HALF - (here[j + 1] + here[j + 1])
            plus[j] = (across - along) * HALF
        for j in range(width):
            cross[j] = ((above[j] + below[j + 2]) - (above[j + 2] + below[j])) * QUARTER
        edge, upper, lower = shapes[0, i], shapes[1, i], shapes[2, i]
        for j in range(width):
            edge[j] = np.sqrt(dx[j] * dx[j] + dy[j] * dy[j])
        for j in range(width):
            saddle = np.sqrt(plus[j] * plus[j] + cross[j] * cross[j])
            upper[j], lower[j] = mean[j] + saddle, mean[j] - saddle
        if len(energies):
            strength, dark, bright = energies[0, i], energies[1, i], energies[2, i]
            for j in range(width):
                strength[j] = edge[j]
            for j in range(width):
                dark[j], bright[j] = max(upper[j], np.float32(0)), max(-lower[j], np.float32(0))
            cos, sin = energies[3, i], energies[4, i]
            for j in range(width):
                x, y, inverse = dx[j], dy[j], np.float32(1) / (edge[j] + TINY)
                cos[j], sin[j] = (x * x - y * y) * inverse, (x + x) * y * inverse
            cos, sin = energies[5, i], energies[6, i]
            for j in range(width):
                share = mean[j] / (max(upper[j], -lower[j]) + TINY)
                cos[j], sin[j] = plus[j] * share, cross[j] * share
        for at in range(N_SHAPES):
            row = shapes[at, i]
            for j in range(width):
                row[j] = _signed_root(row[j])


@kernel
def interpolate(maps: np.ndarray, stride: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """``enlarge(maps, stride)[:, rows, columns].T``, for those pixels alone."""
    n_maps, height, width = maps.shape
    out = np.empty((len(rows), n_maps), np.float32)
    for at in range(len(rows)):
        y = min(max((rows[at] + 0.5) / stride - 0.5, 0), height - 1)
        x = min(max((columns[at] + 0.5) / stride - 0.5, 0), width - 1)
        top, left = np.uint32(y), np.uint32(x)
        down, across = np.float32(y - top), np.float32(x - left)
        bottom, right = np.uint32(top + (down > 0)), np.uint32(left + (across > 0))
        for k in range(n_maps):
            upper = maps[k, top, left] + across * (maps[k, top, right] - maps[k, top, left])
            lower = maps[k, bottom, left] + across * (
                maps[k, bottom, right] - maps[k, bottom, left]
            )
            out[at, k] = upper + down * (lower - upper)
    return out
