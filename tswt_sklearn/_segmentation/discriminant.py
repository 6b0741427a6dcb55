"""Linear discriminants between kinds of texture. A class is one kind, or a few."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

POOLED_SHARE = 0.85
UNSEEN_CELLS, FEW_CELLS = 8, 4
MAX_KINDS = 4
LEAST_KIND = 6  # cells


class Discriminant(NamedTuple):
    """Each kind's log-likelihood, but for a constant."""

    coef: np.ndarray  # (n_kinds, n_features)
    intercept: np.ndarray  # (n_kinds,)

    def for_raw(self, centre: np.ndarray, unit: np.ndarray) -> "Discriminant":
        """The same on features that have not been through ``(features - centre) / unit``."""
        coef = self.coef / unit
        return Discriminant(coef, self.intercept - coef @ centre)


class Model(NamedTuple):
    """All that labelling needs."""

    names: np.ndarray
    regions: Discriminant  # on all features of large cells
    edges: Discriminant  # on the finest features of small cells
    kind_classes: np.ndarray  # ascending: the index of each kind's class
    smoothness: float


def fit_discriminant(
    cells: np.ndarray,
    pooled: np.ndarray,
    kinds: np.ndarray,
    weights: np.ndarray,
    shrinkage: float,
    allowances: np.ndarray,
) -> Discriminant:
    """Shrinkage LDA on features in units of their resolution.

    `pooled` is each cell's mean with its neighbours. Most of the covariance comes from that, since
    noise between neighbours will be smoothed away, and slow drift will not. `allowances` is the
    squared distance, for each feature, that each kind is forgiven.
    """
    weights = (weights / weights.sum()).astype(np.float32)
    members = (kinds == np.arange(kinds.max() + 1)[:, None]) * weights
    members /= members.sum(axis=1, keepdims=True)
    means = members @ cells
    # A dab of a mark says too little by itself, so it borrows from the cells around it.
    means += (members @ pooled - means) / (1 + (np.bincount(kinds)[:, None] / FEW_CELLS) ** 2)
    covariance = np.zeros((cells.shape[1],) * 2)
    for rows, share in ((cells, 1 - POOLED_SHARE), (pooled, POOLED_SHARE)):
        residuals = (members @ rows)[kinds]
        residuals -= rows
        residuals *= np.sqrt(share * weights)[:, None]
        covariance += residuals.T @ residuals
    # One cell of each kind has no spread of its own, but it differs from its neighbours.
    some = slice(None, None, -(-len(cells) // 64))
    unseen = (
        np.mean((cells[some] - pooled[some]) ** 2, axis=0) * UNSEEN_CELLS * len(means) / len(cells)
    )
    variance = shrinkage * np.diag(covariance) + unseen + 1
    n_noisy = np.sum(np.diag(covariance) / (np.diag(covariance) + unseen + 1))  # features
    covariance *= 1 - shrinkage
    covariance[np.diag_indices_from(covariance)] += variance

    centre = means.mean(axis=0, dtype=np.float64)
    factor = cho_factor(covariance.T, overwrite_a=True, check_finite=False)
    coef = cho_solve(factor, (means - centre).T, check_finite=False).T
    return Discriminant(coef, (n_noisy * allowances - np.sum(coef * (means + centre), axis=1)) / 2)


def find_kinds(
    cells: np.ndarray, pooled: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's kind, and each kind's class.

    One mean cannot stand for a class such as "background", whose marks lie on unlike textures.
    """
    rows = pooled / ((cells - pooled).std(axis=0) + 1)  # in units of the noise between neighbours
    groups = [_divide(rows, np.flatnonzero(classes == k)) for k in range(classes.max() + 1)]
    means = [np.array([rows[group].mean(axis=0) for group in own]) for own in groups]
    kinds = np.empty(len(rows), np.intp)
    kind_classes: list[int] = []
    for index, own in enumerate(groups):
        rivals = np.concatenate(means[:index] + means[index + 1 :])
        for group in _reunite(rows, own, rivals):
            kinds[group] = len(kind_classes)
            kind_classes.append(index)
    return kinds, np.array(kind_classes)


def _divide(rows: np.ndarray, members: np.ndarray) -> list[np.ndarray]:
    """Cut a class into groups, always where that explains most."""
    groups, splits = [members], [_split(rows[members])]
    while len(groups) < MAX_KINDS and any(gain for gain, _ in splits):
        best = int(np.argmax([gain for gain, _ in splits]))
        group, (_, side) = groups.pop(best), splits.pop(best)
        groups += [group[side], group[~side]]
        splits += [_split(rows[half]) for half in groups[-2:]]
    return groups


def _reunite(rows: np.ndarray, groups: list[np.ndarray], rivals: np.ndarray) -> list[np.ndarray]:
    """Join groups that have no other class between them, since one mean generalises better."""
    while len(groups) > 1:
        means = np.array([rows[group].mean(axis=0) for group in groups])
        apart, to_rivals = (cdist(means, other, "sqeuclidean") for other in (means, rivals))
        # A rival is between two means if it is inside the sphere that has them as its poles.
        detours = (to_rivals[:, None] + to_rivals).min(axis=2)
        apart[(detours < apart) | np.eye(len(groups), dtype=bool)] = np.inf
        if np.isinf(apart).all():
            break
        pair = divmod(int(apart.argmin()), len(groups))
        others = [group for at, group in enumerate(groups) if at not in pair]
        groups = [*others, np.concatenate([groups[at] for at in pair])]
    return groups


def _split(rows: np.ndarray) -> tuple[float, np.ndarray]:
    """The best cut across the main axis, and the sum of squares that it explains."""
    n_rows = len(rows)
    rows = rows - rows.mean(axis=0)
    squares = np.einsum("ij,ij->i", rows, rows)
    if n_rows < 2 * LEAST_KIND or squares.mean() < 1e-3:
        return 0.0, np.zeros(n_rows, bool)
    axis = rows[squares.argmax()]
    for _ in range(5):
        axis = (rows @ axis) @ rows
        axis /= np.linalg.norm(axis)
    places = rows @ axis
    order = np.argsort(places, kind="stable")
    sizes = np.arange(LEAST_KIND, n_rows - LEAST_KIND + 1)
    gains = np.cumsum(places[order])[sizes - 1] ** 2 * n_rows / (sizes * (n_rows - sizes))
    side = np.zeros(n_rows, bool)
    side[order[: sizes[gains.argmax()]]] = True
    return float(gains.max()), side
