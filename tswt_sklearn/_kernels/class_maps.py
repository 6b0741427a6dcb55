"""Steps on float32 maps of shape (n_classes, rows, columns)."""

import numpy as np

from .compiler import kernel

SETTLED = np.float32(0.002)  # A belief below this is out of the running.


@kernel
def cell_moments(planes: np.ndarray, side: int) -> np.ndarray:
    """Each cell's count of pixels that are not NaN; then each plane's sum and sum of squares."""
    n_planes, height, width = planes.shape
    out = np.zeros((1 + 2 * n_planes, -(-height // side), -(-width // side)), np.float32)
    columns = np.empty((3, width), np.float32)
    count, total, squares = columns[0], columns[1], columns[2]
    for plane in range(n_planes):
        for cell_row in range(out.shape[1]):
            for j in range(width):
                count[j], total[j], squares[j] = 0, 0, 0
            for i in range(cell_row * side, min(cell_row * side + side, height)):
                row = planes[plane, i]
                for j in range(width):
                    is_seen = row[j] == row[j]
                    value = row[j] if is_seen else np.float32(0)
                    count[j] += np.float32(is_seen)
                    total[j] += value
                    squares[j] += value * value
            for cell in range(out.shape[2]):
                a = b = c = np.float32(0)
                for j in range(cell * side, min(cell * side + side, width)):
                    a, b, c = a + count[j], b + total[j], c + squares[j]
                out[0, cell_row, cell] = a
                out[1 + 2 * plane, cell_row, cell], out[2 + 2 * plane, cell_row, cell] = b, c
    return out


@kernel
def weigh_by_pixels(
    beliefs: np.ndarray, planes: np.ndarray, normals: np.ndarray, side: int, cap: float
) -> None:
    """Where classes compete, favour the one whose nearby pixels look like this one. In place.

    `normals` is (3, n_classes, n_planes, cell rows, cell columns): a mean, a variance and its
    logarithm. The first plane counts as much as all the others. No class loses over `cap` nats.
    """
    n_classes = len(beliefs)
    n_planes, height, width = planes.shape
    rivals, misfits = np.empty(n_classes, np.uint32), np.empty(n_classes, np.float32)
    n_rivals = np.empty(width, np.int32)
    cells = np.empty(width, np.uint32)
    for j in range(width):
        cells[j] = j // side
    first, other = np.float32(0.5), np.float32(0.5 / max(n_planes - 1, 1))
    softness = np.float32(1 / cap)
    for i in range(height):
        y = i // side
        for j in range(width):
            n_rivals[j] = 0
        for k in range(n_classes):
            row = beliefs[k, i]
            for j in range(width):
                n_rivals[j] += row[j] > SETTLED
        for j in range(width):
            if n_rivals[j] < 2 or np.isnan(planes[0, i, j]):
                continue
            count, x, best = 0, cells[j], np.float32(np.inf)
            for k in range(n_classes):
                if beliefs[k, i, j] > SETTLED:
                    misfit = np.float32(0)
                    for plane in range(n_planes):
                        error = planes[plane, i, j] - normals[0, k, plane, y, x]
                        surprise = error * error / normals[1, k, plane, y, x]
                        surprise += normals[2, k, plane, y, x]
                        misfit += (other if plane else first) * surprise
                    rivals[count], misfits[count], best = k, misfit, min(best, misfit)
                    count += 1
            total = np.float32(0)
            for at in range(count):
                gap = misfits[at] - best
                beliefs[rivals[at], i, j] *= np.exp(-gap / (np.float32(1) + gap * softness))
                total += beliefs[rivals[at], i, j]
            for at in range(count):
                beliefs[rivals[at], i, j] /= total


@kernel
def winners(maps: np.ndarray) -> np.ndarray:
    """``maps.argmax(axis=0)`` as uint8. NumPy is ten times as slow along a first axis."""
    n_maps, height, width = maps.shape
    out = np.zeros((height, width), np.uint8)
    best = np.empty(width, np.float32)
    for i in range(height):
        to = out[i]
        for j in range(width):
            best[j] = maps[0, i, j]
        for k in range(1, n_maps):
            row = maps[k, i]
            for j in range(width):
                to[j] = np.uint8(k) if row[j] > best[j] else to[j]
                best[j] = max(best[j], row[j])
    return out
