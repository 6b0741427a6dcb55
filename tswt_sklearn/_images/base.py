"""What all image estimators share: what they learn of their input, and the batch loop."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm import tqdm

from .._checks import check_array_state, check_integer
from .._parallel import count_workers, map_in_order
from .collection import Images, open_images
from .planes import Planes

Describe = Callable[[Planes], np.ndarray]
Finish = Callable[[np.ndarray], np.ndarray]
Peaks = tuple[float, float]

BLOCK = 256


class ImageEstimator(BaseEstimator):
    """Base of the estimators that take images.

    A subclass has the four parameters below. Fitting records ``n_channels_``, and
    ``peak_range_``, the lowest and highest peak among the training images.
    """

    channel_axis: int
    image_shape: tuple[int, ...] | None
    n_jobs: int | None
    verbose: bool

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = self.image_shape is not None
        tags.input_tags.three_d_array = self.image_shape is None
        return tags

    def _fit_images(self, X: Any, describe: Describe | None = None, *, gray: bool) -> np.ndarray:
        """Learn the input's channels and scale, and describe each image in the same pass.

        `describe` runs in the workers, and gives an array with one entry for each image.
        """
        if self.n_jobs is not None:
            check_integer("n_jobs", self.n_jobs)
        images = self._open(X, reset=True)
        rows, channels, peaks = self._survey(images, describe, 1 if gray else None)
        if len(channels) > 1:  # Grey among colour: only now is it known what to promote it to.
            rows, channels, peaks = self._survey(images, describe, max(channels))
        self.n_channels_, self.peak_range_ = max(channels), peaks
        return rows

    def _describe_images(
        self, X: Any, describe: Describe, finish: Finish | None = None
    ) -> np.ndarray:
        """Describe new images, which must match what `_fit_images` learnt.

        `finish` turns each block of 256 rows into results. It runs in this thread, where its matrix
        products do not compete with the workers', and its arrays need not travel.
        """
        images = self._open(X, reset=False)
        batches = self._described(images, describe, self.n_channels_, self.peak_range_)
        blocks = (rows for rows, _, _ in batches)
        return _join(map(finish, _regroup(blocks)) if finish else blocks, len(images))

    def _iter_planes(self, X: Any) -> Iterator[Planes]:
        """New images a batch at a time, for estimators that spread one image over the workers."""
        for part in self._open(X, reset=False).parts(1):
            yield from _checked_planes(part, self.n_channels_, self.peak_range_)

    def _check_fitted(self) -> None:
        if not hasattr(self, "n_channels_"):  # check_is_fitted takes longer than a small image.
            check_is_fitted(self, "n_channels_")

    def _check_state(self) -> None:
        check_integer("n_channels_", self.n_channels_, 1)
        check_array_state("peak_range_", np.array(self.peak_range_), "f", (2,))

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
        self, images: Images, describe: Describe | None, n_channels: int | None
    ) -> tuple[np.ndarray, set[int], Peaks]:
        """The rows, of use only if all images have the same channels; those; and the peaks."""
        channels: set[int] = set()
        peaks: list[float] = []

        def blocks() -> Iterator[np.ndarray]:
            for rows, n_planes, extremes in self._described(images, describe, n_channels, None):
                channels.add(n_planes)
                peaks.extend(extremes)
                if len(channels) == 1:
                    yield rows

        return _join(blocks(), len(images)), channels, (float(min(peaks)), float(max(peaks)))

    def _described(
        self,
        images: Images,
        describe: Describe | None,
        n_channels: int | None,
        fitted: Peaks | None,
    ) -> Iterator[tuple[np.ndarray, int, Peaks]]:
        n_workers = count_workers(self.n_jobs, len(images))
        task = partial(_describe_part, describe, n_channels, fitted)
        results = map_in_order(task, images.parts(n_workers), n_workers)
        if self.verbose:
            results = _with_progress(results, len(images))
        return chain.from_iterable(results)


class ImageTransformer(TransformerMixin, ImageEstimator):
    """Base of the transformers from images to named columns."""

    def _check_input_features(self, input_features: Any) -> None:
        self._check_fitted()
        if self.image_shape is not None:
            OneToOneFeatureMixin.get_feature_names_out(self, input_features)


def _join(blocks: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    """Concatenate without holding all the blocks at once."""
    out, done = np.empty(0), 0
    for rows in blocks:
        if len(rows) == n_rows:
            out = rows
        else:
            out = out if done else np.empty((n_rows, *rows.shape[1:]), rows.dtype)
            out[done : done + len(rows)] = rows
        done += len(rows)
    return out


def _regroup(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The same rows, `BLOCK` at a time, however the workers divided them."""
    pending: list[np.ndarray] = []
    room = BLOCK
    for rows in blocks:
        while len(rows) >= room:
            yield np.concatenate([*pending, rows[:room]])
            pending, rows, room = [], rows[room:], BLOCK
        pending.append(rows)
        room -= len(rows)
    if room < BLOCK:
        yield np.concatenate(pending)


def _with_progress(results: Iterable[Any], n_images: int) -> Iterator[Any]:
    with tqdm(total=n_images, unit="image") as bar:
        for result in results:
            bar.update(sum(len(rows) for rows, _, _ in result))
            yield result


def _describe_part(
    describe: Describe | None, n_channels: int | None, fitted: Peaks | None, part: Images
) -> list[tuple[np.ndarray, int, Peaks]]:
    return [
        (
            describe(planes) if describe else planes.statistics[:, 0, :0],
            planes.shape[1],
            planes.peaks,
        )
        for planes in _checked_planes(part, n_channels, fitted)
    ]


def _checked_planes(part: Images, n_channels: int | None, fitted: Peaks | None) -> Iterator[Planes]:
    for batch in part.batches():
        planes = Planes(batch, n_channels)
        if fitted is not None:
            _check_scale(planes, fitted)
        yield planes


def _check_scale(planes: Planes, fitted: Peaks) -> None:
    """Refuse 0-to-255 values after training on 0 to 1, and the reverse: labels would be wrong."""
    too_high = fitted[1] <= 2 and planes.peaks[1] > 32
    if not (too_high or (fitted[0] > 32 and planes.peaks[0] <= 1)):
        return
    peaks = np.abs(planes.statistics).max(axis=(1, 2)) * planes.unit
    varies = (planes.statistics[..., 0] < planes.statistics[..., 1]).any(axis=1)
    is_off = peaks > 32 if too_high else (peaks <= 1) & varies
    if is_off.any():
        image = is_off.argmax()
        raise ValueError(
            f"{planes.name(image)} is on another scale than the training images: it peaks at "
            f"{peaks[image]:.4g}, and they peaked between {fitted[0]:.4g} and {fitted[1]:.4g}. "
            "uint8 and uint16 are scaled to [0, 1], and other types are taken at face value: "
            "use one type throughout, or divide 0-to-255 floats by 255."
        )
