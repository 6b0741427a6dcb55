"""The training images' features, with the quarters of enough of them to show what is chance."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._images import ImageEstimator
from .._images.collection import Images
from .catalogue import feature_names, find_columns
from .pooling import image_features, resolution
from .views import view_features

LEAST_POSITIONS = 500  # A scale with fewer in the usual image adds more noise than it tells.
MAX_QUARTERED = 2000  # Quarters take five times the memory, and more of them tell nothing new.
N_RUNS = 50


class Training(NamedTuple):
    names: np.ndarray  # (d,)
    rows: np.ndarray  # (n_images, d)
    views: np.ndarray  # (n_quartered, 5, d): the whole, and then its quarters
    resolution: np.ndarray  # (d,)


def describe_training(
    estimator: ImageEstimator, images: Images, rotation_invariant: bool
) -> Training:
    """Fit what `estimator` knows of its input, and describe it at the scales that it can hold."""
    quartered = partial(view_features, True, ())
    if is_few := len(images) <= MAX_QUARTERED:
        records = estimator._fit_images(images, quartered)
    else:
        estimator._fit_images(images, None)
        # In runs, since a lazy stack is read by the chunk.
        length = MAX_QUARTERED // N_RUNS
        starts = np.linspace(0, len(images) - length, N_RUNS).astype(int).tolist()
        runs = (images.select(start, start + length) for start in starts)
        records = np.concatenate([estimator._describe_images(run, quartered) for run in runs])
    n_channels = estimator.n_channels_
    n_scales = max(2, int(sum(np.median(records["positions"], axis=0) >= LEAST_POSITIONS)))
    names = feature_names(n_scales, n_channels, rotation_invariant, tilt_proof=True)
    views = records["features"].take(find_columns(names, n_channels)[1], axis=2)
    rows = (
        views[:, 0]
        if is_few
        else estimator._describe_images(images, partial(image_features, names))
    )
    return Training(names, rows, views, resolution(views[:, 0], names, n_channels))
