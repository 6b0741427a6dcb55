"""From pooled sums of maps to features."""

import numpy as np

from .._images import Planes
from .._kernels.texture_maps import N_GREY_MAPS
from .names import COLOUR, GREY, MOMENTS, RATIOS, RAW_MAPS
from .sums import luminance_weights, steps

ROOT = 8  # This root is nearly a logarithm, but it is finite at 0 whatever the unit.
RESOLUTION = 1e-3
_TINY = 1e-60
_CANCELLATION = 1e-5  # What single precision leaves of a variance, as a share of the mean square.

_DIVISORS = np.array([RAW_MAPS.index(divisor) for divisor in RATIOS.values()])
_COSINES = np.array([at for at, name in enumerate(RATIOS) if "_cos" in name])
_BLOB = len(RAW_MAPS) + list(RATIOS).index("blob")


def statistics(sums: np.ndarray, planes: Planes) -> np.ndarray:
    """Features as float64 (n_images, ..., n_scales, n_features), in the order of `feature_names`.

    `sums` is (n_images, ..., n_scales, n_maps): `cell_sums` of these planes, or any weighted sum of
    them. A scale without positions takes the features of the nearest finer scale that has some, or
    else of the nearest coarser one. With none at all, the features are those of a flat image.
    """
    n_images, n_channels = planes.shape[:2]
    means = _fill_empty_scales(sums).reshape(n_images, -1, sums.shape[-1]).astype(np.float64)
    means /= means[..., :1] + _TINY
    step = steps(planes)[:, None] * planes.unit
    centres = planes.statistics[..., 2] * planes.unit
    excess = (centres - centres[:, :1]) * luminance_weights(n_channels)
    grey = centres[:, :1] + excess.sum(axis=1, keepdims=True)

    out = np.empty((*means.shape[:2], len(GREY) + len(COLOUR) * n_channels * (n_channels > 1)))
    for at, moment in enumerate(_moments(means, grey, step)):
        out[..., at] = moment
    ratios = out[..., len(MOMENTS) : len(MOMENTS) + len(RATIOS)]
    divisors = (means[..., : len(RAW_MAPS)] + _TINY)[..., _DIVISORS]
    np.divide(means[..., len(RAW_MAPS) : N_GREY_MAPS], divisors, out=ratios)
    cosines, sines = ratios[..., _COSINES], ratios[..., _COSINES + 1]
    out[..., len(MOMENTS) + len(RATIOS) : len(GREY)] = np.sqrt(cosines**2 + sines**2)
    if n_channels > 1:
        out[..., len(GREY) :] = _colour(means, centres - grey, step)
    return out.reshape(*sums.shape[:-1], -1)


def resolution(features: np.ndarray, names: np.ndarray) -> np.ndarray:
    """For each column of (n, d) `features`, a difference too small to mean anything.

    Standardising a column that varies less than this would only blow up its rounding errors.
    """
    kinds = np.array([name.split("_", 1)[1] for name in names.tolist()])
    is_contrast = kinds == "contrast"
    is_level = (kinds == "brightness") | np.char.endswith(kinds, "_tint")
    root = features[:, is_contrast].mean()
    level = max(root**ROOT, 1e-9 * np.abs(features[:, is_level]).max()) or 1.0
    return RESOLUTION * np.select([is_contrast, is_level], [level ** (1 / ROOT), level], 1.0)


def _moments(means: np.ndarray, centre: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, ...]:
    """`MOMENTS`. The kernel saw values less `centre`, in units of `step`."""
    maps = means.transpose(2, 0, 1)
    mean, contrast, root, energy, peak, squared, cubed, by_contrast, by_blob = maps[1:10]
    spread, rms = _spread(mean, squared), np.sqrt(energy)
    third = cubed - mean * (3 * squared - 2 * mean * mean)
    return (
        centre + step * mean,
        (step * contrast) ** (1 / ROOT),
        root / np.sqrt(contrast + _TINY),
        contrast / (rms + _TINY),
        rms / (np.sqrt(np.sqrt(peak)) + _TINY),
        contrast / (contrast + spread),
        np.arcsinh(third / (spread * spread * spread + _CANCELLATION / 10 * np.abs(cubed))),
        (by_contrast - mean * contrast) / (spread * contrast + _TINY),
        (by_blob - mean * maps[_BLOB]) / spread,
    )


def _colour(means: np.ndarray, centres: np.ndarray, step: np.ndarray) -> np.ndarray:
    """`COLOUR`, for one channel after another."""
    grey, grey_contrast, grey_squared = (
        means[..., RAW_MAPS.index(name), None] for name in ("value", "contrast", "value_squared")
    )
    maps = means[..., N_GREY_MAPS : N_GREY_MAPS + centres.shape[1] * len(COLOUR)]
    maps = maps.reshape(*means.shape[:2], -1, len(COLOUR))
    mean, squared, by_grey, contrast = maps[..., :4].transpose(3, 0, 1, 2)
    spread = _spread(mean, squared)
    both = spread + _spread(grey, grey_squared)
    out = maps / (contrast[..., None] + _TINY)  # Right for the last four.
    out[..., 0] = centres[:, None] + step[..., None] * mean
    out[..., 1] = (spread - _TINY**0.5) / both
    out[..., 2] = (by_grey - mean * grey) / (both * both)
    out[..., 3] = contrast / (contrast + grey_contrast + _TINY)
    return out.reshape(*means.shape[:2], -1)


def _spread(mean: np.ndarray, squared: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(squared - mean * mean, _CANCELLATION * squared) + _TINY)


def _fill_empty_scales(sums: np.ndarray) -> np.ndarray:
    is_held = sums[..., 0] > 0
    if is_held.all():
        return sums
    finest = is_held.argmax(axis=-1)[..., None]
    nearest = np.maximum.accumulate(np.where(is_held, np.arange(is_held.shape[-1]), finest), -1)
    return np.take_along_axis(sums, nearest[..., None], axis=-2)
