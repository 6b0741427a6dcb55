"""From a few marks to a label for every pixel."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from ._features.catalogue import MAX_SCALES, check_names_state, feature_names
from ._images import ImageEstimator, Planes
from ._images.tiles import Place, map_tiles, stitch
from ._segmentation import examples, labelling
from ._segmentation.cells import CELL, finest
from ._segmentation.discriminant import MAX_KINDS, Discriminant, Model
from ._segmentation.marks import MAX_CLASSES, MAX_LABEL, Marks, read_box
from ._segmentation.training import train
from ._utils.checks import check_array_state, check_flag, check_integer, check_number
from ._utils.parallel import count_workers, map_in_order

SMOOTHNESS_RANGE = (0.1, 10)
MAX_ROUNDS = 20
LEAST_SIDE = 3


class TextureSegmenter(ImageEstimator):
    """Label every pixel by its texture, from a few marks or from whole example images.

    A linear discriminant on local `TextureFeatures` learns from the marks, and then from the
    regions that grow from them. A Potts model joins its votes into regions, whose edges are placed
    on finer features and at last on single pixels. Nothing in it is random.

    Parameters
    ----------
    smoothness : float or "auto", default="auto"
        The price of a boundary, from 0.1 to 10. Lower it to keep small or thin regions, and raise
        it for coarse or uneven textures. ``"auto"`` is 1, or as little as 0.25 if the marks lie on
        regions that 1 would wipe out.
    n_rounds : int, default=2
        How many times to learn again from the regions that touch the marks. 0 uses the marks alone.
    n_scales : int, default=4
        From 1 to 5, as in `TextureFeatures`.
    rotation_invariant : bool, default=False
        Leave out the features that change when a texture is turned.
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
    smoothness_ : float
        The smoothness in use.
    feature_names_ : ndarray of str
    kind_classes_ : ndarray of shape (n_kinds,)
        A class whose marks lie on unlike textures has several kinds. This is each kind's place in
        `classes_`.
    coef_, intercept_ : ndarray of shape (n_kinds, n_features) and (n_kinds,)
        The discriminant that finds regions.
    edge_coef_, edge_intercept_ : ndarray
        The one that places their edges, on the features of scale 0.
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
        windows, labels = examples.find_windows(marks, shapes)
        classes = labels - marks.offset if marks.names is None else marks.names
        names = feature_names(self.n_scales, self.n_channels_, self.rotation_invariant)

        open_image = partial(self._planes_of, images)
        tasks = examples.make_tasks(windows, labels, marks, open_image)
        n_workers = count_workers(self.n_jobs, len(windows))
        described = map_in_order(partial(examples.describe, names), tasks, n_workers)
        if self.verbose:
            described = tqdm(described, unit="window")
        smoothness = None if isinstance(self.smoothness, str) else float(self.smoothness)
        model = train(described, names, self.n_channels_, classes, self.n_rounds, smoothness)
        self.smoothness_ = model.smoothness

        labels = labels - marks.offset
        self.classes_, self.labels_ = classes, labels.astype(np.min_scalar_type(labels[-1]))
        self.feature_names_, self.kind_classes_ = names, model.kind_classes
        self.edge_coef_, self.edge_intercept_ = model.edges
        self.coef_, self.intercept_ = model.regions
        return self

    def predict(self, X: Any) -> np.ndarray | list[np.ndarray]:
        """A map of `labels_` for each image, with 0 at masked pixels.

        It is an (n_images, H, W) array if the images have one size, and a list if not.
        """
        return stitch(self._label(X, self.labels_))

    def predict_proba(self, X: Any) -> np.ndarray | list[np.ndarray]:
        """Like `predict`, with float32 (H, W, n_classes) maps. They are all 0 at masked pixels.

        The largest is that of the predicted class. It is lowest at edges, and where a pixel has
        its label from its surroundings, against its own texture.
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
        model = Model(
            self.feature_names_,
            Discriminant(self.coef_, self.intercept_),
            Discriminant(self.edge_coef_, self.edge_intercept_),
            self.kind_classes_,
            float(self.smoothness_),
        )
        return map_tiles(
            partial(labelling.label_tile, model, labels),
            (planes for planes in batches if len(_shapes(planes))),
            side=labelling.tile_side(len(self.labels_)),
            halo=labelling.reach(self.smoothness_),
            lattice=CELL,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )

    def _check_fitted(self) -> None:
        check_is_fitted(self)

    def _check_parameters(self) -> None:
        if not isinstance(self.smoothness, str) or self.smoothness != "auto":
            check_number('smoothness, if not "auto",', self.smoothness, *SMOOTHNESS_RANGE)
        check_integer("n_rounds", self.n_rounds, 0, MAX_ROUNDS)
        check_integer("n_scales", self.n_scales, 1, MAX_SCALES)
        check_flag("rotation_invariant", self.rotation_invariant)

    def _migrate(self, version: int) -> None:
        self.zero_is_class = False

    def _check_state(self) -> None:
        super()._check_state()
        check_number("smoothness_", self.smoothness_, *SMOOTHNESS_RANGE)
        check_names_state(self.feature_names_, self.n_channels_)
        check_array_state("classes_", self.classes_, "biufUS", (None,))
        n_classes = len(self.classes_)
        check_integer("The number of classes", n_classes, 2, MAX_CLASSES)
        check_array_state("labels_", self.labels_, "u", (n_classes,))
        if not (np.diff([-1, *self.labels_.tolist(), MAX_LABEL + 1]) > 0).all():
            raise ValueError("labels_ must be positive and ascending.")
        check_array_state("kind_classes_", self.kind_classes_, "i", (None,))
        n_kinds = len(self.kind_classes_)
        check_integer("The number of kinds", n_kinds, n_classes, MAX_KINDS * n_classes)
        steps = np.diff(self.kind_classes_)
        ends = self.kind_classes_[[0, -1]].tolist()
        if ends != [0, n_classes - 1] or not np.isin(steps, (0, 1)).all():
            raise ValueError("kind_classes_ must go through the classes in order.")
        for prefix, names in (
            ("", self.feature_names_),
            ("edge_", finest(self.feature_names_, self.n_channels_)),
        ):
            for name, shape in (("coef_", (n_kinds, len(names))), ("intercept_", (n_kinds,))):
                check_array_state(prefix + name, getattr(self, prefix + name), "f", shape)


def _shapes(planes: Planes) -> np.ndarray:
    """Each image's height and width, which must be enough for a texture."""
    n_images, _, height, width = planes.shape
    if min(height, width) < LEAST_SIDE:
        raise ValueError(
            f"{planes.name()} is {height}×{width}, too small to have a texture: "
            f"{LEAST_SIDE}×{LEAST_SIDE} is the least."
        )
    return np.tile([height, width], (n_images, 1))
