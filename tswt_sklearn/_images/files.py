"""Image files as arrays. A file's content picks its decoder, and every failure names the file."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import puremagic
from PIL import UnidentifiedImageError

from . import heif, jpeg2000, pillow, tiff
from .appearance import check_single

IMAGE_SUFFIXES = {
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".png", ".ras", ".tga", ".webp"),
    *(".jfif", ".jpe", ".jpeg", ".jpg", ".j2c", ".j2k", ".jp2", ".jpf", ".jpx"),
    *(".pbm", ".pgm", ".pnm", ".ppm", ".btf", ".tf8", ".tif", ".tiff"),
}


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """Read an image file as the estimators do.

    Parameters
    ----------
    path : str or path-like
        A PNG, JPEG, TIFF, HEIC or other common file of up to 25,000² pixels.

    Returns
    -------
    ndarray of shape (height, width) or (height, width, n_channels)
        Upright, at the file's full precision. Grey saved as colour comes back grey. If some pixels
        are transparent, NaN or "no data", it is a masked array that hides them.
    """
    with _opened(path) as (file, head):
        if head.startswith(tiff.SIGNATURES):
            with tiff.open_slices(file) as slices:
                check_single(len(slices))
                return slices[0]()
        if head.startswith(jpeg2000.SIGNATURES):
            return jpeg2000.read(file)
        return heif.read(file) if heif.is_heif(head) else pillow.read(file)


@dataclass(frozen=True)
class Stack:
    """A file's slices. Iterating reads them one at a time, each as `read_image` would give it."""

    path: str | os.PathLike[str]
    n_slices: int

    def __len__(self) -> int:
        return self.n_slices

    def __iter__(self) -> Iterator[np.ndarray]:
        if self.n_slices == 1:
            yield read_image(self.path)
            return
        with _opened(self.path) as (file, _), tiff.open_slices(file) as slices:
            for read_slice in slices:
                yield read_slice()


def read_stack(path: str | os.PathLike[str]) -> Stack:
    """The slices of a TIFF z-stack or time series, in the file's order. A picture is one slice."""
    with _opened(path) as (file, head):
        if not head.startswith(tiff.SIGNATURES):
            return Stack(path, 1)
        with tiff.open_slices(file) as slices:
            return Stack(path, len(slices))


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[tuple[BinaryIO, bytes]]:
    """The file, and its first bytes."""
    path = os.fspath(path)
    if not stat.S_ISREG(os.stat(path).st_mode):  # noqa: PTH116 (opening a pipe would never return)
        raise ValueError(f"Cannot read {path}: it is not a regular file.")
    with open(path, "rb") as file:  # noqa: PTH123 (pathlib is slow beside a small file)
        head = file.peek()[:1024]
        try:
            yield file, head
        except UnidentifiedImageError as error:
            raise ValueError(f"Cannot read {path}: {_name_format(path, head)}") from error
        except Exception as error:  # Each decoder has its own, and damaged files raise them all.
            raise ValueError(f"Cannot read {path}: {error}") from error


def _name_format(path: str, head: bytes) -> str:
    """By the longest signature that fits, or else by a suffix that is not ours."""
    suffix = Path(path).suffix.lower()
    names = {0: suffix if head and suffix not in IMAGE_SUFFIXES else ""}
    with suppress(puremagic.PureError, ValueError):
        matches = reversed(puremagic.magic_string(head))
        names = {len(match.byte_match.strip(b"\0")): match.name for match in matches} | names
    if name := names[max(names)]:
        return f'its format is "{name}", damaged or of a kind that is not read. Save it as PNG.'
    return "it is empty, or in no known format."
