"""Sparse filters on a pyramid, pooled into cells without ever storing their responses.

Level 0 is the plane, and level 1 is that smoothed. Each further level averages the last in blocks
of 2×2, and smooths it. Every level is mirrored at its borders.
"""

import numpy as np

from .compiler import inlined, kernel
from .vector import (
    LANES,
    Vector,
    item,
    load,
    load_even,
    maximum,
    minimum,
    multiply_add,
    splat,
    sqrt,
    store,
    where_above,
)

CELL = 8
N_LEVELS = 5
REACH = 10  # A filter is a square of 2 * REACH + 1 samples, most of them 0.
HIGHEST, LOWEST, SIZE = range(3)
BLOCK = 4 * LANES  # Four vectors at once hide the latency of each one's sum.

Pooled = tuple[Vector, Vector, Vector]


def pooled_responses(planes: np.ndarray, filters: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Signed roots of each filter's highest, lowest and mean absolute response in each cell.

    `planes` is float32 (P, H, W), and `sources` holds each filter's plane and level, in ascending
    order. The result is (n_filters, 3, rows, columns).
    """
    rows, columns = (-(-side // CELL) for side in planes.shape[1:])
    out = np.empty((len(filters), 3, rows, columns), np.float32)
    _pool_responses(planes, filters, sources, out)
    return out


@inlined
def _pitch(width: int) -> int:
    return -(-width // BLOCK) * BLOCK + 2 * REACH


@inlined
def _mirrored(at: int, length: int) -> int:
    at %= 2 * length
    return min(at, 2 * length - 1 - at)


@inlined
def _mirror(level: np.ndarray, height: int, width: int, n_rows: int, pitch: int) -> None:
    """Fill all that surrounds the samples, as far as `REACH` past `n_rows`."""
    for margin in range(pitch - width):
        column = margin if margin < REACH else margin + width
        source = REACH + _mirrored(column - REACH, width)
        for start in range(REACH * pitch, (REACH + height) * pitch, pitch):
            level[start + column] = level[start + source]
    for margin in range(n_rows + 2 * REACH - height):
        row = margin if margin < REACH else margin + height
        copied, to = level[(REACH + _mirrored(row - REACH, height)) * pitch :], level[row * pitch :]
        for column in range(pitch):
            to[column] = copied[column]


@inlined
def _smooth(fine: np.ndarray, coarse: np.ndarray, height: int, pitch: int) -> None:
    """The filter (1, 2, 1) along both axes."""
    two, sixteenth = splat(np.float32(2)), splat(np.float32(1 / 16))
    for at in range(REACH * pitch, (REACH + height) * pitch, LANES):
        up, down = at - pitch, at + pitch
        corners = load(fine, up - 1) + load(fine, up + 1) + load(fine, down - 1)
        corners += load(fine, down + 1)
        sides = load(fine, up) + load(fine, down) + load(fine, at - 1) + load(fine, at + 1)
        store(coarse, at, (corners + two * (sides + two * load(fine, at))) * sixteenth)


@inlined
def _halve(fine: np.ndarray, coarse: np.ndarray, height: int, width: int) -> None:
    """Average blocks of 2×2, to give `height` by `width` samples."""
    pitch, quarter = _pitch(2 * width), splat(np.float32(0.25))
    for row in range(height):
        for column in range(0, width, LANES):
            at = (REACH + 2 * row) * pitch + REACH + 2 * column
            upper = load_even(fine, at) + load_even(fine, at + 1)
            lower = load_even(fine, at + pitch) + load_even(fine, at + pitch + 1)
            store(coarse, (REACH + row) * _pitch(width) + REACH + column, (upper + lower) * quarter)


@inlined
def _include(pooled: Pooled, response: Vector) -> Pooled:
    return maximum(pooled[0], response), minimum(pooled[1], response), pooled[2] + abs(response)


@inlined
def _keep(strips: np.ndarray, at: int, pooled: Pooled) -> None:
    length = len(strips) // 3
    store(strips, at, pooled[0])
    store(strips, at + length, pooled[1])
    store(strips, at + 2 * length, pooled[2])


@inlined
def _pool_down(
    level: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    top: int,
    side: int,
    width: int,
    strips: np.ndarray,
) -> None:
    """Filter one row of cells, and pool each column of samples."""
    zero, pitch = splat(np.float32(0)), _pitch(width)
    for column in range(0, width, BLOCK):
        first = second = third = fourth = (
            splat(np.float32(-np.inf)),
            splat(np.float32(np.inf)),
            zero,
        )
        for row in range(top, top + side):
            a = b = c = d = zero
            for tap in range(len(offsets)):
                at, weight = row * pitch + column + item(offsets, tap), splat(item(weights, tap))
                a = multiply_add(load(level, at), weight, a)
                b = multiply_add(load(level, at + LANES), weight, b)
                c = multiply_add(load(level, at + 2 * LANES), weight, c)
                d = multiply_add(load(level, at + 3 * LANES), weight, d)
            first, second = _include(first, a), _include(second, b)
            third, fourth = _include(third, c), _include(fourth, d)
        _keep(strips, column, first)
        _keep(strips, column + LANES, second)
        _keep(strips, column + 2 * LANES, third)
        _keep(strips, column + 3 * LANES, fourth)


@inlined
def _signed_root(values: Vector) -> Vector:
    root, zero = sqrt(abs(values)), splat(np.float32(0))
    return where_above(values, zero, root + root) - root


@inlined
def _pool_across(strips: np.ndarray, side: int, n_cells: int) -> None:
    """Merge neighbours until each cell has one value, and take its root."""
    length, quarter = len(strips) // 3, splat(np.float32(0.25))
    while side > 1:
        side //= 2
        for at in range(0, side * n_cells, LANES):
            high, low, total = 2 * at, 2 * at + length, 2 * at + 2 * length
            highest = maximum(load_even(strips, high), load_even(strips, high + 1))
            lowest = minimum(load_even(strips, low), load_even(strips, low + 1))
            size = (load_even(strips, total) + load_even(strips, total + 1)) * quarter
            _keep(strips, at, (highest, lowest, size))
    for start in range(0, 3 * length, length):
        for at in range(start, start + n_cells, LANES):
            store(strips, at, _signed_root(load(strips, at)))


@inlined
def _list_taps(square: np.ndarray, pitch: int, offsets: np.ndarray, weights: np.ndarray) -> int:
    n_taps = 0
    for row in range(2 * REACH + 1):
        for column in range(2 * REACH + 1):
            if square[row, column]:
                offsets[n_taps], weights[n_taps] = row * pitch + column, square[row, column]
                n_taps += 1
    return n_taps


@kernel
def _pool_responses(
    planes: np.ndarray, filters: np.ndarray, sources: np.ndarray, out: np.ndarray
) -> None:
    n_rows, n_columns = out.shape[2:]
    pitch = _pitch(n_columns * CELL)
    size = (n_rows * CELL + 2 * REACH) * pitch
    level, spare = np.zeros(size, np.float32), np.zeros(size, np.float32)
    length = pitch + BLOCK
    strips = np.zeros(3 * length, np.float32)
    offsets, weights = np.empty(filters[0].size, np.int64), np.empty(filters[0].size, np.float32)
    plane, depth, side = -1, 0, CELL
    for index in range(len(filters)):
        if sources[index, 0] != plane:
            plane, depth, side, pitch = sources[index, 0], 0, CELL, _pitch(n_columns * CELL)
            for row in range(planes.shape[1]):
                pixels, to = planes[plane, row], level[(REACH + row) * pitch + REACH :]
                for column in range(len(pixels)):
                    to[column] = pixels[column]
            _mirror(level, planes.shape[1], planes.shape[2], n_rows * CELL, pitch)
        while depth < sources[index, 1]:
            if depth:
                side //= 2
                pitch = _pitch(n_columns * side)
                _halve(level, spare, n_rows * side, n_columns * side)
                _mirror(spare, n_rows * side, n_columns * side, n_rows * side, pitch)
            else:
                level, spare = spare, level
            _smooth(spare, level, n_rows * side, pitch)
            _mirror(level, n_rows * side, n_columns * side, n_rows * side, pitch)
            depth += 1
        n_taps = _list_taps(filters[index], pitch, offsets, weights)
        taps = offsets[:n_taps]
        for row in range(n_rows):
            _pool_down(level, taps, weights, row * side, side, n_columns * side, strips)
            _pool_across(strips, side, n_columns)
            for statistic in range(3):
                for column in range(n_columns):
                    out[index, statistic, row, column] = item(strips, statistic * length + column)
