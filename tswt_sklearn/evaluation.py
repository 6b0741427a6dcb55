"""How well a model will do on new specimens, measured on labelled images."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_regressor
from sklearn.utils import _safe_indexing, check_array, column_or_1d

from ._evaluation.labels import Evaluation
from ._evaluation.numbers import RegressionEvaluation
from ._evaluation.seen import were_trained_on
from ._evaluation.splits import Plan, check_parts, group, leave_out, plan_folds, plan_parts
from ._images import open_images
from ._methods import DEFAULT_METHOD, METHODS, given, make_model
from ._utils.checks import check_integer
from .classifier import held_out_probabilities
from .datasets.repeats import check_groups, find_repeats
from .datasets.sheets import fold
from .regressor import TextureRegressor

__all__ = [
    "Evaluation",
    "RegressionEvaluation",
    "compare_methods",
    "evaluate_model",
    "evaluate_regressor",
]


def compare_methods(
    X: Any,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    parts: ArrayLike | None = None,
    methods: Sequence[str] = METHODS,
    n_folds: int = 5,
    rotation_invariant: bool | str | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Evaluation:
    """Cross-validate several methods on the same folds, as ``tswt evaluate`` does.

    Each group, and each set of repeats that `find_repeats` finds, is held out whole. A class with
    only one is trained on but not scored. If that goes for most classes, their groups are divided,
    and the result is marked as not held out by specimen. With one image a class, the samples are
    patches, and each quarter of the images is held out in turn.

    Parameters
    ----------
    X : array or list of images or paths
        With any channels last.
    y : array-like of shape (n_images,)
    groups : array-like of shape (n_images,), optional
        Each image's specimen, or whatever else must not be both trained on and scored.
    parts : array-like of shape (n_images,), optional
        "train", "val" or "test" for each image, in place of folds. Images that share a group with
        the training part are not scored.
    methods : sequence of str, default=all
        Of ``"texture"`` (`TextureClassifier`); ``"best-basis"``, ``"paper"``, ``"top-down"`` and
        ``"pyramid"`` (the paper's pipeline with each pruner); and ``"chang-kuo"``.
    n_folds : int, default=5
        Fewer are used if no class has that many groups.
    rotation_invariant : bool, optional
        For the ``"texture"`` method, in place of `TextureClassifier`'s default.
    random_state : int or RandomState, default=0
    n_jobs : int, optional
        Number of joblib workers.
    verbose : bool, default=False
        Show progress bars.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from tswt_sklearn.datasets import load_textures
    >>> from tswt_sklearn.evaluation import compare_methods
    >>> result = compare_methods(*load_textures(return_X_y=True), methods=["texture", "paper"])
    >>> result.headline, len(result.samples)
    ('texture', 48)
    """
    check_integer("n_folds", n_folds, 2)
    methods = [methods] if isinstance(methods, str) else methods
    if not (models := {method: make_model(method, rotation_invariant) for method in methods}):
        raise ValueError(f"methods is empty. Choose among {', '.join(METHODS)}.")
    labels = column_or_1d(y)
    if len(classes := np.unique(labels)) == 1:
        raise ValueError(f"At least two classes are needed, and there is only {classes[0]}.")
    plan, repeats, split = _group(X, labels, groups, parts, n_jobs, verbose)
    if split is None:
        plan = plan_folds(plan, repeats, n_folds, random_state)
    else:
        plan = plan_parts(plan, repeats, split)
    scored, classes = plan.folds >= 0, np.unique(plan.y)
    predictions, confidences = {}, {}
    for method, probabilities in _held_out(models, plan, n_jobs, verbose):
        predictions[method] = classes[probabilities[scored].argmax(axis=1)]
        confidences[method] = probabilities[scored].max(axis=1)
    return Evaluation(**_scored(plan), predictions=predictions, confidences=confidences)


def evaluate_regressor(
    X: Any,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    parts: ArrayLike | None = None,
    n_folds: int = 5,
    rotation_invariant: bool | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> RegressionEvaluation:
    """Cross-validate `TextureRegressor`, beside always giving the training images' mean.

    `y` holds a number for each image. The parameters, and what is held out together, are as in
    `compare_methods`.
    """
    check_integer("n_folds", n_folds, 2)
    numbers = _check_numbers(y, least=4)
    plan, repeats, split = _group(X, numbers, groups, parts, n_jobs, verbose)
    if split is None:
        plan = plan_folds(plan, repeats, n_folds, random_state, has_classes=False)
    else:
        plan = plan_parts(plan, repeats, split, has_classes=False)
    options = given(rotation_invariant=rotation_invariant, n_jobs=n_jobs, verbose=verbose)
    model, samples = TextureRegressor(**options), plan.samples
    predicted, means = np.zeros((2, len(numbers)))
    for train, test in plan.splits():
        model.fit(_safe_indexing(samples, train), numbers[train], plan.groups[train])
        predicted[test] = model.predict(_safe_indexing(samples, test))
        means[test] = numbers[train].mean()
    scored = plan.folds >= 0
    return RegressionEvaluation(**_scored(plan), predicted=predicted[scored], means=means[scored])


def evaluate_model(
    model: Any,
    X: Any,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    parts: ArrayLike | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Evaluation | RegressionEvaluation:
    """Score a fitted classifier or regressor on new labelled images. Nothing is trained.

    The other parameters are as in `compare_methods`. With `parts`, the training part and its groups
    are not scored. Nor is an image that a `TextureClassifier` or `TextureRegressor` knows as one
    that it was trained on. Other images of those specimens are for you to leave out.

    Examples
    --------
    >>> from tswt_sklearn import TextureClassifier
    >>> from tswt_sklearn.datasets import load_textures
    >>> from tswt_sklearn.evaluation import evaluate_model
    >>> images, names = load_textures(return_X_y=True)
    >>> model = TextureClassifier().fit(images[:, :128, :128], names)
    >>> evaluate_model(model, images[:, -128:, -128:], names).accuracy
    {'model': 1.0}
    """
    if is_regressor(model):
        labels = _check_numbers(y, least=1)
    elif hasattr(model, "classes_") and hasattr(model, "predict_proba"):
        labels = _as_known(column_or_1d(y), model.classes_)
    else:
        raise ValueError(f"This {type(model).__name__} is no fitted classifier or regressor.")
    plan, repeats, split = _group(X, labels, groups, parts, n_jobs, verbose)
    plan.folds = np.zeros(len(labels), int)
    if split is not None:
        plan = plan_parts(plan, repeats, split, has_classes=False)
    is_known = np.isin(plan.groups, plan.groups[were_trained_on(model, plan.samples)])
    leave_out(plan, is_known, "are among the model's training images, or grouped with one")
    outside = " outside the training part" * (split is not None)
    plan.protocol = f"A fitted model, scored on {(plan.folds >= 0).sum()} images{outside}."
    plan.notes.append("The figures hold only if the model was trained on other specimens.")
    fields = _scored(plan)
    if is_regressor(model):
        means = np.full(len(fields["y"]), fields["y"].mean())
        return RegressionEvaluation(
            **fields, predicted=model.predict(fields["samples"]), means=means
        )
    probabilities = model.predict_proba(fields["samples"])
    classes = model.classes_.astype(str) if labels.dtype.kind == "U" else model.classes_
    if unseen := ", ".join(map(str, np.setdiff1d(fields["y"], classes))):
        plan.notes.append(f"Always wrong, since the model lacks them: {unseen}.")
    return Evaluation(
        **fields,
        predictions={"model": classes[probabilities.argmax(axis=1)]},
        confidences={"model": probabilities.max(axis=1)},
    )


def _group(
    X: Any,
    y: np.ndarray,
    groups: ArrayLike | None,
    parts: ArrayLike | None,
    n_jobs: int | None,
    verbose: bool,
) -> tuple[Plan, np.ndarray, np.ndarray | None]:
    """A plan with its groups, the repeats alone, and the parts."""
    images = open_images(X)
    if len(images) != len(y):
        raise ValueError(f"Got {len(images)} images and {len(y)} labels.")
    known, split = check_groups(groups, len(y)), check_parts(parts, len(y))
    repeats = find_repeats(images.items, n_jobs=n_jobs, verbose=verbose)
    return group(images.items, y, known, repeats), repeats, split


def _held_out(
    models: dict[str, Any], plan: Plan, n_jobs: int | None, verbose: bool
) -> Iterator[tuple[str, np.ndarray]]:
    """Each method's probabilities. Features learn nothing, so all folds share them."""
    splits, y, classes = plan.splits(), plan.y, np.unique(plan.y)
    if DEFAULT_METHOD in models:
        model = models[DEFAULT_METHOD].set_params(n_jobs=n_jobs, verbose=verbose)
        yield DEFAULT_METHOD, held_out_probabilities(model, plan.samples, y, splits, plan.groups)
    energies = None
    for method, model in models.items():
        if method == DEFAULT_METHOD:
            continue
        if energies is None:
            try:
                reader = model[0].set_params(n_jobs=n_jobs, verbose=verbose)
                energies = np.asarray(reader.fit_transform(plan.samples))
            except ValueError as error:
                if DEFAULT_METHOD not in models:
                    raise
                plan.notes.append(f"The paper's methods are left out. {error}")
                return
        out = np.zeros((len(y), len(classes)))
        for train, test in splits:
            fitted = model[1:].fit(energies[train], y[train])
            columns = np.searchsorted(classes, fitted.classes_)
            out[np.ix_(test, columns)] = fitted.predict_proba(energies[test])
        yield method, out


def _scored(plan: Plan) -> dict[str, Any]:
    """The fields that both kinds of result have."""
    scored = np.flatnonzero(plan.folds >= 0)
    return {
        "protocol": plan.protocol,
        "samples": [plan.samples[i] for i in scored],
        "sources": [plan.sources[i] for i in scored],
        "y": plan.y[scored],
        "notes": plan.notes,
        "groups": plan.groups[scored],
        "parts": None if plan.parts is None else plan.parts[scored],
        "leak": plan.leak,
    }


def _check_numbers(y: ArrayLike, least: int) -> np.ndarray:
    return check_array(column_or_1d(y), dtype=float, ensure_2d=False, ensure_min_samples=least)


def _as_known(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The labels as the model spells them. A folder's are text, whatever it was fitted on."""
    if labels.dtype.kind not in "OU" and classes.dtype.kind not in "OU":
        return labels
    spellings = {fold(name): name for name in classes.astype(str)}
    exact = set(classes.astype(str))
    return np.array([x if x in exact else spellings.get(fold(x), x) for x in labels.astype(str)])
