"""The classifier's features by name: the catalogue's, and three kinds that only whole images have.

``s1_flow4_parallel``  how edges' directions agree over blocks of 4×4 positions at scale 1
``s3_most_edge``       the largest ``edge`` of scales 0 to 3, which a change of size hardly moves
``s0_band2_edge``      ``s0_edge`` of band 2 alone
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .._kernels.texture_flow import FLOW_MAPS, N_BLOCK_SIZES, N_FLOW_SCALES
from .catalogue import GREY, MAX_SCALES, Feature, catalogue, look_up_in, n_features

MAX_BANDS = 16  # More are too slow to describe one by one, and have only their tints.
LEAST_POSITIONS = 500  # A scale with fewer in the usual image adds more noise than it tells.
LEAST_BLOCKS = 30  # The same for a size of block.
MANY_SCALES = 4  # With fewer, extremes over the scales add only noise.


class Recipe(NamedTuple):
    """What is measured. A row holds the catalogue's columns, then the flow's, then each band's."""

    n_channels: int
    n_scales: int = MAX_SCALES
    has_flow: bool = True
    has_bands: bool = False
    first_flow_scale: int = 0  # Before it, the flow's columns mean nothing.


class Column(NamedTuple):
    feature: Feature
    scale: int
    kind: str  # "grey", "tint", "flow", "band", "most" or "least"
    places: tuple[int, ...]  # In a row. An extreme has one for each scale.


class Picker(NamedTuple):
    """Takes named columns from the rows of a recipe."""

    places: np.ndarray
    extremes: list[tuple[np.ufunc, np.ndarray, np.ndarray]]  # how, which columns, from where

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        out = rows.take(self.places, axis=-1)
        for extreme, columns, places in self.extremes:
            out[..., columns] = extreme.reduce(rows.take(places, axis=-1), axis=-2)
        return out


@lru_cache(maxsize=16)
def columns(recipe: Recipe) -> dict[str, Column]:
    """Every column that a recipe gives, by its name."""
    n_channels, n_scales, has_flow, has_bands, _ = recipe
    found = {
        name: Column(feature, scale, "grey" if channel is None else "tint", (place,))
        for name, (feature, scale, channel, place) in catalogue(n_channels).items()
        if scale < n_scales
    }
    width = n_features(n_channels)
    grey, place = list(found.values())[: len(GREY)], n_scales * width
    for scale, size in np.ndindex(min(n_scales, N_FLOW_SCALES) * has_flow, N_BLOCK_SIZES):
        for name in FLOW_MAPS[1:]:
            feature = Feature(f"flow{2 << size}_{name}", "flow")
            found[f"s{scale}_{feature.name}"] = Column(feature, scale, "flow", (place,))
            place += 1
    for band, scale in np.ndindex(n_channels * has_bands, n_scales):
        for feature, *_ in grey:
            found[f"s{scale}_band{band}_{feature.name}"] = Column(feature, scale, "band", (place,))
            place += 1
    for scale in range(MANY_SCALES - 1, n_scales):
        for kind in ("most", "least"):
            for feature, _, _, (first,) in grey:
                places = tuple(range(first, (scale + 1) * width, width))
                found[f"s{scale}_{kind}_{feature.name}"] = Column(feature, scale, kind, places)
    return found


def choose_names(
    recipe: Recipe, positions: np.ndarray, blocks: np.ndarray, *, has_directions: bool
) -> np.ndarray:
    """The features that suit images with so many positions at each scale, and so many blocks."""
    last = max(2, int(sum(positions >= LEAST_POSITIONS))) - 1
    is_large = last + 1 >= MANY_SCALES
    sizes = {
        (scale, f"flow{2 << size}") for scale, size in np.argwhere(blocks >= LEAST_BLOCKS).tolist()
    }

    def suits(feature: Feature, scale: int, kind: str) -> bool:
        if scale > last or feature.is_tilt_sensitive or feature.has_direction > has_directions:
            return False
        if kind == "flow":
            # In a large image, the finest flow takes long and adds nothing.
            return scale >= is_large and (scale, feature.name.partition("_")[0]) in sizes
        if kind in ("tint", "band"):
            return True
        return not recipe.has_bands and (kind == "grey" or scale == last)

    return np.array([name for name, column in columns(recipe).items() if suits(*column[:3])])


def is_grey(rows: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Whether the channels of each row's image are all the same."""
    names = [
        f"s0_c{c}_{name}" for c in range(recipe.n_channels) for name in ("tint", "tint_spread")
    ]
    return np.logical_not(picker(np.array(names), recipe)(rows).any(axis=-1))


def look_up(names: np.ndarray, n_channels: int) -> list[Column]:
    known = columns(Recipe(n_channels, has_bands=1 < n_channels <= MAX_BANDS))
    return look_up_in(known, names, n_channels)


def least_recipe(names: np.ndarray, n_channels: int) -> Recipe:
    """The quickest recipe that gives these columns."""
    return _least_recipe(names.tobytes(), names.dtype, n_channels)


def picker(names: np.ndarray, recipe: Recipe) -> Picker:
    return _picker(names.tobytes(), names.dtype, recipe)


@lru_cache(maxsize=32)
def _least_recipe(content: bytes, dtype: np.dtype, n_channels: int) -> Recipe:
    _, scales, kinds, _ = zip(*look_up(np.frombuffer(content, dtype), n_channels), strict=True)
    flows = [scale for scale, kind in zip(scales, kinds, strict=True) if kind == "flow"]
    return Recipe(n_channels, 1 + max(scales), bool(flows), "band" in kinds, min(flows, default=0))


@lru_cache(maxsize=32)
def _picker(content: bytes, dtype: np.dtype, recipe: Recipe) -> Picker:
    chosen = [columns(recipe)[name] for name in np.frombuffer(content, dtype).tolist()]
    extremes: list[tuple[np.ufunc, np.ndarray, np.ndarray]] = []
    for kind, scale in {(c.kind, c.scale) for c in chosen if len(c.places) > 1}:
        which = [at for at, c in enumerate(chosen) if (c.kind, c.scale) == (kind, scale)]
        places = np.transpose([chosen[at].places for at in which])
        extremes.append((np.maximum if kind == "most" else np.minimum, np.array(which), places))
    return Picker(np.array([column.places[0] for column in chosen]), extremes)
