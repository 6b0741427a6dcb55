"""Parts that lie alike in each image: a cell is compared with the good ones at its place."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from .._images import Planes
from .._images.tiles import Box, Place
from .._kernels.filter_bank import CELL
from .._kernels.nearest import GROUP, nearest_at_place
from .cells import N_EXTRA_FEATURES, Cells, Describer, Window
from .grids import WINDOW_STEP, Averaging, bells, cell_places, nearest_cells
from .tiling import scan

# The size of the stored descriptions trades detail against time, and the size of a model file.
DEPTH, MAX_IMAGES = 16, 32
USUAL_CELLS, MAX_CELLS = 4096, 32_768
LEAST_GAIN = 0.7  # There is a layout if distances at one place are below this share of others.
N_TRIED, SHIFTS = 6, (0, 0.29, 0.43)  # On how many images that is measured, and where.


class Layout(NamedTuple):
    """Short descriptions of the good parts."""

    projection: np.ndarray  # (depth, d), from features to short descriptions
    step: int  # The cells of a large image are merged, so many each way. It may then shift more.
    shape: np.ndarray  # the usual height and width in pixels
    bank: np.ndarray  # (rows, columns, depth, a multiple of `GROUP` images)
    groups: np.ndarray  # Images with one number are repeats of each other.
    usual: float = 1.0  # a good cell's squared distance
    tolerance: float = 0.15  # An image of the part may be this much larger or smaller.

    def suits(self, shape: Sequence[int]) -> bool:
        return bool((np.abs(shape - self.shape) <= self.tolerance * self.shape).all())

    def distance(self, cells: Cells, window: Window, without: int) -> np.ndarray:
        """The logarithm of each cell's squared distance to the nearest good one at its place."""
        merging = _merging(window.visible, self.step)
        short = merging.reduce(_project(self.projection, cells))
        rows, columns = window.rows[:: self.step], window.columns[:: self.step]
        squares = self.squares(short.transpose(1, 2, 0), rows, columns, without)
        return merging.expand(np.log1p(squares / np.float32(self.usual)))

    def squares(
        self, short: np.ndarray, rows: np.ndarray, columns: np.ndarray, without: int
    ) -> np.ndarray:
        places = map(nearest_cells, (rows, columns), self.bank.shape)
        costs = np.where(self.groups == without, np.inf, 0).astype(np.float32)
        return nearest_at_place(np.ascontiguousarray(short), self.bank, *places, costs)


def fit_layout(
    mixing: np.ndarray,
    describer: Describer,
    features: np.ndarray,
    images: Iterable[Planes],
    shapes: np.ndarray,
    groups: np.ndarray,
    n_jobs: int | None,
) -> Layout | None:
    """The layout, if the images are more alike at the same place than elsewhere."""
    shape = np.median(shapes, axis=0).astype(np.int64)
    n_cells = shape.prod() / CELL**2
    step = next((step for step in (1, 2) if n_cells / step**2 <= USUAL_CELLS), WINDOW_STEP)
    layout = Layout(_fit_projection(features), step, shape, np.empty(0), groups)
    suited = np.flatnonzero([layout.suits(each) for each in shapes])
    kept = suited[:MAX_IMAGES]
    if (
        2 * len(suited) <= len(shapes)
        or len(set(groups[kept])) < 2
        or n_cells > MAX_CELLS * step**2
    ):
        return None

    rows, columns = (cell_places(0, side, side)[::step] for side in shape)
    chosen = (planes for at, planes in zip(range(kept[-1] + 1), images, strict=False) if at in kept)
    shorts = []
    for part in scan(
        partial(_shorten, describer, layout.projection), mixing, chosen, n_jobs, False
    ):
        merging = _merging(np.ones(part.cells.shape[:2], np.float32), step)
        short = merging.reduce(part.cells.transpose(2, 0, 1)).transpose(1, 2, 0)
        shorts.append(short[np.ix_(*map(nearest_cells, (rows, columns), short.shape))])
    order = np.arange(-(-len(kept) // GROUP) * GROUP) % len(kept)
    bank = np.ascontiguousarray(np.stack([shorts[at] for at in order], axis=3))
    layout = layout._replace(bank=bank, groups=groups[kept[order]])

    tried = list(zip(shorts[:N_TRIED], groups[kept], strict=False))
    here, *elsewhere = (_shifted(layout, tried, rows, columns, shift) for shift in SHIFTS)
    if here.sum() >= LEAST_GAIN * min(each.sum() for each in elsewhere):
        return None
    return layout._replace(usual=float(max(np.median(here), 0.01 * here.mean(), 1e-3)))


def _shifted(
    layout: Layout,
    images: Sequence[tuple[np.ndarray, int]],
    rows: np.ndarray,
    columns: np.ndarray,
    shift: float,
) -> np.ndarray:
    """Squared distances to other images, shifted. Borders are left out: any two are alike."""
    inner = slice(2, -2)
    down, across = (np.roll(at[inner], int(shift * len(at[inner]))) for at in (rows, columns))
    return np.array(
        [layout.squares(short[inner, inner], down, across, own) for short, own in images]
    )


def _fit_projection(features: np.ndarray) -> np.ndarray:
    """The principal axes of (d, n) features, standardised."""
    spread = features.std(axis=1) + 1e-3
    covariance = np.cov(features / spread[:, None], bias=True)
    axes = eigh(covariance, subset_by_index=(len(spread) - DEPTH, len(spread) - 1))[1]
    return (axes.T / spread).astype(np.float32)


def _merging(visible: np.ndarray, step: int) -> Averaging:
    return Averaging(bells, visible, 0.35 * step, step)


def _project(projection: np.ndarray, cells: Cells) -> np.ndarray:
    return np.tensordot(projection, cells.features[:-N_EXTRA_FEATURES], 1)


def _shorten(
    describer: Describer, projection: np.ndarray, window: Window, box: Box, _: Place
) -> np.ndarray:
    return _project(projection, describer.describe(window, box)).transpose(1, 2, 0)
