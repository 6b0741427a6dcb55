"""The filters: edges, ridges and spots at each level, long lines, and predictors of the surface."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from .._kernels.filter_bank import N_LEVELS, REACH
from .._kernels.filters import convolve, halve

DIRECTIONS = np.array([(0, 1), (1, 1), (1, 0), (1, -1)])
LINE_LEVELS, N_LINE_ANGLES = (2, 3), 8
TINT_LEVELS = (2, 4)
# A predictor's level, and its reach and step in samples.
PREDICTORS = ((0, 2, 1), (2, 4, 2), (3, 4, 2))
N_PREDICTED = 6000  # The samples to which a predictor is fitted.


def design_filters(
    windows: Sequence[np.ndarray], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Filters for (P, H, W) windows like these, and the plane and level of each.

    The first filter passes the luminance itself.
    """
    bank = [(0, level, each) for level in range(N_LEVELS) for each in _local(min(level + 1, 2))]
    bank += [(0, level, each) for level in LINE_LEVELS for each in _lines()]
    for level, reach, step in PREDICTORS:
        planes = [_level(window[0], level) for window in windows]
        bank.append((0, level, _predictor(planes, reach, step, rng)))
    for plane in range(1, len(windows[0])):
        bank += [(plane, level, each) for level in TINT_LEVELS for each in _local(2)[:4]]
    bank.sort(key=lambda entry: entry[:2])
    return np.array([entry[2] for entry in bank]), np.array([entry[:2] for entry in bank], np.int64)


def _filter(offsets: Iterable[np.ndarray], weights: Iterable[float]) -> np.ndarray:
    square = np.zeros((2 * REACH + 1,) * 2, np.float32)
    for (down, across), weight in zip(offsets, weights, strict=True):
        square[REACH + down, REACH + across] += weight
    return square


@cache
def _local(step: int) -> list[np.ndarray]:
    """The value, a spot, edges along the axes and then the diagonals, and ridges."""
    offsets = step * DIRECTIONS[[0, 2, 1, 3]]
    edges = [_filter([at, -at], [1, -1]) for at in offsets]
    ridges = [_filter([at, 0 * at, -at], [1, -2, 1]) for at in offsets]
    return [_filter([0 * offsets[0]], [1]), np.mean(ridges, axis=0), *edges, *ridges]


@cache
def _lines() -> list[np.ndarray]:
    """Ridges averaged along their length, in which a long, faint line stands out."""
    lines = []
    for angle in np.arange(N_LINE_ANGLES) * np.pi / N_LINE_ANGLES:
        along = np.outer(np.arange(-8, 9, 2), [np.sin(angle), np.cos(angle)]).round().astype(int)
        aside = np.round([2 * np.cos(angle), -2 * np.sin(angle)]).astype(int)
        ridges = [_filter([at - aside, at, at + aside], [1, -2, 1]) for at in along]
        lines.append(np.mean(ridges, axis=0))
    return lines


def _level(plane: np.ndarray, level: int) -> np.ndarray:
    """Nearly a level of the kernel's pyramid: a predictor needs only its spectrum."""
    maps = plane[None]
    for _ in range(level - 1):
        maps = halve(maps)
    return convolve(maps, np.array([0.25, 0.5, 0.25], np.float32))[0] if level else plane


def _predictor(
    planes: Sequence[np.ndarray], reach: int, step: int, rng: np.random.Generator
) -> np.ndarray:
    """What is left of a sample when its surround has predicted it. A weave leaves little."""
    span = np.arange(-reach, reach + 1, step)
    offsets = np.array([(down, across) for down in span for across in span if down or across])
    rows = []
    for plane in planes:
        padded = np.pad(plane, reach, "symmetric")
        down, across = reach + rng.integers(plane.shape, size=(N_PREDICTED // len(planes), 1, 2)).T
        rows.append(padded[down + offsets[:, :1], across + offsets[:, 1:]] - padded[down, across])
    differences = np.hstack(rows).astype(np.float64)
    covariance = differences @ differences.T
    ridge = 1e-3 * covariance.diagonal().mean() or 1.0
    # The weights of least error among those that sum to 1, and so ignore the brightness.
    weights = np.linalg.solve(covariance + ridge * np.eye(len(offsets)), np.ones(len(offsets)))
    return _filter([*offsets, 0 * offsets[0]], [*weights / weights.sum(), -1])
