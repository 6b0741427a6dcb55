"""Why a classifier chose a class."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _tree
from .._classification.explanation import Explanation, explain
from .._images import open_images
from .._images.collection import Images
from .._pipelines import last_step, steps_of
from .._utils.pictures import as_picture
from ..classifier import TextureClassifier
from ..templates import StructureTemplateClassifier, template_measure
from ._drawing import AS_TEXT, draw_tiling, energy_colors, leaves_of, new_axes, pyplot
from ._explanation import Neighbor, draw_explanation


class Match(NamedTuple):
    """How a sample compares with a class's nearest template."""

    label: Any
    template: np.ndarray
    distance: float
    energy_distance: float
    structure_factor: float
    shares: np.ndarray


class PredictionDisplay:
    """Why a classifier gave one image its label.

    For a `TextureClassifier` it shows where the evidence lies, which scales and kinds of feature
    decided, and the nearest training images. For the paper's pipeline it shows the sample beside
    the winning template and the runner-up, and the bands that part them.

    Parameters
    ----------
    energy_map : ndarray of shape (n_features,)
        The sample.
    matches : list of named tuples
        The winner, then the runner-up. Each has its ``label``, ``template`` and ``distance``; the
        ``energy_distance`` De; the ``structure_factor`` exp(Ds/d); and ``shares``, each leaf's
        share of De squared.
    image : ndarray, optional
    explanation : named tuple, optional
        For a `TextureClassifier`, instead of the first two. It has the ``labels`` and
        ``probabilities`` of the winner and the runner-up; the ``familiarity``; an ``evidence_map``
        of square cells of ``cell_side`` pixels; the ``ignored`` pixels; and ``contributions``, a
        table of ``families`` by ``scales``.
    neighbors : list of named tuples, optional
        The nearest training images, each with its ``place``, ``distance``, ``image`` and ``label``.

    Attributes
    ----------
    figure_ : matplotlib Figure
    axes_ : ndarray of matplotlib Axes
        Trees in the top row, and the image and the shares below; or the image, the evidence and the
        features in the top row, and any neighbours below.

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
        self,
        energy_map: np.ndarray | None = None,
        matches: Sequence[Match] = (),
        image: np.ndarray | None = None,
        *,
        explanation: Explanation | None = None,
        neighbors: Sequence[Neighbor] = (),
    ) -> None:
        self.energy_map, self.matches, self.image = energy_map, matches, image
        self.explanation, self.neighbors = explanation, neighbors

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        image: Any,
        *,
        X_train: Any = None,
        y_train: Any = None,
        channel: int = 0,
    ) -> "PredictionDisplay":
        """Explain what a fitted classifier, or a pipeline that ends in one, says of one image.

        Give a `TextureClassifier` the `X_train` and `y_train` that it was fitted on, in the same
        order, to see the three nearest training images and their labels.
        """
        classifier, maps = last_step(estimator, [image])
        if isinstance(classifier, TextureClassifier):
            images = _open(classifier, maps)
            explanation = explain(classifier._judge(), classifier.classes_, next(images.batches()))
            nearest = [] if X_train is None else _neighbors(classifier, images, X_train, y_train)
            return cls(image=next(iter(images)), explanation=explanation, neighbors=nearest).plot()
        if not isinstance(classifier, StructureTemplateClassifier):
            raise TypeError(
                "Expected a TextureClassifier or a StructureTemplateClassifier, got "
                f"{type(classifier).__name__}."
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
        if self.explanation is not None and self.image is not None:
            self.axes_ = draw_explanation(self.explanation, self.image, self.neighbors)
            self.figure_ = self.axes_[0, 0].figure
            return self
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


def _open(classifier: TextureClassifier, X: Any) -> Images:
    is_flat = classifier.image_shape is not None and isinstance(X, list)
    return classifier._open(np.asarray(X) if is_flat else X, reset=False)


def _neighbors(
    classifier: TextureClassifier, sample: Images, X_train: Any, y_train: Any
) -> list[Neighbor]:
    images, n_images = _open(classifier, X_train), len(classifier.embeddings_)
    labels = [None] * n_images if y_train is None else np.asarray(y_train).tolist()
    if not len(images) == len(labels) == n_images:
        raise ValueError(
            f"The model was fitted on {n_images} images. Pass those, in the same order, as "
            "X_train, and their labels as y_train."
        )
    (distances,), (places,) = classifier.kneighbors(sample, min(3, n_images))
    return [
        Neighbor(at, distance, next(iter(images.select(at, at + 1))), labels[at])
        for at, distance in zip(places.tolist(), distances.tolist(), strict=True)
    ]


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
