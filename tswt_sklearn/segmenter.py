"""From a few marks to a label for every pixel."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._features.catalogue import MAX_SCALES, feature_names
from ._features.pyramid import LATTICE
from ._images import ImageEstimator, Planes
from ._images.tiles import Place, map_tiles, stitch
from ._segmentation import pixel_training, pixels, region_training, regions
from ._segmentation.examples import Examples
from ._segmentation.marks import MAX_CLASSES, MAX_LABEL, Marks, read_box
from ._segmentation.pixels import PixelModel
from ._segmentation.regions import RegionModel, Settings
from ._segmentation.state import check_pixel_model, check_region_model
from ._utils.checks import check_array_state, check_flag, check_integer, check_number, check_option

SMOOTHNESS_RANGE = (0.1, 10)
MAX_ROUNDS = 20
LEAST_SIDE = 3


class TextureSegmenter(ImageEstimator):
    """Label every pixel by its texture, from a few marks or from whole example images.

    The marks choose between two models. If the classes are wide regions, a linear discriminant on
    local `TextureFeatures` votes, and a Potts model joins the votes. If they are thin or small, as
    cracks and grains are, a small network labels each pixel from filters at many scales, and a
    second one corrects its map. The same input always gives the same model.

    Parameters
    ----------
    smoothness : float or "auto", default="auto"
        From 0.1 to 10. Lower it to keep small or thin regions, and raise it if the map is speckled.
        ``"auto"`` is 1, and leaves the rest to the marks.
    zero_is_class : bool, default=False
        For full masks whose background is 0. Then only masked marks are unlabelled.
    n_rounds : int, default=2
        For wide regions: how many times to learn again from those that touch the marks.
    n_scales : int, default=4
        From 1 to 5, as in `TextureFeatures`.
    rotation_invariant : bool, default=False
        Leave out the features that change when a texture is rotated.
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
    classes_ : ndarray of shape (n_classes,)
        The labels in the marks, or those of the example images, sorted.
    labels_ : ndarray of shape (n_classes,)
        Each class's value in the maps: its own label after marks, and 1 to n after examples.
    method_ : {"regions", "pixels"}
        The model that the marks chose.
    smoothness_ : float
        The smoothness in use.
    feature_names_ : ndarray of str
    coef_, intercept_ : ndarray of shape (n_rows, n_features) and (n_rows,)
        The discriminant that finds wide regions.
    edge_coef_, edge_intercept_ : ndarray
        The one that places their edges, on the features of scale 0.
    kind_classes_ : ndarray of shape (n_rows,)
        Each row's place in `classes_`. A class whose marks lie on unlike textures has several rows.
    slope_limits_, settings_ : ndarray and dict
        The other numbers of the model for regions.
    networks_ : dict of ndarray
        The weights of the model for pixels. It is empty if that was not chosen.
    n_channels_ : int
        Channels of the training images. With 1, colour images are read as their luminance.
    peak_range_ : tuple of float
        Lowest and highest peak among the training images, to tell 0-to-1 from 0-to-255 input.

    Examples
    --------
    >>> from tswt_sklearn import TextureSegmenter
    >>> from tswt_sklearn.datasets import load_textures, make_mosaic
    >>> mosaic = make_mosaic(load_textures().data, random_state=0)
    >>> segmenter = TextureSegmenter().fit([mosaic.image], [mosaic.marks])
    >>> segmenter.predict([mosaic.image]).shape
    (1, 512, 512)
    >>> segmenter.score([mosaic.image], [mosaic.labels]) > 0.97
    True
    """

    def __init__(
        self,
        smoothness: float | str = "auto",
        *,
        zero_is_class: bool = False,
        n_rounds: int = 2,
        n_scales: int = 4,
        rotation_invariant: bool = False,
        channel_axis: int = -1,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.smoothness = smoothness
        self.zero_is_class = zero_is_class
        self.n_rounds = n_rounds
        self.n_scales = n_scales
        self.rotation_invariant = rotation_invariant
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def fit(self, X: Any, y: Any) -> "TextureSegmenter":
        """Learn the classes.

        Parameters
        ----------
        X : array or list of images or paths
        y : array or list
            For each image, its marks: integers of its height and width, with 0 for unlabelled. Or
            for each image one label, if it shows one texture.
        """
        self.__dict__.pop("coef_", None)  # A fit that fails must not leave parts of two models.
        self._check_parameters()
        images = self._open(X, reset=True)
        marks = Marks(y, len(images), self.zero_is_class)
        shapes = self._fit_images(images, _shapes)
        examples = Examples(
            marks, shapes, partial(self._planes_of, images), self.n_jobs, self.verbose
        )
        labels = examples.labels - marks.offset
        self.classes_ = labels if marks.names is None else marks.names
        self.labels_ = labels.astype(np.min_scalar_type(labels[-1]))
        self.smoothness_ = 1.0 if isinstance(self.smoothness, str) else float(self.smoothness)
        names = feature_names(self.n_scales, self.n_channels_, self.rotation_invariant)
        model, suffices, lacks_background = region_training.train(
            examples, names, self.n_channels_, self.classes_, self.n_rounds, self.smoothness_
        )
        if lacks_background and not self.zero_is_class:
            warnings.warn(
                "The pixels marked 0 look like none of the classes, and will still be given one, "
                "since 0 means unlabelled. If they are the background of a full mask, pass "
                "zero_is_class=True. If not, mark what is missing.",
                stacklevel=2,
            )
        self.method_, self.networks_ = "regions" if suffices else "pixels", {}
        if not suffices:
            finer = pixel_training.train(examples, self.n_scales, self.rotation_invariant)
            self.networks_ = finer._asdict()

        self.feature_names_, self.kind_classes_ = names, model.row_classes
        self.coef_, self.intercept_ = model.regions[:, :-1], model.regions[:, -1]
        self.edge_coef_, self.edge_intercept_ = model.edges[:, :-1], model.edges[:, -1]
        self.slope_limits_, self.settings_ = model.slope_limits, model.settings._asdict()
        return self

    def predict(self, X: Any) -> np.ndarray | list[np.ndarray]:
        """A map of `labels_` for each image, with 0 at masked pixels.

        It is an (n_images, H, W) array if the images have one size, and a list if not.
        """
        self._check_fitted()
        return stitch(self._label(X, self.labels_))

    def predict_proba(self, X: Any) -> np.ndarray | list[np.ndarray]:
        """Like `predict`, with float32 (H, W, n_classes) maps. They are all 0 at masked pixels.

        The largest is that of the predicted class. After full masks they are calibrated. After
        strokes, use them only to find the doubtful places.
        """
        return stitch(self._label(X, None))

    def score(self, X: Any, y: Any) -> float:
        """The share of labelled, visible pixels that `predict` gets right. `y` is as in `fit`."""
        images = self._open(X, reset=False)
        marks = Marks(y, len(images), self.zero_is_class)
        if marks.names is not None:
            known = dict(zip(self.classes_.tolist(), self.labels_.tolist(), strict=True))
            if known.keys().isdisjoint(marks.names.tolist()):
                raise ValueError(
                    f"None of the classes {marks.names.tolist()} was seen in fit. "
                    "To cross-validate on example images, pass cv=StratifiedKFold()."
                )
            unknown = min(set(range(1, MAX_CLASSES + 2)) - set(known.values()))
            values = np.array([known.get(name, unknown) for name in marks.names.tolist()])
            marks.values = values[marks.values - 1]
        n_right = n_labelled = 0
        for (image, shape, box), predicted in self._label(
            images, self.labels_ + np.int64(marks.offset)
        ):
            if box[0].start == box[1].start == 0:
                image_marks = marks.of(image, shape)
            truth, _ = read_box(image_marks, box, image, marks.offset)
            counts = (truth != 0) & (predicted != 0)
            n_labelled += int(np.count_nonzero(counts))
            n_right += int(np.count_nonzero(counts & (truth == predicted)))
        if not n_labelled:
            raise ValueError(
                "The marks have no labelled pixel that is visible, so nothing to score."
            )
        return n_right / n_labelled

    def _label(self, X: Any, labels: np.ndarray | None) -> Iterator[tuple[Place, np.ndarray]]:
        """Each tile's place and result, in order."""
        batches = self._iter_planes(self._open(X, reset=False))
        if self.method_ == "pixels":
            labeller = pixels.labeller(PixelModel(**self.networks_), self.smoothness_, labels)
        else:
            labeller = regions.labeller(self._region_model(), self.smoothness_, labels)
        return map_tiles(
            labeller,
            (planes for planes in batches if len(_shapes(planes))),
            side=labeller.side,
            halo=labeller.reach,
            lattice=LATTICE,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )

    def _region_model(self) -> RegionModel:
        return RegionModel(
            self.feature_names_,
            np.column_stack([self.coef_, self.intercept_]),
            np.column_stack([self.edge_coef_, self.edge_intercept_]),
            self.kind_classes_,
            self.slope_limits_,
            Settings(**self.settings_),
        )

    def _check_fitted(self) -> None:
        check_is_fitted(self)

    def _check_parameters(self) -> None:
        if not isinstance(self.smoothness, str) or self.smoothness != "auto":
            check_number('smoothness, if not "auto",', self.smoothness, *SMOOTHNESS_RANGE)
        check_integer("n_rounds", self.n_rounds, 0, MAX_ROUNDS)
        check_integer("n_scales", self.n_scales, 1, MAX_SCALES)
        check_flag("zero_is_class", self.zero_is_class)
        check_flag("rotation_invariant", self.rotation_invariant)

    def _migrate(self, version: int) -> None:
        self.zero_is_class = False
        if hasattr(self, "coef_"):  # Format 1 had regions only, and left these numbers to the code.
            n_slopes = len(regions.slope_columns(self.feature_names_, self.n_channels_))
            self.slope_limits_ = np.full((len(self.coef_), n_slopes), 2.0)  # No slope passes 1.
            values = 0.1, 0.2, 0.25, 4.0, 2.5, 3.0, 2.0, 12, 8, 3.0, 2, 2, 4.0, 0.7, 1.5, 0.005, 4.0
            self.settings_ = Settings._make(values)._asdict()
            self.method_, self.networks_ = "regions", {}

    def _check_state(self) -> None:
        super()._check_state()
        check_number("smoothness_", self.smoothness_, *SMOOTHNESS_RANGE)
        check_array_state("classes_", self.classes_, "biufUS", (None,))
        n_classes = len(self.classes_)
        check_integer("The number of classes", n_classes, 2, MAX_CLASSES)
        check_array_state("labels_", self.labels_, "u", (n_classes,))
        if not (np.diff([-1, *self.labels_.tolist(), MAX_LABEL + 1]) > 0).all():
            raise ValueError("labels_ must be ascending.")
        check_option("method_", self.method_, ("regions", "pixels"))
        check_region_model(self._region_model(), n_classes, self.n_channels_)
        if self.method_ == "pixels":
            check_pixel_model(PixelModel(**self.networks_), n_classes, self.n_channels_)


def _shapes(planes: Planes) -> np.ndarray:
    """Each image's height and width, which must be enough for a texture."""
    n_images, _, height, width = planes.shape
    if min(height, width) < LEAST_SIDE:
        raise ValueError(
            f"{planes.name()} is {height}×{width}, too small to have a texture: "
            f"{LEAST_SIDE}×{LEAST_SIDE} is the least."
        )
    return np.tile([height, width], (n_images, 1))
