"""Parts of images that can travel to workers, and the features of their cells."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from .._images import Planes
from .._texture import cell_sums, find_columns, statistics

CELL = 8  # Regions are found on cells of this side,
EDGE_CELL = 4  # and their edges on these.

Box = tuple[slice, slice]
_WHOLE = slice(None)


class Tile(Planes):
    """A `box` of one image, with the pixels around it, which reads as if it were an image.

    It keeps the whole image's statistics, so that its features are the whole image's to the bit.
    `core` is where the box lies in it. The box's corner and `halo` are multiples of `CELL`.
    """

    def __init__(self, planes: Planes, image: int, box: Box, halo: int) -> None:
        around = grow(box, halo, planes.shape[2:])
        self.core = within(box, around)
        if planes.shape[0] == 1:
            self._pixels = planes.read(*around)
        else:  # A batch is small, and has been read already.
            self._pixels = planes.read()[image : image + 1, :, around[0], around[1]]
        self.shape, self.unit = self._pixels.shape, planes.unit
        self.statistics = planes.statistics[image : image + 1]
        self.hidden = None if planes.hidden is None else planes.hidden[image][around][None]

    def read(self, rows: slice = _WHOLE, columns: slice = _WHOLE) -> np.ndarray:
        window = np.ascontiguousarray(self._pixels[:, :, rows, columns])
        window.flags.writeable = False
        return window


def cut_tiles(shape: tuple[int, ...], side: int) -> Iterator[Box]:
    """Boxes of nearly one size that cover a shape. None is longer than `side`, in whole cells."""
    spans = []
    for length in shape:
        n_cells = -(-length // CELL)
        step = -(-n_cells // -(-n_cells // (side // CELL))) * CELL
        spans.append([slice(at, min(at + step, length)) for at in range(0, length, step)])
    return product(spans[0], spans[1])


def grow(box: Box, by: int, shape: tuple[int, ...]) -> Box:
    rows, columns = (
        slice(max(span.start - by, 0), min(span.stop + by, length))
        for span, length in zip(box, shape, strict=True)
    )
    return rows, columns


def within(box: Box, outer: Box) -> Box:
    """`box` in the coordinates of `outer`."""
    return shift(box, -outer[0].start, -outer[1].start)


def shift(box: Box, down: int, right: int) -> Box:
    rows, columns = box
    return (
        slice(rows.start + down, rows.stop + down),
        slice(columns.start + right, columns.stop + right),
    )


def cells_of(box: Box, side: int) -> Box:
    rows, columns = (slice(span.start // side, -(-span.stop // side)) for span in box)
    return rows, columns


def cell_features(
    tile: Tile, cells: Box, side: int, names: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Features as (rows, columns, n_names), and the share of each cell that they have seen."""
    n_scales, columns = find_columns(names, tile.shape[1])
    edges = (np.arange(span.start, span.stop + 1) * side for span in cells)
    sums = cell_sums(tile, next(edges), next(edges), n_scales)
    features = statistics(sums, tile).reshape(*sums.shape[1:3], -1)
    if not np.array_equal(columns, np.arange(features.shape[2])):
        features = features.take(columns, axis=2)
    return features, sums[0, :, :, 0, 0] / side**2


def finest(names: np.ndarray) -> np.ndarray:
    """The features that look only at a pixel's neighbours, and so can place an edge."""
    return names[np.char.startswith(names, "s0_")]
