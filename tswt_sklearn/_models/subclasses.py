"""Split a class in parts where another class lies between them, so that a linear model will do."""

import numpy as np
from scipy.spatial.distance import cdist

MAX_SUBCLASSES, LEAST_ROWS = 4, 6  # of a class, and of a subclass


def find_subclasses(
    cells: np.ndarray, pooled: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's subclass, and each subclass's class.

    One mean cannot stand for a class such as "background", whose marks lie on unlike textures.
    """
    rows = pooled / ((cells - pooled).std(axis=0) + 1)  # in units of the noise between neighbours
    groups = [_divide(rows, np.flatnonzero(classes == k)) for k in range(classes.max() + 1)]
    means = [np.array([rows[group].mean(axis=0) for group in own]) for own in groups]
    subclasses = np.empty(len(rows), np.intp)
    owners: list[int] = []
    for index, own in enumerate(groups):
        rivals = np.concatenate(means[:index] + means[index + 1 :])
        for group in _reunite(rows, own, rivals):
            subclasses[group] = len(owners)
            owners.append(index)
    return subclasses, np.array(owners)


def _divide(rows: np.ndarray, members: np.ndarray) -> list[np.ndarray]:
    """Cut a class into groups, always where that explains most."""
    groups, splits = [members], [_split(rows[members])]
    while len(groups) < MAX_SUBCLASSES and any(gain for gain, _ in splits):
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
    if n_rows < 2 * LEAST_ROWS or squares.mean() < 1e-3:
        return 0.0, np.zeros(n_rows, bool)
    axis = rows[squares.argmax()]
    for _ in range(5):
        axis = (rows @ axis) @ rows
        axis /= np.linalg.norm(axis)
    places = rows @ axis
    order = np.argsort(places, kind="stable")
    sizes = np.arange(LEAST_ROWS, n_rows - LEAST_ROWS + 1)
    gains = np.cumsum(places[order])[sizes - 1] ** 2 * n_rows / (sizes * (n_rows - sizes))
    side = np.zeros(n_rows, bool)
    side[order[: sizes[gains.argmax()]]] = True
    return float(gains.max()), side
