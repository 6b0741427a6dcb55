"""Class scores from several views of each sample, with choices made on held-out samples."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.utils import gen_batches

from .kernel_ridge import Kernel, fit_ridge, fit_ridge_at_landmarks
from .whitening import BATCH, Whitening, fit_whitening

MAX_LANDMARKS = 3000
MAX_TRIAL_ROWS = 1500
FIRST_VARIANT_PRIOR = 1.0  # Its log-odds against each other variant, before any evidence.
EVIDENCE = 0.3  # Below 1, so that a few held-out samples blend the variants rather than pick one.
N_FOLDS = 3
ENOUGH_HELD_OUT = 150
TEMPERATURES = np.geomspace(0.01, 1, 61)
# A log-normal prior on the temperature, for when few held-out samples are wrong.
PRIOR_TEMPERATURE, PRIOR_PRECISION = 0.09, 4.0


class ViewRoles(NamedTuple):
    """What to do with each view. View 0 is the sample itself."""

    ridges: np.ndarray  # (n_views,): larger for a view that is less surely of its class
    whitens: np.ndarray  # (n_views,): whether it counts as variation within the class
    variants: np.ndarray  # (n_variants, n_views): the views that each candidate model learns from


class KernelClassifier(NamedTuple):
    whitening: Whitening
    kernel: Kernel
    landmarks: np.ndarray  # (m, d + 1)
    coefficients: np.ndarray  # (m, n_classes)

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        return self.kernel(self.whitening.embed(rows), self.landmarks) @ self.coefficients


def fit_classifier(
    views: np.ndarray, roles: ViewRoles, y: np.ndarray, groups: np.ndarray, resolution: np.ndarray
) -> KernelClassifier:
    """`views` is (n_samples, n_views, d), and `y` counts classes from 0."""
    n_samples, n_views, width = views.shape
    targets = (y[:, None] == np.arange(y.max() + 1)) - 1 / (y.max() + 1)
    order = _classes_in_turn(y)[0]
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    ranks = _classes_in_turn(y[firsts])[1][members]
    weights, temperature = _choose(views, roles, y, targets, resolution, order, ranks)
    whitening = fit_whitening(views[:, roles.whitens], y, resolution)
    samples, which = _pick_rows(order, n_views, MAX_LANDMARKS)
    landmarks = whitening.embed(views[samples, which])
    if n_samples > MAX_LANDMARKS:
        batches = (
            (whitening.embed(views[part].reshape(-1, width)), targets[part].repeat(n_views, axis=0))
            for part in gen_batches(n_samples, 2 * BATCH // n_views)
        )
        coefficients = fit_ridge_at_landmarks(Kernel(), landmarks, batches)
    else:
        used = roles._replace(variants=roles.variants[weights > 0])
        variants = _fit_variants(landmarks, which, targets[samples], used)
        coefficients = np.tensordot(weights[weights > 0], variants, 1)
    kept = coefficients.any(axis=1) | (which == 0)
    return KernelClassifier(whitening, Kernel(), landmarks[kept], coefficients[kept] / temperature)


def _classes_in_turn(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order in which the classes take turns, and each sample's turn.

    It is shuffled, since neighbours in a folder are often alike.
    """
    shuffled = np.random.RandomState(0).permutation(len(y))
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    ranks = np.empty(len(y), np.intp)
    ranks[by_class] = np.arange(len(y)) - np.searchsorted(y[by_class], y[by_class])
    return np.lexsort((y, ranks)), ranks


def _pick_rows(order: np.ndarray, n_views: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """(sample, view) pairs up to a limit: view 0 of each, then a fair share of the other views."""
    lap, place = np.divmod(np.arange(min(limit, len(order) * n_views)), len(order))
    n_others = max(n_views - 1, 1)
    # Each sample starts at another view, so that a last, short lap still has some of each.
    starts = np.random.RandomState(0).randint(n_others, size=len(order))
    other_view = 1 + (starts[place] + lap) % n_others
    return order[place], np.where(lap == 0, 0, other_view)


def _fit_variants(
    landmarks: np.ndarray, which: np.ndarray, targets: np.ndarray, roles: ViewRoles
) -> np.ndarray:
    """Coefficients as (n_variants, m, n_classes). `which` is each landmark's view."""
    out = np.zeros((len(roles.variants), *targets.shape))
    for coefficients, kept in zip(out, roles.variants[:, which], strict=True):
        ridges = roles.ridges[which[kept]]
        coefficients[kept] = fit_ridge(Kernel(), landmarks[kept], targets[kept], ridges)
    return out


def _choose(
    views: np.ndarray,
    roles: ViewRoles,
    y: np.ndarray,
    targets: np.ndarray,
    resolution: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Weights for the variants, and the temperature, by the log-loss of held-out samples."""
    counts, is_first = np.bincount(y, ranks > 0) + 1, np.arange(len(roles.variants)) == 0
    if counts.max() == 1:
        return 1.0 * is_first, TEMPERATURES[_losses(np.empty((0, len(counts))), y[:0]).argmin()]
    folds = np.where(counts[y] > 1, ranks % N_FOLDS, -1)[order]
    scores, truth = [], []
    for fold in range(folds.max() + 1):
        held, kept = order[folds == fold][:BATCH], order[folds != fold][:MAX_TRIAL_ROWS]
        whitening = fit_whitening(views[kept][:, roles.whitens], y[kept], resolution)
        samples, which = _pick_rows(kept, views.shape[1], MAX_TRIAL_ROWS)
        landmarks = whitening.embed(views[samples, which])
        coefficients = _fit_variants(landmarks, which, targets[samples], roles)
        scores.append(Kernel()(whitening.embed(views[held, 0]), landmarks) @ coefficients)
        truth.append(y[held])
        if sum(map(len, truth)) >= ENOUGH_HELD_OUT:
            break
    held_scores, held_y = np.concatenate(scores, axis=1), np.concatenate(truth)

    losses = np.array([_losses(variant, held_y).min() for variant in held_scores])
    weights = softmax(FIRST_VARIANT_PRIOR * is_first - EVIDENCE * losses)
    weights[weights < 0.1] = 0
    weights /= weights.sum()
    return weights, TEMPERATURES[_losses(np.tensordot(weights, held_scores, 1), held_y).argmin()]


def _losses(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """At each temperature, the summed log-loss and that of the prior."""
    scores = scores - scores.max(axis=1, keepdims=True)
    right = scores[np.arange(len(y)), y].sum()
    totals = [np.log(np.exp(scores / each).sum(axis=1)).sum() for each in TEMPERATURES]
    prior = PRIOR_PRECISION / 2 * np.log(TEMPERATURES / PRIOR_TEMPERATURE) ** 2
    return totals - right / TEMPERATURES + prior
