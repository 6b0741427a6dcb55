"""Image files and PIL images as arrays, the way a viewer shows them.

Pillow decodes, except where it loses data: it cuts 16-bit colour to 8 bits and knows no multi-band
TIFF. There, imagecodecs and tifffile do.
"""

import io
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from operator import methodcaller
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image
from skimage.util import invert

MAX_PIXELS = 25_000**2

_TIFF_SUFFIXES = (".tif", ".tiff")
# HEIC cannot be decoded. It is listed so that such photos are reported, not passed over.
IMAGE_SUFFIXES = {
    *_TIFF_SUFFIXES,
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png", ".webp"),
    *(".jp2", ".pbm", ".pgm", ".pnm", ".ppm", ".ras", ".tga"),
}
_PILLOW_FORMATS = (
    "PNG",
    "JPEG",
    "BMP",
    "GIF",
    "PPM",
    "TIFF",
    "WEBP",
    "AVIF",
    "JPEG2000",
    "SUN",
    "TGA",
)
_DEEP_DECODERS = {"PNG": imagecodecs.png_decode, "JPEG2000": imagecodecs.jpeg2k_decode}
_PLAIN_TIFFS = {
    tifffile.PHOTOMETRIC.MINISBLACK,
    tifffile.PHOTOMETRIC.MINISWHITE,
    tifffile.PHOTOMETRIC.RGB,
}
_ALPHAS = {tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA}
_PILLOW_LIMIT_LOCK = threading.Lock()

# libpng complains of every interlaced file, and decodes it correctly.
logging.getLogger("imagecodecs").addFilter(lambda record: "Interlace" not in record.getMessage())


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """Read an image file as the estimators do.

    Parameters
    ----------
    path : str or path-like
        A PNG, JPEG, TIFF, BMP, GIF or other common file of up to 25,000² pixels.

    Returns
    -------
    ndarray of shape (height, width) or (height, width, n_channels)
        Upright, at the file's full precision. Grey saved as colour comes back grey. If some pixels
        are transparent or "no data", it is a masked array that hides them.
    """
    path = os.fspath(path)
    with open(path, "rb") as file:  # noqa: PTH123 (pathlib is slow beside a small file)
        try:
            is_tiff = path.lower().endswith(_TIFF_SUFFIXES)
            return _read_tiff(file) if is_tiff else _read_with_pillow(file)
        except Image.UnidentifiedImageError as error:
            raise ValueError(f"Cannot read {path}: it is empty, or in no known format.") from error
        except Exception as error:  # Each decoder has its own, and damaged files raise them all.
            raise ValueError(f"Cannot read {path}: {error}") from error


def from_pillow(image: Image.Image) -> np.ndarray:
    """A PIL image as `read_image` would return it."""
    image.load()
    orientation, has_alpha = _orientation(image), image.has_transparency_data
    if has_alpha or image.mode not in ("1", "L", "I", "I;16", "I;16B", "I;16L", "F", "RGB"):
        image = image.convert("RGBA" if has_alpha else "RGB")
    is_deep_pgm = image.format == "PPM" and image.mode == "I"
    pixels = np.asarray(image, np.uint16 if is_deep_pgm else None)
    return _as_shown(*_split_alpha(pixels, has_alpha), orientation)


def read_palette(path: str | os.PathLike[str]) -> np.ndarray:
    """The (n, 3) palette of a PNG, GIF or BMP file. It is empty if the file has none."""
    with (
        _without_pillows_limit(),
        suppress(Image.UnidentifiedImageError),
        Image.open(path, formats=("PNG", "GIF", "BMP")) as image,
    ):
        if image.mode == "P":
            return np.reshape(image.getpalette() or [], (-1, 3))
    return np.empty((0, 3), int)


@contextmanager
def _without_pillows_limit() -> Iterator[None]:
    """Pillow's own limit is below real scans. It is a global, so it is lifted only briefly."""
    with _PILLOW_LIMIT_LOCK:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _read_with_pillow(file: io.BufferedReader) -> np.ndarray:
    with _without_pillows_limit():
        image = Image.open(file, formats=_PILLOW_FORMATS)
        _check_size(image.height, image.width)
        if image.format != "MPO":  # A phone's JPEG, whose further frames are previews.
            _check_single(getattr(image, "n_frames", 1))
        if image.format == "TIFF":
            image.load()  # It tests the limit again.
    if image.format == "PPM" and image.mode == "RGB" and _largest_sample(image) > 255:
        raise ValueError("16-bit colour PPM would lose precision. Save it as PNG or TIFF.")
    if image.format not in _DEEP_DECODERS:
        return from_pillow(image)
    file.seek(0)
    pixels = _DEEP_DECODERS[image.format](file.read())
    has_alpha = pixels.shape[2:] in ((2,), (4,))
    return _as_shown(*_split_alpha(pixels, has_alpha), _orientation(image))


def _largest_sample(ppm: Any) -> int:
    decoder, _, _, arguments = ppm.tile[0]
    return 255 if decoder == "raw" else arguments[-1]


def _read_tiff(file: io.BufferedReader) -> np.ndarray:
    with tifffile.TiffFile(file) as tiff:
        pages = [page for page in map(methodcaller("aspage"), tiff.pages) if not page.is_reduced]
        masks = [page for page in pages if page.is_mask]
        if len(pages) == len(masks):
            raise ValueError("it shows no full-size page, so it is damaged or a camera's raw file.")
        _check_single(len(pages) - len(masks))
        page = next(page for page in pages if not page.is_mask)
        _check_size(page.imagelength, page.imagewidth, page.samplesperpixel)
        # One header may stand for many planes.
        _check_single(page.imagedepth * tiff.series[0].size // page.size)
        if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
            raise ValueError("the file is truncated.")
        is_jpeg = page.compression == tifffile.COMPRESSION.JPEG and page.samplesperpixel == 3
        is_deep_cmyk = page.photometric == tifffile.PHOTOMETRIC.SEPARATED and page.dtype == "u2"
        is_plain = page.photometric in _PLAIN_TIFFS and page.bitspersample not in (2, 4)
        if not (is_plain or is_jpeg or is_deep_cmyk):
            return _read_with_pillow(file)  # Palettes, 8-bit CMYK and the like.
        pixels = page.asarray(maxworkers=1)
        if page.axes.startswith("S"):
            pixels = np.moveaxis(pixels, 0, -1)
        if page.extrasamples:
            has_alpha = page.extrasamples[-1] in _ALPHAS
        else:  # OpenCV does not declare its alpha.
            has_alpha = page.photometric == tifffile.PHOTOMETRIC.RGB and page.samplesperpixel == 4
        pixels, hidden = _split_alpha(pixels, has_alpha)
        gaps: list[Any] = [] if hidden is None else [hidden]
        gaps += [mask.asarray() == 0 for mask in masks if mask.shape == pixels.shape[:2]]
        if "GDAL_NODATA" in page.tags:
            is_gap = (pixels == page.nodata) | (np.isnan(pixels) & np.isnan(page.nodata))
            gaps.append(np.atleast_3d(is_gap).all(axis=2))
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            pixels = invert(pixels)
        if is_deep_cmyk:
            pixels = _cmyk_to_rgb(pixels)
        hidden = reduce(np.logical_or, gaps) if gaps else None
        return _as_shown(pixels, hidden, page.tags.valueof("Orientation", 1))


def _cmyk_to_rgb(inks: np.ndarray) -> np.ndarray:
    """Pillow's rule, at 16 bits."""
    if inks.shape[2:] != (4,):
        raise ValueError("its inks are not just CMYK. Save it as RGB or grey.")
    light = invert(inks).astype(np.uint32)
    return ((light[..., :3] * light[..., 3:] + 32767) // 65535).astype(np.uint16)


def _check_size(height: int, width: int, n_bands: int = 1) -> None:
    if height * width * max(n_bands, 4) > 4 * MAX_PIXELS:
        raise ValueError(
            f"it declares {height}×{width} pixels, and the limit is {MAX_PIXELS:,} "
            "(of four bands). Cut it into tiles."
        )


def _check_single(n_pages: int) -> None:
    if n_pages > 1:
        raise ValueError(
            f"it has several pages ({n_pages}). Save one image a file, or load the pages "
            "yourself and pass them as arrays."
        )


def _orientation(image: Image.Image) -> int:
    # The PNG plugin's own getexif would decode the pixels a second time.
    return Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)


def _split_alpha(pixels: np.ndarray, has_alpha: bool) -> tuple[np.ndarray, np.ndarray | None]:
    return (pixels[..., :-1], pixels[..., -1] == 0) if has_alpha else (pixels, None)


def _as_shown(pixels: np.ndarray, hidden: np.ndarray | None, orientation: int) -> np.ndarray:
    if hidden is not None and hidden.any():
        mask = hidden if pixels.ndim == 2 else np.repeat(hidden[..., None], pixels.shape[2], axis=2)
        pixels = np.ma.array(pixels, mask=mask)
    if pixels.shape[2:] == (1,) or (pixels.shape[2:] == (3,) and is_grey(pixels)):
        pixels = pixels[..., 0]
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels


def is_grey(rgb: np.ndarray) -> bool:
    """Whether the first three channels are equal at every visible pixel of (..., H, W, C)."""
    for top in range(0, rgb.shape[-3], 16):  # The first strip settles it for most colour images.
        red, green, blue = (rgb[..., top : top + 16, :, band] for band in range(3))
        if not np.ma.filled((red == green) & (green == blue), True).all():
            return False
    return True
