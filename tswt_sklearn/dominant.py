"""Chang and Kuo's classifier, the paper's baseline."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Tags

from . import _tree
from ._kernels.distance import distances, pack_references
from ._nearest_template import Measure, NearestTemplateClassifier, group_means
from ._utils.checks import check_integer
from .pruning import TopDownPruner


class DominantChannelClassifier(NearestTemplateClassifier):
    """Label unpruned energies by the few strongest leaves of their tree.

    A class has one template: its mean energies on the union of its training trees. A sample is
    compared on its `n_dominant` strongest leaves, and a node outside the class's tree counts 0.

    Parameters
    ----------
    pruner : transformer, optional
        Gives each sample its tree. The default is ``TopDownPruner()``.
    n_dominant : int, default=5
        How many leaves are compared.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    pruner_ : transformer
        The fitted pruner.
    template_energies_ : ndarray of shape (n_classes, n_features)
        Each class's mean energies, and NaN outside its tree.
    template_counts_ : ndarray of shape (n_classes,)
        The number of samples of each class, or their total weight.
    temperature_ : float
        What distances are divided by to give scores.

    Examples
    --------
    >>> from tswt_sklearn import DominantChannelClassifier
    >>> energies = [[2, 4, 3, 1, 1], [2, 4, 1, 3, 1]]
    >>> model = DominantChannelClassifier(n_dominant=2).fit(energies, ["rows", "columns"])
    >>> model.predict([[2, 5, 1, 2, 1]]).tolist()
    ['columns']
    """

    def __init__(self, pruner: Any = None, n_dominant: int = 5) -> None:
        self.pruner = pruner
        self.n_dominant = n_dominant

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> "DominantChannelClassifier":
        """Make the templates from the energies of full trees."""
        energies, labels, weights = self._validate_training(X, y, sample_weight, reset=True)
        self.pruner_ = TopDownPruner() if self.pruner is None else clone(self.pruner)
        maps = _tree.as_trees(np.asarray(self.pruner_.fit_transform(energies)))
        in_tree = _tree.reached(_tree.splits_of(maps)).reshape(energies.shape)
        self.classes_, groups = np.unique(labels, return_inverse=True)
        self.template_classes_ = self.classes_
        self.template_energies_, self.template_counts_ = group_means(
            energies, in_tree, groups, weights
        )
        self._fit_temperature(np.nan_to_num(self.template_energies_))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def _check_parameters(self) -> None:
        check_integer("n_dominant", self.n_dominant, 1)
        if self.pruner is not None and not hasattr(self.pruner, "fit_transform"):
            raise ValueError(f"pruner must be one such as TopDownPruner(); got {self.pruner!r}.")

    def _check_state(self) -> None:
        super()._check_state()
        if self.pruner_.n_features_in_ != self.n_features_in_:
            raise ValueError("The pruner and the templates have different widths.")

    def _measure(self) -> Measure:
        templates = pack_references(self.template_energies_)

        def measure(energies: np.ndarray) -> np.ndarray:
            leaves = np.array(self.pruner_.transform(energies))
            by_strength = np.argsort(-leaves, axis=1, kind="stable")  # NaN comes last.
            np.put_along_axis(leaves, by_strength[:, self.n_dominant :], np.nan, axis=1)
            return distances(leaves, templates, len(self.template_energies_))

        return measure
