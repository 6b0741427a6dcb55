"""How steady a texture's tree is: the paper's structure vectors and structural entropy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from . import _tree
from ._utils.checks import refuse_images


class StructuralEntropy(NamedTuple):
    """The result of `structural_entropy`. Arrays have one entry for each class."""

    classes: np.ndarray
    """The labels, sorted."""
    n_templates: np.ndarray
    """The number of distinct structures."""
    h_local: np.ndarray
    """The entropy of the structures within the class (eq. 2)."""
    h_global: float
    """The entropy of the structures over all samples (eq. 3)."""
    h: np.ndarray
    """``h_local / h_global``, or 0 if all samples share one structure (eq. 4)."""


def structure_vectors(energy_maps: ArrayLike) -> np.ndarray:
    """One bit for each node above the last level, breadth first: 1 where it is split (Figure 7).

    Parameters
    ----------
    energy_maps : array-like of shape (n_samples, n_features)
        A pruner's output.

    Returns
    -------
    ndarray of shape (n_samples, d)
        ``d`` is 21 for a tree of depth 3. Several channels' vectors stand side by side.

    Examples
    --------
    >>> import numpy as np
    >>> from tswt_sklearn import structure_vectors
    >>> energy_map = np.full(21, np.nan)
    >>> energy_map[[1, 3, 4, 9, 10, 11, 12]] = 1.0
    >>> structure_vectors([energy_map])
    array([[1, 0, 1, 0, 0]])
    """
    return _bits(energy_maps, "structure_vectors").astype(int)


def structural_entropy(energy_maps: ArrayLike, y: ArrayLike) -> StructuralEntropy:
    """How much the trees vary within each class, against how much they vary overall, in bits.

    Parameters
    ----------
    energy_maps : array-like of shape (n_samples, n_features)
        A pruner's output.
    y : array-like of shape (n_samples,)
        Each sample's class.

    Returns
    -------
    StructuralEntropy
        With ``classes``, ``n_templates``, ``h_local``, ``h_global`` and ``h``. Low is stable.

    Examples
    --------
    >>> from numpy import nan
    >>> from tswt_sklearn import structural_entropy
    >>> whole, split = [1, nan, nan, nan, nan], [nan, 1, 1, 1, 1]
    >>> structural_entropy([whole, whole, whole, split], ["a", "a", "b", "b"]).h_local
    array([0., 1.])
    """
    structures = _tree.number_rows(_bits(energy_maps, "structural_entropy"))
    check_consistent_length(structures, y)
    classes, labels, sizes = np.unique(column_or_1d(y), return_inverse=True, return_counts=True)
    pairs, counts = np.unique(labels * len(labels) + structures, return_counts=True)
    owners = pairs // len(labels)
    h_local = np.bincount(owners, entr(counts / sizes[owners])) / np.log(2)
    h_global = float(entr(np.bincount(structures) / len(structures)).sum() / np.log(2))
    h = h_local / h_global if h_global else np.zeros(len(classes))
    return StructuralEntropy(classes, np.bincount(owners), h_local, h_global, h)


def _bits(energy_maps: ArrayLike, taker: str) -> np.ndarray:
    refuse_images(energy_maps, taker)
    rows = check_array(energy_maps, dtype=np.float64, ensure_all_finite="allow-nan")
    return _tree.read_maps(rows)[1]
