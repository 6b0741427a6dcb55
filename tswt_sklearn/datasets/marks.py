"""Marks that someone painted, as the label image that `TextureSegmenter` takes."""

import os

import numpy as np
from scipy import ndimage
from skimage.util import img_as_ubyte
from sklearn.utils import Bunch

from .._images import read_image

MAX_COLOURS = 64
_FEW = 12  # Up to this many values, none is taken for the soft edge of a stroke.
_WHITE = 1 + 0xFFFFFF
_ADVICE = "Paint a few flat colours on a black or transparent ground, and save as PNG."


def read_marks(path: str | os.PathLike[str]) -> Bunch:
    """Read a label image, or strokes of a few flat colours on a black or transparent ground.

    The soft edges that a brush leaves around its strokes count as unlabelled.

    Returns
    -------
    Bunch
        ``marks`` is an integer image with 0 for unlabelled. A grey file's values are its labels.
        Colours are numbered from 1, and ``colors`` maps each number to its ``"#rrggbb"``.
    """
    image = read_image(path)
    pixels = np.asarray(image)
    # On a transparent ground black is a stroke like any other, so it cannot be label 0.
    has_black_strokes = np.ma.is_masked(image) and image.min() == 0
    if pixels.ndim == 2 and not has_black_strokes:
        labels = np.ma.filled(image, 0)
        if labels.dtype.kind not in "biu" and not np.array_equal(labels, labels.round()):
            raise ValueError(f"{path} holds fractions, and labels must be whole numbers.")
        return Bunch(marks=_without_soft_edges(labels.astype(np.int32), path), colors={})
    if pixels.shape[2:] not in ((), (3,)):
        raise ValueError(f"{path} has {pixels.shape[2]} bands. {_ADVICE}")

    rgb = np.broadcast_to(img_as_ubyte(np.atleast_3d(pixels)), (*pixels.shape[:2], 3))
    codes = 1 + sum(rgb[..., band].astype(np.int32) << 8 * (2 - band) for band in range(3))
    is_ground = (
        np.atleast_3d(np.ma.getmask(image))[..., 0] if np.ma.is_masked(image) else codes == 1
    )
    codes = np.where(is_ground, 0, codes)
    if (codes == _WHITE).mean() > 0.5:
        raise ValueError(f"{path} has a white ground. {_ADVICE}")
    codes = _without_soft_edges(codes, path)
    found = np.unique(codes[codes > 0])
    if len(found) > MAX_COLOURS:
        raise ValueError(f"{path} has {len(found)} colours; the limit is {MAX_COLOURS}. {_ADVICE}")
    return Bunch(
        marks=np.searchsorted(found, codes, side="right").astype(np.uint8),
        colors={label: f"#{code - 1:06x}" for label, code in enumerate(found, 1)},
    )


def _without_soft_edges(codes: np.ndarray, path: str | os.PathLike[str]) -> np.ndarray:
    """Drop each value that fills no 3×3 block and mostly lies beside other paint."""
    is_painted = codes != 0
    values, owners, sizes = np.unique(codes[is_painted], return_inverse=True, return_counts=True)
    if len(values) <= _FEW:
        return codes
    highest = ndimage.maximum_filter(codes, 3)[is_painted]
    lowest = ndimage.minimum_filter(codes, 3)[is_painted]
    lowest_paint = ndimage.minimum_filter(np.where(is_painted, codes, values[-1]), 3)[is_painted]
    is_flat = np.bincount(owners, lowest == highest) > 0
    is_alone = np.bincount(owners, lowest_paint == highest) > sizes / 2
    is_kept = (is_flat | is_alone)[owners]
    strokes, n_strokes = ndimage.label(is_painted, np.ones((3, 3)))
    if is_kept.mean() < 0.25 or len(np.unique(strokes[is_painted][is_kept])) < n_strokes:
        raise ValueError(
            f"{path} has {len(values)} shades, and some strokes have no flat colour, as after JPEG "
            f"or with a very thin soft brush. {_ADVICE}"
        )
    codes[is_painted] *= is_kept
    return codes
