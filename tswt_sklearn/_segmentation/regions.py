"""The model for wide regions: found on large cells, with edges on small ones and then on pixels.

Every step has a bounded reach, so a tile with a halo of `_reach` gives what the whole image would.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .._features.catalogue import MAX_SCALES, look_up
from .._features.pooling import cell_features
from .._features.pyramid import LATTICE, blur, blur_radius, softmax
from .._features.sums import RANGE, kernel_planes, margin
from .._images.tiles import Box, Tile, cells_of, cut_boxes, grow, shift, within
from .._kernels.class_maps import cell_moments, weigh_by_pixels, winners
from .._kernels.filters import enlarge
from .._kernels.potts import relax
from .labeller import Labeller

CELL, EDGE_CELL = 8, 4
BLOCK = 256  # Features and pixels are worked on in blocks of this side, which stay in cache.
TILE_VALUES = 12 << 20  # classes times pixels


class Settings(NamedTuple):
    """The numbers that labelling depends on. Each model keeps its own. Lengths are in cells."""

    region_weight: float = 0.1  # of log-likelihoods: neighbouring cells are far from independent
    edge_weight: float = 0.2
    region_share: float = 0.25  # of the large cells' costs, in the small cells'
    max_cost: float = 4.0  # No single cell may outvote its surroundings.
    region_stiffness: float = 2.5  # the cost of a boundary, at a smoothness of 1
    edge_stiffness: float = 3.0
    region_blur: float = 2.0  # for the Potts model's first guess
    region_steps: int = 12
    edge_steps: int = 8
    halo_cost: float = 3.0  # of lying between two other classes, `halo_gap` to either side
    halo_gap: int = 2
    slope_margin: int = 2  # A step's foot and shoulder are too curved to count as slopes.
    slope_blur: float = 6.0  # over which the classes on either side of a slope are sought
    cell_blur: float = 0.7
    tone_blur: float = 1.5  # over which each side of an edge has its tone measured
    tone_floor: float = 0.005  # the least spread of a tone, as a share of the image's range
    doubt_gain: float = 4.0  # how much a cell's own costs lower the probabilities


class RegionModel(NamedTuple):
    """A discriminant has a row for each class or part of one, with the intercept last."""

    names: np.ndarray
    regions: np.ndarray  # on all features of large cells
    edges: np.ndarray  # on the finest features of small cells
    row_classes: np.ndarray  # ascending
    slope_limits: np.ndarray  # for each row: see `is_slope`
    settings: Settings


def finest(names: np.ndarray, n_channels: int) -> np.ndarray:
    """The features that look only at a pixel's neighbours, and so can place an edge."""
    return names[[column.scale == 0 for column in look_up(names, n_channels)]]


def slope_columns(names: np.ndarray, n_channels: int) -> list[int]:
    """The features that near 1 where the tone only rises, as on a blurred step.

    Only fine scales tell it from a sharp one.
    """
    columns = look_up(names, n_channels)
    return [
        at
        for at, column in enumerate(columns)
        if column.feature.name == "strong2_next_edges" and column.scale < 2
    ]


def labeller(model: RegionModel, smoothness: float, labels: np.ndarray | None) -> Labeller:
    side = math.isqrt(TILE_VALUES // max(model.row_classes[-1] + 1, 5)) // LATTICE * LATTICE
    task = partial(_label_tile, model, smoothness, labels)
    return Labeller(task, side, _reach(model.settings, smoothness))


def _label_tile(
    model: RegionModel, smoothness: float, labels: np.ndarray | None, tile: Tile
) -> np.ndarray:
    """The tile's core as a map of `labels`; without those, as probabilities."""
    names, settings = model.names, model.settings
    n_channels, shape = tile.planes.shape[1], tile.planes.shape[2:]
    slopes = slope_columns(names, n_channels)

    def region_costs(features: np.ndarray, coverage: np.ndarray) -> np.ndarray:
        scores = _scores(features, model.regions)
        on_slope = is_slope(scores, features[..., slopes], model.slope_limits)
        costs = costs_of(settings.region_weight * scores, model.row_classes, settings)
        return np.concatenate([coverage * costs, [on_slope]])

    def edge_costs(features: np.ndarray, coverage: np.ndarray) -> np.ndarray:
        scores = settings.edge_weight * _scores(features, model.edges)
        return coverage * costs_of(scores, model.row_classes, settings)

    seen = grow(tile.core, _reach(settings, smoothness) - margin(MAX_SCALES), shape)
    measured = _measure(tile, seen, CELL, names, region_costs)
    costs = measured[:-1]
    barred = bar_third_classes(costs, measured[-1], settings)
    beliefs = find_regions(costs + barred, settings, smoothness)

    near = grow(tile.core, _edge_reach(settings), shape)
    rows, columns = cells_of(within(near, seen), EDGE_CELL)

    def on_small_cells(maps: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(enlarge(maps, CELL // EDGE_CELL)[:, rows, columns])

    beliefs = on_small_cells(blur(beliefs, settings.cell_blur))
    small = _measure(tile, near, EDGE_CELL, finest(names, n_channels), edge_costs)
    small += on_small_cells(settings.region_share * costs + barred)
    small /= settings.edge_stiffness * smoothness
    relax(small, beliefs, settings.edge_steps)
    if len(beliefs) > 2:
        small += settings.halo_cost * find_halos(beliefs, settings.halo_gap)
        relax(small, beliefs, settings.edge_steps // 2)
    evidence = None
    if labels is None:
        evidence = on_small_cells(softmax(-settings.doubt_gain * blur(costs, 1.0)))
    return _paint(tile, near, blur(beliefs, settings.cell_blur), evidence, settings, labels)


def costs_of(scores: np.ndarray, row_classes: np.ndarray, settings: Settings) -> np.ndarray:
    """How far each class is behind the best, from (n_rows, rows, columns) log-likelihoods."""
    scores = np.stack([scores[row_classes == k].max(axis=0) for k in range(row_classes[-1] + 1)])
    gaps = scores.max(axis=0) - scores
    return gaps / (1 + gaps / settings.max_cost)


def is_slope(scores: np.ndarray, slopes: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Whether each cell is a smoother slope than the marked ones of the class that it favours."""
    return (slopes > limits[scores.argmax(axis=0)]).any(axis=2)


def bar_third_classes(costs: np.ndarray, on_slope: np.ndarray, settings: Settings) -> np.ndarray:
    """A cost, on and beside slopes, for all except the two classes that are nearest off them.

    A blurred step between two tones is like no class, so a linear model would pick any.
    """
    if not on_slope.any():
        return np.zeros_like(costs)
    is_near = ndimage.maximum_filter(on_slope > 0, 2 * settings.slope_margin + 1)
    is_best = winners(-costs) == np.arange(len(costs))[:, None, None]
    nearness = blur((is_best & ~is_near).astype(np.float32), settings.slope_blur)
    is_third = nearness < np.sort(nearness, axis=0)[-2]
    return np.float32(2 * settings.max_cost) * (is_third & is_near)


def find_regions(costs: np.ndarray, settings: Settings, smoothness: float) -> np.ndarray:
    """Beliefs in each class, for each large cell."""
    sigma, n_steps = _schedule(settings, smoothness)
    beliefs = softmax(-3 * blur(costs, sigma))
    relax(costs / (settings.region_stiffness * smoothness), beliefs, n_steps)
    return beliefs


def find_halos(beliefs: np.ndarray, gap: int) -> np.ndarray:
    """For each class, the probability that a cell lies between two different other classes.

    Where two textures meet, their mixture or the step between them often looks like a third.
    """
    _, height, width = beliefs.shape
    padded = np.pad(beliefs, ((0, 0), (gap,) * 2, (gap,) * 2), "edge")
    halos = np.zeros_like(beliefs)
    for step in np.array([(0, 1), (1, 0), (1, 1), (1, -1)]) * gap:
        here, there = (
            padded[:, top : top + height, left : left + width]
            for top, left in (gap + step, gap - step)
        )
        same = here * there
        np.maximum(halos, (1 - here) * (1 - there) - (same.sum(axis=0) - same), out=halos)
    return halos


def _schedule(settings: Settings, smoothness: float) -> tuple[float, int]:
    stretch = math.sqrt(smoothness)
    return settings.region_blur * stretch, math.ceil(settings.region_steps * max(stretch, 1))


def _reach(settings: Settings, smoothness: float) -> int:
    """How many pixels away something can be, and still bear on a label."""
    sigma, n_steps = _schedule(settings, smoothness)
    n_cells = (
        settings.slope_margin
        + blur_radius(settings.slope_blur)
        + blur_radius(sigma)
        + n_steps
        + blur_radius(settings.cell_blur)
        + 1
    )
    return _edge_reach(settings) + n_cells * CELL + margin(MAX_SCALES)


def _pixel_reach(settings: Settings) -> int:
    """This and the other reaches are whole numbers of large cells."""
    return (
        math.ceil((blur_radius(settings.cell_blur) + blur_radius(settings.tone_blur)) / 2 + 1)
        * CELL
    )


def _edge_reach(settings: Settings) -> int:
    return (
        _pixel_reach(settings)
        + math.ceil((1.5 * settings.edge_steps + settings.halo_gap) / 2) * CELL
    )


def _scores(features: np.ndarray, discriminant: np.ndarray) -> np.ndarray:
    # Not BLAS, whose rounding depends on the block's shape.
    return np.einsum("ijf,kf->kij", features, discriminant[:, :-1]) + discriminant[:, -1:, None]


def _measure(
    tile: Tile, box: Box, side: int, names: np.ndarray, maps_of: Callable[..., np.ndarray]
) -> np.ndarray:
    """``maps_of(features, coverage)`` for the cells of a box."""
    rows, columns = cells_of(box, side)
    shape, out = (rows.stop - rows.start, columns.stop - columns.start), np.empty(0)
    for block in cut_boxes(shape, BLOCK // side):
        maps = maps_of(
            *cell_features(names, tile.planes, shift(block, rows.start, columns.start), side)
        )
        out = out if out.size else np.empty((len(maps), *shape), np.float32)
        out[:, block[0], block[1]] = maps
    return out


def _paint(
    tile: Tile,
    near: Box,
    beliefs: np.ndarray,
    evidence: np.ndarray | None,
    settings: Settings,
    labels: np.ndarray | None,
) -> np.ndarray:
    """From the small cells of `near` to the pixels of the core, a band of rows at a time."""
    rows, columns = tile.core
    shape = (rows.stop - rows.start, columns.stop - columns.start)
    out = (
        np.empty((*shape, len(beliefs)), "f4") if labels is None else np.empty(shape, labels.dtype)
    )
    for top in range(0, shape[0], BLOCK):
        band = slice(rows.start + top, min(rows.start + top + BLOCK, rows.stop)), columns
        around = grow(band, _pixel_reach(settings), tile.planes.shape[2:])
        cells = (slice(None), *cells_of(within(around, near), EDGE_CELL))
        inner = (slice(None), *within(band, around))
        sharp = _sharpen(
            np.ascontiguousarray(beliefs[cells]), kernel_planes(tile.planes, *around)[0], settings
        )
        best = winners(sharp)[inner[1:]]
        if labels is not None:
            out[top : top + BLOCK] = labels.take(best)
        elif evidence is not None:
            mixed = sharp[inner] + enlarge(np.ascontiguousarray(evidence[cells]), EDGE_CELL)[inner]
            out[top : top + BLOCK] = np.moveaxis(_probabilities(mixed, best), 0, -1)
    return out


def _sharpen(beliefs: np.ndarray, planes: np.ndarray, settings: Settings) -> np.ndarray:
    """Beliefs for each pixel. Where two regions differ in tone, their edge becomes exact."""
    sure = np.square(np.square(np.maximum(beliefs - 0.5, 0))) + 1e-9
    moments = sure[:, None] * cell_moments(planes, EDGE_CELL)
    moments = blur(moments.reshape(-1, *beliefs.shape[1:]), settings.tone_blur).reshape(
        moments.shape
    )
    counts = np.maximum(moments[:, :1], 1e-20)  # 0 where all is masked
    means = moments[:, 1::2] / counts
    variances = (
        np.maximum(moments[:, 2::2] / counts - means * means, 0)
        + (RANGE * settings.tone_floor) ** 2
    )
    normals = np.stack([means, variances, np.log(variances)])
    pixels = enlarge(beliefs, EDGE_CELL)
    weigh_by_pixels(pixels, planes, normals, EDGE_CELL, settings.max_cost)
    return blur(pixels, 1.0)


def _probabilities(mixed: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Evidence against a pixel's label casts doubt on it, but never passes it."""
    lead = np.take_along_axis(mixed, best[None], axis=0)
    np.minimum(mixed, lead * np.float32(0.999), out=mixed)
    np.put_along_axis(mixed, best[None], lead, axis=0)
    return mixed / mixed.sum(axis=0)
