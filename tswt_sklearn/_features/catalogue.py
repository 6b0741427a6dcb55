"""One record for each feature. A name keeps its meaning: new ideas get new names."""

from functools import lru_cache
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from .._kernels.texture_maps import GREY_MAPS
from .._kernels.texture_summary import Moment, Tint
from .._utils.checks import check_array_state, check_integer

MAX_SCALES = 5

Entry = TypeVar("Entry")


class Feature(NamedTuple):
    """What is measured at each scale."""

    name: str
    family: str
    divisor: str | None = None  # The feature is the map of its name over this map,
    length_of: tuple[str, str] | None = None  # or the length of two features, or has a formula.
    units: Literal["none", "pixel value", "root of pixel value"] = "none"
    has_direction: bool = False  # It changes when the image is rotated,
    is_tilt_sensitive: bool = False  # even by a few degrees.


class Column(NamedTuple):
    """A feature at one scale, of the luminance or of one channel."""

    feature: Feature
    scale: int
    channel: int | None
    place: int  # in the flattened result of `pooling.features_of`


def _family(family: str, divisor: str | None, names: str) -> list[Feature]:
    return [Feature(name, family, divisor) for name in names.split()]


def _direction(stem: str, order: int, divisor: str, *, is_tilt_sensitive: bool) -> list[Feature]:
    """A harmonic of the angle: its cosine, its sine, and their length."""
    pair = f"{stem}_cos{order}", f"{stem}_sin{order}"
    part = Feature("", "direction", divisor, None, "none", True, is_tilt_sensitive)
    length = Feature(f"{stem}_anisotropy{order}", "direction", length_of=pair)
    return [*(part._replace(name=name) for name in pair), length]


def _echoes(lag: int) -> list[Feature]:
    # Their sum has a direction too, since the diagonal neighbours are farther away.
    directed = [f"echo{lag}_{angle}" for angle in (0, 45, 90, 135, "all")]
    strength = Feature(f"echo{lag}_strength", "repetition", "energy")
    return [*(strength._replace(name=name, has_direction=True) for name in directed), strength]


GREY = [
    Feature("brightness", "brightness", units="pixel value"),
    Feature("contrast", "contrast", units="root of pixel value"),
    *_family("contrast", None, "evenness_low evenness_mid evenness_high contrast_to_spread"),
    *_family("brightness", None, "skew bright_contrast bright_blob"),
    *_family("shape", "weight", "edge saddle blob_size blob blob_edge blob_saddle blob_cubed"),
    *_family("shape", "weight", "bend line bend_edge bend_size twist_size"),
    *_family("shape", "weight", "form_edge form_bright_spot form_dark_spot"),
    *_family("shape", "weight", "form_bright_line form_dark_line form_saddle"),
    *_family("across scales", "weight", "next_edges next_saddles next_blobs next_parallel"),
    *_family("across scales", "weight", "next_blobs_fine_sign next_blobs_coarse_sign"),
    *_family("across scales", "weight", "next_blob_on_edge next_edge_on_blob next_edge_on_edge"),
    *_family("across scales", "weight", "next_saddle_along_edge next_line_along_edge"),
    *_family("across scales", "weight", "next_edge_along_saddle next_edge_along_line"),
    *_family("across scales", "weight", "share share_blob share_edge share_next_blob"),
    *_family("marks", "contrast", "strong1_edge strong1_saddle strong1_blob_size strong1_blob"),
    *_family("marks", "energy", "strong2_blob strong2_line strong2_next_blobs strong2_next_edges"),
    *_family("marks", "peak", "strong4_blob strong4_edge strong4_line strong4_share"),
    *_direction("edge", 2, "weight", is_tilt_sensitive=False),
    *_direction("edge", 4, "weight", is_tilt_sensitive=True),
    *_direction("saddle", 4, "weight", is_tilt_sensitive=True),
    *_direction("line", 2, "weight", is_tilt_sensitive=False),
    *_direction("strong2_edge", 2, "energy", is_tilt_sensitive=True),
    Feature("detail", "repetition", "energy"),
    *_echoes(1),
    *_echoes(2),
]
COLOUR = [
    Feature("tint", "colour", units="pixel value"),
    *_family("colour", None, "tint_spread tint_brightness tint_contrast"),
    *_family("colour", None, "tint_edges tint_blobs tint_blob tint_blob_size"),
]

# What the summary kernel is told, and the order in which it then writes.
_RATIOS = {feature.name: feature.divisor for feature in GREY if feature.divisor}
_LENGTHS = {feature.name: feature.length_of for feature in GREY if feature.length_of}
_WRITTEN = [*Moment.__members__, *_RATIOS, *_LENGTHS]
RATIOS = np.array([list(map(GREY_MAPS.index, pair)) for pair in _RATIOS.items()], np.uint32)
LENGTHS = np.array([list(map(_WRITTEN.index, pair)) for pair in _LENGTHS.values()], np.uint32)


def n_features(n_channels: int) -> int:
    """At one scale."""
    return len(GREY) + len(COLOUR) * n_channels * (n_channels > 1)


@lru_cache(maxsize=8)
def catalogue(n_channels: int) -> dict[str, Column]:
    """Every column that images of so many channels have, by its name."""
    slots: list[tuple[Feature, int | None, int]] = [(f, None, _WRITTEN.index(f.name)) for f in GREY]
    for channel in range(n_channels if n_channels > 1 else 0):
        slots += [(f, channel, len(GREY) + channel * len(COLOUR) + Tint[f.name]) for f in COLOUR]
    columns = {}
    for scale in range(MAX_SCALES):
        for feature, band, slot in sorted(slots, key=lambda entry: entry[2]):
            name = (
                f"s{scale}_{feature.name}" if band is None else f"s{scale}_c{band}_{feature.name}"
            )
            columns[name] = Column(feature, scale, band, scale * len(slots) + slot)
    return columns


def feature_names(
    n_scales: int, n_channels: int, rotation_invariant: bool = False, *, tilt_proof: bool = False
) -> np.ndarray:
    """The columns' names. Either flag leaves out those that a rotation, or a tilt, would change."""
    return np.array(
        [
            name
            for name, (feature, scale, *_) in catalogue(n_channels).items()
            if scale < n_scales
            and not (rotation_invariant and feature.has_direction)
            and not (tilt_proof and feature.is_tilt_sensitive)
        ]
    )


def look_up(names: np.ndarray, n_channels: int) -> list[Column]:
    return look_up_in(catalogue(n_channels), names, n_channels)


def look_up_in(known: dict[str, Entry], names: np.ndarray, n_channels: int) -> list[Entry]:
    try:
        return [known[name] for name in names.tolist()]
    except KeyError as error:
        raise ValueError(
            f"This release has no feature named {error} for images of {n_channels} channel(s). "
            "If the model is from a newer release, upgrade tswt-sklearn."
        ) from None


def find_columns(names: np.ndarray, n_channels: int) -> tuple[int, np.ndarray]:
    """The number of scales that these features need, and each one's `Column.place`."""
    return _find_columns(names.tobytes(), names.dtype, n_channels)


def check_names_state(names: np.ndarray, n_channels: int) -> None:
    """Check the feature names of a model that came from a file."""
    check_array_state("feature_names_", names, "U", (None,))
    check_integer("n_channels_", n_channels, 1, len(names))
    look_up(names, n_channels)


@lru_cache(maxsize=32)
def _find_columns(content: bytes, dtype: np.dtype, n_channels: int) -> tuple[int, np.ndarray]:
    columns = look_up(np.frombuffer(content, dtype), n_channels)
    return 1 + max(column.scale for column in columns), np.array([c.place for c in columns])
