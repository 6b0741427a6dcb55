"""From the views of the training images to a model, with each choice made on held-out images."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from .._features.columns import MAX_BANDS, Recipe, choose_names, is_grey, look_up, picker
from .._features.description import DEGRADATIONS, describe_views
from .._features.pooling import resolution_of
from .._features.repeats import join_groups, link_repeats
from .._features.views import QUARTER, ROTATION, ROTATIONS, WHOLE, ZOOM, ZOOMS, view_types
from .._images.collection import MAX_COLOUR_CHANNELS
from .._images.loop import Describe
from .._models.calibration import (
    Folds,
    classes_in_turn,
    fit_temperature,
    make_folds,
    run_trial,
    surest_accuracy,
)
from .._models.classification import Roles, Samples, fit_variants
from .._models.familiarity import fit_class_offsets, fit_doubt
from .._models.kernel_ridge import RIDGE
from .heads import Head
from .prediction import Judge
from .rotation import free_angle_log_odds, twin_log_odds

MAX_LANDMARKS = 3000
MAX_COLUMNS_OF_BANDS = 384  # It keeps a model of any number of bands under 20 MB.
DEGRADED, CAST = ROTATION + 1, ROTATION + 2
# With the image itself, these cover the half circle evenly. `ROTATIONS` need only an eighth of it.
ALL_ROTATIONS = tuple((ROTATION, 1.0, degrees) for degrees in (45.0, 90.0, 135.0))
ALTERED_RIDGE = 0.04  # A zoomed, degraded or tinted copy is less surely of its class.
QUARTER_WEIGHT = 0.5
EVIDENCE = 0.3  # Below 1, so that a few held-out images blend the choices rather than pick one.
LEAST_WEIGHT = 0.1  # A choice with less is not worth its time.
NEARING = 0.6  # Standard deviations that strangeness falls by, with e times the training images.
UNTRIED_TEMPERATURE = 0.09  # Rather too high, for when nothing can be held out.
OWN_TEXTURE = 0.4  # A tint's share of the contrast: under 0.3 in photographs, 0.5 if unrelated.


class Plan(NamedTuple):
    """Which views of each training image are described."""

    rotation_invariant: bool | str
    n_images: int
    has_bands: bool = False

    def describe(self) -> Describe:
        return partial(describe_views, self.has_bands, *self._views(), self._room() > 2)

    def types(self, n_views: int) -> np.ndarray:
        types = view_types(*self._views())
        types = np.append(types, [DEGRADED] * len(DEGRADATIONS))[:n_views]
        return np.pad(types, (0, n_views - len(types)), constant_values=CAST)

    def _room(self) -> float:
        """How many landmarks each image may give."""
        return MAX_LANDMARKS / self.n_images

    def _views(self) -> tuple[bool, tuple[tuple[int, float, float], ...]]:
        has_room = self._room() > 2
        if self.rotation_invariant == "auto":
            return self._room() > 1, (ZOOMS + ALL_ROTATIONS) * has_room
        return self._room() > 1, ZOOMS * has_room + ROTATIONS * bool(self.rotation_invariant)


def bands_need_describing(records: np.ndarray, n_channels: int) -> bool:
    """Whether some band has a texture of its own, which the luminance would drown."""
    if not 1 < n_channels <= MAX_BANDS:
        return False
    names = np.array([f"s1_c{channel}_tint_contrast" for channel in range(n_channels)])
    shares = picker(names, Recipe(n_channels))(records["rows"][:, 0])
    return bool(np.quantile(shares.max(axis=1), 0.75) > OWN_TEXTURE)


def train(
    records: np.ndarray, y: np.ndarray, groups: np.ndarray | None, plan: Plan, n_channels: int
) -> tuple[Judge, float]:
    """The model, and the weight that it gives to rotated copies.

    `records` are from ``plan.describe()``, and `y` counts classes from 0.
    """
    recipe, rows = Recipe(n_channels, has_bands=plan.has_bands), records["rows"]
    types = plan.types(rows.shape[1])
    repeats = link_repeats(records["fingerprint"])
    folds = make_folds(y, repeats if groups is None else join_groups(repeats, groups))

    def samples_for(described: Recipe) -> tuple[np.ndarray, Samples]:
        sizes = (np.median(records[field], axis=0) for field in ("positions", "blocks"))
        has_directions = plan.rotation_invariant in ("auto", False)
        names = choose_names(described, *sizes, has_directions=has_directions)
        views = picker(names, recipe)(rows)
        least = resolution_of(views[:, 0], [c.feature for c in look_up(names, n_channels)])
        most = MAX_COLUMNS_OF_BANDS if n_channels > MAX_COLOUR_CHANNELS else len(names)
        return names, Samples(views, y, least, most)

    names, samples = samples_for(recipe)
    rotation = float(plan.rotation_invariant not in ("auto", False))
    trial = run_trial(samples, folds, _roles(types, rotation))
    losses = np.array([fit_temperature(scores, trial.y)[1] for scores in trial.scores])
    weights = softmax((np.arange(len(losses)) == 0) - EVIDENCE * losses)
    weights[weights < LEAST_WEIGHT] = 0
    weights /= weights.sum()
    if plan.rotation_invariant == "auto" and ROTATION in types:
        roles = _roles(types, 1.0)
        turned = run_trial(samples, folds, roles._replace(variants=roles.variants[:1]))
        gain = losses[0] - fit_temperature(turned.scores[0], turned.y)[1]
        hint = free_angle_log_odds(rows[:, 0], recipe) + twin_log_odds(samples, names, n_channels)
        rotation = expit(hint + EVIDENCE * gain)
        rotation = float(rotation * (rotation > LEAST_WEIGHT))
    roles = _roles(types, rotation)
    roles, weights = roles._replace(variants=roles.variants[weights > 0]), weights[weights > 0]
    head = _fit_head(names, samples, folds, roles, weights)
    limits = np.zeros((y.max() + 1, records["outliers"].shape[1]))
    np.maximum.at(limits, y, records["outliers"])
    if n_channels not in (3, 4) or _has_grey_class(is_grey(rows[:, 0], recipe), y):
        return Judge(head, None, limits, recipe), rotation
    roles = roles._replace(variants=roles.variants & (types != CAST))
    grey_head = _fit_head(*samples_for(Recipe(1)), folds, roles, weights)
    return Judge(head, grey_head, limits, recipe), rotation


def _roles(types: np.ndarray, rotation: float) -> Roles:
    """`rotation` runs from 0, where a rotated copy says nothing, to 1, where it is as any image."""
    is_rotated, turned = types == ROTATION, max(0.0, 2 * rotation - 1) ** 2
    whitens = np.select([types == WHOLE, types == QUARTER, is_rotated], [1, QUARTER_WEIGHT, turned])
    ridges = np.where(np.isin(types, (ZOOM, DEGRADED, CAST)), ALTERED_RIDGE, RIDGE)
    ridges[is_rotated] /= max(rotation, LEAST_WEIGHT) ** 3
    # Zooms mislead where size tells classes apart, and quarters where a class is a small mark.
    variants = [types >= 0, *(types != kind for kind in (ZOOM, QUARTER) if kind in types)]
    used = ~is_rotated | (rotation > 0)
    return Roles(whitens, ridges, used & variants, (types == WHOLE) | (is_rotated & (turned > 0)))


def _has_grey_class(are_grey: np.ndarray, y: np.ndarray) -> bool:
    """If so, an image's lack of colour is evidence."""
    return bool((2 * np.bincount(y, are_grey) > np.bincount(y)).any())


def _fit_head(
    names: np.ndarray, samples: Samples, folds: Folds, roles: Roles, weights: np.ndarray
) -> Head:
    trial = run_trial(samples, folds, roles)
    scores, y = np.tensordot(weights, trial.scores, 1), samples.y
    columns, model = fit_variants(samples, classes_in_turn(y)[0], roles, MAX_LANDMARKS)
    if folds:
        temperature = fit_temperature(scores, trial.y)[0]
        offsets, strangeness = fit_class_offsets(
            trial.strangeness, trial.y, scores.argmax(axis=1), scores.shape[1]
        )
        growth = min(len(y), MAX_LANDMARKS) / np.mean([len(kept) for kept, _ in folds])
        doubt = fit_doubt(strangeness - NEARING * strangeness.std() * np.log(growth))
        # A softmax is sure of any large score, even where large scores have often been wrong.
        most = surest_accuracy(scores / temperature, trial.y)
        doubt = doubt._replace(ceiling=np.minimum(doubt.ceiling, most))
    else:
        temperature, offsets = UNTRIED_TEMPERATURE, model.offsets
        doubt = fit_doubt(_strangeness_without_folds(samples, roles), are_strangers=True)
    model = model._replace(
        coefficients=np.tensordot(weights, model.coefficients, 1) / temperature,
        intercepts=model.intercepts / temperature,
        offsets=offsets,
        doubt=doubt,
    )
    return Head(names[columns], model)


def _strangeness_without_folds(samples: Samples, roles: Roles) -> np.ndarray:
    """With one specimen a class, all that can be held out is classes, which are stranger."""
    order, y = classes_in_turn(samples.y)[0], samples.y
    folds = [(order[y[order] % 3 != k], order[y[order] % 3 == k]) for k in range(3)]
    folds = [(kept, held) for kept, held in folds if len(kept) and len(held)] or [(order, order)]
    return run_trial(samples, folds, roles._replace(variants=roles.variants[:1])).strangeness
