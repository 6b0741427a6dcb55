"""Model files: a skops archive with one more member, which holds the format's version."""

import io
import json
import os
import warnings
import zipfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import skops.io
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._pipelines import steps_of
from ._utils.atomic import write_atomically

FORMAT_VERSION = 2
MAX_BYTES = 4 << 30

_HEADER = "tswt-sklearn.json"
# Files name their classes by these paths. Only ever append, and never move a class.
_TRUSTED = [
    "numpy.dtype",
    "pywt._extensions._pywt.Wavelet",
    "tswt_sklearn.classifier.TextureClassifier",
    "tswt_sklearn.dominant.DominantChannelClassifier",
    "tswt_sklearn.energy.WaveletPacketEnergy",
    "tswt_sklearn.features.TextureFeatures",
    "tswt_sklearn.pruning.BottomUpPruner",
    "tswt_sklearn.pruning.PyramidDecomposer",
    "tswt_sklearn.pruning.TopDownPruner",
    "tswt_sklearn.segmenter.TextureSegmenter",
    "tswt_sklearn.templates.StructureTemplateClassifier",
    "tswt_sklearn.defects.DefectDetector",
    "tswt_sklearn.embedding.TextureEmbedding",
    "tswt_sklearn.regressor.TextureRegressor",
]


def save_model(model: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Save a fitted estimator or pipeline. If that fails, a file at `path` stays as it was.

    Parameters
    ----------
    model : estimator
        Made of this package's estimators, and those of scikit-learn that skops trusts. Of a grid
        search, save ``best_estimator_``.
    path : str or path-like

    Examples
    --------
    >>> import tempfile
    >>> from tswt_sklearn import StructureTemplateClassifier, load_model, save_model
    >>> model = StructureTemplateClassifier().fit([[1.0], [5.0]], ["fine", "coarse"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(model, f"{folder}/model.tswt")
    ...     load_model(f"{folder}/model.tswt").predict([[4.0]]).tolist()
    ['coarse']
    """
    check_is_fitted(model)
    content = io.BytesIO(skops.io.dumps(model))
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr(_HEADER, json.dumps({"format_version": FORMAT_VERSION}))
    try:
        _read(content)
    except ValueError as error:
        hint = " Save its best_estimator_." if hasattr(model, "best_estimator_") else ""
        raise ValueError(f"This model could not be loaded again: {error}{hint}") from error
    write_atomically(path, content.getvalue())


def load_model(path: str | os.PathLike[str]) -> Any:
    """Load a file that `save_model` wrote. None of its author's code is run.

    Raises
    ------
    ValueError
        If the file is truncated, is no model, is from a newer release, holds types that are not
        trusted, or holds arrays that do not fit together.
    """
    with Path(path).expanduser().open("rb") as file:
        try:
            return _read(file)
        except ValueError as error:
            raise ValueError(f"Cannot load {path}: {error}") from error


def _read(file: IO[bytes]) -> Any:
    version = _read_version(file)
    file.seek(0)
    try:
        with warnings.catch_warnings():
            # A Pipeline has no fitted state of its own, so any scikit-learn can read any other's.
            warnings.filterwarnings("ignore", "Trying to unpickle estimator Pipeline ")
            model = skops.io.loads(file.read(), trusted=_TRUSTED)
        check_is_fitted(model)
        for estimator in _estimators(model):
            if version < FORMAT_VERSION and hasattr(type(estimator), "_migrate"):
                estimator._migrate(version)
        for estimator in _estimators(model):
            _check(estimator)
    except skops.io.exceptions.UntrustedTypesFoundException as error:
        raise ValueError(f"it holds types that could run code. {error}") from error
    except Exception as error:  # Whatever a damaged file sets off, the cause is the same.
        raise ValueError(f"it is damaged, or its parts do not fit together. {error}") from error
    return model


def _read_version(file: IO[bytes]) -> int:
    try:
        with zipfile.ZipFile(file) as archive:
            is_too_large = sum(member.file_size for member in archive.infolist()) > MAX_BYTES
            version = (
                0 if is_too_large else int(json.loads(archive.read(_HEADER))["format_version"])
            )
    except Exception as error:
        raise ValueError("it is truncated, or is not a tswt-sklearn model file.") from error
    if is_too_large:
        raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GiB.")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"it has the newer format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade tswt-sklearn."
        )
    return version


def _estimators(value: Any) -> Iterator[BaseEstimator]:
    if isinstance(value, BaseEstimator):
        yield value
        value = vars(value)
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _estimators(part)


def _check(estimator: BaseEstimator) -> None:
    kind, state = type(estimator), vars(estimator)
    if any(callable(getattr(kind, name, None)) for name in state):
        raise ValueError(f"It replaces a method of {kind.__name__}.")
    estimator.get_params(deep=False)
    # An estimator that is only another's parameter has no fitted state.
    if hasattr(kind, "_check_state") and any(name.endswith("_") for name in state):
        estimator._check_state()
    if isinstance(estimator, Pipeline):
        for step, following in pairwise(steps_of(estimator)):
            if hasattr(step, "_check_state"):
                step._check_state()
                width = len(step.get_feature_names_out())
                if getattr(following, "n_features_in_", width) != width:
                    raise ValueError(f"{type(following).__name__} expects another width.")
