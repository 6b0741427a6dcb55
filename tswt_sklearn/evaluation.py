"""A cross-validated comparison of the methods on labelled images."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import PredefinedSplit
from sklearn.utils import check_random_state, column_or_1d

from ._images import open_images
from ._methods import METHODS, make_model
from ._utils.checks import check_integer
from ._utils.text import format_table
from .classifier import TextureClassifier, held_out_probabilities
from .datasets import sample_patches

_PATCH_SIZES = (16, 128)
_N_CONFUSIONS = 10


@dataclass
class Evaluation:
    """The result of `compare_methods`. Printing it shows the tables."""

    protocol: str
    """How the images were split, in words."""
    samples: Sequence[Any]
    """The images, paths or patches that were scored."""
    sources: list[str]
    """Where each sample came from."""
    y: np.ndarray
    """Each sample's class."""
    predictions: dict[str, np.ndarray]
    """Each method's label for each sample, given while the sample was held out."""
    notes: list[str]
    """What was left out, and why."""

    @property
    def accuracy(self) -> dict[str, float]:
        """Each method's share of samples right."""
        return {name: float(np.mean(labels == self.y)) for name, labels in self.predictions.items()}

    @property
    def best(self) -> str:
        """The most accurate method."""
        return max(self.predictions, key=self.accuracy.__getitem__)

    def class_accuracy(self, method: str) -> dict[Any, float]:
        """A method's share right within each class."""
        classes, owners, sizes = np.unique(self.y, return_inverse=True, return_counts=True)
        shares = np.bincount(owners, self.predictions[method] == self.y) / sizes
        return dict(zip(classes.tolist(), shares.tolist(), strict=True))

    def confusions(self, method: str) -> list[tuple[Any, Any, int]]:
        """A method's mistakes as (true class, predicted class, count), the commonest first."""
        pairs = zip(self.y.tolist(), self.predictions[method].tolist(), strict=True)
        counts = Counter(pair for pair in pairs if pair[0] != pair[1])
        return [(true, predicted, n) for (true, predicted), n in counts.most_common()]

    def to_dict(self) -> dict[str, Any]:
        """The figures, ready for ``json.dumps``."""
        return {
            "protocol": self.protocol,
            "notes": self.notes,
            "n_samples": len(self.y),
            "classes": dict(sorted(Counter(self.y.tolist()).items())),
            "best": self.best,
            "methods": {
                method: {
                    "accuracy": accuracy,
                    "per_class": self.class_accuracy(method),
                    "confusions": [
                        {"true": true, "predicted": predicted, "count": count}
                        for true, predicted, count in self.confusions(method)
                    ],
                }
                for method, accuracy in self.accuracy.items()
            },
        }

    def __str__(self) -> str:
        overall = [["method", "accuracy"], *([m, f"{a:.1%}"] for m, a in self.accuracy.items())]
        shares = [self.class_accuracy(method) for method in self.predictions]
        by_class = [["class", "samples", *self.predictions]] + [
            [name, count, *(f"{share[name]:.1%}" for share in shares)]
            for name, count in sorted(Counter(self.y.tolist()).items())
        ]
        mistakes = f"{self.best} made no mistakes."
        if confusions := self.confusions(self.best)[:_N_CONFUSIONS]:
            table = format_table([("true", "taken for", "times"), *confusions], n_left=2)
            mistakes = f"Main confusions of {self.best}:\n\n{table}"
        heading = "\n".join([self.protocol, *self.notes])
        return "\n\n".join([heading, format_table(overall), format_table(by_class), mistakes])


def compare_methods(
    X: Any,
    y: ArrayLike,
    *,
    methods: Sequence[str] = METHODS,
    n_folds: int = 5,
    rotation_invariant: bool = False,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Evaluation:
    """Cross-validate several methods on the same folds, as ``tswt evaluate`` does.

    With one image a class, the samples are patches, and each quarter of the images is held out in
    turn. Otherwise whole images are held out, and a class that has only one is trained on but not
    scored.

    Parameters
    ----------
    X : array or list of images or paths
        With any channels last.
    y : array-like of shape (n_images,)
    methods : sequence of str, default=all
        Of ``"texture"`` (`TextureClassifier`); ``"best-basis"``, ``"paper"``, ``"top-down"`` and
        ``"pyramid"`` (the paper's pipeline with each pruner); and ``"chang-kuo"``.
    n_folds : int, default=5
        Fewer are used if no class has that many images.
    rotation_invariant : bool, default=False
        For the ``"texture"`` method.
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
    >>> result.best, len(result.samples)
    ('texture', 48)
    """
    check_integer("n_folds", n_folds, 2)
    methods = [methods] if isinstance(methods, str) else methods
    models = {method: make_model(method, rotation_invariant) for method in methods}
    images, labels = open_images(X), column_or_1d(y)
    if len(images) != len(labels):
        raise ValueError(f"Got {len(images)} images and {len(labels)} labels.")
    classes, sizes = np.unique(labels, return_counts=True)
    if len(classes) < 2:
        raise ValueError(f"At least two classes are needed, and there is only {classes[0]}.")
    samples, sources, notes = images.items, images.names(), []
    if (sizes > 1).sum() < 2:
        samples, sources, labels, folds, protocol = _split_by_quarter(samples, labels, random_state)
    else:
        n_folds = min(n_folds, sizes.max())
        folds = _deal(labels, n_folds, random_state)
        folds[np.isin(labels, classes[sizes == 1])] = -1
        protocol = (
            f"{len(labels)} images of {len(classes)} classes, {n_folds}-fold cross-validation."
        )
        if lone := ", ".join(map(str, classes[sizes == 1])):
            notes.append(f"Trained on but not scored, since that needs two images: {lone}.")

    # Features learn nothing, so all folds share them.
    predictions: dict[str, np.ndarray] = {}
    classes, energies = np.unique(labels), None
    splits = list(PredefinedSplit(folds).split())
    for method, model in models.items():
        predicted = labels.copy()
        if isinstance(model, TextureClassifier):
            model.set_params(n_jobs=n_jobs, verbose=verbose)
            predicted = classes[held_out_probabilities(model, samples, labels, splits).argmax(1)]
        else:
            try:
                if energies is None:
                    model[0].set_params(n_jobs=n_jobs, verbose=verbose)
                    energies = np.asarray(model[0].fit_transform(samples))
            except ValueError as error:
                if not predictions:
                    raise
                notes.append(f"The paper's methods are left out. {error}")
                break
            for train, test in splits:
                predicted[test] = (
                    model[1:].fit(energies[train], labels[train]).predict(energies[test])
                )
        predictions[method] = predicted[folds >= 0]
    scored = np.flatnonzero(folds >= 0)
    samples, sources = [samples[i] for i in scored], [sources[i] for i in scored]
    return Evaluation(protocol, samples, sources, labels[scored], predictions, notes)


def _deal(y: np.ndarray, n_folds: int, random_state: Any) -> np.ndarray:
    """Deal each class's shuffled images to the folds in turn, however few it has."""
    order = check_random_state(random_state).permutation(len(y))
    folds = np.empty(len(y), int)
    folds[order[np.argsort(y[order], kind="stable")]] = np.arange(len(y)) % n_folds
    return folds


def _split_by_quarter(
    X: Any, y: np.ndarray, random_state: Any
) -> tuple[np.ndarray, list[str], np.ndarray, np.ndarray, str]:
    images = open_images(X)
    names, sides = images.names(), [min(image.shape[:2]) for image in images]
    if min(sides) < 2 * _PATCH_SIZES[0]:
        raise ValueError(
            f"With one image a class, each must be at least {2 * _PATCH_SIZES[0]} pixels a side, "
            f"and {names[np.argmin(sides)]} has {min(sides)}. Add a second image to each class."
        )
    size = int(np.clip(min(sides) // 4, *_PATCH_SIZES))
    cut = sample_patches(X, y, size=size, n_patches=4, grid=(2, 2), random_state=random_state)
    kept = np.flatnonzero([np.ma.count(patch) > patch.size / 2 for patch in cut.data])
    sources = [f"{names[cut.groups[i]]} at {tuple(cut.corners[i].tolist())}" for i in kept]
    _, owners, sizes = np.unique(y, return_inverse=True, return_counts=True)
    is_lone = sizes[owners] == 1
    folds = np.where(is_lone[cut.groups], cut.parts, _deal(y, 4, random_state)[cut.groups])
    protocol = (
        f"{is_lone.sum()} of {len(sizes)} classes have one image, so the samples are {len(kept)} "
        f"patches of {size}×{size}.\nEach quarter of such an image is held out in turn: training "
        "and test patches are disjoint.\n"
        "They still come from one image, so expect less on new ones."
    )
    return cut.data[kept], sources, cut.target[kept], folds[kept], protocol
