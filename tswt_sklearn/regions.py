"""The features of `TextureFeatures` for each labelled region of an image, or for each pixel."""

import os
from math import ceil
from typing import Any

import numpy as np

from ._features.catalogue import MAX_SCALES, feature_names
from ._features.regions import labelled_features, window_features
from ._images import Channels, Planes, open_images
from ._utils.checks import check_flag, check_integer, check_number

MAX_DENSE_BYTES = 16 << 30


def region_features(
    image: Any,
    labels: Any,
    *,
    n_scales: int = 4,
    rotation_invariant: bool = False,
    channel_axis: int = -1,
) -> dict[str, np.ndarray]:
    """A row of texture features for each labelled region, like scikit-image's `regionprops_table`.

    A region is described by its own pixels alone, as `TextureFeatures` describes an image in which
    all else is masked. It takes one pass over the image, however many regions there are.

    Parameters
    ----------
    image : array, PIL image or path
        One image, grey or with channels. Masked pixels belong to no region.
    labels : array of shape (height, width)
        A whole number for each pixel. 0 and below is the background. A region need not be
        connected.
    n_scales : int, default=4
        From 1 to 5. A scale that a region is too narrow to hold repeats the last one that it can.
    rotation_invariant : bool, default=False
        Leave out the features that change when the image is rotated.
    channel_axis : int, default=-1
        -1 for a ``(H, W, C)`` array, and 0 for ``(C, H, W)``.

    Returns
    -------
    dict of ndarray of shape (n_regions,)
        ``"label"``, ascending, and then each feature by its name. `pandas.DataFrame` takes it.
        A speck or a thin line, with no block of 3×3 pixels, has NaN for every feature.

    Examples
    --------
    >>> import numpy as np
    >>> from tswt_sklearn import region_features
    >>> from tswt_sklearn.datasets import load_textures
    >>> labels = np.zeros((512, 512), int)
    >>> labels[:100, :100], labels[300, 300] = 1, 7
    >>> table = region_features(load_textures().data[0], labels)
    >>> list(table)[:3]
    ['label', 's0_brightness', 's0_contrast']
    >>> table["label"].tolist(), np.isnan(table["s0_contrast"]).tolist()
    ([1, 7], [False, True])
    """
    planes = one_image(image, channel_axis)
    names = _names(n_scales, planes, rotation_invariant)
    found, features = labelled_features(names, planes, label_image(labels, planes))
    return {"label": found, **dict(zip(names.tolist(), features.T, strict=True))}


def dense_features(
    image: Any,
    *,
    sigma: float = 4.0,
    step: int = 1,
    n_scales: int = 4,
    rotation_invariant: bool = False,
    channel_axis: int = -1,
    return_names: bool = False,
) -> Any:
    """Texture features around each pixel, like scikit-image's `multiscale_basic_features`.

    Parameters
    ----------
    image : array, PIL image or path
        One image, grey or with channels.
    sigma : float, default=4.0
        The standard deviation in pixels, 1 or more, of the Gaussian window that is described.
        A wider one gives steadier features and blurs boundaries. Scale k uses ``2 ** k`` at least.
    step : int, default=1
        Keep only ``[::step, ::step]``. Large images need it: a grey pixel's features take 1.3 kB.
    n_scales : int, default=4
        From 1 to 5.
    rotation_invariant : bool, default=False
        Leave out the features that change when the image is rotated.
    channel_axis : int, default=-1
        -1 for a ``(H, W, C)`` array, and 0 for ``(C, H, W)``.
    return_names : bool, default=False
        Return the features' names too.

    Returns
    -------
    maps : float32 ndarray of shape (height, width, n_features)
        NaN where a pixel is masked, or where too little is visible around it.
    names : ndarray of shape (n_features,)
        Only with `return_names`. They are those of `TextureFeatures`.

    Examples
    --------
    >>> from tswt_sklearn import dense_features
    >>> from tswt_sklearn.datasets import load_textures
    >>> maps, names = dense_features(load_textures().data[0], step=4, return_names=True)
    >>> maps.shape, names[1]
    ((128, 128, 336), 's0_contrast')
    """
    check_number("sigma", sigma, 1)
    check_integer("step", step, 1)
    check_flag("return_names", return_names)
    planes = one_image(image, channel_axis)
    names = _names(n_scales, planes, rotation_invariant)
    n_bytes = 4 * len(names) * ceil(planes.shape[2] / step) * ceil(planes.shape[3] / step)
    if n_bytes > MAX_DENSE_BYTES:
        raise ValueError(
            f"These features would take {n_bytes >> 30} GiB, and the limit is "
            f"{MAX_DENSE_BYTES >> 30}. Pass a larger step, or a part of the image."
        )
    maps = window_features(names, planes, sigma, step)
    return (maps, names.astype(object)) if return_names else maps


def one_image(image: Any, channel_axis: int = -1, n_channels: Channels = "used") -> Planes:
    return Planes(next(open_images([image], channel_axis).batches()), n_channels)


def label_image(labels: Any, planes: Planes) -> np.ndarray:
    """`labels` as integers of the image's shape. Masked and NaN pixels are background."""
    if isinstance(labels, str | os.PathLike):
        raise TypeError("labels must be an array. For a file, pass PIL.Image.open(path).")
    labels = np.ma.filled(np.asanyarray(labels), 0)
    if labels.shape != planes.shape[2:]:
        raise ValueError(
            f"{planes.name()} is {planes.shape[2]}×{planes.shape[3]}, and its labels have shape "
            f"{labels.shape}. They need one number for each pixel; datasets.read_marks numbers "
            "the colours of a painted file."
        )
    if labels.dtype.kind in "iu":
        return labels
    if labels.dtype.kind == "b":
        return labels.view(np.uint8)
    if labels.dtype.kind != "f" or (labels % 1 > 0).any() or np.isinf(labels).any():
        raise ValueError(
            "labels must be whole numbers. The image comes first: region_features(image, labels)."
        )
    return np.nan_to_num(labels).astype(np.int64)


def _names(n_scales: int, planes: Planes, rotation_invariant: bool) -> np.ndarray:
    check_integer("n_scales", n_scales, 1, MAX_SCALES)
    check_flag("rotation_invariant", rotation_invariant)
    return feature_names(n_scales, planes.shape[1], rotation_invariant)
