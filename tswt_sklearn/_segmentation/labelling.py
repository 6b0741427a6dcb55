"""From a model to labels: regions on large cells, edges on small ones, then single pixels.

Every step has a bounded reach, so a tile with a halo of `reach` gives what the whole image would.
"""

import math
from functools import lru_cache

import numpy as np

from .._features.catalogue import MAX_SCALES
from .._features.pooling import cell_features
from .._features.sums import RANGE, kernel_planes, margin
from .._images.tiles import Box, Tile, cells_of, cut_boxes, grow, shift, within
from .._kernels.class_maps import cell_moments, weigh_by_pixels, winners
from .._kernels.filters import convolve, enlarge
from .._kernels.potts import relax
from .cells import CELL, EDGE_CELL, finest
from .discriminant import Discriminant, Model

# Neighbouring cells are far from independent, so their log-likelihoods are scaled down.
REGION_TRUST, EDGE_TRUST = 0.1, 0.2
MAX_COST = 4.0  # No single cell may outvote its surroundings.
REGION_STIFFNESS, EDGE_STIFFNESS = 2.5, 3.0
REGION_BLUR, REGION_STEPS, EDGE_STEPS, HALO_STEPS = 2.0, 12, 8, 4
REGION_SHARE = 0.25  # of the large cells' costs, in the small cells'
HALO_COST, HALO_GAP = 3.0, 2  # The gap is in small cells.
CELL_BLUR, MOMENT_BLUR, PIXEL_BLUR = 0.7, 1.5, 1.0
VARIANCE_FLOOR = (RANGE / 200) ** 2
DOUBT_BLUR, DOUBT_GAIN = 1.0, 4.0

# In pixels. Both are whole numbers of large cells.
PIXEL_REACH = 32  # of CELL_BLUR, MOMENT_BLUR and PIXEL_BLUR together
EDGE_REACH = PIXEL_REACH + (EDGE_STEPS + HALO_GAP + HALO_STEPS) * EDGE_CELL
BLOCK_CELLS = 32  # Features are made and scored in blocks of this side, which stay in cache.
MAX_TILE = 1536
TILE_VALUES = 16 << 20  # classes times pixels
BAND = 256


def reach(smoothness: float) -> int:
    """How many pixels away something can be, and still bear on a label."""
    sigma, n_steps = _region_schedule(smoothness)
    n_cells = _radius(sigma) + n_steps + _radius(CELL_BLUR) + 1
    return EDGE_REACH + n_cells * CELL + margin(MAX_SCALES)


def tile_side(n_classes: int) -> int:
    return min(MAX_TILE, math.isqrt(TILE_VALUES // n_classes) // CELL * CELL)


def label_tile(model: Model, labels: np.ndarray | None, tile: Tile) -> np.ndarray:
    """The tile's core as a map of `labels`; without those, as probabilities."""
    shape, smoothness = tile.planes.shape[2:], model.smoothness
    seen = grow(tile.core, reach(smoothness) - margin(MAX_SCALES), shape)
    costs = _measure(tile, seen, CELL, model.names, model.regions, model.kind_classes, REGION_TRUST)
    beliefs = find_regions(costs, smoothness)

    near = grow(tile.core, EDGE_REACH, shape)
    rows, columns = cells_of(within(near, seen), EDGE_CELL)

    def on_small_cells(maps: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(enlarge(maps, CELL // EDGE_CELL)[:, rows, columns])

    edge_costs = _measure(
        tile,
        near,
        EDGE_CELL,
        finest(model.names, tile.planes.shape[1]),
        model.edges,
        model.kind_classes,
        EDGE_TRUST,
    )
    edge_costs += on_small_cells(REGION_SHARE * costs)
    edge_costs /= EDGE_STIFFNESS * smoothness
    beliefs = on_small_cells(blur(beliefs, CELL_BLUR))
    relax(edge_costs, beliefs, EDGE_STEPS)
    if len(beliefs) > 2:
        edge_costs += HALO_COST * find_halos(beliefs)
        relax(edge_costs, beliefs, HALO_STEPS)
    evidence = None
    if labels is None:
        evidence = on_small_cells(_softmin(DOUBT_GAIN * blur(costs, DOUBT_BLUR)))
    return _paint(tile, near, blur(beliefs, CELL_BLUR), evidence, labels)


def class_costs(
    scores: np.ndarray, coverage: np.ndarray, kind_classes: np.ndarray, trust: float
) -> np.ndarray:
    """How far each class is behind the best, from (n_kinds, rows, columns) log-likelihoods."""
    starts = np.flatnonzero(np.diff(kind_classes, prepend=-1))
    scores = np.stack([own.max(axis=0) for own in np.split(scores, starts[1:])])
    gaps = trust * (scores.max(axis=0) - scores)
    return (coverage * gaps / (1 + gaps / MAX_COST)).astype(np.float32)


def find_regions(costs: np.ndarray, smoothness: float) -> np.ndarray:
    """Beliefs in each class, for each large cell."""
    sigma, n_steps = _region_schedule(smoothness)
    beliefs = _softmin(3 * blur(costs, sigma))
    relax(costs / (REGION_STIFFNESS * smoothness), beliefs, n_steps)
    return beliefs


def find_halos(beliefs: np.ndarray) -> np.ndarray:
    """For each class, the probability that a cell lies between two different other classes.

    Where two textures meet, their mixture or the step between them often looks like a third.
    """
    _, height, width = beliefs.shape
    padded = np.pad(beliefs, ((0, 0), (HALO_GAP,) * 2, (HALO_GAP,) * 2), "edge")
    halos = np.zeros_like(beliefs)
    for step in np.array([(0, 1), (1, 0), (1, 1), (1, -1)]) * HALO_GAP:
        here, there = (
            padded[:, top : top + height, left : left + width]
            for top, left in (HALO_GAP + step, HALO_GAP - step)
        )
        same = here * there
        np.maximum(halos, (1 - here) * (1 - there) - (same.sum(axis=0) - same), out=halos)
    return halos


def blur(maps: np.ndarray, sigma: float) -> np.ndarray:
    return convolve(maps, _gaussian(sigma))


def _region_schedule(smoothness: float) -> tuple[float, int]:
    stretch = math.sqrt(smoothness)
    return REGION_BLUR * stretch, math.ceil(REGION_STEPS * max(stretch, 1))


def _radius(sigma: float) -> int:
    return math.ceil(2.5 * sigma)


@lru_cache(maxsize=32)
def _gaussian(sigma: float) -> np.ndarray:
    taps = np.exp(-0.5 * (np.arange(-_radius(sigma), _radius(sigma) + 1) / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


def _softmin(costs: np.ndarray) -> np.ndarray:
    weights = np.exp(-costs)
    return weights / weights.sum(axis=0)


def _measure(
    tile: Tile,
    box: Box,
    side: int,
    names: np.ndarray,
    discriminant: Discriminant,
    kind_classes: np.ndarray,
    trust: float,
) -> np.ndarray:
    """`class_costs` for the cells of a box."""
    rows, columns = cells_of(box, side)
    shape = (rows.stop - rows.start, columns.stop - columns.start)
    costs = np.empty((kind_classes[-1] + 1, *shape), np.float32)
    for block in cut_boxes(shape, BLOCK_CELLS * CELL // side, CELL):
        features, coverage = cell_features(
            names, tile.planes, shift(block, rows.start, columns.start), side
        )
        # Not BLAS, whose rounding depends on the block's shape.
        scores = np.einsum("ijf,kf->kij", features, discriminant.coef)
        scores += discriminant.intercept[:, None, None]
        costs[:, block[0], block[1]] = class_costs(scores, coverage, kind_classes, trust)
    return costs


def _paint(
    tile: Tile,
    near: Box,
    beliefs: np.ndarray,
    evidence: np.ndarray | None,
    labels: np.ndarray | None,
) -> np.ndarray:
    """From the small cells of `near` to the pixels of the core, a band of rows at a time."""
    rows, columns = tile.core
    shape = (rows.stop - rows.start, columns.stop - columns.start)
    out = (
        np.empty((*shape, len(beliefs)), "f4") if labels is None else np.empty(shape, labels.dtype)
    )
    for top in range(0, shape[0], BAND):
        band = slice(rows.start + top, min(rows.start + top + BAND, rows.stop)), columns
        around = grow(band, PIXEL_REACH, tile.planes.shape[2:])
        cells = (slice(None), *cells_of(within(around, near), EDGE_CELL))
        inner = (slice(None), *within(band, around))
        sharp = _sharpen(
            np.ascontiguousarray(beliefs[cells]), kernel_planes(tile.planes, *around)[0]
        )
        best = winners(sharp)[inner[1:]]
        if labels is not None:
            out[top : top + BAND] = labels.take(best)
        elif evidence is not None:
            mixed = sharp[inner] + enlarge(np.ascontiguousarray(evidence[cells]), EDGE_CELL)[inner]
            out[top : top + BAND] = np.moveaxis(_probabilities(mixed, best), 0, -1)
    if tile.planes.hidden is not None:
        out[tile.planes.hidden[0][tile.core]] = 0
    return out


def _sharpen(beliefs: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Beliefs for each pixel. Where two regions differ in tone, their edge becomes exact."""
    sure = np.square(np.square(np.maximum(beliefs - 0.5, 0))) + 1e-9
    moments = sure[:, None] * cell_moments(planes, EDGE_CELL)
    moments = blur(moments.reshape(-1, *beliefs.shape[1:]), MOMENT_BLUR).reshape(moments.shape)
    counts = np.maximum(moments[:, :1], 1e-20)  # 0 where all is masked
    means = moments[:, 1::2] / counts
    variances = np.maximum(moments[:, 2::2] / counts - means * means, 0) + VARIANCE_FLOOR
    normals = np.stack([means, variances, np.log(variances)])
    pixels = enlarge(beliefs, EDGE_CELL)
    weigh_by_pixels(pixels, planes, normals, EDGE_CELL, MAX_COST)
    return blur(pixels, PIXEL_BLUR)


def _probabilities(mixed: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Evidence against a pixel's label casts doubt on it, but never passes it."""
    lead = np.take_along_axis(mixed, best[None], axis=0)
    np.minimum(mixed, lead * np.float32(0.999), out=mixed)
    np.put_along_axis(mixed, best[None], lead, axis=0)
    return mixed / mixed.sum(axis=0)
