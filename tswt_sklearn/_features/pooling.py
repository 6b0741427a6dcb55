"""Features of whole images and of cells: the maps are summed, and the sums summarised."""

import numpy as np

from .._images import Planes
from .._images.tiles import Box
from .._kernels.texture_summary import summarise
from .catalogue import LENGTHS, RATIOS, Feature, find_columns, look_up, n_features
from .sums import cell_sums, luminance_weights, steps

ROOT = 8  # The contrast feature is this root of the mean contrast.
RESOLUTION = 1e-3


def image_features(names: np.ndarray, planes: Planes) -> np.ndarray:
    """These features of each whole image, as (n_images, n_names)."""
    n_images, n_channels, height, width = planes.shape
    n_scales, places = find_columns(names, n_channels)
    sums = cell_sums(planes, (0, height), (0, width), n_scales)[:, 0, 0]
    check_not_empty(sums, planes)
    return features_of(sums, planes).reshape(n_images, -1).take(places, axis=1)


def cell_features(
    names: np.ndarray, planes: Planes, cells: Box, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """One image's features as (rows, columns, n_names), and the share of each cell that counted."""
    n_scales, places = find_columns(names, planes.shape[1])
    row_edges, column_edges = (np.arange(span.start, span.stop + 1) * side for span in cells)
    sums = cell_sums(planes, row_edges, column_edges, n_scales)
    features = features_of(sums, planes).reshape(*sums.shape[1:3], -1)
    if not np.array_equal(places, np.arange(features.shape[2])):
        features = features.take(places, axis=2)
    return features, sums[0, :, :, 0, 0] / side**2


def features_of(sums: np.ndarray, planes: Planes) -> np.ndarray:
    """Features as float64 (n_images, ..., n_scales, n_features), in the order of `feature_names`.

    `sums` is (n_images, ..., n_scales, n_maps): `cell_sums` of these planes, or any weighted sum of
    them. A scale without positions takes the features of the nearest finer scale that has some, or
    else of the nearest coarser one. With none at all, the features are those of a flat image.
    """
    n_channels, centres = planes.shape[1], planes.tones[..., 2] * planes.unit
    if n_channels > 1:
        excess = (centres - centres[:, :1]) * luminance_weights(n_channels)
        grey = centres[:, :1] + excess.sum(axis=1, keepdims=True)
        centres = np.hstack([grey, centres - grey])
    return _summary(sums, centres, n_features(n_channels), planes)


def band_features_of(sums: np.ndarray, planes: Planes, band: int) -> np.ndarray:
    """The same from the maps of one band, taken as a grey image."""
    return _summary(sums, planes.tones[:, band, 2:] * planes.unit, n_features(1), planes)


def _summary(sums: np.ndarray, centres: np.ndarray, width: int, planes: Planes) -> np.ndarray:
    regions = np.ascontiguousarray(sums, np.float32).reshape(len(centres), -1, *sums.shape[-2:])
    out = np.empty((*regions.shape[:3], width))
    summarise(regions, centres, steps(planes) * planes.unit, RATIOS, LENGTHS, out)
    return out.reshape(*sums.shape[:-1], width)


def resolution(features: np.ndarray, names: np.ndarray, n_channels: int) -> np.ndarray:
    """For each column of (n, d) `features`, a difference too small to mean anything.

    Standardising a column that varies less than this would only blow up its rounding errors.
    """
    return resolution_of(features, [column.feature for column in look_up(names, n_channels)])


def resolution_of(features: np.ndarray, kinds: list[Feature]) -> np.ndarray:
    """The same for columns that are given by their records."""
    units = np.array([kind.units for kind in kinds])
    is_contrast, is_level = units == "root of pixel value", units == "pixel value"
    root = features[:, is_contrast].mean()
    level = max(root**ROOT, 1e-9 * np.abs(features[:, is_level]).max()) or 1.0
    return RESOLUTION * np.select([is_contrast, is_level], [level ** (1 / ROOT), level], 1.0)


def check_not_empty(sums: np.ndarray, planes: Planes) -> None:
    is_held = sums[:, :2, 0].any(axis=1)
    if not is_held.all():
        raise ValueError(
            f"{planes.name(int(is_held.argmin()))} is too small, or too little of it is visible, "
            f"to have a texture: it is {planes.shape[2]}×{planes.shape[3]}, and a block of 3×3 "
            "visible pixels is the least. 16×16 or more is advised."
        )
