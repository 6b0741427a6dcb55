"""The tasks of the accuracy table: images, labels and splits, all from one seed."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import affine_transform

from tswt_sklearn.datasets import load_folder, read_image, train_test_patches

N_SPLITS = 10


class Task(NamedTuple):
    title: str
    pool: str  # Tasks with one pool share their images, and so the peers' features.
    images: list
    y: np.ndarray
    splits: list  # (training indices, test indices)
    rotation_invariant: bool = False


def read_classes(folder):
    paths, names = load_folder(folder, return_X_y=True)
    return [read_image(path) for path in paths], np.asarray(names)


def few_shot(title, pool, images, y, n_train, rng):
    splits = []
    for _ in range(N_SPLITS):
        chosen = [rng.choice(np.flatnonzero(y == name), n_train, False) for name in np.unique(y)]
        train = np.concatenate(chosen)
        splits.append((train, np.setdiff1d(np.arange(len(y)), train)))
    return Task(title, pool, images, y, splits)


def tiles(plate, side=128):
    starts = range(0, len(plate) - side + 1, side)
    return [plate[top : top + side, left : left + side] for top in starts for left in starts]


def turned_tile(plate, rng, side=128):
    """A tile at a random angle, wholly inside the bottom half."""
    angle, reach = rng.uniform(0, 2 * np.pi), side / np.sqrt(2) + 1
    matrix = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    centre = rng.uniform((len(plate) / 2 + reach, reach), len(plate) - reach)
    offset = centre - matrix @ np.full(2, (side - 1) / 2)
    return affine_transform(plate, matrix, offset, (side, side), order=1)


def rotated(plates, names, rng):
    """The top half has just 10 tiles to train on. Each split tests 10 of 30 turned ones."""
    images = []
    for plate in plates:
        images += tiles(plate)[:10] + [turned_tile(plate, rng) for _ in range(30)]
    upright, turned = np.hsplit(np.arange(len(images)).reshape(-1, 40), [10])
    splits = [
        (upright.ravel(), rng.permuted(turned, axis=1)[:, :10].ravel()) for _ in range(N_SPLITS)
    ]
    title = "Brodatz, trained upright, tested at random angles"
    return Task(title, "turned", images, names.repeat(40), splits, rotation_invariant=True)


def paper(plates, names, rng):
    """25 plates a split; 100 patches of 256² from the top half, and 100 from the bottom."""
    centres = [plate[64:576, 64:576] for plate in plates]
    top, bottom, y, _ = train_test_patches(
        centres, names, size=256, n_patches=100, random_state=int(rng.integers(1 << 31))
    )
    splits = []
    for _ in range(N_SPLITS):
        train = np.flatnonzero(np.isin(y, rng.choice(names, 25, replace=False)))
        splits.append((train, train + len(y)))
    return Task(
        "the paper's experiment, no overlap", "paper", [*top, *bottom], np.tile(y, 2), splits
    )


def make_task(name, data, seed):
    """`data` is the folder that holds kth_tips, brodatz and classes."""
    rng = np.random.default_rng([seed, TASKS.index(name)])
    if name in FOLDERS:
        images, y = read_classes(data / "classes" / name)
        return few_shot(f"{FOLDERS[name]}, 5 images a class", name, images, y, 5, rng)
    if name.startswith("kth"):
        n_train = int(name.removeprefix("kth"))
        title = f"KTH-TIPS, {n_train} images a class"
        return few_shot(title, "kth", *read_classes(data / "kth_tips"), n_train, rng)
    plates, names = read_classes(data / "brodatz")
    if name == "tiles":
        images = [tile for plate in plates for tile in tiles(plate)]
        title = "Brodatz in tiles of 128², 3 a class"
        return few_shot(title, "tiles", images, names.repeat(25), 3, rng)
    return {"rotated": rotated, "paper": paper}[name](plates, names, rng)


FOLDERS = {"steel_strip": "X-SDD", "satellite": "EuroSAT", "aerial": "UC Merced"}
TASKS = ("kth5", "kth40", "tiles", "rotated", "paper", *FOLDERS)
