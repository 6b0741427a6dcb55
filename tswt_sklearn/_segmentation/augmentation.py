"""Alter sampled pixels' features, to show the networks what the marks themselves do not."""

import numpy as np

from .._features.pyramid import PIXEL, TEXTURE, TONE

# How much a new image may differ: in the logarithm of its contrast, in tone, and as a multiple of
# how the training windows differ from each other.
CONTRAST_DRIFT, TONE_DRIFT, WINDOW_DRIFT = 0.5, 0.3, 1.6
MAX_GROUPS = 32  # Neighbouring windows are joined to so many, which bounds the work.


def mix_context(inputs: np.ndarray, levels: np.ndarray, share: float) -> None:
    """Blend the coarse maps of a share of the rows with another row's, as beside an edge.

    People draw strokes well inside things, so without this nothing would say where those end.
    """
    rng, column = np.random.default_rng(1), (len(inputs), 1)
    is_mixed = (rng.random(column) < share) & (levels >= rng.integers(1, levels.max() + 1, column))
    weights = rng.random(column, np.float32) * is_mixed
    inputs += weights * (inputs[rng.permutation(len(inputs))] - inputs)


def add_drift(
    inputs: np.ndarray, y: np.ndarray, owners: np.ndarray, roles: np.ndarray, n_planes: int
) -> None:
    """Make each row look as if it came from another image. Some change little, and some much."""
    rng = np.random.default_rng(0)
    amounts = 3**0.5 * rng.random((len(inputs), 1), np.float32)

    def draw(n_columns: int) -> np.ndarray:
        return amounts * rng.standard_normal((len(inputs), n_columns), np.float32)

    # Each window's mean difference from the others, between pixels of one class.
    owners = owners * min(MAX_GROUPS, owners.max() + 1) // (owners.max() + 1)
    members, in_window = (np.eye(each.max() + 1, dtype=np.float32)[:, each] for each in (y, owners))
    class_means = members @ inputs / members.sum(axis=1, keepdims=True)
    differences = in_window @ inputs - (in_window @ members.T) @ class_means
    differences /= np.maximum(in_window.sum(axis=1, keepdims=True), 1)

    is_tone = np.isin(roles, (PIXEL, TONE))
    powers = np.float32(np.select([is_tone, roles == TEXTURE], [0.4, 0], 0.5))
    inputs *= 1 + np.expm1(CONTRAST_DRIFT / 2 * draw(1)) * 2 * powers
    inputs[:, is_tone] += np.tile(TONE_DRIFT * draw(n_planes), is_tone.sum() // n_planes)
    inputs += draw(len(differences)) @ (differences * (WINDOW_DRIFT / len(differences) ** 0.5))
