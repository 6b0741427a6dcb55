"""Linear discriminant analysis for cells whose neighbours will be averaged afterwards."""

from math import ceil

import numpy as np
from scipy.linalg import cho_factor, cho_solve

POOLED_SHARE = 0.85  # Noise between neighbours will be smoothed away, and slow drift will not.
FEW_CELLS = 4  # A class with fewer says too little by itself, and borrows from their neighbours.


def fit_discriminant(
    cells: np.ndarray,
    pooled: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    shrinkage: float,
    bonus: np.ndarray,
) -> np.ndarray:
    """Each class's log-likelihood less a constant: (n_classes, d + 1), with the intercept last.

    `cells` are in units of the features' resolution, and `pooled` is each one's mean with its
    neighbours. `bonus` is taken from each class's squared distance, for each noisy feature.
    """
    weights = (weights / weights.sum()).astype(np.float32)
    members = (y == np.arange(y.max() + 1)[:, None]) * weights
    members /= members.sum(axis=1, keepdims=True)
    means = members @ cells
    means += (members @ pooled - means) / (1 + (np.bincount(y)[:, None] / FEW_CELLS) ** 2)
    covariance = np.zeros((cells.shape[1],) * 2)
    for rows, share in ((cells, 1 - POOLED_SHARE), (pooled, POOLED_SHARE)):
        residuals = (members @ rows)[y]
        residuals -= rows
        residuals *= np.sqrt(share * weights)[:, None]
        covariance += residuals.T @ residuals
    # One cell of each class has no spread of its own, but it differs from its neighbours.
    some = slice(None, None, ceil(len(cells) / 64))
    unseen = (
        np.mean((cells[some] - pooled[some]) ** 2, axis=0) * 2 * FEW_CELLS * len(means) / len(cells)
    )
    variance = shrinkage * np.diag(covariance) + unseen + 1
    n_noisy = np.sum(np.diag(covariance) / (np.diag(covariance) + unseen + 1))  # features
    covariance *= 1 - shrinkage
    covariance[np.diag_indices_from(covariance)] += variance

    centre = means.mean(axis=0, dtype=np.float64)
    factor = cho_factor(covariance.T, overwrite_a=True, check_finite=False)
    coef = cho_solve(factor, (means - centre).T, check_finite=False).T
    return np.column_stack([coef, (n_noisy * bonus - np.sum(coef * (means + centre), axis=1)) / 2])
