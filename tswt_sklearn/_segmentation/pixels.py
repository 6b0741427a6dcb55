"""The model for fine structure: a small network labels each pixel, and a second one sees its map.

Every step has a bounded reach, so a tile with its halo gives what the whole image would.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from .._features import pyramid
from .._features.catalogue import find_columns
from .._features.pooling import features_of
from .._features.pyramid import (
    LATTICE,
    TEXTURE,
    Level,
    blur,
    blur_radius,
    image_pyramid,
    probability_pyramid,
    softmax,
)
from .._features.sums import TILE, cell_sums
from .._images import Planes
from .._images.collection import Batch
from .._images.tiles import Box, Tile, cells_of, cut_boxes, grow, within
from .._kernels.class_maps import winners
from .._kernels.filters import halve, interpolate
from .._kernels.layers import mix
from .._models.network import Network
from .labeller import Labeller

FIRST_REACH = pyramid.REACH + pyramid.FILL_REACH
LIMIT = 512  # Planes are clipped at this many standard deviations, which keeps powers finite.
TILE_VALUES = 130 << 20  # maps times pixels, in a tile with its halo

_NO_MAPS, _NO_HEAD = np.empty((0, 0, 0), np.float32), np.empty((0, 0), np.float32)


class PixelModel(NamedTuple):
    """Arrays only. The last column of a matrix is added to the product with the others."""

    names: np.ndarray  # of the texture features
    colours: np.ndarray  # (n_planes, n_channels + 1): from channels to standardised planes
    textures: np.ndarray  # (n_components, n_names + 1): from texture features to components
    first_hidden: np.ndarray
    first_output: np.ndarray
    second_hidden: np.ndarray
    second_output: np.ndarray
    contexts: np.ndarray  # the classes whose maps the second network sees
    votes: np.ndarray  # (2,): the weight of each network
    offsets: np.ndarray  # (n_classes,): from the class shares of training to the real ones


def labeller(model: PixelModel, smoothness: float, labels: np.ndarray | None) -> Labeller:
    """The second network has learnt how much to smooth. A `smoothness` over 1 adds a blur."""
    sigma = 2 * max(smoothness - 1, 0)
    reach = FIRST_REACH + pyramid.REACH + blur_radius(sigma)
    n_maps = 25 + 12 * len(model.colours) + 3 * len(model.offsets)
    side = max(math.isqrt(TILE_VALUES // n_maps) - 2 * reach, 512) // LATTICE * LATTICE
    return Labeller(partial(_label_tile, model, sigma, labels), side, reach)


def _label_tile(
    model: PixelModel, sigma: float, labels: np.ndarray | None, tile: Tile
) -> np.ndarray:
    """The tile's core as a map of `labels`; without those, as probabilities."""
    near = grow(tile.core, pyramid.REACH + blur_radius(sigma), tile.planes.shape[2:], LATTICE)
    planes = standard_planes(tile.planes, model.colours)
    levels = with_texture(image_pyramid(planes), texture_maps(planes, model.names), model.textures)
    first = apply(Network(model.first_hidden, model.first_output), levels, near)
    del planes, levels
    second = Network(model.second_hidden, model.second_output)
    blurred = grow(tile.core, blur_radius(sigma), tile.planes.shape[2:])
    log_odds = apply(second, context_pyramid(first, model.contexts), within(blurred, near))
    first_vote, second_vote = model.votes.tolist()
    log_odds *= second_vote
    log_odds += first_vote * _crop(first, within(blurred, near))
    log_odds = _crop(blur(log_odds, sigma), within(tile.core, blurred)) if sigma else log_odds
    log_odds += model.offsets[:, None, None]
    return (
        np.moveaxis(softmax(log_odds), 0, -1) if labels is None else labels.take(winners(log_odds))
    )


def standard_planes(planes: Planes, colours: np.ndarray) -> np.ndarray:
    """One image as float32 (n_planes, rows, columns), with no trace of what a mask hides."""
    out = np.empty((len(colours), *planes.shape[2:]), np.float32)
    pixels = planes.read()[0]
    for plane, weights in zip(out, colours, strict=True):
        total = np.full(plane.shape, weights[-1])  # Double precision, for any offset and unit.
        for channel, weight in zip(pixels, weights[:-1] * planes.unit, strict=True):
            total += channel * weight
        np.clip(total, -LIMIT, LIMIT, out=plane)
    return out if planes.hidden is None else pyramid.fill_hidden(out, planes.hidden[0])


def texture_maps(planes: np.ndarray, names: np.ndarray) -> np.ndarray:
    """The first plane's texture features, in overlapping windows at the pyramid's last level."""
    grey = Planes(Batch(planes[:1, :, :, None], [0]), 1)
    grey.tones = np.array([[[-16.0, 16.0, 0.0]]])  # Alike in all tiles, and so is the rounding.
    n_scales, places = find_columns(names, 1)
    side, maps = LATTICE // 2, np.empty(0, np.float32)
    grid = tuple(math.ceil(length / side) for length in planes.shape[1:])
    for rows, columns in cut_boxes(grid, TILE // side):  # Any larger would be cut through a cell.
        edges = (np.arange(span.start, span.stop + 1) * side for span in (rows, columns))
        sums = cell_sums(grey, next(edges), next(edges), n_scales)[0]
        maps = maps if maps.size else np.empty((sums[0, 0].size, *grid), np.float32)
        maps[:, rows, columns] = sums.reshape(*sums.shape[:2], -1).transpose(2, 0, 1)
    windows = halve(maps)
    features = features_of(windows.transpose(1, 2, 0).reshape(1, -1, *sums.shape[2:]), grey)
    maps = features.reshape(*windows.shape[1:], -1).transpose(2, 0, 1)[places]
    return np.ascontiguousarray(maps, np.float32)


def with_texture(levels: list[Level], texture: np.ndarray, textures: np.ndarray) -> list[Level]:
    *finer, (maps, roles) = levels
    components = mix(texture, textures, _NO_MAPS, _NO_HEAD)
    return [
        *finer,
        Level(np.concatenate([maps, components]), np.append(roles, [TEXTURE] * len(components))),
    ]


def context_pyramid(log_odds: np.ndarray, contexts: np.ndarray) -> list[Level]:
    return probability_pyramid(softmax(log_odds)[contexts])


def sample(levels: list[Level], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The networks' inputs at some pixels."""
    return np.hstack([interpolate(each.maps, 2**k, rows, columns) for k, each in enumerate(levels)])


def apply(network: Network, levels: list[Level], box: Box) -> np.ndarray:
    """``network.log_odds(sample(levels, ...))`` in a box, as (n_classes, rows, columns).

    The first layer is linear, so each level's share of it is computed at that level's own size.
    """
    around = grow(box, 2 * LATTICE, levels[0].maps.shape[1:], LATTICE)
    sums, stop = _NO_MAPS, network.hidden.shape[1] - 1
    for k, (maps, _) in reversed(list(enumerate(levels))):
        start, is_last = stop - len(maps), k == 0
        weights = np.column_stack([network.hidden[:, start:stop], network.hidden[:, -1] * is_last])
        maps = _crop(maps, cells_of(around, 2**k))
        sums, stop = mix(maps, weights, sums, network.output if is_last else _NO_HEAD), start
    return _crop(sums, within(box, around))


def _crop(maps: np.ndarray, box: Box) -> np.ndarray:
    return np.ascontiguousarray(maps[:, box[0], box[1]])
