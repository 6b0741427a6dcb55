"""The training images' features, with views of enough of them to show what is mere chance."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import NamedTuple

import numpy as np

from .._images import ImageEstimator
from .._images.collection import Images
from .catalogue import feature_names, find_columns
from .pooling import image_features, resolution
from .views import Copies, view_features

LEAST_POSITIONS = 500  # A scale with fewer in the usual image adds more noise than it tells.
MAX_SAMPLED = 2000  # Views take many times the memory, and more of them tell nothing new.
RUN = 20  # Images are sampled in runs, since a lazy stack is read by the chunk.


class Training(NamedTuple):
    names: np.ndarray  # (d,)
    sampled: np.ndarray  # (m,): which images have views
    views: np.ndarray  # (m, n_views, d): the whole, its quarters, and its copies
    resolution: np.ndarray  # (d,)


def describe_training(
    estimator: ImageEstimator, images: Images, rotation_invariant: bool, copies: Copies = ()
) -> Training:
    """Fit what `estimator` knows of its input, and describe it at the scales that it can hold."""
    describe = partial(view_features, True, copies)
    if len(images) <= MAX_SAMPLED:
        sampled, records = np.arange(len(images)), estimator._fit_images(images, describe)
    else:
        estimator._fit_images(images, None)
        starts = np.linspace(0, len(images) - RUN, MAX_SAMPLED // RUN).astype(int)
        sampled = np.add.outer(starts, range(RUN)).ravel()
        runs = (images.select(start, start + RUN) for start in starts.tolist())
        quiet = copy(estimator).set_params(verbose=False)
        records = np.concatenate([quiet._describe_images(run, describe) for run in runs])
    n_channels = estimator.n_channels_
    n_scales = max(2, int(sum(np.median(records["positions"], axis=0) >= LEAST_POSITIONS)))
    names = feature_names(n_scales, n_channels, rotation_invariant, tilt_proof=True)
    views = records["features"].take(find_columns(names, n_channels)[1], axis=2)
    return Training(names, sampled, views, resolution(views[:, 0], names, n_channels))


def training_rows(
    estimator: ImageEstimator,
    images: Images,
    training: Training,
    finish: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> np.ndarray:
    """`finish` of every training image's features. Images are read again only if they must be."""
    if len(training.sampled) == len(images):
        return finish(training.views[:, 0])
    return estimator._describe_images(images, partial(image_features, training.names), finish)
