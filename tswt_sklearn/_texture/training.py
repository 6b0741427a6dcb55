"""Fit the head to the views of the training images, and choose by holding some images out."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.utils import gen_batches

from .head import BATCH, RIDGE, Embedding, fit_embedding, similarities, solve
from .views import QUARTER, WHOLE, ZOOM

MAX_LANDMARKS = 3000
MAX_TRIAL_ROWS = 1500
ZOOM_RIDGE = 0.06  # A zoomed copy is less surely of its class.
# The kind of view that each variant leaves out. Zooms mislead where size tells classes apart, and
# quarters where a class is a small mark.
LEFT_OUT = (-1, ZOOM, QUARTER)
PRIOR = np.array([1.0, 0.0, 0.0])  # Log-odds of the variants before any evidence.
EVIDENCE = 0.3  # Below 1, so that a few held-out images blend the variants rather than pick one.
N_FOLDS = 3
ENOUGH_HELD_OUT = 150
TEMPERATURES = np.geomspace(0.01, 1, 61)
USUAL_TEMPERATURE = 0.09
FIRMNESS = 2.0  # How strongly the temperature is drawn to the usual one.


class Head(NamedTuple):
    embedding: Embedding
    landmarks: np.ndarray  # (m, d + 1)
    coefficients: np.ndarray  # (m, n_classes), which give log-odds


def fit_head(views: np.ndarray, kinds: np.ndarray, y: np.ndarray, resolution: np.ndarray) -> Head:
    """`views` is (n_images, n_views, d), `kinds` their kinds, and `y` counts classes from 0."""
    n_classes = y.max() + 1
    order, ranks = _classes_in_turn(y)
    weights, temperature = _choose(views, kinds, y, resolution, order, ranks)
    embedding = fit_embedding(views[:, kinds != ZOOM], y, resolution)
    images, which = _rows(order, len(kinds), MAX_LANDMARKS)
    landmarks = embedding(views[images, which])
    if len(y) > MAX_LANDMARKS:
        coefficients = _solve_in_batches(views, y, embedding, landmarks)
    else:
        used = np.flatnonzero(weights)
        variants = _solve_variants(landmarks, kinds[which], _targets(y[images], n_classes), used)
        coefficients = np.tensordot(weights[used], variants, 1)
    is_used = coefficients.any(axis=1) | (which == 0)
    return Head(embedding, landmarks[is_used], coefficients[is_used] / temperature)


def _classes_in_turn(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order in which the classes take turns, and each image's turn.

    It is shuffled, since neighbours in a folder are often alike.
    """
    shuffled = np.random.RandomState(0).permutation(len(y))
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    ranks = np.empty(len(y), np.intp)
    ranks[by_class] = np.arange(len(y)) - np.searchsorted(y[by_class], y[by_class])
    return np.lexsort((y, ranks)), ranks


def _rows(order: np.ndarray, n_views: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """(image, view) pairs up to a limit: the whole images, then a fair share of each other view."""
    turn, place = np.divmod(np.arange(min(limit, len(order) * n_views)), len(order))
    offsets = np.random.RandomState(0).randint(n_views - 1 or 1, size=len(order))
    return order[place], np.where(turn > 0, 1 + (turn + offsets[place]) % (n_views - 1 or 1), 0)


def _targets(y: np.ndarray, n_classes: int) -> np.ndarray:
    return (y[:, None] == np.arange(n_classes)) - 1 / n_classes


def _solve_variants(
    landmarks: np.ndarray, kinds: np.ndarray, targets: np.ndarray, variants: np.ndarray
) -> np.ndarray:
    """Coefficients as (n_variants, m, n_classes). The ridge makes single precision safe."""
    single = landmarks.astype(np.float32)
    ridges = np.where(kinds == ZOOM, ZOOM_RIDGE, RIDGE)
    out = np.zeros((len(variants), *targets.shape))
    for coefficients, variant in zip(out, variants, strict=True):
        kept = kinds != LEFT_OUT[variant]
        gram = similarities(single[kept], single[kept])
        coefficients[kept] = solve(gram, ridges[kept], targets[kept].astype(np.float32))
    return out


def _solve_in_batches(
    views: np.ndarray, y: np.ndarray, embedding: Embedding, landmarks: np.ndarray
) -> np.ndarray:
    """Fit all rows with kernels at the landmarks only (Nyström), in time linear in the rows."""
    n_classes, (n_images, n_views, width) = y.max() + 1, views.shape
    gram, moments = (
        RIDGE * similarities(landmarks, landmarks),
        np.zeros((len(landmarks), n_classes)),
    )
    for batch in gen_batches(n_images, 2 * BATCH // n_views):
        rows = similarities(embedding(views[batch].reshape(-1, width)), landmarks)
        gram += rows.T @ rows
        moments += rows.T @ _targets(y[batch].repeat(n_views), n_classes)
    # Repeated images make the matrix singular.
    return solve(gram, 1e-12 * np.trace(gram), moments)


def _choose(
    views: np.ndarray,
    kinds: np.ndarray,
    y: np.ndarray,
    resolution: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Weights for the variants, and the temperature, by the log-loss of held-out images."""
    n_classes, variants = y.max() + 1, np.arange(len(LEFT_OUT) if QUARTER in kinds else 1)
    counts = np.bincount(y)
    folds = np.where(counts[y] > 1, ranks % N_FOLDS, -1)[order]
    scores, truth = [np.empty((len(variants), 0, n_classes))], [np.empty(0, np.intp)]
    for fold in range(min(N_FOLDS, counts.max()) if counts.max() > 1 else 0):
        if sum(map(len, truth)) >= ENOUGH_HELD_OUT:
            break
        held, kept = order[folds == fold][:BATCH], order[folds != fold][:MAX_TRIAL_ROWS]
        embedding = fit_embedding(views[kept][:, kinds != ZOOM], y[kept], resolution)
        images, which = _rows(kept, len(kinds), MAX_TRIAL_ROWS)
        landmarks = embedding(views[images, which])
        solved = _solve_variants(landmarks, kinds[which], _targets(y[images], n_classes), variants)
        scores.append(similarities(embedding(views[held, WHOLE]), landmarks) @ solved)
        truth.append(y[held])
    held_scores, held_y = np.concatenate(scores, axis=1), np.concatenate(truth)

    losses = np.array([_losses(variant, held_y).min() for variant in held_scores])
    weights = softmax(PRIOR[variants] - EVIDENCE * losses) if len(held_y) else 1.0 * (variants == 0)
    weights[weights < 0.1] = 0
    weights /= weights.sum()
    return weights, TEMPERATURES[_losses(np.tensordot(weights, held_scores, 1), held_y).argmin()]


def _losses(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The summed log-loss at each temperature, with a prior for when few images were wrong."""
    scores = scores - scores.max(axis=1, keepdims=True)
    right = scores[np.arange(len(y)), y].sum()
    totals = [
        np.log(np.exp(scores / temperature).sum(axis=1)).sum() for temperature in TEMPERATURES
    ]
    return totals - right / TEMPERATURES + FIRMNESS * np.log(TEMPERATURES / USUAL_TEMPERATURE) ** 2
