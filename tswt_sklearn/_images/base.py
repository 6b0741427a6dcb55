"""What all image estimators share: what they learn of their input, and how they read it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils.checks import check_array_state, check_integer, check_number
from .._utils.parallel import one_blas_thread
from .collection import Images, open_images
from .loop import Describe, checked_planes, described, join, regroup
from .planes import Channels, Planes
from .scales import Scale, check_one_scale, format_1_scale, merge

Finish = Callable[[np.ndarray], np.ndarray]


class ImageEstimator(BaseEstimator):
    """Base of the estimators that take images.

    A subclass has the four parameters below. Fitting records ``n_channels_``, and the training
    images' scale: ``peak_range_``, ``lowest_value_`` and ``pixel_types_``.
    """

    channel_axis: int
    image_shape: tuple[int, ...] | None
    n_jobs: int | None
    verbose: bool
    peak_range_: tuple[float, float] | None
    lowest_value_: float
    pixel_types_: tuple[str, ...]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = self.image_shape is not None
        tags.input_tags.three_d_array = self.image_shape is None
        return tags

    def _fit_images(
        self, X: Any, describe: Describe | None, n_channels: Channels = "used"
    ) -> np.ndarray:
        """Learn the input's channels and scale, and describe each image in the same pass.

        `describe` runs in the workers, and gives an array with one entry for each image.
        """
        if self.n_jobs is not None:
            check_integer("n_jobs", self.n_jobs)
        images = self._open(X, reset=True)
        rows, channels, scale = self._survey(images, describe, n_channels)
        if len(channels) > 1:  # Grey among colour: only now is it known what to promote it to.
            rows, channels, scale = self._survey(images, describe, max(channels))
        self.n_channels_ = max(channels)
        self._record_scale(scale)
        return rows

    def _describe_images(
        self, X: Any, describe: Describe, finish: Finish | None = None
    ) -> np.ndarray:
        """Describe new images, which must match what `_fit_images` learnt.

        `finish` turns each block of 256 rows into results. It runs in this thread, so that the
        model's arrays need not travel to the workers.
        """
        images = self._open(X, reset=False)
        batches = described(
            images, describe, self.n_channels_, self._fitted_scale(), self.n_jobs, self.verbose
        )
        blocks: Iterator[np.ndarray] = (batch.rows for batch in batches)
        if finish:
            blocks = map(one_blas_thread()(finish), regroup(blocks))
        return join(blocks, len(images))

    def _iter_planes(self, X: Any) -> Iterator[Planes]:
        """New images a batch at a time, for estimators that spread one image over the workers."""
        for part in self._open(X, reset=False).parts(1):
            yield from checked_planes(part, self.n_channels_, self._fitted_scale())

    def _planes_of(self, images: Images, at: int) -> Planes:
        """One of the training images, read again."""
        return Planes(next(images.select(at, at + 1).batches()), self.n_channels_)

    def _check_fitted(self) -> None:
        if not hasattr(self, "n_channels_"):  # check_is_fitted takes longer than a small image.
            check_is_fitted(self, "n_channels_")

    def _check_state(self) -> None:
        check_integer("n_channels_", self.n_channels_, 1)
        check_array_state("peak_range_", np.array(self.peak_range_), "f", (2,))
        check_number("lowest_value_", self.lowest_value_)
        check_array_state("pixel_types_", np.array(self.pixel_types_), "U", (None,))

    def _migrate(self, version: int) -> None:
        """Bring up to date what this class keeps. Loading calls each base class's own."""
        if version < 2 and (peaks := getattr(self, "peak_range_", None)):
            self._record_scale(format_1_scale(*peaks))

    def _record_scale(self, scale: Scale) -> None:
        self.peak_range_ = (min(scale.lowest_peak, scale.highest_peak), scale.highest_peak)
        self.lowest_value_, self.pixel_types_ = scale.lowest_value, scale.pixel_types

    def _fitted_scale(self) -> Scale | None:
        if self.peak_range_ is None:
            return None
        return Scale(*self.peak_range_, self.lowest_value_, self.pixel_types_)

    def _open(self, X: Any, *, reset: bool) -> Images:
        if not reset:
            self._check_fitted()
        if isinstance(X, Images):
            return X
        if self.image_shape is not None:
            is_kept = isinstance(X, np.ma.MaskedArray) or hasattr(X, "chunks")
            rows = X if is_kept else check_array(X, ensure_all_finite=False, allow_nd=True)
            if rows.ndim != 2:
                raise ValueError(
                    f"image_shape is for flattened rows, and X has shape {rows.shape}. "
                    "Leave image_shape out."
                )
            validate_data(self, X, reset=reset, skip_check_array=True)
            X = rows
        return open_images(X, self.channel_axis, self.image_shape)

    def _survey(
        self, images: Images, describe: Describe | None, n_channels: Channels
    ) -> tuple[np.ndarray, set[int], Scale]:
        """The rows, of use only if all images have the same channels; those; and the scale."""
        channels: set[int] = set()
        scales: dict[str, Scale] = {}  # These two are by pixel type.
        examples: dict[str, str] = {}

        def blocks() -> Iterator[np.ndarray]:
            for batch in described(images, describe, n_channels, None, self.n_jobs, self.verbose):
                channels.add(batch.n_channels)
                if scale := batch.scale:
                    pixel_type = scale.pixel_types[0]
                    scales[pixel_type] = merge([scales.get(pixel_type, scale), scale])
                    examples.setdefault(pixel_type, batch.first_name)
                if len(channels) == 1:
                    yield batch.rows

        rows = join(blocks(), len(images))
        check_one_scale(scales, examples)
        return rows, channels, merge(scales.values())


class ImageTransformer(TransformerMixin, ImageEstimator):
    """Base of the transformers from images to named columns."""

    def _check_input_features(self, input_features: Any) -> None:
        self._check_fitted()
        if self.image_shape is not None:
            OneToOneFeatureMixin.get_feature_names_out(self, input_features)

    def _name_columns(self) -> None:
        """Record whatever follows from ``n_channels_``."""


def fit_to_channels(transformer: ImageTransformer, n_channels: int) -> None:
    """Ready a transformer for images of so many channels, on any scale."""
    transformer.n_channels_, transformer.peak_range_ = n_channels, None
    transformer._name_columns()
