"""From pooled sums of the texture maps to features."""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from .compiler import inlined, kernel
from .texture_maps import COLOUR_MAPS, GREY_MAPS, N_COLOUR_MAPS, N_GREY_MAPS

WEIGHT, VALUE, CONTRAST, ROOT_CONTRAST, ENERGY, PEAK, BLOB = map(
    GREY_MAPS.index, ("weight", "value", "contrast", "root_contrast", "energy", "peak", "blob")
)
SQUARED, CUBED, BY_CONTRAST, BY_BLOB = map(
    GREY_MAPS.index, ("value_squared", "value_cubed", "value_contrast", "value_blob")
)
TINT, TINT_SQUARED, BY_GREY, TINT_CONTRAST, EDGES, BLOBS, TINT_BLOB, BLOB_SIZE = map(
    COLOUR_MAPS.index,
    ("value", "squared", "by_grey", "contrast", "edges", "blobs", "blob", "blob_size"),
)
# The features that have a formula of their own here. All others are ratios, or lengths of two.
Moment: Any = IntEnum(  # type: ignore[misc]
    "Moment",
    "brightness contrast evenness_low evenness_mid evenness_high contrast_to_spread skew "
    "bright_contrast bright_blob",
    start=0,
)
Tint: Any = IntEnum(  # type: ignore[misc]
    "Tint",
    "tint tint_spread tint_brightness tint_contrast tint_edges tint_blobs tint_blob tint_blob_size",
    start=0,
)
N_MOMENTS, N_TINTS = len(Moment), len(Tint)
TINY = 1e-60
CANCELLATION = 1e-5  # What single precision leaves of a variance, as a share of the mean square.


@inlined
def _spread(mean: float, squared: float) -> float:
    return math.sqrt(max(squared - mean * mean, CANCELLATION * squared) + TINY)


@inlined
def _moments(means: np.ndarray, centre: float, step: float, out: np.ndarray) -> None:
    mean, contrast, squared, cubed = means[VALUE], means[CONTRAST], means[SQUARED], means[CUBED]
    spread, rms = _spread(mean, squared), math.sqrt(means[ENERGY])
    third = cubed - mean * (3 * squared - 2 * mean * mean)
    out[Moment.brightness.value] = centre + step * mean
    # The eighth root is nearly a logarithm, but it is finite at 0 whatever the unit.
    out[Moment.contrast.value] = math.sqrt(math.sqrt(math.sqrt(step * contrast)))
    out[Moment.evenness_low.value] = means[ROOT_CONTRAST] / math.sqrt(contrast + TINY)
    out[Moment.evenness_mid.value] = contrast / (rms + TINY)
    out[Moment.evenness_high.value] = rms / (math.sqrt(math.sqrt(means[PEAK])) + TINY)
    out[Moment.contrast_to_spread.value] = contrast / (contrast + spread)
    out[Moment.skew.value] = math.asinh(
        third / (spread * spread * spread + CANCELLATION / 10 * abs(cubed))
    )
    out[Moment.bright_contrast.value] = (means[BY_CONTRAST] - mean * contrast) / (
        spread * contrast + TINY
    )
    out[Moment.bright_blob.value] = (means[BY_BLOB] - mean * means[BLOB]) / spread


@inlined
def _colour(
    grey: np.ndarray, means: np.ndarray, centre: float, step: float, out: np.ndarray
) -> None:
    mean, by_grey, contrast = means[TINT], means[BY_GREY], means[TINT_CONTRAST]
    spread, inverse = _spread(mean, means[TINT_SQUARED]), 1 / (contrast + TINY)
    both = spread + _spread(grey[VALUE], grey[SQUARED])
    out[Tint.tint.value] = centre + step * mean
    out[Tint.tint_spread.value] = (spread - math.sqrt(TINY)) / both
    out[Tint.tint_brightness.value] = (by_grey - mean * grey[VALUE]) / (both * both)
    out[Tint.tint_contrast.value] = contrast / (contrast + grey[CONTRAST] + TINY)
    out[Tint.tint_edges.value] = means[EDGES] * inverse
    out[Tint.tint_blobs.value] = means[BLOBS] * inverse
    out[Tint.tint_blob.value] = means[TINT_BLOB] * inverse
    out[Tint.tint_blob_size.value] = means[BLOB_SIZE] * inverse


@inlined
def _nearest_held(sums: np.ndarray, scale: int) -> int:
    for other in range(scale, -1, -1):
        if sums[other, WEIGHT] > 0:
            return other
    for other in range(scale + 1, len(sums)):
        if sums[other, WEIGHT] > 0:
            return other
    return scale


@kernel
def summarise(
    sums: np.ndarray,
    centres: np.ndarray,
    steps: np.ndarray,
    ratios: np.ndarray,
    lengths: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill (n, m, n_scales, n_features) `out` from (n, m, n_scales, n_maps) `sums`.

    The maps are of each plane less its entry in `centres`, in units of the image's step. `out` gets
    each `Moment`; then one map over another, for each row of `ratios`; then the length of two
    earlier features, for each row of `lengths`; then each channel's `Tint`.
    """
    means, inverses = np.empty(sums.shape[3]), np.empty(ratios[:, 1].max() + 1)
    first_length = N_MOMENTS + len(ratios)
    for image in range(sums.shape[0]):
        for region in range(sums.shape[1]):
            for scale in range(sums.shape[2]):
                source = sums[image, region, _nearest_held(sums[image, region], scale)]
                features, inverse = out[image, region, scale], 1 / (source[WEIGHT] + TINY)
                for at in range(len(means)):
                    means[at] = source[at] * inverse
                _moments(means, centres[image, 0], steps[image], features)
                for at in range(len(inverses)):
                    inverses[at] = 1 / (means[at] + TINY)
                for at in range(len(ratios)):
                    features[N_MOMENTS + at] = means[ratios[at, 0]] * inverses[ratios[at, 1]]
                for at in range(len(lengths)):
                    cos, sin = features[lengths[at, 0]], features[lengths[at, 1]]
                    features[first_length + at] = math.sqrt(cos * cos + sin * sin)
                for channel in range(centres.shape[1] - 1):
                    tint = means[N_GREY_MAPS + N_COLOUR_MAPS * channel :]
                    to = features[first_length + len(lengths) + N_TINTS * channel :]
                    _colour(means, tint, centres[image, 1 + channel], steps[image], to)
