"""A task on windows, run over whole images a tile at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .._images import Planes
from .._images.tiles import Box, Place, Tile, cells_of, grow, map_tiles, within
from .._kernels.filter_bank import CELL
from .cells import Window, read_window
from .grids import WINDOW_STEP, cell_places

SIDE = 1536
LATTICE = WINDOW_STEP * CELL
HALO = 256  # Half the surroundings, a step between them, the filters' reach and the smoothing.
SMOOTHING = 12  # The cells of that halo in which the cues themselves are needed.

Task = Callable[[Window, Box, Place], np.ndarray]  # It answers for that box of cells.


class Scanned(NamedTuple):
    """What a task gave for each cell of one image."""

    cells: np.ndarray  # (rows, columns, ...)
    shape: tuple[int, ...]
    hidden: np.ndarray | None


def window_at(
    mixing: np.ndarray, crop: Planes, corner: Iterable[int], shape: Iterable[int]
) -> Window:
    """A crop that starts at this corner of an image of this shape."""
    rows, columns = (
        cell_places(start, start + length, side)
        for start, length, side in zip(corner, crop.shape[2:], shape, strict=True)
    )
    return read_window(mixing, crop, rows, columns)


def scan(
    task: Task, mixing: np.ndarray, batches: Iterable[Planes], n_jobs: int | None, verbose: bool
) -> Iterator[Scanned]:
    """Each image's result, as soon as its last tile is done."""
    masks: deque[np.ndarray | None] = deque()

    def noting_masks() -> Iterator[Planes]:
        for planes in batches:
            masks.extend([None] * planes.shape[0] if planes.hidden is None else planes.hidden)
            yield planes

    run, sizes = partial(_run, task, mixing), {"side": SIDE, "halo": HALO, "lattice": LATTICE}
    tiles = map_tiles(run, noting_masks(), **sizes, n_jobs=n_jobs, verbose=verbose)
    for (_, shape, box), result in tiles:
        if box[0].start == box[1].start == 0:
            cells = np.empty((*(-(-side // CELL) for side in shape), *result.shape[2:]), np.float32)
        cells[cells_of(box, CELL)] = result
        if (box[0].stop, box[1].stop) == shape:
            yield Scanned(cells, shape, masks.popleft())


def _run(task: Task, mixing: np.ndarray, tile: Tile) -> np.ndarray:
    planes, core, place = tile
    corner = (span.start - inner.start for span, inner in zip(place.box, core, strict=True))
    window, cells = window_at(mixing, planes, corner, place.shape), cells_of(core, CELL)
    around = grow(cells, SMOOTHING, window.visible.shape)
    return task(window, around, place)[within(cells, around)]
