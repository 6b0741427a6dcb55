"""The figures of an evaluation whose answers are numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.text import format_table, paragraphs
from .labels import as_rows

_N_DRAWS = 400


@dataclass
class RegressionEvaluation:
    """The result of `evaluate_regressor`, or of `evaluate_model` for a regressor.

    Printing it shows the table. The fields without a description are as in `Evaluation`.
    """

    protocol: str
    samples: Sequence[Any]
    sources: list[str]
    y: np.ndarray
    """Each sample's true number."""
    predicted: np.ndarray
    """The model's number for each sample, given while the sample was held out."""
    means: np.ndarray
    """For each sample, the mean that a model would give which never looks at the image."""
    notes: list[str]
    groups: np.ndarray
    parts: np.ndarray | None = None
    leak: str = ""

    @property
    def scores(self) -> dict[str, float | None]:
        """The model's ``r2``, ``mean_absolute_error`` and ``root_mean_squared_error``."""
        return self._scores(self.predicted)

    @property
    def baseline(self) -> dict[str, float | None]:
        """The same, for always giving the mean."""
        return self._scores(self.means)

    @property
    def warnings(self) -> list[str]:
        """Reasons not to rely on the scores."""
        found = [self.leak] * bool(self.leak)
        gains = np.abs(self.means - self.y) - np.abs(self.predicted - self.y)
        if self._bootstrap(gains)[0] <= 0:
            found.append("NOT CLEARLY BETTER THAN ALWAYS GIVING THE MEAN.")
        return found

    def interval(self) -> tuple[float, float]:
        """A 95% interval for the mean absolute error, from a bootstrap over the groups."""
        return self._bootstrap(np.abs(self.predicted - self.y))

    def to_dict(self) -> dict[str, Any]:
        """The figures, and a row for each sample, ready for ``json.dumps``."""
        columns: dict[str, Any] = {"path": np.array(self.sources, object), "label": self.y}
        columns |= {"group": self.groups, "part": self.parts, "predicted": self.predicted}
        return {
            "protocol": self.protocol,
            "notes": self.notes,
            "warnings": self.warnings,
            "held_out_by_specimen": not self.leak,
            "n_samples": len(self.y),
            **self.scores,
            "interval": self.interval(),
            "baseline": self.baseline,
            "images": as_rows(columns),
        }

    def __str__(self) -> str:
        texts = [paragraphs([self.protocol, *self.notes]), paragraphs(self.warnings)]
        return "\n\n".join([*filter(None, texts), format_table(score_rows(self))])

    def _scores(self, predicted: np.ndarray) -> dict[str, float | None]:
        squared = float(np.mean(np.square(predicted - self.y)))
        return {
            "r2": 1 - squared / float(self.y.var()) if np.ptp(self.y) else None,
            "mean_absolute_error": float(np.mean(np.abs(predicted - self.y))),
            "root_mean_squared_error": squared**0.5,
        }

    def _bootstrap(self, values: np.ndarray) -> tuple[float, float]:
        _, owners, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        sums, rng = np.bincount(owners, values), np.random.default_rng(0)
        draws = (rng.integers(len(sums), size=len(sums)) for _ in range(_N_DRAWS))
        low, high = np.quantile([sums[d].sum() / sizes[d].sum() for d in draws], [0.025, 0.975])
        return float(low), float(high)


def score_rows(result: RegressionEvaluation) -> list[list[str]]:
    def row(name: str, scores: dict[str, float | None], interval: str) -> list[str]:
        r2, absolute, squared = scores.values()
        return [
            name,
            "-" if r2 is None else f"{r2:.3f}",
            f"{absolute:.4g}",
            interval,
            f"{squared:.4g}",
        ]

    return [
        ["", "R²", "mean absolute error", "95% interval", "RMS error"],
        row("model", result.scores, "{:.4g} to {:.4g}".format(*result.interval())),
        row("always the mean", result.baseline, ""),
    ]
