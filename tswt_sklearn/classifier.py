"""Images in, labels out."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin, clone
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_consistent_length, column_or_1d, gen_batches

from ._features.catalogue import check_names_state, feature_names, find_columns
from ._features.pooling import image_features, resolution
from ._features.views import QUARTER, ROTATIONS, ZOOM, ZOOMS, view_features, view_types
from ._images import ImageEstimator
from ._models import classification
from ._models.classification import KernelClassifier, ViewRoles
from ._models.kernel_ridge import RIDGE, Kernel
from ._models.whitening import BATCH, Whitening
from ._utils.checks import check_array_state, check_flag, check_integer, check_labels, check_number

LEAST_POSITIONS = 500  # A scale with fewer in the usual image adds more noise than it tells.
ZOOM_RIDGE = 0.06  # A zoomed copy is less surely of its class.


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
    lift_, kernel_offset_, kernel_rounding_ : float
        The embeddings' constant coordinate, and the kernel's shape.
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

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> "TextureClassifier":
        """Learn from an array or a list of images or paths, and a label for each.

        Images with the same value in `groups`, such as one specimen's, are held out together.
        """
        if y is None:
            raise ValueError("TextureClassifier requires y to be passed, but the target y is None.")
        labels = column_or_1d(y, warn=True)
        check_labels(labels)
        return self._fit_views(*self._describe_views(X, len(labels)), labels, groups)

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
        return search.kneighbors(
            self._map_features(X, self._model().whitening.embed).astype(np.float32)
        )

    def _describe_views(self, X: Any, n_labels: int) -> tuple[np.ndarray, ViewRoles]:
        check_flag("rotation_invariant", self.rotation_invariant)
        images = self._open(X, reset=True)
        if (n_images := len(images)) != n_labels:
            raise ValueError(f"Got {n_images} images and {n_labels} labels: each needs one.")
        room = classification.MAX_LANDMARKS / n_images  # How many landmarks each image may give.
        copies = ZOOMS * (room > 2) + ROTATIONS * bool(self.rotation_invariant)
        records = self._fit_images(images, partial(view_features, room > 1, copies))
        types = view_types(room > 1, copies)
        # Zooms mislead where size tells classes apart, and quarters where a class is a small mark.
        variants = np.array([types >= 0, types != ZOOM, types != QUARTER])[: 3 if room > 1 else 1]
        return records, ViewRoles(
            np.where(types == ZOOM, ZOOM_RIDGE, RIDGE), types != ZOOM, variants
        )

    def _fit_views(
        self, records: np.ndarray, roles: ViewRoles, labels: np.ndarray, groups: ArrayLike | None
    ) -> "TextureClassifier":
        n_scales = max(2, int(sum(np.median(records["positions"], axis=0) >= LEAST_POSITIONS)))
        names = feature_names(n_scales, self.n_channels_, self.rotation_invariant, tilt_proof=True)
        views = records["features"].take(find_columns(names, self.n_channels_)[1], axis=2)
        self.classes_, y = np.unique(labels, return_inverse=True)
        least = resolution(views[:, 0], names, self.n_channels_)
        groups = np.arange(len(y)) if groups is None else column_or_1d(groups)
        check_consistent_length(y, groups)
        model = classification.fit_classifier(views, roles, y, groups, least)
        self.feature_names_ = names
        self.centre_, self.whitening_, self.lift_ = model.whitening
        self.kernel_offset_, self.kernel_rounding_ = model.kernel
        self.landmarks_, self.coefficients_ = model.landmarks, model.coefficients
        parts = (views[part, 0] for part in gen_batches(len(views), BATCH))
        self.embeddings_ = np.vstack([np.float32(model.whitening.embed(part)) for part in parts])
        return self

    def _model(self) -> KernelClassifier:
        self._check_fitted()
        whitening = Whitening(self.centre_, self.whitening_, self.lift_)
        kernel = Kernel(self.kernel_offset_, self.kernel_rounding_)
        return KernelClassifier(whitening, kernel, self.landmarks_, self.coefficients_)

    def _map_scores(self, X: Any, finish: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        model = self._model()
        return self._map_features(X, lambda rows: finish(model.log_odds(rows)))

    def _map_features(self, X: Any, finish: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return self._describe_images(X, partial(image_features, self.feature_names_), finish)

    def _migrate(self, version: int) -> None:
        if hasattr(self, "coefficients_"):  # Format 1 left these to the code.
            self.lift_, self.kernel_offset_, self.kernel_rounding_ = 0.5, 0.1, 0.01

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
        for name in ("lift_", "kernel_offset_", "kernel_rounding_"):
            check_number(name, getattr(self, name), 0)


def held_out_probabilities(
    model: TextureClassifier,
    X: Any,
    y: np.ndarray,
    splits: Iterable[tuple[np.ndarray, np.ndarray]],
    groups: ArrayLike | None = None,
) -> np.ndarray:
    """As ``cross_val_predict(method="predict_proba")``, but each image is described only once.

    The columns are the sorted classes of `y`. Rows that no split holds out are 0.
    """
    model, classes = clone(model), np.unique(y)
    records, roles = model._describe_views(X, len(y))
    out = np.zeros((len(y), len(classes)))
    for train, test in splits:
        part = None if groups is None else np.asarray(groups)[train]
        model._fit_views(records[train], roles, y[train], part)
        places = find_columns(model.feature_names_, model.n_channels_)[1]
        scores = model._model().log_odds(records["features"][test, 0].take(places, axis=1))
        out[np.ix_(test, np.searchsorted(classes, model.classes_))] = softmax(scores, axis=1)
    return out
