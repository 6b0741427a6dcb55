"""The two grids that the segmenter works on."""

import numpy as np

from .._features.catalogue import look_up

CELL = 8  # Regions are found on cells of this side,
EDGE_CELL = 4  # and their edges on these.


def finest(names: np.ndarray, n_channels: int) -> np.ndarray:
    """The features that look only at a pixel's neighbours, and so can place an edge."""
    return names[[column.scale == 0 for column in look_up(names, n_channels)]]
