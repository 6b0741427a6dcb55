"""Kernel ridge regression on unit vectors, for any targets."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

RIDGE = 0.01  # Smoothness, against fitting the training rows exactly.


class Kernel(NamedTuple):
    """``exp(-(hypot(distance, rounding) + offset) ** 2)`` between two sets of unit vectors."""

    offset: float = 0.1  # A point still resolves close classes when far ones set the scale.
    rounding: float = 0.01  # Below this distance the point is blunt, so rounding errors stay small.

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self.of_cosines(a @ b.T)

    def of_cosines(self, out: np.ndarray) -> np.ndarray:
        """The same from the vectors' products, which it overwrites."""
        for row in range(0, len(out), 32):  # A few rows stay in cache through all the steps.
            part = out[row : row + 32]
            part *= -2
            part += 2 + self.rounding**2
            np.sqrt(part, out=part)
            part += self.offset
            np.exp(np.negative(np.square(part, out=part), out=part), out=part)
        return out


def fit_ridge(
    kernel: Kernel, rows: np.ndarray, targets: np.ndarray, ridges: np.ndarray | float = RIDGE
) -> np.ndarray:
    """Coefficients `c`, so that ``kernel(new, rows) @ c`` predicts the (n, k) `targets`."""
    single = rows.astype(np.float32)  # The ridge makes single precision safe.
    return _solve(kernel(single, single), ridges, targets.astype(np.float32))


def fit_ridge_at_landmarks(
    kernel: Kernel, landmarks: np.ndarray, batches: Iterable[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """The same for batches of (rows, targets), with kernels at the landmarks only (Nyström).

    It takes time linear in the rows.
    """
    gram, moments = RIDGE * kernel(landmarks, landmarks), np.zeros(())
    for rows, targets in batches:
        similarities = kernel(rows, landmarks)
        gram += similarities.T @ similarities
        moments = moments + similarities.T @ targets
    # Repeated rows make the matrix singular.
    return _solve(gram, 1e-12 * np.trace(gram), moments)


def _solve(gram: np.ndarray, ridges: np.ndarray | float, targets: np.ndarray) -> np.ndarray:
    gram[np.diag_indices_from(gram)] += ridges
    factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, targets, check_finite=False)
