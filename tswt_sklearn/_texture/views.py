"""Features of whole images, and of the altered copies that the classifier also trains on."""

import numpy as np

from .._images import Planes
from .._kernels.texture_planes import warp
from .._kernels.texture_sums import sum_maps
from .names import MAX_SCALES
from .statistics import statistics
from .sums import cell_sums, kernel_planes

WHOLE, QUARTER, ZOOM, TURN = range(4)
# (kind, magnification, degrees)
ZOOMS = ((ZOOM, 0.5, 0.0), (ZOOM, 2.0, 0.0))
TURNS = ((TURN, 1.0, 45.0), (TURN, 1.0, 22.5))
MAX_COPY_SIDE = 256
_LEAST_QUARTER = 0.05  # A quarter with less of the image than this is too noisy to learn from.

Copies = tuple[tuple[int, float, float], ...]


def whole_features(n_scales: int, columns: np.ndarray, planes: Planes) -> np.ndarray:
    """These columns of each image's features."""
    n_images, _, height, width = planes.shape
    sums = cell_sums(planes, (0, height), (0, width), n_scales)[:, 0, 0]
    _check_not_empty(sums, planes)
    return statistics(sums, planes).reshape(n_images, -1).take(columns, axis=1)


def view_kinds(with_quarters: bool, copies: Copies) -> np.ndarray:
    """What each of `view_features`' views is."""
    return np.array([WHOLE, *[QUARTER] * 4 * with_quarters, *(kind for kind, _, _ in copies)])


def view_features(with_quarters: bool, copies: Copies, planes: Planes) -> np.ndarray:
    """(n_images, n_views, MAX_SCALES, 1 + n_features): the count of positions, then the features.

    A view that has too little in it repeats the whole image.
    """
    rows, columns = _halves(planes)
    quarters = cell_sums(planes, rows, columns, MAX_SCALES)
    quarters = quarters.reshape(len(rows), 4, *quarters.shape[3:])
    whole = quarters.sum(axis=1, keepdims=True)
    _check_not_empty(whole[:, 0], planes)
    views = [whole]
    if with_quarters:
        is_fair = quarters[:, :, :1, :1] > _LEAST_QUARTER * whole[:, :, :1, :1]
        views.append(np.where(is_fair, quarters, whole))
    if copies:
        altered = _copy_sums(planes, rows, columns, copies)
        views.append(np.where(altered[:, :, :1, :1] > 0, altered, whole))
    sums = np.concatenate(views, axis=1)
    return np.concatenate([sums[..., :1], statistics(sums, planes)], axis=-1)


def _check_not_empty(sums: np.ndarray, planes: Planes) -> None:
    is_held = sums[:, :2, 0].any(axis=1)
    if not is_held.all():
        raise ValueError(
            f"{planes.name(int(is_held.argmin()))} is too small, or too little of it is visible, "
            f"to have a texture: it is {planes.shape[2]}×{planes.shape[3]}, and a block of 3×3 "
            "visible pixels is the least. 16×16 or more is advised."
        )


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


def _copy_sums(planes: Planes, rows: np.ndarray, columns: np.ndarray, copies: Copies) -> np.ndarray:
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
        sums.append(sum_maps(copy, down, across, MAX_SCALES)[:, 0, 0])
    return np.stack(sums, axis=1)
