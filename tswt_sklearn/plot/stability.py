"""How many trees a class has, and how evenly its samples use them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._pipelines import energy_maps, steps_of
from .._utils.checks import check_integer
from ..stability import StructuralEntropy, structural_entropy
from ._drawing import AS_TEXT, draw_tiling, energy_colors, leaves_of, new_axes

_MAX_COLUMNS = 6


class TemplatesDisplay:
    """A class's templates, the commonest first, each with its share of the class's samples.

    Parameters
    ----------
    templates : ndarray of shape (n_templates, n_features)
    counts : ndarray of shape (n_templates,)
    label : object
        The class's name.

    Attributes
    ----------
    figure_ : matplotlib Figure
    axes_ : ndarray of matplotlib Axes

    Examples
    --------
    >>> from numpy import nan
    >>> from tswt_sklearn import StructureTemplateClassifier
    >>> from tswt_sklearn.plot import TemplatesDisplay
    >>> maps = [[nan, 4, 1, 1, 1], [nan, 6, 1, 1, 1], [3, nan, nan, nan, nan]]
    >>> model = StructureTemplateClassifier().fit(maps, ["wood"] * 3)
    >>> [ax.get_title() for ax in TemplatesDisplay.from_estimator(model, "wood").axes_]
    ['67%', '33%']
    """

    def __init__(self, templates: np.ndarray, counts: np.ndarray, label: Any) -> None:
        self.templates, self.counts, self.label = templates, counts, label

    @classmethod
    def from_estimator(cls, estimator: Any, label: Any, **options: Any) -> "TemplatesDisplay":
        """Plot one class of a fitted template classifier or pipeline. `options` go to `plot`."""
        classifier = steps_of(estimator)[-1]
        check_is_fitted(classifier)
        if not hasattr(classifier, "template_classes_"):
            raise TypeError(f"{type(classifier).__name__} has no templates.")
        if not (own := classifier.template_classes_ == label).any():
            raise ValueError(f"label must be one of {classifier.classes_.tolist()}; got {label!r}.")
        templates, counts = classifier.template_energies_[own], classifier.template_counts_[own]
        return cls(templates, counts, label).plot(**options)

    def plot(self, *, max_templates: int = 12, channel: int = 0) -> "TemplatesDisplay":
        """Draw up to `max_templates` as tilings of the frequency plane, for one `channel`."""
        check_integer("max_templates", max_templates, 1)
        shown = np.argsort(-self.counts, kind="stable")[:max_templates]
        trees = [leaves_of(self.templates[index], channel) for index in shown]
        n_columns = min(len(shown), _MAX_COLUMNS)
        n_rows = -(-len(shown) // n_columns)
        axes = new_axes(n_rows, n_columns, (1.5 * n_columns + 1.5, 1.7 * n_rows + 0.5)).ravel()
        self.figure_, self.axes_, colors = axes[0].figure, axes[: len(shown)], energy_colors(*trees)
        for ax, leaves, count in zip(self.axes_, trees, self.counts[shown], strict=True):
            draw_tiling(ax, leaves, colors, with_text=False)
            ax.set_title(f"{count / self.counts.sum():.0%}", size=10)
        for ax in axes[len(shown) :]:
            ax.set_axis_off()
        self.figure_.colorbar(colors, ax=list(axes), label="energy")
        title = f"{self.label}: {len(shown)} of {len(self.counts)} templates"
        self.figure_.suptitle(title, **AS_TEXT)
        return self


class EntropyDisplay:
    """Each class's structural entropy and number of templates. A short bar is a steady class.

    Parameters
    ----------
    entropy : StructuralEntropy
        The result of `structural_entropy`.

    Attributes
    ----------
    figure_, ax_ : matplotlib Figure and Axes
    bars_ : matplotlib BarContainer

    Examples
    --------
    >>> from tswt_sklearn import BottomUpPruner
    >>> from tswt_sklearn.plot import EntropyDisplay
    >>> X, y = [[3, 4, 1, 1, 1], [1, 4, 1, 1, 1]] * 2, ["a", "a", "b", "b"]
    >>> display = EntropyDisplay.from_estimator(BottomUpPruner().fit(X), X, y)
    """

    def __init__(self, entropy: StructuralEntropy) -> None:
        self.entropy = entropy

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: ArrayLike, *, ax: Any = None
    ) -> "EntropyDisplay":
        """Plot the entropy of the trees that a fitted pipeline gives `X`."""
        return cls(structural_entropy(energy_maps(estimator, X), y)).plot(ax=ax)

    def plot(self, *, ax: Any = None) -> "EntropyDisplay":
        """Draw one bar a class."""
        classes, n_templates, _, h_global, h = self.entropy
        self.ax_ = ax or new_axes(1, 1, (6, 1.3 + 0.25 * len(classes)))[0, 0]
        self.figure_ = self.ax_.figure
        self.bars_ = self.ax_.barh(range(len(classes)), h)
        counts = [f"{n} template{'s' * (n > 1)}" for n in n_templates.tolist()]
        self.ax_.bar_label(self.bars_, counts, padding=3, size=8)
        self.ax_.set_yticks(range(len(classes)), [str(name) for name in classes], **AS_TEXT)
        self.ax_.set(xlim=(0, 1.3 * max(h.max(), 0.1)), ylim=(len(classes) - 0.4, -0.6))
        self.ax_.set_xlabel(f"H = H_local / H_global, where H_global = {h_global:.2f} bits")
        return self
