"""Join two models' log-odds, and find the class shares that turn them into probabilities."""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax


def fit_votes(log_odds: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Weights for the (2, n_rows, n_classes) log-odds of two models, from held-out rows."""
    step = math.ceil(len(y) / 4096)
    log_odds, y = log_odds[:, ::step].transpose(0, 2, 1).astype(np.float64), y[::step]
    right = log_odds[:, y, np.arange(len(y))].mean(axis=1)

    def loss(votes: np.ndarray) -> float:
        # The penalty keeps the weights finite where no held-out row is wrong.
        totals = logsumexp(np.tensordot(votes, log_odds, 1), axis=0)
        return totals.mean() - votes @ right + 0.1 * np.sum((votes - 0.5) ** 2)

    return minimize(loss, [0.5, 0.5], bounds=[(0.01, None)] * 2, tol=1e-4).x


def estimate_priors(log_likelihoods: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The classes' shares: counted where rows are labelled, and predicted where they are not.

    `totals` counts the unlabelled rows, of which `log_likelihoods` is a sample, then each class.
    """
    priors = np.ones(len(totals) - 1)
    for _ in range(10):  # Expectation-maximisation
        found = softmax(log_likelihoods + np.log(priors), axis=1).sum(axis=0)
        priors = totals[1:] + totals[0] * found / max(len(log_likelihoods), 1)
    return priors / priors.sum()
