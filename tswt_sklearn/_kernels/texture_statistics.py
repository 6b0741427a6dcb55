"""From pooled sums of the texture maps to features. `_texture/names.py` names both, in order."""

import math

import numpy as np

from .compiler import inlined, kernel
from .texture_maps import N_COLOUR_MAPS, N_GREY_MAPS

WEIGHT, VALUE, CONTRAST, ROOT_CONTRAST, ENERGY, PEAK, SQUARED, CUBED, BY_CONTRAST, BY_BLOB = range(
    10
)
N_RAW, N_MOMENTS = 10, 9
BLOB = N_RAW + 3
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
    out[0] = centre + step * mean
    # The eighth root is nearly a logarithm, but it is finite at 0 whatever the unit.
    out[1] = math.sqrt(math.sqrt(math.sqrt(step * contrast)))
    out[2] = means[ROOT_CONTRAST] / math.sqrt(contrast + TINY)
    out[3] = contrast / (rms + TINY)
    out[4] = rms / (math.sqrt(math.sqrt(means[PEAK])) + TINY)
    out[5] = contrast / (contrast + spread)
    out[6] = math.asinh(third / (spread * spread * spread + CANCELLATION / 10 * abs(cubed)))
    out[7] = (means[BY_CONTRAST] - mean * contrast) / (spread * contrast + TINY)
    out[8] = (means[BY_BLOB] - mean * means[BLOB]) / spread


@inlined
def _colour(
    grey: np.ndarray, means: np.ndarray, centre: float, step: float, out: np.ndarray
) -> None:
    mean, squared, by_grey, contrast = means[0], means[1], means[2], means[3]
    spread = _spread(mean, squared)
    both = spread + _spread(grey[VALUE], grey[SQUARED])
    out[0] = centre + step * mean
    out[1] = (spread - math.sqrt(TINY)) / both
    out[2] = (by_grey - mean * grey[VALUE]) / (both * both)
    out[3] = contrast / (contrast + grey[CONTRAST] + TINY)
    for at in range(4, N_COLOUR_MAPS):
        out[at] = means[at] / (contrast + TINY)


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
    divisors: np.ndarray,
    cosines: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill (n, m, n_scales, n_features) `out` from (n, m, n_scales, n_maps) `sums`.

    The maps are of each plane less its entry in `centres`, in units of the image's step. Each map
    after the raw ones is divided by the raw one that `divisors` names. `cosines` are the features
    that form a vector with the next one.
    """
    means, inverses = np.empty(sums.shape[3]), np.empty(N_RAW)
    first_length = N_MOMENTS + len(divisors)
    for image in range(sums.shape[0]):
        for region in range(sums.shape[1]):
            for scale in range(sums.shape[2]):
                source = sums[image, region, _nearest_held(sums[image, region], scale)]
                features, inverse = out[image, region, scale], 1 / (source[WEIGHT] + TINY)
                for at in range(len(means)):
                    means[at] = source[at] * inverse
                _moments(means, centres[image, 0], steps[image], features)
                for at in range(N_RAW):
                    inverses[at] = 1 / (means[at] + TINY)
                for at in range(len(divisors)):
                    features[N_MOMENTS + at] = means[N_RAW + at] * inverses[divisors[at]]
                for at in range(len(cosines)):
                    cos, sin = features[cosines[at]], features[cosines[at] + 1]
                    features[first_length + at] = math.sqrt(cos * cos + sin * sin)
                for channel in range(centres.shape[1] - 1):
                    at = N_COLOUR_MAPS * channel
                    tint, to = (
                        means[N_GREY_MAPS + at :],
                        features[first_length + len(cosines) + at :],
                    )
                    _colour(means, tint, centres[image, 1 + channel], steps[image], to)
