"""The quadtree that rows of energies stand for: numbering, names, leaves and structure.

Nodes are numbered breadth first: the root is 0, and the children of i are 4i+1 to 4i+4. A row holds
one or more full trees side by side. Functions here work on (n_samples, n_trees, n_nodes) arrays.
"""

from itertools import product

import numpy as np

BANDS = "ahvd"


def n_nodes(depth: int) -> int:
    return (4 ** (int(depth) + 1) - 1) // 3


def level_nodes(level: int) -> slice:
    return slice(n_nodes(level - 1) if level else 0, n_nodes(level))


def layout(width: int) -> tuple[int, int]:
    """The number of trees in a row, and their depth: the largest full tree that divides it."""
    depth = max(d for d in range(int(width).bit_length() // 2 + 1) if width % n_nodes(d) == 0)
    return width // n_nodes(depth), depth


def as_trees(rows: np.ndarray) -> np.ndarray:
    n_trees, depth = layout(rows.shape[1])
    return rows.reshape(len(rows), n_trees, n_nodes(depth))


def depth_of(trees: np.ndarray) -> int:
    return layout(trees.shape[-1])[1]


def node_paths(depth: int) -> list[str]:
    levels = (product(BANDS, repeat=level) for level in range(depth + 1))
    return ["".join(path) or "root" for level in levels for path in level]


def column_names(width: int) -> np.ndarray:
    n_trees, depth = layout(width)
    prefixes = [f"c{channel}_" for channel in range(n_trees)] if n_trees > 1 else [""]
    return np.array([prefix + path for prefix in prefixes for path in node_paths(depth)], object)


def siblings(trees: np.ndarray, level: int) -> np.ndarray:
    """A level's nodes as (4, ..., n_parents): the `a` children, then the `h`, `v` and `d`."""
    nodes = trees[..., level_nodes(level)]
    return np.moveaxis(nodes.reshape(*nodes.shape[:-1], nodes.shape[-1] // 4, 4), -1, 0)


def any_child(flags: np.ndarray, level: int) -> np.ndarray:
    """For each node of a level, whether one of its children is flagged."""
    a, h, v, d = siblings(flags, level + 1)
    return a | h | v | d


def child_mean(values: np.ndarray, level: int) -> np.ndarray:
    """For each node of a level, the mean over its children."""
    a, h, v, d = siblings(values, level + 1)
    return (a + h + v + d) / 4


def splits_of(maps: np.ndarray) -> np.ndarray:
    """Which nodes of energy maps are split: those with something below them that is not NaN."""
    present, is_split = ~np.isnan(maps), np.zeros(maps.shape, bool)
    for level in reversed(range(depth_of(maps))):
        is_split[..., level_nodes(level)] = below = any_child(present, level)
        present[..., level_nodes(level)] |= below
    return is_split


def reached(is_split: np.ndarray) -> np.ndarray:
    """The nodes whose ancestors are all split."""
    is_reached = np.ones(is_split.shape, bool)
    for level in range(depth_of(is_split)):
        parents = level_nodes(level)
        goes_on = is_reached[..., parents] & is_split[..., parents]
        is_reached[..., level_nodes(level + 1)] = goes_on.repeat(4, axis=-1)
    return is_reached


def read_maps(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of energy maps as (leaf energies with NaN elsewhere, structure vectors)."""
    maps = as_trees(rows)
    is_split = splits_of(maps)
    n_inner = level_nodes(depth_of(maps)).start
    leaves = np.where(is_split, np.nan, maps).reshape(rows.shape)
    return leaves, is_split[..., :n_inner].reshape(len(rows), maps.shape[1] * n_inner)


def number_rows(bits: np.ndarray) -> np.ndarray:
    """Number boolean rows from 0, so that equal rows, and only those, share a number."""
    if not bits.shape[1]:
        return np.zeros(len(bits), np.intp)
    packed = np.ascontiguousarray(np.packbits(bits, axis=1))
    return np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]


def frequency_square(path: str) -> tuple[float, float, float]:
    """A node's lowest horizontal and vertical frequency, and its width, in cycles a pixel."""
    x = y = 0
    side = 0.5
    for band in "" if path == "root" else path:
        # Halving a high band mirrors its spectrum, so its two children swap places.
        x, y = 2 * x + ((band in "vd") ^ (x % 2)), 2 * y + ((band in "hd") ^ (y % 2))
        side /= 2
    return x * side, y * side, side
