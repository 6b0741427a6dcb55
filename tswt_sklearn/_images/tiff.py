"""Which pictures a TIFF holds, by tifffile's series and axes."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from typing import Any, BinaryIO

import numpy as np
import tifffile

from .appearance import check_size
from .tiff_samples import decode_page, interpret

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MAX_SLICES = 1_000_000

_PICTURE_AXES = "YXCS"  # Rows, columns, channels and samples. Any other axis counts slices.


@contextmanager
def open_slices(file: BinaryIO) -> Iterator[list[Callable[[], np.ndarray]]]:
    """For each slice, a function that reads it."""
    # A file stands for itself alone, even if its metadata describe a whole set of files.
    with tifffile.TiffFile(file, _multifile=False, is_mmstack=False, is_ndtiff=False) as tiff:
        if tiff.pages and not tiff.pages.is_multipage:
            tiff.is_ome = False  # type: ignore[attr-defined]
        levels = [level for series in tiff.series for level in series.levels]
        masks = [level for level in levels if level.keyframe.is_mask]
        pictures = _without_previews([level for level in levels if not level.keyframe.is_mask])
        if sum(math.prod(_slice_shape(series)) for series in pictures) > MAX_SLICES:
            raise ValueError(f"it declares more slices than the limit of {MAX_SLICES:,}.")
        yield [
            partial(_read_slice, series, place, masks)
            for series in pictures
            for place in product(*map(range, _slice_shape(series)))
        ]


def _without_previews(pictures: list[Any]) -> list[Any]:
    pictures = [series for series in pictures if not series.keyframe.is_reduced]
    if not pictures:
        raise ValueError("it shows no full-size page, so it is damaged or a camera's raw file.")
    largest = max(pictures, key=lambda series: math.prod(_sides(series)))
    return [series for series in pictures if not _is_preview(series, largest)]


def _is_preview(series: Any, full: Any) -> bool:
    """A copy at half the size or less, or a thumbnail or a slide's label in any proportions."""
    (height, width), (full_height, full_width) = _sides(series), _sides(full)
    if series is full or math.prod(_slice_shape(series)) > math.prod(_slice_shape(full)):
        return False
    # The copy's sides were rounded to whole pixels.
    is_in_proportion = abs(height * full_width - width * full_height) <= full_height + full_width
    reduction = 2 if is_in_proportion else 4
    return max(height, width) <= math.ceil(max(full_height, full_width) / reduction)


def _sides(series: Any) -> tuple[int, int]:
    return series.keyframe.imagelength, series.keyframe.imagewidth


def _slice_shape(series: Any) -> tuple[int, ...]:
    sizes = zip(series.axes, series.shape, strict=True)
    return tuple(size for axis, size in sizes if axis not in _PICTURE_AXES)


def _read_slice(series: Any, place: tuple[int, ...], masks: list[Any]) -> np.ndarray:
    page, shape = series.keyframe, series.shape
    n_values = series.size // math.prod(_slice_shape(series))
    height, width = (shape[series.axes.index(axis)] for axis in "YX")
    check_size(height, width, max(n_values, page.size) // (height * width))

    # The leading axes run across pages, and the others lie within each.
    n_leading = next(n for n in range(len(shape) + 1) if math.prod(shape[n:]) <= page.size)
    steps = iter(place)
    index = tuple(slice(None) if axis in _PICTURE_AXES else next(steps) for axis in series.axes)
    numbers = np.arange(series.size // page.size).reshape(shape[:n_leading])[index[:n_leading]]
    pages = [decode_page(series, int(number)) for number in numbers.flat]
    samples = pages[0] if len(pages) == 1 else np.stack(pages)
    samples = samples.reshape(numbers.shape + shape[n_leading:])[(..., *index[n_leading:])]

    axes = [axis for axis in series.axes if axis in _PICTURE_AXES]
    samples = samples.transpose([axes.index(axis) for axis in _PICTURE_AXES if axis in axes])
    gaps = [mask.asarray() == 0 for mask in masks if mask.shape == (height, width)]
    return interpret(samples.reshape(height, width, -1), page, gaps)
