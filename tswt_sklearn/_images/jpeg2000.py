"""JPEG 2000. The decoder gives bare samples, and the file's boxes say what they mean."""

import struct
from typing import BinaryIO

import imagecodecs
import numpy as np

from .appearance import as_shown, check_size, cmyk_to_rgb, split_alpha, stretch

_CODESTREAM = b"\xff\x4f\xff\x51"
SIGNATURES = (b"\0\0\0\x0cjP  ", _CODESTREAM)

_CMYK = (12).to_bytes(4, "big")
_COLOUR, _ALPHA, _PREMULTIPLIED_ALPHA = 0, 1, 2


def read(file: BinaryIO) -> np.ndarray:
    data = file.read()
    boxes = {b"jp2c": data} if data.startswith(_CODESTREAM) else _boxes(data)
    if b"jp2c" not in boxes:
        raise ValueError("this JPEG 2000 file is truncated.")
    right, bottom, left, top, n_bands, depth = struct.unpack_from(">8x4I16xHB", boxes[b"jp2c"])
    check_size(bottom - top, right - left, n_bands)
    header = _boxes(boxes.get(b"jp2h", b""))
    if b"pclr" in header:  # The decoder applies the palette, which has a depth of its own.
        depth = header[b"pclr"][3]
    samples = stretch(imagecodecs.jpeg2k_decode(data, planar=False), depth + 1)
    pixels, clear = split_alpha(samples, *_find_alpha(header.get(b"cdef", b"")))
    is_cmyk = header.get(b"colr", b"")[3:] == _CMYK
    return as_shown(cmyk_to_rgb(pixels) if is_cmyk else pixels, [clear])


def _boxes(data: bytes) -> dict[bytes, bytes]:
    """The content of the first box of each type."""
    boxes: dict[bytes, bytes] = {}
    start = 0
    while start + 8 < len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        content = start + 8
        if length == 1:  # The length follows, in 64 bits.
            length, content = struct.unpack_from(">Q", data, content)[0], content + 8
        start = start + length if length else len(data)
        boxes.setdefault(kind, data[content:start])
    return boxes


def _find_alpha(definitions: bytes) -> tuple[int | None, bool]:
    """The band that is declared as alpha, and whether it is premultiplied."""
    kinds = {band: kind for band, kind, _ in struct.iter_unpack(">3H", definitions[2:])}
    n_colours = list(kinds.values()).count(_COLOUR)
    for band, kind in kinds.items():
        if kind in (_ALPHA, _PREMULTIPLIED_ALPHA):  # The decoder moves the colours to the front.
            return max(band, n_colours), kind == _PREMULTIPLIED_ALPHA
    return None, False
