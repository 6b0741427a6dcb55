"""The figures of docs/evaluation.md.

python benchmarks/evaluation.py leaks FOLDER...   accuracy by image, by default and by labels.csv
python benchmarks/evaluation.py links FOLDER...   the share of altered copies that are linked
python benchmarks/evaluation.py speed             find_repeats against TextureFeatures, on one core
"""

import io
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageOps
from sklearn.model_selection import StratifiedKFold

from tswt_sklearn import TextureClassifier, TextureFeatures
from tswt_sklearn._utils.text import format_table
from tswt_sklearn.classifier import held_out_probabilities
from tswt_sklearn.datasets import find_images, find_repeats, load_folder
from tswt_sklearn.evaluation import compare_methods

N_SEEDS = 3
N_ORIGINALS = 300


def leaks(folder):
    X, y = load_folder(folder, return_X_y=True)

    def by_image(seed):
        splits = list(StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y))
        probabilities = held_out_probabilities(TextureClassifier(), X, y, splits)
        return np.mean(np.unique(y)[probabilities.argmax(axis=1)] == y)

    def grouped(source, seed):
        found = load_folder(source)
        options = {"groups": found.groups, "methods": ["texture"], "random_state": seed}
        return compare_methods(found.data, found.target, **options).accuracy["texture"]

    def mean(score):
        return f"{np.mean([score(seed) for seed in range(N_SEEDS)]):.1%}"

    sheet = Path(folder) / "labels.csv"
    return {
        "images": len(y),
        "groups": find_repeats(X).max() + 1,
        "by image": mean(by_image),
        "default": mean(lambda seed: grouped(folder, seed)),
        "by the sheet": mean(lambda seed: grouped(sheet, seed)) if sheet.exists() else "",
    }


def as_jpeg(picture, quality):
    picture.save(content := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(content)


ALTERATIONS = {
    "JPEG 75": lambda x: as_jpeg(x, 75),
    "JPEG 30": lambda x: as_jpeg(x, 30),
    "half size": lambda x: ImageOps.scale(x, 0.5),
    "flipped, turned": lambda x: x.transpose(Image.Transpose.TRANSPOSE),
    "dimmed to 40%": lambda x: ImageEnhance.Brightness(x).enhance(0.4),
    "5% cut off": lambda x: x.crop((x.width // 20, x.height // 20, *x.size)),
}


def links(folder):
    paths = find_images(folder)
    originals = [
        Image.open(path).convert("RGB") for path in paths[:: -(-len(paths) // N_ORIGINALS)]
    ]
    shares = {}
    for name, alter in ALTERATIONS.items():
        first, second = find_repeats([*originals, *map(alter, originals)]).reshape(2, -1)
        shares[name] = f"{np.mean(first == second):.0%}"
    return shares


def speed(case):
    n_images, side = case
    rng = np.random.default_rng(0)
    X = rng.integers(0, 200, (n_images, side, side), np.uint8)
    n_copies = n_images // 10
    X[-n_copies:] = X[:n_copies, ::-1] + rng.integers(0, 56, (n_copies, side, side), np.uint8)
    features = TextureFeatures().fit(X[:2])
    times = []
    for function, images in ((features.transform, X[:5000]), (find_repeats, X)):
        function(X[:2])
        start = time.perf_counter()
        groups = function(images)
        times.append((time.perf_counter() - start) / len(images) * 1e6)
    linked = np.sum(groups[:n_copies] == groups[-n_copies:])
    return {
        "µs an image": f"{times[1]:.0f}",
        "of describing": f"{times[1] / times[0]:.2f}",
        "copies linked": f"{linked / n_copies:.1%}",
        "false links": n_images - linked - (groups.max() + 1),
    }


if __name__ == "__main__":
    job, *folders = sys.argv[1:]
    sizes = [(1000, 256), (1000, 128), (1000, 64), (10_000, 64), (100_000, 64), (10_000, 32)]
    cases = {Path(x).name: x for x in folders} or {f"{n:,} of {s}²": (n, s) for n, s in sizes}
    function = {"leaks": leaks, "links": links, "speed": speed}[job]
    results = {name: function(case) for name, case in cases.items()}
    header = ["", *next(iter(results.values()))]
    print(format_table([header, *([name, *row.values()] for name, row in results.items())]))
