"""The per-pixel maps of one scale, a vector of pixels at a time.

All come from a 3×3 stencil of wavelets on this scale's low band (fine) and on the next (coarse).
They are added up in the order of their names in `_texture/names.py`.

No map needs a unit. Each is a product of a power of the local contrast and of responses divided by
that contrast. Where the contrast is rounding noise, or the pixel does not count, both are 0.
"""

from typing import NamedTuple

import numpy as np

from .compiler import inlined
from .vector import Vector, accumulate, load, maximum, opaque, splat, sqrt, where_above

N_GREY_MAPS = 80
N_COLOUR_MAPS = 8
ROUNDING = 1e-5  # Contrast below this share of the value is single-precision noise.
TINY = 1e-12  # Pixels arrive scaled to a range of about 1000.

Maps = tuple[Vector, ...]


class Jet(NamedTuple):
    """Local contrast, and five responses divided by it: a point on the unit sphere."""

    contrast: Vector
    dx: Vector
    dy: Vector
    blob: Vector  # positive on a bright spot
    plus: Vector  # the saddle along the axes
    cross: Vector  # the saddle along the diagonals


@inlined
def constant(value: float) -> Vector:
    return splat(np.float32(value))


@inlined
def _jet(planes: np.ndarray, at: int, right: int, down: int, weight: Vector, size: Vector) -> Jet:
    """The weights make each response nearly the same in every direction."""
    centre = load(planes, at)
    west, east = load(planes, at - right), load(planes, at + right)
    north, south = load(planes, at - down), load(planes, at + down)
    north_west, south_east = load(planes, at - down - right), load(planes, at + down + right)
    north_east, south_west = load(planes, at - down + right), load(planes, at + down - right)
    falling, rising = south_east - north_west, north_east - south_west
    across, along = east + west, north + south
    diagonal, antidiagonal = south_east + north_west, north_east + south_west

    dx = (east - west) * constant(0.32) + (falling + rising) * constant(0.09)
    dy = (south - north) * constant(0.32) + (falling - rising) * constant(0.09)
    fourfold = centre * constant(4)
    blob = (fourfold - (across + along)) * constant(0.23)
    blob += (fourfold - (diagonal + antidiagonal)) * constant(0.12)
    plus, cross = (across - along) * constant(0.35), (diagonal - antidiagonal) * constant(0.27)

    contrast = sqrt((dx * dx + dy * dy) + (plus * plus + cross * cross) + blob * blob)
    floor = size * constant(ROUNDING) + constant(TINY)
    inverse = where_above(contrast, floor, weight / contrast)
    contrast = where_above(contrast, floor, weight * contrast)
    return Jet(
        contrast, dx * inverse, dy * inverse, blob * inverse, plus * inverse, cross * inverse
    )


@inlined
def _double_angle(jet: Jet) -> tuple[Vector, Vector]:
    """The gradient squared, as a complex number. It turns with the image as the saddle does."""
    return jet.dx * jet.dx - jet.dy * jet.dy, (jet.dx + jet.dx) * jet.dy


@inlined
def _forms(edge: Vector, blob: Vector, saddle: Vector) -> Maps:
    """How nearly each of six basic forms is the best fit: a soft histogram."""
    zero = constant(0)
    bright_line, dark_line = (saddle + blob) * constant(0.75), (saddle - blob) * constant(0.75)
    saddle = saddle * constant(1.1)
    best = maximum(maximum(edge, abs(blob)), maximum(maximum(bright_line, dark_line), saddle))
    bar = best * constant(0.85)
    return (
        maximum(edge - bar, zero),
        maximum(blob - bar, zero),
        maximum(zero - blob - bar, zero),
        maximum(bright_line - bar, zero),
        maximum(dark_line - bar, zero),
        maximum(saddle - bar, zero),
    )


@inlined
def _echoes(planes: np.ndarray, at: int, right: int, down: int, detail: Vector) -> Maps:
    """The detail times its neighbours' on both sides, in four directions; then over all four."""
    east = load(planes, at + right) + load(planes, at - right)
    south_east = load(planes, at + down + right) + load(planes, at - down - right)
    south = load(planes, at + down) + load(planes, at - down)
    south_west = load(planes, at + down - right) + load(planes, at - down + right)
    a, b, c, d = detail * east, detail * south_east, detail * south, detail * south_west
    return a, b, c, d, (a + b) + (c + d), (abs(a) + abs(b)) + (abs(c) + abs(d))


@inlined
def add_grey_maps(
    planes: np.ndarray,
    fine_at: int,
    coarse_at: int,
    detail_at: int,
    right: int,
    down: int,
    weight: Vector,
    sums: np.ndarray,
) -> None:
    """Add the maps of the luminance to `sums`. `right` and `down` lead to the next neighbours."""
    value = load(planes, fine_at) * weight
    fine = _jet(planes, fine_at, right, down, weight, abs(value))
    contrast, dx, dy, blob, plus, cross = fine
    squared, energy = value * value, contrast * contrast
    peak = energy * energy
    moments = (squared, squared * value, value * contrast, value * blob)
    at = accumulate(sums, opaque(0), (weight, value, contrast, sqrt(contrast), energy, peak))
    at = accumulate(sums, at, moments)

    # Shape at this scale. `bend` is the saddle seen along the gradient, and `twist` the rest of it.
    edge_squared = dx * dx + dy * dy
    edge, saddle = sqrt(edge_squared), sqrt(plus * plus + cross * cross)
    cos, sin = _double_angle(fine)
    inverse = constant(1) / (edge_squared + constant(0.01))
    bend, twist = (cos * plus + sin * cross) * inverse, (cos * cross - sin * plus) * inverse
    blob_squared, line = blob * blob, blob * bend
    at = accumulate(sums, at, (edge, saddle, abs(blob), blob, blob * edge, blob * saddle))
    at = accumulate(sums, at, (blob * blob_squared, bend, line, bend * edge, abs(bend), abs(twist)))
    at = accumulate(sums, at, _forms(edge, blob, saddle))

    # The same with the next scale's.
    coarse = _jet(planes, coarse_at, 2 * right, 2 * down, weight, abs(value))
    wide_edge, wide_blob = sqrt(coarse.dx * coarse.dx + coarse.dy * coarse.dy), coarse.blob
    wide_cos, wide_sin = _double_angle(coarse)
    edges, blobs = dx * coarse.dx + dy * coarse.dy, blob * wide_blob
    saddles, parallel = plus * coarse.plus + cross * coarse.cross, cos * wide_cos + sin * wide_sin
    on_edge, on_saddle = plus * wide_cos + cross * wide_sin, cos * coarse.plus + sin * coarse.cross
    share = contrast / (contrast + coarse.contrast + constant(TINY))
    at = accumulate(sums, at, (edges, saddles, blobs, parallel, blobs * blob, blobs * wide_blob))
    at = accumulate(sums, at, (blob * wide_edge, edge * wide_blob, edge * wide_edge))
    at = accumulate(sums, at, (on_edge, on_edge * blob, on_saddle, on_saddle * wide_blob))
    at = accumulate(sums, at, (share, share * blob, share * edge, share * wide_blob))

    # The same where the contrast is high, so that rare, strong marks count.
    raw = contrast * blob
    at = accumulate(sums, at, (contrast * edge, contrast * saddle, abs(raw), raw * abs(blob)))
    at = accumulate(sums, at, (energy * blob, energy * line, energy * blobs, energy * edges))
    at = accumulate(sums, at, (peak * blob, peak * edge_squared, peak * line, peak * share))

    # Directions, as (cosine, sine) pairs.
    at = accumulate(sums, at, (cos, sin, cos * cos - sin * sin, (cos + cos) * sin))
    at = accumulate(sums, at, (plus * plus - cross * cross, (plus + plus) * cross))
    at = accumulate(sums, at, (blob * plus, blob * cross, energy * cos, energy * sin))

    detail = where_above(contrast, constant(0), load(planes, detail_at))
    at = accumulate(sums, at, (detail * detail,))
    at = accumulate(sums, at, _echoes(planes, detail_at, right, down, detail))
    accumulate(sums, at, _echoes(planes, detail_at, 2 * right, 2 * down, detail))


@inlined
def add_colour_maps(
    planes: np.ndarray,
    tint_at: int,
    grey_at: int,
    right: int,
    down: int,
    weight: Vector,
    sums: np.ndarray,
) -> None:
    """Add the maps of one channel's tint, its excess over the luminance, to `sums`."""
    value, luminance = load(planes, tint_at) * weight, load(planes, grey_at)
    size = abs(value) + abs(luminance)
    tint = _jet(planes, tint_at, right, down, weight, size)
    grey = _jet(planes, grey_at, right, down, weight, size)
    contrast, raw = tint.contrast, tint.contrast * tint.blob
    edges = contrast * (tint.dx * grey.dx + tint.dy * grey.dy)
    at = accumulate(sums, opaque(0), (value, value * value, value * luminance, contrast))
    accumulate(sums, at, (edges, raw * grey.blob, raw * abs(tint.blob), abs(raw)))
