"""Three of our kernels beside scipy.ndimage, on shapes that the estimators give them."""

from timing import best_seconds  # isort: skip

import numpy as np
from scipy import ndimage

from tswt_sklearn._kernels.filters import convolve, enlarge
from tswt_sklearn._kernels.texture_planes import warp

maps = np.random.default_rng(0).random((4, 512, 512), np.float32)
cells, taps = maps[:, :128, :128].copy(), np.float32([1, 4, 6, 4, 1]) / 16
image, turned = maps[:1, None, :200, :200].copy(), np.empty((1, 1, 200, 200), np.float32)
PAIRS = {
    "convolve": (
        lambda: convolve(maps, taps),
        lambda: ndimage.correlate1d(ndimage.correlate1d(maps, taps, 1), taps, 2),
    ),
    "enlarge": (
        lambda: enlarge(cells, 4),
        lambda: [ndimage.zoom(each, 4, order=1, mode="nearest", grid_mode=True) for each in cells],
    ),
    "warp": (
        lambda: warp(image, np.array([[99.5, 99.5]]), 0.8, 0.6, turned),
        lambda: ndimage.affine_transform(
            image[0, 0], [[0.8, 0.6], [-0.6, 0.8]], (-40, 80), order=1
        ),
    ),
}

for name, (ours, scipy) in PAIRS.items():
    print(f"{name:10}{best_seconds(scipy) / best_seconds(ours):5.1f} times SciPy's speed")
