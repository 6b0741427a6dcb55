"""From rows of features to verdicts, by the head that suits each image."""

from typing import NamedTuple

import numpy as np

from .._features.columns import Recipe, is_grey, least_recipe, picker
from .._kernels.texture_outliers import N_MEASURES
from .heads import Head


class Judge(NamedTuple):
    head: Head
    grey_head: Head | None  # for grey images, if `head` learnt from colour
    outlier_limits: np.ndarray | None  # (n_classes, N_MEASURES): the most in the training images
    recipe: Recipe  # of the rows that it is given

    @classmethod
    def of(
        cls, head: Head, grey_head: Head | None, limits: np.ndarray | None, n_channels: int
    ) -> "Judge":
        """With the quickest recipe that serves both heads."""
        names = np.concatenate([head.names, grey_head.names]) if grey_head else head.names
        return cls(head, grey_head, limits, least_recipe(names, n_channels))

    def head_for(self, row: np.ndarray) -> Head:
        return self.grey_head if self.grey_head and is_grey(row, self.recipe) else self.head

    def verdicts(self, rows: np.ndarray) -> np.ndarray:
        """For each row: its class ``scores``, ``strangeness``, ``familiarity`` and ``outliers``.

        Familiarity allows for how varied the class is. A blemish often makes an image look like a
        varied class, so ``fit`` is the lower of that and the familiarity without it.
        """
        n_classes = self.head.model.coefficients.shape[1]
        fields = [("scores", "f8", (n_classes,)), ("outliers", "f8", (N_MEASURES,))]
        out = np.ones(
            len(rows), [*fields, ("strangeness", "f8"), ("familiarity", "f8"), ("fit", "f8")]
        )
        out["outliers"] = rows[:, -N_MEASURES:]
        parts: list[tuple[Head, slice | np.ndarray]] = [(self.head, slice(None))]
        if self.grey_head and (grey := is_grey(rows, self.recipe)).any():
            parts = [(self.head, ~grey), (self.grey_head, grey)]
        for (names, model), part in parts:
            scores, strangeness = model.judge(picker(names, self.recipe)(rows[part]))
            plain = strangeness + model.offsets[scores.argmax(axis=1)]
            out["scores"][part], out["strangeness"][part] = scores, plain
            if model.doubt:
                out["familiarity"][part] = model.doubt.familiarity_at(strangeness)
                out["fit"][part] = model.doubt.familiarity_at(np.maximum(strangeness, plain))
        return out

    def embed(self, rows: np.ndarray) -> np.ndarray:
        """As float32 unit vectors."""
        features = picker(self.head.names, self.recipe)(rows)
        return self.head.model.whitening.embed(features).astype(np.float32)
