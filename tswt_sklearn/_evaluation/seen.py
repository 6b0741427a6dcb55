"""Whether a fitted model was trained on the very images that it is to be scored on."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min

from .._features.pooling import image_features
from .._images import open_images
from .._models.whitening import Whitening
from ..classifier import TextureClassifier
from ..regressor import TextureRegressor

_ROUNDING = 2e-3  # Between unit vectors in float32.


def were_trained_on(model: Any, X: Any) -> np.ndarray:
    """True for each image whose embedding the model holds. Other models keep no such record."""
    if isinstance(model, TextureClassifier):
        return model.kneighbors(X)[0][:, 0] < _ROUNDING
    if isinstance(model, TextureRegressor):
        embed = Whitening(model.centre_, model.whitenings_[0], model.lifts_[0]).embed
        points = model._describe_images(X, partial(image_features, model.feature_names_), embed)
        return pairwise_distances_argmin_min(points, model.landmarks_[0])[1] < _ROUNDING
    return np.zeros(len(open_images(X)), bool)
