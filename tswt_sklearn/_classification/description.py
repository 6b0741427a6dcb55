"""From pixels to the rows of a recipe: one for a new image, and one for each training view."""

from copy import copy
from functools import partial
from typing import Any

import numpy as np

from .._features.catalogue import MAX_SCALES
from .._features.pooling import band_features_of, check_not_empty, features_of
from .._features.repeats import FINGERPRINT, fingerprints
from .._features.sums import cell_sums, luminance_weights
from .._features.views import Copies, view_sums
from .._images import Planes
from .._kernels.texture_flow import N_BLOCK_SIZES, N_FLOW_MAPS, N_FLOW_SCALES, sum_flow
from .._kernels.texture_planes import split_colour
from .._kernels.texture_sums import n_maps, sum_maps
from .columns import Recipe

CASTS = np.array([[1.1, 1, 0.9], [0.95, 1.07, 0.95]], np.float32)  # Warmer, and greener.
N_CASTS = 2 * len(CASTS)


def describe(recipe: Recipe, planes: Planes) -> np.ndarray:
    """One row for each image."""
    height, width = planes.shape[2:]
    sums = cell_sums(planes, (0, height), (0, width), recipe.n_scales, partial(_sum, recipe))
    check_not_empty(sums[:, 0, 0], planes)
    return _rows(recipe, sums[:, 0], planes)[:, 0]


def describe_views(
    has_bands: bool, with_quarters: bool, copies: Copies, with_casts: bool, planes: Planes
) -> np.ndarray:
    """For each image: its views' ``rows``, how much it holds at each scale, and its fingerprint.

    The views are those of `view_types`, and then for RGB images `N_CASTS` colour casts.
    """
    recipe = Recipe(planes.shape[1], has_bands=has_bands and planes.shape[1] > 1)
    sums = view_sums(with_quarters, copies, planes, partial(_sum, recipe))
    rows = _rows(recipe, sums, planes)
    if with_casts and recipe.n_channels == 3:
        casts = np.stack([_describe_cast(recipe, planes, gains) for gains in CASTS], axis=1)
        # The opposite cast moves the features about as far the other way.
        rows = np.concatenate([rows, casts, 2 * rows[:, :1] - casts], axis=1)
    fields = [
        ("rows", "f8", rows.shape[1:]),
        ("positions", "f8", MAX_SCALES),
        ("blocks", "f8", (N_FLOW_SCALES, N_BLOCK_SIZES)),
        ("fingerprint", FINGERPRINT),
    ]
    records = np.empty(len(rows), np.dtype(fields, align=True))
    records["rows"], records["fingerprint"] = rows, fingerprints(planes)
    records["positions"], records["blocks"] = sums[:, 0, :, 0], _flow(recipe, sums)[:, 0, ..., 0]
    return records


def _describe_cast(recipe: Recipe, planes: Planes, gains: np.ndarray) -> np.ndarray:
    """The rows that the images would have with each channel multiplied by its gain."""

    def summer(window: np.ndarray, *cells: Any) -> np.ndarray:
        bands = window[:, 1:]
        bands += window[:, :1]
        bands *= gains[:, None, None]
        split_colour(window.reshape(*window.shape[:2], -1), np.float32(luminance_weights(3)))
        return _sum(recipe, window, *cells)

    height, width = planes.shape[2:]
    sums = cell_sums(planes, (0, height), (0, width), recipe.n_scales, summer)
    cast = copy(planes)
    cast.tones = planes.tones.copy()
    cast.tones[..., 2] *= gains
    return _rows(recipe, sums[:, 0], cast)[:, 0]


def _sum(
    recipe: Recipe, window: np.ndarray, rows: np.ndarray, columns: np.ndarray, n_scales: int
) -> np.ndarray:
    """At each scale: the usual maps, then the flow's, then each band's."""
    parts = [sum_maps(window, rows, columns, n_scales)]
    if recipe.has_flow:
        flow = sum_flow(window, rows, columns)[:, :, :, :n_scales]
        parts.append(np.zeros((*parts[0].shape[:4], N_BLOCK_SIZES * N_FLOW_MAPS), np.float32))
        parts[1][:, :, :, :N_FLOW_SCALES] = flow.reshape(*flow.shape[:4], -1)
    for band in range(1, 1 + recipe.n_channels * recipe.has_bands):
        parts.append(sum_maps(window[:, :1] + window[:, band, None], rows, columns, n_scales))
    return np.concatenate(parts, axis=4)


def _flow(recipe: Recipe, sums: np.ndarray) -> np.ndarray:
    """The flow's part of (n, m, n_scales, n_maps) `sums`, as (n, m, scales, block sizes, maps)."""
    start = n_maps(recipe.n_channels + (recipe.n_channels > 1))
    flow = sums[:, :, :N_FLOW_SCALES, start : start + N_BLOCK_SIZES * N_FLOW_MAPS]
    return flow.reshape(*flow.shape[:3], N_BLOCK_SIZES, N_FLOW_MAPS)


def _rows(recipe: Recipe, sums: np.ndarray, planes: Planes) -> np.ndarray:
    parts = [features_of(sums, planes)]
    if recipe.has_flow:
        flow = _flow(recipe, sums).reshape(*sums.shape[:2], -1, N_FLOW_MAPS)
        if not flow[..., 0].all():  # Blocks that the image cannot hold repeat the last that it can.
            held = np.maximum.accumulate((flow[..., 0] > 0) * np.arange(flow.shape[2]), axis=2)
            flow = np.take_along_axis(flow, held[..., None], axis=2)
        parts.append(flow[..., 1:] / np.maximum(flow[..., :1], 1))
    for band in range(recipe.n_channels * recipe.has_bands):
        own = sums[..., (band - recipe.n_channels) * n_maps(1) :][..., : n_maps(1)]
        parts.append(band_features_of(own, planes, band))
    return np.concatenate([part.reshape(*sums.shape[:2], -1) for part in parts], axis=2)
