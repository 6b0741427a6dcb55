"""Model files: a skops archive with one more member, which holds the format's version."""

import io
import json
import os
import shutil
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import skops.io
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._pipelines import steps_of
from ._utils.atomic import write_atomically

FORMAT_VERSION = 2
MAX_BYTES = 4 << 30

# save_model does not compress. A file that was zipped again may unpack to either of these.
_ANY_FILES_BYTES, _MAX_INFLATION = 64 << 20, 10
_HEADER = "tswt-sklearn.json"
_REQUESTS = "_saved_metadata_requests"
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


def save_model(
    model: BaseEstimator, path: str | os.PathLike[str], *, trusted: Sequence[str] = ()
) -> None:
    """Save a fitted estimator or pipeline. If that fails, a file at `path` stays as it was.

    Parameters
    ----------
    model : estimator
        Made of this package's estimators, and those of scikit-learn that skops trusts. Of a grid
        search, save ``best_estimator_``.
    path : str or path-like
    trusted : list of str, optional
        Further types that the model holds, as `load_model` will have to be given them.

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
    content = io.BytesIO(skops.io.dumps(_without_requests(model)))
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr(_HEADER, json.dumps({"format_version": FORMAT_VERSION}))
    try:
        _read(content, trusted)
    except ValueError as error:
        hint = " Save its best_estimator_." if hasattr(model, "best_estimator_") else ""
        raise ValueError(f"This model could not be loaded again: {error}{hint}") from error
    write_atomically(path, content.getvalue())


def load_model(path: str | os.PathLike[str], *, trusted: Sequence[str] = ()) -> Any:
    """Load a file that `save_model` wrote. None of its author's code is run.

    Parameters
    ----------
    path : str or path-like
    trusted : list of str, optional
        Further types to accept, such as ``"sklearn.tree._tree.Tree"`` for a random forest. Give
        them only for a file whose author you trust.

    Raises
    ------
    ValueError
        If the file is truncated, is no model, is from a newer release, holds types that are not
        trusted, or holds arrays that do not fit together.
    """
    with Path(path).expanduser().open("rb") as file:
        try:
            return _read(file, trusted)
        except ValueError as error:
            raise ValueError(f"Cannot load {path}: {error}") from error


def _read(file: IO[bytes], trusted: Sequence[str]) -> Any:
    version, content = _unpack(file)
    trusted = [*_TRUSTED, *trusted]
    try:
        with warnings.catch_warnings():
            # A Pipeline has no fitted state of its own, so any scikit-learn can read any other's.
            warnings.filterwarnings("ignore", "Trying to unpickle estimator Pipeline ")
            model = skops.io.loads(content, trusted=trusted)
        check_is_fitted(model)
        for estimator in _estimators(model):
            _migrate(estimator, version)
        for estimator in _estimators(model):
            _check(estimator)
            _restore_requests(estimator)
    except skops.io.exceptions.UntrustedTypesFoundException as error:
        others = sorted(set(skops.io.get_untrusted_types(data=content)) - set(trusted))
        raise ValueError(
            "it holds types that skops does not trust, since a crafted file could run code or "
            "crash through them. Since skops 0.15 these include the trees of forests and boosting. "
            f"If you trust the model's author, pass trusted={others} to save_model and load_model."
        ) from error
    except Exception as error:  # Whatever a damaged file sets off, the cause is the same.
        raise ValueError(f"it is damaged, or its parts do not fit together. {error}") from error
    return model


def _without_requests(model: BaseEstimator) -> BaseEstimator:
    """Metadata requests point back at their estimator, which skops cannot follow. Flatten them."""
    if not any("_metadata_request" in vars(estimator) for estimator in _estimators(model)):
        return model
    model = deepcopy(model)
    for estimator in _estimators(model):
        if request := vars(estimator).pop("_metadata_request", None):
            vars(estimator)[_REQUESTS] = {
                method: {name: alias for name, alias in part.requests.items() if alias is not None}
                for method, part in vars(request).items()
                if hasattr(estimator, f"set_{method}_request")
            }
    return model


def _restore_requests(estimator: BaseEstimator) -> None:
    for method, aliases in vars(estimator).pop(_REQUESTS, {}).items():
        with config_context(enable_metadata_routing=True):
            getattr(estimator, f"set_{method}_request")(**aliases)


def _migrate(estimator: BaseEstimator, version: int) -> None:
    """Each class brings its own part of the state up to date, base classes first."""
    for kind in reversed(type(estimator).__mro__):
        if version < FORMAT_VERSION and "_migrate" in vars(kind):
            vars(kind)["_migrate"](estimator, version)


def _unpack(file: IO[bytes]) -> tuple[int, bytes]:
    """The format's version, and the archive without compression, of a size that is known."""
    limit = min(MAX_BYTES, max(_ANY_FILES_BYTES, _MAX_INFLATION * file.seek(0, os.SEEK_END)))
    plain = io.BytesIO()
    try:
        with zipfile.ZipFile(file) as archive, zipfile.ZipFile(plain, "w") as copy:
            if (size := sum(member.file_size for member in archive.infolist())) <= limit:
                for member in archive.infolist():
                    _copy_member(archive, member, copy)
                version = int(json.loads(copy.read(_HEADER))["format_version"])
    except Exception as error:
        raise ValueError(
            "it is damaged, truncated, or is not a tswt-sklearn model file."
        ) from error
    if size > limit:
        raise ValueError(
            f"it unpacks to {size >> 20:,} MiB, more than the limit of {limit >> 20:,} MiB for a "
            "file of its size. save_model writes no such file."
        )
    if version > FORMAT_VERSION:
        raise ValueError(
            f"it has the newer format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade tswt-sklearn."
        )
    return version, plain.getvalue()


def _copy_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, copy: zipfile.ZipFile) -> None:
    # Only these two methods, read in pieces, stop at the size that the member declares.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{member.filename} is compressed in an unusual way.")
    with (
        archive.open(member) as source,
        copy.open(member.filename, "w", force_zip64=True) as target,
    ):
        shutil.copyfileobj(source, target)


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
