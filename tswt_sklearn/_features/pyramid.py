"""Sharp filters at every pixel, and coarser ones on a Gaussian pyramid.

Level k has a value every ``2 ** k`` pixels. Saved models depend on the order of the maps.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .._kernels.filters import N_ENERGIES, N_SHAPES, convolve, derivatives, enlarge, halve

N_LEVELS = 5
LATTICE = 2 ** (N_LEVELS - 1)
REACH = 9 * LATTICE  # How many pixels away something can be, and still change a map.
FILL_LEVELS = 3
FILL_REACH = 4 * 2**FILL_LEVELS
POOLED_LEVELS = 3  # Each level also averages the energies of so many finer ones.

# What a map holds. A strength or a direction grows with the root of the contrast.
PIXEL, TONE, STRENGTH, DIRECTION, TEXTURE = range(5)

_NARROW, _WIDE = np.array([1, 2, 1], "f4") / 4, np.array([1, 4, 6, 4, 1], "f4") / 16
_NO_ENERGIES = np.empty((0, 0, 0), np.float32)


class Level(NamedTuple):
    maps: np.ndarray  # (n_maps, rows, columns)
    roles: np.ndarray  # (n_maps,)


def blur(maps: np.ndarray, sigma: float) -> np.ndarray:
    return convolve(maps, _gaussian(sigma))


def blur_radius(sigma: float) -> int:
    return math.ceil(2.5 * sigma)


@lru_cache(maxsize=32)
def _gaussian(sigma: float) -> np.ndarray:
    taps = np.exp(-0.5 * (np.arange(-blur_radius(sigma), blur_radius(sigma) + 1) / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


def softmax(log_odds: np.ndarray) -> np.ndarray:
    """Probabilities, from a map for each class."""
    weights = log_odds - log_odds.max(axis=0)
    np.exp(weights, out=weights)
    weights /= weights.sum(axis=0)
    return weights


def fill_hidden(maps: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """Give each hidden pixel the mean of the nearest visible ones, so that a mask draws no edge.

    Farther than `FILL_REACH` from any, it gets 0.
    """
    weighted = [np.concatenate([np.where(hidden, 0, maps), [~hidden]], dtype=np.float32)]
    for _ in range(FILL_LEVELS):
        weighted.append(halve(weighted[-1]))
    filled = np.zeros_like(weighted[-1][:-1])
    for level in reversed(weighted):
        sums, weight = level[:-1], level[-1]
        if filled.shape != sums.shape:
            filled = enlarge(filled, 2)[:, : len(weight), : weight.shape[1]]
        filled = np.where(weight > 0, sums / np.maximum(weight, 1e-9), filled)
    return filled


def image_pyramid(planes: np.ndarray) -> list[Level]:
    """Tones, edges, spots and lines at each scale, and how strong and aligned the finer ones are.

    The first plane gets all of these. The others, its colours, get the first few.
    """
    levels, energies = [], list[np.ndarray]()
    for level in range(N_LEVELS):
        fine = convolve(planes, _NARROW)
        smooth = convolve(fine, _WIDE)
        own = np.empty((N_ENERGIES, *planes.shape[1:]), np.float32)
        parts = [(TONE, smooth), (STRENGTH, _shapes(fine[0], own))]
        parts += [(STRENGTH, _shapes(plane)) for plane in smooth]
        if level == 0:
            parts += [(PIXEL, planes), (STRENGTH, _shapes(planes[0])[1:])]
        energies = [convolve(each, _WIDE) for each in energies]
        for each in energies:
            alignment = np.sqrt(each[3::2] ** 2 + each[4::2] ** 2)
            parts += [(STRENGTH, np.sqrt(each[:3])), (STRENGTH, np.sqrt(alignment))]
        for each in energies[1:2]:
            parts.append((DIRECTION, each[3:] / np.sqrt(np.abs(each[3:]) + np.float32(1e-3))))
        levels.append(_join(parts))
        energies = [halve(each) for each in (own, *energies)[:POOLED_LEVELS]]
        planes = halve(fine)
    return levels


def probability_pyramid(planes: np.ndarray) -> list[Level]:
    """Each plane's value, edges, spots and lines at each scale."""
    levels = []
    for level in range(N_LEVELS):
        fine = convolve(planes, _NARROW)
        smooth = convolve(fine, _WIDE)
        parts = [(TONE, smooth), *((STRENGTH, _shapes(plane)) for plane in smooth)]
        levels.append(_join([*parts, (PIXEL, planes)] if level == 0 else parts))
        planes = halve(fine)
    return levels


def _shapes(plane: np.ndarray, energies: np.ndarray = _NO_ENERGIES) -> np.ndarray:
    out = np.empty((N_SHAPES, *plane.shape), np.float32)
    derivatives(plane, out, energies)
    return out


def _join(parts: list[tuple[int, np.ndarray]]) -> Level:
    roles, maps = zip(*parts, strict=True)
    return Level(np.concatenate(maps), np.repeat(roles, list(map(len, maps))))
