"""Patches of larger images, with what it takes to keep training and test pixels apart."""

from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch, check_random_state, column_or_1d

from .._images import open_images
from .._utils.checks import check_integer


def sample_patches(
    images: Any,
    y: ArrayLike | None = None,
    *,
    size: int = 64,
    n_patches: int = 20,
    grid: tuple[int, int] = (1, 1),
    channel_axis: int = -1,
    random_state: Any = None,
) -> Bunch:
    """Cut square patches at random places.

    Patches of one image overlap, so a plain cross-validation over them would test on pixels that it
    trained on. Pass ``groups`` to a group splitter to hold out whole images. With one image a
    class, set `grid` and pass ``parts`` instead.

    Parameters
    ----------
    images : array or list of images or paths
    y : array-like of shape (n_images,), optional
        Each image's class. The default is its index.
    size : int, default=64
        A patch's side.
    n_patches : int, default=20
        Patches from each part of each image.
    grid : tuple of int, default=(1, 1)
        Divide each image into this many (rows, columns) of parts. No patch crosses between parts.
    channel_axis : int, default=-1
        Where the input's channels are. The patches have them last.
    random_state : int or RandomState, optional

    Returns
    -------
    Bunch
        With one entry a patch: ``data``, ``target``, ``groups`` (the index of its image), ``parts``
        (the index of its part, row by row) and ``corners`` (its top row and left column).

    Examples
    --------
    >>> from tswt_sklearn.datasets import load_textures, sample_patches
    >>> images, names = load_textures(return_X_y=True)
    >>> patches = sample_patches(images, names, n_patches=5, grid=(2, 2), random_state=0)
    >>> patches.data.shape
    (60, 64, 64)
    >>> patches.parts[::5].tolist()
    [0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3]
    """
    check_integer("size", size, 1)
    check_integer("n_patches", n_patches, 1)
    if np.shape(grid) != (2,):
        raise ValueError(f"grid must be (rows, columns); got {grid!r}.")
    for count in grid:
        check_integer("Each side of grid", count, 1)
    collection, rng = open_images(images, channel_axis), check_random_state(random_state)
    labels = np.arange(len(collection)) if y is None else column_or_1d(y)
    if len(labels) != len(collection):
        raise ValueError(f"Got {len(collection)} images and {len(labels)} labels.")

    patches, places = [], []
    for group, image in enumerate(collection):
        height, width = image.shape[:2]
        if (largest := min(height // grid[0], width // grid[1])) < size:
            raise ValueError(
                f"Image {group} is {height}×{width}: in {grid[0]}×{grid[1]} parts, the largest "
                f"patch that it can give has size={largest}."
            )
        spans = (
            pairwise(side * np.arange(n + 1) // n)
            for side, n in zip((height, width), grid, strict=True)
        )
        for part, ((top, bottom), (left, right)) in enumerate(product(*spans)):
            ends = (bottom - size + 1, right - size + 1)
            for row, column in rng.randint((top, left), ends, (n_patches, 2)):
                patches.append(image[row : row + size, column : column + size].copy())
                places.append((group, part, row, column))
    groups, parts, *corners = np.transpose(places)
    return Bunch(
        data=_stack(patches),
        target=labels[groups],
        groups=groups,
        parts=parts,
        corners=np.transpose(corners),
    )


def train_test_patches(
    images: Any,
    y: ArrayLike | None = None,
    *,
    size: int = 64,
    n_patches: int = 20,
    channel_axis: int = -1,
    random_state: Any = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Training patches from each image's top half, and test patches from its bottom half.

    The parameters are those of `sample_patches`.

    Returns
    -------
    X_train, X_test, y_train, y_test
        The two sides share no pixel.

    Examples
    --------
    >>> from tswt_sklearn.datasets import load_textures, train_test_patches
    >>> X_train, X_test, y_train, y_test = train_test_patches(*load_textures(return_X_y=True))
    >>> X_train.shape, X_test.shape
    ((60, 64, 64), (60, 64, 64))
    """
    patches = sample_patches(
        images,
        y,
        size=size,
        n_patches=n_patches,
        grid=(2, 1),
        channel_axis=channel_axis,
        random_state=random_state,
    )
    top = patches.parts == 0
    return patches.data[top], patches.data[~top], patches.target[top], patches.target[~top]


def _stack(patches: list[np.ndarray]) -> np.ndarray:
    """One array if all are alike. A common type would change the scale of the others."""
    if len({(patch.shape, patch.dtype) for patch in patches}) > 1:
        return np.fromiter(patches, object)
    return (np.ma.stack if any(map(np.ma.isMaskedArray, patches)) else np.stack)(patches)
