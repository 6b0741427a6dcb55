"""Images in, labels out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import column_or_1d, gen_batches

from ._checks import check_array_state, check_flag, check_integer, check_labels
from ._images import ImageEstimator
from ._texture import check_names_state, feature_names, find_columns, resolution
from ._texture.head import BATCH, Embedding, similarities
from ._texture.training import MAX_LANDMARKS, fit_head
from ._texture.views import TURNS, ZOOMS, view_features, view_kinds, whole_features

LEAST_POSITIONS = 500  # A scale with fewer in the usual image adds more noise than it tells.
# A tilt of a few degrees upsets these, and quarters cannot show that. Their anisotropies stay.
TOO_TOUCHY = ("_cos4", "_sin4", "_strong2_edge_cos2", "_strong2_edge_sin2")


class TextureClassifier(ClassifierMixin, ImageEstimator):
    """Classify textures, from one image a class upwards, with nothing to tune.

    It describes images with `TextureFeatures`, at as many scales as the training images can hold.
    It also learns from each training image's quarters and from zoomed copies, as far as these help
    on images that it holds out. Those images calibrate its probabilities too.

    Parameters
    ----------
    rotation_invariant : bool, default=False
        Recognise textures at any angle, at the price of not telling them apart by direction.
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
    classes_ : ndarray of shape (n_classes,)
    feature_names_ : ndarray of shape (n_features,)
        The features that it uses. A saved model keeps them in later releases.
    centre_, whitening_ : ndarray of shape (n_features,) and (n_features, n_features)
        The linear part of the map from features to embeddings.
    embeddings_ : ndarray of shape (n_images, n_features + 1)
        The training images as unit vectors.
    landmarks_, coefficients_ : ndarray of shape (m, n_features + 1) and (m, n_classes)
        The kernels' centres, 3,000 at most, and their weights.
    n_channels_ : int
        Channels of the training images. With 1, colour images are read as their luminance.
    peak_range_ : tuple of float
        Lowest and highest peak among the training images, to tell 0-to-1 from 0-to-255 input.

    Examples
    --------
    >>> from tswt_sklearn import TextureClassifier
    >>> from tswt_sklearn.datasets import load_textures
    >>> images, names = load_textures(return_X_y=True)
    >>> model = TextureClassifier().fit(images[:, :128, :128], names)
    >>> model.predict(images[:, -128:, -128:]).tolist()
    ['brick', 'grass', 'gravel']
    """

    def __init__(
        self,
        *,
        rotation_invariant: bool = False,
        channel_axis: int = -1,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.rotation_invariant = rotation_invariant
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike) -> "TextureClassifier":
        """Learn from an array or a list of images or paths, and a label for each."""
        if y is None:
            raise ValueError("TextureClassifier requires y to be passed, but the target y is None.")
        labels = column_or_1d(y, warn=True)
        check_labels(labels)
        return self._fit_views(*self._describe_views(X, len(labels)), labels)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each image."""
        best = self._map_scores(X, lambda scores: scores.argmax(axis=1))
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, as (n_images, n_classes) in the order of `classes_`."""
        return self._map_scores(X, partial(softmax, axis=1))

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores whose softmax is `predict_proba`. With two classes, the second's log-odds."""
        scores = self._map_scores(X, np.asarray)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def kneighbors(self, X: Any, n_neighbors: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The training images that look most like each of these.

        Returns
        -------
        distances, indices : ndarray of shape (n_images, n_neighbors)
            Nearest first. Distances run from 0 to 2, and indices are places in `fit`'s `X`.
        """
        self._check_fitted()
        check_integer("n_neighbors", n_neighbors, 1, len(self.embeddings_))
        search = NearestNeighbors(n_neighbors=n_neighbors, algorithm="brute").fit(self.embeddings_)
        return search.kneighbors(self._map_features(X, self._embed).astype(np.float32))

    def _describe_views(self, X: Any, n_labels: int) -> tuple[np.ndarray, np.ndarray]:
        """The first half of `fit`: features of each image's views, and the views' kinds."""
        check_flag("rotation_invariant", self.rotation_invariant)
        images = self._open(X, reset=True)
        if (n_images := len(images)) != n_labels:
            raise ValueError(f"Got {n_images} images and {n_labels} labels: each needs one.")
        has_room = n_images < MAX_LANDMARKS  # Among the landmarks, for more than whole images.
        copies = ZOOMS * (2 * n_images < MAX_LANDMARKS) + TURNS * bool(self.rotation_invariant)
        views = self._fit_images(images, partial(view_features, has_room, copies))
        return views, view_kinds(has_room, copies)

    def _fit_views(
        self, views: np.ndarray, kinds: np.ndarray, labels: np.ndarray
    ) -> "TextureClassifier":
        """The second half. A cross-validation can repeat it alone, on subsets of the images."""
        n_scales = max(2, int(sum(np.median(views[:, 0, :, 0], axis=0) >= LEAST_POSITIONS)))
        names = feature_names(n_scales, self.n_channels_, self.rotation_invariant)
        names = names[[not name.endswith(TOO_TOUCHY) for name in names]]
        rows = _select(views, names, self.n_channels_)
        self.classes_, y = np.unique(labels, return_inverse=True)
        embedding, *head = fit_head(rows, kinds, y, resolution(rows[:, 0], names))
        self.feature_names_, (self.centre_, self.whitening_) = names, embedding
        self.landmarks_, self.coefficients_ = head
        batches = gen_batches(len(rows), BATCH)
        self.embeddings_ = np.vstack([np.float32(embedding(rows[part, 0])) for part in batches])
        return self

    def _predict_views(self, views: np.ndarray) -> np.ndarray:
        """`predict`, for images that `_describe_views` has described."""
        rows = _select(views[:, :1], self.feature_names_, self.n_channels_)[:, 0]
        return self.classes_[self._scores(rows).argmax(axis=1)]

    def _embed(self, rows: np.ndarray) -> np.ndarray:
        return Embedding(self.centre_, self.whitening_)(rows)

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        return similarities(self._embed(rows), self.landmarks_) @ self.coefficients_

    def _map_scores(self, X: Any, finish: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return self._map_features(X, lambda rows: finish(self._scores(rows)))

    def _map_features(self, X: Any, finish: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        self._check_fitted()
        wanted = find_columns(self.feature_names_, self.n_channels_)
        return self._describe_images(X, partial(whole_features, *wanted), finish)

    def _check_state(self) -> None:
        super()._check_state()
        check_names_state(self.feature_names_, self.n_channels_)
        check_array_state("classes_", self.classes_, "biufOUS", (None,))
        width = len(self.feature_names_)
        check_array_state("centre_", self.centre_, "f", (width,))
        check_array_state("whitening_", self.whitening_, "f", (width, width))
        check_array_state("embeddings_", self.embeddings_, "f", (None, width + 1))
        check_array_state("landmarks_", self.landmarks_, "f", (None, width + 1))
        shape = (len(self.landmarks_), len(self.classes_))
        check_array_state("coefficients_", self.coefficients_, "f", shape)


def _select(views: np.ndarray, names: np.ndarray, n_channels: int) -> np.ndarray:
    """The named features of `view_features`, as (n_images, n_views, n_names)."""
    scales, features = np.divmod(find_columns(names, n_channels)[1], views.shape[3] - 1)
    return views.reshape(*views.shape[:2], -1).take(scales * views.shape[3] + 1 + features, axis=2)
