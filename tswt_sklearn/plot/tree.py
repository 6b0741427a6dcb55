"""One tree."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._pipelines import energy_maps
from .._utils.checks import check_option
from ._drawing import draw_nodes, draw_tiling, energy_colors, leaves_of, new_axes


class TreeDisplay:
    """A sample's or a template's tree, with its leaves coloured by energy.

    Parameters
    ----------
    energy_map : array-like of shape (n_features,)
        A row of a pruner's output, or of a classifier's ``template_energies_``.

    Attributes
    ----------
    figure_, ax_ : matplotlib Figure and Axes
    leaves_ : matplotlib Collection
        The squares or dots of the leaves.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from tswt_sklearn import TopDownPruner, WaveletPacketEnergy
    >>> from tswt_sklearn.datasets import load_textures
    >>> from tswt_sklearn.plot import TreeDisplay
    >>> images = load_textures().data
    >>> trees = make_pipeline(WaveletPacketEnergy(), TopDownPruner()).fit(images)
    >>> display = TreeDisplay.from_estimator(trees, images[0], kind="nodes")
    """

    def __init__(self, energy_map: ArrayLike) -> None:
        self.energy_map = energy_map

    @classmethod
    def from_estimator(cls, estimator: Any, image: Any, **options: Any) -> "TreeDisplay":
        """Plot the tree that a fitted pipeline gives one image or path. `options` go to `plot`."""
        return cls(np.asarray(energy_maps(estimator, [image]))[0]).plot(**options)

    def plot(
        self, *, kind: str = "tiling", channel: int = 0, ax: Any = None, colorbar: bool = True
    ) -> "TreeDisplay":
        """Draw the tree.

        Parameters
        ----------
        kind : {"tiling", "nodes"}, default="tiling"
            The frequency plane, in true frequency order, or a diagram from the root down.
        channel : int, default=0
            Which tree, if there is one for each channel.
        ax : matplotlib Axes, optional
        colorbar : bool, default=True
        """
        check_option("kind", kind, ("tiling", "nodes"))
        leaves = leaves_of(self.energy_map, channel)
        colors = energy_colors(leaves)
        self.ax_ = ax or new_axes(1, 1, (5, 4) if kind == "tiling" else (9, 3.2))[0, 0]
        self.figure_ = self.ax_.figure
        self.leaves_ = (draw_tiling if kind == "tiling" else draw_nodes)(self.ax_, leaves, colors)
        if colorbar:
            self.figure_.colorbar(colors, ax=self.ax_, label="energy")
        return self
