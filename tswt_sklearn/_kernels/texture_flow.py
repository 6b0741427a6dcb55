"""Second-order maps: how the direction of the edges changes from place to place.

At each scale the gradient comes from 2×2 pixels, and the next scale's pixels are their means. Its
angle is doubled, so that both sides of a line agree, and doubled again, so that lines at right
angles agree too. These two complex fields are averaged over blocks of 2, 4, 8 and 16 pixels,
weighted by the gradient's length. The maps compare each block with its four neighbours.

A hidden pixel has no gradient, and a block counts if it and its neighbours have some.
"""

import numpy as np

from .compiler import inlined, kernel
from .texture_maps import constant
from .vector import (
    LANES,
    Vector,
    accumulator,
    first,
    lane_sum,
    load,
    load_even,
    load_first,
    minimum,
    sqrt,
    store,
    where_above,
)

FLOW_MAPS = """
    weight parallel parallel_peak square square_peak straight change change_parallel change_along
    contrast contrast_along contrast_turning square_change square_contrast
""".split()  # noqa: SIM905
N_FLOW_MAPS, N_FLOW_SCALES, N_BLOCK_SIZES = len(FLOW_MAPS), 3, 4
FLAT = 1e-3  # A shorter gradient is rounding noise: pixels arrive scaled to a range of about 1000.
LENGTH, COS2, SIN2, COS4, SIN4, N_FIELDS = range(6)

Fields = tuple[Vector, Vector, Vector, Vector, Vector]
add = accumulator(FLOW_MAPS)


def sum_flow(
    planes: np.ndarray, row_edges: np.ndarray, column_edges: np.ndarray, first_scale: int = 0
) -> np.ndarray:
    """Sums as (n, rows, columns, scales, block sizes, maps), of the first of (n, P, H, W) `planes`.

    The arguments are as for `sum_maps`. A block belongs to the cell that holds its middle. Scales
    before `first_scale` stay 0.
    """
    n_images, _, height, width = planes.shape
    grid = (row_edges.shape[1] - 1, column_edges.shape[1] - 1)
    out = np.zeros((n_images, *grid, N_FLOW_SCALES, N_BLOCK_SIZES, N_FLOW_MAPS), np.float32)
    # The spare columns let whole vectors run past the end of a row.
    grey = np.zeros((height, width + 3 * LANES), np.float32)
    fields = np.zeros((N_FIELDS, height // 2, width // 2 + 3 * LANES), np.float32)
    sums = np.empty(N_FLOW_MAPS * LANES, np.float32)
    _sum_flow(planes, row_edges, column_edges, first_scale, grey, fields, sums, out)
    return out


@inlined
def _length(x: Vector, y: Vector) -> Vector:
    return sqrt(x * x + y * y)


@inlined
def _gradient(
    north_west: Vector, north_east: Vector, south_west: Vector, south_east: Vector
) -> Fields:
    """Its length, and that times the cosine and sine of twice and four times its angle."""
    falling, rising = south_east - north_west, north_east - south_west
    length, flat = _length(falling, rising), constant(FLAT)
    inverse = constant(1) / length
    cos = (falling + falling) * rising * inverse
    sin = (falling * falling - rising * rising) * inverse
    return (
        where_above(length, flat, length),
        where_above(length, flat, cos),
        where_above(length, flat, sin),
        where_above(length, flat, (cos * cos - sin * sin) * inverse),
        where_above(length, flat, (cos + cos) * sin * inverse),
    )


@inlined
def _three(grey: np.ndarray, at: int) -> tuple[Vector, Vector, Vector]:
    return load_even(grey, at), load_even(grey, at + 1), load_even(grey, at + 2)


@inlined
def _first_blocks(grey: np.ndarray, fields: np.ndarray, height: int, width: int) -> None:
    """Fill so many blocks of 2×2 gradients."""
    down, pitch, size = grey.shape[1], fields.shape[2], fields.shape[1] * fields.shape[2]
    for row in range(height):
        for column in range(0, width, LANES):
            at, to = 2 * (row * down + column), row * pitch + column
            top, middle, low = (
                _three(grey, at),
                _three(grey, at + down),
                _three(grey, at + 2 * down),
            )
            a = _gradient(top[0], top[1], middle[0], middle[1])
            b = _gradient(top[1], top[2], middle[1], middle[2])
            c = _gradient(middle[0], middle[1], low[0], low[1])
            d = _gradient(middle[1], middle[2], low[1], low[2])
            for field in range(N_FIELDS):
                store(fields, field * size + to, (a[field] + b[field]) + (c[field] + d[field]))


@inlined
def _halve(plane: np.ndarray, start: int, pitch: int, height: int, width: int) -> None:
    """Replace a plane by so many means of 2×2 values."""
    for row in range(height):
        for column in range(0, width, LANES):
            at = start + 2 * (row * pitch + column)
            upper = load_even(plane, at) + load_even(plane, at + 1)
            lower = load_even(plane, at + pitch) + load_even(plane, at + pitch + 1)
            store(plane, start + row * pitch + column, (upper + lower) * constant(0.25))


@inlined
def _stencil(fields: np.ndarray, at: int, down: int) -> Fields:
    """The centre, and its neighbours to the west, east, north and south."""
    return (
        load(fields, at),
        load(fields, at - 1),
        load(fields, at + 1),
        load(fields, at - down),
        load(fields, at + down),
    )


@inlined
def _differences(values: Fields, inverses: Fields) -> tuple[Vector, Vector, Vector, Vector]:
    """A field over the length: its value, its two slopes, and its excess over its neighbours."""
    centre, west, east = values[0] * inverses[0], values[1] * inverses[1], values[2] * inverses[2]
    north, south = values[3] * inverses[3], values[4] * inverses[4]
    excess = centre * constant(4) - ((west + east) + (north + south))
    return centre, east - west, south - north, excess


@inlined
def _add_maps(fields: np.ndarray, at: int, count: int, sums: np.ndarray) -> None:
    down, size = fields.shape[2], fields.shape[1] * fields.shape[2]
    a, b, c, d, e = _stencil(fields, at, down)
    zero, one = constant(0), constant(1)
    least = first(count, minimum(minimum(minimum(a, b), minimum(c, d)), e), zero)
    inverses = (
        where_above(least, zero, one / a),
        where_above(least, zero, one / b),
        where_above(least, zero, one / c),
        where_above(least, zero, one / d),
        where_above(least, zero, one / e),
    )
    cos, cos_x, cos_y, cos_excess = _differences(_stencil(fields, COS2 * size + at, down), inverses)
    sin, sin_x, sin_y, sin_excess = _differences(_stencil(fields, SIN2 * size + at, down), inverses)
    cos4 = _differences(_stencil(fields, COS4 * size + at, down), inverses)
    sin4 = _differences(_stencil(fields, SIN4 * size + at, down), inverses)

    squared, squared4 = cos * cos + sin * sin, cos4[0] * cos4[0] + sin4[0] * sin4[0]
    parallel = sqrt(squared)
    straight = cos4[0] * (cos * cos - sin * sin) + sin4[0] * (cos + cos) * sin
    add(sums, 0, "weight straight", (where_above(least, zero, one), straight))
    add(sums, 0, "parallel parallel_peak", (parallel, squared * squared))
    add(sums, 0, "square square_peak", (sqrt(squared4), squared4 * squared4))

    # The block's own direction, which fades out where it has none.
    inverse = one / (parallel + constant(0.05))
    cos, sin = cos * inverse, sin * inverse
    across, along = cos_x * cos_x + sin_x * sin_x, cos_y * cos_y + sin_y * sin_y
    mixed, change = cos_x * cos_y + sin_x * sin_y, sqrt(across + along)
    aligned = ((along - across) * cos - (mixed + mixed) * sin) / (across + along + constant(0.02))
    add(sums, 0, "change change_parallel change_along", (change, change * parallel, aligned))
    stronger, turning = cos_excess * cos + sin_excess * sin, sin_excess * cos - cos_excess * sin
    add(sums, 0, "contrast", (_length(cos_excess, sin_excess),))
    add(sums, 0, "contrast_along contrast_turning", (stronger, abs(turning)))
    change = sqrt((cos4[1] * cos4[1] + sin4[1] * sin4[1]) + (cos4[2] * cos4[2] + sin4[2] * sin4[2]))
    add(sums, 0, "square_change square_contrast", (change, cos4[3] * cos4[0] + sin4[3] * sin4[0]))


@inlined
def _span(edges: np.ndarray, cell: int, side: int, n_blocks: int) -> tuple[int, int]:
    """The blocks of a cell that have neighbours on both sides."""
    start, stop = -((side // 2 - edges[cell]) // side), -((side // 2 - edges[cell + 1]) // side)
    return max(start, 1), min(stop, n_blocks - 1)


@kernel
def _sum_flow(
    planes: np.ndarray,
    row_edges: np.ndarray,
    column_edges: np.ndarray,
    first_scale: int,
    grey: np.ndarray,
    fields: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    n_images, n_planes, height, width = planes.shape
    pitch = fields.shape[2]
    for image in range(n_images):
        for row in range(height):
            source = (image * n_planes * height + row) * width
            for column in range(0, width, LANES):
                values = load_first(planes, source + column, min(LANES, width - column))
                store(grey, row * grey.shape[1] + column, values)
        for scale in range(N_FLOW_SCALES):
            if scale:
                _halve(grey, 0, grey.shape[1], height >> scale, width >> scale)
            if scale < first_scale:
                continue
            n_rows, n_columns = ((height >> scale) - 1) // 2, ((width >> scale) - 1) // 2
            _first_blocks(grey, fields, n_rows, n_columns)
            for size in range(N_BLOCK_SIZES):
                if size:
                    n_rows, n_columns = n_rows // 2, n_columns // 2
                    for field in range(N_FIELDS):
                        _halve(fields, field * fields.shape[1] * pitch, pitch, n_rows, n_columns)
                side = 2 << scale + size
                for band in range(out.shape[1]):
                    top, bottom = _span(row_edges[image], band, side, n_rows)
                    for cell in range(out.shape[2]):
                        left, right = _span(column_edges[image], cell, side, n_columns)
                        sums[:] = 0
                        for row in range(top, bottom):
                            for column in range(left, right, LANES):
                                _add_maps(fields, row * pitch + column, right - column, sums)
                        for at in range(N_FLOW_MAPS):
                            out[image, band, cell, scale, size, at] = lane_sum(
                                load(sums, at * LANES)
                            )
