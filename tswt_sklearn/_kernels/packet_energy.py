"""The energy of every wavelet-packet node: one kernel for every wavelet, mode, size and type.

Filtering is fast only across vectors, never within one. So each level filters down the columns,
turns the result by 90 degrees, and runs the same filter again. The image streams through all levels
in chunks of rows, which keeps the work in cache however large it is.

`scratch` holds, in this order:

- a tile: one vector's width of a chunk, low rows then high rows;
- the turned chunk: a vector for each column, whose lanes are those rows;
- the same after its second filter;
- for each level but the last, slots that each hold a chunk, as [row band][column vector][row];
- one vector of zeros.

`sums` has a lane for each row of a chunk of each node. An image's sums never meet another's, so
its result does not depend on the batch.
"""

import numpy as np

from .compiler import inlined, kernel
from .packet_plan import (
    BLOCK,
    CHUNK,
    COLUMN_TABLE,
    HEIGHT,
    PACKED,
    PITCH,
    RING,
    ROW_TABLE,
    SUMS,
    WIDTH,
    Plan,
    make_plan,
)
from .vector import (
    LANES,
    Vector,
    convert,
    first,
    item,
    load,
    load_first,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
    transpose,
)

TURNED = LANES * LANES
RUN = 64  # Vectors added up in single precision before their sum moves to double.
NOISE = 1e-6  # Energies below this share of the largest are single-precision rounding.
INPUT_NOISE = 1e-15  # And those below this share of the pixels were rounding already.
# With one row band in a chunk, and with one in each of its blocks.
ROW_OF_LANE = np.array([np.arange(LANES) % CHUNK, np.arange(LANES) % BLOCK], np.float32)


def packet_energies(
    planes: np.ndarray,
    tones: np.ndarray,
    unit: float,
    taps: np.ndarray,
    depth: int,
    mode: str,
    remove_mean: bool,
) -> np.ndarray:
    """Energies of (n, C, H, W) `planes`, times `unit`, as (n, C * n_nodes).

    `tones` is from `survey`, and `taps` from `interleave_taps`.
    """
    n_images, n_channels, height, width = planes.shape
    plan = make_plan(height, width, depth, len(taps), mode)
    out = np.empty(n_images * n_channels * len(plan.node_sums))
    scratch, sums = allocate(plan)
    transform(planes, tones, unit, remove_mean, taps, *plan[:5], scratch, sums, out)
    return out.reshape(n_images, -1)


def interleave_taps(low: list[float], high: list[float]) -> np.ndarray:
    """A wavelet's decomposition filters as (n_taps, 2), in the order that they meet the signal."""
    return np.array([low[::-1], high[::-1]], np.float32).T.copy()


def allocate(plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """`scratch` and `sums`, with one spare vector so that the kernel can align them."""
    return np.empty(plan.n_scratch + LANES, np.float32), np.empty(plan.n_sums + LANES)


@inlined
def _filter(
    scratch: np.ndarray, base: int, table: np.ndarray, start: int, taps: np.ndarray
) -> tuple[Vector, ...]:
    """Four low and four high outputs, over the vectors at ``base + table[start:]``."""
    zeros = len(scratch) - LANES
    low0 = low1 = low2 = low3 = high0 = high1 = high2 = high3 = splat(np.float32(0))
    # Within the even taps, and the odd, each input serves all four outputs from a register.
    for parity in range(2):
        at = start + parity
        x0 = load(scratch, min(base + item(table, at), zeros))
        x1 = load(scratch, min(base + item(table, at + 2), zeros))
        x2 = load(scratch, min(base + item(table, at + 4), zeros))
        tap = parity
        while True:
            x3 = load(scratch, min(base + item(table, start + tap + 6), zeros))
            low, high = splat(item(taps, 2 * tap)), splat(item(taps, 2 * tap + 1))
            low0, high0 = multiply_add(low, x0, low0), multiply_add(high, x0, high0)
            low1, high1 = multiply_add(low, x1, low1), multiply_add(high, x1, high1)
            low2, high2 = multiply_add(low, x2, low2), multiply_add(high, x2, high2)
            low3, high3 = multiply_add(low, x3, low3), multiply_add(high, x3, high3)
            x0, x1, x2 = x1, x2, x3
            tap += 2
            if tap >= len(taps):
                break
    return low0, low1, low2, low3, high0, high1, high2, high3


@inlined
def _store_block(
    scratch: np.ndarray, low_at: int, high_at: int, outputs: tuple[Vector, ...]
) -> None:
    low0, low1, low2, low3, high0, high1, high2, high3 = outputs
    store(scratch, low_at, low0)
    store(scratch, low_at + LANES, low1)
    store(scratch, low_at + 2 * LANES, low2)
    store(scratch, low_at + 3 * LANES, low3)
    store(scratch, high_at, high0)
    store(scratch, high_at + LANES, high1)
    store(scratch, high_at + 2 * LANES, high2)
    store(scratch, high_at + 3 * LANES, high3)


@inlined
def _magnitude(count: int, x0: Vector, x1: Vector, x2: Vector, x3: Vector) -> Vector:
    """The sum of the absolute values of the first `count` vectors."""
    if count >= 4:
        return (abs(x0) + abs(x1)) + (abs(x2) + abs(x3))
    total = splat(np.float32(0))
    if count > 0:
        total += abs(x0)
    if count > 1:
        total += abs(x1)
    if count > 2:
        total += abs(x2)
    return total


@inlined
def _accumulate(sums: np.ndarray, at: int, values: Vector) -> None:
    store(sums, at, load(sums, at) + convert(values, np.float64))


@inlined
def _read_row(
    planes: np.ndarray,
    at: int,
    width: int,
    centre: float,
    gain: float,
    scratch: np.ndarray,
    to: int,
    sums: np.ndarray,
) -> None:
    """Store a row as ``(pixels - centre) * gain``, and add it to the root's energy."""
    column, zero = 0, splat(np.float32(0))
    while column < width:
        total, stop = zero, min(width - LANES, column + RUN * LANES)
        while column <= stop:
            pixels = convert(load(planes, at + column), np.float64)
            values = convert((pixels - splat(centre)) * splat(gain), np.float32)
            store(scratch, to + column * CHUNK, values)
            total += abs(values)
            column += LANES
        if 0 < width - column < LANES:
            pixels = convert(load_first(planes, at + column, width - column), np.float64)
            values = convert((pixels - splat(centre)) * splat(gain), np.float32)
            values = first(width - column, values, zero)
            store(scratch, to + column * CHUNK, values)
            total += abs(values)
            column += LANES
        _accumulate(sums, 0, total)


@inlined
def _split_chunk(
    level: int,
    chunk: int,
    slot: int,
    taps: np.ndarray,
    row_table: np.ndarray,
    column_table: np.ndarray,
    levels: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Make one chunk of rows of all the nodes of a level, and add it to their energies."""
    here, above = level * levels.shape[1], (level - 1) * levels.shape[1]
    width, pitch = item(levels, here + WIDTH), item(levels, here + PITCH)
    above_pitch, columns = item(levels, above + PITCH), item(levels, here + COLUMN_TABLE)
    rows = item(levels, here + ROW_TABLE) + 2 * CHUNK * chunk
    n_bands, is_stored = 1 << (level - 1), level < len(levels) - 1
    n_packed, above_size = item(levels, here + PACKED), CHUNK * n_bands * above_pitch
    filtered = TURNED + n_bands * above_pitch * LANES

    # The last chunk may reach past the last row: those lanes count 0.
    zero, one = splat(np.float32(0)), splat(np.float32(1))
    n_rows = item(levels, here + HEIGHT) - CHUNK * chunk
    lane_rows = load(ROW_OF_LANE, LANES * (n_packed > 1))
    counted = maximum(zero, minimum(one, splat(np.float32(n_rows)) - lane_rows))

    for row_band in range(n_bands // n_packed):
        source = item(levels, above + RING) + row_band * n_packed * above_size
        for x in range(n_bands * above_pitch // LANES):
            for block in range(CHUNK // BLOCK):
                row, band = (0, block) if n_packed > 1 else (block * BLOCK, 0)
                out = (zero, zero, zero, zero, zero, zero, zero, zero)
                if row < n_rows:
                    at = source + band * above_size + x * CHUNK * LANES
                    out = _filter(scratch, at, row_table, rows + 2 * row, taps)
                _store_block(scratch, block * BLOCK * LANES, (CHUNK + block * BLOCK) * LANES, out)
            to = TURNED + x * LANES * LANES
            transpose(scratch, 0, to, to + CHUNK * LANES)

        for column_band in range(n_bands):
            source = TURNED + column_band * above_pitch * LANES
            to = filtered + 2 * column_band * pitch * LANES
            node = item(levels, here + SUMS) + 2 * (row_band * n_bands + column_band) * LANES
            column = 0
            while column < pitch:
                low, high, stop = zero, zero, min(pitch, column + RUN * BLOCK)
                while column < stop:
                    out = _filter(scratch, source, column_table, columns + 2 * column, taps)
                    low += _magnitude(width - column, out[0], out[1], out[2], out[3])
                    high += _magnitude(width - column, out[4], out[5], out[6], out[7])
                    if is_stored:
                        at = to + column * LANES
                        _store_block(scratch, at, at + pitch * LANES, out)
                    column += BLOCK
                _accumulate(sums, node, low * counted)
                _accumulate(sums, node + LANES, high * counted)

        if is_stored:
            band_size = CHUNK * 2 * n_bands * pitch
            low_band = item(levels, here + RING) + 2 * (slot * n_bands + row_band) * band_size
            for x in range(2 * n_bands * pitch // LANES):
                to = low_band + x * CHUNK * LANES
                transpose(scratch, filtered + x * LANES * LANES, to, to + band_size)


@inlined
def _collect(
    sums: np.ndarray,
    node_sums: np.ndarray,
    levels: np.ndarray,
    scale: float,
    floor: float,
    out: np.ndarray,
    start: int,
) -> None:
    """Turn running sums into mean energies, with rounding noise as exact zeros."""
    node, largest = 0, 0.0
    for level in range(len(levels)):
        weight = scale / (levels[level, HEIGHT] * levels[level, WIDTH])
        n_blocks = (min(CHUNK, levels[level, HEIGHT]) + 3) // 4 if level else LANES // 4
        for _ in range(1 << 2 * level):
            at, total, block = item(node_sums, node), 0.0, 0
            while block < n_blocks:
                a, b, c, d = (
                    item(sums, at),
                    item(sums, at + 1),
                    item(sums, at + 2),
                    item(sums, at + 3),
                )
                total += (a + b) + (c + d)
                at, block = at + 4, block + 1
            out[np.uint64(start + node)] = total * weight
            largest = max(largest, total * weight)
            node += 1
    floor = max(floor, NOISE * largest)
    for i in range(node):
        energy = item(out, start + i)
        out[np.uint64(start + i)] = energy if energy > floor else 0.0


@inlined
def _aligned(address: int, itemsize: int, size: int) -> slice:
    skip = -(np.int64(address) // itemsize) % LANES
    return slice(skip, skip + size - LANES)


@kernel
def transform(
    planes: np.ndarray,
    tones: np.ndarray,
    unit: float,
    remove_mean: bool,
    taps: np.ndarray,
    steps: np.ndarray,
    row_table: np.ndarray,
    column_table: np.ndarray,
    levels: np.ndarray,
    node_sums: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    n_images, n_channels, height, width = planes.shape
    scratch = scratch[_aligned(scratch.ctypes.data, scratch.itemsize, scratch.size)]
    sums = sums[_aligned(sums.ctypes.data, sums.itemsize, sums.size)]
    store(scratch, len(scratch) - LANES, splat(np.float32(0)))
    ring, slot_size = levels[0, RING], CHUNK * levels[0, PITCH]
    for plane in range(n_images * n_channels):
        lowest, highest = item(tones, 3 * plane), item(tones, 3 * plane + 1)
        centre = item(tones, 3 * plane + 2) if remove_mean else 0.0
        # Centred and scaled in double precision, any image fits single precision equally well.
        spread = max(highest - centre, centre - lowest, 1e-300)
        for i in range(len(sums) // LANES):
            store(sums, i * LANES, splat(0.0))
        for step in range(len(steps)):
            level, chunk, slot = steps[step, 0], steps[step, 1], steps[step, 2]
            if level:
                _split_chunk(
                    level, chunk, slot, taps, row_table, column_table, levels, scratch, sums
                )
                continue
            for row in range(min(CHUNK, height - CHUNK * chunk)):
                at = (plane * height + CHUNK * chunk + row) * width
                to = ring + slot * slot_size + row * LANES
                _read_row(planes, at, width, centre, 1 / spread, scratch, to, sums)
        floor = INPUT_NOISE * abs(centre) * unit
        _collect(sums, node_sums, levels, spread * unit, floor, out, plane * len(node_sums))
