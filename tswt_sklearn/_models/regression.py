"""A number from features: a blend of kernel ridge regressions, weighted by their held-out errors.

No one distance suits every target. Noise and blur show in small, steady differences, which
whitening brings out; a share of the area shows in the large ones, which whitening would damp.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dpotri
from scipy.optimize import nnls
from sklearn.utils import gen_batches

from .familiarity import fit_doubt, strangeness_of
from .whitening import BATCH, Whitening, fit_whitening

# Each distance ignores differences below a share of a feature's spread, which takes it from full
# whitening at 0 to mere standardising; and does or does not use the features that have a direction.
DISTANCES = ((0.0, False), (0.4, False), (4.0, False), (0.4, True))
LIFTS = (0.5, 4.0)  # The first fits a bent relation, and the second a nearly linear one.
RIDGES = np.geomspace(1e-4, 1, 7)
SHARPNESS = 1.15  # One over the kernel's width.
INTERCEPT_VARIANCE = 10.0  # Enough that the intercept is hardly regularised.
EVEN_BLEND = 3.0  # How many samples it takes to move the blend from equal weights.
MAX_MEMBERS = 4
MAX_TRIAL_ROWS = 400
MAX_LANDMARKS = 1500


class Blend(NamedTuple):
    """A weighted sum of k regressions, each of the target or of its logarithm."""

    centre: np.ndarray  # (d,)
    whitenings: np.ndarray  # (k, d, d)
    lifts: np.ndarray  # (k,)
    sharpness: float
    landmarks: np.ndarray  # (k, m, d + 1)
    coefficients: np.ndarray  # (k, m)
    intercepts: np.ndarray  # (k,)
    is_logarithmic: np.ndarray  # (k,)
    weights: np.ndarray  # (k,)
    doubt: np.ndarray  # (2, n_knots): strangeness by the first distance, and its familiarity

    def predict(self, rows: np.ndarray) -> np.ndarray:
        total = np.zeros(len(rows))
        for at, weight in enumerate(self.weights):
            points = Whitening(self.centre, self.whitenings[at], self.lifts[at]).embed(rows)
            values = _matern(points, self.landmarks[at], self.sharpness) @ self.coefficients[at]
            values += self.intercepts[at]
            total += weight * (np.exp(values) if self.is_logarithmic[at] else values)
        return total

    def familiarity(self, rows: np.ndarray) -> np.ndarray:
        points = Whitening(self.centre, self.whitenings[0], self.lifts[0]).embed(rows)
        cosines = points @ self.landmarks[0].T
        strangeness = _strangeness(points, self.landmarks[0], cosines, self.lifts[0])
        return np.exp(np.interp(strangeness, self.doubt[0], np.log(self.doubt[1])))


class Candidate(NamedTuple):
    whitening: Whitening
    is_logarithmic: bool
    ridge: float
    errors: np.ndarray  # of the trial rows when held out, in units of the targets' range


def fit_blend(
    rows: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    views: np.ndarray,
    resolution: np.ndarray,
    has_direction: np.ndarray,
) -> Blend:
    """Fit (n, d) `rows` to `y`. The (m, n_views, d) `views` show how features vary by chance."""
    order = np.random.RandomState(0).permutation(len(y))  # Neighbours in a folder are often alike.
    trial = order[:MAX_TRIAL_ROWS]
    tries_logarithm = bool(y.min() > 0 and abs(_skew(np.log(y))) < abs(_skew(y)))
    candidates = [
        candidate
        for whitening in _whitenings(views, resolution, has_direction)
        for candidate in _try(whitening, rows[trial], y[trial], groups[trial], tries_logarithm)
    ]
    errors = np.transpose([candidate.errors for candidate in candidates])
    best = np.argsort(-_blend_weights(errors), kind="stable")[:MAX_MEMBERS]
    weights = _blend_weights(errors[:, best])
    members = [candidates[at] for at in best[weights > 0]]
    fits = (_fit_member(member, rows, y, order[:MAX_LANDMARKS]) for member in members)
    landmarks, coefficients, intercepts = map(np.array, zip(*fits, strict=True))
    return Blend(
        members[0].whitening.centre,
        np.array([member.whitening.matrix for member in members]),
        np.array([member.whitening.lift for member in members]),
        SHARPNESS,
        landmarks,
        coefficients,
        intercepts,
        np.array([member.is_logarithmic for member in members]),
        weights[weights > 0],
        _fit_doubt(landmarks[0], groups[order[:MAX_LANDMARKS]], members[0].whitening.lift),
    )


def _strangeness(
    points: np.ndarray, landmarks: np.ndarray, cosines: np.ndarray, lift: float
) -> np.ndarray:
    return strangeness_of(points, landmarks, cosines, lift * np.sqrt(points.shape[1]))


def _fit_doubt(landmarks: np.ndarray, groups: np.ndarray, lift: float) -> np.ndarray:
    """From how far each landmark is from those of other groups, or failing that from any other."""
    cosines = landmarks @ landmarks.T
    is_copy = cosines > 1 - 1e-9
    cosines -= 2 * (groups[:, None] == groups) + 4 * is_copy
    doubt = fit_doubt(_strangeness(landmarks, landmarks, cosines, lift))
    return np.array([doubt.strangeness, doubt.familiarity])


def _skew(values: np.ndarray) -> float:
    """It tells a long tail, which a logarithm evens out, from a range that it would distort."""
    centred = (values - values.mean()) / (np.ptp(values) or 1.0)
    return np.mean(centred**3) / (centred.std() ** 3 or 1.0)


def _matern(a: np.ndarray, b: np.ndarray, sharpness: float = SHARPNESS) -> np.ndarray:
    """The Matérn kernel of order 3/2, between two sets of unit vectors."""
    out = (-2 * sharpness**2 * a) @ b.T
    for part in np.array_split(out, 1 + len(out) // 32):  # A few rows stay in cache throughout.
        distances = np.sqrt(np.maximum(part + 2 * sharpness**2, 0))
        np.multiply(1 + distances, np.exp(-distances), out=part)
    return out


def _whitenings(
    views: np.ndarray, resolution: np.ndarray, has_direction: np.ndarray
) -> Iterator[Whitening]:
    centre, spread = views.mean(axis=(0, 1)), np.hypot(views[:, 0].std(axis=0), resolution)
    for share, uses_directions in DISTANCES:
        if uses_directions and not has_direction.any():
            continue
        used = np.flatnonzero(uses_directions | ~has_direction)
        least = np.hypot(resolution, share * spread)
        matrix = np.zeros((len(centre), len(centre)), np.float32)
        matrix[np.ix_(used, used)] = fit_whitening(views[..., used], None, least[used]).matrix
        yield from (Whitening(centre, matrix, lift) for lift in LIFTS)


def _try(
    whitening: Whitening, rows: np.ndarray, y: np.ndarray, groups: np.ndarray, tries_logarithm: bool
) -> Iterator[Candidate]:
    """The best ridge for the target, and maybe its logarithm, holding out each group in turn."""
    targets = np.transpose([y, np.log(y)] if tries_logarithm else [y])
    points = whitening.embed(rows)
    # A larger lift shrinks all distances, and the kernel's changes with them.
    amplitude = 1 + whitening.lift**2
    gram = _matern(points, points) + INTERCEPT_VARIANCE / amplitude
    centred, ridges = targets - targets.mean(axis=0), RIDGES / amplitude
    held_out = targets - np.array([_residuals(gram, each, centred, groups) for each in ridges])
    held_out[..., 1:] = np.exp(held_out[..., 1:])
    errors = (held_out - y[:, None]) / (np.ptp(y) or np.inf)
    for column, best in enumerate(np.square(errors).sum(axis=1).argmin(axis=0)):
        yield Candidate(whitening, column == 1, ridges[best], errors[best, :, column])


def _residuals(
    gram: np.ndarray, ridge: float, targets: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """What a fit without each row's group would miss it by. One inverse gives all such fits."""
    factor = cho_factor(gram + ridge * np.eye(len(gram)), check_finite=False)
    coefficients, inverse = cho_solve(factor, targets), dpotri(factor[0])[0]
    if len(np.unique(groups)) == len(groups):
        return coefficients / inverse.diagonal()[:, None]
    return cho_solve(cho_factor(inverse * (groups[:, None] == groups)), coefficients)


def _blend_weights(errors: np.ndarray) -> np.ndarray:
    """The weights, positive and summing to 1, that give the columns' least error together."""
    n_rows, n_columns = errors.shape
    least = np.sqrt(np.square(errors).mean(axis=0).min()) or 1.0
    # The last row asks for a sum of 1. However nearly it is met, the proportions are the best.
    system = np.vstack([errors / least, np.sqrt(EVEN_BLEND) * np.eye(n_columns), [1] * n_columns])
    weights = nnls(system, np.append(np.zeros(n_rows + n_columns), 1))[0]
    return weights / weights.sum()


def _fit_member(
    member: Candidate, rows: np.ndarray, y: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Landmarks at the `chosen` rows, their coefficients, and the intercept."""
    targets = np.log(y) if member.is_logarithmic else y
    mean, landmarks = targets.mean(), member.whitening.embed(rows[chosen])
    gram = _matern(landmarks, landmarks)
    if len(chosen) == len(rows):
        constant = INTERCEPT_VARIANCE / (1 + member.whitening.lift**2)
        system = gram + constant + member.ridge * np.eye(len(gram))
        coefficients = cho_solve(cho_factor(system), targets[chosen] - mean)
        return landmarks, coefficients, mean + constant * coefficients.sum()
    # Nyström's method, in time linear in the rows. Centring keeps the system well conditioned.
    usual, system, moments = gram.mean(axis=0), member.ridge * gram, np.zeros(len(gram))
    for batch in gen_batches(len(rows), 2 * BATCH):
        similarities = _matern(member.whitening.embed(rows[batch]), landmarks) - usual
        system += similarities.T @ similarities
        moments += (targets[batch] - mean) @ similarities
    system += 1e-12 * np.trace(system) * np.eye(len(gram))  # Repeated rows make it singular.
    coefficients = cho_solve(cho_factor(system), moments)
    return landmarks, coefficients, mean - usual @ coefficients
