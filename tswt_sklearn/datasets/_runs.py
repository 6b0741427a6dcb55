"""An image of labels, kept as runs of equal values, so that a folder of masks fits in memory."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Runs:
    """It slices like an array, and decodes only the rows that are asked for.

    Attributes
    ----------
    starts : where each run begins in the flattened image. Every row begins a new one.
    values : each run's value; a masked array, if some are unlabelled
    """

    shape: tuple[int, int]
    starts: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, image: np.ndarray) -> "Runs":
        is_start = np.ones(image.shape, bool)
        is_start[:, 1:] = image[:, 1:] != image[:, :-1]
        return cls(image.shape, np.flatnonzero(is_start), image[is_start])

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts, append=self.shape[0] * self.shape[1])

    def holding(self, values: np.ndarray) -> "Runs":
        return replace(self, values=values)

    def __getitem__(self, box: tuple[slice, slice]) -> np.ndarray:
        top, bottom, _ = box[0].indices(self.shape[0])
        width = self.shape[1]
        runs = slice(*np.searchsorted(self.starts, [top * width, bottom * width]))
        rows = self.values[runs].repeat(np.diff(self.starts[runs], append=bottom * width))
        return rows.reshape(-1, width)[:: box[0].step, box[1]]

    def decode(self) -> np.ndarray:
        return self[:, :]
