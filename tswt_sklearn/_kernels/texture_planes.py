"""Pixels as the texture kernel takes them: float32 luminance and tints, with NaN where hidden."""

import numpy as np

from .compiler import kernel


@kernel
def centre_pixels(
    pixels: np.ndarray, centres: np.ndarray, gains: np.ndarray, out: np.ndarray
) -> None:
    """Write ``(pixels - centres) * gains`` to the last planes of `out`. Both are (n, C, H * W).

    In double precision, so that any offset and any unit fit single precision equally well.
    """
    skipped = out.shape[1] - pixels.shape[1]
    for image in range(pixels.shape[0]):
        for channel in range(pixels.shape[1]):
            source, to = pixels[image, channel], out[image, skipped + channel]
            centre, gain = centres[image, channel], gains[image]
            for i in range(len(source)):
                to[i] = (np.float64(source[i]) - centre) * gain


@kernel
def split_colour(planes: np.ndarray, weights: np.ndarray) -> None:
    """Fill the first of (n, 1 + C, H * W) `planes` with the luminance; take it from the others."""
    for image in range(len(planes)):
        grey, base = planes[image, 0], planes[image, 1]
        # Written around the first channel, so that equal channels leave tints of exactly 0.
        for i in range(len(grey)):
            grey[i] = base[i]
        for channel in range(1, len(weights)):
            values, weight = planes[image, 1 + channel], weights[channel]
            for i in range(len(grey)):
                grey[i] += weight * (values[i] - base[i])
        for channel in range(len(weights)):
            values = planes[image, 1 + channel]
            for i in range(len(grey)):
                values[i] -= grey[i]


@kernel
def warp(planes: np.ndarray, centres: np.ndarray, cos: float, sin: float, out: np.ndarray) -> None:
    """Turn and zoom each image about its (row, column) centre, by bilinear interpolation.

    A step along a row of `out` is (`sin`, `cos`) in `planes`. What lies outside becomes NaN.
    """
    n_images, n_planes, height, width = planes.shape
    n_rows, n_columns = out.shape[2:]
    for image in range(n_images):
        for plane in range(n_planes):
            source = planes[image, plane].reshape(-1)
            for row in range(n_rows):
                to, down, left = out[image, plane, row], row - (n_rows - 1) / 2, (1 - n_columns) / 2
                y0 = np.float32(centres[image, 0] + cos * down + sin * left)
                x0 = np.float32(centres[image, 1] - sin * down + cos * left)
                for column in range(n_columns):
                    y = y0 + np.float32(sin) * np.float32(column)
                    x = x0 + np.float32(cos) * np.float32(column)
                    if not (0 <= y < height - 1 and 0 <= x < width - 1):
                        to[column] = np.nan
                        continue
                    i, j = np.int32(y), np.int32(x)
                    at, below = np.uint32(i * width + j), np.uint32((i + 1) * width + j)
                    y, x = y - np.float32(i), x - np.float32(j)
                    upper = source[at] + x * (source[at + np.uint32(1)] - source[at])
                    lower = source[below] + x * (source[below + np.uint32(1)] - source[below])
                    to[column] = upper + y * (lower - upper)
