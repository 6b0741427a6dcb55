"""How far pixels stand out from the rest of their image. It knows no kinds of blemish."""

from math import ceil

import numpy as np

from .._features.sums import TILE
from .._images import Planes
from .._images.collection import MAX_COLOUR_CHANNELS
from .._images.tiles import cut_boxes, grow, within
from .._kernels.texture_outliers import raise_levels

SAMPLE_SIDE = 40
SPIKE_SPREAD = 1.7  # In mean magnitudes. Spikes have longer tails than values.
_MARGIN = 64


def outlier_levels(planes: Planes, thresholds: np.ndarray) -> np.ndarray:
    """For each pixel of one image, how many `thresholds` it or a neighbour exceeds.

    A pixel's score is its distance from the median, in robust standard deviations, times the root
    of the area of equal values around it; or its distance from its neighbours, if that is more.
    """
    shape = planes.shape[2:]
    # An odd step, since textures often repeat at an even one.
    sample = tuple(slice(None, None, ceil(side / SAMPLE_SIDE) | 1) for side in shape)
    values = _bands(planes.read(*sample)).astype(float)
    visible = (
        np.ones(values.shape[1:], bool) if planes.hidden is None else ~planes.hidden[0][sample]
    )
    values = values[:, visible | ~visible.any()]
    medians = np.sort(values)[:, values.shape[1] // 2]
    # The nearest 70% give a standard deviation that a letterbox does not move.
    nearest = np.sort(np.abs(values - medians[:, None]))[:, : ceil(0.7 * values.shape[1])]
    floor = 1e-3 * np.ptp(planes.tones[0, :, :2], axis=1).max() + 1e-300
    spreads = 2.1 * nearest.mean(axis=1) + floor

    levels = np.zeros(shape, np.uint8)
    for box in cut_boxes(shape, TILE):
        around = grow(box, _MARGIN, shape)
        found = np.zeros(levels[around].shape, np.uint8)
        for band, median, spread in zip(
            _bands(planes.read(*around)), medians, spreads, strict=True
        ):
            deviations = ((band - median) * (1 / spread)).astype(np.float32)
            if planes.hidden is not None:
                deviations[planes.hidden[0][around]] = np.nan
            spike = SPIKE_SPREAD * _usual_spike(deviations) + floor / spread
            raise_levels(deviations, spike, thresholds.astype(np.float32), found)
        levels[box] = found[within(box, around)]
    for lines in (levels, levels.T):  # A blemish has a faint rim.
        lines[1:] = np.maximum(lines[1:], lines[:-1])
        lines[:-1] = np.maximum(lines[1:], lines[:-1])
    return levels


def _bands(pixels: np.ndarray) -> np.ndarray:
    """A blemish shows in all of many bands, so their mean will do."""
    if pixels.shape[1] > MAX_COLOUR_CHANNELS:
        return pixels[0].mean(axis=0, keepdims=True, dtype=float)
    return pixels[0]


def _usual_spike(values: np.ndarray) -> float:
    """How far pixels lie from their neighbours' mean, on average, without the farthest tenth."""
    step = ceil(max(values.shape) / SAMPLE_SIDE) | 1
    before, inner, after = (slice(start, start - 2 or None, step) for start in range(3))
    around = (
        values[before, inner] + values[after, inner] + values[inner, before] + values[inner, after]
    )
    spikes = np.sort(np.abs(values[inner, inner] - around / 4), axis=None)
    usual = spikes[: int(0.9 * np.isfinite(spikes).sum())]
    return float(usual.sum()) / max(len(usual), 1)
