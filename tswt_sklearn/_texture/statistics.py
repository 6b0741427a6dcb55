"""From pooled sums of maps to features."""

import numpy as np

from .._images import Planes
from .._kernels.texture_statistics import summarise
from .names import COLOUR, GREY, RATIOS, RAW_MAPS
from .sums import luminance_weights, steps

ROOT = 8  # The contrast feature is this root of the mean contrast.
RESOLUTION = 1e-3

_DIVISORS = np.array([RAW_MAPS.index(divisor) for divisor in RATIOS.values()], np.uint32)
_COSINES = np.array([at for at, name in enumerate(GREY) if "_cos" in name], np.uint32)


def statistics(sums: np.ndarray, planes: Planes) -> np.ndarray:
    """Features as float64 (n_images, ..., n_scales, n_features), in the order of `feature_names`.

    `sums` is (n_images, ..., n_scales, n_maps): `cell_sums` of these planes, or any weighted sum of
    them. A scale without positions takes the features of the nearest finer scale that has some, or
    else of the nearest coarser one. With none at all, the features are those of a flat image.
    """
    n_images, n_channels = planes.shape[:2]
    centres, width = planes.statistics[..., 2] * planes.unit, len(GREY)
    if n_channels > 1:
        excess = (centres - centres[:, :1]) * luminance_weights(n_channels)
        grey = centres[:, :1] + excess.sum(axis=1, keepdims=True)
        centres, width = np.hstack([grey, centres - grey]), width + len(COLOUR) * n_channels
    regions = np.ascontiguousarray(sums, np.float32).reshape(n_images, -1, *sums.shape[-2:])
    out = np.empty((*regions.shape[:3], width))
    summarise(regions, centres, steps(planes) * planes.unit, _DIVISORS, _COSINES, out)
    return out.reshape(*sums.shape[:-1], width)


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
