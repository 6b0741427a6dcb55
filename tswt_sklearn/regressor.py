"""Images in, a number out."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from ._features.catalogue import check_names_state, feature_names, look_up
from ._features.columns import LEAST_POSITIONS
from ._features.pooling import image_features, resolution
from ._features.sampling import fit_on_sample
from ._features.views import view_features
from ._images import ImageEstimator
from ._models.regression import Blend, fit_blend
from ._utils.checks import check_array_state, check_flag, check_number


class TextureRegressor(RegressorMixin, ImageEstimator):
    """Predict a number, such as a grain size or a roughness, from an image, with nothing to tune.

    It describes images with `TextureFeatures`, and tries kernel ridge regressions with several
    distances, on the target and on its logarithm. It blends those that best predict the training
    images when each is held out. The target may be in any unit.

    Parameters
    ----------
    rotation_invariant : bool, default=False
        Never use the features that change when the image is rotated. Otherwise they are used as far
        as they help on the training images.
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
    weights_, is_logarithmic_ : ndarray of shape (k,)
        Each regression's share of the blend, and whether it is of the logarithm. k is 4 at most.
    centre_, whitenings_, lifts_ : ndarray
        Each regression's map from features to unit vectors.
    landmarks_, coefficients_, intercepts_ : ndarray
        Each regression's kernel centres, 1,500 at most, their weights, and its constant.
    sharpness_ : float
        One over the kernel's width.
    doubt_ : ndarray of shape (2, n_knots)
        The table from which `familiarity` is read.
    n_channels_ : int
        Channels of the training images. With 1, colour images are read as their luminance.
    peak_range_ : tuple of float
        Lowest and highest peak among the training images, to tell 0-to-1 from 0-to-255 input.

    Examples
    --------
    >>> from scipy.ndimage import gaussian_filter
    >>> from tswt_sklearn import TextureRegressor
    >>> from tswt_sklearn.datasets import load_textures
    >>> grass = load_textures().data[1]
    >>> blurs = [0.5, 1.0, 1.5, 2.0, 2.5, 3.0]
    >>> model = TextureRegressor().fit([gaussian_filter(grass[:256], b) for b in blurs], blurs)
    >>> model.predict([gaussian_filter(grass[256:], 1.8)]).round().tolist()
    [2.0]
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

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> "TextureRegressor":
        """Learn from an array or a list of images or paths, and a number for each.

        Images with the same value in `groups`, such as one specimen's, are held out together.
        """
        if y is None:
            raise ValueError("TextureRegressor requires y to be passed, but the target y is None.")
        check_flag("rotation_invariant", self.rotation_invariant)
        images = self._open(X, reset=True)
        targets = check_array(
            column_or_1d(y, warn=True), ensure_2d=False, dtype="f8", input_name="y"
        )
        if len(images) != len(targets):
            raise ValueError(
                f"Got {len(images)} images and {len(targets)} targets: each needs one."
            )
        groups = np.arange(len(targets)) if groups is None else column_or_1d(groups)
        check_consistent_length(targets, groups)
        _, records = fit_on_sample(self, images, partial(view_features, True, ()))
        n_scales = max(2, int(sum(np.median(records["positions"], axis=0) >= LEAST_POSITIONS)))
        names = feature_names(n_scales, self.n_channels_, self.rotation_invariant, tilt_proof=True)
        columns = look_up(names, self.n_channels_)
        views = records["features"].take([column.place for column in columns], axis=2)
        rows, least = views[:, 0], resolution(views[:, 0], names, self.n_channels_)
        if len(rows) < len(images):
            rows = self._describe_images(images, partial(image_features, names))
        is_directed = np.array([column.feature.has_direction for column in columns])
        blend = fit_blend(rows, targets, groups, views, least, is_directed)
        self.feature_names_ = names
        for name, value in blend._asdict().items():
            setattr(self, f"{name}_", value)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The number for each image."""
        blend = self._blend()
        return self._describe_images(X, partial(image_features, self.feature_names_), blend.predict)

    def familiarity(self, X: Any) -> np.ndarray:
        """For each image, the share of images like the training images that are as unusual.

        It is a p-value: about 1% of those fall under 0.01. So do most images of another material,
        or from well beyond the range of the training targets, whose numbers cannot be trusted.
        """
        blend = self._blend()
        describe = partial(image_features, self.feature_names_)
        return self._describe_images(X, describe, blend.familiarity)

    def _blend(self) -> Blend:
        self._check_fitted()
        return Blend(*(getattr(self, f"{name}_") for name in Blend._fields))

    def _check_state(self) -> None:
        super()._check_state()
        check_names_state(self.feature_names_, self.n_channels_)
        blend, width = self._blend(), len(self.feature_names_)
        check_array_state("landmarks_", blend.landmarks, "f", (None, None, width + 1))
        n_members = len(blend.landmarks)
        check_array_state("coefficients_", blend.coefficients, "f", blend.landmarks.shape[:2])
        check_array_state("centre_", blend.centre, "f", (width,))
        check_array_state("whitenings_", blend.whitenings, "f", (n_members, width, width))
        check_array_state("is_logarithmic_", blend.is_logarithmic, "b", (n_members,))
        for name in ("lifts_", "intercepts_", "weights_"):
            check_array_state(name, getattr(self, name), "f", (n_members,))
        check_array_state("doubt_", blend.doubt, "f", (2, None))
        check_number("sharpness_", blend.sharpness, 0)
