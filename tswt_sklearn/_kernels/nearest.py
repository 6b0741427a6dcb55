"""The distance from each cell to the nearest stored one at about the same place."""

import numpy as np

from .compiler import kernel
from .vector import LANES, item, lane_min, load, minimum, multiply_add, splat

GROUP = 16  # Images are stored in multiples of this, which every vector width divides.


@kernel
def nearest_at_place(
    cells: np.ndarray, bank: np.ndarray, rows: np.ndarray, columns: np.ndarray, costs: np.ndarray
) -> np.ndarray:
    """Least squared distances of (h, w, d) `cells` to those of an (H, W, d, n_images) `bank`.

    Cell (i, j) is compared with the 3×3 cells around ``(rows[i], columns[j])`` of every image.
    `costs` are added to each image's distances, so infinity leaves an image out.
    """
    height, width, depth, n_images = bank.shape
    out = np.empty(cells.shape[:2], np.float32)
    step = depth * n_images
    for i in range(len(rows)):
        for j in range(len(columns)):
            best = splat(np.float32(np.inf))
            left, right = max(columns[j] - 1, 0), min(columns[j] + 1, width - 1)
            for row in range(max(rows[i] - 1, 0), min(rows[i] + 2, height)):
                for image in range(0, n_images, LANES):
                    a = b = c = load(costs, image)
                    for k in range(depth):
                        value = splat(item(cells, (i * len(columns) + j) * depth + k))
                        at = row * width * step + k * n_images + image
                        west = load(bank, at + left * step) - value
                        middle = load(bank, at + columns[j] * step) - value
                        east = load(bank, at + right * step) - value
                        a, b = multiply_add(west, west, a), multiply_add(middle, middle, b)
                        c = multiply_add(east, east, c)
                    best = minimum(minimum(best, a), minimum(b, c))
            out[i, j] = lane_min(best)
    return out
