"""From pixels to the rows of a recipe: one for a new image, and one for each training view."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._images import Planes
from .._images.tiles import cut_boxes
from .._kernels.texture_flow import N_BLOCK_SIZES, N_FLOW_MAPS, N_FLOW_SCALES, sum_flow
from .._kernels.texture_outliers import N_MEASURES, measure_outliers
from .._kernels.texture_planes import split_colour
from .._kernels.texture_sums import n_maps, sum_maps
from .catalogue import MAX_SCALES
from .columns import Recipe
from .pooling import band_features_of, check_not_empty, features_of
from .repeats import FINGERPRINT, fingerprints
from .sums import TILE, cell_sums, kernel_planes, luminance_weights
from .views import Copies, view_sums

CASTS = np.array([[1.1, 1, 0.9], [0.95, 1.07, 0.95]], np.float32)  # Warmer, and greener.
NOISE = 1.5  # Its standard deviation, in mean differences between neighbours.
BLUR = 0.25  # The filter (1, 2, 1).
ENOUGH_PIXELS = 128**2  # In a larger image, the finest scales are measured on a share of the rows.
LEAST_SHARE = 0.4  # With less, a thin line could lie between the rows that are measured.


def describe(recipe: Recipe, planes: Planes) -> np.ndarray:
    """One row for each image: the recipe's columns, then its measures of outliers."""
    outliers = np.zeros((planes.shape[0], N_MEASURES))
    sums = _whole_sums(recipe, planes, lambda window: measure_outliers(window, outliers))
    check_not_empty(sums[:, 0], planes)
    return np.hstack([rows_of(recipe, sums, planes)[:, 0], outliers])


def describe_views(
    has_bands: bool, with_quarters: bool, copies: Copies, with_extras: bool, planes: Planes
) -> np.ndarray:
    """For each image: its views' ``rows``, how much it holds at each scale, and its fingerprint.

    The views are those of `view_types`. The extras are the `DEGRADATIONS`, and then for RGB images
    four colour casts.
    """
    recipe = Recipe(planes.shape[1], has_bands=has_bands and planes.shape[1] > 1)
    sums = view_sums(with_quarters, copies, planes, partial(_sum, recipe))
    degraded = [_whole_sums(recipe, planes, degrade) for degrade in DEGRADATIONS * with_extras]
    degraded = [np.where(each[:, :, :1, :1] > 0, each, sums[:, :1]) for each in degraded]
    rows = rows_of(recipe, np.concatenate([sums, *degraded], axis=1), planes)
    if with_extras and recipe.n_channels == 3:
        casts = np.concatenate([_describe_cast(recipe, planes, gains) for gains in CASTS], axis=1)
        # The opposite cast moves the features about as far the other way.
        rows = np.concatenate([rows, casts, 2 * rows[:, :1] - casts], axis=1)
    fields = [
        ("rows", "f8", rows.shape[1:]),
        ("positions", "f8", MAX_SCALES),
        ("blocks", "f8", (N_FLOW_SCALES, N_BLOCK_SIZES)),
        ("outliers", "f8", N_MEASURES),
        ("fingerprint", FINGERPRINT),
    ]
    records = np.empty(len(rows), np.dtype(fields, align=True))
    records["rows"], records["fingerprint"] = rows, fingerprints(planes)
    records["positions"], records["blocks"] = sums[:, 0, :, 0], _flow(recipe, sums)[:, 0, ..., 0]
    outliers = np.zeros((len(rows), N_MEASURES))
    for box in cut_boxes(planes.shape[2:], TILE):
        measure_outliers(kernel_planes(planes, *box), outliers)
    records["outliers"] = outliers
    return records


def sums_in_cells(
    recipe: Recipe,
    planes: Planes,
    row_edges: ArrayLike,
    column_edges: ArrayLike,
    visit: Callable[[np.ndarray], None] = lambda window: None,
) -> np.ndarray:
    """As `cell_sums`. `visit` gets each window of `kernel_planes` first, and may alter it."""

    def summer(window: np.ndarray, *cells: Any) -> np.ndarray:
        visit(window)
        return _sum(recipe, window, *cells)

    return cell_sums(planes, row_edges, column_edges, recipe.n_scales, summer)


def _whole_sums(recipe: Recipe, planes: Planes, visit: Callable[[np.ndarray], None]) -> np.ndarray:
    return sums_in_cells(recipe, planes, (0, planes.shape[2]), (0, planes.shape[3]), visit)[:, 0]


def _describe_cast(recipe: Recipe, planes: Planes, gains: np.ndarray) -> np.ndarray:
    """The rows that the images would have with each channel multiplied by its gain."""

    def tint(window: np.ndarray) -> None:
        window[:, 1:] = (window[:, 1:] + window[:, :1]) * gains[:, None, None]
        _split_again(window)

    cast = copy(planes)
    cast.tones = planes.tones.copy()
    cast.tones[..., 2] *= gains
    return rows_of(recipe, _whole_sums(recipe, planes, tint), cast)


def _split_again(window: np.ndarray) -> None:
    """Turn planes that hold the bands, after a spare one, into the luminance and the tints."""
    weights = luminance_weights(window.shape[1] - 1).astype(np.float32)
    split_colour(window.reshape(*window.shape[:2], -1), weights)


def _add_noise(window: np.ndarray) -> None:
    steps = np.abs(np.diff(window[:, :1, ::4], axis=3))
    total, count = np.nansum(steps, (2, 3), keepdims=True), (steps >= 0).sum((2, 3), keepdims=True)
    noise = np.random.default_rng(0).standard_normal(window.shape[1:], np.float32)
    if len(noise) > 1:
        _split_again(noise[None])
    window += noise * np.float32(NOISE * total / np.maximum(count, 1))


def _blur(window: np.ndarray) -> None:
    for lines in (window, window.swapaxes(2, 3)):
        lines[:, :, 1:-1] += BLUR * (lines[:, :, 2:] + lines[:, :, :-2] - 2 * lines[:, :, 1:-1])


DEGRADATIONS = (_add_noise, _blur)


def _sum(
    recipe: Recipe, window: np.ndarray, rows: np.ndarray, columns: np.ndarray, n_scales: int
) -> np.ndarray:
    """At each scale: the usual maps, then the flow's, then each band's."""
    # A recipe without flow is for tiny images, or is from format 1, which counted every row.
    share = (
        min(max(ENOUGH_PIXELS / window[0, 0].size, LEAST_SHARE), 1.0) if recipe.has_flow else 1.0
    )
    parts = [sum_maps(window, rows, columns, n_scales, share)]
    if recipe.has_flow:
        flow = sum_flow(window, rows, columns, recipe.first_flow_scale)[:, :, :, :n_scales]
        parts.append(np.zeros((*parts[0].shape[:4], N_BLOCK_SIZES * N_FLOW_MAPS), np.float32))
        parts[1][:, :, :, :N_FLOW_SCALES] = flow.reshape(*flow.shape[:4], -1)
    for band in range(1, 1 + recipe.n_channels * recipe.has_bands):
        parts.append(
            sum_maps(window[:, :1] + window[:, band, None], rows, columns, n_scales, share)
        )
    return np.concatenate(parts, axis=4)


def _flow(recipe: Recipe, sums: np.ndarray) -> np.ndarray:
    """The flow's part of (n, m, n_scales, n_maps) `sums`, as (n, m, scales, block sizes, maps)."""
    start = n_maps(recipe.n_channels + (recipe.n_channels > 1))
    flow = sums[:, :, :N_FLOW_SCALES, start : start + N_BLOCK_SIZES * N_FLOW_MAPS]
    return flow.reshape(*flow.shape[:3], N_BLOCK_SIZES, N_FLOW_MAPS)


def rows_of(recipe: Recipe, sums: np.ndarray, planes: Planes) -> np.ndarray:
    """(n, m, n_columns) rows from (n, m, n_scales, n_maps) `sums`."""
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
