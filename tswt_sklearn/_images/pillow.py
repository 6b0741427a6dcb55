"""Everyday formats and PIL images. Whatever leans on Pillow's inner workings stands here."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

from .appearance import as_shown, check_single, check_size, split_alpha, stretch

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "AVIF", "SUN", "TGA")
_DEEP_MODES = ("I", "I;16", "I;16B", "I;16L", "F")
# Pillow's own limits are below real scans, and real metadata.
_LIMITS = (
    (Image, "MAX_IMAGE_PIXELS", None),
    (PngImagePlugin, "MAX_TEXT_CHUNK", 1 << 27),
    (PngImagePlugin, "MAX_TEXT_MEMORY", 1 << 27),
)
_LIMITS_LOCK = threading.RLock()

# libpng warns of interlacing and of metadata, and decodes such files correctly.
logging.getLogger("imagecodecs").addFilter(lambda record: "PNG warning" not in record.getMessage())


def read(file: BinaryIO) -> np.ndarray:
    with wider_limits():
        image = Image.open(file, formats=_FORMATS)
        check_size(image.height, image.width)
        if image.format != "MPO":  # A phone's JPEG, whose further frames are previews.
            check_single(getattr(image, "n_frames", 1))
    if image.format == "PPM" and image.mode == "RGB" and _largest_sample(image) > 255:
        raise ValueError("16-bit colour PPM would lose precision. Save it as PNG or TIFF.")
    if image.format != "PNG":
        return from_pillow(image)
    file.seek(0)
    samples = imagecodecs.png_decode(file.read())  # Pillow cuts 16-bit colour to 8 bits.
    pixels, clear = split_alpha(samples, -1 if samples.shape[2:] in ((2,), (4,)) else None)
    # Looking for an orientation takes as long as decoding a small picture.
    may_have_one = any("exif" in key or "xmp" in key for key in image.info)
    return as_shown(pixels, [clear], _orientation(image) if may_have_one else 1)


def from_pillow(image: Image.Image) -> np.ndarray:
    """A PIL image as `read_image` would return it."""
    image.load()
    orientation, has_alpha = _orientation(image), image.has_transparency_data
    if image.mode in _DEEP_MODES:  # Converting these would clip them to 8 bits.
        is_unsigned = image.mode == "I" and image.format in ("PPM", "PNG")
        samples = np.asarray(image, np.uint16 if is_unsigned else None)
        clear = samples == image.info["transparency"] if has_alpha else None
        n_bits = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, [16])[0]
        return as_shown(stretch(samples, n_bits), [clear], orientation)
    if has_alpha or image.mode not in ("1", "L", "RGB"):
        image = image.convert("RGBA" if has_alpha else "RGB")
    pixels, clear = split_alpha(np.asarray(image), -1 if has_alpha else None)
    return as_shown(pixels, [clear], orientation)


@contextmanager
def wider_limits() -> Iterator[None]:
    """The limits are globals, so they are lifted only briefly."""
    with _LIMITS_LOCK:
        before = [(module, name, getattr(module, name)) for module, name, _ in _LIMITS]
        try:
            for setting in _LIMITS:
                setattr(*setting)
            yield
        finally:
            for setting in before:
                setattr(*setting)


def _largest_sample(ppm: Any) -> int:
    decoder, _, _, arguments = ppm.tile[0]
    return 255 if decoder == "raw" else arguments[-1]


def _orientation(image: Image.Image) -> int:
    try:  # The PNG plugin's own getexif would decode the pixels a second time.
        return Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except Exception:  # A viewer ignores an EXIF block that is garbage.
        return 1
