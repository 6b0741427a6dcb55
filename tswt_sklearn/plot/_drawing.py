"""Figures, and the two drawings of a tree."""

from typing import Any

import numpy as np

from .. import _tree

# Class and file names are users' text: without this, a pair of dollar signs would be typeset.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_LABELLED_DEPTH = 3


def pyplot() -> Any:
    try:
        import matplotlib.pyplot
    except ImportError as error:
        raise ImportError("Plots need matplotlib: pip install matplotlib") from error
    return matplotlib.pyplot


def new_axes(n_rows: int, n_columns: int, size: tuple[float, float]) -> np.ndarray:
    return pyplot().subplots(n_rows, n_columns, figsize=size, layout="constrained", squeeze=False)[
        1
    ]


def leaves_of(energy_map: Any, channel: int) -> np.ndarray:
    """One channel of one energy map, with NaN everywhere but at its leaves."""
    row = np.asarray(energy_map, float)
    if row.ndim != 1 or not row.size:
        raise ValueError(f"Expected one energy map, a 1-D row; got shape {row.shape}.")
    trees = _tree.as_trees(_tree.read_maps(row[None])[0])[0]
    if channel not in range(len(trees)):
        raise ValueError(f"channel must be from 0 to {len(trees) - 1}; got {channel!r}.")
    return trees[channel]


def energy_colors(*energies: np.ndarray) -> Any:
    """One logarithmic colour scale for them all, since the low band dwarfs the rest."""
    plt = pyplot()
    positive = np.concatenate([values[values > 0] for values in energies])
    lowest, highest = (positive.min(), positive.max()) if len(positive) else (1.0, 1.0)
    norm = plt.matplotlib.colors.LogNorm(min(lowest, highest / 10), highest)
    return plt.cm.ScalarMappable(norm, plt.get_cmap("viridis").with_extremes(bad="black"))


def draw_tiling(ax: Any, leaves: np.ndarray, colors: Any, *, with_text: bool = True) -> Any:
    """Each leaf as the square of the frequency plane that it covers."""
    plt, paths = pyplot(), _tree.node_paths(_tree.depth_of(leaves))
    nodes = np.flatnonzero(~np.isnan(leaves))
    squares, faces = [], colors.to_rgba(leaves[nodes])
    for node, face in zip(nodes, faces, strict=True):
        x, y, side = _tree.frequency_square(paths[node])
        squares.append([(x, y), (x + side, y), (x + side, y + side), (x, y + side)])
        if with_text and len(nodes) <= 4**_LABELLED_DEPTH and side >= 0.5 / 2**_LABELLED_DEPTH:
            ink = "black" if face[:3] @ [0.3, 0.6, 0.1] > 0.5 else "white"
            ax.text(
                x + side / 2, y + side / 2, paths[node], ha="center", va="center", c=ink, size=7
            )
    width = 0.6 if len(nodes) <= 256 else 0.1
    tiles = plt.matplotlib.collections.PolyCollection(squares, fc=faces, ec="white", lw=width)
    ax.add_collection(tiles)
    ticks = [0, 0.25, 0.5] if with_text else []
    ax.set(xlim=(0, 0.5), ylim=(0, 0.5), xticks=ticks, yticks=ticks, aspect="equal")
    if with_text:
        ax.set(xlabel="horizontal frequency (cycles/pixel)", ylabel="vertical frequency")
    return tiles


def draw_nodes(ax: Any, leaves: np.ndarray, colors: Any) -> Any:
    """The tree from its root down. Leaves are evenly spaced, and a parent is above its children."""
    depth = _tree.depth_of(leaves)
    paths, is_split = _tree.node_paths(depth), _tree.splits_of(leaves)
    tips: dict[int, tuple[float, int]] = {}
    branches: list[Any] = []

    def place(node: int, level: int) -> tuple[float, int]:
        if not is_split[node]:
            return tips.setdefault(node, (len(tips), level))
        children = [place(4 * node + child, level + 1) for child in range(1, 5)]
        here = ((children[0][0] + children[-1][0]) / 2, level)
        branches.extend([here, child] for child in children)
        return here

    place(0, 0)
    lines = pyplot().matplotlib.collections.LineCollection(branches, color="0.6", lw=0.8, zorder=1)
    ax.add_collection(lines)
    faces = colors.to_rgba(leaves[list(tips)])
    dots = ax.scatter(
        *np.transpose(list(tips.values())), c=faces, s=np.clip(3000 / len(tips), 4, 150)
    )
    if len(tips) <= 4**_LABELLED_DEPTH:
        style = {"textcoords": "offset points", "ha": "center", "va": "top", "rotation": 90}
        for node, point in tips.items():
            ax.annotate(paths[node], point, (0, -8), size=7, **style)
    ax.set(xticks=[], yticks=range(depth + 1), ylim=(depth + 0.5, -0.2), ylabel="level")
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    return dots
