"""A file that gives each pixel its region, taken as it is: unlike marks, it may hold thousands."""

import numpy as np

from .._images import read_image
from .._utils.pictures import hidden_pixels
from ._paintings import _pack, _palette_indices, _whole_numbers


def read_labels(path: str) -> tuple[np.ndarray, bool]:
    """Grey values, palette indices, or colours as 0xrrggbb; and whether they are colours.

    Transparent pixels are 0.
    """
    if path.lower().endswith((".jpg", ".jpeg", ".jfif")):
        raise ValueError(f"{path} is a JPEG, which smears labels into others. Save labels as PNG.")
    shown, indices = read_image(path), next(iter(_palette_indices(path)))
    if shown.shape[2:] not in ((), (3,)):
        raise ValueError(f"Cannot use {path} as labels: it has {shown.shape[2]} bands.")
    if indices is None and shown.ndim == 2:
        try:
            return _whole_numbers(shown), False
        except ValueError as error:
            raise ValueError(f"Cannot use {path} as labels: {error}") from error
    labels = _pack(np.asarray(shown)) if indices is None else indices
    return np.where(hidden_pixels(shown), 0, labels), indices is None
