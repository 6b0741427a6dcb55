"""Large images in tiles with halos: boxes, the parallel loop, and stitching."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, product
from math import ceil
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from .._utils.parallel import count_workers, map_in_order
from .planes import Planes

Box = tuple[slice, slice]


class Place(NamedTuple):
    """Where a tile's core belongs."""

    image: int
    shape: tuple[int, ...]  # of that image
    box: Box


class Tile(NamedTuple):
    """A part of one image, with the pixels around it."""

    planes: Planes
    core: Box  # where the part lies in `planes`
    place: Place


def cut_boxes(shape: tuple[int, ...], side: int, lattice: int = 1) -> Iterator[Box]:
    """Boxes of nearly one size that cover a shape, with corners on multiples of `lattice`."""
    spans = []
    for length in shape:
        n_cells = ceil(length / lattice)
        n_boxes = ceil(n_cells / (side // lattice))
        step = ceil(n_cells / n_boxes) * lattice
        spans.append([slice(at, min(at + step, length)) for at in range(0, length, step)])
    return product(spans[0], spans[1])


def grow(box: Box, halo: int, shape: tuple[int, ...], lattice: int = 1) -> Box:
    """`box` with a halo, inside `shape`. Its corner moves out to a multiple of `lattice`."""
    rows, columns = (
        slice(max(span.start - halo, 0) // lattice * lattice, min(span.stop + halo, length))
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
    """The cells of that side which a box of pixels touches."""
    rows, columns = (slice(span.start // side, ceil(span.stop / side)) for span in box)
    return rows, columns


def cut_tile(planes: Planes, at: int, place: Place, halo: int, lattice: int = 1) -> Tile:
    """`at` is the image's place in `planes`."""
    around = grow(place.box, halo, planes.shape[2:], lattice)
    return Tile(planes.crop(at, *around), within(place.box, around), place)


def map_tiles(
    task: Callable[[Tile], np.ndarray],
    batches: Iterable[Planes],
    *,
    side: int,
    halo: int,
    lattice: int,
    n_jobs: int | None,
    verbose: bool,
) -> Iterator[tuple[Place, np.ndarray]]:
    """Each tile's place, and what `task` gives for its core, in order.

    There are no seams if `task` looks no farther than `halo`, and treats pixels alike that are a
    multiple of `lattice` apart.
    """
    places: deque[Place] = deque()

    def tiles() -> Iterator[Tile]:
        singles = ((planes, at) for planes in batches for at in range(planes.shape[0]))
        for image, (planes, at) in enumerate(singles):
            for box in cut_boxes(planes.shape[2:], side, lattice):
                places.append(Place(image, planes.shape[2:], box))
                yield cut_tile(planes, at, places[-1], halo, lattice)

    tasks = tiles()
    first = list(islice(tasks, count_workers(n_jobs, 1 << 30)))  # No more workers than tiles.
    results = map_in_order(task, chain(first, tasks), len(first))
    for result in tqdm(results, unit="tile") if verbose else results:
        yield places.popleft(), result


def stitch(tiles: Iterable[tuple[Place, np.ndarray]]) -> np.ndarray | list[np.ndarray]:
    """A map for each image: one array if they have one size, and a list if not."""
    maps: list[np.ndarray] = []
    for (image, shape, box), result in tiles:
        if image == len(maps):
            maps.append(np.empty((*shape, *result.shape[2:]), result.dtype))
        maps[image][box] = result
    if len({each.shape for each in maps}) > 1:
        return maps
    if len(maps) == 1:
        return maps[0][None]
    stack = np.empty((len(maps), *maps[0].shape), maps[0].dtype)
    while maps:  # One at a time, so that the output is never in memory twice.
        stack[len(maps)] = maps.pop()
    return stack
