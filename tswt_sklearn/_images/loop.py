"""The loop that describes images batch by batch, in the workers, and gathers the rows."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from .._utils.parallel import count_workers, map_in_order
from .collection import Images
from .planes import Channels, Planes
from .scales import Scale, check_fitted_scale, scale_of

Describe = Callable[[Planes], np.ndarray]

BLOCK = 256


class Described(NamedTuple):
    """A batch's rows, and what `fit` has to know of its images."""

    rows: np.ndarray
    n_channels: int
    scale: Scale | None
    first_name: str


def described(
    images: Images,
    describe: Describe | None,
    n_channels: Channels,
    fitted: Scale | None,
    n_jobs: int | None,
    verbose: bool,
) -> Iterator[Described]:
    n_workers = count_workers(n_jobs, len(images))
    task = partial(_describe_part, describe, n_channels, fitted)
    batches = chain.from_iterable(map_in_order(task, images.parts(n_workers), n_workers))
    return _with_progress(batches, len(images)) if verbose else batches


def checked_planes(part: Images, n_channels: Channels, fitted: Scale | None) -> Iterator[Planes]:
    for batch in part.batches():
        planes = Planes(batch, n_channels)
        if fitted is not None:
            check_fitted_scale(planes, fitted)
        yield planes


def join(blocks: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    """Concatenate without holding all the blocks at once."""
    out, done = np.empty(0), 0
    for rows in blocks:
        if len(rows) == n_rows:
            out = rows
        else:
            out = out if done else np.empty((n_rows, *rows.shape[1:]), rows.dtype)
            out[done : done + len(rows)] = rows
        done += len(rows)
    return out


def regroup(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The same rows, `BLOCK` at a time, however the workers divided them."""
    pending: list[np.ndarray] = []
    room = BLOCK
    for rows in blocks:
        while len(rows) >= room:
            yield np.concatenate([*pending, rows[:room]])
            pending, rows, room = [], rows[room:], BLOCK
        pending.append(rows)
        room -= len(rows)
    if room < BLOCK:
        yield np.concatenate(pending)


def _describe_part(
    describe: Describe | None, n_channels: Channels, fitted: Scale | None, part: Images
) -> list[Described]:
    results = []
    for planes in checked_planes(part, n_channels, fitted):
        rows = describe(planes) if describe else np.empty((planes.shape[0], 0))
        scale = None if fitted else scale_of(planes)
        results.append(Described(rows, planes.shape[1], scale, planes.name()))
    return results


def _with_progress(batches: Iterable[Described], n_images: int) -> Iterator[Described]:
    with tqdm(total=n_images, unit="image") as bar:
        for batch in batches:
            bar.update(len(batch.rows))
            yield batch
