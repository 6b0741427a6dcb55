"""From pixels to the features of each cell of 8×8."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

from .._features.sums import luminance_weights
from .._images import Planes
from .._images.tiles import Box
from .._kernels.filter_bank import SIZE, pooled_responses
from .grids import WHOLE, Averaging, bells, cell_means, windows

MAX_TINTS = 3
CACHED_VALUES = 1 << 17  # Features are finished in groups of about this size.
N_EXTRA_FEATURES = 10  # After those of the filters: three of the extremes, and seven of the place.


class Window(NamedTuple):
    """A part of an image, ready to be filtered."""

    planes: np.ndarray  # (P, H, W): the luminance, then the tints
    visible: np.ndarray  # (rows, columns): the share of each cell
    rows: np.ndarray  # where each row of cells lies in the image, from 0 to 1
    columns: np.ndarray

    def focus(self, box: Box) -> "Window":
        """For cues about a box of the cells. The planes stay whole, and are not for describing."""
        return Window(self.planes, self.visible[box], self.rows[box[0]], self.columns[box[1]])


class Cells(NamedTuple):
    """What the cues know of a window."""

    features: np.ndarray  # (d, rows, columns), relative to the surroundings
    energies: np.ndarray  # (n, rows / 2, columns / 2): logarithms, not relative to anything


class Describer(NamedTuple):
    """How cells are described."""

    filters: np.ndarray  # (n_filters, 21, 21)
    sources: np.ndarray  # (n_filters, 2): the plane and the level
    textural: np.ndarray  # the filters whose energies describe the texture
    gains: np.ndarray  # (3 * n_filters,): after these, few good cells have a feature above 1
    surroundings: int = 32  # Width in cells. Wider shows larger flaws, narrower absorbs more drift.
    darkness: float = 0.1  # Added to the brightness, or noise in the dark would be blown up.
    least_energy: float = 0.03  # Added before the logarithm, for the same reason.
    energy_sigma: float = 1.6  # Smoothing in cells, of the energies,
    extreme_sigma: float = 1.0  # of the extremes,
    cue_sigma: float = 0.7  # and of the other cues. More favours large flaws over specks.

    def describe(self, window: Window, box: Box = WHOLE) -> Cells:
        """The cells in a box. The others serve only as their surroundings."""
        pooled = pooled_responses(window.planes, self.filters, self.sources)
        wide = Averaging(windows, window.visible, self.surroundings)
        maps = pooled.reshape(-1, *pooled.shape[2:])
        gain = 1 / (wide.expand(wide.reduce(maps[SIZE]), box) + np.float32(self.darkness))
        features = np.empty((len(maps) + N_EXTRA_FEATURES, *gain.shape), np.float32)
        relative, step = features[: len(maps)], max(CACHED_VALUES // maps[0].size, 1)
        for part in (slice(start, start + step) for start in range(0, len(maps), step)):
            usual, out = wide.reduce(maps[part]), relative[part]
            usual = usual if usual[0].size == 1 else wide.expand(usual, box)
            np.subtract(maps[part, box[0], box[1]], usual, out=out)
            out *= gain
            out *= self.gains[part, None, None]
        window, pooled = window.focus(box), pooled[:, :, box[0], box[1]]
        # The extremes tell of any filter that responds as never before, whatever flaws were drawn.
        highest, lowest, size = relative.reshape(pooled.shape).max(axis=0)
        peak = np.maximum(highest, lowest)
        nearby = Averaging(bells, window.visible, self.extreme_sigma).reduce(np.maximum(peak, size))
        features[len(maps) : -7] = peak, size, nearby
        _write_place(window, features[-7:])
        energies = self.regions(window).reduce(pooled[self.textural, SIZE] * gain)
        return Cells(features, np.log(energies + np.float32(self.least_energy)))

    def regions(self, window: Window) -> Averaging:
        return Averaging(bells, window.visible, self.energy_sigma, 2)


def _write_place(window: Window, out: np.ndarray) -> None:
    """Where each cell lies, and how near it is to a border or a mask on each side."""
    out[0], out[1] = window.rows[:, None] - 0.5, window.columns - 0.5
    hidden = np.ones(np.add(window.visible.shape, 6), np.float32)
    hidden[3:-3, 3:-3] = out[6] = 1 - window.visible
    for lines, before, after in (
        (hidden[:, 3:-3], *out[2:4]),
        (hidden[3:-3].T, out[4].T, out[5].T),
    ):
        before[:] = np.maximum(np.maximum(lines[2:-4], 0.5 * lines[1:-5]), 0.25 * lines[:-6])
        after[:] = np.maximum(np.maximum(lines[4:-2], 0.5 * lines[5:-1]), 0.25 * lines[6:])


def fit_mixing(pixels: np.ndarray) -> np.ndarray:
    """The (P, C) matrix from (C, n) pixels like these to a luminance of about 1, and tints."""
    weights = luminance_weights(len(pixels))
    level = np.abs(weights @ pixels).mean() or 1.0
    pixels = pixels / level
    colours = np.linalg.svd(np.ones((1, len(pixels))))[2][1:]  # All that are orthogonal to grey.
    axes = np.linalg.eigh(colours @ np.atleast_2d(np.cov(pixels, bias=True)) @ colours.T)[1]
    return np.vstack([weights, axes.T[::-1][:MAX_TINTS] @ colours]) / level


def read_window(
    mixing: np.ndarray, planes: Planes, rows: np.ndarray, columns: np.ndarray
) -> Window:
    """One image, or a crop of one, whose cells lie at these places."""
    pixels = planes.read()[0]
    mixing = (mixing * planes.unit).astype(np.result_type(pixels, np.float32))
    mixed = pixels * mixing if len(pixels) == 1 else np.tensordot(mixing, pixels, 1)
    mixed = mixed.astype(np.float32, copy=False)
    if planes.hidden is None or not planes.hidden.any():
        return Window(mixed, np.ones((len(rows), len(columns)), np.float32), rows, columns)
    return Window(
        mirror_into_hidden(mixed, planes.hidden[0]), cell_means(~planes.hidden[0]), rows, columns
    )


def mirror_into_hidden(planes: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """Mirror the visible pixels into the hidden ones, in place, as is done at the border."""
    if hidden.all():
        return planes
    nearest = distance_transform_edt(hidden, return_distances=False, return_indices=True)
    holes = hidden.nonzero()
    down, across = (
        (2 * edge[holes] - hole - np.sign(edge[holes] - hole)).clip(0, side - 1)
        for edge, hole, side in zip(nearest, holes, hidden.shape, strict=True)
    )
    planes[:, hidden] = planes[:, nearest[0, down, across], nearest[1, down, across]]
    return planes
