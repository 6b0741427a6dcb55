"""Good surfaces in; where a new one is flawed out."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils import check_random_state

from ._defects.fitting import fit_model, survey
from ._defects.grids import WHOLE
from ._defects.model import Defect, Finding
from ._defects.state import check_model, from_state, to_state
from ._images import ImageEstimator
from ._images.tiles import Place, stitch
from ._utils.checks import check_number
from ._utils.parallel import one_blas_thread


class DefectDetector(OutlierMixin, ImageEstimator):
    """Find defects, having seen only good surfaces or parts.

    It draws flaws into the good images, and small networks learn what stands out on this surface.
    It also models the good texture and, if the parts lie alike in each image, their layout. The
    threshold is set on good images that were held out, or on regions if there are fewer than 8.
    The fewer they are, the higher it is, so faint defects need many good images.

    Parameters
    ----------
    false_alarm_rate : float, default=0.05
        The share of good images that may be flagged. A higher one finds fainter defects.
    random_state : int, RandomState or None, default=0
        Decides which flaws are drawn.
    channel_axis : int, default=-1
        -1 for ``(n, H, W, C)`` arrays, and 1 for ``(n, C, H, W)``.
    image_shape : tuple of int, optional
        The shape of an image, when each row of `X` is a flattened one.
    n_jobs : int, optional
        Number of joblib workers, threads by default. They share images and tiles.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    threshold_ : float
        An image or a defect with a higher score than this is flagged.
    offset_ : float
        ``-threshold_``, so that ``decision_function = score_samples - offset_``.
    has_layout_ : bool
        Whether the good images show parts with a fixed layout, with which new ones are compared.
    outliers_ : ndarray of int
        The places in `X` of the training images that seemed flawed, and were left out.
    model_ : dict
        The filters, networks and stored descriptions, as arrays.
    n_channels_ : int
        Channels of the training images. With 1, colour images are read as their luminance.
    peak_range_ : tuple of float
        Lowest and highest peak among the training images, to tell 0-to-1 from 0-to-255 input.

    Examples
    --------
    >>> from tswt_sklearn import DefectDetector
    >>> from tswt_sklearn.datasets import load_textures
    >>> gravel = load_textures().data[2]
    >>> model = DefectDetector().fit([gravel[:256]])
    >>> good, stained = gravel[256:, :256], gravel[256:, 256:].copy()
    >>> stained[100:130, 60:90] //= 3
    >>> model.predict([good, stained]).tolist()
    [1, -1]
    >>> model.find_defects([good, stained])["image"].tolist()
    [1]
    """

    def __init__(
        self,
        *,
        false_alarm_rate: float = 0.05,
        random_state: int | np.random.RandomState | None = 0,
        channel_axis: int = -1,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.false_alarm_rate = false_alarm_rate
        self.random_state = random_state
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> "DefectDetector":
        """Learn from good images, as an array or a list of images or paths. `y` is ignored."""
        check_number("false_alarm_rate", self.false_alarm_rate, 1e-6, 0.5)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        images = self._open(X, reset=True)
        records = self._fit_images(images, survey)
        with one_blas_thread():
            model, self.outliers_ = fit_model(
                lambda at: self._planes_of(images, at),
                records,
                self.false_alarm_rate,
                rng,
                self.n_jobs,
            )
        self.model_, self.has_layout_ = to_state(model), model.cues.layout is not None
        self.threshold_ = model.scales[-1].threshold
        self.offset_ = -self.threshold_
        return self

    def predict(self, X: Any) -> np.ndarray:
        """1 for each good image, and -1 for each defective one."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def decision_function(self, X: Any) -> np.ndarray:
        """`score_samples` minus `offset_`: negative for defective images."""
        return self.score_samples(X) - self.offset_

    def score_samples(self, X: Any) -> np.ndarray:
        """Minus each image's score, so that higher is more normal, as in scikit-learn.

        The score is the image's highest heat, lowered for an image that is larger than the training
        images by as much as a good one would gain by its size.
        """
        return -np.array([finding.score for finding in self._inspect(X)])

    def defect_maps(self, X: Any) -> np.ndarray | list[np.ndarray]:
        """A float32 heat map of each image's size: higher is more unusual, and masked is 0.

        All maps are on the scale of `threshold_`. They come as one (n, H, W) array if the images
        have one size, and as a list if not.
        """
        return stitch(
            (Place(image, finding.shape, WHOLE), finding.heat_map())
            for image, finding in enumerate(self._inspect(X))
        )

    def find_defects(self, X: Any) -> dict[str, np.ndarray]:
        """A table with a row for each defect, as a dict of columns for ``pandas.DataFrame``.

        Returns
        -------
        table : dict of ndarray
            ``image`` is the place in `X`. ``X[image][top:bottom, left:right]`` is the defect's box,
            ``area`` counts its pixels, and ``score`` is above `threshold_`. Each image that
            `predict` flags has at least one row, the worst first, and no other has any.
        """
        rows = [(at, *row) for at, found in enumerate(self._inspect(X)) for row in found.defects()]
        kinds = {"image": int, **Defect.__annotations__}
        return {
            name: np.array([row[column] for row in rows], kind)
            for column, (name, kind) in enumerate(kinds.items())
        }

    def _inspect(self, X: Any) -> Iterator[Finding]:
        self._check_fitted()
        model, is_serial = from_state(self.model_), self.n_jobs in (None, 1)
        with nullcontext() if is_serial else one_blas_thread():
            yield from model.inspect(self._iter_planes(X), self.n_jobs, self.verbose)

    def _check_state(self) -> None:
        super()._check_state()
        check_model(from_state(self.model_), self.n_channels_)
        check_number("threshold_", self.threshold_)
        check_number("offset_", self.offset_)
