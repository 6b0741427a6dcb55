"""Images and label maps as 8-bit pictures, for people to look at."""

import colorsys
import io
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageColor, PngImagePlugin

from .signature import SOFTWARE

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_PALETTE = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00")
_GOLDEN_RATIO = 0.618034


def as_picture(image: np.ndarray) -> np.ndarray:
    """An (H, W, 3) uint8 view of any image. Other types are stretched; masked pixels are black."""
    bands = np.atleast_3d(image)
    bands = bands[..., :3] if bands.shape[2] >= 3 else bands[..., :1]
    if bands.dtype != np.uint8:
        lowest, highest = float(bands.min()), float(bands.max())
        bands = np.ma.filled((bands - lowest) * (255 / (highest - lowest or 1)), 0).round()
    return np.broadcast_to(np.ma.filled(bands, 0).astype(np.uint8), (*bands.shape[:2], 3))


def label_colors(labels: Sequence[int]) -> dict[int, str]:
    def color(index: int) -> str:
        if index < len(_PALETTE):
            return _PALETTE[index]
        rgb = colorsys.hsv_to_rgb(index * _GOLDEN_RATIO % 1, 0.75, 0.9 - 0.25 * (index % 2))
        return "#" + bytes(round(255 * part) for part in rgb).hex()

    return {int(label): color(index) for index, label in enumerate(labels)}


def overlay(image: np.ndarray, label_map: np.ndarray, colors: Mapping[int, str]) -> np.ndarray:
    """The image tinted by its labels, with each region outlined in its own colour."""
    picture = as_picture(image).copy()
    is_edge = np.zeros(label_map.shape, bool)
    for edges, labels in ((is_edge, label_map), (is_edge.T, label_map.T)):
        changes = labels[1:] != labels[:-1]
        edges[1:] |= changes
        edges[:-1] |= changes
    for label, color in colors.items():
        rgb, inside = np.array(ImageColor.getrgb(color), np.uint16), label_map == label
        picture[inside] = (5 * picture[inside].astype(np.uint16) + 3 * rgb) // 8
        picture[inside & is_edge] = rgb
    return picture


def encode(picture: np.ndarray | Image.Image, suffix: str) -> bytes:
    """The bytes of a PNG, JPEG or TIFF file, signed as ours."""
    content, text = io.BytesIO(), PngImagePlugin.PngInfo()
    text.add_text("Software", SOFTWARE)
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    # Each format takes its own option, and passes over the others.
    signatures = {"pnginfo": text, "comment": SOFTWARE, "software": SOFTWARE}
    image.save(content, Image.registered_extensions()[suffix.lower()], **signatures)
    return content.getvalue()
