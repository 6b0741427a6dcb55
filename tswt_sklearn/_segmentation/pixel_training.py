"""Fit the two networks of `pixels.py`."""

from functools import partial

import numpy as np

from .._features.catalogue import feature_names, look_up
from .._features.pyramid import DIRECTION, PIXEL, STRENGTH, TEXTURE, TONE, Level
from .._models.network import fit_network
from .._models.stacking import estimate_priors, fit_votes
from . import pixel_samples as samples
from . import pixels
from .augmentation import add_drift, mix_context
from .examples import Examples
from .pixels import PixelModel

MAX_PLANES, N_COMPONENTS, MAX_CONTEXTS, MAX_UNITS = 12, 24, 8, 128
# Noise on the networks' inputs. Neighbouring marks share their coarse maps, so those have far fewer
# independent examples, and get more. Tones overlap, and tell most by their small differences.
NOISE, NOISE_PER_LEVEL = 0.25, 0.2
NOISE_OF_ROLE = {PIXEL: 0.1, TONE: 0.3, STRENGTH: 1.0, DIRECTION: 3.0, TEXTURE: 0.65}
SECOND_NOISE, SECOND_PER_LEVEL = 0.4, 0.2
SOFTENING = 0.3  # of the first network's log-odds, so that the second also sees how sure it was
MIXED_SHARE = 0.7  # of the rows: see `mix_context`
N_UNITS, N_STEPS, WEIGHT_DECAY = 32, 400, 2.0
# With more marked pixels than this, regularisation slowly falls, and training runs longer.
FEW_MARKS = 3000
# Under 1, so that a doubtful pixel leans to the rarer class, which has more to lose.
PRIOR_POWER = 0.78


def _texture_names(n_scales: int) -> np.ndarray:
    """Features that neither lighting nor rotation changes. The filters supply the others."""
    names = feature_names(n_scales, 1, rotation_invariant=True)
    return names[[column.feature.units == "none" for column in look_up(names, 1)]]


def train(examples: Examples, n_scales: int, rotation_invariant: bool) -> PixelModel:
    names = _texture_names(n_scales)
    some_pixels = partial(samples.some_pixels, 1 + samples.N_SAMPLES // len(examples.counts))
    colours = _fit_colours(np.concatenate(list(examples.map(some_pixels, 0))))
    describe = partial(samples.describe, colours, names, samples.quotas(examples.counts))
    windows = list(examples.map(describe, pixels.FIRST_REACH))
    textures = _fit_components([window.texture for window in windows])
    inputs = np.concatenate([_inputs(window, textures) for window in windows])
    levels, roles = _layout(pixels.with_texture(windows[0].layout, windows[0].texture, textures))
    if rotation_invariant:
        inputs[:, roles == DIRECTION] = 0
    marks = np.concatenate([window.marks for window in windows]).astype(np.intp)
    owners = np.repeat(np.arange(len(windows)), [len(window.marks) for window in windows])
    windows = [window._replace(filters=np.empty(0)) for window in windows]
    is_marked = marks > 0
    y, rows = marks[is_marked] - 1, inputs[is_marked]
    scarcity = np.clip((FEW_MARKS / examples.counts[:, 1:].sum()) ** 0.1, 0.5, 1)
    mix_context(rows, levels, MIXED_SHARE * scarcity**2)
    add_drift(rows, y, owners[is_marked], roles, len(colours))

    n_classes = len(examples.labels)
    n_steps = N_STEPS / scarcity * max(1, n_classes / 4) ** 0.5
    n_units = min(N_UNITS + 2 * max(n_classes - 4, 0), MAX_UNITS)
    fit = partial(fit_network, weight_decay=WEIGHT_DECAY * scarcity**2)
    noise = scarcity * (NOISE + NOISE_PER_LEVEL * levels) * [NOISE_OF_ROLE[role] for role in roles]
    first = fit(rows, y, noise, n_units=n_units, n_steps=int(n_steps))

    # The second network must see the mistakes that the first makes on pixels that are new to it.
    halves = _halves(marks)
    held_out = [
        fit(rows[kept], y[kept], noise, n_units=n_units, n_steps=int(n_steps / 2))
        for kept in (halves[is_marked] == 1, halves[is_marked] == 0)
    ]
    rarest = np.argsort(np.bincount(y), kind="stable")
    contexts = np.sort(rarest[: 1 if n_classes == 2 else MAX_CONTEXTS])
    softened = [network._replace(output=SOFTENING * network.output) for network in held_out]
    jobs = [(window, halves[owners == at]) for at, window in enumerate(windows)]
    look_again = partial(samples.describe_context, colours, textures, softened, contexts, jobs)
    parts, layouts = zip(*examples.map(look_again, pixels.FIRST_REACH), strict=True)
    context = np.concatenate(parts)
    noise = scarcity * (SECOND_NOISE + SECOND_PER_LEVEL * _layout(layouts[0])[0])
    second = fit(context[is_marked], y, noise, n_units=n_units // 2, n_steps=int(n_steps / 2))

    unseen = np.where(halves[:, None] == 0, *(network.log_odds(inputs) for network in held_out))
    both = np.stack([unseen, second.log_odds(context)])
    votes = fit_votes(both[:, is_marked], y)
    log_shares = np.log(np.bincount(y) / len(y))
    unlabelled = np.tensordot(votes, [first.log_odds(inputs[~is_marked]), both[1, ~is_marked]], 1)
    priors = estimate_priors(unlabelled - log_shares, examples.totals)
    offsets = (PRIOR_POWER * np.log(priors) - log_shares).astype(np.float32)
    first, votes = first._replace(output=SOFTENING * first.output), votes / [SOFTENING, 1]
    return PixelModel(names, colours, textures, *first, *second, contexts, votes, offsets)


def _fit_colours(values: np.ndarray) -> np.ndarray:
    """The mean of the standardised channels, then the principal components of what is left."""
    centre, deviation = values.mean(axis=0), values.std(axis=0)
    gains = np.divide(
        1, deviation, out=np.zeros_like(centre), where=deviation > 1e-12 * abs(centre)
    )
    standard = (values - centre) * gains
    n_channels = len(centre)
    mean = np.full((1, n_channels), 1 / n_channels)
    rest = standard - standard @ mean.T
    components = np.linalg.eigh(rest.T @ rest)[1].T[::-1][: min(n_channels, MAX_PLANES) - 1]
    axes = np.vstack([mean, components])
    axes = axes / np.hypot((standard @ axes.T).std(axis=0), 0.01)[:, None] * gains
    return np.column_stack([axes, -axes @ centre])


def _fit_components(textures: list[np.ndarray]) -> np.ndarray:
    """The principal components of the standardised features, each with a variance of 1."""
    cells = np.hstack([maps.reshape(len(maps), -1) for maps in textures])
    cells = cells[:, :: max(1, cells.shape[1] // 4096)]
    centre, gains = cells.mean(axis=1), 1 / (cells.std(axis=1) + 1e-3)
    standard = (cells - centre[:, None]) * gains[:, None]
    variances, axes = np.linalg.eigh(standard @ standard.T / cells.shape[1])
    axes = (axes / np.sqrt(np.abs(variances) + 1e-3)).T[::-1][:N_COMPONENTS] * gains
    return np.column_stack([axes, -axes @ centre]).astype(np.float32)


def _inputs(window: samples.Window, textures: np.ndarray) -> np.ndarray:
    levels = pixels.with_texture(window.layout, window.texture, textures)
    return np.hstack([window.filters, pixels.sample(levels, window.rows, window.columns)])


def _halves(y: np.ndarray) -> np.ndarray:
    """0 for each class's first half of rows and 1 for its second: other windows, or far apart."""
    halves = np.empty(len(y), np.intp)
    for own in (np.flatnonzero(y == k) for k in range(y.max() + 1)):
        halves[own] = np.arange(len(own)) >= len(own) / 2
    return halves


def _layout(levels: list[Level]) -> tuple[np.ndarray, np.ndarray]:
    """Each input's level and role."""
    roles = [level.roles for level in levels]
    return np.repeat(np.arange(len(roles)), list(map(len, roles))), np.concatenate(roles)
