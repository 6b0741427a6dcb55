"""Reaching into fitted pipelines and searches."""

from typing import Any

from sklearn.pipeline import Pipeline

from ._nearest_template import NearestTemplateClassifier
from .features import TextureFeatures
from .pruning import Pruner


def steps_of(estimator: Any) -> list[Any]:
    """The estimators that the data passes through, in order."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if not isinstance(estimator, Pipeline):
        return [] if estimator in (None, "passthrough") else [estimator]
    return [part for _, step in estimator.steps for part in steps_of(step)]


def last_step(estimator: Any, X: Any) -> tuple[Any, Any]:
    """The last step, and `X` as that step gets it."""
    *earlier, last = steps_of(estimator)
    for step in earlier:
        X = step.transform(X)
    return last, X


def energy_maps(estimator: Any, X: Any) -> Any:
    """`X` as it leaves the pruner. With no pruner, the full trees."""
    for step in steps_of(estimator):
        pruner = getattr(step, "pruner_", step)
        if isinstance(pruner, Pruner):
            return pruner.transform(X)
        if isinstance(step, NearestTemplateClassifier):
            break
        if isinstance(step, TextureFeatures) or not hasattr(step, "transform"):
            raise TypeError(f"{type(step).__name__} has no trees. Use the paper's pipeline.")
        X = step.transform(X)
    return X
