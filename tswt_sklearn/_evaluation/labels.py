"""The figures of an evaluation whose answers are classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._methods import DEFAULT_METHOD
from .._utils.text import format_table, paragraphs

SURE = 0.9
_N_CONFUSIONS = 10
_Z = float(ndtri(0.975))


@dataclass
class Evaluation:
    """The result of `compare_methods` or `evaluate_model`. Printing it shows the tables."""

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
    """What was kept together or left out, and why."""
    confidences: dict[str, np.ndarray] = field(default_factory=dict)
    """The probability that each method gave to its label."""
    groups: np.ndarray | None = None
    """Each sample's group. A group is held out whole."""
    parts: np.ndarray | None = None
    """Each sample's part, if the split was given."""
    leak: str = ""
    """Why the figures are not those of new specimens. Empty if they are."""

    @property
    def accuracy(self) -> dict[str, float]:
        """Each method's share of samples right."""
        return {name: float(np.mean(labels == self.y)) for name, labels in self.predictions.items()}

    @property
    def balanced_accuracy(self) -> dict[str, float]:
        """Each method's mean recall over the classes, which a large class cannot lift."""
        return {m: float(np.mean([*self.class_accuracy(m).values()])) for m in self.predictions}

    @property
    def baseline(self) -> float:
        """The accuracy of always giving the largest class."""
        return max(self.class_sizes.values()) / len(self.y)

    @property
    def class_sizes(self) -> dict[Any, int]:
        """The number of samples in each class."""
        return dict(sorted(Counter(self.y.tolist()).items()))

    @property
    def headline(self) -> str:
        """The method that is reported on: the default one, or else the first. No score picks it."""
        return (
            DEFAULT_METHOD if DEFAULT_METHOD in self.predictions else next(iter(self.predictions))
        )

    @property
    def best(self) -> str:
        """The most accurate method. The highest of several scores is partly luck."""
        return max(self.predictions, key=self.accuracy.__getitem__)

    @property
    def warnings(self) -> list[str]:
        """Reasons not to rely on the headline's accuracy."""
        method, n_classes = self.headline, len(self.class_sizes)
        found = [self.leak] * bool(self.leak)
        if n_classes == 1:
            found.append(f"Only one class was scored: {self.y[0]}.")
        elif self.interval(method, balanced=True)[0] <= 1 / n_classes:
            found.append(
                f"NOT CLEARLY BETTER THAN GUESSING. The interval of the balanced accuracy reaches "
                f"down to {1 / n_classes:.1%}, which any one answer for all images gets."
            )
        elif self.interval(method)[0] <= self.baseline:
            found.append(
                "The accuracy is not clearly above that of always giving the largest class, "
                f"{self.baseline:.1%}."
            )
        return found

    def interval(self, method: str, *, balanced: bool = False) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy. A group counts as one observation."""
        _, owners, sizes = np.unique(self.y, return_inverse=True, return_counts=True)
        weights = 1 / sizes[owners] if balanced else np.ones(len(owners))
        totals = weights if self.groups is None else np.bincount(self.groups, weights)
        n = totals.sum() ** 2 / np.square(totals).sum()  # Kish's effective sample size.
        share = np.average(self.predictions[method] == self.y, weights=weights)
        half = _Z * np.sqrt(n * share * (1 - share) + _Z**2 / 4)
        low, high = (n * share + _Z**2 / 2 + np.array([-half, half])) / (n + _Z**2)
        return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))

    def class_accuracy(self, method: str) -> dict[Any, float]:
        """A method's share right within each class: its recall."""
        classes, owners, sizes = np.unique(self.y, return_inverse=True, return_counts=True)
        shares = np.bincount(owners, self.predictions[method] == self.y) / sizes
        return dict(zip(classes.tolist(), shares.tolist(), strict=True))

    def precision(self, method: str) -> dict[Any, float | None]:
        """The share right among the samples given each class; None if the method never gave it."""
        labels = self.predictions[method]
        given, right = Counter(labels.tolist()), Counter(labels[labels == self.y].tolist())
        return {c: right[c] / given[c] if given[c] else None for c in self.class_sizes}

    def confusions(self, method: str) -> list[tuple[Any, Any, int]]:
        """A method's mistakes as (true class, predicted class, count), the commonest first."""
        pairs = zip(self.y.tolist(), self.predictions[method].tolist(), strict=True)
        counts = Counter(pair for pair in pairs if pair[0] != pair[1])
        return [(true, predicted, n) for (true, predicted), n in counts.most_common()]

    def to_dict(self) -> dict[str, Any]:
        """The figures, and a row for each sample, ready for ``json.dumps``."""
        columns: dict[str, Any] = {"path": np.array(self.sources, object), "label": self.y}
        columns |= {"group": self.groups, "part": self.parts}
        columns |= {"predicted": self.predictions[self.headline]}
        columns |= {"confidence": self.confidences.get(self.headline)}
        rows = as_rows(columns)
        for row, labels in zip(rows, as_rows(self.predictions), strict=True):
            row["predictions"] = labels
        accuracy, balanced = self.accuracy, self.balanced_accuracy
        return {
            "protocol": self.protocol,
            "notes": self.notes,
            "warnings": self.warnings,
            "held_out_by_specimen": not self.leak,
            "n_samples": len(self.y),
            "classes": self.class_sizes,
            "baseline": self.baseline,
            "headline": self.headline,
            "best": self.best,
            "methods": {
                method: {
                    "accuracy": accuracy[method],
                    "interval": self.interval(method),
                    "balanced_accuracy": balanced[method],
                    "balanced_interval": self.interval(method, balanced=True),
                    "per_class": self.class_accuracy(method),
                    "recall": self.class_accuracy(method),
                    "precision": self.precision(method),
                    "confusions": [
                        {"true": true, "predicted": predicted, "count": count}
                        for true, predicted, count in self.confusions(method)
                    ],
                }
                for method in self.predictions
            },
            "images": rows,
        }

    def __str__(self) -> str:
        mistakes = f"{self.headline} made no mistakes."
        if confusions := confusion_rows(self):
            mistakes = (
                f"Main confusions of {self.headline}:\n\n{format_table(confusions, n_left=2)}"
            )
        return "\n\n".join(
            filter(
                None,
                [
                    paragraphs([self.protocol, *self.notes]),
                    paragraphs(self.warnings),
                    format_table(method_rows(self)),
                    paragraphs(remarks(self)),
                    f"Classes, by {self.headline}:",
                    format_table(class_rows(self)),
                    mistakes,
                ],
            )
        )


def as_rows(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """A dict for each row of these arrays, of which those that are None are left out."""
    lists = {name: column.tolist() for name, column in columns.items() if column is not None}
    return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]


def span(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"


def method_rows(result: Evaluation) -> list[Sequence[object]]:
    accuracy, balanced = result.accuracy, result.balanced_accuracy
    chance = 1 / len(result.class_sizes)
    return [
        ["method", "accuracy", "95% interval", "balanced accuracy"],
        *(
            [
                method,
                f"{accuracy[method]:.1%}",
                span(result.interval(method)),
                f"{balanced[method]:.1%}",
            ]
            for method in sorted(result.predictions, key=lambda name: name != result.headline)
        ),
        ["always the largest class", f"{result.baseline:.1%}", "", f"{chance:.1%}"],
    ]


def class_rows(result: Evaluation) -> list[Sequence[object]]:
    recall, precision = result.class_accuracy(result.headline), result.precision(result.headline)
    return [
        ["class", "samples", "recall", "precision"],
        *(
            [
                name,
                n,
                f"{recall[name]:.1%}",
                "-" if precision[name] is None else f"{precision[name]:.1%}",
            ]
            for name, n in result.class_sizes.items()
        ),
    ]


def confusion_rows(result: Evaluation) -> list[Sequence[object]]:
    confusions = result.confusions(result.headline)[:_N_CONFUSIONS]
    return [("true", "taken for", "times"), *confusions] if confusions else []


def remarks(result: Evaluation) -> list[str]:
    """What the table of methods leaves unsaid."""
    method, accuracy, found = result.headline, result.accuracy, []
    is_right = result.predictions[method] == result.y
    if result.parts is not None and len(parts := sorted(set(result.parts), reverse=True)) > 1:
        each = (f"{is_right[result.parts == part].mean():.1%} on {part}" for part in parts)
        found.append(f"By part, {method} has {' and '.join(each)}.")
    if (is_sure := result.confidences.get(method, np.zeros(1)) > SURE).any():
        found.append(
            f"{method} was over {SURE:.0%} sure of {is_sure.sum()} of {len(is_sure)} samples, and "
            f"right on {is_right[is_sure].mean():.1%} of those."
        )
    if accuracy[result.best] > accuracy[method]:
        found.append(
            f"{result.best} scored highest, but the highest of {len(accuracy)} scores is partly "
            "luck. Check it on new images before you rely on it."
        )
    return found
