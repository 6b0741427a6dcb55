"""Scoring heat maps on a data set in MVTec's layout."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from ..datasets import find_images, read_marks
from ..datasets.layouts import GOOD, part_of, subfolders
from ..datasets.pairs import match_marks, split_marks

_N_BINS = 1 << 16


class Case(NamedTuple):
    """A test image."""

    path: str
    kind: str  # the name of its folder
    is_defective: bool
    mask: str | None

    def read_truth(self, shape: tuple[int, ...]) -> np.ndarray | None:
        """Where it is flawed; None if that is not known."""
        if self.mask is None:
            return None if self.is_defective else np.zeros(shape, bool)
        truth = np.ma.filled(read_marks(self.mask, zero_is_class=True).marks, 0) > 0
        if truth.shape != shape:
            raise ValueError(f"{self.mask} has shape {truth.shape}, and its image has {shape}.")
        return truth


def find_cases(folder: str | os.PathLike[str]) -> list[Case]:
    """The images in ``test/good`` and ``test/<defect>``, with their masks in ``ground_truth``."""
    parts = {path: part_of(path.name) for path in subfolders(folder)}
    tests = [path for path in parts if parts[path] == "test"]
    tests = tests or [path for path in parts if parts[path] == "val"]
    kinds = {
        image: kind.name
        for test in tests
        for kind in subfolders(test)
        for image in find_images(kind)
    }
    if not kinds:
        raise ValueError(f"Found no images in {Path(folder, 'test', 'good')} or beside it.")
    flawed = [image for image, kind in kinds.items() if not GOOD.fullmatch(kind)]
    others = [image for path in parts if not parts[path] for image in find_images(path)]
    masks = split_marks(others, str(Path(folder).expanduser()))[1]
    masks = [mask for mask in masks if not GOOD.fullmatch(Path(mask).parent.name)]
    pairs = match_marks(flawed, masks) if flawed and masks else {}
    return [Case(x, kind, not GOOD.fullmatch(kind), pairs.get(x)) for x, kind in kinds.items()]


def auroc(is_defective: np.ndarray, scores: np.ndarray) -> float | None:
    """None unless there are both good and defective samples."""
    return float(roc_auc_score(is_defective, scores)) if len(set(is_defective)) == 2 else None


class PixelCounts:
    """Good and flawed pixels by their heat, to three digits, so that no map need be kept."""

    def __init__(self) -> None:
        self.counts = np.zeros((2, _N_BINS), np.int64)

    def add(self, heat: np.ndarray, truth: np.ndarray) -> None:
        bins = heat.astype(np.float32).view(np.uint32) >> 15  # Positive floats sort as their bits.
        self.counts[0] += np.bincount(bins[~truth], minlength=_N_BINS)
        self.counts[1] += np.bincount(bins[truth], minlength=_N_BINS)

    def auroc(self) -> float | None:
        if not self.counts.any(axis=1).all():
            return None
        labels, bins = self.counts.nonzero()
        return float(roc_auc_score(labels, bins, sample_weight=self.counts[labels, bins]))
