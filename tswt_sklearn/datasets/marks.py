"""Marks that someone painted, as the label image that `TextureSegmenter` takes."""

import os

import numpy as np
from scipy import ndimage
from skimage.util import img_as_ubyte
from sklearn.utils import Bunch

from .._images import read_image, read_palette

MAX_COLOURS = 64
_DARK = 64  # Greys up to this are plain labels, unless they have soft edges.
_GROUND_SHARE = 0.6
_FEW = 12
_ADVICE = "Paint a few flat colours on a black or transparent ground, and save as PNG."


def read_marks(path: str | os.PathLike[str]) -> Bunch:
    """Read a label image, or strokes of a few flat colours on a black or transparent ground.

    The soft edges that a brush leaves around its strokes count as unlabelled.

    Returns
    -------
    Bunch
        ``marks`` is an integer image with 0 for unlabelled. A grey file's values are its labels,
        as are the indices of a palette that starts with black. Other colours are numbered from 1.
        ``colors`` maps the label of each colour to its ``"#rrggbb"``.
    """
    if os.fspath(path).lower().endswith((".jpg", ".jpeg", ".jfif")):
        raise ValueError(f"{path} is a JPEG, which smears labels into others. {_ADVICE}")
    image = read_image(path)
    # On a transparent ground black is a stroke like any other, so it cannot be label 0.
    has_black_strokes = np.ma.is_masked(image) and image.min() == 0
    if image.ndim == 2 and not has_black_strokes:
        labels = np.ma.filled(image, 0)
        if labels.dtype.kind not in "biu" and not np.array_equal(labels, labels.round()):
            raise ValueError(f"{path} holds fractions, and labels must be whole numbers.")
        is_painted = labels.dtype == np.uint8 and labels.max() > _DARK
        labels = labels.astype(np.int32)
        if is_painted:
            codes = np.where(labels > 0, _colour_codes(np.dstack([labels] * 3)), 0)
            labels[_flat_paint(codes, path) == 0] = 0
        elif _has_soft_edges(labels):
            labels = _flat_paint(labels, path)
        return Bunch(marks=labels, colors={})
    if image.shape[2:] not in ((), (3,)):
        raise ValueError(f"{path} has {image.shape[2]} bands. {_ADVICE}")

    bands = img_as_ubyte(np.atleast_3d(np.asarray(image)))
    codes = _colour_codes(np.broadcast_to(bands, (*bands.shape[:2], 3)))
    is_ground = (
        np.atleast_3d(np.ma.getmask(image))[..., 0] if np.ma.is_masked(image) else codes == 1
    )
    codes = _flat_paint(np.where(is_ground, 0, codes), path)
    found = np.unique(codes[codes > 0])
    if len(found) > MAX_COLOURS:
        raise ValueError(f"{path} has {len(found)} colours; the limit is {MAX_COLOURS}. {_ADVICE}")
    palette = _colour_codes(read_palette(path)).tolist()
    is_indexed = palette[:1] == [1] and 1 not in found
    numbers = [palette.index(code) for code in found] if is_indexed else range(1, len(found) + 1)
    return Bunch(
        marks=np.array([0, *numbers], np.uint8)[np.searchsorted(found, codes, side="right")],
        colors={
            label: f"#{code - 1:06x}" for label, code in sorted(zip(numbers, found, strict=True))
        },
    )


def _colour_codes(rgb: np.ndarray) -> np.ndarray:
    """One number a colour, with black as 1, since 0 is the ground."""
    red, green, blue = (rgb[..., band].astype(np.int32) for band in range(3))
    return 1 + (red << 16 | green << 8 | blue)


def _flat_paint(codes: np.ndarray, path: str | os.PathLike[str]) -> np.ndarray:
    """Drop soft edges, and refuse what is not paint on a ground."""
    is_painted = codes != 0
    values, sizes = np.unique(codes[is_painted], return_counts=True)
    if sizes.max(initial=0) > _GROUND_SHARE * codes.size:
        raise ValueError(
            f"One colour fills {sizes.max() / codes.size:.0%} of {path}, so it seems to be the "
            f"ground. {_ADVICE} If it is a class, save the marks as grey values 1, 2, 3 and so on."
        )
    has_ground = _has_ground(codes)
    if not len(values) or (not has_ground and len(values) <= _FEW):
        return codes
    is_class = _are_solid(codes, values)
    if len(values) <= _FEW:  # Perhaps a hard brush: a thin stroke beside another is a class too.
        is_class |= ~_are_blends(values, values[is_class])
    is_kept = np.isin(codes[is_painted], values[is_class])
    strokes, n_strokes = ndimage.label(is_painted, np.ones((3, 3)))
    loses_strokes = len(np.unique(strokes[is_painted][is_kept])) < n_strokes
    if loses_strokes or is_kept.mean() < (0.25 if has_ground else 1):
        raise ValueError(
            f"{path} has {len(values)} shades, and parts with no flat colour, as in a photograph, "
            f"after JPEG or from a very thin soft brush. {_ADVICE}"
        )
    codes[is_painted] *= is_kept
    return codes


def _has_ground(codes: np.ndarray) -> bool:
    return bool(np.count_nonzero(codes) < 0.9 * codes.size)


def _has_soft_edges(labels: np.ndarray) -> bool:
    """Whether these are many shades around a few strokes, rather than many classes."""
    holds_few = labels.min() >= 0 and labels.max() <= _FEW  # The usual file, spared a sort.
    if holds_few or not _has_ground(labels):
        return False
    values = np.unique(labels[labels != 0])
    return len(values) > _FEW and bool(_are_solid(labels, values).mean() < 0.5)


def _are_solid(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Whether each of the sorted `values` fills a 3×3 block, or mostly lies apart from others."""
    is_painted = codes != 0
    owners = np.searchsorted(values, codes[is_painted])  # unique's inverse is many times slower.
    highest = ndimage.maximum_filter(codes, 3)[is_painted]
    lowest = ndimage.minimum_filter(codes, 3)[is_painted]
    lowest_paint = ndimage.minimum_filter(np.where(is_painted, codes, codes.max()), 3)[is_painted]
    is_flat = np.bincount(owners, lowest == highest) > 0
    return is_flat | (np.bincount(owners, lowest_paint == highest) > np.bincount(owners) / 2)


def _are_blends(codes: np.ndarray, paints: np.ndarray) -> np.ndarray:
    """Whether each colour lies on the way from one paint to another, or to black."""
    colours, ends = ((x[:, None] - 1) >> [16, 8, 0] & 255 for x in (codes, np.append(paints, 1)))
    shares = np.linspace(0, 1, 256)[:, None, None, None]
    blends = (shares * ends[:, None] + (1 - shares) * ends).reshape(-1, 3)
    return np.array([np.abs(blends - colour).max(axis=1).min() <= 2 for colour in colours])
