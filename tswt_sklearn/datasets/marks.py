"""Painted marks and full masks, as the label images that `TextureSegmenter` takes."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.utils import Bunch

from ._paintings import (
    ADVICE,
    EDGE,
    GROUND_SHARE,
    MAX_COLOURS,
    TRANSPARENT,
    WHITE,
    Painting,
    read_paintings,
    recode,
)
from ._runs import Runs

Path = str | os.PathLike[str]

ZERO_OPTION = "pass --zero-is-class (in Python, zero_is_class=True)"
_IGNORE = 255
_WHITES = {frozenset([1]), frozenset([255]), frozenset([65535])}


class Labelled(NamedTuple):
    """The marks of several slices, in which one colour is one label."""

    marks: list[Runs]
    colors: dict[int, str]
    areas: dict[int, int]  # Each class's count of pixels, by label, in order.
    zero_share: float  # How much is 0 and therefore unlabelled.
    are_renumbered: bool  # By colour, so that the labels depend on which colours occur.


def read_marks(path: Path | Iterable[Path], *, zero_is_class: bool | None = None) -> Bunch:
    """Read label images, or strokes of a few flat colours on a black or transparent ground.

    A grey file's values are its labels, and so are a palette's indices, except that 255 beside
    labels 1, 2, 3 and so on is unlabelled. Other colours are numbered from 1. A thin band of a
    shade between two others, as a soft brush leaves, is unlabelled.

    Parameters
    ----------
    path : str or path-like, or a list of them
        Read the marks of several images in one call: then one colour is one label in all.
    zero_is_class : bool, optional
        True for full masks, whose 0 or black is the background; give `TextureSegmenter` the same.
        False if 0 is unlabelled. The default is as False, with a warning that says how much
        is left unlabelled.

    Returns
    -------
    Bunch
        ``marks`` is an integer image, of shape (n_slices, height, width) for a stack, or a list of
        them for a list. Unlabelled pixels are 0, or with `zero_is_class` they are masked.
        ``colors`` maps the label of each colour to its ``"#rrggbb"``.
    """
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    if not paths:
        raise ValueError("The list of files with marks is empty.")
    files = [read_paintings(each, bool(zero_is_class)) for each in paths]
    name = str(paths[0]) + " and the other marks" * (len(paths) > 1)
    found = label_paintings([x for file in files for x in file], name, bool(zero_is_class))
    # No shape tells strokes from a full mask of cracks or fibres.
    if zero_is_class is None and found.zero_share and found.areas:
        warnings.warn(
            f"{background_advice(found, name)} If it is not, pass zero_is_class=False.",
            stacklevel=2,
        )
    dtype = np.uint8 if found.colors and max(found.colors) <= 255 else np.int32
    decoded = (runs.holding(runs.values.astype(dtype)).decode() for runs in found.marks)
    stacks = [[next(decoded) for _ in file] for file in files]
    stack = np.ma.stack if zero_is_class else np.stack
    marks = [slices[0] if len(slices) == 1 else stack(slices) for slices in stacks]
    is_one = isinstance(path, str | os.PathLike)
    return Bunch(marks=marks[0] if is_one else marks, colors=found.colors)


def label_paintings(paintings: Sequence[Painting], name: str, zero_is_class: bool) -> Labelled:
    """Give the shades of all paintings their labels together. `name` is for messages."""
    ignored = _ignored_codes(paintings, name)
    by_number = _numbers_agree(paintings, name)
    tables = _label_by_number(paintings) if by_number else _label_by_colour(paintings, ignored)
    # Transparent pixels are the background of a mask that has no other.
    is_clear_zero = zero_is_class and not any(0 in table.values() for table in tables)
    marks, colors, areas = [], dict[int, int](), Counter[int]()
    for painting, table, skipped in zip(paintings, tables, ignored, strict=True):
        table |= dict.fromkeys(skipped, EDGE)
        shown = {table[code]: color for code, color in painting.colors.items()}
        colors = colors | shown if painting.kind != "grey" else shown | colors
        runs = recode(painting.codes, table | {TRANSPARENT: 0} if is_clear_zero else table)
        found, places = np.unique(runs.values, return_inverse=True)
        areas.update(dict(zip(found.tolist(), np.bincount(places, runs.lengths), strict=True)))
        values = runs.values.clip(min=0).astype(np.min_scalar_type(max(found[-1], 0)))
        is_masked = zero_is_class and found[0] < 0
        marks.append(
            runs.holding(np.ma.array(values, mask=runs.values < 0) if is_masked else values)
        )

    classes = {k: int(areas[k]) for k in sorted(areas) if k >= (0 if zero_is_class else 1)}
    kinds = {painting.kind for painting in paintings}
    # A palette, or a 16-bit file, is no painting on paper.
    if classes and not zero_is_class and "palette" not in kinds and max(classes) <= 255:
        largest = max(classes, key=classes.__getitem__)
        _check_ground(colors[largest], classes[largest] / areas.total(), name)
    _report_blends(paintings, classes, name)
    return Labelled(
        marks,
        {
            label: f"#{colors[label]:06x}"
            for label in classes
            if label in colors and kinds != {"grey"}
        },
        classes,
        0.0 if zero_is_class else float((areas[0] + areas[TRANSPARENT]) / areas.total()),
        not by_number,
    )


def background_advice(found: Labelled, name: str) -> str:
    return (
        f"{found.zero_share:.0%} of {name} is 0, which means unlabelled: it is not learnt, and no "
        f"map will show it. If it is the background of a full mask, {ZERO_OPTION}."
    )


def _ignored_codes(paintings: Sequence[Painting], name: str) -> list[set[int]]:
    """255 means "ignore", as in PASCAL VOC, unless it is the white of a painted or binary mask."""
    labels = {code for painting in paintings for code in painting.colors}
    has_company = any({_IGNORE} < p.colors.keys() - {0} for p in paintings)
    is_outlier = has_company and bool(labels & {1, 2}) and 254 not in labels

    def ignores(painting: Painting) -> bool:
        if painting.kind == "colour" or _IGNORE not in painting.colors:
            return False
        is_ramp = all(color == code * 0x010101 for code, color in painting.colors.items())
        is_binary = labels <= {0, _IGNORE} and painting.colors[_IGNORE] == WHITE
        return is_outlier if is_ramp else not is_binary

    if any(painting.kind == "grey" and ignores(painting) for painting in paintings):
        warnings.warn(f"In {name}, 255 beside small labels is taken as unlabelled.", stacklevel=4)
    return [{_IGNORE} if ignores(painting) else set() for painting in paintings]


def _numbers_agree(paintings: Sequence[Painting], name: str) -> bool:
    """Whether all files have numbers, and mean the same by them. Optimisers reorder palettes."""
    if any(painting.kind == "colour" for painting in paintings):
        return False
    palette: dict[int, int] = {}
    numbers: dict[int, set[int]] = {}
    for painting in paintings if any(p.kind == "palette" for p in paintings) else ():
        for code, color in painting.colors.items():
            own = {other for other, same in painting.colors.items() if same == color}
            is_recoloured = painting.kind == "palette" and palette.setdefault(code, color) != color
            if is_recoloured or not numbers.setdefault(color, own) & own:
                message = f"The palettes of {name} differ, so classes are matched by colour."
                warnings.warn(message, stacklevel=4)
                return False
    return True


def _label_by_number(paintings: Sequence[Painting]) -> list[dict[int, int]]:
    # Binary masks get saved with 1, 255 or 65535 for the same thing.
    found = {frozenset(p.colors.keys() - {0}) for p in paintings if any(p.colors)}
    are_binary = len(found) > 1 and found <= _WHITES
    return [{code: min(code, 1) if are_binary else code for code in p.colors} for p in paintings]


def _label_by_colour(
    paintings: Sequence[Painting], ignored: list[set[int]]
) -> list[dict[int, int]]:
    def is_paint(painting: Painting, code: int) -> bool:
        return bool(code if painting.kind == "colour" else painting.colors[code])

    paints = {
        painting.colors[code]
        for painting, skipped in zip(paintings, ignored, strict=True)
        for code in painting.colors.keys() - skipped
        if is_paint(painting, code)
    }
    if len(paints) > MAX_COLOURS:
        raise ValueError(
            f"The marks have {len(paints)} colours in all; the limit is {MAX_COLOURS}. {ADVICE}"
        )
    labels = {color: label for label, color in enumerate(sorted(paints), 1)}
    return [
        {
            code: labels.get(color, 0) * is_paint(painting, code)
            for code, color in painting.colors.items()
        }
        for painting in paintings
    ]


def _check_ground(color: int, share: float, name: str) -> None:
    """Strokes on white paper would make the paper a class."""
    rgb = color.to_bytes(3, "big")
    if share <= GROUND_SHARE or max(rgb) <= MAX_COLOURS:  # So dark a grey is a plain label.
        return
    problem = f"#{color:06x} fills {share:.0%} of {name}"
    advice = f"{ADVICE} If it is a class of a full mask, {ZERO_OPTION}."
    if min(rgb) > 127:
        raise ValueError(f"{problem}, so it seems to be the ground. {advice}")
    warnings.warn(f"{problem}. It is learnt, but may be only the ground. {advice}", stacklevel=4)


def _report_blends(paintings: Sequence[Painting], classes: Iterable[int], name: str) -> None:
    """Dark blends could also be thin layers of a label image."""
    grey = (p for p in paintings if p.kind == "grey" and max(p.colors, default=0) <= MAX_COLOURS)
    if blends := sorted({code for painting in grey for code in painting.blends} - set(classes)):
        warnings.warn(
            f"In {name}, the values {blends} occur only as thin bands between others, so they are "
            "taken as brush edges, and unlabelled.",
            stacklevel=4,
        )
