"""Hints on whether a rotated texture is the same class. They need no images to hold out."""

import numpy as np

from .._features.columns import Recipe, look_up, picker
from .._models.classification import Samples

MOST_HINT = 1.2  # Held-out images should be able to overrule it.
# Squared differences, in variances. Square pixels make a texture and its rotation a little unlike.
ALIKE, UNLIKE = 2.0, 15.0
TWIN_LOG_ODDS = -4.0  # if every class has a twin
MOST_CLASSES = 256


def free_angle_log_odds(rows: np.ndarray, recipe: Recipe) -> float:
    """That the images lie at any angle, against that their edges keep to the rows and columns."""
    cos, sin = picker(np.array(["s1_edge_cos2", "s1_edge_sin2"]), recipe)(rows).T
    squares = cos**2 + sin**2 + 1e-12
    # Rayleigh's test, of four times the angle.
    z = np.sum((cos**2 - sin**2) / np.sqrt(squares)) / np.sqrt(squares.sum() / 2)
    aligned = 0.5 * np.sqrt(len(rows))  # What photographs of upright things give.
    return float(np.clip(aligned * (aligned / 2 - z), -MOST_HINT, MOST_HINT))


def twin_log_odds(samples: Samples, names: np.ndarray, n_channels: int) -> float:
    """Against rotation, by the share of classes that only direction tells from another.

    Views 1 to 4 must be the quarters, whose differences say how much an image varies by chance.
    """
    is_directed = np.array([column.feature.has_direction for column in look_up(names, n_channels)])
    views = samples.views[np.unique(samples.y, return_index=True)[1][:MOST_CLASSES], :5]
    variances = views[:, 1:].var(axis=1, ddof=1) / 4 + samples.resolution**2
    n_twins = 0
    for whole, variance in zip(views[:, 0], variances, strict=True):
        squares = (views[:, 0] - whole) ** 2 / (variances + variance)
        is_alike = np.median(squares[:, ~is_directed], axis=1) < ALIKE
        n_twins += (squares[is_alike][:, is_directed].mean(axis=1) > UNLIKE).any()
    return float(TWIN_LOG_ODDS * n_twins / len(views))
