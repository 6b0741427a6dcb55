"""What either model of the segmenter gives: a way to label one tile."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._images.tiles import Tile


@dataclass(frozen=True)
class Labeller:
    task: Callable[[Tile], np.ndarray]
    side: int  # of the largest core that its memory allows
    reach: int  # the halo that it needs

    def __call__(self, tile: Tile) -> np.ndarray:
        """The core's labels or probabilities, with 0 where it is masked."""
        out = self.task(tile)
        if tile.planes.hidden is not None:
            out[tile.planes.hidden[0][tile.core]] = 0
        return out
