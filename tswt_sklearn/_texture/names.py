"""The names of the maps and of the features. A name keeps its meaning: new ideas get new names."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from .._checks import check_array_state, check_integer

MAX_SCALES = 5

# The kernel's first sums, from which `MOMENTS` follow.
RAW_MAPS = (
    *("weight", "value", "contrast", "root_contrast", "energy", "peak"),
    *("value_squared", "value_cubed", "value_contrast", "value_blob"),
)
MOMENTS = (
    *("brightness", "contrast", "evenness_low", "evenness_mid", "evenness_high"),
    *("contrast_to_spread", "skew", "bright_contrast", "bright_blob"),
)
_ECHOES = ("0", "45", "90", "135", "all", "strength")
# The kernel's other sums, in its order, each with the raw map that it is divided by.
_FAMILIES = (
    ("weight", "edge saddle blob_size blob blob_edge blob_saddle blob_cubed"),
    ("weight", "bend line bend_edge bend_size twist_size"),
    ("weight", "form_edge form_bright_spot form_dark_spot"),
    ("weight", "form_bright_line form_dark_line form_saddle"),
    ("weight", "next_edges next_saddles next_blobs next_parallel"),
    ("weight", "next_blobs_fine_sign next_blobs_coarse_sign"),
    ("weight", "next_blob_on_edge next_edge_on_blob next_edge_on_edge"),
    ("weight", "next_saddle_along_edge next_line_along_edge"),
    ("weight", "next_edge_along_saddle next_edge_along_line"),
    ("weight", "share share_blob share_edge share_next_blob"),
    ("contrast", "strong1_edge strong1_saddle strong1_blob_size strong1_blob"),
    ("energy", "strong2_blob strong2_line strong2_next_blobs strong2_next_edges"),
    ("peak", "strong4_blob strong4_edge strong4_line strong4_share"),
    ("weight", "edge_cos2 edge_sin2 edge_cos4 edge_sin4 saddle_cos4 saddle_sin4"),
    ("weight", "line_cos2 line_sin2"),
    ("energy", "strong2_edge_cos2 strong2_edge_sin2 detail"),
    ("energy", " ".join(f"echo{lag}_{kind}" for lag in (1, 2) for kind in _ECHOES)),
)
RATIOS = {name: divisor for divisor, names in _FAMILIES for name in names.split()}
ANISOTROPIES = tuple(name.replace("cos", "anisotropy") for name in RATIOS if "_cos" in name)
GREY = (*MOMENTS, *RATIOS, *ANISOTROPIES)
COLOUR = (
    *("tint", "tint_spread", "tint_brightness", "tint_contrast"),
    *("tint_edges", "tint_blobs", "tint_blob", "tint_blob_size"),
)
# The sum of all echoes is here too, since the diagonal neighbours are farther away.
_DIRECTIONAL = ("_cos2", "_sin2", "_cos4", "_sin4", "_0", "_45", "_90", "_135", "_all")


def feature_names(n_scales: int, n_channels: int, rotation_invariant: bool = False) -> np.ndarray:
    """The names in the order of `statistics`, flattened; without directions if asked."""
    tints = range(n_channels if n_channels > 1 else 0)
    names = [*GREY, *(f"c{channel}_{name}" for channel in tints for name in COLOUR)]
    if rotation_invariant:
        names = [name for name in names if not name.endswith(_DIRECTIONAL)]
    return np.array([f"s{scale}_{name}" for scale in range(n_scales) for name in names])


def find_columns(names: np.ndarray, n_channels: int) -> tuple[int, np.ndarray]:
    """The scales that these features need, and their places in flattened `statistics`."""
    return _find_columns(names.tobytes(), names.dtype, n_channels)


def check_names_state(names: np.ndarray, n_channels: int) -> None:
    """Check the feature names of a model that came from a file."""
    check_array_state("feature_names_", names, "U", (None,))
    check_integer("n_channels_", n_channels, 1, len(names))
    find_columns(names, n_channels)


@lru_cache(maxsize=32)
def _find_columns(content: bytes, dtype: np.dtype, n_channels: int) -> tuple[int, np.ndarray]:
    known = {name: at for at, name in enumerate(feature_names(MAX_SCALES, n_channels).tolist())}
    names: Iterable[str] = np.frombuffer(content, dtype).tolist()
    try:
        columns = np.array([known[name] for name in names])
    except KeyError as error:
        raise ValueError(
            f"This release has no feature named {error} for images of {n_channels} channel(s). "
            "If the model is from a newer release, upgrade tswt-sklearn."
        ) from None
    return int(columns.max()) // (len(known) // MAX_SCALES) + 1, columns
