"""Notice a full mask that was taken for strokes, so that its background was not learnt."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

# The least misfit: in squared standard deviations, and as a multiple of what chance would give.
LEAST_MISFIT, LEAST_SIGNIFICANCE = 0.035, 10


def lacks_background(rows: Sequence[np.ndarray], counts: Sequence[np.ndarray]) -> bool:
    """Whether the unlabelled cells' mean is no mixture of the classes' means.

    For each window, `rows` has its cells' features, and `counts` their pixels of each mark, from 0.
    """
    totals = sum(
        np.float64(own.astype("f4") @ cells) for own, cells in zip(counts, rows, strict=True)
    )
    n_pixels = np.sum([own.sum(axis=1) for own in counts], axis=0)
    n_cells = np.sum([np.count_nonzero(own, axis=1) for own in counts], axis=0)
    is_seen = n_cells > 0
    if not is_seen[0] or not is_seen[1:].any():
        return False
    deviations = np.concatenate([cells[:: 1 + len(cells) // 256] for cells in rows]).std(axis=0) + 1
    means = np.asarray(totals)[is_seen] / n_pixels[is_seen, None] / deviations
    # The last row holds the sum of the shares to 1.
    mixtures = np.vstack([(means[1:] - means[0]).T, np.full(len(means) - 1, 100)])
    misfit = nnls(mixtures, np.append(np.zeros(len(deviations)), 100))[1] ** 2 / len(deviations)
    return bool(misfit > max(LEAST_MISFIT, LEAST_SIGNIFICANCE / n_cells[is_seen].min()))
