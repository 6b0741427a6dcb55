"""A network's layers at every pixel of float32 maps. Unlike BLAS, they round alike in any tile."""

import numpy as np

from .compiler import inlined, kernel
from .vector import LANES, Vector, item, load, maximum, multiply_add, splat, store

GROUP, SPAN = 4, 2 * LANES  # The outputs and the columns whose sums stay in registers together.
QUARTER = np.float32(0.25)


def mix(maps: np.ndarray, weights: np.ndarray, coarse: np.ndarray, head: np.ndarray) -> np.ndarray:
    """``weights @ maps``, plus `coarse` enlarged by 2, which may have no maps.

    If `head` has rows, it is a second layer, which follows a rectifier. The last column of either
    matrix is a bias.
    """
    out = np.empty((len(head) or len(weights), *maps.shape[1:]), np.float32)
    _mix(maps, _whole_groups(weights), coarse, _whole_groups(head), out)
    return out


def _whole_groups(weights: np.ndarray) -> np.ndarray:
    padded = np.zeros((len(weights) + -len(weights) % GROUP, weights.shape[1]), np.float32)
    padded[: len(weights)] = weights
    return padded


@inlined
def _add_products(weights: np.ndarray, rows: np.ndarray, floor: float, sums: np.ndarray) -> None:
    """``sums += weights[:, :-1] @ maximum(rows, floor)``."""
    n_columns, pitch, least = weights.shape[1], rows.shape[1], splat(np.float32(floor))
    for j in range(0, pitch, SPAN):
        for first in range(0, len(weights), GROUP):
            a, w = first * pitch + j, first * n_columns
            b, c, d = a + pitch, a + 2 * pitch, a + 3 * pitch
            a0, b0, c0, d0 = load(sums, a), load(sums, b), load(sums, c), load(sums, d)
            a1, b1 = load(sums, a + LANES), load(sums, b + LANES)
            c1, d1 = load(sums, c + LANES), load(sums, d + LANES)
            for k in range(n_columns - 1):
                left = maximum(load(rows, k * pitch + j), least)
                right = maximum(load(rows, k * pitch + j + LANES), least)
                weight = splat(item(weights, w + k))
                a0, a1 = multiply_add(weight, left, a0), multiply_add(weight, right, a1)
                weight = splat(item(weights, w + k + n_columns))
                b0, b1 = multiply_add(weight, left, b0), multiply_add(weight, right, b1)
                weight = splat(item(weights, w + k + 2 * n_columns))
                c0, c1 = multiply_add(weight, left, c0), multiply_add(weight, right, c1)
                weight = splat(item(weights, w + k + 3 * n_columns))
                d0, d1 = multiply_add(weight, left, d0), multiply_add(weight, right, d1)
            _store_pair(sums, a, a0, a1)
            _store_pair(sums, b, b0, b1)
            _store_pair(sums, c, c0, c1)
            _store_pair(sums, d, d0, d1)


@inlined
def _store_pair(array: np.ndarray, at: int, left: Vector, right: Vector) -> None:
    store(array, at, left)
    store(array, at + LANES, right)


@inlined
def _copy(source: np.ndarray, to: np.ndarray, count: int) -> None:
    for j in range(count):
        to[j] = source[j]


@inlined
def _fill(to: np.ndarray, value: float) -> None:
    for j in range(len(to)):
        to[j] = value


@inlined
def _enlarge_row(
    coarse: np.ndarray, i: int, bias: float, padded: np.ndarray, to: np.ndarray
) -> None:
    """Row `i` of one map that is enlarged by 2, plus `bias`."""
    height, width = coarse.shape
    near, far = coarse[i // 2], coarse[min(max(i // 2 + 2 * (i % 2) - 1, 0), height - 1)]
    middle = padded[1:]
    for j in range(width):
        middle[j] = bias + near[j] + QUARTER * (far[j] - near[j])
    padded[0], middle[width] = middle[0], middle[width - 1]
    for j in range(width):
        value = padded[j + 1]
        to[2 * j] = value + QUARTER * (padded[j] - value)
        to[2 * j + 1] = value + QUARTER * (padded[j + 2] - value)


@kernel
def _mix(
    maps: np.ndarray, weights: np.ndarray, coarse: np.ndarray, head: np.ndarray, out: np.ndarray
) -> None:
    n_maps, height, width = maps.shape
    pitch = (width // SPAN + 1 | 1) * SPAN  # Odd, or the rows would compete for a few cache sets.
    inputs = np.zeros((n_maps, pitch), np.float32)
    units = np.zeros((len(weights), pitch), np.float32)
    outputs = np.zeros((len(head), pitch), np.float32)
    padded = np.empty(coarse.shape[2] + 2, np.float32)
    for i in range(height):
        for k in range(n_maps):
            _copy(maps[k, i], inputs[k], width)
        for unit in range(len(units)):
            if unit < len(coarse):
                _enlarge_row(coarse[unit], i, weights[unit, n_maps], padded, units[unit])
            else:
                _fill(units[unit], weights[unit, n_maps])
        _add_products(weights, inputs, -np.inf, units)
        for k in range(len(head)):
            _fill(outputs[k], head[k, head.shape[1] - 1])
        _add_products(head, units, 0.0, outputs)
        for k in range(len(out)):
            _copy(outputs[k] if len(head) else units[k], out[k, i], width)
