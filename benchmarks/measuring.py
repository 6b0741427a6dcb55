"""TextureRegressor and TextureEmbedding beside DINOv2-small; and the speed of these and of regions.

Usage: python benchmarks/measuring.py {regression,clustering} DATA --cache FOLDER [--seed N]
       python benchmarks/measuring.py {speed,growth}

DATA holds brodatz/, kth_tips/, and classes/ with steel_strip/, satellite/ and aerial/: a subfolder
for each class. DINOv2's features take about ten minutes, and are kept in the cache folder.
"""

from timing import best_seconds  # isort: skip

import argparse
from functools import partial
from pathlib import Path

import measuring_tasks as tasks
import numpy as np
from accuracy_tasks import read_classes
from classifier_speed import measure, patches
from peers import dinov2
from scipy.spatial.distance import pdist
from skimage.feature import multiscale_basic_features
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import adjusted_rand_score, r2_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler, normalize, scale

from tswt_sklearn import (
    TextureEmbedding,
    TextureFeatures,
    TextureRegressor,
    dense_features,
    region_features,
)
from tswt_sklearn.datasets import load_textures

N_SPLITS = 10
N_KTH_SPLITS = 40  # Its R² varies by 0.025 from split to split.


def dinov2_features(images, path):
    if not path.exists():
        np.save(path, [dinov2(image) for image in images])
    return np.float64(np.load(path))


def tuned_ridge(train, y, test):
    """RBF kernel ridge, from nearly linear to narrow, tuned by cross-validation."""
    gammas = np.array([0.01, 0.1, 0.3, 1]) / pdist(train, "sqeuclidean").mean()
    grid = {"gamma": gammas, "alpha": np.geomspace(1e-5, 1, 6)}
    folds = KFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(
        KernelRidge(kernel="rbf"), grid, cv=folds, scoring="neg_mean_squared_error"
    )
    model = TransformedTargetRegressor(search, transformer=StandardScaler())
    return model.fit(train, y).predict(test)


def regression_tasks(data, seed):
    """Each task's title, its name in the cache, its images and targets, and its training sets."""
    rng = np.random.default_rng(seed)
    images, y, materials = tasks.kth_scales(data)
    classes = [np.flatnonzero(materials == name) for name in np.unique(materials)]
    chosen = [
        np.hstack([rng.choice(each, 10, False) for each in classes]) for _ in range(N_KTH_SPLITS)
    ]
    yield "KTH-TIPS scale step, 100", "kth_tips", images, y, chosen
    for name in tasks.MAKERS:
        images, y = tasks.synthetic(name, data, 150, seed)
        for n_train in (20, 100):
            chosen = [rng.choice(len(y), n_train, False) for _ in range(N_SPLITS)]
            yield f"{name}, {n_train}", f"{name}-{seed}", images, y, chosen


def regression(data, cache, seed):
    print(f"{'R², task and training images':32}    ours  DINOv2")
    for title, name, images, y, trains in regression_tasks(data, seed):
        features, scores = dinov2_features(images, cache / f"{name}.npy"), []
        for train in trains:
            test = np.setdiff1d(np.arange(len(y)), train)
            model = TextureRegressor().fit([images[at] for at in train], y[train])
            found = [model.predict([images[at] for at in test])]
            found += [tuned_ridge(x[train], y[train], x[test]) for x in (features, scale(features))]
            scores.append([r2_score(y[test], each) for each in found])
        ours, *peers = np.mean(scores, axis=0)
        print(f"{title:32}{ours:8.3f}{max(peers):8.3f}", flush=True)


def likeness(vectors, y, seed):
    """The adjusted Rand index of k-means, and how often an image's nearest is of its class."""
    runs = (KMeans(len(set(y)), n_init=10, random_state=seed + run) for run in range(5))
    index = np.mean([adjusted_rand_score(y, run.fit_predict(vectors)) for run in runs])
    nearest = NearestNeighbors(n_neighbors=1).fit(vectors).kneighbors()[1][:, 0]
    return index, np.mean(y[nearest] == y)


def clustering(data, cache, seed):
    print("Adjusted Rand index and nearest neighbour: ours; standardised TextureFeatures; DINOv2")
    for folder in ("kth_tips", "classes/steel_strip", "classes/satellite", "classes/aerial"):
        images, y = read_classes(data / folder)
        features = dinov2_features(images, cache / f"{Path(folder).name}.npy")
        forms = (features, normalize(features), normalize(scale(features)))
        scores = [
            likeness(TextureEmbedding().fit_transform(images), y, seed),
            likeness(scale(TextureFeatures().fit_transform(images)), y, seed),
            np.max([likeness(form, y, seed) for form in forms], axis=0),
        ]
        print(f"{folder:22}", *(f"{a:8.3f}{b:6.3f}" for a, b in scores), flush=True)


def speed():
    peer = best_seconds(partial(dinov2, patches(1, 200)[0][0]), 1)
    print(f"DINOv2 takes {1000 * peer:.0f} ms an image. Ours in ms an image, and times as fast:")
    for side, n_channels, n_images in ((200, 1, 100), (200, 3, 100), (64, 1, 1000)):
        X = patches(n_images, side, n_channels)[0]
        y = X.reshape(n_images, -1).std(axis=1)
        for model, method in ((TextureRegressor(), "predict"), (TextureEmbedding(), "transform")):
            calls = {"fit": partial(model.fit, X, y), method: partial(getattr(model, method), X)}
            for name, call in calls.items():
                seconds = best_seconds(call, least=2) / n_images
                title = f"{model!r}.{name}, {X.shape}"
                print(f"{title:56}{1000 * seconds:7.2f}{peer / seconds:6.0f}")

    image = np.tile(load_textures().data[1], (4, 4))
    whole = best_seconds(partial(TextureFeatures().fit_transform, [image]))
    print(f"TextureFeatures of 2048²: {whole:.2f} s")
    for side in (1024, 64, 16):
        blocks = np.arange(2048) // side
        labels = 1 + blocks[:, None] * 2048 + blocks
        seconds = best_seconds(partial(region_features, image, labels))
        print(f"region_features of {(2048 // side) ** 2:,} regions in it: {seconds:.2f} s")
    for function in (dense_features, partial(multiscale_basic_features, workers=1)):
        call = partial(function, image[:512, :512])
        print(f"{call.func.__name__}, {call().shape}: {best_seconds(call):.2f} s")


def growth():
    for n_images in (10_000, 100_000):
        X = patches(n_images, 32)[0]
        y = X[:, :8].std(axis=(1, 2))
        measure(f"regressor on {n_images:,} of 32²", partial(TextureRegressor().fit, X, y))
        measure(f"embedding of {n_images:,} of 32²", partial(TextureEmbedding().fit_transform, X))
    huge = np.tile(load_textures().data[1], (20, 20))[:10_000, :10_000].copy()
    blocks = np.arange(10_000, dtype=np.uint16) // 100
    labels = 1 + 100 * blocks[:, None] + blocks
    measure("10,000 regions in 10,000²", partial(region_features, huge, labels))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", choices=["regression", "clustering", "speed", "growth"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    part, data, cache, seed = vars(parser.parse_args()).values()
    if part in ("speed", "growth"):
        globals()[part]()
    elif data and cache:
        cache.mkdir(parents=True, exist_ok=True)
        globals()[part](data, cache, seed)
    else:
        parser.error(f"{part} needs DATA and --cache.")
