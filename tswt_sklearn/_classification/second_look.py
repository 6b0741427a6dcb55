"""An image that does not fit is judged again, with more and more of its outlying pixels hidden.

A real mark is outlying too. So each look must fit better than the last by a margin, and an image
must fit worse to be looked at again if the training images of its class had pixels as outlying.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.ndimage import label

from .._features.description import describe
from .._images import Planes
from .._images.collection import Batch, Images
from .._utils.parallel import count_workers, map_in_order, one_blas_thread
from .outliers import outlier_levels
from .prediction import Judge

THRESHOLDS = np.array([3.7, 6, 9.5, 15, 24, 48])  # One for each look, in standard deviations.
FAINTER = 2  # in thresholds
MOST_HIDDEN = 0.6
LEEWAY = 1.15  # New images of a class may be so much more outlying than those that were seen.
# An image is looked at again under this fit, and the first look must gain this much
# strangeness, if its outliers are: usual in its class, unusual in it, or unusual in every class.
DOUBTFUL = np.array([0.08, 0.25, 1.0])
FIRST_MARGINS = np.array([0.18, 0.08, 0.0])
FURTHER_MARGIN = 0.18
FAMILIAR = 0.2  # A look that fits so well is the last.


def look_again(
    judge: Judge,
    verdicts: np.ndarray,
    images: Images,
    places: Sequence[int] | np.ndarray,
    n_jobs: int | None,
) -> np.ndarray:
    """The `verdicts` on the images at these `places`, with better scores for the doubtful ones."""
    doubtful = np.flatnonzero(_first_margins(judge, verdicts) < np.inf).tolist()
    if not doubtful:
        return verdicts
    tasks = ((images.select(places[at], places[at] + 1), verdicts[at]) for at in doubtful)
    with one_blas_thread():
        looks = map_in_order(partial(_task, judge), tasks, count_workers(n_jobs, len(doubtful)))
        for at, scores in zip(doubtful, looks, strict=True):
            verdicts["scores"][at] = scores
    return verdicts


def best_look(judge: Judge, batch: Batch, verdict: np.void) -> tuple[Planes, np.void]:
    """The planes of one image that fit best, and the verdict on them. `verdict` is on the whole."""
    planes = Planes(batch, judge.recipe.n_channels)
    best, least = (planes, verdict), verdict["strangeness"]
    (margin,) = _first_margins(judge, np.array([verdict]))
    if margin == np.inf:
        return best
    for look in _looks(batch, planes):
        try:
            (verdict,) = judge.verdicts(describe(judge.recipe, look))
        except ValueError:  # Too little is left to have a texture.
            break
        if verdict["strangeness"] + margin < least:
            best, least = (look, verdict), verdict["strangeness"] + margin
        margin += FURTHER_MARGIN
        if best[1]["fit"] > FAMILIAR or least - margin < _usual_strangeness(judge):
            break
    return best


def _task(judge: Judge, task: tuple[Images, np.void]) -> np.ndarray:
    return best_look(judge, next(task[0].batches()), task[1])[1]["scores"]


def _first_margins(judge: Judge, verdicts: np.ndarray) -> np.ndarray:
    """What each image's first look must gain; infinite if no look is worth its time."""
    if judge.outlier_limits is None:
        return np.full(len(verdicts), np.inf)
    limits, outliers = LEEWAY * judge.outlier_limits, verdicts["outliers"]
    in_class = (outliers > limits[verdicts["scores"].argmax(axis=1)]).any(axis=1)
    grades = in_class.astype(np.intp) + (outliers > limits.max(axis=0)).any(axis=1)
    margins = FIRST_MARGINS[grades]
    can_gain = (margins == 0) | (verdicts["strangeness"] - margins > _usual_strangeness(judge))
    return np.where(can_gain & (verdicts["fit"] < DOUBTFUL[grades]), margins, np.inf)


def _usual_strangeness(judge: Judge) -> float:
    """The median of clean images, which a look can hardly beat."""
    doubt = judge.head.model.doubt
    return -np.inf if doubt is None else doubt.strangeness[np.argmax(doubt.familiarity <= 0.5)]


def _looks(batch: Batch, planes: Planes) -> Iterator[Planes]:
    levels, n_hidden = outlier_levels(planes, THRESHOLDS), 0
    hidden = False if planes.hidden is None else planes.hidden[0]
    n_visible = levels.size - np.count_nonzero(hidden)
    for level in range(levels.max(), 0, -1):
        # A blemish's fainter parts go with it, as in hysteresis thresholding.
        parts, n_parts = label(levels >= max(level - FAINTER, 1))
        is_outlying = np.zeros(n_parts + 1, bool)
        is_outlying[parts[levels >= level]] = True
        outlying = is_outlying[parts] & np.logical_not(hidden)
        if n_hidden < (n_hidden := int(np.count_nonzero(outlying))) < MOST_HIDDEN * n_visible:
            mask = np.broadcast_to((outlying | hidden)[..., None], batch.pixels.shape)
            pixels = np.ma.MaskedArray(np.asarray(batch.pixels), mask)
            yield Planes(batch._replace(pixels=pixels), planes.shape[1])
