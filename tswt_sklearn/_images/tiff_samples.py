"""A TIFF page's samples, and what its tags say that they mean."""

import logging
from operator import add
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from .appearance import as_shown, cmyk_to_rgb, split_alpha, stretch, upright

_FLOAT32_EXTREME = float(np.float32(3.4e38))
_RENDERED = (PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB)  # These are decoded to RGB.
_READABLE = (
    *(PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB),
    *(PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED, *_RENDERED),
)

# tifffile takes many a valid no-data tag for 0, and warns. `_no_data` reads the tag itself.
logging.getLogger("tifffile").addFilter(lambda record: "GDAL_NODATA" not in record.getMessage())


def decode_page(series: Any, number: int) -> np.ndarray:
    """One page of a series, in the shape that tifffile gives it."""
    first, file = series.keyframe, series.parent.filehandle
    if first.photometric not in _READABLE:
        name = getattr(first.photometric, "name", first.photometric)
        raise ValueError(f"its TIFF colour space is {name}. Save it as RGB or grey.")
    if series.is_truncated:  # One header stands for all pages, as in ImageJ's large stacks.
        stored = first.dtype.newbyteorder(series.parent.byteorder)
        return file.read_array(stored, first.size, series.dataoffset + number * first.nbytes)
    page = series[number]
    if page is None or max(map(add, page.dataoffsets, page.databytecounts)) > file.size:
        raise ValueError("the file is truncated.")
    if _needs_rendering(first):
        return _render(page.aspage())
    if (no_data := _no_data(first)) is not None:
        first.nodata = no_data  # What the absent tiles of a sparse file are filled with.
    return page.asarray(maxworkers=1)


def interpret(samples: np.ndarray, page: Any, gaps: list[Any]) -> np.ndarray:
    """(H, W, bands) samples as a viewer shows them. `page` has their tags."""
    gaps = [*gaps, _find_gaps(samples, page)]
    is_one_page = samples.shape[2] == page.samplesperpixel
    is_indexed = page.photometric == PHOTOMETRIC.PALETTE and is_one_page
    if not is_indexed and isinstance(page.bitspersample, int):
        samples = stretch(samples, page.bitspersample)
    pixels, clear = split_alpha(samples, *_find_alpha(page)) if is_one_page else (samples, None)
    if is_indexed:
        pixels = _palette(page)[pixels[..., 0].astype(np.uint16, copy=False)]
    elif page.photometric == PHOTOMETRIC.SEPARATED:
        pixels = cmyk_to_rgb(pixels)
    shown = as_shown(pixels, [*gaps, clear], page.tags.valueof("Orientation", 1))
    return _invert(shown) if page.photometric == PHOTOMETRIC.MINISWHITE else shown


def _needs_rendering(page: Any) -> bool:
    """tifffile converts YCbCr to RGB only inside plain JPEG, and Lab never."""
    is_converted = (
        page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
        and page.photometric == PHOTOMETRIC.YCBCR
        and page.planarconfig == PLANARCONFIG.CONTIG
        and not page.extrasamples
    )
    return page.photometric in _RENDERED and page.samplesperpixel > 1 and not is_converted


def _render(page: Any) -> np.ndarray:
    """As RGB."""
    is_planar = page.planarconfig == PLANARCONFIG.SEPARATE
    is_plain = page.shape[2:] == (3,) and page.bitspersample == 8 and not page.is_subifd
    if is_planar or not is_plain or page.compression == COMPRESSION.JPEG:
        raise ValueError(
            f"its TIFF colour space is {page.photometric.name}, which is not read when it is "
            "planar, deep, JPEG-compressed Lab, or has further bands. Save it as RGB."
        )
    if page.photometric == PHOTOMETRIC.CIELAB:
        lab = Image.frombytes("LAB", page.shape[1::-1], page.asarray(maxworkers=1).tobytes())
        return np.asarray(lab.convert("RGB"))
    file = page.parent.filehandle
    file.seek(0)
    rgb = imagecodecs.tiff_decode(file.read(), index=page.index, asrgb=True)[..., :3]
    # libtiff has applied the orientation's flips, and not its transposition. Undo them.
    return upright(rgb, (page.tags.valueof("Orientation", 1) - 1) % 4 + 1)


def _no_data(page: Any) -> Any:
    """GDAL's no-data value in the page's type, or None if no pixel can hold it."""
    try:
        value = float(str(page.tags.valueof("GDAL_NODATA", "")).replace(",", "."))
    except ValueError:
        return None
    if page.dtype.kind == "f":
        largest = float(np.finfo(page.dtype).max)
        return page.dtype.type(value if np.isinf(value) else np.clip(value, -largest, largest))
    low, high = (
        (0, 1) if page.dtype == bool else (np.iinfo(page.dtype).min, np.iinfo(page.dtype).max)
    )
    return int(value) if value.is_integer() and low <= value <= high else None


def _find_gaps(samples: np.ndarray, page: Any) -> np.ndarray | None:
    if (no_data := _no_data(page)) is None:
        return None
    is_gap = samples == no_data
    if abs(float(no_data)) >= _FLOAT32_EXTREME:  # Tags round it in many ways.
        is_gap = samples * np.sign(no_data) >= _FLOAT32_EXTREME
    # One band of a colour may well be 0 or 255. A value such as -9999 is never a measurement.
    could_be_real = samples.dtype.kind in "bu" or no_data == 0
    return is_gap.all(axis=2) if could_be_real else is_gap.any(axis=2)


def _find_alpha(page: Any) -> tuple[int | None, bool]:
    """The band that is declared as alpha, and whether it is premultiplied."""
    extras = tuple(page.extrasamples)
    if not extras and page.photometric == PHOTOMETRIC.RGB and page.samplesperpixel == 4:
        return 3, False  # OpenCV does not declare its alpha.
    for band, kind in enumerate(extras, page.samplesperpixel - len(extras)):
        if kind in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA):
            return band, kind == EXTRASAMPLE.ASSOCALPHA
    return None, False


def _palette(page: Any) -> np.ndarray:
    colours = page.colormap.T
    if colours.max() < 256:  # Against the standard, but common.
        return colours.astype(np.uint8)
    return colours if page.bitspersample > 8 else (colours >> 8).astype(np.uint8)


def _invert(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype.kind in "bu":
        return ~pixels
    if pixels.dtype.kind == "f" and pixels.min() >= 0 and pixels.max() <= 1:
        return np.ones((), pixels.dtype) - pixels
    raise ValueError(
        f"it is white-is-zero, and its {pixels.dtype} values do not say where black is. "
        "Save it as black-is-zero."
    )
