"""The pixels that the networks learn from, and their features."""

from typing import NamedTuple

import numpy as np

from .._features.pyramid import Level, image_pyramid
from .._models.network import Network
from . import pixels
from .examples import Example, spread

N_SAMPLES, N_UNLABELLED = 32_000, 12_000


class Window(NamedTuple):
    """The sampled pixels of one window."""

    rows: np.ndarray  # in its tile
    columns: np.ndarray
    marks: np.ndarray  # 0 for unlabelled
    filters: np.ndarray
    layout: list[Level]  # the pyramid's roles, with no pixels
    texture: np.ndarray  # the whole tile's


def quotas(counts: np.ndarray) -> np.ndarray:
    """How many pixels to sample in each window: unlabelled ones, then those of each class.

    Classes are sampled by the roots of their sizes, between equal shares and their true ones.
    """
    sizes = counts.sum(axis=0)
    n_samples = min(N_SAMPLES, 4 * sizes[1:].sum() + 1000)  # A repeat drifts in its own way.
    shares = np.sqrt(sizes[1:]) / np.sqrt(sizes[1:]).sum()
    wanted = np.append(min(N_UNLABELLED, sizes[0]), np.maximum(n_samples * shares, 64))
    return np.ceil(counts * wanted / np.maximum(sizes, 1)).astype(np.intp)


def some_pixels(n_wanted: int, example: Example) -> np.ndarray:
    planes = example.tile.planes
    rows, columns = example.tile.core
    values = planes.read(rows, columns)[0].reshape(planes.shape[1], -1)
    places = (
        np.arange(values.shape[1])
        if planes.hidden is None
        else np.flatnonzero(~planes.hidden[0, rows, columns])
    )
    return values[:, spread(places, min(len(places), n_wanted))].T * np.float64(planes.unit)


def describe(
    colours: np.ndarray, names: np.ndarray, quotas: np.ndarray, example: Example
) -> Window:
    tile, flat = example.tile, example.marks.ravel()
    is_visible = True if tile.planes.hidden is None else ~tile.planes.hidden[0][tile.core].ravel()
    wanted = quotas[example.number]
    places = np.concatenate(
        [
            spread(np.flatnonzero((flat == k) & is_visible), wanted[k])
            for k in np.flatnonzero(wanted)
        ]
    )
    rows, columns = np.divmod(places, example.marks.shape[1])
    rows, columns = rows + tile.core[0].start, columns + tile.core[1].start
    planes = pixels.standard_planes(tile.planes, colours)
    levels = image_pyramid(planes)
    filters, texture = pixels.sample(levels, rows, columns), pixels.texture_maps(planes, names)
    return Window(rows, columns, flat[places], filters, _emptied(levels), texture)


def describe_context(
    colours: np.ndarray,
    textures: np.ndarray,
    held_out: list[Network],
    contexts: np.ndarray,
    jobs: list[tuple[Window, np.ndarray]],
    example: Example,
) -> tuple[np.ndarray, list[Level]]:
    window, halves = jobs[example.number]
    planes = pixels.standard_planes(example.tile.planes, colours)
    levels = pixels.with_texture(image_pyramid(planes), window.texture, textures)
    rows, columns = window.rows, window.columns
    out, whole = np.empty(0), (slice(0, planes.shape[1]), slice(0, planes.shape[2]))
    for half in np.unique(halves) if len(halves) else [0]:
        context = pixels.context_pyramid(pixels.apply(held_out[half], levels, whole), contexts)
        found = pixels.sample(context, rows[halves == half], columns[halves == half])
        out = out if out.ndim == 2 else np.empty((len(rows), found.shape[1]), np.float32)
        out[halves == half] = found
    return out, _emptied(context)


def _emptied(levels: list[Level]) -> list[Level]:
    return [Level(level.maps[:0].copy(), level.roles) for level in levels]
