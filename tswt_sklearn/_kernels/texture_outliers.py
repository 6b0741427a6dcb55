"""Pixels that stand out from their image: by value, as a spike, or in a run of one value."""

import numpy as np

from .compiler import inlined, kernel
from .texture_maps import constant
from .vector import LANES, Vector, first, lane_max, lane_sum, load, load_first, maximum, where_above

VALUE, SPIKE, RUN, N_MEASURES = range(4)
LAG = 5  # A run is four equal pixels that are so far apart.
FLOOR = 0.1  # Under any real spread: pixels arrive scaled to a range of about 1000.
CHANCE_AREA = 4  # So many neighbours have one value by chance.
LEAST_DEVIATION = 0.5  # A large flat patch stands out even at the image's usual value.


@inlined
def _load(planes: np.ndarray, at: int) -> Vector:
    """A vector that may run past the array's end."""
    if at + LANES <= planes.size:
        return load(planes, at)
    return load_first(planes, at, planes.size - at)


@inlined
def _in_run(planes: np.ndarray, at: int, step: int, value: Vector) -> Vector:
    """The squared value where a run starts, and 0 elsewhere."""
    change = abs(_load(planes, at + step) - value) + abs(_load(planes, at + 2 * step) - value)
    change += abs(_load(planes, at + 3 * step) - value)
    return where_above(constant(1e-9), change, value * value)


@kernel
def measure_outliers(planes: np.ndarray, out: np.ndarray) -> None:
    """Raise (n, N_MEASURES) `out` to what the first of (n, P, H, W) centred `planes` has.

    That is the largest magnitude over the mean one, of the values and of their Laplacian; and the
    root of the summed squares of the values that start a run, over the values' mean magnitude.
    """
    n_images, n_planes, height, width = planes.shape
    zero, lowest = constant(0), constant(-1)
    for image in range(n_images):
        count = sizes = spikes = runs = largest = sharpest = zero
        for row in range(1, height - 1):
            for column in range(1, width - 1, LANES):
                at = (image * n_planes * height + row) * width + column
                value = _load(planes, at)
                around = (_load(planes, at - 1) + _load(planes, at + 1)) + (
                    _load(planes, at - width) + _load(planes, at + width)
                )
                spike = first(width - 1 - column, abs(value * constant(4) - around), lowest)
                # A hidden pixel makes the spike NaN, which is above nothing.
                count += where_above(spike, lowest, constant(1))
                size, spike = (
                    where_above(spike, lowest, abs(value)),
                    where_above(spike, zero, spike),
                )
                sizes, largest = sizes + size, maximum(largest, size)
                spikes, sharpest = spikes + spike, maximum(sharpest, spike)
                if row + 3 * LAG < height:
                    runs += first(width - 1 - column, _in_run(planes, at, LAG * width, value), zero)
                if column + 3 * LAG < width:
                    runs += first(width - 3 * LAG - column, _in_run(planes, at, LAG, value), zero)
        n_counted, found = max(lane_sum(count), 1.0), out[image]
        spread = lane_sum(sizes) / n_counted + FLOOR
        found[VALUE] = max(found[VALUE], lane_max(largest) / spread)
        found[SPIKE] = max(
            found[SPIKE], lane_max(sharpest) / (lane_sum(spikes) / n_counted + FLOOR)
        )
        found[RUN] = max(found[RUN], np.sqrt(lane_sum(runs)) / spread)


@inlined
def _vertical_runs(values: np.ndarray, out: np.ndarray) -> None:
    """For each value, the length of the vertical run of equals that it is in."""
    for row in range(1, len(values)):
        here, above, to, last = values[row], values[row - 1], out[row], out[row - 1]
        for column in range(len(here)):
            to[column] += last[column] * np.float32(here[column] == above[column])
    for row in range(len(values) - 2, -1, -1):
        here, under, to, below = values[row], values[row + 1], out[row], out[row + 1]
        for column in range(len(to)):
            length, own = below[column], to[column]
            to[column] = length if here[column] == under[column] else own


@kernel
def raise_levels(values: np.ndarray, spike: float, thresholds: np.ndarray, out: np.ndarray) -> None:
    """Raise (H, W) `out` to the number of ascending `thresholds` that each pixel's score exceeds.

    The score is the value's magnitude times the root of the area of equal values around it; or, if
    that is more, its distance from its neighbours' mean in units of `spike`. NaN scores nothing.
    """
    height, width = values.shape
    heights, widths = np.ones((height, width), np.float32), np.ones((width, height), np.float32)
    _vertical_runs(values, heights)
    _vertical_runs(values.T.copy(), widths)
    areas, squares = widths.T.copy(), np.empty(width, np.float32)
    least, gain = np.float32(LEAST_DEVIATION**2), np.float32(1 / spike)
    for row in range(height):
        here, to, tall, wide = values[row], out[row], heights[row], areas[row]
        for column in range(width):
            area, square = tall[column] * wide[column] / np.float32(CHANCE_AREA), here[column] ** 2
            squares[column] = (least if square < least else square) * max(area, np.float32(1))
        if 0 < row < height - 1:
            north, south, centre = values[row - 1, 1:], values[row + 1, 1:], here[1:]
            east, inner = here[2:], squares[1:]
            for at in range(width - 2):
                mean = (north[at] + south[at] + here[at] + east[at]) * np.float32(0.25)
                square, own = ((centre[at] - mean) * gain) ** 2, inner[at]
                inner[at] = square if square > own else own
        for level, threshold in enumerate(thresholds):
            for column in range(width):
                to[column] = max(
                    to[column], np.uint8((squares[column] > threshold**2) * (level + 1))
                )
