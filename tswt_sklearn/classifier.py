"""Images in, labels out."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin, clone
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import column_or_1d, gen_batches

from ._classification.heads import Head, check_head_state
from ._classification.prediction import Judge
from ._classification.second_look import look_again
from ._classification.training import Plan, bands_need_describing, train
from ._features.description import describe
from ._images import ImageEstimator
from ._kernels.texture_outliers import N_MEASURES
from ._models.whitening import BATCH
from ._utils.checks import check_array_state, check_integer, check_labels


class TextureClassifier(ClassifierMixin, ImageEstimator):
    """Classify textures, from one image a class upwards, with nothing to tune.

    It describes images with `TextureFeatures` and a few more, at as many scales as they can hold.
    It also learns from each training image's quarters and from zoomed and rotated copies, as far as
    these help on images that it holds out. Those images calibrate its probabilities, which fall
    towards equal as an image becomes less familiar. An image that does not fit is looked at again
    without its outlying parts, such as a hot pixel, a frame or a scale bar.

    Parameters
    ----------
    rotation_invariant : "auto" or bool, default="auto"
        True recognises textures at any angle, and cannot tell them apart by direction. False
        expects them at the angles of the training images. "auto" blends the two by the evidence.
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
    intercepts_ : ndarray of shape (n_classes,)
        Added to the scores, so that a class with few images is found as often as the others.
    grey_model_ : dict or None
        The same attributes for grey images, if the training images had colour.
    rotation_weight_ : float
        From 0 to 1: how far it takes a rotated texture for the same texture.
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
        rotation_invariant: bool | Literal["auto"] = "auto",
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

        Images with the same value in `groups`, such as one specimen's, are held out together. So
        are copies and other exposures of one view, which it finds by itself.
        """
        if y is None:
            raise ValueError("TextureClassifier requires y to be passed, but the target y is None.")
        labels = column_or_1d(y, warn=True)
        check_labels(labels)
        groups = None if groups is None else np.asarray(column_or_1d(groups))
        if groups is not None and len(groups) != len(labels):
            raise ValueError(f"Got {len(labels)} labels and {len(groups)} groups: each needs one.")
        self._train(*self._describe_views(X, len(labels)), labels, groups)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each image."""
        best = self._verdicts(X)["scores"].argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, as (n_images, n_classes) in the order of `classes_`."""
        return softmax(self._verdicts(X)["scores"], axis=1)

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores whose softmax is `predict_proba`. With two classes, the second's log-odds."""
        scores = self._verdicts(X)["scores"]
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores.copy()

    def familiarity(self, X: Any) -> np.ndarray:
        """For each whole image, the share of images of the known classes that are as unusual.

        It is a p-value: about 1% of images like the training images fall under 0.01.
        """
        judge = self._judge()
        if not knows_familiarity(self):
            raise ValueError("This model is from a release without familiarity. Fit it again.")
        return self._describe_images(X, partial(describe, judge.recipe), judge.verdicts)[
            "familiarity"
        ].copy()

    def kneighbors(self, X: Any, n_neighbors: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The training images that look most like each of these.

        Returns
        -------
        distances, indices : ndarray of shape (n_images, n_neighbors)
            Nearest first. Distances run from 0 to 2, and indices are places in `fit`'s `X`.
        """
        judge = self._judge()
        check_integer("n_neighbors", n_neighbors, 1, len(self.embeddings_))
        search = NearestNeighbors(n_neighbors=n_neighbors, algorithm="brute").fit(self.embeddings_)
        embeddings = self._describe_images(X, partial(describe, judge.recipe), judge.embed)
        return search.kneighbors(embeddings)

    def _describe_views(self, X: Any, n_labels: int) -> tuple[np.ndarray, Plan]:
        setting = self.rotation_invariant
        if not isinstance(setting, bool | np.bool_ | str) or setting not in ("auto", True, False):
            raise ValueError(
                f"rotation_invariant must be True or False, or 'auto'; got {setting!r}."
            )
        images = self._open(X, reset=True)
        if (n_images := len(images)) != n_labels:
            raise ValueError(f"Got {n_images} images and {n_labels} labels: each needs one.")
        plan = Plan(setting, n_images)
        records = self._fit_images(images, plan.describe())
        if bands_need_describing(records, self.n_channels_):
            plan = plan._replace(has_bands=True)
            records = self._fit_images(images, plan.describe(), self.n_channels_)
        return records, plan

    def _train(
        self, records: np.ndarray, plan: Plan, labels: np.ndarray, groups: np.ndarray | None
    ) -> Judge:
        """Record the fitted state. The result judges the rows of `records`."""
        self.classes_, y = np.unique(labels, return_inverse=True)
        judge, self.rotation_weight_ = train(records, y, groups, plan, self.n_channels_)
        self.outlier_limits_ = judge.outlier_limits
        self.__dict__.update(judge.head.state())
        self.grey_model_ = judge.grey_head.state() if judge.grey_head else None
        parts = (records["rows"][part, 0] for part in gen_batches(len(y), BATCH))
        self.embeddings_ = np.vstack([judge.embed(part) for part in parts])
        return judge

    def _judge(self) -> Judge:
        self._check_fitted()
        grey_head = Head.from_state(self.grey_model_) if self.grey_model_ else None
        return Judge.of(
            Head.from_state(vars(self)), grey_head, self.outlier_limits_, self.n_channels_
        )

    def _verdicts(self, X: Any) -> np.ndarray:
        judge, images = self._judge(), self._open(X, reset=False)
        verdicts = self._describe_images(images, partial(describe, judge.recipe), judge.verdicts)
        return look_again(judge, verdicts, images, range(len(images)), self.n_jobs)

    def _migrate(self, version: int) -> None:
        if hasattr(self, "coefficients_"):
            # Format 1 left the first three to the code, and had no use for the others.
            self.lift_, self.kernel_offset_, self.kernel_rounding_ = 0.5, 0.1, 0.01
            self.unit_, self.n_usual_landmarks_, self.doubt_, self.grey_model_ = 1.0, 1, None, None
            self.intercepts_, self.class_strangeness_ = np.zeros((2, len(self.classes_)))
            self.rotation_weight_, self.outlier_limits_ = float(self.rotation_invariant), None

    def _check_state(self) -> None:
        super()._check_state()
        check_array_state("classes_", self.classes_, "biufOUS", (None,))
        check_head_state(vars(self), self.n_channels_, len(self.classes_))
        if self.grey_model_ is not None:
            check_head_state(self.grey_model_, 1, len(self.classes_))
        if self.outlier_limits_ is not None:
            shape = (len(self.classes_), N_MEASURES)
            check_array_state("outlier_limits_", self.outlier_limits_, "f", shape)
        width = self.landmarks_.shape[1]
        check_array_state("embeddings_", self.embeddings_, "f", (None, width))


def knows_familiarity(model: Any) -> bool:
    """Whether it is a fitted `TextureClassifier`, and not one from a file of format 1."""
    return isinstance(model, TextureClassifier) and getattr(model, "doubt_", None) is not None


def probabilities_and_familiarity(
    model: TextureClassifier, X: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Both from one pass over the images."""
    verdicts = model._verdicts(X)
    return softmax(verdicts["scores"], axis=1), verdicts["familiarity"]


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
    images = model._open(X, reset=True)
    records, plan = model._describe_views(images, len(y))
    out = np.zeros((len(y), len(classes)))
    for kept, test in splits:
        part = None if groups is None else np.asarray(groups)[kept]
        judge = model._train(records[kept], plan, y[kept], part)
        verdicts = judge.verdicts(np.hstack([records["rows"][test, 0], records["outliers"][test]]))
        verdicts = look_again(model._judge(), verdicts, images, test, model.n_jobs)
        out[np.ix_(test, np.searchsorted(classes, model.classes_))] = softmax(verdicts["scores"], 1)
    return out
