"""Matching fingerprints. Each is (2, SIDE) words: a row's signs, and which of them count."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from .compiler import inlined, kernel

SIDE = 32
REACH = 5  # The largest shift between two views, in cells.

_HALF = SIDE // 2
_PAD = REACH + 1
_WORST = -(SIDE**2)
_LEFT = np.uint64(0x0000FFFF0000FFFF)
_TOP = np.uint64(0x00000000FFFFFFFF)


def _population_count(_context: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


_count_bits: Any = intrinsic(_population_count)


@kernel
def keep_nearest(
    products: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    groups: np.ndarray,
    nearest: np.ndarray,
    likeness: np.ndarray,
) -> None:
    """Merge `products` into each row's list of the most alike images from other groups."""
    last = nearest.shape[1] - 1
    for i in range(len(rows)):
        image = rows[i]
        least = likeness[image, last]
        for j in range(len(columns)):
            value = products[i, j]
            if value <= least or groups[columns[j]] == groups[image]:
                continue
            is_new = True
            for k in range(last + 1):
                is_new &= nearest[image, k] != columns[j]
            if is_new:
                k = last
                while k and likeness[image, k - 1] < value:
                    likeness[image, k] = likeness[image, k - 1]
                    nearest[image, k] = nearest[image, k - 1]
                    k -= 1
                likeness[image, k], nearest[image, k] = value, columns[j]
                least = likeness[image, last]


@kernel
def link_matches(
    bits: np.ndarray,
    shares: np.ndarray,
    nearest: np.ndarray,
    least_evidence: float,
    n_misses: np.ndarray,
    groups: np.ndarray,
    is_open: np.ndarray,
) -> None:
    """Join each image's group with those of the candidates that match it.

    A group is named after its first image. An image is left once its `n_misses` candidates have
    failed, and stays open if its list was full and under half as many did.
    """
    turned = np.empty((8, 2, _HALF), np.uint64)
    shifted = np.empty((2 * _PAD + 1, 2, _HALF + 2 * _PAD), np.uint64)
    rows = np.empty(SIDE, np.uint64)
    scores = np.empty((2 * REACH + 1, 2 * REACH + 1, 8), np.int64)
    missed = np.full((len(groups), n_misses.max()), -1)
    for image in range(len(groups)):
        if not is_open[image]:
            continue
        _turn(bits[image], rows, turned)
        n_missed = 0
        for other in nearest[image]:
            if other < 0 or n_missed == n_misses[image]:
                break
            ours, theirs = _root(groups, image), _root(groups, other)
            if ours == theirs:
                continue
            is_miss = False
            for k in range(n_misses[other]):
                is_miss |= missed[other, k] == image
            if not is_miss:
                _shift(bits[other], shifted)
                share = min(shares[image], shares[other])
                is_miss = _evidence(turned, shifted, scores) * np.sqrt(share) < least_evidence
            if is_miss:
                missed[image, n_missed] = other
                n_missed += 1
            else:
                groups[max(ours, theirs)] = min(ours, theirs)
        is_open[image] = n_missed < n_misses[image] // 2 and nearest[image, -1] >= 0
    for image in range(len(groups)):
        groups[image] = groups[groups[image]]


@inlined
def _root(parents: np.ndarray, image: int) -> int:
    while parents[image] != image:
        parents[image] = parents[parents[image]]
        image = parents[image]
    return image


@inlined
def _turn(bits: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """The eight flips and quarter turns. A word holds a row, and the row half an image below."""
    for plane in range(2):
        for row in range(SIDE):
            rows[row] = bits[plane, row]
        for turn in range(4):
            for row in range(_HALF):
                out[2 * turn, plane, row] = rows[row] | rows[row + _HALF] << np.uint64(SIDE)
            for row in range(_HALF):
                rows[row], rows[SIDE - 1 - row] = rows[SIDE - 1 - row], rows[row]
            for row in range(_HALF):
                out[2 * turn + 1, plane, row] = rows[row] | rows[row + _HALF] << np.uint64(SIDE)
            # Transpose, by swapping ever smaller blocks across the diagonal.
            size, mask = _HALF, np.uint64(0xFFFF)
            while size:
                for row in range(SIDE):
                    if not row & size:
                        swap = (rows[row] >> np.uint64(size) ^ rows[row + size]) & mask
                        rows[row] ^= swap << np.uint64(size)
                        rows[row + size] ^= swap
                size //= 2
                mask = (mask ^ mask << np.uint64(size)) & _TOP


@inlined
def _shift(bits: np.ndarray, out: np.ndarray) -> None:
    """Each sideways shift, in words like `_turn`'s, with empty rows above and below."""
    for x in range(2 * _PAD + 1):
        for plane in range(2):
            for y in range(_HALF + 2 * _PAD):
                out[x, plane, y] = 0
            for y in range(_HALF + _PAD):
                upper = np.uint64(bits[plane, y]) << np.uint64(_PAD) >> np.uint64(x)
                out[x, plane, y + _PAD] = upper & _TOP
            for y in range(_HALF + _PAD):
                lower = np.uint64(bits[plane, y + _HALF - _PAD]) << np.uint64(_PAD) >> np.uint64(x)
                out[x, plane, y] |= lower << np.uint64(SIDE)


@inlined
def _agreement(
    turned: np.ndarray, shifted: np.ndarray, y: int, x: int, turn: int, mask: np.uint64
) -> tuple[np.int64, np.int64]:
    """Among the cells in `mask` that count in both: equal less unequal signs, and their number."""
    n_cells = n_unequal = np.uint64(0)
    for row in range(_HALF):
        at = np.uint64(y + row)
        both = turned[turn, 1, row] & shifted[x, 1, at] & mask
        n_cells += _count_bits(both)
        n_unequal += _count_bits((turned[turn, 0, row] ^ shifted[x, 0, at]) & both)
    return np.int64(n_cells) - 2 * np.int64(n_unequal), np.int64(n_cells)


@inlined
def _evidence(turned: np.ndarray, shifted: np.ndarray, scores: np.ndarray) -> float:
    """How much better the best alignment fits than the next, in standard deviations of chance.

    One view fits in one way only. A periodic or symmetric pattern fits in several.
    """
    span, everywhere = 2 * REACH + 1, ~np.uint64(0)
    for y in range(span):
        for x in range(span):
            for turn in range(8):
                scores[y, x, turn] = _agreement(turned, shifted, y + 1, x + 1, turn, everywhere)[0]
    y, x, turn = _peak(scores)
    n_cells = _agreement(turned, shifted, y + 1, x + 1, turn, everywhere)[1]
    lead = _fit(turned, shifted, y, x, turn)
    for near_y in range(max(y - 2, 0), min(y + 3, span)):
        for near_x in range(max(x - 2, 0), min(x + 3, span)):
            scores[near_y, near_x, turn] = _WORST
    y, x, turn = _peak(scores)
    return (lead - _fit(turned, shifted, y, x, turn)) / np.sqrt(max(n_cells, 1))


@inlined
def _peak(scores: np.ndarray) -> tuple[int, int, int]:
    best, place = _WORST, (0, 0, 0)
    for y in range(2 * REACH + 1):
        for x in range(2 * REACH + 1):
            for turn in range(8):
                if scores[y, x, turn] > best:
                    best, place = scores[y, x, turn], (y, x, turn)
    return place


@inlined
def _fit(turned: np.ndarray, shifted: np.ndarray, y: int, x: int, turn: int) -> int:
    """The agreement when each quarter may move a cell further, as another crop or zoom needs."""
    total = 0
    for mask in (_TOP & _LEFT, _TOP & ~_LEFT, ~_TOP & _LEFT, ~_TOP & ~_LEFT):
        best = _WORST
        for near_y in range(y, y + 3):
            for near_x in range(x, x + 3):
                best = max(best, _agreement(turned, shifted, near_y, near_x, turn, mask)[0])
        total += best
    return total
