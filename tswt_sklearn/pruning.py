"""From full trees of energies to energy maps: the leaves of a chosen tree, and NaN elsewhere."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _tree
from ._utils.checks import check_integer, check_number, check_option, refuse_images


class Pruner(OneToOneFeatureMixin, TransformerMixin, BaseEstimator, ABC):
    """A pruner only has to say which nodes it would split."""

    @abstractmethod
    def _splits(self, energies: np.ndarray) -> np.ndarray:
        """For (n_samples, n_trees, n_nodes) energies, whether each node splits if it is reached."""

    def _check_parameters(self) -> None:
        """Raise ValueError for a wrong parameter."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> "Pruner":
        """Check the energies and record their width. Nothing is learnt, and `y` is ignored."""
        self._validate(X, reset=True)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Keep the energies of each tree's leaves, and write NaN in the other columns."""
        check_is_fitted(self)
        rows = self._validate(X, reset=False)
        energies = _tree.as_trees(rows)
        is_split = self._splits(energies)
        is_leaf = _tree.reached(is_split) & ~is_split
        return np.where(is_leaf, energies, np.nan).reshape(rows.shape)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """The input's names or, if it had none, the nodes' paths."""
        names = super().get_feature_names_out(input_features)
        is_named = input_features is not None or hasattr(self, "feature_names_in_")
        return names if is_named else _tree.column_names(len(names))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def _check_state(self) -> None:
        self._check_parameters()
        check_integer("n_features_in_", self.n_features_in_, 1)

    def _validate(self, X: ArrayLike, *, reset: bool) -> np.ndarray:
        self._check_parameters()
        name = type(self).__name__
        refuse_images(X, name)
        rows = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
        lowest = rows.min()
        if np.isnan(lowest):
            raise ValueError(
                f"{name} takes the energy of every node, and X contains NaN. If X was pruned "
                "already, remove that pruner."
            )
        if lowest < 0:
            raise ValueError(
                f"Negative values in data passed to {name}. Energies are never negative: "
                "remove any scaler before the pruner."
            )
        return rows


class BottomUpPruner(Pruner):
    """Prune full trees from the leaves up: the paper's method.

    Parameters
    ----------
    rule : {"paper", "best_basis", "literal"}, default="paper"
        - ``"paper"``: Figure 3. A node's children are pruned when its energy exceeds their mean,
          unless one of them is itself still split.
        - ``"best_basis"``: **recommended**. Coifman and Wickerhauser's search with an L1 cost: a
          node is split when its children's mean cost is below its energy. Only this rule gives the
          paper's accuracy.
        - ``"literal"``: Figure 3 without the exception, under which real images collapse to the
          root.
    margin : float, default=0.0
        The relative lead that the rule needs before it acts, from 0 to 1. Most nodes are near ties,
        so 0.05 gives much steadier trees.

    Examples
    --------
    >>> from tswt_sklearn import BottomUpPruner
    >>> BottomUpPruner().fit_transform([[3, 4, 1, 1, 1], [1, 4, 1, 1, 1]])
    array([[ 3., nan, nan, nan, nan],
           [nan,  4.,  1.,  1.,  1.]])
    """

    def __init__(self, rule: str = "paper", margin: float = 0.0) -> None:
        self.rule = rule
        self.margin = margin

    def _check_parameters(self) -> None:
        check_option("rule", self.rule, ("paper", "best_basis", "literal"))
        check_number("margin", self.margin, 0, 1)

    def _splits(self, energies: np.ndarray) -> np.ndarray:
        if self.rule == "best_basis":
            return _best_basis(energies, self.margin)
        return _figure_3(energies, self.margin, keep_ancestors=self.rule == "paper")


def _figure_3(energies: np.ndarray, margin: float, *, keep_ancestors: bool) -> np.ndarray:
    is_split = np.zeros(energies.shape, bool)
    for level in reversed(range(_tree.depth_of(energies))):
        parents = _tree.level_nodes(level)
        is_pruned = energies[..., parents] > (1 + margin) * _tree.child_mean(energies, level)
        is_split[..., parents] = ~is_pruned | (keep_ancestors & _tree.any_child(is_split, level))
    return is_split


def _best_basis(energies: np.ndarray, margin: float) -> np.ndarray:
    is_split, cost = np.zeros(energies.shape, bool), energies.copy()
    for level in reversed(range(_tree.depth_of(energies))):
        parents, split_cost = _tree.level_nodes(level), _tree.child_mean(cost, level)
        is_split[..., parents] = split_cost < (1 - margin) * energies[..., parents]
        cost[..., parents] = np.where(is_split[..., parents], split_cost, cost[..., parents])
    return is_split


class TopDownPruner(Pruner):
    """Split from the root down while a node is strong: Chang and Kuo's method (Figure 1).

    The root always splits.

    Parameters
    ----------
    C : float, default=0.3
        A node stops when its energy is below `C` times the largest that it is compared with.
    among : {"siblings", "level"}, default="siblings"
        Compare a node with itself and its siblings, or with every reached node of its level.

    Examples
    --------
    >>> from tswt_sklearn import TopDownPruner, structure_vectors
    >>> energies = [[5, 10, 4, 2, 1, *[1] * 16]]
    >>> structure_vectors(TopDownPruner().fit_transform(energies))
    array([[1, 1, 1, 0, 0]])
    """

    def __init__(self, C: float = 0.3, *, among: str = "siblings") -> None:
        self.C = C
        self.among = among

    def _check_parameters(self) -> None:
        check_number("C", self.C, 0, 1)
        check_option("among", self.among, ("siblings", "level"))

    def _splits(self, energies: np.ndarray) -> np.ndarray:
        depth, is_split = _tree.depth_of(energies), np.zeros(energies.shape, bool)
        is_split[..., 0] = depth > 0
        for level in range(1, depth):
            nodes = _tree.level_nodes(level)
            is_reached = is_split[..., _tree.level_nodes(level - 1)]
            largest = np.where(is_reached, _tree.siblings(energies, level).max(axis=0), 0)
            if self.among == "level":
                largest[:] = largest.max(axis=-1, keepdims=True)
            is_strong = energies[..., nodes] >= self.C * largest.repeat(4, axis=-1)
            is_split[..., nodes] = is_strong & is_reached.repeat(4, axis=-1)
        return is_split


class PyramidDecomposer(Pruner):
    """Split only the low band, as the ordinary wavelet transform does.

    It takes energies, like the two pruners, so that a grid search can swap the three as one step.

    Examples
    --------
    >>> from tswt_sklearn import PyramidDecomposer, structure_vectors
    >>> structure_vectors(PyramidDecomposer().fit_transform([[1.0] * 21]))
    array([[1, 1, 0, 0, 0]])
    """

    def _splits(self, energies: np.ndarray) -> np.ndarray:
        is_split = np.zeros(energies.shape, bool)
        for level in range(_tree.depth_of(energies)):
            is_split[..., _tree.level_nodes(level).start] = True
        return is_split
