"""Images with a number to predict, all from one seed."""

import re
from pathlib import Path

import numpy as np
from accuracy_tasks import read_classes
from scipy.ndimage import affine_transform, gaussian_filter
from scipy.spatial import KDTree

from tswt_sklearn.datasets import load_folder, read_image

SIDE = 128


def photograph(scene, rng):
    """A scene from 0 to 1, with the focus, lighting and noise of one exposure."""
    scene = gaussian_filter(scene, rng.uniform(0.5, 1.2))
    light = rng.uniform(0.6, 1) + np.linspace(-1, 1, SIDE) * rng.uniform(-0.1, 0.1)
    noisy = scene * light + rng.normal(rng.uniform(0, 0.1), rng.uniform(0.01, 0.05), scene.shape)
    return as_bytes(255 * noisy)


def as_bytes(image):
    return image.round().clip(0, 255).astype(np.uint8)


def patch(plates, rng, zoom=1.0):
    """A part of any plate, magnified."""
    plate = np.float32(plates[rng.integers(len(plates))])
    corner = rng.uniform(0, len(plate) - SIDE / zoom - 1, 2).round()
    return affine_transform(plate, np.eye(2) / zoom, corner, (SIDE, SIDE), order=1)


def blur(plates, rng):
    sigma = rng.uniform(0.3, 3)
    return as_bytes(
        gaussian_filter(patch(plates, rng), sigma) + rng.normal(0, 2, (SIDE,) * 2)
    ), sigma


def noise(plates, rng):
    deviation = rng.uniform(0, 25)
    return as_bytes(patch(plates, rng) + rng.normal(0, deviation, (SIDE, SIDE))), deviation


def zoom(plates, rng):
    factor = 2 ** rng.uniform(-1, 1)
    return as_bytes(patch(plates[::7], rng, factor)), factor


def grain_size(_, rng):
    """Voronoi grains with dark boundaries. The target is in metres, at a micron a pixel."""
    size = 2 ** rng.uniform(2.5, 5)
    seeds = rng.uniform(-SIDE / 2, 1.5 * SIDE, (int(4 * SIDE**2 / size**2), 2))
    distances, nearest = KDTree(seeds).query(np.indices((SIDE, SIDE)).transpose(1, 2, 0), 2)
    shades = rng.uniform(0.5, 0.9, len(seeds))[nearest[..., 0]]
    return photograph(shades * np.where(np.diff(distances)[..., 0] < 1.2, 0.4, 1), rng), size * 1e-6


def area_fraction(_, rng):
    field = gaussian_filter(rng.normal(size=(SIDE, SIDE)), rng.uniform(1.5, 5))
    share = rng.uniform(0.05, 0.7)
    return photograph(np.where(field < np.quantile(field, share), 0.3, 0.8), rng), share


def roughness(_, rng):
    """The Hurst exponent of a fractal surface, lit from one side."""
    exponent, frequencies = rng.uniform(0.1, 0.9), np.fft.fftfreq(2 * SIDE)
    gains = np.hypot(frequencies[:, None], frequencies).clip(1 / SIDE) ** -(exponent + 1)
    heights = np.fft.ifft2(np.fft.fft2(rng.normal(size=gains.shape)) * gains).real
    slopes = np.diff(heights)[:SIDE, :SIDE]
    return photograph(0.5 + 0.15 * slopes / slopes.std(), rng), exponent


MAKERS = {each.__name__: each for each in (blur, noise, zoom, grain_size, area_fraction, roughness)}


def synthetic(name, data, n_images, seed):
    plates, rng = read_classes(Path(data, "brodatz"))[0], np.random.default_rng(seed)
    images, y = zip(*(MAKERS[name](plates, rng) for _ in range(n_images)), strict=True)
    return list(images), np.array(y)


def kth_scales(data):
    """The images, their scale steps, and their materials."""
    paths, materials = load_folder(Path(data, "kth_tips"), return_X_y=True)
    steps = [int(re.search(r"scale_(\d)", str(path))[1]) for path in paths]
    return [read_image(path) for path in paths], np.array(steps, float), np.asarray(materials)
