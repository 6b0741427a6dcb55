"""From distances to labels, scores and probabilities, for both template classifiers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from ._utils.checks import (
    check_array_state,
    check_integer,
    check_labels,
    check_number,
    refuse_images,
)

Measure = Callable[[np.ndarray], np.ndarray]

_BATCH_DISTANCES = 1 << 16  # Keeps a batch's arrays in cache.
_MAX_PROBES = 256  # Templates that set the temperature; all of them would make `fit` quadratic.
_SHARPNESS = 8  # The log-odds against a class that lies one usual gap beyond the nearest.
_UNSEEN = 1e3  # How far a class with no template scores below the others.


class NearestTemplateClassifier(ClassifierMixin, BaseEstimator, ABC):
    """The nearest template wins. Templates are sorted by class."""

    classes_: np.ndarray
    template_classes_: np.ndarray
    template_counts_: np.ndarray
    template_energies_: np.ndarray

    @abstractmethod
    def _measure(self) -> Measure:
        """A function from rows to their (n_rows, n_templates) distances."""

    @abstractmethod
    def _check_parameters(self) -> None:
        """Raise ValueError for a wrong parameter."""

    def class_distances(self, X: ArrayLike) -> np.ndarray:
        """The distance to each class's nearest template, as (n_samples, n_classes)."""
        return self._in_batches(X, lambda distances, _: distances, with_support=False)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of the nearest template.

        A tie goes to the class with more samples behind the tied templates, then to the first.
        """

        def winners(distances: np.ndarray, support: np.ndarray) -> np.ndarray:
            return self._scores(distances, support).argmax(axis=1)

        indices = self._in_batches(X, winners)
        return self.classes_[indices]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The softmax of the scores. Tied winners share in proportion to their samples."""
        return self._in_batches(X, lambda *ranking: softmax(self._scores(*ranking), axis=1))

    def _scores(self, distances: np.ndarray, support: np.ndarray) -> np.ndarray:
        is_nearest = distances == distances.min(axis=1, keepdims=True)
        weakest = np.where(is_nearest, support, np.inf).min(axis=1, keepdims=True)
        # Winners only gain and the others only lose, so no tie-break can overturn a distance.
        tie_break = 1e-9 * (support / self.template_counts_.sum() - 1)
        np.log(support / weakest, out=tie_break, where=is_nearest)
        scores = tie_break - distances / self.temperature_
        if (is_unseen := support == 0).any():
            lowest = np.where(is_unseen, np.inf, scores).min(axis=1, keepdims=True)
            scores = np.where(is_unseen, lowest - _UNSEEN, scores)
        return scores

    def _in_batches(
        self, X: ArrayLike, finish: Callable[..., np.ndarray], *, with_support: bool = True
    ) -> np.ndarray:
        check_is_fitted(self)
        rows = self._validate(X, reset=False)
        out = np.empty(0)
        for batch, *ranking in self._rankings(rows, with_support):
            result = finish(*ranking)
            out = out if batch.start else np.empty((len(rows), *result.shape[1:]), result.dtype)
            out[batch] = result
        return out

    def _rankings(
        self, rows: np.ndarray, with_support: bool
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """For each batch: each class's distance, and the samples behind the templates at it."""
        owners = np.searchsorted(self.classes_, self.template_classes_)
        seen, starts, sizes = np.unique(owners, return_index=True, return_counts=True)
        measure = self._measure()
        for batch in gen_batches(len(rows), max(64, _BATCH_DISTANCES // len(owners))):
            to_templates = measure(rows[batch])
            shape = (len(to_templates), len(self.classes_))
            distances, support = np.full(shape, np.inf), np.zeros(shape)
            distances[:, seen] = nearest = np.minimum.reduceat(to_templates, starts, axis=1)
            if with_support:
                behind = (to_templates == nearest.repeat(sizes, axis=1)) * self.template_counts_
                support[:, seen] = np.add.reduceat(behind, starts, axis=1)
            yield batch, distances, support

    def _fit_temperature(self, probes: np.ndarray) -> None:
        """Scale by the usual gap between classes. `probes` stand for the templates, one each."""
        chosen = slice(None, None, -(-len(probes) // _MAX_PROBES))
        distances = self._measure()(probes[chosen])
        gaps = distances - distances.min(axis=1, keepdims=True)
        is_rival = self.template_classes_[chosen, None] != self.template_classes_
        nearest = np.where(is_rival & (gaps > 0), gaps, np.inf).min(axis=1)
        nearest = nearest[np.isfinite(nearest)]
        self.temperature_ = float(np.median(nearest)) / _SHARPNESS if len(nearest) else 1.0

    def _validate(self, X: ArrayLike, *y: Any, reset: bool) -> Any:
        self._check_parameters()
        refuse_images(X, type(self).__name__)
        floats = [np.float64, np.float32]
        return validate_data(self, X, *y, reset=reset, dtype=floats, ensure_all_finite="allow-nan")

    def _validate_training(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, *, reset: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows, labels and weights, without the samples whose weight is 0."""
        rows, labels = self._validate(X, y, reset=reset)
        check_labels(labels)
        if sample_weight is None:
            return rows, labels, np.ones(len(rows))
        weights = check_array(
            sample_weight, dtype=np.float64, ensure_2d=False, input_name="sample_weight"
        )
        if weights.shape != labels.shape or weights.min() < 0:
            raise ValueError("sample_weight must hold one number of 0 or more for each sample.")
        if reset and not weights.any():
            raise ValueError("Every sample weight is zero: at least one must be above it.")
        return rows[weights > 0], labels[weights > 0], weights[weights > 0]

    def _check_state(self) -> None:
        self._check_parameters()
        check_integer("n_features_in_", self.n_features_in_, 1)
        check_number("temperature_", self.temperature_, np.finfo(float).tiny)
        check_array_state("classes_", self.classes_, "biufOUS", (None,))
        check_array_state("template_classes_", self.template_classes_, "biufOUS", (None,))
        shape = (len(self.template_classes_), self.n_features_in_)
        check_array_state("template_counts_", self.template_counts_, "f", shape[:1])
        check_array_state("template_energies_", self.template_energies_, "f", shape, allow_nan=True)
        if not (
            np.array_equal(self.classes_, np.unique(self.classes_))
            and np.array_equal(self.template_classes_, np.sort(self.template_classes_))
            and np.isin(self.template_classes_, self.classes_).all()
            and self.template_counts_.min() > 0
        ):
            raise ValueError("The templates do not match the classes.")


def group_means(
    rows: np.ndarray, is_present: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's weighted mean, NaN in the columns where no member is present; and its weight."""
    members = csr_array((weights, (groups, np.arange(len(rows)))))
    totals = np.bincount(groups, weights)
    return np.where(members @ is_present > 0, members @ rows / totals[:, None], np.nan), totals
