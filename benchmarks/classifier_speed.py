"""TextureClassifier against scikit-image's three-radius LBP features, on one core; and its growth.

Usage: python benchmarks/classifier_speed.py [predict] [fit] [growth]
"""

from timing import best_seconds, peak_megabytes  # isort: skip

import sys
import time
from functools import partial

import numpy as np
from peers import lbp

from tswt_sklearn import TextureClassifier
from tswt_sklearn.datasets import load_textures

# side, channels, training images, images in a call
WORKLOADS = [
    (200, 1, 50, 100),
    (200, 1, 50, 1),
    (200, 1, 650, 100),
    (200, 1, 650, 1),
    (200, 3, 50, 100),
    (16, 1, 50, 2000),
    (16, 1, 50, 1),
    (64, 1, 50, 500),
    (64, 1, 650, 500),
    (333, 1, 50, 20),
    (1024, 1, 6, 2),
]


def patches(n_images, side, n_channels=1):
    """Patches of the bundled textures, and their classes. Channels are dimmer copies."""
    plates = np.tile(load_textures().data, (1, 4, 4))
    y = np.arange(n_images) % 3
    corners = np.random.default_rng(n_images).integers(512, size=(n_images, 2))
    X = np.array(
        [plates[k, i : i + side, j : j + side] for k, (i, j) in zip(y, corners, strict=True)]
    )
    return (np.stack([X - X // 8 * k for k in range(n_channels)], 3) if n_channels > 1 else X), y


def lbp_seconds(side):
    """For one grey image."""
    return np.mean([best_seconds(partial(lbp, x), 0.05, 2) for x in patches(3, side)[0]])


def predict():
    print("predict: side, channels, trained on, images a call; ms an image; times as fast as LBP")
    for side, n_channels, n_train, n_images in WORKLOADS:
        model = TextureClassifier().fit(*patches(n_train, side, n_channels))
        images = list(patches(n_images, side, n_channels)[0])
        seconds = best_seconds(partial(model.predict, images)) / n_images
        ratio = lbp_seconds(side) / seconds
        print(f"{side:5} {n_channels} {n_train:4} {n_images:5} {1000 * seconds:8.3f} {ratio:6.1f}")


def fit():
    print("fit on 200²: images; seconds; seconds that LBP takes to describe them")
    for n_images in (50, 650):
        seconds = best_seconds(partial(TextureClassifier().fit, *patches(n_images, 200)), least=2)
        print(f"{n_images:5} {seconds:6.2f} {n_images * lbp_seconds(200):6.2f}")


def measure(title, function):
    start = time.perf_counter()
    megabytes = peak_megabytes(function)
    print(f"{title}: {time.perf_counter() - start:.1f} s, {megabytes:.0f} MB beyond the input")


def growth():
    model = TextureClassifier().fit(*patches(6, 256))
    huge = np.tile(load_textures().data[1], (20, 20))[:10_000, :10_000].copy()
    measure("predict on 10,000²", partial(model.predict, [huge]))
    for n_images in (25_000, 100_000):
        measure(f"fit on {n_images:,} of 32²", partial(model.fit, *patches(n_images, 32)))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("predict", "fit", "growth"):
        {"predict": predict, "fit": fit, "growth": growth}[part]()
