"""Everything about a wavelet-packet transform that depends on sizes alone: tables and a schedule.

Border modes live here, as tables of which sample stands at each place of the extended signal, so
the kernel has no special case for a border, an odd side, or a filter longer than the image.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .vector import LANES

BLOCK = 4  # Outputs that one filter call makes.
CHUNK = LANES // 2  # Rows made at once: their low and high halves fill a vector's lanes.
ZERO = 1 << 40  # A table entry past every buffer, which the kernel clips to a vector of zeros.

MODES = ("periodization", "symmetric", "reflect", "periodic", "constant", "zero")


class Plan(NamedTuple):
    """Arguments of the kernel. See `packet_energy` for the layout that they describe."""

    steps: np.ndarray  # (level, chunk, slot), in order of execution
    row_table: np.ndarray
    column_table: np.ndarray
    levels: np.ndarray  # a row a level, with the columns below
    node_sums: np.ndarray  # where each node's running sums lie
    n_scratch: int
    n_sums: int


HEIGHT, ROW_TABLE, WIDTH, PITCH, COLUMN_TABLE, RING, SUMS, PACKED = range(8)


def _round_up(n: int, multiple: int) -> int:
    return -(-n // multiple) * multiple


def _halved(n: int, n_taps: int, mode: str) -> int:
    return (n + 1) // 2 if mode == "periodization" else (n + n_taps - 1) // 2


def _extension(n: int, n_outputs: int, n_taps: int, mode: str) -> np.ndarray:
    """The sample at each place of the extended signal. Output i reads n_taps places from 2i."""
    start = 1 - n_taps // 2 if mode == "periodization" else 2 - n_taps
    at = np.arange(start, start + 2 * n_outputs + n_taps - 2)
    if mode == "periodization":  # An odd signal first repeats its last sample.
        return np.minimum(at % (n + n % 2), n - 1)
    if mode == "symmetric":
        return np.minimum(at % (2 * n), (-1 - at) % (2 * n))
    if mode == "reflect":
        return np.minimum(at % (2 * n - 2), -at % (2 * n - 2))
    if mode == "periodic":
        return at % n
    if mode == "constant":
        return at.clip(0, n - 1)
    return np.where((at >= 0) & (at < n), at, ZERO)


def _schedule(needs: list[list[list[int]]]) -> tuple[list[tuple[int, int, int]], list[list[int]]]:
    """Order the chunks so that each is made just before its first use, and give each a slot.

    ``needs[level][chunk]`` lists the chunks that it reads in the level above. A slot is free again
    after its last reader, so a tall image needs no more memory than a short one.
    """
    readers = [[0] * len(chunks) for chunks in needs]
    for level, chunks in enumerate(needs[1:]):
        for sources in chunks:
            for source in sources:
                readers[level][source] += 1
    slots = [[-1] * len(chunks) for chunks in needs]
    free = [list(range(len(chunks)))[::-1] for chunks in needs]
    steps = []

    def make(level: int, chunk: int) -> None:
        sources = needs[level][chunk]
        for source in sources:
            if slots[level - 1][source] < 0:
                make(level - 1, source)
        slots[level][chunk] = free[level].pop() if readers[level][chunk] else 0
        steps.append((level, chunk, slots[level][chunk]))
        for source in sources:
            readers[level - 1][source] -= 1
            if not readers[level - 1][source]:
                free[level - 1].append(slots[level - 1][source])

    for chunk in range(len(needs[-1])):
        make(len(needs) - 1, chunk)
    return steps, slots


@lru_cache(maxsize=1024)
def _plan_rows(
    height: int, depth: int, n_taps: int, mode: str
) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]], list[tuple[int, int, int]]]:
    """Steps; each table's (slot, place in the tile); each level's (height, table start, slots)."""
    heights, extensions = [height], []
    needs: list[list[list[int]]] = [[[]] * -(-height // CHUNK)]
    for _ in range(depth):
        heights.append(_halved(heights[-1], n_taps, mode))
        rows = _extension(heights[-2], _round_up(heights[-1], CHUNK), n_taps, mode)
        chunks, span = (rows // CHUNK).tolist(), 2 * CHUNK + n_taps - 2
        windows = (chunks[2 * row : 2 * row + span] for row in range(0, heights[-1], CHUNK))
        needs.append([sorted(set(window) - {ZERO // CHUNK}) for window in windows])
        extensions.append(rows)
    steps, slots = _schedule(needs)

    tables, starts = [], [0, 0]
    for level, rows in enumerate(extensions):
        slot = np.array(slots[level]).take(rows // CHUNK, mode="clip")
        tables.append((slot, np.where(rows == ZERO, ZERO, rows % CHUNK * LANES)))
        starts.append(starts[-1] + len(rows))
    n_slots = [max(level) + 1 for level in slots]
    levels = list(zip(heights, starts[:-1], n_slots, strict=True))
    return np.array(steps), tables, levels


@lru_cache(maxsize=1024)
def _plan_columns(
    width: int, depth: int, n_taps: int, mode: str
) -> tuple[np.ndarray, list[tuple[int, int, int]]]:
    """The table of columns, and each level's width, pitch and table start."""
    tables, levels = [np.empty(0, np.int64)], [(width, _round_up(width, LANES), 0)]
    for level in range(1, depth + 1):
        above, _, start = levels[-1]
        width = _halved(above, n_taps, mode)
        # A stored level's bands fill whole vectors.
        pitch = _round_up(width, max(BLOCK, LANES >> level) if level < depth else BLOCK)
        levels.append((width, pitch, start + len(tables[-1])))
        tables.append(_extension(above, pitch, n_taps, mode) * LANES)
    return np.concatenate(tables), levels


def _sums_start(level: int) -> int:
    return LANES + (4**level - 4) // 3 * CHUNK if level else 0


@lru_cache
def _node_sums(depth: int, n_packed: int) -> np.ndarray:
    """From breadth-first node order to the kernel's (parent's row band, column band, row half)."""
    places = [np.zeros(1, np.int64)]
    row_band: np.ndarray = places[0]
    column_band: np.ndarray = places[0]
    for level in range(1, depth + 1):
        row_band = (2 * row_band[:, None] + [0, 1, 0, 1]).ravel()
        column_band = (2 * column_band[:, None] + [0, 0, 1, 1]).ravel()
        group, block = np.divmod(row_band // 2, n_packed if level == depth else 1)
        vector = (group << level) + column_band
        places.append(_sums_start(level) + vector * LANES + row_band % 2 * CHUNK + block * BLOCK)
    return np.concatenate(places)


@lru_cache(maxsize=4096)
def make_plan(height: int, width: int, depth: int, n_taps: int, mode: str) -> Plan:
    steps, row_tables, rows = _plan_rows(height, depth, n_taps, mode)
    column_table, columns = _plan_columns(width, depth, n_taps, mode)
    longest = max(pitch << level for level, (_, pitch, _) in enumerate(columns))
    at = (2 * longest + LANES) * LANES  # Past the two turned buffers and the tile.
    # The last level of a deep tree has many bands of few rows: these share a chunk's blocks.
    n_packed = CHUNK // BLOCK if depth > 1 and rows[-1][0] <= BLOCK else 1
    levels, row_table = [], [np.empty(0, np.int64)]
    for level, ((*row_part, n_slots), column_part) in enumerate(zip(rows, columns, strict=True)):
        packed = n_packed if level == depth else 1
        levels.append((*row_part, *column_part, at, _sums_start(level), packed))
        slot_size = CHUNK * column_part[1] * 4**level
        if level < depth:
            slot, place = row_tables[level]
            row_table.append(slot * slot_size + place)
        if level < depth or level == 0:
            at += n_slots * slot_size
    return Plan(
        steps,
        np.concatenate(row_table),
        column_table,
        np.array(levels),
        _node_sums(depth, n_packed),
        n_scratch=at + LANES,
        n_sums=_sums_start(depth) + max(LANES, 4**depth * CHUNK // n_packed),
    )
