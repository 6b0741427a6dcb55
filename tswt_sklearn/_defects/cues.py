"""Evidence of a defect on any surface: a cell looks like a flaw, or its texture is unusual."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from .._models.network import Network
from .cells import Cells

BATCH = 1024  # cells, whose hidden units stay in the cache
USUAL_SQUARE = 10  # A good region's squared distance. Far less than that tells nothing.
TEXTURE_RIDGE = 0.002  # of each energy's variance


class Committee(NamedTuple):
    """Networks that tell drawn flaws from good cells. Each has not seen a third of the images."""

    hidden: np.ndarray  # (n_networks, n_units, d + 1)
    output: np.ndarray  # (n_networks, n_units + 1)

    @classmethod
    def of(cls, networks: Sequence[Network]) -> "Committee":
        outputs = [network.output[1] - network.output[0] for network in networks]
        return cls(np.array([network.hidden for network in networks]), np.array(outputs))

    def log_odds(self, cells: Cells) -> np.ndarray:
        """Each network's, as (n_networks, rows, columns)."""
        depth, *grid = cells.features.shape
        hidden = self.hidden.reshape(-1, depth + 1)
        rows, n_networks = cells.features.reshape(depth, -1), len(self.output)
        out = np.empty((n_networks, 1, rows.shape[1]), np.float32)
        for part in (slice(start, start + BATCH) for start in range(0, rows.shape[1], BATCH)):
            units = hidden[:, :-1] @ rows[:, part]
            units += hidden[:, -1:]
            units = np.maximum(units, 0, out=units).reshape(*self.hidden.shape[:2], -1)
            out[..., part] = self.output[:, None, :-1] @ units + self.output[:, None, -1:]
        return out.reshape(n_networks, *grid)


class Texture(NamedTuple):
    """A Gaussian model of the good regions' energies, which needs no idea of what a flaw is."""

    centre: np.ndarray  # (n,)
    whitening: np.ndarray  # (n, n)

    @classmethod
    def fit(cls, energies: np.ndarray) -> "Texture":
        """From (n, n_regions) energies."""
        covariance = np.cov(energies, bias=True)
        covariance += np.diag(TEXTURE_RIDGE * covariance.diagonal() + 1e-5)
        variances, axes = eigh(covariance)
        whitening = (axes / np.sqrt(variances * len(energies) / USUAL_SQUARE)).T
        return cls(energies.mean(axis=1), whitening.astype(np.float32))

    def distance(self, cells: Cells) -> np.ndarray:
        """The logarithm of one plus each region's squared Mahalanobis distance."""
        depth, *grid = cells.energies.shape
        white = self.whitening @ (cells.energies.reshape(depth, -1) - self.centre[:, None])
        return np.log1p(np.einsum("ij,ij->j", white, white)).reshape(grid)
