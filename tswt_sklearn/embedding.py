"""Images in, short vectors out."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target

from ._features.catalogue import check_names_state, look_up
from ._features.pooling import ROOT, image_features
from ._features.training import Training, describe_training, training_rows
from ._features.views import ROTATION, ZOOM
from ._images import ImageTransformer
from ._images.collection import Images
from ._models.embedding import Projection, fit_projection
from ._models.whitening import Whitening
from ._utils.checks import check_array_state, check_flag, check_integer, check_number

N_COMPONENTS, MAX_COMPONENTS = 32, 128
# The same texture from farther, from nearer and at an angle; and each of these copies' exposure.
COPIES = ((ZOOM, 0.7, 0.0), (ZOOM, 1.4, 0.0), (ROTATION, 1.0, 45.0))
EXPOSURES = (1.35, 0.74, 1.0)


class TextureEmbedding(ImageTransformer):
    """Short vectors whose distances mean likeness, for clustering, search and plots.

    It describes images with `TextureFeatures`, and learns which differences mean nothing: those
    between an image's quarters, its zoomed, rotated and dimmed copies, and the images most like it.
    It plays these down, and keeps the principal components of the rest. It needs no labels and no
    number of classes, and it has no randomness.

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
        self._fit(self._open(X, reset=True), y)
        return self

    def fit_transform(self, X: Any, y: ArrayLike | None = None) -> np.ndarray:
        """`fit` and `transform`, describing each image once."""
        images = self._open(X, reset=True)
        return training_rows(self, images, self._fit(images, y), self._project)

    def transform(self, X: Any) -> np.ndarray:
        """The vectors of an array or a list of images or paths, as (n_images, n_components)."""
        self._check_fitted()
        return self._describe_images(X, partial(image_features, self.feature_names_), self._project)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """``textureembedding0``, ``textureembedding1`` and so on."""
        self._check_input_features(input_features)
        return np.array([f"textureembedding{at}" for at in range(self.n_components_)], object)

    def _fit(self, images: Images, y: ArrayLike | None) -> Training:
        check_integer("n_components", self.n_components, 1, MAX_COMPONENTS)
        check_flag("rotation_invariant", self.rotation_invariant)
        labels = _class_labels(y, len(images))
        training = describe_training(self, images, self.rotation_invariant, COPIES)
        names, sampled, views, least = training
        powers = {"none": 0, "pixel value": 1, "root of pixel value": 1 / ROOT}
        units = [powers[column.feature.units] for column in look_up(names, self.n_channels_)]
        views[:, -len(COPIES) :] *= np.power.outer(EXPOSURES, units)
        n_axes = max(self.n_components, N_COMPONENTS)
        projection = fit_projection(
            views, None if labels is None else labels[sampled], least, n_axes
        )
        self.feature_names_, self.n_components_ = names, int(self.n_components)
        (self.centre_, self.whitening_, self.lift_), self.mean_, self.components_ = projection
        return training

    def _project(self, rows: np.ndarray) -> np.ndarray:
        whitening = Whitening(self.centre_, self.whitening_, self.lift_)
        return Projection(whitening, self.mean_, self.components_)(rows)[:, : self.n_components_]

    def _check_state(self) -> None:
        super()._check_state()
        check_names_state(self.feature_names_, self.n_channels_)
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
