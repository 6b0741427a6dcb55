"""The maps of images of any size, summed over cells, a tile at a time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .._images import Planes
from .._images.tiles import Box, cut_boxes, grow, shift
from .._kernels.pixels import BLUE, GREEN, RED
from .._kernels.texture_planes import centre_pixels, split_colour
from .._kernels.texture_sums import sum_maps

TILE = 768
RANGE = 1024  # The kernel's pixels span this much, far from both underflow and overflow.

# `sum_maps`, or a function like it that gives more maps after those.
Summer = Callable[[np.ndarray, np.ndarray, np.ndarray, int], np.ndarray]


def margin(n_scales: int) -> int:
    """How far from a pixel its maps can look."""
    return 2 << n_scales


def cell_sums(
    planes: Planes,
    row_edges: ArrayLike,
    column_edges: ArrayLike,
    n_scales: int,
    summer: Summer = sum_maps,
) -> np.ndarray:
    """The maps' sums as float32 (n_images, rows, columns, n_scales, n_maps).

    Cell (i, j) holds the pixels ``row_edges[i]:row_edges[i + 1]`` by the like in columns. Edges are
    shared, or one row for each image. Cells may cover any part of the image: the pixels around them
    are read too, so a cell's sums do not depend on which others were asked for.

    Map 0 counts the positions. Scale k > 1 has one every ``2 ** (k - 1)`` pixels, and no scale has
    any within ``2 ** k`` pixels of a border or a masked region.
    """
    n_images, _, height, width = planes.shape
    rows, columns = (
        np.zeros((n_images, 1), np.int64) + np.minimum(edges, side)
        for edges, side in ((row_edges, height), (column_edges, width))
    )
    top, left = int(rows.min()), int(columns.min())
    extent = max(int(rows.max()) - top, 1), max(int(columns.max()) - left, 1)
    boxes = [shift(box, top, left) for box in cut_boxes(extent, TILE)]
    if len(boxes) == 1:
        return _box_sums(planes, boxes[0], rows, columns, n_scales, summer)
    total = np.zeros(0, np.float32)
    for box in boxes:
        (down, box_rows), (across, box_columns) = _clip(rows, box[0]), _clip(columns, box[1])
        sums = _box_sums(planes, box, box_rows, box_columns, n_scales, summer)
        if not total.size:
            grid = (n_images, rows.shape[1] - 1, columns.shape[1] - 1)
            total = np.zeros((*grid, *sums.shape[3:]), np.float32)
        total[:, down, across] += sums
    return total


def kernel_planes(planes: Planes, rows: slice, columns: slice) -> np.ndarray:
    """A window as the kernel takes it: luminance, then tints, centred and scaled; NaN if hidden."""
    pixels = planes.read(rows, columns)
    n_images, n_channels, height, width = pixels.shape
    out = np.empty((n_images, n_channels + (n_channels > 1), height * width), np.float32)
    centres = planes.tones[..., 2].copy()
    centre_pixels(pixels.reshape(n_images, n_channels, -1), centres, 1 / steps(planes), out)
    if n_channels > 1:
        split_colour(out, luminance_weights(n_channels).astype(np.float32))
    out = out.reshape(n_images, -1, height, width)
    if planes.hidden is not None:
        np.copyto(out, np.nan, where=planes.hidden[:, None, rows, columns])
    return out


def steps(planes: Planes) -> np.ndarray:
    """For each image, the stored value of one of the kernel's units."""
    spreads = (planes.tones[..., 1] - planes.tones[..., 0]).max(axis=1)
    return np.maximum(spreads / RANGE, 1e-300)


def luminance_weights(n_channels: int) -> np.ndarray:
    """A second or a fourth channel may be alpha, so it has no part in the luminance."""
    if n_channels > 4:
        return np.full(n_channels, 1 / n_channels)
    return np.array([RED, GREEN, BLUE, 0] if n_channels > 2 else [1.0, 0])[:n_channels]


def _clip(edges: np.ndarray, span: slice) -> tuple[slice, np.ndarray]:
    """The cells that reach into a span, and their edges within it."""
    first = (edges[:, 1:] <= span.start).sum(axis=1).min()
    last = (edges[:, :-1] < span.stop).sum(axis=1).max()
    return slice(first, last), edges[:, first : last + 1].clip(span.start, span.stop)


def _box_sums(
    planes: Planes, box: Box, rows: np.ndarray, columns: np.ndarray, n_scales: int, summer: Summer
) -> np.ndarray:
    halo = margin(n_scales)
    # Every box must keep the same rows and columns at each scale.
    down, across = grow(box, halo, planes.shape[2:], lattice=max(1, halo // 8))
    window = kernel_planes(planes, down, across)
    return summer(window, rows - down.start, columns - across.start, n_scales)
