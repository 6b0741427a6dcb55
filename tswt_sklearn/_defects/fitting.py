"""The whole fit: learn the cues, measure them on what was held out, and set the threshold."""

from collections.abc import Iterable, Sequence
from functools import partial
from statistics import median_low

import numpy as np

from .._features.repeats import FINGERPRINT, fingerprints, link_repeats
from .._images import Planes
from .._images.tiles import Box, Place
from .cells import Window
from .layout import fit_layout
from .model import FLAW, TEXTURE, VISIBLE, Cues, Model, Scale
from .threshold import Gumbel, find_outliers, find_threshold, margin_for_new_pieces
from .tiling import scan
from .training import (
    MAX_WINDOWS,
    N_FOLDS,
    Read,
    fit_committee,
    fit_describer,
    fit_texture,
    folds_of,
    sample_windows,
    some_features,
)

SURVEY = np.dtype([("shape", np.int64, 2), ("fingerprint", FINGERPRINT)])
MAX_PIXELS, MAX_IMAGES = 1 << 26, 1000  # More would set the threshold little better.
ENOUGH_IMAGES = 8  # With fewer, the peaks of regions stand in for those of images.
LAYOUT_WEIGHT, TEXTURE_WEIGHT = 2.5, 0.4
FLOOR_QUANTILE = 0.97
FOREIGN = 2.0  # A texture is foreign so far beyond the good ones, in logarithms of the distance.
FOREIGN_MARGIN = 4.0  # Added to that for one piece. It falls with the root of their number.


def survey(planes: Planes) -> np.ndarray:
    """What `fit_model` has to know of each image beforehand."""
    records = np.empty(planes.shape[0], SURVEY)
    records["shape"], records["fingerprint"] = planes.shape[2:], fingerprints(planes)
    return records


def fit_model(
    read: Read, records: np.ndarray, rate: float, rng: np.random.Generator, n_jobs: int | None
) -> tuple[Model, np.ndarray]:
    """The model, and the images that it left out because they seem to be flawed."""
    most = np.clip(MAX_PIXELS // records["shape"].prod(axis=1).mean(), MAX_WINDOWS, MAX_IMAGES)
    used = rng.permutation(len(records))[: int(most)]
    model, is_outlier = _fit(lambda at: read(used[at]), records[used], rate, rng, n_jobs)
    if is_outlier.any():  # Or their flaws would have been learnt as good.
        rest = used[~is_outlier]
        model = _fit(lambda at: read(rest[at]), records[rest], rate, rng, n_jobs)[0]
    return model, np.sort(used[is_outlier])


def _fit(
    read: Read, records: np.ndarray, rate: float, rng: np.random.Generator, n_jobs: int | None
) -> tuple[Model, np.ndarray]:
    groups, numbers = _groups(records["fingerprint"]), range(len(records))
    mixing, samples = sample_windows(read, len(records), rng)
    describer = fit_describer(samples, rng)
    described = [describer.describe(sample.window) for sample in samples]
    committee = fit_committee(describer, samples, groups, rng)
    features, images = some_features(samples, described), map(read, numbers)
    layout = fit_layout(mixing, describer, features, images, records["shape"], groups, n_jobs)
    cues = Cues(mixing, describer, committee, fit_texture(describer, samples, described), layout)
    held_out = scan(
        partial(_measure_held_out, cues, groups), mixing, map(read, numbers), n_jobs, False
    )
    maps = [image.cells for image in held_out]
    n_pieces = int(groups.max()) + 1
    scale, is_outlier = _fit_scale(maps, 0.0, n_pieces, rate)
    if not cues.layout:
        return Model(cues, (scale,)), is_outlier
    is_suited = np.array([cues.layout.suits(shape) for shape in records["shape"]])
    suited = [maps[at] for at in np.flatnonzero(is_suited)]
    with_layout, is_outlier[is_suited] = _fit_scale(suited, LAYOUT_WEIGHT, n_pieces, rate)
    return Model(cues, (scale, with_layout)), is_outlier


def _groups(prints: np.ndarray) -> np.ndarray:
    """Images that are held out together, because they show the same piece."""
    groups = link_repeats(prints)
    if N_FOLDS * np.bincount(groups).max() <= len(groups):
        return groups
    # Parts with a fixed layout all look like repeats. Only exact copies then count as such.
    return np.unique(prints["key"], return_inverse=True)[1]


def _measure_held_out(
    cues: Cues, groups: np.ndarray, window: Window, box: Box, place: Place
) -> np.ndarray:
    folds = folds_of(place.image, groups, window)[box]
    return cues.measure(window, box, place, folds, groups[place.image])


def _fit_scale(
    maps: Sequence[np.ndarray], layout_weight: float, n_pieces: int, rate: float
) -> tuple[Scale, np.ndarray]:
    """The scale for these held-out cues, and which of their images are outliers."""
    seen = [cues[cues[..., VISIBLE] > 0] for cues in maps]
    area = float(np.median([each[:, VISIBLE].sum() for each in seen]))
    scale = Scale(layout_weight, TEXTURE_WEIGHT, _floor(each[:, FLAW] for each in seen), area=area)
    scale = scale._replace(layout_floor=_floor(map(scale.with_layout, seen)))
    by_regions = n_pieces < ENOUGH_IMAGES
    n_cuts = N_FOLDS if by_regions else 1
    peaks = [_peaks(scale.heat(cues), n_cuts) for cues in maps]
    scale = scale._replace(spread=Gumbel.fit(np.concatenate(peaks)).spread)
    peaks = [each - scale.size_correction(cues) for each, cues in zip(peaks, maps, strict=True)]
    scores = np.concatenate(peaks)
    is_outlier = find_outliers(scores)
    scores, share = scores[~is_outlier], len(maps) / len(scores)
    law = Gumbel.fit(scores)
    usual_peak = law.exceeded_by(1 - 0.5**share)
    threshold = find_threshold(scores, 1 - (1 - rate) ** share)
    if by_regions:  # One region, such as an edge, may peak higher than the others foretell.
        threshold += max(median_low(float(each.max()) for each in peaks) - usual_peak, 0)
    farthest = np.quantile([each[:, TEXTURE].max() for each in seen], 0.75)
    scale = scale._replace(
        foreign=float(farthest + FOREIGN + FOREIGN_MARGIN * n_pieces**-0.5),
        usual_peak=usual_peak,
        threshold=threshold + margin_for_new_pieces(law.spread, n_pieces, rate),
    )
    return scale, np.zeros(len(maps), bool) if by_regions else is_outlier


def _floor(images: Iterable[np.ndarray]) -> float:
    return float(np.median([np.quantile(values, FLOOR_QUANTILE) for values in images]))


def _peaks(heat: np.ndarray, n_cuts: int) -> np.ndarray:
    """The highest heat in each visible one of `n_cuts` by `n_cuts` regions."""
    bands = np.array_split(heat, n_cuts)
    regions = (region for band in bands for region in np.array_split(band, n_cuts, axis=1))
    return np.array([region.max() for region in regions if region.any()])
