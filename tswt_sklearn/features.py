"""From images to named wavelet statistics."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._features.catalogue import MAX_SCALES, check_names_state, feature_names
from ._features.pooling import image_features
from ._images import ImageTransformer, Planes
from ._utils.checks import check_flag, check_integer


class TextureFeatures(ImageTransformer):
    """Statistics of local contrast, shape, direction and colour, at several scales.

    Each comes from per-pixel maps of a wavelet pyramid, averaged over the visible pixels. There are
    84 a scale, 64 without the directions, and 8 more for each channel of a colour image. They have
    different ranges, so standardise them before a model that measures distances.

    Parameters
    ----------
    n_scales : int, default=4
        From 1 to 5. Scale k compares pixels ``2 ** k`` apart. A scale that an image is too small to
        hold repeats the last one that it can.
    rotation_invariant : bool, default=False
        Leave out the features that change when the image is rotated.
    channel_axis : int, default=-1
        -1 for ``(n, H, W, C)`` arrays, and 1 for ``(n, C, H, W)``.
    image_shape : tuple of int, optional
        The shape of an image, when each row of `X` is a flattened one.
    n_jobs : int, optional
        Number of joblib workers, threads by default. It does not change the result.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    feature_names_ : ndarray of str
        The columns that `transform` gives. A saved model keeps them in later releases.
    n_channels_ : int
        Channels of the training images. With 1, colour images are read as their luminance.
    peak_range_ : tuple of float
        Lowest and highest peak among the training images, to tell 0-to-1 from 0-to-255 input.

    Examples
    --------
    >>> from tswt_sklearn import TextureFeatures
    >>> from tswt_sklearn.datasets import load_textures
    >>> features = TextureFeatures()
    >>> features.fit_transform(load_textures().data).shape
    (3, 336)
    >>> features.get_feature_names_out()[:2].tolist()
    ['s0_brightness', 's0_contrast']
    """

    def __init__(
        self,
        n_scales: int = 4,
        *,
        rotation_invariant: bool = False,
        channel_axis: int = -1,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_scales = n_scales
        self.rotation_invariant = rotation_invariant
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike | None = None) -> "TextureFeatures":
        """Check the images, and record their channels and scale. `y` is ignored."""
        self._fit(X, None)
        return self

    def fit_transform(self, X: Any, y: ArrayLike | None = None) -> np.ndarray:
        """`fit` and `transform`, reading each image once."""
        return self._fit(X, partial(_describe, self.n_scales, self.rotation_invariant))

    def transform(self, X: Any) -> np.ndarray:
        """Features of an array or a list of images or paths, as (n_images, n_features)."""
        self._check_fitted()
        return self._describe_images(X, partial(image_features, self.feature_names_))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Names such as ``s2_line``, or ``s0_c1_tint`` for a colour channel: the scale is first."""
        self._check_input_features(input_features)
        return self.feature_names_.astype(object)

    def _fit(self, X: Any, describe: partial[np.ndarray] | None) -> np.ndarray:
        check_integer("n_scales", self.n_scales, 1, MAX_SCALES)
        check_flag("rotation_invariant", self.rotation_invariant)
        rows = self._fit_images(X, describe)
        self._name_columns()
        return rows

    def _name_columns(self) -> None:
        self.feature_names_ = feature_names(
            self.n_scales, self.n_channels_, self.rotation_invariant
        )

    def _check_state(self) -> None:
        super()._check_state()
        check_names_state(self.feature_names_, self.n_channels_)


def _describe(n_scales: int, rotation_invariant: bool, planes: Planes) -> np.ndarray:
    return image_features(feature_names(n_scales, planes.shape[1], rotation_invariant), planes)
