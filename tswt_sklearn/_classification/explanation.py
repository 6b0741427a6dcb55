"""Why the classifier chose a label: which parts of the image, and which kinds of feature."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import softmax

from .._features.columns import look_up, picker
from .._features.description import describe, rows_of, sums_in_cells
from .._images import Planes
from .._images.collection import Batch
from .heads import Head
from .prediction import Judge
from .second_look import best_look

MOST_CELLS, LEAST_SIDE = 24, 4
N_STEPS = 24


class Explanation(NamedTuple):
    """Evidence is in log-odds of the winner against the runner-up, before any doubt."""

    labels: list[Any]  # the winner and the runner-up
    probabilities: np.ndarray  # of those two
    familiarity: float | None
    evidence_map: np.ndarray  # (rows, columns): what is lost without the 3×3 cells around each cell
    cell_side: int
    ignored: np.ndarray  # (H, W): the outlying pixels that the verdict leaves out
    families: list[str]
    scales: list[str]
    contributions: np.ndarray  # (families, scales): what each adds, from the average class's values


def explain(judge: Judge, classes: np.ndarray, batch: Batch) -> Explanation:
    """For the one image in `batch`."""
    whole = Planes(batch, judge.recipe.n_channels)
    (first,) = judge.verdicts(describe(judge.recipe, whole))
    planes, verdict = best_look(judge, batch, first)
    pair = np.argsort(-verdict["scores"], kind="stable")[:2]

    side = max(LEAST_SIDE, ceil(max(planes.shape[2:]) / MOST_CELLS))
    down, across = (np.arange(0, length + side, side) for length in planes.shape[2:])
    cells = sums_in_cells(judge.recipe, planes, down, across)[0].astype(float)
    total = cells.sum(axis=(0, 1))
    padded = np.pad(cells, [(1, 1), (1, 1), (0, 0), (0, 0)])
    rests = total - sliding_window_view(padded, (3, 3), (0, 1)).sum(axis=(4, 5))
    sums = np.concatenate([total[None], rests.reshape(-1, *total.shape)])
    # A difference can round to below 0, which no sum of magnitudes may be.
    sums = np.where((cells >= 0).all(axis=(0, 1)), np.maximum(sums, 0), sums)
    rows = rows_of(judge.recipe, sums[None], planes)[0]

    head = judge.head_for(rows[0])
    features = picker(head.names, judge.recipe)(rows)
    margins = _margins(head, pair, features)
    masks = [
        np.zeros(p.shape[2:], bool) if p.hidden is None else p.hidden[0] for p in (planes, whole)
    ]
    return Explanation(
        classes[pair].tolist(),
        softmax(verdict["scores"])[pair],
        float(first["familiarity"]) if head.model.doubt else None,
        (margins[0] - margins[1:]).reshape(cells.shape[:2]),
        side,
        masks[0] & ~masks[1],
        *_contributions(head, pair, features[0], judge.recipe.n_channels),
    )


def _margins(head: Head, pair: np.ndarray, features: np.ndarray) -> np.ndarray:
    scores = head.model._replace(doubt=None).judge(features)[0]
    return scores[:, pair[0]] - scores[:, pair[-1]]


def _contributions(
    head: Head, pair: np.ndarray, features: np.ndarray, n_channels: int
) -> tuple[list[str], list[str], np.ndarray]:
    """Integrated gradients, along the line from the mean of the classes to this image."""
    columns = look_up(head.names, n_channels)
    families, rows = np.unique([column.feature.family for column in columns], return_inverse=True)
    pixels = ["any" if len(c.places) > 1 else f"{1 << c.scale:2} px" for c in columns]
    scales, places = np.unique(pixels, return_inverse=True)
    groups = rows * len(scales) + places == np.arange(len(families) * len(scales))[:, None]
    centre = head.model.whitening.centre
    step = (features - centre) / N_STEPS
    out = np.zeros(len(groups))
    for point in centre + (np.arange(N_STEPS) + 0.5)[:, None] * step:
        ahead, behind = (_margins(head, pair, point + groups * step * half) for half in (0.5, -0.5))
        out += ahead - behind
    return families.tolist(), np.char.strip(scales).tolist(), out.reshape(len(families), -1)
