"""What users pass as `y`: an image of marks for each image, or one label for each."""

import os
from typing import Any

import numpy as np

from .._images import IMAGE_SUFFIXES
from .._images.tiles import Box

MAX_CLASSES = 255
MAX_LABEL = 2**32 - 1


class Marks:
    """Marks, to be read a box at a time. A whole image's label reads as marks all over it.

    Attributes
    ----------
    names : the distinct labels of whole images, sorted; None if these are true marks
    values : with `names`, what each image is marked with, from 1 for the first name
    """

    def __init__(self, y: Any, n_images: int, zero_is_class: bool) -> None:
        if y is None:
            raise ValueError(
                "TextureSegmenter requires y to be passed, but the target y is None. Pass an image "
                "of marks for each image, or one label for each."
            )
        shape = getattr(y, "shape", None)
        if isinstance(y, str) or shape == () or (shape is None and not np.iterable(y)):
            raise ValueError(f"y must be a collection with one entry for each image; got {y!r}.")
        if shape is not None and len(shape) == 2 and shape[1] > 1:
            raise ValueError(
                f"Expected a collection of marks, and got one array of shape {shape}. For a single "
                "image, pass [marks]."
            )
        if shape is None:
            y = list(y)
        elif len(shape) < 3:
            y = np.asarray(y).ravel()
        if (n_entries := len(y) if shape is None else shape[0]) != n_images:
            raise ValueError(
                f"There are {n_images} image(s), and marks or labels for {n_entries}. Give each "
                "image its marks, all 0 if it has none, or its label."
            )
        self._items, self.names = y, None
        if np.isscalar(y[0]) or isinstance(y[0], os.PathLike):
            self.names, self.values = _encode(y)
        self.offset = int(zero_is_class and self.names is None)

    def of(self, image: int, shape: tuple[int, ...]) -> Any:
        """One image's marks, which must have its shape."""
        if self.names is not None:
            return np.broadcast_to(self.values[image], shape)
        marks = self._items[image]
        marks = marks if hasattr(marks, "shape") else np.asarray(marks)
        if tuple(marks.shape) != tuple(shape):
            hint = " For painted colours, use datasets.read_marks." * (len(marks.shape) == 3)
            raise ValueError(
                f"The marks of image {image} have shape {tuple(marks.shape)}, and the image is "
                f"{shape[0]}×{shape[1]}. Marks need one integer for each pixel.{hint}"
            )
        return marks


def read_box(marks: Any, box: Box, image: int, offset: int) -> tuple[np.ndarray, np.ndarray]:
    """Checked marks plus `offset`, with 0 for unlabelled; and the labels among them."""
    window = np.asanyarray(marks[box])
    if window.dtype.kind not in "buif":
        raise ValueError(f"The marks of image {image} hold {window.dtype}, and must be integers.")
    window = np.ma.filled(window + np.int64(offset) if offset else window, 0)
    flat = window.ravel()
    # Marks come in long runs, so there is little left to sort.
    values = np.unique(np.append(flat[1:][flat[1:] != flat[:-1]], flat[0])).astype(np.float64)
    is_label = (values >= 0) & (values <= MAX_LABEL) & (values == np.round(values))
    if not is_label.all():
        raise ValueError(
            f"The marks of image {image} hold {values[~is_label][0]:g}. They must be whole "
            f"numbers: 0 for unlabelled, and 1 to {MAX_LABEL} for classes."
        )
    return window, values[values > 0].astype(np.int64)


def check_class_count(n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"y has over {MAX_CLASSES} classes, which is the limit. Give all regions of one "
            "texture the same label."
        )


def _encode(y: Any) -> tuple[np.ndarray, np.ndarray]:
    first = y[0]
    if isinstance(first, os.PathLike) or str(first).lower().endswith(tuple(IMAGE_SUFFIXES)):
        raise ValueError(
            f"y holds the file name {str(first)!r}. Read marks with datasets.read_marks first."
        )
    y = np.asarray(np.asarray(y, dtype=object).tolist())
    if y.dtype.kind not in "biufUS" or (y.dtype.kind == "f" and (y != np.round(y)).any()):
        raise ValueError("Labels of whole images must be strings or whole numbers, none missing.")
    names, codes = np.unique(y, return_inverse=True)
    return names, codes + 1
