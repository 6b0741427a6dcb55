"""Textures that need no download."""

from typing import Any

import numpy as np
import skimage.data

from ._bunch import labelled
from ._pooch import import_pooch

_NAMES = ("brick", "grass", "gravel")


def load_textures(*, return_X_y: bool = False) -> Any:
    """The brick, grass and gravel photographs that ship with scikit-image (CC0).

    Parameters
    ----------
    return_X_y : bool, default=False
        Return ``(data, target)``.

    Returns
    -------
    Bunch
        ``data`` is a uint8 array of shape (3, 512, 512); ``target`` and ``target_names`` are the
        three names.

    Examples
    --------
    >>> from tswt_sklearn.datasets import load_textures
    >>> images, names = load_textures(return_X_y=True)
    >>> images.shape, names.tolist()
    ((3, 512, 512), ['brick', 'grass', 'gravel'])
    """
    import_pooch()  # Before skimage.data does, with a warning.
    images = np.array([getattr(skimage.data, name)() for name in _NAMES])
    return labelled(images, _NAMES, return_X_y)
