"""The windows that training uses. They have a budget, so neither time nor memory grows past it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from .._features.pyramid import LATTICE
from .._images import Planes
from .._images.tiles import Place, Tile, cut_boxes, cut_tile
from .._utils.parallel import count_workers, map_in_order
from .marks import Marks, check_class_count, read_box

WINDOW = 512
MAX_PIXELS = 24 * WINDOW**2


class Example(NamedTuple):
    """A window that has marks."""

    number: int
    tile: Tile
    marks: np.ndarray  # uint8, of the tile's core: 0 for unlabelled, and classes from 1


class Examples:
    """All marks are checked and counted, and then some windows are chosen.

    Attributes
    ----------
    labels : the values in the marks, ascending
    totals : (1 + n_classes,), the unlabelled pixels and each class's, in all windows with marks
    counts : (n_chosen, 1 + n_classes), the same in each chosen window
    turns : the chosen windows' indices, in an order in which the classes take turns
    """

    def __init__(
        self,
        marks: Marks,
        shapes: np.ndarray,
        open_image: Callable[[int], Planes],
        n_jobs: int | None,
        verbose: bool,
    ) -> None:
        self._marks, self._open_image = marks, open_image
        self._n_jobs, self._verbose = n_jobs, verbose
        places, self.labels, counts = _find_windows(marks, shapes)
        chosen = _choose_windows(counts)
        in_order = np.sort(chosen)
        self._places = [places[at] for at in in_order]
        self.totals, self.counts = counts.sum(axis=0), counts[in_order]
        self.turns = np.searchsorted(in_order, chosen)

    def map(self, task: Callable[[Example], Any], halo: int) -> Iterator[Any]:
        """`task` of each chosen window, in the workers. Other windows and images are not read."""
        n_windows = len(self._places)
        results = map_in_order(task, self._read(halo), count_workers(self._n_jobs, n_windows))
        return iter(tqdm(results, total=n_windows, unit="window")) if self._verbose else results

    def _read(self, halo: int) -> Iterator[Example]:
        opened = -1
        for index, place in enumerate(self._places):
            if place.image != opened:
                opened, planes = place.image, self._open_image(place.image)
                image_marks = self._marks.of(opened, place.shape)
            values, labels = read_box(image_marks, place.box, opened, self._marks.offset)
            marks = np.zeros(values.shape, np.uint8)
            for label in labels.tolist():
                marks += (values == label) * np.uint8(np.searchsorted(self.labels, label) + 1)
            if planes.hidden is not None:
                marks[planes.hidden[0][place.box]] = 0
            yield Example(index, cut_tile(planes, 0, place, halo, LATTICE), marks)


def spread(places: np.ndarray, n_wanted: int) -> np.ndarray:
    """One from each of `n_wanted` equal runs: even, and never in step with a pattern."""
    steps = np.arange(n_wanted) + np.random.default_rng(len(places)).random(n_wanted)
    return places[(steps * len(places) / n_wanted).astype(np.intp)] if len(places) else places


def _find_windows(marks: Marks, shapes: np.ndarray) -> tuple[list[Place], np.ndarray, np.ndarray]:
    places, sizes = [], []
    found: set[int] = set()
    for image, shape in enumerate(shapes.tolist()):
        own = marks.of(image, shape)
        for box in cut_boxes(shape, WINDOW, LATTICE):
            values, labels = read_box(own, box, image, marks.offset)
            found.update(labels.tolist())
            check_class_count(len(found))
            if len(labels):
                places.append(Place(image, shape, box))
                sizes.append({k: np.count_nonzero(values == k) for k in (0, *labels.tolist())})
    if not found:
        raise ValueError("The marks have no labelled pixel: all are 0. Mark at least two classes.")
    if len(found) == 1:
        raise ValueError(
            "y has only one class, and at least two are needed. In marks, 0 means unlabelled: mark "
            "some background too, with a label of its own. If 0 is the background of a full mask, "
            "pass zero_is_class=True."
        )
    columns = [0, *sorted(found)]
    counts = np.array([[size.get(label, 0) for label in columns] for size in sizes], np.int32)
    return places, np.array(columns[1:]), counts.astype(np.int64)


def _choose_windows(counts: np.ndarray) -> np.ndarray:
    """The classes take turns to draw a window, by its share of their marks. Each gets one."""
    waits = np.random.default_rng(0).exponential(size=(len(counts), 1)) / (counts[:, 1:] + 1e-9)
    draws = np.argsort(waits, axis=0)
    has_class = np.take_along_axis(counts[:, 1:], draws, axis=0) > 0
    order = np.array(list(dict.fromkeys(draws[has_class].tolist())))
    n_affordable = np.searchsorted(np.cumsum(counts[order].sum(axis=1)), MAX_PIXELS, side="right")
    return order[: max(int(n_affordable), len(set(draws[0])))]
