"""Images in, short vectors out."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target

from ._features.columns import Recipe, choose_names, least_recipe, look_up, picker
from ._features.description import describe, describe_views
from ._features.pooling import ROOT, resolution_of
from ._features.sampling import fit_on_sample
from ._features.views import ROTATION, ZOOM, view_types
from ._images import ImageTransformer
from ._images.collection import Images
from ._models.embedding import Projection, fit_projection
from ._models.whitening import Whitening
from ._utils.checks import check_array_state, check_flag, check_integer, check_number

N_COMPONENTS, MAX_COMPONENTS = 32, 128
COPIES = ((ZOOM, 0.7, 0.0), (ZOOM, 1.4, 0.0), (ROTATION, 1.0, 45.0))
ZOOM_EXPOSURES = (1.35, 0.74)  # The zoomed copies also stand for a brighter and a dimmer light.


class TextureEmbedding(ImageTransformer):
    """Short vectors whose distances mean likeness, for clustering, search and plots.

    It describes images as `TextureClassifier` does, and learns which differences mean nothing:
    those between an image's quarters, its copies at another zoom, angle or light, and the images
    most like it. It plays these down, and keeps the principal components of the rest. It needs no
    labels and no number of classes, and it has no randomness.

    Parameters
    ----------
    n_components : int, default=32
        The vectors' length, from 1 to 128. From 32 up they are unit vectors, so the Euclidean and
        the cosine distance agree. Shorter ones are the first columns of those 32; 2 suit a plot.
    rotation_invariant : bool, default=False
        Take a rotated texture for the same texture.
    channel_axis : int, default=-1
        -1 for ``(n, H, W, C)`` arrays, and 1 for ``(n, C, H, W)``.
    image_shape : tuple of int, optional
        The shape of an image, when each row of `X` is a flattened one.
    n_jobs : int, optional
        Number of joblib workers that describe images, threads by default.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    feature_names_ : ndarray of shape (n_features,)
        The features that it uses. A saved model keeps them in later releases.
    centre_, whitening_, lift_ : ndarray, ndarray and float
        The map from features to unit vectors with one coordinate more.
    mean_, components_ : ndarray of shape (n_features + 1,) and (k, n_features + 1)
        The principal axes of those vectors, 32 at least.
    n_components_ : int
        The number of columns that `transform` gives.
    n_channels_ : int
        Channels of the training images. With 1, colour images are read as their luminance.
    peak_range_ : tuple of float
        Lowest and highest peak among the training images, to tell 0-to-1 from 0-to-255 input.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from tswt_sklearn import TextureEmbedding
    >>> from tswt_sklearn.datasets import load_textures, sample_patches
    >>> cut = sample_patches(*load_textures(return_X_y=True), size=96, random_state=0)
    >>> vectors = TextureEmbedding().fit_transform(cut.data)
    >>> adjusted_rand_score(cut.target, KMeans(3, random_state=0).fit_predict(vectors))
    1.0
    """

    def __init__(
        self,
        n_components: int = N_COMPONENTS,
        *,
        rotation_invariant: bool = False,
        channel_axis: int = -1,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.rotation_invariant = rotation_invariant
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike | None = None) -> "TextureEmbedding":
        """Learn from an array or a list of images or paths; of very many, from 2,000.

        If `y` gives each image a class, the differences within a class are those that mean nothing.
        Any other `y`, such as the measurements that a pipeline's regressor gets, is ignored.
        """
        check_integer("n_components", self.n_components, 1, MAX_COMPONENTS)
        check_flag("rotation_invariant", self.rotation_invariant)
        images = self._open(X, reset=True)
        labels = _class_labels(y, len(images))
        sampled, views, least = self._fit_features(images)
        labels = None if labels is None else labels[sampled]
        projection = fit_projection(views, labels, least, max(self.n_components, N_COMPONENTS))
        (self.centre_, self.whitening_, self.lift_), self.mean_, self.components_ = projection
        self.n_components_ = int(self.n_components)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The vectors of an array or a list of images or paths, as (n_images, n_components)."""
        self._check_fitted()
        recipe = least_recipe(self.feature_names_, self.n_channels_)
        pick = picker(self.feature_names_, recipe)
        whitening = Whitening(self.centre_, self.whitening_, self.lift_)
        project, width = Projection(whitening, self.mean_, self.components_), self.n_components_
        return self._describe_images(
            X, partial(describe, recipe), lambda rows: project(pick(rows))[:, :width]
        )

    def fit_transform(self, X: Any, y: ArrayLike | None = None) -> np.ndarray:
        """`fit` and `transform`. `X` may be an iterator, which only one of them could read."""
        X = list(X) if isinstance(X, Iterator) else X
        return self.fit(X, y).transform(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """``textureembedding0``, ``textureembedding1`` and so on."""
        self._check_input_features(input_features)
        return np.array([f"textureembedding{at}" for at in range(self.n_components_)], object)

    def _fit_features(self, images: Images) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Choose the features. Return the sampled images, their views, and the resolution."""
        sampled, records = fit_on_sample(
            self, images, partial(describe_views, False, True, COPIES, True)
        )
        recipe = Recipe(self.n_channels_)
        room = (np.median(records[field], axis=0) for field in ("positions", "blocks"))
        self.feature_names_ = choose_names(
            recipe, *room, has_directions=not self.rotation_invariant
        )
        features = [column.feature for column in look_up(self.feature_names_, self.n_channels_)]
        views = picker(self.feature_names_, recipe)(records["rows"])
        powers = {"none": 0, "pixel value": 1, "root of pixel value": 1 / ROOT}
        gains = np.power.outer(ZOOM_EXPOSURES, [powers[feature.units] for feature in features])
        views[:, np.flatnonzero(view_types(True, COPIES) == ZOOM)] *= gains
        return sampled, views, resolution_of(views[:, 0], features)

    def _check_state(self) -> None:
        super()._check_state()
        check_array_state("feature_names_", self.feature_names_, "U", (None,))
        check_integer("n_channels_", self.n_channels_, 1, len(self.feature_names_))
        look_up(self.feature_names_, self.n_channels_)
        width = len(self.feature_names_)
        check_array_state("centre_", self.centre_, "f", (width,))
        check_array_state("whitening_", self.whitening_, "f", (width, width))
        check_number("lift_", self.lift_, 0)
        check_array_state("mean_", self.mean_, "f", (width + 1,))
        check_array_state("components_", self.components_, "f", (None, width + 1))
        check_integer("n_components_", self.n_components_, 1, len(self.components_))


def _class_labels(y: ArrayLike | None, n_images: int) -> np.ndarray | None:
    if y is None:
        return None
    labels = np.asarray(y)
    if labels.shape[:1] != (n_images,):
        raise ValueError(
            f"Got {n_images} images, and y of shape {labels.shape}: each needs a label."
        )
    # Doubled, or scikit-learn would warn that one sample a class looks like a regression.
    kind = type_of_target(labels.repeat(2, axis=0), "y")
    return labels.ravel() if kind in ("binary", "multiclass") else None
