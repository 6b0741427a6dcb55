"""From the peaks of held-out good images to a threshold. Peaks follow Gumbel's law."""

from typing import NamedTuple

import numpy as np

TRUSTED = 0.8  # The lowest peaks, which alone are fitted: the others may be flawed images.
OUTLIER_RATE = 0.01  # How often a good training set has a peak that is taken for a flaw.
LEAST_SPREAD = 0.1  # in log-odds. Identical images would leave no room at all.
ENOUGH_ALARMS = 5  # With so many expected among the peaks, they are counted, not extrapolated.
PIECE_SPREAD = 3.5  # in log-odds: how far other pieces' peaks may lie from those of a single one.


class Gumbel(NamedTuple):
    """The law of the peak of an area. A k times larger area adds ``spread * log(k)``."""

    mode: float
    spread: float

    @classmethod
    def fit(cls, peaks: np.ndarray) -> "Gumbel":
        n_trusted = int(np.ceil(TRUSTED * len(peaks)))
        lowest = np.sort(peaks)[:n_trusted].astype(np.float64)
        expected = -np.log(-np.log((np.arange(n_trusted) + 0.56) / (len(peaks) + 0.12)))
        spread = max(lowest.std() / (expected.std() or 1), LEAST_SPREAD)
        return cls(float(lowest.mean() - spread * expected.mean()), float(spread))

    def exceeded_by(self, rate: float) -> float:
        return float(self.mode - self.spread * np.log(-np.log1p(-rate)))


def find_outliers(peaks: np.ndarray) -> np.ndarray:
    """Which peaks are too high to be those of good images."""
    return peaks > Gumbel.fit(peaks).exceeded_by(OUTLIER_RATE / len(peaks))


def find_threshold(peaks: np.ndarray, rate: float) -> float:
    """What this share of new peaks will exceed."""
    if len(peaks) * rate < ENOUGH_ALARMS:
        return Gumbel.fit(peaks).exceeded_by(rate)
    return float(np.quantile(peaks, 1 - rate, method="weibull"))


def margin_for_new_pieces(spread: float, n_pieces: int, rate: float) -> float:
    """What turns the threshold of the pieces seen into a prediction bound for a new one.

    The error in their usual peak adds its variance to the peaks' own. It falls with the number of
    pieces, not of regions, since the regions of one piece cannot show how pieces differ.
    """
    widened = np.hypot(spread, PIECE_SPREAD / np.sqrt(n_pieces))
    return Gumbel(0, widened - spread).exceeded_by(rate)
