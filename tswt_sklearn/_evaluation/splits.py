"""Which samples are held out from which, so that no specimen or repeat is on both sides."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import PredefinedSplit
from sklearn.utils import check_random_state, column_or_1d

from .._features.repeats import join_groups
from .._images import open_images
from .._utils.text import short_path
from ..datasets import sample_patches
from ..datasets.layouts import part_of

TRAINED_ON, LEFT_OUT = -1, -2  # In place of a fold's number.

_PATCH_SIZES = (16, 128)
_LEAK = "NOT HELD OUT BY SPECIMEN"
_N_NAMED = 8


@dataclass
class Plan:
    """The samples, the fold that holds out each, and what a reader has to know of that."""

    samples: Any
    sources: list[str]
    y: np.ndarray
    groups: np.ndarray
    folds: np.ndarray = field(init=False)
    parts: np.ndarray | None = None
    protocol: str = ""
    notes: list[str] = field(default_factory=list)
    leak: str = ""

    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        folds = np.maximum(self.folds, TRAINED_ON)
        return [
            (train[self.folds[train] != LEFT_OUT], test)
            for train, test in PredefinedSplit(folds).split()
        ]


def group(X: Any, y: np.ndarray, known: np.ndarray, repeats: np.ndarray) -> Plan:
    """A plan that has its groups, and as yet no folds."""
    images = open_images(X)
    plan = Plan(images.items, images.names(), y, join_groups(known, repeats))
    for groups, what in ((known, "specimen(s) or group(s)"), (repeats, "set(s) of repeats")):
        sizes = np.bincount(groups)
        if (is_shared := sizes > 1).any():
            plan.notes.append(
                f"Kept together: {sizes[is_shared].sum()} images in {is_shared.sum()} {what}."
            )
    if repeats.max() + 1 == len(y):
        plan.notes.append("No image repeats another.")
    elif n_mixed := (_count_distinct(repeats, y) > 1).sum():
        plan.notes.append(f"In {n_mixed} set(s) of repeats, the labels disagree.")
    return plan


def plan_folds(
    plan: Plan, repeats: np.ndarray, n_folds: int, random_state: Any, *, has_classes: bool = True
) -> Plan:
    """Cross-validation. Groups are broken up only where most classes could not be scored."""
    classes, y = np.unique(plan.y if has_classes else np.zeros(len(plan.y)), return_inverse=True)
    has_two = np.bincount(y) > 1
    least = max(has_two.sum() / 2, min(2, len(classes)))
    for kept, cause in (
        (repeats, "one specimen or group"),
        (np.arange(len(y)), "only repeats of one view"),
    ):
        is_stuck = has_two & (_count_distinct(y, plan.groups) == 1)
        if is_stuck.any() and (has_two & ~is_stuck).sum() < least:
            plan.groups = join_groups(np.where(is_stuck[y], -1 - kept, plan.groups), kept)
            who = f"The images of {_some(classes[is_stuck])}" if has_classes else "The images"
            plan.leak = (
                f"{_LEAK}. {who} are {cause}, which had to be divided between training and test. "
                "Expect less on new specimens."
            )
    n_groups = _count_distinct(y, plan.groups)
    if has_classes and (n_groups > 1).sum() < 2:
        return _plan_patches(plan, random_state)
    n_folds = min(n_folds, n_groups.max())
    plan.folds = _deal_groups(y, plan.groups, n_folds, random_state)
    # A class with one group is trained on, unless that would bring in the rest of a held-out group.
    is_lone = n_groups[y] == 1
    is_mixed = np.isin(plan.groups, plan.groups[~is_lone])
    plan.folds[is_lone] = np.where(is_mixed, LEFT_OUT, TRAINED_ON)[is_lone]
    n_used = len(np.unique(plan.folds[~is_lone]))
    plan.protocol = f"{_describe(plan, has_classes)}, {n_used}-fold cross-validation."
    for fold, fate in ((TRAINED_ON, "Trained on but not scored"), (LEFT_OUT, "Left out")):
        if len(names := np.unique(plan.y[plan.folds == fold])):
            plan.notes.append(
                f"{fate}, since scoring needs two separate images or specimens: {_some(names)}."
            )
    return plan


def plan_parts(
    plan: Plan, repeats: np.ndarray, parts: np.ndarray, *, has_classes: bool = True
) -> Plan:
    """The user's own split, except test images that would give the answer away."""
    is_training = parts == "train"
    plan.parts, plan.folds = parts, np.where(is_training, TRAINED_ON, 0)
    plan.protocol = (
        f"{_describe(plan, has_classes)}. Trained on the {is_training.sum()} of the training part, "
        f"and scored on {' and '.join(sorted(set(parts) - {'train'}, reverse=True))}."
    )
    for groups, cause in ((repeats, "repeat"), (plan.groups, "share a specimen with")):
        leave_out(plan, np.isin(groups, groups[is_training]), f"{cause} a training image")
    if has_classes and len(unseen := np.setdiff1d(plan.y, plan.y[is_training])):
        plan.notes.append(f"Always wrong, since the training part lacks them: {_some(unseen)}.")
    return plan


def leave_out(plan: Plan, is_known: np.ndarray, cause: str) -> None:
    """Do not score these samples; or, if no others are left, score them and say so."""
    is_scored = plan.folds >= 0
    if not (is_known := is_known & is_scored).any():
        return
    if (is_scored == is_known).all():
        plan.leak = plan.leak or f"{_LEAK}. All the scored images {cause}. Expect less on new ones."
    else:
        plan.folds[is_known] = LEFT_OUT
        example = plan.sources[is_known.argmax()]
        plan.notes.append(
            f"Not scored: {is_known.sum()} image(s) that {cause}, such as {short_path(example)}."
        )


def check_parts(parts: ArrayLike | None, n_images: int) -> np.ndarray | None:
    """The parts by their usual names, or None if they do not set any images against others."""
    if parts is None:
        return None
    names, owners = np.unique(column_or_1d(parts).astype(str), return_inverse=True)
    usual = [part_of(name) for name in names]
    if None in usual or len(owners) != n_images:
        raise ValueError(f'parts must hold "train", "val" or "test" for each of {n_images} images.')
    return np.array(usual)[owners] if "train" in usual and len(set(usual)) > 1 else None


def _count_distinct(owners: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each owner, counted from 0, how many different values it has."""
    codes = np.unique(values, return_inverse=True)[1]
    return np.bincount(np.unique(owners * len(codes) + codes) // len(codes))


def _deal_groups(y: np.ndarray, groups: np.ndarray, n_folds: int, random_state: Any) -> np.ndarray:
    """Deal each class's shuffled groups to the folds in turn, however few it has.

    A group with several classes goes with the one that has the fewest groups.
    """
    rarest_first = np.argsort(_count_distinct(y, groups)[y], kind="stable")
    classes = y[rarest_first[np.unique(groups[rarest_first], return_index=True)[1]]]
    order = check_random_state(random_state).permutation(len(classes))
    folds = np.empty(len(classes), int)
    folds[order[np.argsort(classes[order], kind="stable")]] = np.arange(len(classes)) % n_folds
    return folds[groups]


def _plan_patches(whole: Plan, random_state: Any) -> Plan:
    names, sides = whole.sources, [min(image.shape[:2]) for image in open_images(whole.samples)]
    if min(sides) < 2 * _PATCH_SIZES[0]:
        raise ValueError(
            f"With one image a class, each must be at least {2 * _PATCH_SIZES[0]} pixels a side, "
            f"and {names[np.argmin(sides)]} has {min(sides)}. Add a second image to each class."
        )
    size = int(np.clip(min(sides) // 4, *_PATCH_SIZES))
    cut = sample_patches(
        whole.samples, whole.y, size=size, n_patches=4, grid=(2, 2), random_state=random_state
    )
    kept = np.flatnonzero([np.ma.count(patch) > patch.size / 2 for patch in cut.data])
    images, quarters = cut.groups[kept], cut.parts[kept]
    _, y, sizes = np.unique(whole.y, return_inverse=True, return_counts=True)
    is_lone = sizes[y[images]] == 1
    plan = Plan(
        cut.data[kept],
        [f"{names[cut.groups[i]]} at {tuple(cut.corners[i].tolist())}" for i in kept],
        cut.target[kept],
        np.unique(4 * whole.groups[images] + is_lone * quarters, return_inverse=True)[1],
        notes=whole.notes,
        leak=f"{_LEAK}. A class's training and test patches come from one image. Expect less on "
        "new images.",
    )
    plan.folds = np.where(is_lone, quarters, _deal_groups(y, whole.groups, 4, random_state)[images])
    plan.protocol = (
        f"{(sizes == 1).sum()} of {len(sizes)} classes have one image, so the samples are "
        f"{len(kept)} patches of {size}×{size}.\nEach quarter of such an image is held out in "
        "turn: training and test patches are disjoint."
    )
    return plan


def _describe(plan: Plan, has_classes: bool) -> str:
    n_images, n_groups = len(plan.y), plan.groups.max() + 1
    classes = f" of {len(set(plan.y))} classes" * has_classes
    return f"{n_images} images{classes}" + f" in {n_groups} groups" * int(n_groups < n_images)


def _some(names: np.ndarray) -> str:
    rest = f" and {len(names) - _N_NAMED} more" * (len(names) > _N_NAMED)
    return ", ".join(map(str, names[:_N_NAMED])) + rest
