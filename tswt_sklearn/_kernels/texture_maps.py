"""The per-pixel maps of one scale, a vector of pixels at a time.

All come from a 3×3 stencil of wavelets on this scale's low band (fine) and on the next (coarse).
Each is added up under its name, by which `_features/catalogue.py` finds it.

No map needs a unit. Each is a product of a power of the local contrast and of responses divided by
that contrast. Where the contrast is rounding noise, or the pixel does not count, both are 0.
"""

from typing import NamedTuple

import numpy as np

from .compiler import inlined
from .vector import Vector, accumulator, load, maximum, opaque, splat, sqrt, where_above

GREY_MAPS = """
    weight value contrast root_contrast energy peak value_squared value_cubed value_contrast
    value_blob edge saddle blob_size blob blob_edge blob_saddle blob_cubed bend line bend_edge
    bend_size twist_size form_edge form_bright_spot form_dark_spot form_bright_line form_dark_line
    form_saddle next_edges next_saddles next_blobs next_parallel next_blobs_fine_sign
    next_blobs_coarse_sign next_blob_on_edge next_edge_on_blob next_edge_on_edge
    next_saddle_along_edge next_line_along_edge next_edge_along_saddle next_edge_along_line share
    share_blob share_edge share_next_blob strong1_edge strong1_saddle strong1_blob_size strong1_blob
    strong2_blob strong2_line strong2_next_blobs strong2_next_edges strong4_blob strong4_edge
    strong4_line strong4_share edge_cos2 edge_sin2 edge_cos4 edge_sin4 saddle_cos4 saddle_sin4
    line_cos2 line_sin2 strong2_edge_cos2 strong2_edge_sin2 detail echo1_0 echo1_45 echo1_90
    echo1_135 echo1_all echo1_strength echo2_0 echo2_45 echo2_90 echo2_135 echo2_all echo2_strength
""".split()  # noqa: SIM905
COLOUR_MAPS = ["value", "squared", "by_grey", "contrast", "edges", "blobs", "blob", "blob_size"]
N_GREY_MAPS, N_COLOUR_MAPS = -(-len(GREY_MAPS) // 16) * 16, len(COLOUR_MAPS)  # whole vectors
ROUNDING = 1e-5  # Contrast below this share of the value is single-precision noise.
TINY = 1e-12  # Pixels arrive scaled to a range of about 1000.

Maps = tuple[Vector, ...]
add, add_colour = accumulator(GREY_MAPS), accumulator(COLOUR_MAPS)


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
    at = opaque(0)
    add(sums, at, "weight value contrast root_contrast", (weight, value, contrast, sqrt(contrast)))
    add(sums, at, "energy peak", (energy, peak))
    add(sums, at, "value_squared value_cubed value_contrast value_blob", moments)

    # Shape at this scale. `bend` is the saddle seen along the gradient, and `twist` the rest of it.
    edge_squared = dx * dx + dy * dy
    edge, saddle = sqrt(edge_squared), sqrt(plus * plus + cross * cross)
    cos, sin = _double_angle(fine)
    inverse = constant(1) / (edge_squared + constant(0.01))
    bend, twist = (cos * plus + sin * cross) * inverse, (cos * cross - sin * plus) * inverse
    blob_squared, line = blob * blob, blob * bend
    add(sums, at, "edge saddle blob_size blob", (edge, saddle, abs(blob), blob))
    add(sums, at, "blob_edge blob_saddle", (blob * edge, blob * saddle))
    add(sums, at, "blob_cubed bend line", (blob * blob_squared, bend, line))
    add(sums, at, "bend_edge bend_size twist_size", (bend * edge, abs(bend), abs(twist)))
    forms = _forms(edge, blob, saddle)
    add(sums, at, "form_edge form_bright_spot form_dark_spot", forms[:3])
    add(sums, at, "form_bright_line form_dark_line form_saddle", forms[3:])

    # The same with the next scale's.
    coarse = _jet(planes, coarse_at, 2 * right, 2 * down, weight, abs(value))
    wide_edge, wide_blob = sqrt(coarse.dx * coarse.dx + coarse.dy * coarse.dy), coarse.blob
    wide_cos, wide_sin = _double_angle(coarse)
    edges, blobs = dx * coarse.dx + dy * coarse.dy, blob * wide_blob
    saddles, parallel = plus * coarse.plus + cross * coarse.cross, cos * wide_cos + sin * wide_sin
    on_edge, on_saddle = plus * wide_cos + cross * wide_sin, cos * coarse.plus + sin * coarse.cross
    share = contrast / (contrast + coarse.contrast + constant(TINY))
    add(sums, at, "next_edges next_saddles next_blobs", (edges, saddles, blobs))
    add(sums, at, "next_parallel next_blobs_fine_sign", (parallel, blobs * blob))
    add(sums, at, "next_blobs_coarse_sign next_blob_on_edge", (blobs * wide_blob, blob * wide_edge))
    add(sums, at, "next_edge_on_blob next_edge_on_edge", (edge * wide_blob, edge * wide_edge))
    add(sums, at, "next_saddle_along_edge next_line_along_edge", (on_edge, on_edge * blob))
    add(sums, at, "next_edge_along_saddle next_edge_along_line", (on_saddle, on_saddle * wide_blob))
    add(sums, at, "share share_blob share_edge", (share, share * blob, share * edge))
    add(sums, at, "share_next_blob", (share * wide_blob,))

    # The same where the contrast is high, so that rare, strong marks count.
    raw = contrast * blob
    add(sums, at, "strong1_edge strong1_saddle", (contrast * edge, contrast * saddle))
    add(sums, at, "strong1_blob_size strong1_blob", (abs(raw), raw * abs(blob)))
    add(sums, at, "strong2_blob strong2_line", (energy * blob, energy * line))
    add(sums, at, "strong2_next_blobs strong2_next_edges", (energy * blobs, energy * edges))
    add(sums, at, "strong4_blob strong4_edge", (peak * blob, peak * edge_squared))
    add(sums, at, "strong4_line strong4_share", (peak * line, peak * share))

    # Directions, as (cosine, sine) pairs.
    add(sums, at, "edge_cos2 edge_sin2", (cos, sin))
    add(sums, at, "edge_cos4 edge_sin4", (cos * cos - sin * sin, (cos + cos) * sin))
    add(sums, at, "saddle_cos4 saddle_sin4", (plus * plus - cross * cross, (plus + plus) * cross))
    add(sums, at, "line_cos2 line_sin2", (blob * plus, blob * cross))
    add(sums, at, "strong2_edge_cos2 strong2_edge_sin2", (energy * cos, energy * sin))

    detail = where_above(contrast, constant(0), load(planes, detail_at))
    add(sums, at, "detail", (detail * detail,))
    echoes = _echoes(planes, detail_at, right, down, detail)
    add(sums, at, "echo1_0 echo1_45 echo1_90 echo1_135 echo1_all echo1_strength", echoes)
    echoes = _echoes(planes, detail_at, 2 * right, 2 * down, detail)
    add(sums, at, "echo2_0 echo2_45 echo2_90 echo2_135 echo2_all echo2_strength", echoes)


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
    at = opaque(0)
    add_colour(sums, at, "value squared by_grey", (value, value * value, value * luminance))
    add_colour(sums, at, "contrast edges blobs", (contrast, edges, raw * grey.blob))
    add_colour(sums, at, "blob blob_size", (raw * abs(tint.blob), abs(raw)))
