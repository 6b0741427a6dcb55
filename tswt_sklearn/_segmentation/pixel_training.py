"""Fit the two networks of `pixels.py`."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from .._features.catalogue import feature_names, look_up
from .._features.pyramid import DIRECTION, PIXEL, STRENGTH, TEXTURE, TONE, Level, image_pyramid
from .._models.network import Network, fit_network
from . import pixels
from .examples import Example, Examples, spread
from .pixels import PixelModel

N_SAMPLES, N_UNLABELLED = 32_000, 12_000
MAX_PLANES, N_COMPONENTS, MAX_CONTEXTS = 12, 24, 8
# Noise on the networks' inputs. Neighbouring marks share their coarse maps, so those have far fewer
# independent examples, and get more. Tones overlap, and tell most by their small differences.
NOISE, NOISE_PER_LEVEL = 0.25, 0.2
NOISE_OF_ROLE = {PIXEL: 0.1, TONE: 0.3, STRENGTH: 1.0, DIRECTION: 3.0, TEXTURE: 0.65}
SECOND_NOISE, SECOND_PER_LEVEL = 0.4, 0.2
# How much a new image may differ: in the logarithm of its contrast, in tone, and as a multiple of
# how the training windows differ from each other.
CONTRAST_DRIFT, TONE_DRIFT, WINDOW_DRIFT = 0.5, 0.3, 1.6
SOFTENING = 0.3  # of the first network's log-odds, so that the second also sees how sure it was
MIXED_SHARE = 0.7
N_UNITS, N_STEPS, WEIGHT_DECAY = 32, 400, 2.0
# With more marked pixels than this, regularisation slowly falls, and training runs longer.
FEW_MARKS = 3000
# Under 1, so that a doubtful pixel leans to the rarer class, which has more to lose.
PRIOR_POWER = 0.78


class _Window(NamedTuple):
    """The sampled pixels of one window."""

    rows: np.ndarray  # in its tile
    columns: np.ndarray
    marks: np.ndarray  # 0 for unlabelled
    filters: np.ndarray
    layout: list[Level]  # the pyramid's roles, with no pixels
    texture: np.ndarray  # the whole tile's


def _texture_names(n_scales: int) -> np.ndarray:
    """Features that neither lighting nor rotation changes. The filters supply the others."""
    names = feature_names(n_scales, 1, rotation_invariant=True)
    return names[[column.feature.units == "none" for column in look_up(names, 1)]]


def train(examples: Examples, n_scales: int, rotation_invariant: bool) -> PixelModel:
    names = _texture_names(n_scales)
    colours = _fit_colours(np.concatenate(list(examples.map(_some_pixels, 0))))
    describe = partial(_describe, colours, names, _quotas(examples.counts))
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
    _mix_context(rows, levels, MIXED_SHARE * scarcity**2)
    _add_drift(rows, y, owners[is_marked], roles, len(colours))

    n_classes = len(examples.labels)
    n_steps = N_STEPS / scarcity * max(1, n_classes / 4) ** 0.5
    n_units = N_UNITS + 2 * max(n_classes - 4, 0)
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
    look_again = partial(_describe_context, colours, textures, softened, contexts, jobs)
    parts, layouts = zip(*examples.map(look_again, pixels.FIRST_REACH), strict=True)
    context = np.concatenate(parts)
    noise = scarcity * (SECOND_NOISE + SECOND_PER_LEVEL * _layout(layouts[0])[0])
    second = fit(context[is_marked], y, noise, n_units=n_units // 2, n_steps=int(n_steps / 2))

    unseen = np.where(halves[:, None] == 0, *(network.log_odds(inputs) for network in held_out))
    both = np.stack([unseen, second.log_odds(context)])
    votes = _fit_votes(both[:, is_marked], y)
    log_shares = np.log(np.bincount(y) / len(y))
    unlabelled = np.tensordot(votes, [first.log_odds(inputs[~is_marked]), both[1, ~is_marked]], 1)
    priors = _estimate_priors(unlabelled - log_shares, examples.totals)
    offsets = (PRIOR_POWER * np.log(priors) - log_shares).astype(np.float32)
    first, votes = first._replace(output=SOFTENING * first.output), votes / [SOFTENING, 1]
    return PixelModel(names, colours, textures, *first, *second, contexts, votes, offsets)


def _quotas(counts: np.ndarray) -> np.ndarray:
    """How many pixels to sample in each window: unlabelled ones, then those of each class.

    Classes are sampled by the roots of their sizes, between equal shares and their true ones.
    """
    sizes = counts.sum(axis=0)
    n_samples = min(N_SAMPLES, 4 * sizes[1:].sum() + 1000)  # A repeat drifts in its own way.
    shares = np.sqrt(sizes[1:]) / np.sqrt(sizes[1:]).sum()
    wanted = np.append(min(N_UNLABELLED, sizes[0]), np.maximum(n_samples * shares, 64))
    return np.ceil(counts * wanted / np.maximum(sizes, 1)).astype(np.intp)


def _some_pixels(example: Example) -> np.ndarray:
    planes = example.tile.planes
    rows, columns = example.tile.core
    values = planes.read(rows, columns)[0].reshape(planes.shape[1], -1)
    places = (
        np.arange(values.shape[1])
        if planes.hidden is None
        else np.flatnonzero(~planes.hidden[0, rows, columns])
    )
    return values[:, spread(places, min(len(places), 4096))].T * np.float64(planes.unit)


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


def _describe(
    colours: np.ndarray, names: np.ndarray, quotas: np.ndarray, example: Example
) -> _Window:
    tile, flat = example.tile, example.marks.ravel()
    is_visible = True if tile.planes.hidden is None else ~tile.planes.hidden[0][tile.core].ravel()
    wanted = quotas[example.number]
    places = np.concatenate(
        [
            spread(np.flatnonzero((flat == k) & is_visible), wanted[k])
            for k in np.flatnonzero(wanted)
        ]
    )
    rows, columns = np.divmod(places, example.marks.shape[1])
    rows, columns = rows + tile.core[0].start, columns + tile.core[1].start
    planes = pixels.standard_planes(tile.planes, colours)
    levels = image_pyramid(planes)
    filters, texture = pixels.sample(levels, rows, columns), pixels.texture_maps(planes, names)
    return _Window(rows, columns, flat[places], filters, _emptied(levels), texture)


def _fit_components(textures: list[np.ndarray]) -> np.ndarray:
    """The principal components of the standardised features, each with a variance of 1."""
    cells = np.hstack([maps.reshape(len(maps), -1) for maps in textures])
    cells = cells[:, :: max(1, cells.shape[1] // 4096)]
    centre, gains = cells.mean(axis=1), 1 / (cells.std(axis=1) + 1e-3)
    standard = (cells - centre[:, None]) * gains[:, None]
    variances, axes = np.linalg.eigh(standard @ standard.T / cells.shape[1])
    axes = (axes / np.sqrt(np.abs(variances) + 1e-3)).T[::-1][:N_COMPONENTS] * gains
    return np.column_stack([axes, -axes @ centre]).astype(np.float32)


def _inputs(window: _Window, textures: np.ndarray) -> np.ndarray:
    levels = pixels.with_texture(window.layout, window.texture, textures)
    return np.hstack([window.filters, pixels.sample(levels, window.rows, window.columns)])


def _mix_context(inputs: np.ndarray, levels: np.ndarray, share: float) -> None:
    """Blend the coarse maps of a share of the rows with another row's, as beside an edge.

    People draw strokes well inside things, so without this nothing would say where those end.
    """
    rng, column = np.random.default_rng(1), (len(inputs), 1)
    is_mixed = (rng.random(column) < share) & (levels >= rng.integers(1, levels.max() + 1, column))
    weights = rng.random(column, np.float32) * is_mixed
    inputs += weights * (inputs[rng.permutation(len(inputs))] - inputs)


def _add_drift(
    inputs: np.ndarray, y: np.ndarray, owners: np.ndarray, roles: np.ndarray, n_planes: int
) -> None:
    """Make each row look as if it came from another image. Some change little, and some much."""
    rng = np.random.default_rng(0)
    amounts = 3**0.5 * rng.random((len(inputs), 1), np.float32)

    def draw(n_columns: int) -> np.ndarray:
        return amounts * rng.standard_normal((len(inputs), n_columns), np.float32)

    # Each window's mean difference from the others, between pixels of one class.
    members, in_window = (np.eye(each.max() + 1, dtype=np.float32)[:, each] for each in (y, owners))
    class_means = members @ inputs / members.sum(axis=1, keepdims=True)
    differences = in_window @ inputs - (in_window @ members.T) @ class_means
    differences /= np.maximum(in_window.sum(axis=1, keepdims=True), 1)

    is_tone = np.isin(roles, (PIXEL, TONE))
    powers = np.float32(np.select([is_tone, roles == TEXTURE], [0.4, 0], 0.5))
    inputs *= 1 + np.expm1(CONTRAST_DRIFT / 2 * draw(1)) * 2 * powers
    inputs[:, is_tone] += np.tile(TONE_DRIFT * draw(n_planes), is_tone.sum() // n_planes)
    inputs += draw(len(differences)) @ (differences * (WINDOW_DRIFT / len(differences) ** 0.5))


def _halves(y: np.ndarray) -> np.ndarray:
    """0 for each class's first half of rows and 1 for its second: other windows, or far apart."""
    halves = np.empty(len(y), np.intp)
    for own in (np.flatnonzero(y == k) for k in range(y.max() + 1)):
        halves[own] = np.arange(len(own)) >= len(own) / 2
    return halves


def _describe_context(
    colours: np.ndarray,
    textures: np.ndarray,
    held_out: list[Network],
    contexts: np.ndarray,
    jobs: list[tuple[_Window, np.ndarray]],
    example: Example,
) -> tuple[np.ndarray, list[Level]]:
    window, halves = jobs[example.number]
    planes = pixels.standard_planes(example.tile.planes, colours)
    levels = pixels.with_texture(image_pyramid(planes), window.texture, textures)
    rows, columns = window.rows, window.columns
    out = np.empty(0)
    for half in np.unique(halves) if len(halves) else [0]:
        context = pixels.context_pyramid(pixels.apply(held_out[half], levels), contexts)
        found = pixels.sample(context, rows[halves == half], columns[halves == half])
        out = out if out.ndim == 2 else np.empty((len(rows), found.shape[1]), np.float32)
        out[halves == half] = found
    return out, _emptied(context)


def _fit_votes(log_odds: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The weights of the two networks that suit held-out pixels. Noise left both too unsure."""
    step = math.ceil(len(y) / 4096)
    log_odds, y = log_odds[:, ::step].transpose(0, 2, 1).astype(np.float64), y[::step]
    right = log_odds[:, y, np.arange(len(y))].mean(axis=1)

    def loss(votes: np.ndarray) -> float:
        # The penalty keeps the weights finite where no held-out pixel is wrong.
        totals = logsumexp(np.tensordot(votes, log_odds, 1), axis=0)
        return totals.mean() - votes @ right + 0.1 * np.sum((votes - 0.5) ** 2)

    return minimize(loss, [0.5, 0.5], bounds=[(0.01, None)] * 2, tol=1e-4).x


def _estimate_priors(log_likelihoods: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The classes' shares: counted where pixels are marked, and predicted where they are not."""
    priors = np.ones(len(totals) - 1)
    for _ in range(10):  # Expectation-maximisation
        found = pixels.softmax((log_likelihoods + np.log(priors)).T).sum(axis=1)
        priors = totals[1:] + totals[0] * found / max(len(log_likelihoods), 1)
    return priors / priors.sum()


def _emptied(levels: list[Level]) -> list[Level]:
    return [Level(level.maps[:0].copy(), level.roles) for level in levels]


def _layout(levels: list[Level]) -> tuple[np.ndarray, np.ndarray]:
    """Each input's level and role."""
    roles = [level.roles for level in levels]
    return np.repeat(np.arange(len(roles)), list(map(len, roles))), np.concatenate(roles)
