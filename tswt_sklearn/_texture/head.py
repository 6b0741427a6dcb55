"""From feature rows to class scores: whiten, put on a sphere, then kernel ridge regression."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from scipy.sparse import csr_array
from sklearn.utils import gen_batches

SHRINKAGE = 0.3
LIFT = 0.5  # The sphere's extra coordinate. It keeps apart the classes that lie along one line.
CUSP = 0.1  # A pointed kernel still resolves close classes when far ones set the scale.
ROUNDED = 0.01  # Below this distance the point is blunt, which keeps rounding errors small.
RIDGE = 0.01
BATCH = 1024


class Embedding(NamedTuple):
    """A map from features to unit vectors, whose angles measure how unlike two textures are."""

    centre: np.ndarray  # (d,)
    whitening: np.ndarray  # (d, d)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """(n, d) rows as (n, d + 1) unit vectors."""
        out = np.full((len(rows), len(self.centre) + 1), LIFT)
        out[:, :-1] = (rows - self.centre) @ self.whitening
        out /= np.sqrt(np.einsum("ij,ij->i", out, out))[:, None]
        return out


def fit_embedding(views: np.ndarray, y: np.ndarray, resolution: np.ndarray) -> Embedding:
    """Whiten by the covariance within classes, of (n_samples, n_views, d) `views`.

    The covariance is shrunk towards its diagonal, the more so for features that vary mostly within
    classes.
    """
    n_samples, n_views, width = views.shape
    y = np.unique(y, return_inverse=True)[1]
    members = csr_array((1 / np.bincount(y)[y], (y, np.arange(n_samples))))
    means = members @ views.mean(axis=1)
    centre = means.mean(axis=0)
    within = np.zeros((width, width))
    for batch in gen_batches(n_samples, BATCH):
        residuals = (views[batch] - means[y[batch], None]).reshape(-1, width) / resolution
        within += residuals.T @ residuals / (n_samples * n_views)

    variance = np.diag(within) + 1
    noise_share = (variance / (variance + (means / resolution).var(axis=0))) ** 0.75
    target = variance * noise_share / noise_share.mean() + 1
    factor = cholesky((1 - SHRINKAGE) * within + SHRINKAGE * np.diag(target), lower=True)
    whitening = solve_triangular(factor, np.diag(1 / resolution), lower=True).T
    sample = (views[:: -(-n_samples // BATCH), 0] - centre) @ whitening
    return Embedding(centre, whitening / max(np.sqrt(np.mean(sample**2) * width), 1.0))


def similarities(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The kernel ``exp(-(distance + CUSP) ** 2)`` between two sets of unit vectors."""
    out = (-2 * a) @ b.T
    for row in range(0, len(out), 32):  # A few rows stay in cache through all the steps.
        part = out[row : row + 32]
        part += 2 + ROUNDED**2
        np.sqrt(part, out=part)
        part += CUSP
        np.exp(np.negative(np.square(part, out=part), out=part), out=part)
    return out


def solve(gram: np.ndarray, ridges: np.ndarray | float, targets: np.ndarray) -> np.ndarray:
    """Ridge regression's coefficients. The symmetric `gram` is overwritten."""
    gram[np.diag_indices_from(gram)] += ridges
    factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, targets, check_finite=False)
