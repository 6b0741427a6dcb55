"""Image files and PIL images as arrays, the way a viewer shows them.

Pillow decodes, except where it loses data: it cuts 16-bit colour to 8 bits and knows no multi-band
TIFF. There, imagecodecs and tifffile do.
"""

import io
import os
import threading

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
    *(".bmp", ".gif", ".heic", ".jfif", ".jpeg", ".jpg", ".png", ".webp"),
    *(".pbm", ".pgm", ".pnm", ".ppm", ".ras"),
}
_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "SUN")
_PLAIN_TIFFS = {
    tifffile.PHOTOMETRIC.MINISBLACK,
    tifffile.PHOTOMETRIC.MINISWHITE,
    tifffile.PHOTOMETRIC.RGB,
}
_ALPHAS = {tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA}
_PILLOW_LIMIT_LOCK = threading.Lock()


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """Read an image file as the estimators do.

    Parameters
    ----------
    path : str or path-like
        A PNG, JPEG, TIFF, BMP, GIF, WebP or Netpbm file of up to 25,000² pixels.

    Returns
    -------
    ndarray of shape (height, width) or (height, width, n_channels)
        Upright, at the file's full precision. Grey saved as colour comes back grey. If some pixels
        are transparent, it is a masked array that hides them.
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
    return _as_shown(np.asarray(image), has_alpha, orientation)


def _read_with_pillow(file: io.BufferedReader) -> np.ndarray:
    # Pillow's own limit is below real scans, and it is a global: lift it for the header only.
    with _PILLOW_LIMIT_LOCK:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            image = Image.open(file, formats=_PILLOW_FORMATS)
        finally:
            Image.MAX_IMAGE_PIXELS = limit
    _check_size(image.height, image.width)
    if image.format != "MPO":  # A phone's JPEG, whose further frames are previews and depth maps.
        _check_single(getattr(image, "n_frames", 1))
    if image.format != "PNG":
        return from_pillow(image)
    file.seek(0)
    pixels = imagecodecs.png_decode(file.read())
    return _as_shown(pixels, pixels.shape[2:] in ((2,), (4,)), _orientation(image))


def _read_tiff(file: io.BufferedReader) -> np.ndarray:
    with tifffile.TiffFile(file) as tiff:
        _check_single(sum(not getattr(page, "is_reduced", False) for page in tiff.pages))
        page = tiff.pages.first
        _check_size(page.imagelength, page.imagewidth, page.samplesperpixel)
        _check_single(
            page.imagedepth * tiff.series[0].size // page.size
        )  # One header, many planes.
        if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
            raise ValueError("the file is truncated.")
        if page.photometric not in _PLAIN_TIFFS or page.bitspersample in (2, 4):
            return _read_with_pillow(file)  # Palettes, CMYK, YCbCr and the like.
        pixels = page.asarray(maxworkers=1)
        if page.axes.startswith("S"):
            pixels = np.moveaxis(pixels, 0, -1)
        has_alpha = bool(page.extrasamples) and page.extrasamples[-1] in _ALPHAS
        pixels = _as_shown(pixels, has_alpha, page.tags.valueof("Orientation", 1))
        return invert(pixels) if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE else pixels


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


def _as_shown(pixels: np.ndarray, has_alpha: bool, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if pixels.ndim == 2:
        return pixels
    hidden = None
    if has_alpha:
        pixels, alpha = pixels[..., :-1], pixels[..., -1]
        hidden = None if alpha.all() else alpha == 0
    if pixels.shape[2] == 1 or (pixels.shape[2] == 3 and _is_grey(pixels, hidden)):
        return pixels[..., 0] if hidden is None else np.ma.array(pixels[..., 0], mask=hidden)
    if hidden is None:
        return pixels
    return np.ma.array(pixels, mask=np.repeat(hidden[..., None], pixels.shape[2], axis=2))


def _is_grey(rgb: np.ndarray, hidden: np.ndarray | None) -> bool:
    for rows in (slice(1), slice(None)):  # The first row settles it for most colour images.
        red, green, blue = rgb[rows, :, 0], rgb[rows, :, 1], rgb[rows, :, 2]
        grey = (red == green) & (green == blue)
        if not (grey if hidden is None else grey | hidden[rows]).all():
            return False
    return True
