"""Features of one image's labelled regions, and of a window around each of its pixels."""

from math import ceil

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.sparse import csr_array

from .._images import Planes
from .._images.tiles import Box, cut_boxes, grow, within
from .._kernels.texture_sums import n_maps, sum_region_maps
from .catalogue import find_columns, look_up
from .pooling import features_of
from .sums import TILE, cell_sums, kernel_planes, margin, steps

TILE_CELLS = 128  # The side of a tile of dense features.
WINDOW_REACH = 3  # Standard deviations at which a window is cut off.


def labelled_features(
    names: np.ndarray, planes: Planes, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The positive labels, sorted, and their features as (n_labels, n_names). A speck's are NaN."""
    n_channels = planes.shape[1]
    n_scales, places = find_columns(names, n_channels)
    boxes = list(cut_boxes(labels.shape, TILE))
    found = np.unique(np.concatenate([np.unique(_runs(labels[box])[0]) for box in boxes]))
    found = found[found > 0]
    if not len(found):
        return found, np.empty((0, len(names)))
    sums, means = _region_sums(planes, labels, found, boxes, n_scales)
    features = features_of(sums[None], planes).reshape(len(found), -1).take(places, axis=1)
    for at, (feature, _, channel, _) in enumerate(look_up(names, n_channels)):
        if feature.units == "pixel value":
            features[:, at] += means[0 if channel is None else 1 + channel]
    features[~sums[:, :2, 0].any(axis=1)] = np.nan
    return found, features


def _runs(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The label and the length of each run of equal pixels. Runs are far fewer to sort."""
    flat = labels.ravel()
    starts = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]]))
    return flat[starts], np.diff(starts, append=flat.size)


def _region_sums(
    planes: Planes, labels: np.ndarray, found: np.ndarray, boxes: list[Box], n_scales: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each region's sums, and the (n_planes, n_regions) values that were taken from its pixels.

    Single precision would lose a faint texture far from the image's mean. So each region is centred
    on its own mean, in the first tile that has any of it.
    """
    n_planes = planes.shape[1] + (planes.shape[1] > 1)
    sums = np.zeros((len(found), n_scales, n_maps(n_planes)), np.float32)
    means = np.full((n_planes, len(found)), np.nan, np.float32)
    halo = margin(n_scales)
    for box in boxes:
        around = grow(box, halo, labels.shape, lattice=max(1, halo // 8))
        window = labels[around]
        if planes.hidden is not None:
            window = np.where(planes.hidden[0][around], 0, window)
        values, lengths = _runs(window)
        present = np.unique(values[values > 0])
        if not len(present):
            continue
        rows, numbers = np.searchsorted(found, present), np.searchsorted(present, values, "right")
        starts, areas = np.cumsum(lengths) - lengths, np.bincount(numbers, lengths)[1:]
        pixels = kernel_planes(planes, *around)
        for plane, known in zip(pixels.reshape(n_planes, -1), means, strict=True):
            here = np.bincount(numbers, np.add.reduceat(plane, starts))[1:] / areas
            known[rows] = np.where(np.isnan(known[rows]), here, known[rows])
            plane -= np.insert(known[rows], 0, 0)[numbers].repeat(lengths)
        regions = np.float32(numbers).repeat(lengths).reshape(window.shape)
        sums[rows] += sum_region_maps(pixels, regions, len(present), within(box, around), n_scales)
    return sums, means * steps(planes) * planes.unit


def window_features(names: np.ndarray, planes: Planes, sigma: float, step: int) -> np.ndarray:
    """Features of a Gaussian window around every `step`-th pixel, as float32 (rows, columns, d).

    They vary too slowly to be worth pooling at each pixel. So they are pooled in cells about
    `sigma` wide, and interpolated.
    """
    n_scales, places = find_columns(names, planes.shape[1])
    side = max(1, int(sigma))
    grid = tuple(ceil(length / side) for length in planes.shape[2:])
    # Each pixel's place among the cells' centres.
    down, across = (
        ((np.arange(0, length, step) + 0.5) / side - 0.5).clip(0, n_cells - 1)
        for length, n_cells in zip(planes.shape[2:], grid, strict=True)
    )
    # A scale has no positions within 2 ** scale pixels of a border, so its window must reach past.
    sigmas = np.maximum(sigma, 2 ** np.arange(n_scales)) / side
    out = np.empty((len(down), len(across), len(names)), np.float32)
    for box in cut_boxes(grid, TILE_CELLS):
        cells = grow(box, 1, grid)
        features, is_held = _cell_windows(planes, cells, grid, side, sigmas)
        features = features.take(places, axis=2)
        features[~is_held] = np.nan
        rows, columns = (
            slice(*np.searchsorted(pixels, (span.start, span.stop)))
            for pixels, span in zip((down, across), box, strict=True)
        )
        vertical = _interpolation(down[rows] - cells[0].start, features.shape[0])
        horizontal = _interpolation(across[columns] - cells[1].start, features.shape[1])
        lines = vertical @ features.reshape(len(features), -1)
        for line, to in zip(lines, out[rows, columns], strict=True):
            to[:] = horizontal @ line.reshape(-1, len(names))
    if planes.hidden is not None:
        out[planes.hidden[0, ::step, ::step]] = np.nan
    return out


def _cell_windows(
    planes: Planes, cells: Box, grid: tuple[int, ...], side: int, sigmas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """All features of the window around each of these cells, and whether it held any position."""
    around = grow(cells, ceil(WINDOW_REACH * sigmas.max()), grid)
    edges = (np.arange(span.start, span.stop + 1) * side for span in around)
    sums = cell_sums(planes, next(edges), next(edges), len(sigmas))[0]
    for scale, sigma in enumerate(sigmas):
        maps = sums[:, :, scale]
        gaussian_filter(maps, sigma, 0, maps, "constant", truncate=WINDOW_REACH, axes=(0, 1))
    sums = sums[within(cells, around)]
    features = features_of(sums[None], planes).reshape(*sums.shape[:2], -1)
    return features.astype(np.float32), sums[:, :, :2, 0].any(axis=2)


def _interpolation(places: np.ndarray, n_cells: int) -> csr_array:
    """The matrix that interpolates linearly between cells."""
    weights = 1 - np.abs(places[:, None] - np.arange(n_cells))
    return csr_array(weights.clip(0).astype(np.float32))
