"""The cells that training uses: a sample of the marked ones, and the surroundings of some marks.

Both have a budget, so memory does not grow with the size or the number of the images.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .._features.catalogue import MAX_SCALES
from .._features.pooling import cell_features
from .._features.sums import margin
from .._images import Planes
from .._images.tiles import Box, Place, Tile, cells_of, cut_boxes, cut_tile
from .cells import CELL, EDGE_CELL, finest
from .marks import Marks, check_class_count, count_in_cells, read_box

WINDOW = 512
MARKED_CELLS, LEAST_CELLS, MOST_CELLS = 8192, 64, 2048  # in all, and for one class
SURROUNDING_CELLS = 6 * (WINDOW // CELL) ** 2


class Window(NamedTuple):
    """A box of an image that has marks."""

    image: int
    box: Box
    labels: np.ndarray
    counts: np.ndarray  # for each label, the cells that it touches
    has_edges: bool  # false if one label touches every cell


class Task(NamedTuple):
    """What a worker needs to describe a window."""

    tile: Tile
    counts: np.ndarray  # (n_labels, rows, columns): marked pixels in each cell
    classes: np.ndarray  # the class of each label
    picks: list[np.ndarray]  # for each label, which of its cells are in the sample
    is_kept: bool  # whether the unmarked cells are wanted too


class Sample(NamedTuple):
    """Marked cells. A row has all features of a large cell, then the finest of its small ones."""

    rows: np.ndarray
    pooled: np.ndarray
    classes: np.ndarray
    purity: np.ndarray  # the class's share of the cell's marks


class Surroundings(NamedTuple):
    """All cells of a window."""

    rows: np.ndarray
    coverage: np.ndarray
    marked: np.ndarray  # each cell's class, or -1


def find_windows(marks: Marks, shapes: np.ndarray) -> tuple[list[Window], np.ndarray]:
    """Check all marks. Returns where they are, and their labels."""
    windows = []
    found: set[int] = set()
    for image, shape in enumerate(shapes.tolist()):
        own = marks.of(image, shape)
        for box in cut_boxes(shape, WINDOW, CELL):
            values, labels = read_box(own, box, image, marks.offset)
            found.update(labels.tolist())
            check_class_count(len(found))
            if len(labels):
                is_touched = _count(values, labels) > 0
                has_edges = len(labels) > 1 or not is_touched.all()
                windows.append(Window(image, box, labels, is_touched.sum(axis=(1, 2)), has_edges))
    if not found:
        raise ValueError("The marks have no labelled pixel: all are 0. Mark at least two classes.")
    if len(found) == 1:
        raise ValueError(
            "y has only one class, and at least two are needed. In marks, 0 means unlabelled: mark "
            "some background too, with a label of its own. If 0 is the background of a full mask, "
            "pass zero_is_class=True."
        )
    return windows, np.array(sorted(found))


def make_tasks(
    windows: list[Window],
    labels: np.ndarray,
    marks: Marks,
    open_image: Callable[[int], Planes],
) -> Iterator[Task]:
    """A task for each window that is needed. Other windows and images are not read."""
    totals = np.zeros(len(labels), np.int64)
    classes = [np.searchsorted(labels, window.labels) for window in windows]
    starts = []
    for window, own in zip(windows, classes, strict=True):
        starts.append(totals[own])
        totals[own] += window.counts
    quota = int(np.clip(MARKED_CELLS // len(labels), LEAST_CELLS, MOST_CELLS))
    rng = np.random.RandomState(0)
    # One cell from each of `quota` equal runs: even, and never in step with a pattern.
    chosen = [
        np.arange(total)
        if total <= quota
        else np.unique(((np.arange(quota) + rng.random_sample(quota)) * total / quota).astype(int))
        for total in totals
    ]
    kept = _choose_surroundings(windows, classes, len(labels))

    opened = -1
    for at, (window, own, start) in enumerate(zip(windows, classes, starts, strict=True)):
        picks = [
            chosen[index][slice(*np.searchsorted(chosen[index], (first, first + count)))] - first
            for index, first, count in zip(own, start, window.counts, strict=True)
        ]
        if at not in kept and not any(map(len, picks)):
            continue
        if window.image != opened:
            opened, planes = window.image, open_image(window.image)
            image_marks = marks.of(opened, planes.shape[2:])
        values, _ = read_box(image_marks, window.box, opened, marks.offset)
        if planes.hidden is not None:
            values = np.where(planes.hidden[0][window.box], 0, values)
        tile = cut_tile(planes, 0, Place(opened, planes.shape[2:], window.box), margin(MAX_SCALES))
        yield Task(tile, _count(values, window.labels), own, picks, at in kept)


def describe(names: np.ndarray, task: Task) -> tuple[Sample, Surroundings | None]:
    """Carry out a task."""
    rows, coverage = _cell_rows(task.tile, names)
    counts = task.counts * (coverage > 0)
    cells = []
    for own, picks in zip(counts, task.picks, strict=True):
        usable = np.flatnonzero(own)  # Fewer than were counted, if some are masked.
        cells.append(np.unique(usable[picks % len(usable)]) if len(usable) else usable)
    at, owners = np.concatenate(cells), np.repeat(np.arange(len(cells)), list(map(len, cells)))
    flat = counts.reshape(len(counts), -1)
    purity = flat[owners, at] / flat[:, at].sum(axis=0)
    sample = Sample(rows[at], pooling(coverage, at) @ rows, task.classes[owners], purity)
    if not task.is_kept:
        return sample, None
    marked = np.where(counts.any(axis=0), task.classes[counts.argmax(axis=0)], -1)
    return sample, Surroundings(rows, coverage, marked)


def join(samples: Iterable[Sample]) -> Sample:
    return Sample(*map(np.concatenate, zip(*samples, strict=True)))


def pooling(coverage: np.ndarray, cells: np.ndarray) -> csr_array:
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


def _count(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.stack([count_in_cells(values == label) for label in labels.tolist()])


def _choose_surroundings(windows: list[Window], classes: list[np.ndarray], n: int) -> set[int]:
    """The classes take turns to choose the window with most of their marks."""
    rankings: list[list[tuple[int, int]]] = [[] for _ in range(n)]
    for at, (window, own) in enumerate(zip(windows, classes, strict=True)):
        if window.has_edges:
            for index, count in zip(own, window.counts, strict=True):
                rankings[index].append((-count, at))
    turns = sorted((turn, at) for own in rankings for turn, (_, at) in enumerate(sorted(own)))
    kept, room = set(), SURROUNDING_CELLS
    for at in dict.fromkeys(at for _, at in turns):
        rows, columns = cells_of(windows[at].box, CELL)
        room -= (rows.stop - rows.start) * (columns.stop - columns.start)
        if room < 0:
            break
        kept.add(at)
    return kept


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
