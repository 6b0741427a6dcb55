"""A file that gives each pixel its region, taken as it is: unlike marks, it may hold thousands."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import repeat

import numpy as np
import tifffile
from PIL import Image, ImageOps
from skimage.util import img_as_ubyte

from .._images import read_image
from .._images.appearance import as_shown
from .._images.pillow import wider_limits
from .._utils.pictures import hidden_pixels


def read_labels(path: str) -> tuple[np.ndarray, bool]:
    """Grey values, palette indices, or colours as 0xrrggbb; and whether they are colours.

    Transparent pixels are 0.
    """
    refuse_jpeg(path)
    shown, indices = read_image(path), next(iter(palette_indices(path)))
    if shown.shape[2:] not in ((), (3,)):
        raise ValueError(f"Cannot use {path} as labels: it has {shown.shape[2]} bands.")
    if indices is None and shown.ndim == 2:
        try:
            return whole_numbers(shown), False
        except ValueError as error:
            raise ValueError(f"Cannot use {path} as labels: {error}") from error
    labels = pack(np.asarray(shown)) if indices is None else indices
    return np.where(hidden_pixels(shown), 0, labels), indices is None


def refuse_jpeg(path: str | os.PathLike[str]) -> None:
    """By its content, since a JPEG is often just renamed."""
    with suppress(OSError), wider_limits(), Image.open(path, formats=["JPEG"]):
        raise ValueError(f"{path} is a JPEG, which smears labels into others. Save them as PNG.")


def palette_indices(path: str | os.PathLike[str]) -> Iterable[np.ndarray | None]:
    """Each slice's palette indices, upright; None without a palette."""
    with suppress(tifffile.TiffFileError), tifffile.TiffFile(path) as tiff:
        first = tiff.pages.first
        if first.photometric == tifffile.PHOTOMETRIC.PALETTE and first.samplesperpixel == 1:
            planes = (
                plane
                for s in tiff.series
                for plane in _planes(s)
                if s.keyframe.shape == first.shape
            )
            yield from (as_shown(x, (), first.tags.valueof("Orientation", 1)) for x in planes)
    with wider_limits():
        indices = None
        with suppress(OSError), Image.open(path, formats=("PNG", "GIF", "BMP", "TGA")) as image:
            if image.mode == "P":
                with suppress(Exception):  # As `read_image`, it ignores EXIF that is garbage.
                    ImageOps.exif_transpose(image, in_place=True)
                indices = np.asarray(image)
    yield from repeat(indices)


def _planes(series: tifffile.TiffPageSeries) -> np.ndarray:
    return series.asarray().reshape(-1, *series.keyframe.shape)


def whole_numbers(grey: np.ndarray) -> np.ndarray:
    values = np.ma.filled(grey, 0)
    if values.dtype.kind == "f" and not np.array_equal(values, values.round()):
        raise ValueError("it holds fractions, and labels must be whole numbers.")
    return values


def pack(pixels: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(img_as_ubyte(pixels), -1, 0)
    return red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue
