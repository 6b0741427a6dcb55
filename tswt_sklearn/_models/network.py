"""A classifier with one hidden layer of rectifiers, trained with noise on its inputs.

scikit-learn's `MLPClassifier` cannot add that noise, which is what lets few examples generalise.
"""

from typing import NamedTuple

import numpy as np

BATCH = 256
LEARNING_RATE = 0.008
MOMENTUM, SQUARE_MOMENTUM = np.float32(0.9), np.float32(0.99)  # Adam's two decay rates


class Network(NamedTuple):
    """Float32 weights. The last column of each is a bias."""

    hidden: np.ndarray  # (n_units, n_inputs + 1)
    output: np.ndarray  # (n_classes, n_units + 1)

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        units = np.maximum(rows @ self.hidden[:, :-1].T + self.hidden[:, -1], 0)
        return units @ self.output[:, :-1].T + self.output[:, -1]


def fit_network(
    rows: np.ndarray,
    y: np.ndarray,
    noise: np.ndarray | float,
    *,
    n_units: int,
    n_steps: int,
    weight_decay: float,
) -> Network:
    """Minimise the log-loss by AdamW, with a learning rate that falls to 0. It is not random.

    `y` counts classes from 0. `noise` is added to each input, in units of its standard deviation.
    """
    rng, (n_rows, n_inputs), n_classes = np.random.default_rng(0), rows.shape, int(y.max()) + 1
    some = rows[:: max(1, n_rows // 4096)]
    centre = some.mean(axis=0, dtype=np.float64)
    # An input that hardly varies is left small, or rounding errors would decide.
    gain = 1 / np.hypot((some - centre).std(axis=0), 1e-3)
    inputs = np.ones((n_rows, n_inputs + 1), np.float32)
    np.multiply(rows - centre.astype("f4"), gain.astype("f4"), out=inputs[:, :-1])
    jitter = np.zeros((8 * BATCH, n_inputs + 1), np.float32)
    jitter[:, :-1] = noise * rng.standard_normal((len(jitter), n_inputs), np.float32)
    targets = np.eye(n_classes, dtype=np.float32)

    # One flat array of each, so that Adam takes few calls.
    n_hidden = n_units * (n_inputs + 1)
    weights, gradient, mean, square = np.zeros((4, n_hidden + n_classes * (n_units + 1)), "f4")
    (hidden, output), (hidden_gradient, output_gradient) = (
        (flat[:n_hidden].reshape(n_units, -1), flat[n_hidden:].reshape(n_classes, -1))
        for flat in (weights, gradient)
    )
    for layer in (hidden, output):
        layer[:, :-1] = rng.normal(0, layer.shape[1] ** -0.5, layer[:, :-1].shape)
    units = np.ones((n_units + 1, BATCH), np.float32)
    for step, start in enumerate(rng.integers(len(jitter) - BATCH, size=n_steps)):
        chosen = rng.integers(n_rows, size=BATCH)
        batch = inputs.take(chosen, axis=0)
        batch += jitter[start : start + BATCH]
        np.maximum(hidden @ batch.T, 0, out=units[:-1])
        errors = output @ units
        errors = np.exp(errors - errors.max(axis=0))
        errors /= errors.sum(axis=0)
        errors -= targets.take(y.take(chosen), axis=1)
        np.matmul(errors, units.T, out=output_gradient)
        np.matmul((output[:, :-1].T @ errors) * (units[:-1] > 0), batch, out=hidden_gradient)

        mean += (1 - MOMENTUM) * (gradient - mean)
        square += (1 - SQUARE_MOMENTUM) * (gradient * gradient - square)
        rate = LEARNING_RATE * (1 - step / n_steps)
        weights *= 1 - rate * weight_decay
        weights -= (
            rate
            * (1 - float(SQUARE_MOMENTUM) ** (step + 1)) ** 0.5
            * mean
            / (np.sqrt(square) + 1e-6)
        )

    slopes = hidden[:, :-1] * gain * rows.any(axis=0)  # An input of 0 has taught nothing.
    return Network(
        np.column_stack([slopes, hidden[:, -1] - slopes @ centre]).astype("f4"), output.copy()
    )
