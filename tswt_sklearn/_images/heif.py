"""HEIC photos."""

from typing import BinaryIO

import numpy as np
import pi_heif

from .appearance import as_shown, check_size, split_alpha


def is_heif(head: bytes) -> bool:
    """AVIF has the same container, and lists its own brand in the first box."""
    if head[4:8] != b"ftyp":
        return False
    first_box = head[: int.from_bytes(head[:4], "big")]
    return b"avif" not in first_box and b"avis" not in first_box and pi_heif.is_supported(head)


def read(file: BinaryIO) -> np.ndarray:
    """The primary image. libheif turns it upright, and stretches 10 and 12 bits to 16."""
    photo = pi_heif.open_heif(file, convert_hdr_to_8bit=False)
    check_size(*photo.size[::-1])
    alpha = -1 if photo.has_alpha else None
    pixels, clear = split_alpha(np.array(photo), alpha, photo.premultiplied_alpha)
    return as_shown(pixels, [clear])
