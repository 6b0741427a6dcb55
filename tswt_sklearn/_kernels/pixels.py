"""The two passes that every image takes on its way in."""

import numpy as np

from .compiler import kernel
from .vector import (
    LANES,
    convert,
    first,
    item,
    lane_max,
    lane_min,
    lane_sum,
    load,
    load_first,
    maximum,
    minimum,
    splat,
)

RED, GREEN, BLUE = 0.2125, 0.7154, 0.0721  # scikit-image's luminance


@kernel
def survey(planes: np.ndarray, out: np.ndarray) -> tuple[bool, float, float]:
    """Write the lowest, highest and mean value of each of (n, C, H, W) planes to (n, C, 3) `out`.

    Returns whether all values are finite, and the lowest and highest of the images' peaks. An
    image's peak is its largest magnitude.
    """
    n_images, n_channels, height, width = planes.shape
    size = height * width
    whole = size - size % LANES
    finite, lowest_peak, highest_peak = True, np.inf, -np.inf
    for image in range(n_images):
        peak = -np.inf
        for channel in range(n_channels):
            start = (image * n_channels + channel) * size
            tail = load_first(planes, start + whole, size - whole)
            low = high = first(size - whole, tail, splat(item(planes, start)))
            total = convert(tail, np.float64)
            for block in range(whole // LANES):
                values = load(planes, start + block * LANES)
                low, high = minimum(low, values), maximum(high, values)
                total += convert(values, np.float64)
            lowest, highest = np.float64(lane_min(low)), np.float64(lane_max(high))
            mean = lane_sum(total) / size
            finite &= abs(mean) < np.inf
            peak = max(peak, highest, -lowest)
            out[image, channel, 0] = lowest
            out[image, channel, 1] = highest
            out[image, channel, 2] = lowest if lowest == highest and finite else mean
        lowest_peak, highest_peak = min(lowest_peak, peak), max(highest_peak, peak)
    return finite, lowest_peak, highest_peak


@kernel
def luminance(pixels: np.ndarray, out: np.ndarray) -> None:
    """Write the luminance of flat, interleaved RGB `pixels` to flat `out`."""
    for i in range(out.size):
        red, green, blue = item(pixels, 3 * i), item(pixels, 3 * i + 1), item(pixels, 3 * i + 2)
        # Written around green, so that grey saved as RGB keeps its exact value.
        middle = np.float64(green)
        out[i] = middle + RED * (red - middle) + BLUE * (blue - middle)
