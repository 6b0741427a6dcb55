"""How far a sample lies from the training samples, and how rare that is."""

from typing import NamedTuple

import numpy as np

RADIAL_WEIGHT = 0.5
TAIL = 0.2  # The share of held-out samples whose excess gives the rate at which the tail falls.
PRIOR_EXCESS, PRIOR_COUNT = 0.1, 6  # That excess on photographs, and how many samples it is worth.
CLASS_PRIOR_COUNT = 2  # So many samples' worth of belief that a class is as varied as the others.
# Under this familiarity, no probability reaches 0.9. A higher one trades sure answers on clean
# images for fewer sure mistakes on others.
DOUBTFUL = 0.12
# Scores shrink only under this one. As many clean images lie under any familiarity as it says,
# and their scores are already lower, so shrinking from higher up leaves them too unsure.
UNFAMILIAR = 0.01
DOUBT = 0.5  # Scores shrink as this power of the familiarity,
LEAST_TRUST = 1e-4  # but not to 0, so that the likeliest class stays the likeliest.
# The highest probability, at multiples of `DOUBTFUL`.
CEILINGS = {0.001: 0.01, 0.01: 0.25, 0.08: 0.8, 1.0: 0.89, 1.5: 1.0}
SLOPE = 0.05  # Probabilities keep their order above a ceiling, by this much of their excess.


class Doubt(NamedTuple):
    """Functions of the strangeness, as tables whose logarithms are interpolated."""

    strangeness: np.ndarray  # ascending
    familiarity: np.ndarray  # the share of new samples of the known classes that are as strange
    trust: np.ndarray  # the factor on the class scores
    ceiling: np.ndarray  # on any probability

    def familiarity_at(self, strangeness: np.ndarray) -> np.ndarray:
        return self._look_up(self.familiarity, strangeness)

    def temper(self, scores: np.ndarray, strangeness: np.ndarray) -> np.ndarray:
        """Log-probabilities, mixed with equal ones as far as the ceiling asks."""
        scores = scores - scores.max(axis=1, keepdims=True)
        scores *= self._look_up(self.trust, strangeness)[:, None]
        totals, equal = np.exp(scores).sum(axis=1, keepdims=True), 1 / scores.shape[1]
        room = np.maximum(self._look_up(self.ceiling, strangeness)[:, None] - equal, LEAST_TRUST)
        excess = np.maximum(1 / totals - equal, room)
        kept = room * (1 + SLOPE * (excess - room)) / excess
        with np.errstate(divide="ignore"):
            return np.logaddexp(scores + np.log(kept / totals), np.log((1 - kept) * equal))

    def _look_up(self, table: np.ndarray, strangeness: np.ndarray) -> np.ndarray:
        return np.exp(np.interp(strangeness, self.strangeness, np.log(table)))


def strangeness_of(
    embeddings: np.ndarray, references: np.ndarray, cosines: np.ndarray, length: float
) -> np.ndarray:
    """A logarithm of the distance to the nearest reference.

    Both are unit vectors that were lifted by a last coordinate, which is `length` standard
    deviations long; `cosines` are their products. The distance on the sphere finds a sample that
    lies between the classes, and the distance before the lift finds one far beyond them.
    """
    nearest = cosines.argmax(axis=1)
    gaps = embeddings - references[nearest]
    chords = np.einsum("ij,ij->i", gaps, gaps)
    ours, theirs = length / embeddings[:, -1], length / references[nearest, -1]
    squares = (ours - theirs) ** 2 + ours * theirs * chords
    # What is added is far below any real distance, and far above its rounding errors.
    return (np.log(chords + 1e-4) + RADIAL_WEIGHT * np.log(squares + 1)) / 2


def fit_class_offsets(
    strangeness: np.ndarray, y: np.ndarray, predicted: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """How much stranger each class's held-out samples are than the average.

    Also each sample's strangeness less the offset of its predicted class, as fitted without it.
    """
    excess, is_own = strangeness - strangeness.mean(), predicted == y
    totals = np.bincount(y, excess, n_classes)
    counts = np.bincount(y, minlength=n_classes) + CLASS_PRIOR_COUNT
    others = (totals[predicted] - is_own * excess) / (counts[predicted] - is_own)
    return totals / counts, strangeness - others


def fit_doubt(held_out: np.ndarray, *, are_strangers: bool = False) -> Doubt:
    """From the strangeness of held-out samples.

    Their ranks give the usual values. Few of them cannot show what is rare, so the tail is taken to
    be exponential, at a rate that is itself uncertain. That makes it a Lomax distribution.

    If they `are_strangers`, of classes that were not learnt, doubt starts at the nearest of them.
    """
    shares = np.linspace(1, TAIL, 9)
    body = np.quantile(held_out, 1 - shares, method="weibull")
    excess = held_out[held_out > body[-1]] - body[-1]
    count, total = len(excess) + PRIOR_COUNT, excess.sum() + PRIOR_COUNT * PRIOR_EXCESS
    rare = TAIL * np.geomspace(1, 1e-9, 91)[1:]
    tail = body[-1] + total * ((TAIL / rare) ** (1 / count) - 1)
    knots, familiarity = np.concatenate([body, tail]), np.concatenate([shares, rare])
    # Doubt grows at the expected rate, so that even few samples leave no trust in what is far.
    logs = np.log(
        np.concatenate([shares, TAIL * np.exp((body[-1] - tail) * count / total)]) + 1e-300
    )
    trust = np.exp(DOUBT * np.minimum(logs - np.log(UNFAMILIAR), 0)).clip(LEAST_TRUST)
    ceiling = np.interp(logs - np.log(DOUBTFUL), np.log(list(CEILINGS)), list(CEILINGS.values()))
    if are_strangers:
        ceiling = np.minimum(ceiling, np.interp(familiarity, [0.5, 0.85, 1], [0.6, 0.89, 1]))
    return Doubt(knots, familiarity, trust, ceiling)
