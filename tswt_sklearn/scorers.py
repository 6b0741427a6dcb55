"""The paper's two measures, to pass as ``scoring=`` to a cross-validation or a grid search."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length, column_or_1d

from ._pipelines import energy_maps, last_step
from .stability import structural_entropy


def strict_accuracy(estimator: Any, X: Any, y: ArrayLike) -> float:
    """Accuracy as the paper's tables count it: a tie for the nearest class is wrong.

    Parameters
    ----------
    estimator : estimator
        A fitted classifier that has ``class_distances``, or a pipeline or search that ends in one.
    X, y
        Test samples, and their classes.

    Examples
    --------
    >>> from tswt_sklearn import StructureTemplateClassifier, strict_accuracy
    >>> X, y = [[0.0], [2.0]], ["a", "b"]
    >>> model = StructureTemplateClassifier().fit(X, y)
    >>> strict_accuracy(model, [[0.5], [1.0]], ["a", "a"])
    0.5
    """
    classifier, X = last_step(estimator, X)
    if not hasattr(classifier, "class_distances"):
        raise TypeError(
            "strict_accuracy needs a classifier with class_distances, such as "
            f"StructureTemplateClassifier; got {type(classifier).__name__}."
        )
    distances, labels = classifier.class_distances(X), column_or_1d(y)
    check_consistent_length(distances, labels)
    is_alone = (distances == distances.min(axis=1, keepdims=True)).sum(axis=1) == 1
    return float(np.mean(is_alone & (classifier.classes_[distances.argmin(axis=1)] == labels)))


def neg_structural_entropy(estimator: Any, X: Any, y: ArrayLike) -> float:
    """Minus the classes' mean structural entropy ``h``, so that higher is steadier.

    Report it beside accuracy, and do not ``refit`` on it: the pyramid always wins it.

    Parameters
    ----------
    estimator : estimator
        A fitted pipeline. The trees are those of its pruner.
    X, y
        Samples, and their classes.

    Examples
    --------
    >>> from tswt_sklearn import BottomUpPruner, neg_structural_entropy
    >>> X, y = [[3, 4, 1, 1, 1], [1, 4, 1, 1, 1]], ["a", "a"]
    >>> neg_structural_entropy(BottomUpPruner().fit(X), X, y)
    -1.0
    """
    return 0.0 - float(structural_entropy(energy_maps(estimator, X), y).h.mean())
