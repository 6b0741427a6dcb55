"""A kernel classifier that learns from several views of each sample, and knows what is strange."""

from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from .familiarity import Doubt, strangeness_of
from .kernel_ridge import Kernel, fit_ridge, fit_ridge_at_landmarks
from .whitening import BATCH, Whitening, fit_weighted_whitening

KERNEL = Kernel(offset=0.6)
SHRINKAGE, NOISE_POWER = 0.55, 1.2
SHORTFALL = 1.15  # Higher trades the recall of large classes for that of small ones.


class Roles(NamedTuple):
    """What to do with each view. View 0 is the sample itself."""

    whitens: np.ndarray  # (n_views,): its weight as variation within the class
    ridges: np.ndarray  # (n_views,): larger for a view that is less surely of its class
    variants: np.ndarray  # (n_variants, n_views): the views that each candidate model learns from
    is_usual: np.ndarray  # (n_views,): whether a sample that is like this view is familiar


class Samples(NamedTuple):
    views: np.ndarray  # (n_samples, n_views, d)
    y: np.ndarray  # counted from 0
    resolution: np.ndarray  # (d,)
    most_columns: int


class KernelClassifier(NamedTuple):
    whitening: Whitening
    unit: float  # standard deviations within a class, in one unit of the whitened features
    kernel: Kernel
    landmarks: np.ndarray  # (m, d + 1)
    n_usual: int  # The first so many landmarks say what is familiar.
    coefficients: np.ndarray  # (m, n_classes), after any axis of variants
    intercepts: np.ndarray  # (n_classes,)
    offsets: np.ndarray  # (n_classes,): how strange each class's samples usually are
    doubt: Doubt | None = None

    def judge(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's class scores, and its strangeness."""
        embeddings = self.whitening.embed(rows)
        cosines = embeddings @ self.landmarks.T
        length = self.unit * self.whitening.lift
        strangeness = strangeness_of(embeddings, self.landmarks, cosines[:, : self.n_usual], length)
        scores = self.kernel.of_cosines(cosines) @ self.coefficients + self.intercepts
        if self.doubt is None:
            return scores, strangeness
        strangeness -= self.offsets[scores.argmax(axis=1)]
        return self.doubt.temper(scores, strangeness), strangeness


def fit_variants(
    samples: Samples, chosen: np.ndarray, roles: Roles, most_landmarks: int
) -> tuple[np.ndarray, KernelClassifier]:
    """The columns that it uses, and a model with coefficients for each variant.

    It learns from the `chosen` samples. If they are too many, the first supply the landmarks.
    """
    views, y, n_classes = samples.views, samples.y[chosen], samples.y.max() + 1
    varied = views[chosen[:, None], np.flatnonzero(roles.whitens)]
    columns = _telling_columns(varied, y, samples.resolution, samples.most_columns)
    if len(columns) < views.shape[2]:
        views, varied = views.take(columns, axis=2), varied.take(columns, axis=2)
    weights, resolution = roles.whitens[roles.whitens > 0], samples.resolution[columns]
    whitening, unit = fit_weighted_whitening(varied, weights, y, resolution, SHRINKAGE, NOISE_POWER)
    del varied

    used = np.flatnonzero(roles.variants.any(axis=0))
    places, which = _pick_rows(len(chosen), len(used), most_landmarks)
    usual_first = np.argsort(~roles.is_usual[used[which]], kind="stable")
    places, which = places[usual_first], used[which[usual_first]]
    landmarks = whitening.embed(views[chosen[places], which])
    counts = np.bincount(y, minlength=n_classes)
    targets = (y[:, None] == np.arange(n_classes)) - 1 / n_classes
    coefficients = np.zeros((len(roles.variants), len(landmarks), n_classes))
    if len(chosen) > most_landmarks:
        batches = (
            (
                whitening.embed(views[chosen[part, None], used].reshape(-1, len(columns))),
                targets[part].repeat(len(used), axis=0),
            )
            for part in gen_batches(len(chosen), 2 * BATCH // len(used))
        )
        coefficients[:] = fit_ridge_at_landmarks(KERNEL, landmarks, batches)
    else:
        # Each class's views weigh the same in all, or a large class's would cover a small one.
        excess = np.where(which > 0, counts[y[places]] / counts[y].min(), 1)
        ridges = roles.ridges[which] * excess
        for variant, kept in zip(coefficients, roles.variants[:, which], strict=True):
            variant[kept] = fit_ridge(KERNEL, landmarks[kept], targets[places[kept]], ridges[kept])
    n_usual = int(roles.is_usual[which].sum())
    return columns, KernelClassifier(
        whitening, unit, KERNEL, landmarks, n_usual, coefficients,
        _intercepts(counts), np.zeros(n_classes),
    )  # fmt: skip


def _intercepts(counts: np.ndarray) -> np.ndarray:
    """Few samples cover less of their class, so a new one scores less. This makes up for it."""
    shortfalls = np.where(counts > 0, SHORTFALL / np.sqrt(counts + 2), 0)
    return shortfalls - shortfalls.max()


def _telling_columns(
    views: np.ndarray, y: np.ndarray, resolution: np.ndarray, n_columns: int
) -> np.ndarray:
    """So many columns at most: those whose variance lies most between the classes."""
    if views.shape[2] <= n_columns:
        return np.arange(views.shape[2])
    members = [views[y == label] for label in np.unique(y)]
    between = np.var([each.mean(axis=(0, 1)) for each in members], axis=0)
    within = np.mean([each.var(axis=(0, 1)) for each in members], axis=0)
    return np.sort(np.argsort(-between / (within + resolution**2), kind="stable")[:n_columns])


def _pick_rows(n_samples: int, n_views: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """(sample, view) pairs up to a limit: view 0 of each, then a fair share of the other views."""
    lap, place = np.divmod(np.arange(min(limit, n_samples * n_views)), n_samples)
    n_others = max(n_views - 1, 1)
    # Each sample starts at another view, so that a last, short lap still has some of each.
    starts = np.random.RandomState(0).randint(n_others, size=n_samples)
    return place, np.where(lap == 0, 0, 1 + (starts[place] + lap) % n_others)
