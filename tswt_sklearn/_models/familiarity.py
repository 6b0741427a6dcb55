"""How far a sample lies from the training samples, and how rare that is."""

from typing import NamedTuple

import numpy as np

RADIAL_WEIGHT = 0.5
TAIL = 0.2  # The share of held-out samples whose excess gives the rate at which the tail falls.
PRIOR_EXCESS, PRIOR_COUNT = 0.15, 6  # That excess on photographs, and how many samples it is worth.
DOUBT = 0.3  # Scores shrink as this power of the familiarity: fewer sure mistakes, or sure answers.
LEAST_TRUST = 1e-4  # Above 0, so that the likeliest class stays the likeliest.


class Doubt(NamedTuple):
    """Two functions of the strangeness, as tables whose logarithms are interpolated."""

    strangeness: np.ndarray  # ascending
    familiarity: np.ndarray  # the share of new samples of the known classes that are as strange
    trust: np.ndarray  # the factor on the class scores

    def familiarity_at(self, strangeness: np.ndarray) -> np.ndarray:
        return np.exp(np.interp(strangeness, self.strangeness, np.log(self.familiarity)))

    def trust_at(self, strangeness: np.ndarray) -> np.ndarray:
        return np.exp(np.interp(strangeness, self.strangeness, np.log(self.trust)))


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


def fit_doubt(held_out: np.ndarray) -> Doubt:
    """From the strangeness of held-out samples.

    Their ranks give the usual values. Few of them cannot show what is rare, so the tail is taken to
    be exponential, at a rate that is itself uncertain. That makes it a Lomax distribution.
    """
    shares = np.linspace(1, TAIL, 9)
    body = np.quantile(held_out, 1 - shares, method="weibull")
    excess = held_out[held_out > body[-1]] - body[-1]
    count, total = len(excess) + PRIOR_COUNT, excess.sum() + PRIOR_COUNT * PRIOR_EXCESS
    rare = TAIL * np.geomspace(1, 1e-9, 37)[1:]
    tail = body[-1] + total * ((TAIL / rare) ** (1 / count) - 1)
    knots, familiarity = np.concatenate([body, tail]), np.concatenate([shares, rare])
    # Trust falls at the expected rate, so that what is far away gets none even from few samples.
    trust = np.exp(-DOUBT * np.maximum(knots - body[-1], 0) * count / total)
    return Doubt(knots, familiarity, np.maximum(trust, LEAST_TRUST))
