"""Scoring a segmenter on images that it has not seen."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold

from .._features.repeats import join_groups
from .._images import open_images
from .._utils.pictures import hidden_pixels
from ..datasets import find_repeats
from ..datasets._runs import Runs
from ..datasets.marked_images import Example
from ..datasets.marks import Labelled
from ..segmenter import TextureSegmenter

Split = tuple[np.ndarray, np.ndarray]


class Plan(NamedTuple):
    splits: list[Split]
    protocol: str
    notes: list[str]


class Scored(NamedTuple):
    """One held-out picture or slice."""

    example: Example
    truth: Runs
    predicted: Runs
    confusion: np.ndarray  # Labelled, visible pixels; a row for each true class.


def plan_splits(
    examples: Sequence[Example], parts: Sequence[str | None], n_folds: int, seed: int, n_jobs: int
) -> Plan:
    """Hold out the data set's own parts if it has them, and otherwise each file in turn."""
    if len(examples) < 2:
        raise ValueError("At least two marked images are needed, so that one can be held out.")
    files = np.unique([example.path for example in examples], return_inverse=True)[1]
    groups = join_groups(files, find_repeats([x.image for x in examples], n_jobs=n_jobs))
    n_files, n_groups = int(files.max()) + 1, len(set(groups.tolist()))

    is_train = np.array([part == "train" for part in parts])
    is_test = np.array([part in ("val", "test") for part in parts])
    is_new = is_test & ~np.isin(groups, groups[is_train])
    if is_train.any() and is_new.any():
        protocol = (
            f"Trained on the {is_train.sum()} image(s) of the training part, and scored on "
            f"{is_new.sum()} of the test and validation parts."
        )
        reasons = {
            "repeat a training image": is_test & ~is_new,
            "are in no part": ~is_train & ~is_test,
        }
        notes = [
            f"Left out {x.sum()} image(s) that {why}." for why, x in reasons.items() if x.any()
        ]
        return Plan([(np.flatnonzero(is_train), np.flatnonzero(is_new))], protocol, notes)
    if n_groups == 1:
        splits = list(KFold(min(n_folds, len(groups))).split(groups))
        note = (
            "These are all slices of one stack, or repeats of one view, so no specimen is held "
            "out. Expect lower figures on a new one."
        )
        return Plan(splits, f"{len(groups)} images, in {len(splits)} consecutive blocks.", [note])
    splitter = GroupKFold(min(n_folds, n_groups), shuffle=True, random_state=seed)
    splits = list(splitter.split(groups, groups=groups))
    protocol = f"{len(groups)} images, held out whole in {len(splits)} folds."
    notes = ["The slices of a stack stay on one side of every fold."] * (n_files < len(groups))
    if n_groups < n_files:
        notes.append(f"{n_files - n_groups} file(s) repeat another, and stay on its side.")
    return Plan(splits, protocol, notes)


def plan_scoring(parts: Sequence[str | None]) -> Plan:
    """For a fitted model: everything, except a training part that stands beside other images."""
    is_scored = np.array([part != "train" or set(parts) == {"train"} for part in parts])
    outside = " outside the training part" * (not is_scored.all())
    return Plan(
        [(np.arange(0), np.flatnonzero(is_scored))],
        f"A fitted model, scored on {is_scored.sum()} images{outside}.",
        ["The figures hold only if the model was trained on other specimens."],
    )


def with_labels_of(model: TextureSegmenter, found: Labelled) -> Labelled:
    """The marks, with every class of a fitted model. They must number the classes as it does."""
    known, marked = model.labels_.tolist(), list(found.areas)
    # Colours are numbered in order, so one that is absent would shift the others.
    if not set(marked) <= set(known) or (found.are_renumbered and marked != known):
        raise ValueError(f"The masks have the labels {marked}, and the model has {known}.")
    return found._replace(areas={label: found.areas.get(label, 0) for label in known})


def score_splits(
    model: TextureSegmenter, examples: Sequence[Example], found: Labelled, splits: list[Split]
) -> Iterator[Scored]:
    """A split with nothing to train on takes the model as it is."""
    labels = np.array(list(found.areas))
    for train, test in splits:
        marks = [found.marks[index] for index in train]
        seen = {x for runs in marks for x in np.intersect1d(np.ma.compressed(runs.values), labels)}
        # With one class to learn from, that class is the only answer.
        fitted = None if len(train) else model
        if len(seen) > 1:
            fitted = clone(model).fit([examples[i].image for i in train], marks)
        for index in test:
            (image,), truth = open_images([examples[index].image]), found.marks[index]
            if fitted is None:
                predicted = np.full(truth.shape, min(seen, default=labels[0]))
            else:
                predicted = np.asarray(fitted.predict([image])[0])
            hidden = hidden_pixels(image)
            confusion = _confusion(truth.decode(), predicted, hidden, labels)
            yield Scored(examples[index], truth, Runs.of(predicted), confusion)


def _confusion(
    truth: np.ndarray, predicted: np.ndarray, hidden: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    counts = np.zeros((len(labels), len(labels)), np.int64)
    for row, label in zip(counts, labels, strict=True):
        found, sizes = np.unique(
            predicted[np.ma.filled(truth == label, False) & ~hidden], return_counts=True
        )
        row[np.searchsorted(labels, found)] = sizes
    return counts


def iou(confusion: np.ndarray) -> np.ndarray:
    """Each class's intersection over union; NaN if it is neither there nor predicted."""
    right = confusion.diagonal()
    with np.errstate(invalid="ignore"):
        return right / (confusion.sum(axis=0) + confusion.sum(axis=1) - right)
