"""Learning the filters, the networks and the texture from windows of good images."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter, uniform_filter

from .._images import Planes
from .._models.network import fit_network
from .cells import N_EXTRA_FEATURES, Cells, Describer, Window, fit_mixing
from .cues import Committee, Texture
from .filters import design_filters
from .flaws import measure_contrast, spoil, vary
from .grids import nearest_cells
from .tiling import LATTICE, window_at

Read = Callable[[int], Planes]

N_FOLDS = 3
MAX_WINDOWS, WINDOW_SIDE = 48, 384
# What is drawn and learnt trades accuracy against the time of a fit.
SPOILT_CELLS, MAX_COPIES = 110_000, 192
GOOD_ROWS = 40_000
N_UNITS, N_STEPS, NOISE, WEIGHT_DECAY = 32, 500, 0.3, 0.05
N_SAMPLED, EXTREME_QUANTILE = 8000, 0.995
FLAWED_SHARE = 0.3  # of the cells inside a large flaw. With all, small flaws would not count.
LEAST_COVER = 0.08  # A cell with less of a flaw in it is neither flawed nor good.


class Sample(NamedTuple):
    """A window of a training image."""

    image: int
    window: Window


def folds_of(image: int, groups: np.ndarray, window: Window) -> np.ndarray:
    """The network that does not see each cell. Too few images are shared out by regions."""
    if groups.max() + 1 >= N_FOLDS:
        return np.full(window.visible.shape, groups[image] % N_FOLDS)
    down, across = (nearest_cells(places, N_FOLDS) for places in (window.rows, window.columns))
    return (down[:, None] + across) % N_FOLDS


def sample_windows(
    read: Read, n_images: int, rng: np.random.Generator
) -> tuple[np.ndarray, list[Sample]]:
    """The mixing of the channels, and windows from all over the images."""
    crops = []
    for image in range(min(n_images, MAX_WINDOWS)):
        planes = read(image)
        shape = np.array(planes.shape[2:])
        for corner in _corners(planes, max(MAX_WINDOWS // n_images, 1), rng):
            box = (slice(start, start + WINDOW_SIDE) for start in corner)
            crops.append((image, planes.crop(0, *box), corner, shape))
    mixing = fit_mixing(np.hstack([_some_pixels(crop[1]) for crop in crops]))
    return mixing, [
        Sample(at, window_at(mixing, crop, corner, shape)) for at, crop, corner, shape in crops
    ]


def _corners(planes: Planes, most: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    """Some of the windows that cover an image, except those that are wholly masked."""
    down, across = (
        np.linspace(0, -(-max(side - WINDOW_SIDE, 0) // LATTICE), -(-side // WINDOW_SIDE)).astype(
            int
        )
        * LATTICE
        for side in planes.shape[2:]
    )
    corners = [(int(top), int(left)) for top in down for left in across]
    if (hidden := planes.hidden) is not None:
        corners = [
            (y, x) for y, x in corners if not hidden[0, y:, x:][:WINDOW_SIDE, :WINDOW_SIDE].all()
        ]
    return [corners[at] for at in rng.permutation(len(corners))[:most]]


def _some_pixels(planes: Planes) -> np.ndarray:
    pixels = planes.read()[0].reshape(planes.shape[1], -1)
    if planes.hidden is not None:
        pixels = pixels[:, ~planes.hidden.ravel()]
    return pixels[:, :: pixels.shape[1] // 1000 + 1].astype(np.float64) * planes.unit


def fit_describer(samples: Sequence[Sample], rng: np.random.Generator) -> Describer:
    filters, sources = design_filters([sample.window.planes for sample in samples], rng)
    is_textural = (sources[:, 1] <= 1) | ((sources[:, 0] > 0) & (sources[:, 1] == 2))
    signs = np.tile(np.array([1, -1, 1], np.float32), len(filters))
    describer = Describer(filters, sources, np.flatnonzero(is_textural), signs)
    features = some_features(samples, [describer.describe(window) for _, window in samples])
    limits = np.quantile(features, EXTREME_QUANTILE, axis=1).clip(0) + 0.01
    return describer._replace(gains=(signs / limits).astype(np.float32))


def some_features(samples: Sequence[Sample], described: Sequence[Cells]) -> np.ndarray:
    """The filters' features of a few thousand visible cells, as (d, n)."""
    stride = 1 + sum(window.visible.size for _, window in samples) // N_SAMPLED
    features = []
    for (_, window), cells in zip(samples, described, strict=True):
        flat = cells.features[:-N_EXTRA_FEATURES].reshape(-1, window.visible.size)
        features.append(flat[:, np.flatnonzero(window.visible)[:: stride | 1]])
    return np.hstack(features)


def fit_texture(
    describer: Describer, samples: Sequence[Sample], described: Sequence[Cells]
) -> Texture:
    energies = [
        cells.energies[:, describer.regions(window).shares() > 0]
        for (_, window), cells in zip(samples, described, strict=True)
    ]
    return Texture.fit(np.hstack(energies))


def fit_committee(
    describer: Describer, samples: Sequence[Sample], groups: np.ndarray, rng: np.random.Generator
) -> Committee:
    rows, labels, folds = map(
        np.concatenate, zip(*_examples(describer, samples, groups, rng), strict=True)
    )
    n_steps = min(N_STEPS, 1 + len(rows) // 20)
    fit = partial(fit_network, n_units=N_UNITS, n_steps=n_steps, weight_decay=WEIGHT_DECAY)
    seen = (folds != fold for fold in range(N_FOLDS))
    return Committee.of([fit(rows[is_seen], labels[is_seen], NOISE) for is_seen in seen])


def _examples(
    describer: Describer, samples: Sequence[Sample], groups: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Cells of spoilt copies: their features, whether each is flawed, and their folds."""
    size = np.mean([sample.window.visible.size for sample in samples])
    n_copies = int(max(min(SPOILT_CELLS / size, MAX_COPIES, 4 * size), len(samples)))
    contrasts = [measure_contrast(sample.window.planes) for sample in samples]
    # However small the images, each network has both kinds: nothing stands out, and all does.
    poles = np.outer([0, 3], np.ones(len(describer.gains) + N_EXTRA_FEATURES)).astype(np.float32)
    yield poles, np.array([0, 1]), np.array([-1, -1])
    for copy in range(n_copies):
        (image, window), contrast = samples[copy % len(samples)], contrasts[copy % len(samples)]
        window = vary(window, rng)
        planes, covered = spoil(window.planes, contrast, rng)
        features = describer.describe(window._replace(planes=planes)).features
        luck = rng.random(covered.shape) / (window.visible + 1e-9)
        is_flawed = (covered > LEAST_COVER) & (luck * uniform_filter(covered, 5) < FLAWED_SHARE)
        # An image's score is its worst cell's, so the good cells that stand out matter most.
        interest = np.square(features[-N_EXTRA_FEATURES].clip(0.3, 3))
        share = interest * (GOOD_ROWS / (n_copies * size * interest.mean()))
        is_good = ~maximum_filter(covered > 0, 3) & (luck < share)
        is_kept = is_flawed | is_good
        folds = folds_of(image, groups, window)
        rows = features.reshape(len(features), -1).take(np.flatnonzero(is_kept), axis=1).T
        yield rows, is_flawed[is_kept].astype(np.intp), folds[is_kept]
