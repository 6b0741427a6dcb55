"""The paper's experiment, on any set of plates."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state
from tqdm import tqdm

from ._images import open_images
from ._utils.checks import check_integer
from ._utils.text import format_table
from .datasets import sample_patches
from .dominant import DominantChannelClassifier
from .energy import WaveletPacketEnergy
from .pruning import BottomUpPruner, PyramidDecomposer, TopDownPruner
from .scorers import strict_accuracy
from .stability import structural_entropy
from .templates import StructureTemplateClassifier

SAMPLINGS = ("overlap", "no overlap")
DISTANCES = ("D-1", "D-2", "D-3")
_TIES_BROKEN = "D-3, ties broken"
_DIVERSITY = ("templates", "H_local", "H_global", "H")
_SCHEMES = {
    "bottom-up, best basis": BottomUpPruner("best_basis"),
    "best basis, margin 0.05": BottomUpPruner("best_basis", 0.05),
    "bottom-up, paper's rule": BottomUpPruner("paper"),
    "paper's rule, margin 0.05": BottomUpPruner("paper", 0.05),
    "bottom-up, literal": BottomUpPruner("literal"),
    "top-down": TopDownPruner(),
    "pyramid": PyramidDecomposer(),
    "no pruner": None,
}


@dataclass
class PaperTables:
    """The result of `paper_experiment`. Printing it shows the two tables."""

    accuracy: dict[tuple[str, str, str], float]
    """Table 1: the share right, by (method, sampling, distance). A tie counts as wrong."""
    diversity: dict[tuple[str, str], float]
    """Table 2, by (method, "templates" | "H_local" | "H_global" | "H"), without overlap."""

    def __str__(self) -> str:
        columns = [(sampling, distance) for sampling in SAMPLINGS for distance in DISTANCES]
        columns.append((SAMPLINGS[1], _TIES_BROKEN))
        first: list[list[str]] = [
            ["", "overlap", "", "", "no overlap", "", "", ""],
            ["method", *DISTANCES, *DISTANCES, "D-3*"],
        ]
        for method in dict.fromkeys(key[0] for key in self.accuracy):
            shares = (self.accuracy.get((method, *column)) for column in columns)
            first.append([method, *("" if s is None else f"{100 * s:.1f}" for s in shares)])
        second = [["method", *_DIVERSITY]] + [
            [method, *(f"{self.diversity[method, measure]:.2f}" for measure in _DIVERSITY)]
            for method in dict.fromkeys(key[0] for key in self.diversity)
        ]
        return (
            f"Table 1. Accuracy (%)\n\n{format_table(first, n_header=2)}\n\n"
            "Overlap is leaky: its training and test patches share pixels.\n"
            "A tie counts as wrong, but in D-3*, where predict breaks it.\n"
            "Methods with a distance of their own have one figure.\n\n"
            "Table 2. Structural diversity (no overlap; entropies in bits)\n\n"
            f"{format_table(second)}"
        )


def paper_experiment(
    plates: Any,
    *,
    size: int = 256,
    n_patches: int = 100,
    plate_size: int = 512,
    n_plates: int = 25,
    n_sets: int = 20,
    energy: WaveletPacketEnergy | None = None,
    others: Mapping[str, Any] | None = None,
    random_state: Any = 0,
    verbose: bool = False,
) -> PaperTables:
    """Run the paper's experiment: each plate is a class, and its patches are the samples.

    "overlap" draws training and test patches from the whole plate, which leaks. "no overlap" trains
    on the top half and tests on the bottom half. The defaults are the paper's.

    Parameters
    ----------
    plates : array or list of images or paths
        At least two.
    size : int, default=256
        A patch's side: at most half a plate's height.
    n_patches : int, default=100
        Training patches of each plate, and as many test patches.
    plate_size : int, default=512
        Larger plates are cut to a centre square of this side.
    n_plates, n_sets : int, default=25 and 20
        Figures are means over `n_sets` random sets of `n_plates` plates. With no more plates than
        that there is one set, of them all.
    energy : WaveletPacketEnergy, optional
        The transform. The default is ``WaveletPacketEnergy()``.
    others : mapping of str to estimator, optional
        Classifiers of images, to add as rows of Table 1.
    random_state : int or RandomState, default=0
    verbose : bool, default=False
        Show progress bars.

    Returns
    -------
    PaperTables

    Examples
    --------
    >>> from tswt_sklearn.datasets import load_textures
    >>> from tswt_sklearn.experiments import paper_experiment
    >>> tables = paper_experiment(load_textures().data, size=64, n_patches=10)
    >>> tables.diversity["pyramid", "templates"]
    1.0
    """
    check_integer("size", size, 1)
    check_integer("plate_size", plate_size, 2)
    check_integer("n_plates", n_plates, 2)
    check_integer("n_sets", n_sets, 1)
    rng = check_random_state(random_state)
    collection = open_images(plates)
    images = [_centre(plate, plate_size) for plate in collection]
    if len(images) < 2:
        raise ValueError("The experiment needs at least two plates.")
    for name, image in zip(collection.names(), images, strict=True):
        if size > (largest := min(image.shape[0] // 2, image.shape[1])):
            raise ValueError(f"Half of {name} holds patches of size {largest} at most, not {size}.")
    sets = [np.arange(len(images))]
    if len(images) > n_plates:
        sets = [rng.choice(len(images), n_plates, replace=False) for _ in range(n_sets)]
    seeds = rng.randint(2**31 - 1, size=len(images))

    def patches(plate: int, sampling: str) -> np.ndarray:
        """Training patches, then test patches. The same each time, so that none need be kept."""
        n_parts = 1 if sampling == "overlap" else 2
        options: dict[str, Any] = {"size": size, "n_patches": 2 * n_patches // n_parts}
        cut = sample_patches(
            [images[plate]], grid=(n_parts, 1), random_state=seeds[plate], **options
        )
        return cut.data

    transformer = WaveletPacketEnergy() if energy is None else clone(energy)
    energies = {
        (plate, sampling): np.asarray(transformer.fit_transform(patches(plate, sampling)))
        for plate in tqdm(np.unique(sets), unit="plate", disable=not verbose)
        for sampling in SAMPLINGS
    }

    figures: dict[Any, list[float]] = {}
    for chosen in tqdm(sets, unit="set", disable=not verbose):
        y = np.repeat(chosen, n_patches)
        for sampling in SAMPLINGS:
            train, test = _sides([energies[plate, sampling] for plate in chosen])
            scores = dict(_score_schemes(np.array(train), np.array(test), y, sampling))
            for name, model in (others or {}).items():
                train, test = _sides([patches(plate, sampling) for plate in chosen])
                scores[name, sampling, "D-1"] = clone(model).fit(train, y).score(test, y)
            for key, score in scores.items():
                figures.setdefault(key, []).append(score)
    means = {key: float(np.mean(values)) for key, values in figures.items()}
    return PaperTables(
        accuracy={key: mean for key, mean in means.items() if len(key) == 3},
        diversity={key: mean for key, mean in means.items() if len(key) == 2},
    )


def _centre(plate: np.ndarray, side: int) -> np.ndarray:
    top, left = (max(0, (n - side) // 2) for n in plate.shape[:2])
    return plate[top : top + side, left : left + side]


def _sides(plates: list[np.ndarray]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    half = len(plates[0]) // 2
    return [x for plate in plates for x in plate[:half]], [
        x for plate in plates for x in plate[half:]
    ]


def _score_schemes(
    train: np.ndarray, test: np.ndarray, y: np.ndarray, sampling: str
) -> Iterator[tuple[tuple[str, ...], float]]:
    for scheme, pruner in _SCHEMES.items():
        train_maps, test_maps = (
            X if pruner is None else clone(pruner).fit_transform(X) for X in (train, test)
        )
        for distance in DISTANCES:
            model = StructureTemplateClassifier(distance).fit(train_maps, y)
            yield (scheme, sampling, distance), strict_accuracy(model, test_maps, y)
        yield (scheme, sampling, _TIES_BROKEN), model.score(test_maps, y)
        if sampling == "no overlap":
            _, n_templates, h_local, h_global, h = structural_entropy(train_maps, y)
            means = n_templates.mean(), h_local.mean(), h_global, h.mean()
            for name, mean in zip(_DIVERSITY, means, strict=True):
                yield (scheme, name), mean
    baseline = DominantChannelClassifier().fit(train, y)
    yield ("Chang and Kuo", sampling, "D-1"), strict_accuracy(baseline, test, y)
