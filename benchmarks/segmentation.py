"""TextureSegmenter beside scikit-image's recipe and local LBP histograms.

python benchmarks/segmentation.py outex OUTEX      # 000.png, ... and regions.png
python benchmarks/segmentation.py brodatz BRODATZ  # D1.gif, ...
python benchmarks/segmentation.py speed OUTEX
python benchmarks/segmentation.py size
"""

from timing import best_seconds, peak_megabytes  # isort: skip

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data, feature, future
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier

from tswt_sklearn import TextureSegmenter
from tswt_sklearn.datasets import make_mosaic

CENTRES = ((72, 332), (181, 72), (330, 441), (440, 177), (256, 256))
SIGMAS = (0, 5, 10, 20, 30, 45)
LAYOUTS = {
    "5 curved regions, 512², 64² marks": (5, {"mark_size": 64}),
    "24 regions of 6 textures, 512², 40² marks": (6, {"n_regions": 24, "mark_size": 40}),
    "5 regions, 512², strokes of 1×96": (5, {"mark_size": 96}),
    "3 regions, 160², 24² marks": (3, {"shape": (160, 160), "mark_size": 24}),
    "2 regions, 64², 14² marks": (2, {"shape": (64, 64), "mark_size": 14}),
}


def ours(image, marks):
    return TextureSegmenter().fit([image], [marks]).predict([image])[0]


def fit_recipe(image, marks):
    """As in scikit-image's example of trainable segmentation."""
    features = feature.multiscale_basic_features(image, edges=False, sigma_min=1, sigma_max=16)
    forest = RandomForestClassifier(50, max_depth=10, max_samples=0.05, random_state=0)
    if np.count_nonzero(marks) < 2000:  # A twentieth of so few would starve its trees.
        forest.set_params(max_samples=None)
    return features, future.fit_segmenter(marks, features, forest)


def recipe(image, marks):
    return future.predict_segmenter(*fit_recipe(image, marks))


def fit_lbp(image, marks):
    """Roots of uniform LBP histograms at three radii, with tone and contrast; shrinkage LDA."""
    mean = partial(ndimage.uniform_filter, size=15)
    grey = image.astype(np.float32)
    maps = [mean(grey), np.sqrt(np.abs(mean(grey**2) - mean(grey) ** 2))]
    for radius, method, n_codes in (
        (1, "nri_uniform", 59),
        (2, "nri_uniform", 59),
        (4, "uniform", 10),
    ):
        codes = feature.local_binary_pattern(image, 8, radius, method).astype(np.uint8)
        maps += [np.sqrt(np.abs(mean(np.float32(codes == code)))) for code in range(n_codes)]
    features = np.stack(maps, axis=-1)
    n_classes = marks.max()
    priors = np.full(n_classes, 1 / n_classes)
    model = LinearDiscriminantAnalysis("lsqr", shrinkage="auto", priors=priors)
    return features, model.fit(features[marks > 0].astype(float), marks[marks > 0])


def smoothed_maps(fit, image, marks, sigmas=SIGMAS):
    features, model = fit(image, marks)
    chances = model.predict_proba(features.reshape(image.size, -1)).reshape(*image.shape, -1)
    return [ndimage.gaussian_filter(chances, (s, s, 0)).argmax(axis=2) + 1 for s in sigmas]


def compare(title, tasks, with_peers):
    """Accuracy outside the marks. Each peer gets the smoothing that suits these tasks best."""
    methods = {"TextureSegmenter": lambda image, marks: [ours(image, marks)]}
    if with_peers:
        methods["scikit-image's recipe"] = partial(smoothed_maps, fit_recipe)
        methods["local LBP"] = partial(smoothed_maps, fit_lbp)
    print(f"{title}: {len(tasks)} mosaics")
    for name, method in methods.items():
        scores = 100 * np.array(
            [
                [np.mean((labels == truth)[marks == 0]) for labels in method(image, marks)]
                for image, marks, truth in tasks
            ]
        )
        best = scores.mean(axis=0).argmax()
        note = f", at sigma {SIGMAS[best]}; unsmoothed {scores[:, 0].mean():.1f}%"
        note *= scores.shape[1] > 1
        print(f"  {name:24}{scores[:, best].mean():.1f}%, worst {scores[:, best].min():.1f}%{note}")


def read(path):
    return np.asarray(Image.open(path).convert("L"))


def outex_tasks(folder):
    regions = read(folder / "regions.png")
    truth = np.searchsorted(np.unique(regions), regions) + 1
    marks = np.zeros_like(truth)
    for row, column in CENTRES:
        marks[row - 32 : row + 32, column - 32 : column + 32] = truth[row, column]
    return [(read(path), marks, truth) for path in sorted(folder.glob("[0-9]*.png"))]


def outex(options):
    tasks = outex_tasks(options.folder)
    compare("Outex", tasks, options.peers)
    compare("Outex, every second one, from the second", tasks[1::2], with_peers=False)


def brodatz(options):
    plates = [read(path) for path in sorted(options.folder.glob("*.gif"))]
    rng = np.random.RandomState(options.seed)
    for title, (n_textures, layout) in LAYOUTS.items():
        tasks = []
        for _ in range(10):
            textures = [plates[at] for at in rng.choice(len(plates), n_textures, replace=False)]
            mosaic = make_mosaic(textures, random_state=rng, **layout)
            if "strokes" in title:
                for label in range(1, n_textures + 1):
                    rows, columns = np.nonzero(mosaic.marks == label)
                    is_off = rows != rows[len(rows) // 2]
                    mosaic.marks[rows[is_off], columns[is_off]] = 0
            tasks.append((mosaic.image, mosaic.marks, mosaic.labels))
        compare(title, tasks, options.peers)


def speed(options):
    methods = {
        "TextureSegmenter": ours,
        "scikit-image's recipe": recipe,
        "local LBP": partial(smoothed_maps, fit_lbp, sigmas=[10]),
    }
    tasks = outex_tasks(options.folder)[:4]
    # In turns, so that a slow spell of the machine meets every method.
    rounds = [
        [
            [best_seconds(partial(method, *task[:2]), 0, 1) for method in methods.values()]
            for task in tasks
        ]
        for _ in range(6)
    ]
    times = dict(zip(methods, np.min(rounds, axis=0).mean(axis=0), strict=True))
    print("Fit and predict on one mosaic, on one core")
    for name, seconds in times.items():
        print(f"  {name:24}{1000 * seconds:6.0f} ms{seconds / times['TextureSegmenter']:6.1f}×")


def tiled_memmap(path, tile, side):
    out = np.lib.format.open_memmap(path, "w+", np.uint8, (1, side, side))
    strip = np.tile(tile, -(-side // len(tile)))[:, :side]
    for top in range(0, side, len(tile)):
        out[0, top : top + len(tile)] = strip[: side - top]
    return np.load(path, "r")


def size(options):
    mosaic = make_mosaic([data.brick(), data.grass(), data.gravel()], n_regions=6, random_state=0)
    if options.thin:  # A fourth class, which only the model for pixels can follow.
        mosaic.image[::37], mosaic.labels[::37], mosaic.marks[37] = 255, 4, 4
    ours(mosaic.image, mosaic.marks)
    for side in options.sides:
        with tempfile.TemporaryDirectory() as folder:
            image, sparse, dense = (
                tiled_memmap(f"{folder}/{name}.npy", mosaic[name], side)
                for name in ("image", "marks", "labels")
            )
            model = TextureSegmenter(n_jobs=options.n_jobs)
            steps = {
                "fit, all pixels marked": (partial(model.fit, image, dense), 0),
                "fit, 3 squares in each 512²": (partial(model.fit, image, sparse), 0),
                "predict": (partial(model.predict, image), image.size / 1e6),
            }
            print(f"{side}² uint8 memmap, n_jobs={options.n_jobs}")
            for name, (step, output) in steps.items():
                seconds = best_seconds(step, budget=0, least=1)
                print(
                    f"  {name:30}{seconds:6.2f} s{1e9 * seconds / image.size:6.0f} ns a pixel"
                    f"{peak_megabytes(step) - output:6.0f} MB beyond input and output"
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    for run in (outex, brodatz, speed, size):
        command = commands.add_parser(run.__name__)
        command.set_defaults(run=run)
        if run is size:
            command.add_argument("--sides", type=int, nargs="+", default=[2500, 5000, 10_000])
            command.add_argument("--thin", action="store_true")
            command.add_argument("--n-jobs", type=int, default=1)
        else:
            command.add_argument("folder", type=Path)
        if run in (outex, brodatz):
            command.add_argument("--no-peers", dest="peers", action="store_false")
        if run is brodatz:
            command.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    arguments.run(arguments)
