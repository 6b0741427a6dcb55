"""The pyramid and its sums for all regions at once, each as if the rest of the image were hidden.

`VALID` holds each sample's region here, or 0. Smoothing never crosses from one region to another.
A sample passes to the region that has half its support, which `COVER` names; so regions mend their
holes from scale to scale, as a masked image does.

Beside a boundary the maps need the region's coarse plane a step outside it, where the neighbour has
its own. So there each lane copies the samples around it into a patch, hides the foreign ones, and
smooths that. The patch is a small `scratch` of its own, whose every sample is a vector.
"""

import numpy as np

from .compiler import inlined
from .texture_maps import N_COLOUR_MAPS, N_GREY_MAPS, add_colour_maps, add_grey_maps, constant
from .texture_pyramid import (
    COVER,
    DETAIL,
    FINE,
    SPARE_ROWS,
    VALID,
    clear,
    pitch_of,
    positions,
    smooth,
)
from .vector import (
    LANES,
    Vector,
    first,
    item,
    lane_max,
    load,
    load_first,
    maximum,
    opaque,
    store,
    transpose,
    where_above,
)

REACH = 3  # Steps from a position to the farthest sample that its maps depend on.
PATCH_ROW = (2 * REACH + 1) * LANES
PATCH_SIZE = (2 * REACH + 1) * PATCH_ROW
PATCH_CENTRE = REACH * (PATCH_ROW + LANES)
ROOM = (FINE + 2) * PATCH_SIZE + LANES  # At the end of `scratch`: the patch, and one vector more.


@inlined
def _where_same(a: Vector, b: Vector, value: Vector) -> Vector:
    return where_above(constant(0.5), abs(a - b), value)


@inlined
def read_regions(regions: np.ndarray, scratch: np.ndarray, size: int, pitch: int) -> None:
    height, width = regions.shape
    for row in range(height):
        for column in range(0, width, LANES):
            numbers = load_first(regions, row * width + column, min(LANES, width - column))
            store(scratch, VALID * size + (SPARE_ROWS + row) * pitch + column, numbers)


@inlined
def _support(scratch: np.ndarray, at: int, right: int, down: int, region: Vector) -> Vector:
    """How much of the filter (1, 2, 1) along both axes lies in a region: 16 at most."""
    total = constant(0)
    for i in range(-1, 2):
        for j in range(-1, 2):
            tap = constant((2 - abs(i)) * (2 - abs(j)))
            total += _where_same(load(scratch, at + i * down + j * right), region, tap)
    return where_above(region, constant(0), total)


@inlined
def smooth_regions(
    scratch: np.ndarray, n_planes: int, size: int, start: int, stop: int, right: int, down: int
) -> None:
    """As `smooth`, within the region that each sample passes to."""
    for at in range(start, stop, LANES):
        here, owner, cover = VALID * size + at, constant(0), constant(0)
        # Half the support takes the centre or two of the four sides, so one of these.
        for offset in (0 * right, -right, right, down):
            region = load(scratch, here + offset)
            support = _support(scratch, here, right, down, region)
            support = where_above(support, constant(7.5), _where_same(owner, constant(0), support))
            owner += where_above(support, constant(0), region)
            cover += support
        store(scratch, COVER * size + at, owner)
        inverse = constant(1) / maximum(cover, constant(1))
        for plane in range(n_planes):
            fine, total = (FINE + 2 * plane) * size + at, constant(0)
            for i in range(-1, 2):
                for j in range(-1, 2):
                    offset, tap = i * down + j * right, constant((2 - abs(i)) * (2 - abs(j)))
                    value = load(scratch, fine + offset) * tap
                    total += _where_same(load(scratch, here + offset), owner, value)
            store(scratch, fine + size, total * inverse)
            if plane == 0:
                store(scratch, DETAIL * size + at, load(scratch, fine) - total * inverse)


@inlined
def _is_inside(scratch: np.ndarray, at: int, right: int, down: int, region: Vector) -> bool:
    """Whether every lane that has a region sees nothing else."""
    unlike = constant(0)
    for i in range(-REACH, REACH + 1):
        for j in range(-REACH, REACH + 1):
            unlike += abs(load(scratch, at + i * down + j * right) - region)
    return lane_max(unlike * region) == 0


@inlined
def _fill_patch(
    scratch: np.ndarray, size: int, at: int, right: int, down: int, region: Vector, patch: int
) -> None:
    for i in range(-REACH, REACH + 1):
        for j in range(-REACH, REACH + 1):
            source, to = at + i * down + j * right, patch + PATCH_CENTRE + i * PATCH_ROW + j * LANES
            valid = _where_same(load(scratch, VALID * size + source), region, constant(1))
            store(scratch, VALID * PATCH_SIZE + to, valid)
            store(scratch, FINE * PATCH_SIZE + to, valid * load(scratch, FINE * size + source))
    rim = PATCH_ROW + LANES
    smooth(scratch, 1, PATCH_SIZE, patch + rim, patch + PATCH_SIZE - rim, LANES, PATCH_ROW)


@inlined
def _empty_lanes(
    scratch: np.ndarray, held: Vector, sums: np.ndarray, n_sums: int, out: np.ndarray, out_at: int
) -> None:
    """Add each lane's sums to the region that it holds, and clear them."""
    numbers = len(scratch) - LANES
    store(scratch, numbers, held)
    for block in range(0, n_sums * LANES, LANES * LANES):
        transpose(sums, block, block, block + LANES * LANES // 2)
    for lane in range(LANES):
        region = np.int64(item(scratch, numbers + lane))
        if region > 0:
            to = out_at + (region - 1) * out.shape[3] * out.shape[4]
            for block in range(0, n_sums, LANES):
                store(out, to + block, load(out, to + block) + load(sums, (block + lane) * LANES))
    clear(sums, 0, n_sums * LANES)


@inlined
def sum_regions(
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
    """Add one plane's maps to their regions: down a strip, until a lane meets another region."""
    height, width = shape
    pitch, patch = pitch_of(width), (len(scratch) - ROOM) // LANES * LANES
    n_sums = N_GREY_MAPS if plane == 0 else max(N_COLOUR_MAPS, LANES)
    top, bottom = positions(item(rows, 0), item(rows, 1), height, scale)
    left, end = positions(item(columns, 0), item(columns, 1), width, scale)
    step, zero = min(scale + 1, 2), constant(0)
    clear(sums, 0, n_sums * LANES)
    for start in range(left, end, LANES):
        held = zero
        for row in range(top, bottom):
            at, right, down = opaque((SPARE_ROWS + row) * pitch + start), step, step * pitch
            region = first(end - start, load(scratch, VALID * size + at), zero)
            support = _support(scratch, VALID * size + at, right, down, region)
            region = where_above(support, constant(15.5), region)
            if lane_max(region) == 0:
                continue
            if lane_max(abs(region - held) * region * held) > 0:
                _empty_lanes(scratch, held, sums, n_sums, out, out_at)
                held = zero
            held, weight = maximum(held, region), where_above(region, zero, constant(1))
            if plane:
                grey = FINE * size + at
                add_colour_maps(scratch, grey + 2 * plane * size, grey, right, down, weight, sums)
                continue
            apart = size
            if not _is_inside(scratch, VALID * size + at, right, down, region):
                _fill_patch(scratch, size, at, right, down, region, patch)
                at, right, down, apart = patch + PATCH_CENTRE, LANES, PATCH_ROW, PATCH_SIZE
            fine, detail = FINE * apart + at, DETAIL * apart + at
            add_grey_maps(scratch, fine, fine + apart, detail, right, down, weight, sums)
        _empty_lanes(scratch, held, sums, n_sums, out, out_at)
