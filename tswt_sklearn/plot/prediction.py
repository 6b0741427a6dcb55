"""Why the template classifier chose a class."""

from typing import Any, NamedTuple

import numpy as np

from .. import _tree
from .._images import open_images
from .._pipelines import last_step, steps_of
from .._utils.pictures import as_picture
from ..templates import StructureTemplateClassifier, template_measure
from ._drawing import AS_TEXT, draw_tiling, energy_colors, leaves_of, new_axes, pyplot


class Match(NamedTuple):
    """How a sample compares with a class's nearest template."""

    label: Any
    template: np.ndarray
    distance: float
    energy_distance: float
    structure_factor: float
    shares: np.ndarray


class PredictionDisplay:
    """A sample beside the winning template and the runner-up, and the bands that part them.

    Parameters
    ----------
    energy_map : ndarray of shape (n_features,)
        The sample.
    matches : list of named tuples
        The winner, then the runner-up. Each has its ``label``, ``template`` and ``distance``; the
        ``energy_distance`` De; the ``structure_factor`` exp(Ds/d); and ``shares``, each leaf's
        share of De squared.
    image : ndarray, optional

    Attributes
    ----------
    figure_ : matplotlib Figure
    axes_ : ndarray of matplotlib Axes
        Trees in the top row, and the image and the shares below.

    Examples
    --------
    >>> from numpy import nan
    >>> from tswt_sklearn import StructureTemplateClassifier
    >>> from tswt_sklearn.plot import PredictionDisplay
    >>> maps = [[nan, 4, 1, 1, 1], [3, nan, nan, nan, nan]]
    >>> model = StructureTemplateClassifier().fit(maps, ["wood", "sand"])
    >>> winner = PredictionDisplay.from_estimator(model, [nan, 4, 3, 1, 1]).matches[0]
    >>> winner.label, winner.energy_distance, winner.structure_factor
    ('wood', 2.0, 1.0)
    """

    def __init__(
        self, energy_map: np.ndarray, matches: list[Match], image: np.ndarray | None = None
    ) -> None:
        self.energy_map, self.matches, self.image = energy_map, matches, image

    @classmethod
    def from_estimator(cls, estimator: Any, image: Any, *, channel: int = 0) -> "PredictionDisplay":
        """Explain what a fitted pipeline that ends in a template classifier says of one image."""
        classifier, maps = last_step(estimator, [image])
        if not isinstance(classifier, StructureTemplateClassifier):
            raise TypeError(
                f"Expected a StructureTemplateClassifier, got {type(classifier).__name__}."
            )
        scores = np.ravel(classifier.decision_function(maps))
        scores = np.append(0, scores) if len(classifier.classes_) == 2 else scores
        ranking = classifier.classes_[np.argsort(-scores, kind="stable")]
        labels = ranking[np.isin(ranking, classifier.template_classes_)][:2].tolist()
        leaves = _tree.read_maps(np.asarray(maps, float))[0]
        first, picture = steps_of(estimator)[0], None
        if hasattr(first, "channel_axis"):
            X = [image] if first.image_shape is None else np.asarray([image])
            (picture,) = open_images(X, first.channel_axis, first.image_shape)
        matches = [_match(classifier, leaves, label) for label in labels]
        return cls(leaves[0], matches, picture).plot(channel=channel)

    def plot(self, *, channel: int = 0) -> "PredictionDisplay":
        """Draw it. With a tree for each channel, `channel` says which is shown."""
        plt, n_columns = pyplot(), 1 + len(self.matches)
        self.axes_ = top, bottom = new_axes(2, n_columns, (3.5 * n_columns + 1, 7.4))
        self.figure_ = top[0].figure
        maps = [self.energy_map, *(match.template for match in self.matches)]
        trees = [leaves_of(energy_map, channel) for energy_map in maps]
        colors = energy_colors(*trees)
        for ax, leaves in zip(top, trees, strict=True):
            draw_tiling(ax, leaves, colors)
        top[0].set_title("the sample", size=10)
        self.figure_.colorbar(colors, ax=list(top), label="energy")

        shares = [100 * leaves_of(match.shares, channel) for match in self.matches]
        largest = np.nanmax(shares, initial=1)
        share_colors = plt.cm.ScalarMappable(plt.Normalize(-0.05 * largest, largest), "Oranges")
        for column, (match, share) in enumerate(zip(self.matches, shares, strict=True), 1):
            title = (
                f"{('winner', 'runner-up')[column - 1]}: {match.label}, at {match.distance:.3g}\n"
                f"De = {match.energy_distance:.3g}, exp(Ds/d) = {match.structure_factor:.3g}"
            )
            top[column].set_title(title, size=10, **AS_TEXT)
            draw_tiling(bottom[column], share, share_colors)
            bottom[column].set_title(f"where it differs from {match.label}", size=10, **AS_TEXT)
        bar = self.figure_.colorbar(share_colors, ax=list(bottom), label="share of De² (%)")
        bar.ax.set_ylim(0, largest)
        bottom[0].set_axis_off()
        if self.image is not None:
            bottom[0].imshow(as_picture(self.image))
        return self


def _match(classifier: StructureTemplateClassifier, leaves: np.ndarray, label: Any) -> Match:
    templates = classifier.template_energies_[classifier.template_classes_ == label]
    measured = {
        name: template_measure(templates, name)(leaves)[0] for name in ("D-1", "D-2", "D-3")
    }
    nearest = measured[classifier.distance].argmin()
    distance, De, factor = (
        float(measured[n][nearest]) for n in (classifier.distance, "D-2", "D-3")
    )
    squares = (leaves[0] - np.nan_to_num(templates[nearest])) ** 2
    return Match(label, templates[nearest], distance, De, factor, squares / (De**2 or 1))
