"""The paper's classifier: one template for each structure of each class."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.multiclass import unique_labels

from . import _tree
from ._kernels.distance import distances, pack_references
from ._nearest_template import Measure, NearestTemplateClassifier, group_means
from ._utils.checks import check_option


class StructureTemplateClassifier(NearestTemplateClassifier):
    """Label energy maps by their nearest template (Figures 4 and 6).

    A template is the mean energy map of a class's samples that share one tree. ``De`` is the
    Euclidean distance over the sample's leaves, where a leaf that the template lacks counts 0.
    ``Ds`` is the Euclidean distance between structure vectors, which have ``d`` bits.

    Parameters
    ----------
    distance : {"D-1", "D-2", "D-3"}, default="D-1"
        ``De * exp(Ds / d)`` (eq. 6), ``De`` alone, or ``exp(Ds / d)`` alone.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    template_classes_ : ndarray of shape (n_templates,)
        Each template's class. Templates are sorted by it.
    template_structures_ : ndarray of shape (n_templates, d)
        Each template's structure vector.
    template_energies_ : ndarray of shape (n_templates, n_features)
        Each template's energy map.
    template_counts_ : ndarray of shape (n_templates,)
        The number of samples behind each template, or their total weight.
    temperature_ : float
        What distances are divided by to give scores: a share of the usual distance between
        different classes' templates.

    Examples
    --------
    >>> from numpy import nan
    >>> from tswt_sklearn import StructureTemplateClassifier
    >>> maps = [[nan, 4, 1, 1, 1], [nan, 6, 1, 1, 1], [3, nan, nan, nan, nan]]
    >>> model = StructureTemplateClassifier().fit(maps, ["wood", "wood", "sand"])
    >>> model.template_energies_
    array([[ 3., nan, nan, nan, nan],
           [nan,  5.,  1.,  1.,  1.]])
    >>> model.predict([[nan, 5, 2, 1, 1]]).tolist()
    ['wood']
    """

    def __init__(self, distance: str = "D-1") -> None:
        self.distance = distance

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> "StructureTemplateClassifier":
        """Make the templates from energy maps. A weight acts as that many repeats of its sample."""
        maps, labels, weights = self._validate_training(X, y, sample_weight, reset=True)
        return self._make_templates(maps, labels, weights, np.unique(labels))

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> "StructureTemplateClassifier":
        """Add samples to the templates. The result is that of one `fit` on all samples so far.

        New classes may come at any time. `classes` reserves columns for some that have not come
        yet: their distance is infinite, and their probability 0.
        """
        is_first = not hasattr(self, "classes_")
        maps, labels, weights = self._validate_training(X, y, sample_weight, reset=is_first)
        known = [labels] if classes is None else [labels, classes]
        if not is_first:  # A template is a sample that weighs as much as those behind it.
            known.append(self.classes_)
            maps = np.vstack([self.template_energies_, maps])
            labels = np.concatenate([self.template_classes_, labels])
            weights = np.concatenate([self.template_counts_, weights])
        return self._make_templates(maps, labels, weights, unique_labels(*known))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Minus the class distances over `temperature_`, with ties ranked as in `predict`.

        With two classes, the second's score less the first's, of shape (n_samples,).
        """
        scores = self._in_batches(X, self._scores)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    @property
    def template_structures_(self) -> np.ndarray:
        """Each template's structure vector, which its energy map carries."""
        return _tree.read_maps(self.template_energies_)[1].astype(int)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.poor_score = self.distance == "D-3"  # It ignores the energies.
        return tags

    def _check_parameters(self) -> None:
        check_option("distance", self.distance, ("D-1", "D-2", "D-3"))

    def _make_templates(
        self, maps: np.ndarray, labels: np.ndarray, weights: np.ndarray, classes: np.ndarray
    ) -> "StructureTemplateClassifier":
        leaves, bits = _tree.read_maps(maps)
        pairs = np.searchsorted(classes, labels) * len(maps) + _tree.number_rows(bits)
        _, examples, groups = np.unique(pairs, return_index=True, return_inverse=True)
        is_leaf = ~np.isnan(leaves)
        self.classes_, self.template_classes_ = classes, labels[examples]
        self.template_energies_, self.template_counts_ = group_means(
            np.where(is_leaf, leaves, 0), is_leaf, groups, weights
        )
        self._fit_temperature(self.template_energies_)
        return self

    def _measure(self) -> Measure:
        return template_measure(self.template_energies_, self.distance)


def template_measure(templates: np.ndarray, distance: str) -> Measure:
    """A function from energy maps to their distances from these templates."""
    energies, structures = map(pack_references, _tree.read_maps(templates))

    def measure(maps: np.ndarray) -> np.ndarray:
        leaves, bits = _tree.read_maps(maps)
        De = 1.0 if distance == "D-3" else distances(leaves, energies, len(templates))
        Ds = 0.0 if distance == "D-2" else distances(bits, structures, len(templates))
        d = max(bits.shape[1], 1)
        return De * np.exp(Ds / d)  # eq. 6

    return measure
