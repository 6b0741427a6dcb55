"""One file of marks as it is stored, before its shades are given labels."""

import os
from typing import Literal, NamedTuple

import numpy as np

from .._images import read_stack
from .._utils.pictures import hidden_pixels
from ._brush_edges import find_edges
from ._runs import Runs
from .label_images import pack, palette_indices, refuse_jpeg, whole_numbers

MAX_COLOURS = 64
TRANSPARENT, EDGE = -1, -2
WHITE = 0xFFFFFF
ADVICE = "Paint a few flat colours on a black or transparent ground, and save as PNG."
GROUND_SHARE = 0.6


class Painting(NamedTuple):
    """One slice. Its codes are grey values, palette indices, or colours plus 1; 0 is the ground."""

    kind: Literal["grey", "palette", "colour"]
    codes: Runs
    colors: dict[int, int]  # Of each code that occurs, as 0xrrggbb.
    blends: list[int]  # The codes that occurred only as brush edges.


def read_paintings(path: str | os.PathLike[str], zero_is_class: bool) -> list[Painting]:
    """Each slice of a file."""
    refuse_jpeg(path)
    paintings, slices = [], palette_indices(path)
    for shown, indices in zip(read_stack(path), slices, strict=False):
        try:
            paintings.append(_painting(shown, indices, zero_is_class))
        except ValueError as error:
            raise ValueError(f"Cannot use {path} as marks: {error} {ADVICE}") from error
    return paintings


def _painting(shown: np.ndarray, indices: np.ndarray | None, zero_is_class: bool) -> Painting:
    if shown.shape[2:] not in ((), (3,)):
        raise ValueError(f"it has {shown.shape[2]} bands.")
    hidden = hidden_pixels(shown)
    pixels = np.asarray(shown)
    if indices is not None:
        painting = _survey("palette", indices, pixels, hidden)
    elif pixels.ndim == 2:
        painting = _survey("grey", whole_numbers(shown), pixels, hidden)
    else:
        painting = _survey("colour", 1 + pack(pixels), pixels, hidden)
    painting = _settle_ground(painting, zero_is_class)
    are_small = painting.kind == "grey" and max(painting.colors, default=0) <= MAX_COLOURS
    # Small numbers with no ground for a brush to fade into are labels, however thin their regions.
    has_ground = not zero_is_class and painting.codes.values.min() <= 0
    if has_ground or not are_small:
        painting = _without_edges(painting, are_small)
    if painting.kind == "colour" and (n_colours := len(painting.colors.keys() - {0})) > MAX_COLOURS:
        raise ValueError(
            f"it has {n_colours} colours, as in a photograph or after JPEG; the limit is "
            f"{MAX_COLOURS}."
        )
    return painting


def _survey(
    kind: Literal["grey", "palette", "colour"],
    codes: np.ndarray,
    pixels: np.ndarray,
    hidden: np.ndarray,
) -> Painting:
    runs = Runs.of(np.where(hidden, np.int8(TRANSPARENT), codes) if hidden.any() else codes)
    runs = runs.holding(runs.values.astype(np.int64).clip(min=TRANSPARENT))  # -1 is "ignore".
    found, firsts = np.unique(runs.values, return_index=True)
    if kind == "grey":
        colors = found.clip(0, 255) * 0x010101
    else:
        samples = np.atleast_3d(pixels)[np.unravel_index(runs.starts[firsts], runs.shape)]
        colors = pack(np.broadcast_to(samples, (len(found), 3)))
    pairs = zip(found.tolist(), colors.tolist(), strict=True)
    return Painting(kind, runs, {code: color for code, color in pairs if code >= 0}, [])


def _settle_ground(painting: Painting, zero_is_class: bool) -> Painting:
    """Make 0 the ground, where a paint program has stored strokes in another way."""
    kind, runs, colors, _ = painting
    lengths = runs.lengths

    def share(codes: list[int]) -> float:
        return lengths[np.isin(runs.values, codes)].sum() / lengths.sum()

    blacks = [code for code, color in colors.items() if not color]
    # On a transparent ground black, or a palette's first colour, is a stroke like any other.
    is_clear = not zero_is_class and share([TRANSPARENT]) > share(
        blacks if kind == "colour" else [0]
    )
    # Reducing colours to a palette may put the black ground at any index.
    is_reduced = kind == "palette" and colors.get(0) not in (None, 0, WHITE)
    is_reduced = is_reduced and not zero_is_class and share(blacks) > GROUND_SHARE
    is_deep = kind == "grey" and max(colors, default=0) > 255
    if kind != "colour" and not is_reduced and (is_deep or not (is_clear and 0 in colors)):
        return painting
    codes = {code: color + 1 if color or is_clear else 0 for code, color in colors.items()}
    return Painting("colour", recode(runs, codes), {codes[c]: colors[c] for c in colors}, [])


def recode(runs: Runs, table: dict[int, int]) -> Runs:
    """Values that the table lacks stay as they are."""
    found, places = np.unique(runs.values, return_inverse=True)
    return runs.holding(np.array([table.get(value, value) for value in found.tolist()])[places])


def _without_edges(painting: Painting, may_be_labels: bool) -> Painting:
    kind, runs, colors, _ = painting
    codes, places = np.unique(runs.values, return_inverse=True)
    packed = np.array([colors.get(code, 0) for code in codes.tolist()])
    levels = codes[:, None] if kind == "grey" else packed[:, None] >> [16, 8, 0] & 255
    levels = np.where(codes[:, None] == TRANSPARENT, np.nan, levels)
    shades = runs.holding(places.astype(np.min_scalar_type(len(codes))))
    if (edges := find_edges(shades, levels, codes > 0, may_be_labels)) is None:
        return painting
    runs = Runs.of(np.where(edges, EDGE, runs.decode()))
    kept = set(np.unique(runs.values).tolist())
    blends = [code for code in colors if code not in kept]
    return Painting(kind, runs, {code: colors[code] for code in colors if code in kept}, blends)
