"""Averages over grids of cells, as a small matrix for each axis."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from .._images.tiles import Box
from .._kernels.filter_bank import CELL

WHOLE = slice(None), slice(None)
WINDOW_STEP = 4  # Wide means are taken this many cells apart, and interpolated.


def _ramps(knots: np.ndarray, length: int) -> np.ndarray:
    """Linear interpolation from values at the knots to every cell, as (length, n_knots)."""
    return np.array([np.interp(np.arange(length), knots, row) for row in np.eye(len(knots))]).T


def _pair(weights: np.ndarray, knots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    means = weights / weights.sum(axis=1, keepdims=True)
    return means.astype(np.float32), _ramps(knots, weights.shape[1]).astype(np.float32)


@lru_cache(maxsize=256)
def windows(length: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """To means over windows that stay inside the grid, and from those back to the cells."""
    last = max(length - width, 0)
    starts = np.append(np.arange(0, last, WINDOW_STEP), last)
    offsets = np.arange(length) - starts[:, None]
    return _pair((offsets >= 0) & (offsets < width), starts + (width - 1) / 2)


@lru_cache(maxsize=256)
def bells(length: int, sigma: float, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """To Gaussian means for each `step` cells, and from those back to the cells."""
    knots = np.arange(0, length, step) + (step - 1) / 2
    offsets = (np.arange(length) - knots[:, None]) / sigma
    return _pair(np.exp(-0.5 * offsets**2) * (abs(offsets) <= 2.5), knots)


class Averaging:
    """`windows` or `bells` along the last two axes, counting each cell by its visible share."""

    def __init__(
        self,
        matrices: Callable[..., tuple[np.ndarray, np.ndarray]],
        visible: np.ndarray,
        *settings: float,
    ) -> None:
        self._down, self._across = (matrices(side, *settings) for side in visible.shape)
        self._visible = visible
        self._weights = None if visible.min() == 1 else visible + np.float32(1e-4)

    def reduce(self, maps: np.ndarray) -> np.ndarray:
        down, across = self._down[0], self._across[0].T
        if self._weights is None:
            return down @ maps @ across
        return down @ (maps * self._weights) @ across / (down @ self._weights @ across)

    def expand(self, means: np.ndarray, box: Box = WHOLE) -> np.ndarray:
        return self._down[1][box[0]] @ (means @ self._across[1][box[1]].T)

    def shares(self) -> np.ndarray:
        """The visible share of each mean."""
        return self._down[0] @ self._visible @ self._across[0].T


def cell_places(start: int, stop: int, side: int) -> np.ndarray:
    """Where the cells of these pixels lie along a side of their image, from 0 to 1."""
    return (np.arange(start // CELL, -(-stop // CELL)) + 0.5) / -(-side // CELL)


def nearest_cells(places: np.ndarray, n_cells: int) -> np.ndarray:
    return (places * n_cells).astype(np.int64).clip(0, n_cells - 1)


def cell_means(pixels: np.ndarray) -> np.ndarray:
    """The mean of each cell of an (H, W) array."""
    for length in pixels.shape:
        sums = np.add.reduceat(pixels, np.arange(0, length, CELL), dtype=np.float32)
        sums[:-1] /= CELL
        sums[-1] /= (length - 1) % CELL + 1
        pixels = sums.T
    return pixels
