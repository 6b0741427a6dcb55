"""Short vectors whose distances mean likeness, learnt with or without classes."""

from math import ceil, isqrt
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, identity
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import svd_flip

from .whitening import Whitening, fit_whitening

LIFT = 0.25  # Small, so that unusual samples do not draw clusters to themselves.
N_NEIGHBOURS = 5
ONE_WAY = 0.3  # The weight of a link that only one of its ends chose: more often between classes.
SAMPLES_A_STEP = 40  # More samples lie closer together, so a walk needs more steps to get as far.
N_ROUNDS = 4
VIEW_SHARE = 0.01  # Enough that the views supply the axes which too few samples cannot.


class Projection(NamedTuple):
    """A map from features to short unit vectors, with the most telling coordinate first."""

    whitening: Whitening
    mean: np.ndarray  # (d + 1,)
    components: np.ndarray  # (k, d + 1)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return normalize((self.whitening.embed(rows) - self.mean) @ self.components.T)


def fit_projection(
    views: np.ndarray, y: np.ndarray | None, resolution: np.ndarray, n_components: int
) -> Projection:
    """`views` is (n_samples, n_views, d), and view 0 is the sample itself.

    Without classes, what a short walk among a sample's neighbours reaches stands for its class.
    Whitening by that gives truer neighbours, so it is repeated.
    """
    whitening = fit_whitening(views, y, resolution)._replace(lift=LIFT)
    n_neighbours = min(N_NEIGHBOURS, isqrt(len(views)) // 2)
    for _ in range(N_ROUNDS if y is None and n_neighbours else 0):
        walk, means = _walk(whitening.embed(views[:, 0]), n_neighbours), views.mean(axis=1)
        for _ in range(ceil(len(views) / SAMPLES_A_STEP)):
            means = walk @ means
        # Mirrored about a mean, the views are a class that has that mean.
        mirrored = np.hstack([views, 2 * means[:, None] - views])
        whitening = fit_whitening(mirrored, None, resolution)._replace(lift=LIFT)

    points = whitening.embed(views.reshape(-1, views.shape[2])).reshape(*views.shape[:2], -1)
    mean = points.mean(axis=(0, 1))
    wholes, every = points[:, 0] - mean, np.concatenate(points - mean)
    scatter = wholes.T @ wholes + VIEW_SHARE / views.shape[1] * (every.T @ every)
    axes = np.linalg.eigh(scatter)[1][:, ::-1][:, :n_components]
    return Projection(whitening, mean, svd_flip(axes.copy(), axes.T.copy())[1])


def _walk(points: np.ndarray, n_neighbours: int) -> csr_array:
    """The probabilities of a step from each point to a neighbour, or of staying."""
    chosen = kneighbors_graph(points, n_neighbours)
    links = chosen + chosen.T
    links.data = np.where(links.data > 1, 1, ONE_WAY)
    return csr_array(normalize(links + identity(len(points)), "l1"))
