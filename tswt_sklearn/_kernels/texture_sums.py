"""Sums of the texture maps over a grid of cells, at each scale of a B-spline wavelet pyramid.

Scales 0 and 1 keep every pixel, and each further one keeps every second row and column. So the
stencil's step is 1 at scale 0 and 2 from then on, and each scale is sampled twice as densely as its
wavelets need.

Hidden pixels and those past the border are alike: 0 in the `VALID` plane. Smoothing averages the
valid pixels only, and a position counts when all nine points of its stencil are valid.

`scratch` holds planes of one size: `VALID`, `COVER` (the smoothed `VALID`), `DETAIL` (fine minus
coarse luminance), then a fine and a coarse plane for each input plane. Zeros surround each.
"""

import numpy as np

from .compiler import inlined, kernel
from .texture_maps import (
    N_COLOUR_MAPS,
    N_GREY_MAPS,
    TINY,
    add_colour_maps,
    add_grey_maps,
    constant,
)
from .vector import (
    LANES,
    Vector,
    first,
    item,
    load,
    load_even,
    load_first,
    maximum,
    opaque,
    store,
    transpose,
    where_above,
)

VALID, COVER, DETAIL, FINE = range(4)
GAP = 4  # The farthest that a stencil reaches, in samples.
SPARE_ROWS = GAP + 2


def n_maps(n_planes: int) -> int:
    """The length of a cell's sums. Colour has spare room at the end, for whole vectors."""
    return N_GREY_MAPS + (N_COLOUR_MAPS * n_planes if n_planes > 1 else 0)


def sum_maps(
    planes: np.ndarray, row_edges: np.ndarray, column_edges: np.ndarray, n_scales: int
) -> np.ndarray:
    """Sums as (n, rows, columns, n_scales, n_maps), of (n, P, H, W) float32 `planes`.

    NaN in an image's first plane hides a pixel. The edges are (n, rows + 1) and (n, columns + 1),
    ascending; they may lie outside the planes.
    """
    n_images, n_planes, height, width = planes.shape
    grid = (row_edges.shape[1] - 1, column_edges.shape[1] - 1)
    out = np.zeros((n_images, *grid, n_scales, n_maps(n_planes)), np.float32)
    size = (height + 2 * SPARE_ROWS) * (width + GAP + LANES)
    scratch = np.empty((FINE + 2 * n_planes) * size + (N_GREY_MAPS + 1) * LANES, np.float32)
    _sum_maps(planes, row_edges, column_edges, scratch, out)
    return out


@inlined
def _pitch(width: int) -> int:
    return (width + GAP + LANES - 1) // LANES * LANES


@inlined
def _clear(scratch: np.ndarray, start: int, stop: int) -> None:
    for at in range(start, stop, LANES):
        store(scratch, at, constant(0))


@inlined
def _clear_margins(scratch: np.ndarray, start: int, height: int, pitch: int) -> None:
    _clear(scratch, start, start + SPARE_ROWS * pitch)
    below = start + (SPARE_ROWS + height) * pitch
    _clear(scratch, below, below + SPARE_ROWS * pitch)


@inlined
def _read(planes: np.ndarray, image: int, scratch: np.ndarray, size: int, pitch: int) -> None:
    _, n_planes, height, width = planes.shape
    lowest = constant(-np.inf)
    for plane in range(n_planes):
        for row in range(height):
            source = ((image * n_planes + plane) * height + row) * width
            to = (SPARE_ROWS + row) * pitch
            for column in range(0, pitch, LANES):
                count = max(0, min(LANES, width - column))
                values = load_first(planes, source + min(column, width), count)
                if plane == 0:
                    valid = first(count, where_above(values, lowest, constant(1)), constant(0))
                    store(scratch, VALID * size + to + column, valid)
                values = where_above(values, lowest, values)
                store(scratch, (FINE + 2 * plane) * size + to + column, values)


@inlined
def _smoothed(scratch: np.ndarray, at: int, right: int, down: int) -> Vector:
    """The filter (1, 2, 1) along both axes, which leaves a constant exactly 16 times itself."""
    corners = (load(scratch, at - down - right) + load(scratch, at - down + right)) + (
        load(scratch, at + down - right) + load(scratch, at + down + right)
    )
    sides = (load(scratch, at - right) + load(scratch, at + right)) + (
        load(scratch, at - down) + load(scratch, at + down)
    )
    return (corners + load(scratch, at) * constant(4)) + (sides + sides)


@inlined
def _smooth(
    scratch: np.ndarray, n_planes: int, size: int, height: int, pitch: int, step: int
) -> None:
    """Fill the planes that follow from the fine ones, as far as one step past the border."""
    start, stop = (SPARE_ROWS - step) * pitch - LANES, (SPARE_ROWS + height + step) * pitch
    for at in range(start, stop, LANES):
        cover = _smoothed(scratch, VALID * size + at, step, step * pitch)
        store(scratch, COVER * size + at, cover)
    for plane in range(n_planes):
        for at in range(start, stop, LANES):
            inverse = constant(1) / maximum(load(scratch, COVER * size + at), constant(TINY))
            fine = (FINE + 2 * plane) * size + at
            coarse = _smoothed(scratch, fine, step, step * pitch) * inverse
            store(scratch, fine + size, coarse)
            if plane == 0:
                detail = (load(scratch, fine) - coarse) * load(scratch, VALID * size + at)
                store(scratch, DETAIL * size + at, detail)


@inlined
def _descend(
    scratch: np.ndarray, n_planes: int, size: int, shape: tuple[int, int], pitch: int, stride: int
) -> None:
    """Make the coarse planes the fine ones. A sample stays valid if half its support was."""
    height, width = shape
    new_pitch = _pitch(width)
    for plane in range(n_planes):
        fine = (FINE + 2 * plane) * size
        for row in range(height):
            source, to = (SPARE_ROWS + stride * row) * pitch, (SPARE_ROWS + row) * new_pitch
            for column in range(0, new_pitch, LANES):
                at = source + stride * column
                if stride == 1:
                    cover, value = load(scratch, COVER * size + at), load(scratch, fine + size + at)
                else:
                    cover = load_even(scratch, COVER * size + at)
                    value = load_even(scratch, fine + size + at)
                cover = first(width - column, cover, constant(0))
                valid = where_above(cover, constant(7.5), constant(1))
                store(scratch, VALID * size + to + column, valid)
                store(scratch, fine + to + column, where_above(cover, constant(7.5), value))


@inlined
def _sum_scale(
    scratch: np.ndarray,
    size: int,
    shape: tuple[int, int],
    scale: int,
    plane: int,
    rows: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
    out_at: int,
) -> None:
    """Add one plane's maps to their cells: down a strip of one vector, then across its lanes."""
    height, width = shape
    pitch, step, shift = _pitch(width), min(scale + 1, 2), max(scale - 1, 0)
    n_columns, cell_size = len(columns) - 1, out.shape[3] * out.shape[4]
    n_sums = N_GREY_MAPS if plane == 0 else max(N_COLOUR_MAPS, LANES)
    grey = FINE * size
    # A sample belongs to the cell that holds its pixel.
    left = max(step, -(-item(columns, 0) >> shift))
    right = min(width - step, -(-item(columns, n_columns) >> shift))
    for band in range(len(rows) - 1):
        top = max(step, -(-item(rows, band) >> shift))
        bottom = min(height - step, -(-item(rows, band + 1) >> shift))
        if top >= bottom:
            continue
        cell = 0
        for start in range(left // LANES * LANES, right, LANES):
            _clear(sums, 0, n_sums * LANES)
            for row in range(top, bottom):
                at = opaque((SPARE_ROWS + row) * pitch + start)
                weight = where_above(load(scratch, COVER * size + at), constant(15.5), constant(1))
                fine, down = grey + 2 * plane * size + at, step * pitch
                if plane == 0:
                    detail = DETAIL * size + at
                    add_grey_maps(scratch, fine, fine + size, detail, step, down, weight, sums)
                else:
                    add_colour_maps(scratch, fine, grey + at, step, down, weight, sums)
            for block in range(0, n_sums * LANES, LANES * LANES):
                transpose(sums, block, block, block + LANES * LANES // 2)
            for column in range(max(start, left), min(start + LANES, right)):
                while column << shift >= item(columns, cell + 1):
                    cell += 1
                to = out_at + (band * n_columns + cell) * cell_size
                for block in range(0, n_sums, LANES):
                    part = load(sums, (block + column - start) * LANES)
                    store(out, to + block, load(out, to + block) + part)


@kernel
def _sum_maps(
    planes: np.ndarray,
    row_edges: np.ndarray,
    column_edges: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    n_images, n_planes = planes.shape[:2]
    n_scales, n_sums = out.shape[3:]
    scratch = scratch[-(np.int64(scratch.ctypes.data) // 4) % LANES :]
    sums, scratch = scratch[: N_GREY_MAPS * LANES], scratch[N_GREY_MAPS * LANES :]
    for image in range(n_images):
        height, width = planes.shape[2:]
        pitch = _pitch(width)
        size = (height + 2 * SPARE_ROWS) * pitch
        _read(planes, image, scratch, size, pitch)
        for scale in range(n_scales):
            if scale:
                stride = min(scale, 2)
                height, width = (height + stride - 1) // stride, (width + stride - 1) // stride
                _descend(scratch, n_planes, size, (height, width), pitch, stride)
                pitch = _pitch(width)
            for plane in range(FINE + 2 * n_planes):
                _clear_margins(scratch, plane * size, height, pitch)
            _smooth(scratch, n_planes, size, height, pitch, min(scale + 1, 2))
            rows, columns = row_edges[image], column_edges[image]
            for plane in range(n_planes):
                at = image * (out.size // n_images) + scale * n_sums
                at += N_GREY_MAPS + (plane - 1) * N_COLOUR_MAPS if plane else 0
                shape = (height, width)
                _sum_scale(scratch, size, shape, scale, plane, rows, columns, sums, out, at)
