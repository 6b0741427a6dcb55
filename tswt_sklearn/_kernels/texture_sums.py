"""Sums of the texture maps over a grid of cells or over regions, at each scale of the pyramid."""

import numpy as np

from .compiler import inlined, kernel
from .texture_maps import N_COLOUR_MAPS, N_GREY_MAPS, add_colour_maps, add_grey_maps, constant
from .texture_pyramid import (
    COVER,
    DETAIL,
    FINE,
    GAP,
    SPARE_ROWS,
    clear,
    clear_margins,
    descend,
    pitch_of,
    positions,
    read,
    smooth,
)
from .texture_regions import ROOM, read_regions, smooth_regions, sum_regions
from .vector import LANES, item, load, opaque, store, transpose, where_above

GOLDEN = 40503  # 0.618 of 0x10000. Rows that are chosen by its multiples fall in with no period.


def n_maps(n_planes: int) -> int:
    """The length of a cell's sums. Colour has spare room at the end, for whole vectors."""
    return N_GREY_MAPS + (N_COLOUR_MAPS * n_planes if n_planes > 1 else 0)


def sum_maps(
    planes: np.ndarray,
    row_edges: np.ndarray,
    column_edges: np.ndarray,
    n_scales: int,
    share: float = 1.0,
) -> np.ndarray:
    """Sums as (n, rows, columns, n_scales, n_maps), of (n, P, H, W) float32 `planes`.

    NaN in an image's first plane hides a pixel. The edges are (n, rows + 1) and (n, columns + 1),
    ascending; they may lie outside the planes. Scales 0 and 1, which take most of the time, count
    only this `share` of their rows.
    """
    grid = (row_edges.shape[1] - 1, column_edges.shape[1] - 1)
    out = np.zeros((len(planes), *grid, n_scales, n_maps(planes.shape[1])), np.float32)
    _sum_maps(planes, row_edges, column_edges, None, share, _scratch(planes), out)
    return out


def sum_region_maps(
    planes: np.ndarray, regions: np.ndarray, n_regions: int, box: tuple[slice, slice], n_scales: int
) -> np.ndarray:
    """Sums as (n_regions, n_scales, n_maps) of one image, each as if all else were hidden.

    `regions` is (H, W) float32. It counts from 1, and is 0 wherever a pixel is hidden or in none.
    Only the positions in `box` count.
    """
    out = np.zeros((1, 1, n_regions, n_scales, n_maps(planes.shape[1])), np.float32)
    rows, columns = (np.array([[span.start, span.stop]], np.int64) for span in box)
    _sum_maps(planes, rows, columns, regions, 1.0, _scratch(planes), out)
    return out[0, 0]


def _scratch(planes: np.ndarray) -> np.ndarray:
    _, n_planes, height, width = planes.shape
    size = (height + 2 * SPARE_ROWS) * (width + GAP + LANES)
    return np.empty((FINE + 2 * n_planes) * size + (N_GREY_MAPS + 1) * LANES + ROOM, np.float32)


@inlined
def _sum_scale(
    scratch: np.ndarray,
    size: int,
    shape: tuple[int, int],
    scale: int,
    plane: int,
    share: float,
    rows: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
    out_at: int,
) -> None:
    """Add one plane's maps to their cells: down a strip of one vector, then across its lanes."""
    height, width = shape
    pitch, step, shift = pitch_of(width), min(scale + 1, 2), max(scale - 1, 0)
    n_columns, cell_size = len(columns) - 1, out.shape[3] * out.shape[4]
    n_sums = N_GREY_MAPS if plane == 0 else max(N_COLOUR_MAPS, LANES)
    grey, bar = FINE * size, int(0x10000 * (share if scale < 2 else 1.0))
    left, right = positions(item(columns, 0), item(columns, n_columns), width, scale)
    for band in range(len(rows) - 1):
        top, bottom = positions(item(rows, band), item(rows, band + 1), height, scale)
        if top >= bottom:
            continue
        cell = 0
        for start in range(left // LANES * LANES, right, LANES):
            clear(sums, 0, n_sums * LANES)
            for row in range(top, bottom):
                if (row * GOLDEN) & 0xFFFF >= bar:
                    continue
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
    regions: np.ndarray | None,
    share: float,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Numba compiles it with and without `regions`, so neither form pays for the other."""
    n_images, n_planes = planes.shape[:2]
    n_scales, n_sums = out.shape[3:]
    scratch = scratch[-(np.int64(scratch.ctypes.data) // 4) % LANES :]
    sums, scratch = scratch[: N_GREY_MAPS * LANES], scratch[N_GREY_MAPS * LANES :]
    for image in range(n_images):
        height, width = planes.shape[2:]
        pitch = pitch_of(width)
        size = (height + 2 * SPARE_ROWS) * pitch
        read(planes, image, scratch, size, pitch)
        if regions is not None:
            read_regions(regions, scratch, size, pitch)
        for scale in range(n_scales):
            if scale:
                stride = min(scale, 2)
                height, width = (height + stride - 1) // stride, (width + stride - 1) // stride
                descend(
                    scratch, n_planes, size, (height, width), pitch, stride, regions is not None
                )
                pitch = pitch_of(width)
            for plane in range(FINE + 2 * n_planes):
                clear_margins(scratch, plane * size, height, pitch)
            # Smooth as far as one step past the border.
            step, shape = min(scale + 1, 2), (height, width)
            start, stop = (SPARE_ROWS - step) * pitch - LANES, (SPARE_ROWS + height + step) * pitch
            if regions is None:
                smooth(scratch, n_planes, size, start, stop, step, step * pitch)
            else:
                smooth_regions(scratch, n_planes, size, start, stop, step, step * pitch)
            rows, columns = row_edges[image], column_edges[image]
            for plane in range(n_planes):
                at = image * (out.size // n_images) + scale * n_sums
                at += N_GREY_MAPS + (plane - 1) * N_COLOUR_MAPS if plane else 0
                if regions is None:
                    _sum_scale(
                        scratch, size, shape, scale, plane, share, rows, columns, sums, out, at
                    )
                else:
                    sum_regions(scratch, size, shape, scale, plane, rows, columns, sums, out, at)
