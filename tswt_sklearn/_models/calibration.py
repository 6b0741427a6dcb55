"""Trials of a classifier on held-out samples, and what they say of its probabilities."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .classification import Roles, Samples, fit_variants
from .whitening import BATCH

MAX_TRIAL_ROWS = 1500
N_FOLDS = 3
ENOUGH_HELD_OUT = 150
TEMPERATURES = np.geomspace(0.01, 1, 61)
# A log-normal prior on the temperature, for when few held-out samples are wrong. It takes more
# evidence to become surer than to become less sure.
PRIOR_TEMPERATURE, PRECISION_BELOW, PRECISION_ABOVE = 0.075, 10.0, 1.0

Folds = list[tuple[np.ndarray, np.ndarray]]  # (kept, held out)


class Trial(NamedTuple):
    scores: np.ndarray  # (n_variants, n_held_out, n_classes)
    strangeness: np.ndarray
    y: np.ndarray


def classes_in_turn(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order in which the classes take turns, and each sample's turn.

    It is shuffled, since neighbours in a folder are often alike.
    """
    shuffled = np.random.RandomState(0).permutation(len(y))
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    ranks = np.empty(len(y), np.intp)
    ranks[by_class] = np.arange(len(y)) - np.searchsorted(y[by_class], y[by_class])
    return np.lexsort((y, ranks)), ranks


def make_folds(y: np.ndarray, groups: np.ndarray, n_folds: int = N_FOLDS) -> Folds:
    """Folds that divide no group, and hold out no sample whose class is not also kept."""
    order = classes_in_turn(y)[0]
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    labels = y[firsts]
    ranks = classes_in_turn(labels)[1]
    # Without a group that is most of its class, the trial would be of quite another model.
    is_spare = 3 * np.bincount(members) <= 2 * np.bincount(y)[labels]
    numbers = np.where(is_spare, ranks % n_folds, -1)[members][order]
    folds: Folds = []
    for number in range(numbers.max() + 1):
        held, kept = order[numbers == number], order[numbers != number][:MAX_TRIAL_ROWS]
        held = held[np.isin(y[held], y[kept])][:BATCH]
        if len(held) and sum(len(fold[1]) for fold in folds) < ENOUGH_HELD_OUT:
            folds.append((kept, held))
    return folds


def run_trial(samples: Samples, folds: Folds, roles: Roles) -> Trial:
    scores = [np.empty((len(roles.variants), 0, samples.y.max() + 1))]
    strangeness, y = [np.empty(0)], [samples.y[:0]]
    for kept, held in folds:
        columns, model = fit_variants(samples, kept, roles, MAX_TRIAL_ROWS)
        verdict = model.judge(samples.views[held, 0][:, columns])
        scores.append(verdict[0])
        strangeness.append(verdict[1])
        y.append(samples.y[held])
    return Trial(np.concatenate(scores, axis=1), np.concatenate(strangeness), np.concatenate(y))


def fit_temperature(scores: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The softmax's best temperature, and there the summed log-loss and that of the prior."""
    scores = scores - scores.max(axis=1, keepdims=True)
    right = scores[np.arange(len(y)), y].sum()
    totals = [np.log(np.exp(scores / each).sum(axis=1)).sum() for each in TEMPERATURES]
    logs = np.log(TEMPERATURES / PRIOR_TEMPERATURE)
    prior = np.where(logs < 0, PRECISION_BELOW, PRECISION_ABOVE) / 2 * logs**2
    losses = totals - right / TEMPERATURES + prior
    return TEMPERATURES[losses.argmin()], losses.min()


def surest_accuracy(scores: np.ndarray, y: np.ndarray) -> float:
    """How often the surest quarter of the answers is right, counting one more that is."""
    surest = np.argsort(-softmax(scores, axis=1).max(axis=1), kind="stable")[: len(y) // 4]
    return float((np.sum(scores[surest].argmax(axis=1) == y[surest]) + 1) / (len(surest) + 1))
