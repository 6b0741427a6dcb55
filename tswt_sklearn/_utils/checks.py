"""Checks of parameters and of fitted state, with messages that name the remedy."""

import math
import os
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets


def check_option(name: str, value: Any, options: Collection[str]) -> None:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")


def check_integer(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> None:
    _check_range(name, value, Integral, "an integer", low, high)


def check_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> None:
    _check_range(name, value, Real, "a finite number", low, high)


def _check_range(name: str, value: Any, kind: Any, noun: str, low: float, high: float) -> None:
    is_number = isinstance(value, kind) and not isinstance(value, bool) and math.isfinite(value)
    if not (is_number and low <= value <= high):
        span = f" from {low} to {high}" if high < math.inf else f" of {low} or more"
        raise ValueError(f"{name} must be {noun}{span if low > -math.inf else ''}; got {value!r}.")


def check_array_state(
    name: str, value: Any, kinds: str, shape: tuple[int | None, ...], *, allow_nan: bool = False
) -> None:
    """Check a fitted array that came from a file. `kinds` are dtype kinds; None is any length."""
    fits = (
        isinstance(value, np.ndarray)
        and value.dtype.kind in kinds
        and value.ndim == len(shape)
        and all(n > 0 and wanted in (None, n) for n, wanted in zip(value.shape, shape, strict=True))
    )
    if not fits:
        raise ValueError(f"{name} does not have the type and shape that its model needs.")
    if value.dtype.kind == "f" and (np.isinf(value) if allow_nan else ~np.isfinite(value)).any():
        raise ValueError(f"{name} holds values that are not finite.")


def refuse_images(X: Any, taker: str) -> None:
    """Catch images that were given to a step that takes energies."""
    n_dimensions = len(getattr(X, "shape", ()))
    if n_dimensions < 2 and isinstance(X, Collection) and not isinstance(X, str):
        first = next(iter(X), 0)
        is_picture = isinstance(first, str | os.PathLike) or hasattr(first, "getpixel")
        n_dimensions = 3 if is_picture else 1 + np.ndim(first)
    if n_dimensions > 2:
        raise ValueError(
            f"{taker} takes rows of energies, and got images. Put WaveletPacketEnergy first: "
            "make_pipeline(WaveletPacketEnergy(), BottomUpPruner(), StructureTemplateClassifier())."
        )


def check_labels(labels: np.ndarray) -> None:
    """Refuse targets that are no class labels."""
    # Doubled, or scikit-learn would warn that one sample a class looks like a regression.
    check_classification_targets(labels.repeat(2))
