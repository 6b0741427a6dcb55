"""The Potts model: labels that fit the evidence, and have short boundaries.

This is its convex relaxation, solved by Chambolle and Pock's primal-dual steps. A step looks one
cell away, so after n steps a cell depends on nothing more than n cells from it.
"""

import numpy as np

from .compiler import inlined, kernel

STEP = np.float32(0.35)  # Just under 1 / sqrt(8), the most that converges.
PROJECTION_PASSES = 3
ZERO, ONE, TWO = np.float32(0), np.float32(1), np.float32(2)


@inlined
def _push(
    here: np.ndarray, right: np.ndarray, below: np.ndarray, across: np.ndarray, down: np.ndarray
) -> None:
    """Move the dual field up the gradient. Its length is 1/2 at most: two classes share an edge."""
    for j in range(len(here)):
        x = across[j] + STEP * (right[j] - here[j])
        y = down[j] + STEP * (below[j] - here[j])
        shrink = ONE / max(ONE, TWO * np.sqrt(x * x + y * y))
        across[j], down[j] = x * shrink, y * shrink


@inlined
def _find_level(moved: np.ndarray, level: np.ndarray, total: np.ndarray, count: np.ndarray) -> None:
    """For each column, the level above which `moved` sums to 1 (Michelot's method)."""
    n_classes, width = moved.shape
    for j in range(width):
        level[j] = moved[0, j] - ONE
    for k in range(1, n_classes):
        for j in range(width):
            level[j] = max(level[j], moved[k, j] - ONE)
    for _ in range(PROJECTION_PASSES):
        for j in range(width):
            total[j], count[j] = ZERO, ZERO
        for k in range(n_classes):
            for j in range(width):
                is_above = ONE if moved[k, j] > level[j] else ZERO
                total[j] += is_above * moved[k, j]
                count[j] += is_above
        for j in range(width):
            level[j] = (total[j] - ONE) / count[j]


@kernel
def relax(costs: np.ndarray, beliefs: np.ndarray, n_steps: int) -> None:
    """Improve `beliefs` in place. Both are float32 (n_classes, rows, columns).

    A boundary costs 1 for each cell of its length.
    """
    n_classes, height, width = costs.shape
    ahead = np.empty((n_classes, height, width + 1), np.float32)
    duals = np.zeros((2, n_classes, height + 1, width + 1), np.float32)
    across, down = duals[0], duals[1]
    moved = np.empty((n_classes, width), np.float32)
    spare = np.empty((3, width), np.float32)
    level = spare[0]
    for k in range(n_classes):
        for i in range(height):
            for j in range(width):
                ahead[k, i, j] = beliefs[k, i, j]
    for _ in range(n_steps):
        for i in range(height):
            for k in range(n_classes):
                row, below = ahead[k, i], ahead[k, min(i + 1, height - 1)]
                row[width] = row[width - 1]
                west, east = across[k, i + 1], across[k, i + 1, 1:]
                north, south = down[k, i], down[k, i + 1]
                _push(row[:width], row[1:], below, east, south)
                to, belief, cost = moved[k], beliefs[k, i], costs[k, i]
                for j in range(width):
                    pull = (east[j] - west[j]) + (south[j] - north[j])
                    to[j] = belief[j] + STEP * (pull - cost[j])
            _find_level(moved, level, spare[1], spare[2])
            for k in range(n_classes):
                row, belief, source = ahead[k, i], beliefs[k, i], moved[k]
                for j in range(width):
                    new = max(source[j] - level[j], ZERO)
                    row[j] = new + new - belief[j]
                    belief[j] = new
