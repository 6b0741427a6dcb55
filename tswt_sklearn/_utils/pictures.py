"""Images and label maps as 8-bit pictures, for people to look at."""

import colorsys
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont, PngImagePlugin

from .signature import SOFTWARE

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_PALETTE = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00")
_GOLDEN_RATIO = 0.618034
_KEY_SHARE = 0.07  # Of a picture: the most that its legend may hide.


def as_picture(image: np.ndarray) -> np.ndarray:
    """An (H, W, 3) uint8 view of any image. Other types are stretched; masked pixels are black."""
    bands = np.atleast_3d(image)
    bands = bands[..., :3] if bands.shape[2] >= 3 else bands[..., :1]
    if bands.dtype != np.uint8:
        lowest, highest = (float(np.ma.filled(x, 0)) for x in (bands.min(), bands.max()))
        bands = np.ma.filled((bands - lowest) * (255 / (highest - lowest or 1)), 0).round()
    return np.broadcast_to(np.ma.filled(bands, 0).astype(np.uint8), (*bands.shape[:2], 3))


def hidden_pixels(image: np.ndarray) -> np.ndarray:
    """(H, W), true where any band is masked."""
    if not np.ma.is_masked(image):
        return np.zeros(image.shape[:2], bool)
    return np.asarray(np.atleast_3d(np.ma.getmaskarray(image)).any(axis=2))


def label_colors(labels: Sequence[int]) -> dict[int, str]:
    def color(index: int) -> str:
        if index < len(_PALETTE):
            return _PALETTE[index]
        rgb = colorsys.hsv_to_rgb(index * _GOLDEN_RATIO % 1, 0.75, 0.9 - 0.25 * (index % 2))
        return "#" + bytes(round(255 * part) for part in rgb).hex()

    return {int(label): color(index) for index, label in enumerate(labels)}


def class_colors(labels: Sequence[int], painted: Mapping[int, str]) -> dict[int, str]:
    """The colours of the marks, if they tell the classes apart. Label 0 is left untinted."""
    tinted = [label for label in labels if label]
    own = {label: painted[label] for label in tinted if label in painted}
    return own if len(set(own.values())) == len(tinted) else label_colors(tinted)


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


def with_legend(
    picture: np.ndarray, names: Mapping[int, object], colors: Mapping[int, str]
) -> np.ndarray:
    """With a key in the lower left corner, or below the picture if it would hide much of it."""
    height, width = picture.shape[:2]
    size = max(10, min(height, width) // 45)
    font, step = ImageFont.load_default(size), size * 4 // 3
    texts = [f"{k}" if str(name) == str(k) else f"{k}  {name!s:.40}" for k, name in names.items()]
    column = step + size + round(max(map(font.getlength, texts)))
    n_columns = min(len(texts), max(1, width // column))
    key = Image.new("RGB", (n_columns * column, -(-len(texts) // n_columns) * step + 3), "white")
    draw = ImageDraw.Draw(key)
    for place, (label, text) in enumerate(zip(names, texts, strict=True)):
        left, top = place % n_columns * column + 3, place // n_columns * step + 3
        draw.rectangle((left, top, left + size - 1, top + size - 1), colors.get(label), "black")
        draw.text((left + step, top - size // 8), " ".join(text.splitlines()), "black", font)
    is_inside = key.width <= width and key.width * key.height <= _KEY_SHARE * height * width
    if not is_inside:
        margins = ((0, key.height), (0, max(0, key.width - width)), (0, 0))
        picture = np.pad(picture, margins, constant_values=255)
    picture[-key.height :, : key.width] = key
    return picture


def encode(
    picture: np.ndarray | Image.Image, suffix: str, dpi: tuple[float, ...] | None = None
) -> bytes:
    """The bytes of a PNG, JPEG or TIFF file, signed as ours."""
    content, text = io.BytesIO(), PngImagePlugin.PngInfo()
    text.add_text("Software", SOFTWARE)
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    # Each format takes its own option, and passes over the others.
    options: dict[str, Any] = {"pnginfo": text, "comment": SOFTWARE, "software": SOFTWARE}
    options |= {"dpi": dpi} if dpi else {}
    image.save(content, Image.registered_extensions()[suffix.lower()], **options)
    return content.getvalue()
