"""Euclidean distances that skip a sample's NaN columns.

Differences are taken directly: a matrix product would lose exact zeros and exact ties to rounding.
"""

import numpy as np

from .compiler import kernel
from .vector import LANES, item, load, multiply_add, splat, store

_BLOCK = 2 * LANES


def pack_references(references: np.ndarray) -> np.ndarray:
    """References as the kernel reads them: blocks of [column][reference], with NaN as 0."""
    n_references, n_columns = references.shape
    padded = np.zeros((-(-n_references // _BLOCK) * _BLOCK, n_columns))
    np.copyto(padded[:n_references], references, where=~np.isnan(references))
    return np.ascontiguousarray(
        padded.reshape(len(padded) // _BLOCK, _BLOCK, n_columns).swapaxes(1, 2)
    )


def distances(samples: np.ndarray, packed: np.ndarray, n_references: int) -> np.ndarray:
    """From each sample to each reference, over the columns where the sample is not NaN."""
    if samples.shape[1] != packed.shape[1]:
        raise ValueError(f"Expected {packed.shape[1]} columns, got {samples.shape[1]}.")
    out = np.empty((len(samples), len(packed) * _BLOCK))
    columns = np.empty(samples.shape[1], np.int64)
    _squared_distances(np.array(samples, np.float64, order="C"), packed, columns, out)
    return np.sqrt(out, out=out)[:, :n_references]


@kernel
def _squared_distances(
    samples: np.ndarray, packed: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    n_samples, n_columns = samples.shape
    for sample in range(n_samples):
        n_present = 0
        for column in range(n_columns):
            columns[n_present] = column
            n_present += not np.isnan(samples[sample, column])
        for block in range(len(packed)):
            left = right = splat(0.0)
            for i in range(n_present):
                column = item(columns, i)
                value = splat(item(samples, sample * n_columns + column))
                at = (block * n_columns + column) * _BLOCK
                left_gap, right_gap = value - load(packed, at), value - load(packed, at + LANES)
                left = multiply_add(left_gap, left_gap, left)
                right = multiply_add(right_gap, right_gap, right)
            at = (sample * len(packed) + block) * _BLOCK
            store(out, at, left)
            store(out, at + LANES, right)
