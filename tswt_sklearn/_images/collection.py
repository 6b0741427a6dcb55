"""Whatever users pass as `X`, as a sequence of images that is read a batch at a time."""

import math
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from scipy.sparse import issparse

from .files import read_image
from .pillow import from_pillow

BATCH_VALUES = 1 << 21  # Enough to hide Python's overhead, and few enough to stay in cache.
MAX_CHUNK_BYTES = 1 << 24
MAX_LISTED = 256
MAX_COLOUR_CHANNELS = 4
LEAST_SQUARE_SIDE = 16  # Below it, a width that equals the number of bands may be chance.

_PATH = (str, os.PathLike)
# Counted in one image or in the stack: nobody keeps channels between rows and columns.
_CHANNELS_FIRST, _CHANNELS_LAST = (0, 1, -3), (-1, 2, 3)
_LONE = "Expected a collection of images, and got {}. For a single image, pass [image]."


class Batch(NamedTuple):
    """Images of one shape and type, as the user stores them."""

    pixels: np.ndarray  # (n, H, W, C), maybe masked
    origins: Sequence[Any]  # each image's path, or its place in X


def image_name(origin: Any) -> str:
    return f"Image {os.fspath(origin) if isinstance(origin, _PATH) else origin}"


class Images:
    """A list of images and paths, or a stack that may be lazy. Parts of it travel to workers."""

    def __init__(
        self, items: Any, channel_axis: int, image_shape: tuple[int, ...] | None, start: int = 0
    ) -> None:
        self.items, self.start = items, start
        self.channel_axis, self.image_shape = channel_axis, image_shape

    def __len__(self) -> int:
        return len(self.items) if isinstance(self.items, list) else self.items.shape[0]

    def __iter__(self) -> Iterator[np.ndarray]:
        """Each image as (H, W) or (H, W, C), with its own type and mask."""
        for part in self.parts(1):
            for pixels, _ in part.batches():
                yield from pixels[..., 0] if pixels.shape[3] == 1 else pixels

    def names(self) -> list[str]:
        """Each image's path, or its number."""
        items = self.items if isinstance(self.items, list) else [None] * len(self)
        return [
            os.fspath(item) if isinstance(item, _PATH) else f"image {index}"
            for index, item in enumerate(items)
        ]

    def select(self, start: int, stop: int) -> "Images":
        """These images alone. Slicing a lazy stack may read them."""
        items = self.items[start:stop]
        return Images(items, self.channel_axis, self.image_shape, self.start + start)

    def parts(self, n_workers: int) -> Iterator["Images"]:
        """Cut into tasks. Each is sliced only when it is asked for, since slicing may read."""
        n_images = len(self)
        size = self._part_size(n_images, n_workers) if n_images > 1 else 1
        for at in range(0, n_images, size):
            yield self.select(at, at + size)

    def _part_size(self, n_images: int, n_workers: int) -> int:
        if isinstance(self.items, list):
            most = min(MAX_LISTED, max(16, n_images // (8 * n_workers)))
        else:
            n_values = max(1, math.prod(self.items.shape[1:]))
            most = max(1, BATCH_VALUES // n_values)
            chunks = getattr(self.items, "chunksize", None) or getattr(self.items, "chunks", None)
            if chunks:  # A stored chunk is decoded once for each part that touches it.
                fitting = max(most, MAX_CHUNK_BYTES // (n_values * self.items.dtype.itemsize))
                whole_chunks = math.ceil(most / chunks[0]) * chunks[0]
                return min(fitting, whole_chunks, math.ceil(n_images / n_workers))
        n_rounds = math.ceil(n_images / (most * n_workers))
        return math.ceil(n_images / (n_rounds * n_workers))

    def batches(self) -> Iterator[Batch]:
        """Read a part. Neighbours of one shape and type share a batch."""
        if not isinstance(self.items, list):
            stack = np.asanyarray(self.items)
            if self.image_shape is not None:
                stack = stack.reshape(len(stack), *self.image_shape)
            origins = range(self.start, self.start + len(stack))
            yield Batch(self._channels_last(stack, self.start), origins)
            return
        run: list[np.ndarray] = []
        run_origins: list[Any] = []
        run_kind = None
        for index, item in enumerate(self.items, self.start):
            is_path = isinstance(item, _PATH)
            is_decoded = is_path or isinstance(item, Image.Image)
            if is_decoded:
                image = read_image(item) if is_path else from_pillow(item)
            else:
                image = _as_array(item, index)
            kind = (image.shape, image.dtype, isinstance(image, np.ma.MaskedArray), is_decoded)
            if run and (kind != run_kind or (len(run) + 1) * image.size > BATCH_VALUES // 4):
                yield self._join(run, run_origins, run_kind)
                run, run_origins = [], []
            run.append(image)
            run_origins.append(item if is_path else index)
            run_kind = kind
        yield self._join(run, run_origins, run_kind)

    def _join(self, run: list[np.ndarray], origins: list[Any], kind: Any) -> Batch:
        shape, _, is_masked, is_decoded = kind
        stack = run[0][None] if len(run) == 1 else (np.ma.stack if is_masked else np.array)(run)
        if is_decoded and len(shape) == 3:  # `channel_axis` speaks of the user's arrays only.
            return Batch(stack, origins)
        return Batch(self._channels_last(stack, origins[0]), origins)

    def _channels_last(self, stack: np.ndarray, origin: Any) -> np.ndarray:
        if stack.ndim == 3:
            return stack[..., None]
        are_first = self.channel_axis in _CHANNELS_FIRST
        if _channels_seem_first(*stack.shape[1:][:: -1 if are_first else 1]):
            raise ValueError(
                f"{image_name(origin)} has shape {stack.shape[1:]}, so its channels seem to come "
                f"{'last' if are_first else 'first'}. Pass channel_axis={-1 if are_first else 1}."
            )
        return stack.transpose(0, 2, 3, 1) if are_first else stack


def _channels_seem_first(first: int, middle: int, last: int) -> bool:
    """Whether a shape with many channels last makes a far likelier picture with them first."""
    if last <= MAX_COLOUR_CHANNELS or first == middle or not first * middle:
        return False
    is_far_squarer = middle / first > 2 * max(last / middle, middle / last)
    return first <= MAX_COLOUR_CHANNELS or is_far_squarer or middle == last >= LEAST_SQUARE_SIDE


def _as_array(item: Any, index: int) -> np.ndarray:
    image = np.asanyarray(item)
    if image.ndim == 0:
        raise ValueError(f"{image_name(index)} is {item!r}, which is neither an image nor a path.")
    if image.ndim not in (2, 3):
        raise ValueError(
            f"{image_name(index)} has shape {image.shape}; expected (height, width) or (height, "
            "width, channels). Pass a single image as [image], and flattened rows with image_shape."
        )
    return image


def open_images(X: Any, channel_axis: int = -1, image_shape: Any = None) -> Images:
    """Work out what `X` holds, without reading any of it."""
    if channel_axis not in _CHANNELS_FIRST + _CHANNELS_LAST:
        raise ValueError(f"channel_axis must be -1 (last) or 1 (first), got {channel_axis!r}.")
    if image_shape is not None:
        images = Images(X, channel_axis, _resolve_shape(image_shape, X.shape[1]))
    else:
        images = Images(_items(X), channel_axis, None)
    if not len(images):
        raise ValueError("X holds no images: at least 1 is needed.")
    return images


def _items(X: Any) -> Any:
    if isinstance(X, _PATH):
        raise ValueError(
            _LONE.format(f"the path {os.fspath(X)!r}") + " For a folder, use datasets.load_folder."
        )
    if isinstance(X, Image.Image):
        raise ValueError(_LONE.format("one PIL image"))
    if not hasattr(X, "shape"):
        if not np.iterable(X) or isinstance(X, dict | set):
            raise TypeError(f"Expected an array or a list of images, got {type(X).__name__}.")
        return X if isinstance(X, list) else list(X)
    shape = tuple(X.shape)
    if len(shape) == 4 or (len(shape) == 3 and shape[2] > MAX_COLOUR_CHANNELS):
        return X
    if len(shape) == 3:
        raise ValueError(_LONE.format(f"what looks like one colour image, of shape {shape}"))
    if shape[1:] in ((), (1,)) and shape and not issparse(X):
        column = np.asarray(X).ravel()
        if column.dtype.kind in "OUT":
            return column.tolist()
    raise ValueError(
        _LONE.format(f"an array of shape {shape}")
        + " If each row is a flattened image, pass image_shape=(height, width)."
    )


def _resolve_shape(image_shape: Any, n_values: int) -> tuple[int, ...]:
    try:
        shape = np.broadcast_to(0, n_values).reshape(image_shape).shape
    except (TypeError, ValueError):
        shape = ()
    if len(shape) not in (2, 3):
        raise ValueError(
            f"image_shape must be (height, width) or (height, width, channels), and hold a row's "
            f"{n_values} values; got {image_shape!r}."
        )
    return shape
