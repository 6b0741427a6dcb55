"""The steps of a B-spline wavelet pyramid, from which the texture maps are computed.

Scales 0 and 1 keep every pixel, and each further one keeps every second row and column. So the
stencil's step is 1 at scale 0 and 2 from then on, and each scale is sampled twice as densely as its
wavelets need.

Hidden pixels and those past the border are alike: 0 in the `VALID` plane. Smoothing averages the
valid pixels only, and a position counts when all nine points of its stencil are valid.

`scratch` holds planes of one size: `VALID`, `COVER` (the smoothed `VALID`), `DETAIL` (fine minus
coarse luminance), then a fine and a coarse plane for each input plane. Zeros surround each.
"""

import numpy as np

from .compiler import inlined
from .texture_maps import TINY, constant
from .vector import LANES, Vector, first, load, load_even, load_first, maximum, store, where_above

VALID, COVER, DETAIL, FINE = range(4)
GAP = 4  # The farthest that a stencil reaches, in samples.
SPARE_ROWS = GAP + 2


@inlined
def pitch_of(width: int) -> int:
    return (width + GAP + LANES - 1) // LANES * LANES


@inlined
def positions(start: int, stop: int, length: int, scale: int) -> tuple[int, int]:
    """The samples whose pixel is in a span, and whose stencil is within the `length` samples."""
    step, shift = min(scale + 1, 2), max(scale - 1, 0)
    return max(step, -(-start >> shift)), min(length - step, -(-stop >> shift))


@inlined
def clear(scratch: np.ndarray, start: int, stop: int) -> None:
    for at in range(start, stop, LANES):
        store(scratch, at, constant(0))


@inlined
def clear_margins(scratch: np.ndarray, start: int, height: int, pitch: int) -> None:
    clear(scratch, start, start + SPARE_ROWS * pitch)
    below = start + (SPARE_ROWS + height) * pitch
    clear(scratch, below, below + SPARE_ROWS * pitch)


@inlined
def read(planes: np.ndarray, image: int, scratch: np.ndarray, size: int, pitch: int) -> None:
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
def smooth(
    scratch: np.ndarray, n_planes: int, size: int, start: int, stop: int, right: int, down: int
) -> None:
    """Fill the planes that follow from the fine ones, from place `start` to place `stop`."""
    for at in range(start, stop, LANES):
        cover = _smoothed(scratch, VALID * size + at, right, down)
        store(scratch, COVER * size + at, cover)
    for plane in range(n_planes):
        for at in range(start, stop, LANES):
            inverse = constant(1) / maximum(load(scratch, COVER * size + at), constant(TINY))
            fine = (FINE + 2 * plane) * size + at
            coarse = _smoothed(scratch, fine, right, down) * inverse
            store(scratch, fine + size, coarse)
            if plane == 0:
                detail = (load(scratch, fine) - coarse) * load(scratch, VALID * size + at)
                store(scratch, DETAIL * size + at, detail)


@inlined
def descend(
    scratch: np.ndarray,
    n_planes: int,
    size: int,
    shape: tuple[int, int],
    pitch: int,
    stride: int,
    has_regions: bool,
) -> None:
    """Make the coarse planes the fine ones. A sample stays valid if half its support was."""
    height, width = shape
    new_pitch = pitch_of(width)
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
                valid = cover if has_regions else where_above(cover, constant(7.5), constant(1))
                store(scratch, VALID * size + to + column, valid)
                store(scratch, fine + to + column, where_above(valid, constant(0), value))
