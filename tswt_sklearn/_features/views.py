"""Views of an image to learn from: the whole, its quarters, and zoomed or rotated copies."""

import numpy as np

from .._images import Planes
from .._kernels.texture_planes import warp
from .._kernels.texture_sums import sum_maps
from .catalogue import MAX_SCALES
from .pooling import check_not_empty, features_of
from .sums import Summer, cell_sums, kernel_planes

WHOLE, QUARTER, ZOOM, ROTATION = range(4)
# (type, magnification, degrees)
ZOOMS = ((ZOOM, 0.5, 0.0), (ZOOM, 2.0, 0.0))
ROTATIONS = ((ROTATION, 1.0, 45.0), (ROTATION, 1.0, 22.5))
MAX_COPY_SIDE = 256
_LEAST_QUARTER = 0.05  # A quarter with less of the image than this is too noisy to learn from.

Copies = tuple[tuple[int, float, float], ...]


def view_types(with_quarters: bool, copies: Copies) -> np.ndarray:
    """What each of `view_features`' views is."""
    return np.array([WHOLE, *[QUARTER] * 4 * with_quarters, *(copy[0] for copy in copies)])


def view_features(with_quarters: bool, copies: Copies, planes: Planes) -> np.ndarray:
    """For each image, the whole's ``positions`` at each scale, and each view's ``features``."""
    sums = view_sums(with_quarters, copies, planes)
    features = features_of(sums, planes).reshape(*sums.shape[:2], -1)
    records = np.empty(
        len(sums), [("positions", "f8", MAX_SCALES), ("features", "f8", features.shape[1:])]
    )
    records["positions"], records["features"] = sums[:, 0, :, 0], features
    return records


def view_sums(
    with_quarters: bool, copies: Copies, planes: Planes, summer: Summer = sum_maps
) -> np.ndarray:
    """Sums as (n_images, n_views, n_scales, n_maps). A view with too little repeats the whole."""
    rows, columns = _halves(planes)
    quarters = cell_sums(planes, rows, columns, MAX_SCALES, summer)
    quarters = quarters.reshape(len(rows), 4, *quarters.shape[3:])
    whole = quarters.sum(axis=1, keepdims=True)
    check_not_empty(whole[:, 0], planes)
    views = [whole]
    if with_quarters:
        is_fair = quarters[:, :, :1, :1] > _LEAST_QUARTER * whole[:, :, :1, :1]
        views.append(np.where(is_fair, quarters, whole))
    if copies:
        altered = _copy_sums(planes, rows, columns, copies, summer)
        views.append(np.where(altered[:, :, :1, :1] > 0, altered, whole))
    return np.concatenate(views, axis=1)


def _halves(planes: Planes) -> tuple[np.ndarray, np.ndarray]:
    """Row and column edges that cut each image's visible part in two."""
    n_images, _, *shape = planes.shape
    edges = []
    for axis, side in zip((2, 1), shape, strict=True):
        start, stop = np.zeros(n_images, np.int64), np.full(n_images, side)
        middle = stop // 2
        if planes.hidden is not None:
            seen = np.cumsum(shape[axis - 1] - planes.hidden.sum(axis=axis), axis=1)
            middle = (2 * seen <= seen[:, -1:]).sum(axis=1)
        edges.append(np.stack([start, middle, stop], axis=1))
    return edges[0], edges[1]


def _copy_sums(
    planes: Planes, rows: np.ndarray, columns: np.ndarray, copies: Copies, summer: Summer
) -> np.ndarray:
    """Sums of copies of the middle of each image. No copy is larger than its image."""
    middles = np.stack([rows[:, 1], columns[:, 1]], axis=1)
    start = np.maximum(middles.min(axis=0) - MAX_COPY_SIDE, 0)
    source = kernel_planes(planes, *map(slice, start, middles.max(axis=0) + MAX_COPY_SIDE))
    sums = []
    for _, zoom, degrees in copies:
        shape = [min(int(side * min(zoom, 1)), MAX_COPY_SIDE) for side in planes.shape[2:]]
        copy = np.empty((*source.shape[:2], *shape), np.float32)
        centres = middles - start - 0.5
        angle = np.radians(degrees)
        warp(source, centres, np.cos(angle) / zoom, np.sin(angle) / zoom, copy)
        down, across = (np.tile([0, side], (len(copy), 1)) for side in shape)
        sums.append(summer(copy, down, across, MAX_SCALES)[:, 0, 0])
    return np.stack(sums, axis=1)
