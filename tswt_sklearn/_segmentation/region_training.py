"""Fit the model of `regions.py` on the marks, then again on the regions that grow from them."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array

from .._features.catalogue import MAX_SCALES
from .._features.pooling import cell_features, resolution
from .._features.sums import margin
from .._images.tiles import Tile, cells_of
from .._kernels.class_maps import winners
from .._models.discriminant import fit_discriminant
from .._models.subclasses import find_subclasses
from .background import lacks_background
from .examples import WINDOW, Example, Examples, spread
from .regions import (
    CELL,
    EDGE_CELL,
    RegionModel,
    Settings,
    bar_third_classes,
    costs_of,
    find_regions,
    finest,
    is_slope,
    slope_columns,
)

MARKED_CELLS, GROWN_CELLS = 2048, 320  # for a class: in all, and in each window that is kept whole
WHOLE_PIXELS = 6 * WINDOW**2  # of the windows that are kept whole, for regions to grow in
FIRST_SHRINKAGE, SHRINKAGE = 0.5, 0.2  # Marks alone show less of how a class varies.
LEAST_SLOPE = 0.8  # A sharp step stays under this, and a blurred one passes it.
DAB_CELLS = 4  # The mean of so few is off, so their class would lose ground without a bonus.
# The classes are wide regions if the model gives back the marks this well. Mosaics score over it,
# and micrographs under it.
LEAST_SCORE = 0.9
INSIDE = (
    5  # The square around a grown cell that must be of one class. Busy textures spill a little.
)


class _Cells(NamedTuple):
    """Cells to learn from. A row has all features of a large cell, then the finest of its parts."""

    rows: np.ndarray
    pooled: np.ndarray  # each row's mean with its neighbours
    classes: np.ndarray  # or subclasses, once those are found
    sizes: np.ndarray  # how many cells each stands for


class _Window(NamedTuple):
    """All cells of a window."""

    rows: np.ndarray
    coverage: np.ndarray
    counts: np.ndarray  # (n_classes, rows, columns): the marked pixels

    def all_counts(self) -> np.ndarray:
        """(1 + n_classes, n_cells). First come the pixels of the cells that have no mark."""
        unmarked = np.uint8(CELL**2) * ((self.coverage > 0) & ~self.counts.any(axis=0))
        return np.concatenate([[unmarked], self.counts]).reshape(-1, self.coverage.size)


class Fitted(NamedTuple):
    model: RegionModel
    suffices: bool  # whether the marks lie on wide regions
    lacks_background: bool


class _Verdict(NamedTuple):
    """What a discriminant makes of a window's cells."""

    scores: np.ndarray  # for each subclass
    costs: np.ndarray  # for each class


def train(
    examples: Examples,
    names: np.ndarray,
    n_channels: int,
    classes: np.ndarray,
    n_rounds: int,
    smoothness: float,
) -> Fitted:
    """`classes` names the classes in messages."""
    n_classes, settings = len(classes), Settings()
    has_edges = np.count_nonzero(examples.counts, axis=1) > 1
    turns = examples.turns[has_edges[examples.turns]]
    whole = turns[np.cumsum(examples.counts[turns].sum(axis=1)) <= WHOLE_PIXELS]
    budget = np.clip(4 * MARKED_CELLS // n_classes, 64, MARKED_CELLS)
    quotas = np.ceil(budget * examples.counts[:, 1:] / examples.counts[:, 1:].sum(axis=0)).astype(
        int
    )
    samples, described = zip(
        *examples.map(partial(_describe, names, quotas, whole), margin(MAX_SCALES)), strict=True
    )
    marked = _Cells(*map(np.concatenate, zip(*samples, strict=True)))
    windows = [window for window in described if window]
    del samples, described
    if not (n_marked := np.bincount(marked.classes, minlength=n_classes)).all():
        raise ValueError(
            f"Class {classes.tolist()[n_marked.argmin()]!r} has no marks on a texture: they lie on "
            "masked pixels, or on a sliver under 3 pixels wide. Mark more of it."
        )

    large, small = slice(len(names)), slice(len(names), None)
    slopes = slope_columns(names, n_channels)
    marked_slopes, centre = marked.rows[:, slopes], marked.rows.mean(axis=0)
    unit = resolution(marked.rows, np.concatenate([names, finest(names, n_channels)]), n_channels)

    def standardise(rows: np.ndarray) -> np.ndarray:
        rows -= centre
        return np.divide(rows, unit, out=np.empty(rows.shape, np.float32))

    def in_raw_units(discriminant: np.ndarray, columns: slice) -> np.ndarray:
        coef = discriminant[:, :-1] / unit[columns]
        return np.column_stack([coef, discriminant[:, -1] - coef @ centre[columns]])

    def judge(window: _Window, regions: np.ndarray) -> _Verdict:
        scores = regions[:, :-1].astype(np.float32) @ window.rows[:, large].T + regions[:, -1:]
        scores = scores.reshape(-1, *window.coverage.shape)
        slope = window.rows[:, slopes] * unit[slopes] + centre[slopes]
        on_slope = is_slope(scores, slope.reshape(*window.coverage.shape, -1), limits)
        costs = window.coverage * costs_of(settings.region_weight * scores, owners, settings)
        costs = costs.astype(np.float32)
        return _Verdict(scores, costs + bar_third_classes(costs, on_slope, settings))

    rows, pooled = standardise(marked.rows), standardise(marked.pooled)
    subclasses, owners = find_subclasses(rows[:, large], pooled[:, large], marked.classes)
    limits = np.array(
        [np.quantile(marked_slopes[subclasses == k], 0.99, axis=0) for k in range(len(owners))]
    )
    limits = np.maximum(limits, LEAST_SLOPE)
    parts = [_Cells(rows, pooled, subclasses, marked.sizes)]
    del marked
    windows = [window._replace(rows=standardise(window.rows)) for window in windows]
    growing = [window for window in windows if not window.counts.any(axis=0).all()]
    regions = _fit(parts, large, owners, FIRST_SHRINKAGE if growing else SHRINKAGE)
    n_rounds *= bool(growing)
    for done in range(n_rounds + 1):
        # Until they have grown once, small marks in a large region would pass for small things.
        if done == min(n_rounds, 1):
            confusions = np.zeros((n_classes + 1, n_classes))
            for window in windows:
                best = winners(find_regions(judge(window, regions).costs, settings, smoothness))
                for row, own in zip(confusions, window.all_counts(), strict=True):
                    row += np.bincount(best.ravel(), own, n_classes)
            if not (suffices := _worst_iou(confusions) >= LEAST_SCORE):
                break
        if done < n_rounds:
            parts[1:] = [_grow(each, judge(each, regions), owners, smoothness) for each in growing]
            regions = _fit(parts, large, owners, SHRINKAGE)
    edges = _fit(parts, small, owners, SHRINKAGE)
    discriminants = in_raw_units(regions, large), in_raw_units(edges, small)
    counts = [window.all_counts() for window in growing]
    is_lacking = bool(growing) and lacks_background([window.rows for window in growing], counts)
    return Fitted(
        RegionModel(names, *discriminants, owners, limits, settings), suffices, is_lacking
    )


def _worst_iou(confusions: np.ndarray) -> float:
    """The worst class's intersection over union. Rows count pixels by mark, unlabelled ones first.

    A class's marks stand for all of its area, however much of that is marked.
    """
    unlabelled, counts = confusions[0], confusions[1:]
    n_marked = counts.sum(axis=1)
    areas = counts * (1 + unlabelled / np.maximum(n_marked, 1))[:, None]
    unions = areas.sum(axis=0) + areas.sum(axis=1) - np.diag(areas)
    return float(np.min(np.diag(areas)[n_marked > 0] / unions[n_marked > 0], initial=1))


def _describe(
    names: np.ndarray, quotas: np.ndarray, whole: np.ndarray, example: Example
) -> tuple[_Cells, _Window | None]:
    rows, coverage = _cell_rows(example.tile, names)
    wanted = quotas[example.number]
    counts = np.zeros((len(wanted), *coverage.shape), np.uint8)
    for k in np.flatnonzero(wanted):
        counts[k] = count_in_cells(example.marks == k + 1) * (coverage > 0)
    n_marked = np.maximum(counts.sum(axis=0), 1)
    cells = []
    for own, quota in zip(counts, wanted, strict=True):
        purity = own / n_marked
        # Against the purest, so that a class of thin lines keeps some cells.
        usable = np.flatnonzero((purity > 0) & (purity >= 0.75 * purity.max()))
        cells.append(spread(usable, min(len(usable), quota)))
    at, classes = np.concatenate(cells), np.repeat(np.arange(len(cells)), list(map(len, cells)))
    sample = _Cells(rows[at], _pooling(coverage, at) @ rows, classes, np.ones(len(at)))
    return sample, _Window(rows, coverage, counts) if example.number in whole else None


def count_in_cells(is_marked: np.ndarray) -> np.ndarray:
    """The number of true pixels in each large cell."""
    height, width = is_marked.shape
    padded = np.zeros((height + -height % CELL, width + -width % CELL), np.uint8)
    padded[:height, :width] = is_marked
    rows = padded.reshape(-1, CELL, padded.shape[1]).sum(axis=1, dtype=np.uint8)
    return np.einsum("ijk->ij", rows.reshape(len(rows), -1, CELL))


def _cell_rows(tile: Tile, names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row for each large cell of the core, and their coverage as (rows, columns)."""
    cells = cells_of(tile.core, CELL)
    large, coverage = cell_features(names, tile.planes, cells, CELL)
    n = CELL // EDGE_CELL
    rows, columns = (slice(span.start * n, span.stop * n) for span in cells)
    small, weights = cell_features(
        finest(names, tile.planes.shape[1]), tile.planes, (rows, columns), EDGE_CELL
    )
    split = (len(coverage), n, coverage.shape[1], n)
    weights = weights.reshape(split) / np.maximum(coverage * n * n, 1e-9)[:, None, :, None]
    small = np.einsum("iajbf,iajb->ijf", small.reshape(*split, -1), weights.astype(np.float64))
    return np.concatenate([large, small], axis=2).reshape(coverage.size, -1), coverage


def _pooling(coverage: np.ndarray, cells: np.ndarray) -> csr_array:
    """The matrix that averages the 3×3 cells around each of `cells`, which must have coverage."""
    height, width = coverage.shape
    rows, columns = np.divmod(cells, width)
    steps = np.arange(-1, 2)
    around = (rows[:, None] + steps).clip(0, height - 1)[:, :, None] * width
    around = (around + (columns[:, None] + steps).clip(0, width - 1)[:, None]).reshape(-1, 9)
    weights = coverage.ravel()[around]
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(len(cells) + 1) * 9
    return csr_array((weights.ravel(), around.ravel(), starts), (len(cells), coverage.size))


def _fit(parts: list[_Cells], columns: slice, owners: np.ndarray, shrinkage: float) -> np.ndarray:
    """The first part is the marked cells."""
    subclasses = np.concatenate([part.classes for part in parts])
    classes = owners[subclasses]
    sizes = np.concatenate([part.sizes for part in parts])
    marked = slice(len(parts[0].classes))
    n_marked = np.bincount(classes[marked])
    totals = np.bincount(classes, sizes)
    weights = sizes / totals[classes]
    weights[marked] += 0.5 / n_marked[classes[marked]]  # So a class cannot drift from its marks.
    weights *= np.maximum(totals, 16)[classes] ** -0.3  # Small regions are the easiest to lose.
    rows = np.concatenate([part.rows[:, columns] for part in parts])
    pooled = np.concatenate([part.pooled[:, columns] for part in parts])
    # The mean of a dab is off, so until it has grown it would lose ground to a widely marked class.
    bonus = 0.5 * np.minimum(DAB_CELLS / np.bincount(classes), 1)[owners]
    return fit_discriminant(rows, pooled, subclasses, weights, shrinkage, bonus)


def _grow(window: _Window, verdict: _Verdict, owners: np.ndarray, smoothness: float) -> _Cells:
    """The unmarked cells that lie well inside a region that touches a mark of its own class."""
    (rows, coverage, counts), (scores, costs), settings = window, verdict, Settings()
    is_marked, marked = counts.any(axis=0), counts.argmax(axis=0)
    costs[:, is_marked] = (
        2 * settings.max_cost * (marked[is_marked] != np.arange(len(costs))[:, None])
    )
    best = winners(find_regions(costs, settings, smoothness))
    is_inside = ndimage.minimum_filter(best, INSIDE) == ndimage.maximum_filter(best, INSIDE)
    is_inside &= ~is_marked & (coverage > 0)

    cells, sizes = [np.empty(0, np.intp)], [np.empty(0)]
    for k in np.unique(marked[is_marked]):
        is_own = is_marked & (marked == k)
        components, _ = ndimage.label(is_own | (is_inside & (best == k)))
        grown = np.flatnonzero(np.isin(components, components[is_own]) & ~is_own)
        cells.append(spread(grown, min(len(grown), GROWN_CELLS)))
        sizes.append(np.full(len(cells[-1]), max(len(grown) / GROWN_CELLS, 1)))
    at = np.concatenate(cells)
    average = _pooling(coverage, at)
    is_possible = owners == best.ravel()[at, None]
    subclasses = np.where(is_possible, average @ scores.reshape(len(scores), -1).T, -np.inf).argmax(
        1
    )
    return _Cells(rows[at], average @ rows, subclasses, np.concatenate(sizes))
