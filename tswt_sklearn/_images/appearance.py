"""From a file's stored samples to the picture that a viewer shows, whatever the format."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np

MAX_PIXELS = 25_000**2


def check_size(height: int, width: int, n_bands: int = 1) -> None:
    if height * width * max(n_bands, 4) > 4 * MAX_PIXELS:
        raise ValueError(
            f"it declares {height}×{width} pixels, and the limit is {MAX_PIXELS:,} "
            "(of four bands). Cut it into tiles."
        )


def check_single(n_pages: int) -> None:
    if n_pages > 1:
        raise ValueError(
            f"it has several pages ({n_pages}). Save one image a file, or load the pages "
            "yourself and pass them as arrays."
        )


def stretch(samples: np.ndarray, n_bits: int) -> np.ndarray:
    """Samples of so many bits, with their white at the largest value of their type."""
    if samples.dtype not in (np.uint8, np.uint16) or n_bits >= 8 * samples.itemsize:
        return samples
    levels = np.linspace(0, np.iinfo(samples.dtype).max, 1 << n_bits)
    if samples.max() >= len(levels):
        raise ValueError(f"it declares {n_bits} bits a sample, and holds larger values.")
    return levels.round().astype(samples.dtype)[samples]


def split_alpha(
    samples: np.ndarray, band: int | None, is_premultiplied: bool = False
) -> tuple[np.ndarray, np.ndarray | None]:
    """The other bands, and where they are fully transparent."""
    if band is None:
        return samples, None
    is_last = band in (-1, samples.shape[2] - 1)
    others = samples[..., :-1] if is_last else np.delete(samples, band, axis=2)
    alpha = samples[..., band, None]
    if is_premultiplied:
        is_float = samples.dtype.kind == "f"
        opaque = 1 if is_float else np.iinfo(samples.dtype).max
        straight = others * (np.float32(opaque) / np.where(alpha == 0, opaque, alpha))
        others = straight if is_float else straight.round().clip(max=opaque).astype(samples.dtype)
    return others, alpha[..., 0] == 0


def cmyk_to_rgb(inks: np.ndarray) -> np.ndarray:
    """Pillow's rule, at 8 or 16 bits."""
    if inks.shape[2:] != (4,) or inks.dtype not in (np.uint8, np.uint16):
        raise ValueError("its inks are not just CMYK of 8 or 16 bits. Save it as RGB or grey.")
    light, white = (~inks).astype(f"u{2 * inks.itemsize}"), np.iinfo(inks.dtype).max
    return ((light[..., :3] * light[..., 3:] + white // 2) // white).astype(inks.dtype)


def as_shown(
    pixels: np.ndarray, gaps: Iterable[np.ndarray | None] = (), orientation: int = 1
) -> np.ndarray:
    """Masked at NaN and at each (H, W) array of `gaps`, grey if it is so, and upright."""
    masks: list[Any] = [gap for gap in gaps if gap is not None]
    if pixels.dtype.kind == "f":
        masks.append(np.atleast_3d(np.isnan(pixels)).any(axis=2))
    if masks and (hidden := reduce(np.logical_or, masks)).any():
        mask = hidden if pixels.ndim == 2 else np.repeat(hidden[..., None], pixels.shape[2], axis=2)
        pixels = np.ma.array(pixels, mask=mask)
    if pixels.shape[2:] == (1,) or (pixels.shape[2:] == (3,) and is_grey(pixels)):
        pixels = pixels[..., 0]
    return upright(pixels, orientation)


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF orientation."""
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
