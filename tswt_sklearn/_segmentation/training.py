"""Fit on the marks, then again on the regions that grow from them."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .._features.pooling import resolution
from .._kernels.class_maps import winners
from .cells import finest
from .discriminant import Discriminant, Model, find_kinds, fit_discriminant
from .examples import Sample, Surroundings, join, pooling
from .labelling import MAX_COST, REGION_TRUST, class_costs, find_regions

FIRST_SHRINKAGE, SHRINKAGE = 0.5, 0.2
LEAST_PURITY = 0.75  # of the best in the class, so that a class of thin lines keeps some cells
MARKS_WEIGHT = 0.5  # beside 1 for the grown cells, so that a class cannot drift from its marks
INSIDE = 5  # The square around a cell that must be of one class. Busy textures spill a little.
GROWN_CELLS = 320  # for a class, in a window
SMALL_CLASS_POWER = 0.3
IMBALANCE, ALLOWANCE = np.log([3, 24]), 0.5  # The allowance rises over these ratios of cells.
LEAST_SMOOTHNESS = 0.25
LOST_MARKS = 0.1  # The share of a class's marks that smoothing may cost.


class _Cells(NamedTuple):
    """Cells to learn from."""

    rows: np.ndarray
    pooled: np.ndarray
    kinds: np.ndarray
    sizes: np.ndarray  # how many cells each stands for


def train(
    described: Iterable[tuple[Sample, Surroundings | None]],
    names: np.ndarray,
    n_channels: int,
    classes: np.ndarray,
    n_rounds: int,
    smoothness: float | None,
) -> Model:
    """`classes` names the classes in messages. A `smoothness` of None is chosen here."""
    samples, windows = [], []
    for sample, window in described:
        samples.append(sample)
        windows += [] if window is None else [window]
    sample = join(samples)
    del samples
    purest = np.zeros(len(classes))
    np.maximum.at(purest, sample.classes, sample.purity)
    if not purest.all():
        raise ValueError(
            f"Class {classes.tolist()[purest.argmin()]!r} has no marks on a texture: they lie on "
            "masked pixels, or on a sliver under 3 pixels wide. Mark more of it."
        )
    is_pure = sample.purity >= LEAST_PURITY * purest[sample.classes]

    large, small = slice(len(names)), slice(len(names), None)
    centre = sample.rows.mean(axis=0)
    unit = resolution(sample.rows, np.concatenate([names, finest(names, n_channels)]), n_channels)

    def standardise(rows: np.ndarray) -> np.ndarray:
        rows -= centre
        return np.divide(rows, unit, out=np.empty(rows.shape, np.float32))

    rows, pooled = standardise(sample.rows)[is_pure], standardise(sample.pooled)[is_pure]
    kinds, kind_classes = find_kinds(rows[:, large], pooled[:, large], sample.classes[is_pure])
    del sample
    windows = [window._replace(rows=standardise(window.rows)) for window in windows]

    parts = [_Cells(rows, pooled, kinds, np.ones(len(rows)))]
    regions = _fit(parts, large, kind_classes, FIRST_SHRINKAGE if windows else SHRINKAGE)

    def learn_again(regions: Discriminant, smoothness: float) -> Discriminant:
        parts[1:] = [_grow(window, regions, kind_classes, smoothness) for window in windows]
        return _fit(parts, large, kind_classes, SHRINKAGE)

    n_rounds *= bool(windows)
    # The choice waits for one round, or small marks in a large region would pass for small things.
    if n_rounds:
        regions = learn_again(regions, smoothness or 1.0)
    smoothness = smoothness or _choose_smoothness(windows, regions, kind_classes)
    for _ in range(n_rounds - 1):
        regions = learn_again(regions, smoothness)
    edges = _fit(parts, small, kind_classes, SHRINKAGE)
    return Model(
        names,
        regions.for_raw(centre[large], unit[large]),
        edges.for_raw(centre[small], unit[small]),
        kind_classes,
        smoothness,
    )


def _fit(
    parts: list[_Cells], columns: slice, kind_classes: np.ndarray, shrinkage: float
) -> Discriminant:
    """The first part is the marked cells."""
    kinds = np.concatenate([part.kinds for part in parts])
    sizes = np.concatenate([part.sizes for part in parts])
    classes, marked = kind_classes[kinds], slice(len(parts[0].kinds))
    n_marked, n_cells = np.bincount(classes[marked]), np.bincount(classes)
    totals = np.bincount(classes, sizes)
    weights = sizes / totals[classes]
    weights[marked] += MARKS_WEIGHT / n_marked[classes[marked]]
    # Small regions are the easiest to lose, so their noise counts for more.
    weights *= np.maximum(totals, 16)[classes] ** -SMALL_CLASS_POWER
    rows = np.concatenate([part.rows[:, columns] for part in parts])
    pooled = np.concatenate([part.pooled[:, columns] for part in parts])
    # The mean of a dab is off, so until it has grown it would lose ground to a widely marked class.
    imbalance = np.minimum(n_marked.max() / n_marked, n_cells.max() / n_cells)
    allowances = np.interp(np.log(imbalance), IMBALANCE, (0, ALLOWANCE))[kind_classes]
    return fit_discriminant(rows, pooled, kinds, weights, shrinkage, allowances)


def _score(
    window: Surroundings, regions: Discriminant, kind_classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Log-likelihoods as (n_cells, n_kinds), and costs as (n_classes, rows, columns)."""
    scores = window.rows[:, : regions.coef.shape[1]] @ regions.coef.T.astype(np.float32)
    scores += regions.intercept
    maps = np.ascontiguousarray(scores.T).reshape(-1, *window.coverage.shape)
    return scores, class_costs(maps, window.coverage, kind_classes, REGION_TRUST)


def _choose_smoothness(
    windows: list[Surroundings], regions: Discriminant, kind_classes: np.ndarray
) -> float:
    """Marks on small things ask for small things: take half of the most that keeps them.

    Half, because the discriminant is surer of the marked regions than of their unmarked likes.
    """
    if not windows:
        return 1.0
    costs = [_score(window, regions, kind_classes)[1] for window in windows]
    marked = np.concatenate([window.marked.ravel() for window in windows])
    n_marked = np.bincount(marked[marked >= 0], minlength=kind_classes[-1] + 1)

    @cache
    def n_kept(smoothness: float) -> np.ndarray:
        maps = [winners(find_regions(each, smoothness)).ravel() for each in costs]
        return np.bincount(marked[marked == np.concatenate(maps)], minlength=len(n_marked))

    for smoothness in (1.0, 0.5):
        enough = n_kept(2 * smoothness) + LOST_MARKS * n_marked
        if (enough >= n_marked).all() or (enough >= n_kept(LEAST_SMOOTHNESS)).all():
            return smoothness
    return LEAST_SMOOTHNESS


def _grow(
    window: Surroundings, regions: Discriminant, kind_classes: np.ndarray, smoothness: float
) -> _Cells:
    """The unmarked cells that lie well inside a region that touches a mark of its own class."""
    rows, coverage, marked = window
    scores, costs = _score(window, regions, kind_classes)
    is_marked = marked >= 0
    costs[:, is_marked] = 2 * MAX_COST * (marked[is_marked] != np.arange(len(costs))[:, None])
    best = winners(find_regions(costs, smoothness))
    is_inside = ndimage.minimum_filter(best, INSIDE) == ndimage.maximum_filter(best, INSIDE)
    is_inside &= ~is_marked & (coverage > 0)

    cells, sizes = [np.empty(0, np.intp)], [np.empty(0)]
    for index in np.unique(marked[is_marked]):
        is_own = marked == index
        components, _ = ndimage.label(is_own | (is_inside & (best == index)))
        grown = np.flatnonzero(np.isin(components, components[is_own]) & ~is_own)
        n_kept = min(len(grown), GROWN_CELLS)
        cells.append(grown[np.arange(n_kept) * len(grown) // max(n_kept, 1)])
        sizes.append(np.full(n_kept, len(grown) / max(n_kept, 1)))
    at = np.concatenate(cells)
    average = pooling(coverage, at)
    is_possible = kind_classes == best.ravel()[at, None]
    kinds = np.where(is_possible, average @ scores, -np.inf).argmax(axis=1)
    return _Cells(rows[at], average @ rows, kinds, np.concatenate(sizes))
