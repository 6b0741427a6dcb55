"""A linear map after which the variation that means nothing is alike in all directions."""

from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.sparse import csr_array
from sklearn.utils import gen_batches

SHRINKAGE = 0.3  # Trust in the covariance's diagonal, against the rest of it.
LIFT = 0.5  # The sphere's extra coordinate. It keeps apart the classes that lie along one line.
BATCH = 1024


class Whitening(NamedTuple):
    """A map from features to unit vectors, whose angles measure how unlike two samples are."""

    centre: np.ndarray  # (d,)
    matrix: np.ndarray  # (d, d)
    lift: float = LIFT

    def whiten(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.centre) @ self.matrix

    def embed(self, rows: np.ndarray) -> np.ndarray:
        """(n, d) rows as (n, d + 1) unit vectors."""
        out = np.full((len(rows), self.matrix.shape[1] + 1), self.lift)
        out[:, :-1] = self.whiten(rows)
        out /= np.sqrt(np.einsum("ij,ij->i", out, out))[:, None]
        return out


def fit_whitening(views: np.ndarray, y: np.ndarray | None, resolution: np.ndarray) -> Whitening:
    """Whiten by the covariance within classes, of (n_samples, n_views, d) `views`.

    Without `y`, each sample is a class. The covariance is shrunk towards its diagonal, the more so
    for features that vary mostly within classes. Differences under `resolution` mean nothing.
    """
    return fit_weighted_whitening(views, np.ones(views.shape[1]), y, resolution, SHRINKAGE)[0]


def fit_weighted_whitening(
    views: np.ndarray,
    weights: np.ndarray,
    y: np.ndarray | None,
    resolution: np.ndarray,
    shrinkage: float,
    noise_power: float = 0.75,
) -> tuple[Whitening, float]:
    """The same with a weight for each view; and the standard deviations in one unit of its output.

    `noise_power` says how much further the features that vary mostly within classes are shrunk.
    """
    n_samples, _, width = views.shape
    weights = weights / weights.sum()
    y = np.arange(n_samples) if y is None else np.unique(y, return_inverse=True)[1]
    members = csr_array((1 / np.bincount(y)[y], (y, np.arange(n_samples))))
    means = members @ (weights @ views)
    centre = means.mean(axis=0)
    within = np.zeros((width, width))
    for batch in gen_batches(n_samples, BATCH):
        residuals = (views[batch] - means[y[batch], None]) * (
            np.sqrt(weights)[:, None] / resolution
        )
        residuals = residuals.reshape(-1, width)
        within += residuals.T @ residuals / n_samples

    variance = np.diag(within) + 1
    noise_share = (variance / (variance + (means / resolution).var(axis=0))) ** noise_power
    target = variance * noise_share / noise_share.mean() + 1
    factor = cholesky((1 - shrinkage) * within + shrinkage * np.diag(target), lower=True)
    whitening = (dtrtri(factor, lower=True)[0] / resolution).T
    sample = (views[:: ceil(n_samples / BATCH), 0] - centre) @ whitening
    unit = max(float(np.sqrt(np.mean(sample**2) * width)), 1.0)
    return Whitening(centre, whitening / unit), unit
