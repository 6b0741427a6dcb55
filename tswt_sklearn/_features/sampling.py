"""Views of enough training images to show which differences are mere chance."""

from copy import copy

import numpy as np

from .._images import ImageEstimator
from .._images.collection import Images
from .._images.loop import Describe

MAX_SAMPLED = 2000  # Views take many times the memory, and more of them tell nothing new.
RUN = 20  # Images are sampled in runs, since a lazy stack is read by the chunk.


def fit_on_sample(
    estimator: ImageEstimator, images: Images, describe: Describe
) -> tuple[np.ndarray, np.ndarray]:
    """Fit what `estimator` knows of its input. Return which images were described, and how."""
    if len(images) <= MAX_SAMPLED:
        return np.arange(len(images)), estimator._fit_images(images, describe)
    estimator._fit_images(images, None)
    starts = np.linspace(0, len(images) - RUN, MAX_SAMPLED // RUN).astype(int)
    runs = (images.select(start, start + RUN) for start in starts.tolist())
    quiet = copy(estimator).set_params(verbose=False)
    records = np.concatenate([quiet._describe_images(run, describe) for run in runs])
    return np.add.outer(starts, range(RUN)).ravel(), records
