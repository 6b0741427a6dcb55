"""TextureClassifier against its peers: accuracy, calibration, and time for an image.

Usage: python benchmarks/accuracy.py DATA --cache FOLDER [--plot PNG]

DATA holds kth_tips/, brodatz/ (plates of 640²) and classes/{steel_strip,satellite,aerial}/.

The peers' features take about ten minutes. They are kept in the cache folder, so a run that was
stopped goes on where it was.
"""

from timing import best_seconds  # isort: skip

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from accuracy_tasks import TASKS, make_task
from peers import PEERS, head_predictions, over_angles

from tswt_sklearn import TextureClassifier

OURS = "TextureClassifier"
CHUNK = 50


def peer_features(peer, task, cache):
    parts = []
    for start in range(0, len(task.images), CHUNK):
        path = cache / f"{peer}-{task.pool}-{start}.npy"
        if not path.exists():
            np.save(path, [PEERS[peer](image) for image in task.images[start : start + CHUNK]])
        parts.append(np.load(path))
    features = np.concatenate(parts, dtype=float)
    return over_angles(features) if peer == "Kymatio" and task.rotation_invariant else features


def peer_accuracy(features, task):
    """The best of four heads. It is chosen on the test sets, which flatters the peer."""
    y = task.y
    scores = [
        [
            np.mean(labels == y[test])
            for labels in head_predictions(features[train], y[train], features[test])
        ]
        for train, test in task.splits
    ]
    return np.mean(scores, axis=0).max()


def calibration_error(confidence, is_right, n_bins=10):
    """The mean gap between confidence and accuracy, over bins of confidence."""
    bins = np.minimum(confidence * n_bins, n_bins - 1).astype(int)
    return np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins)


def our_scores(task):
    """Accuracy, and the mean over the splits of the calibration error."""
    scores, fitted = [], None
    for train, test in task.splits:
        if not np.array_equal(train, fitted):
            model = TextureClassifier(rotation_invariant=task.rotation_invariant or "auto")
            model, fitted = model.fit([task.images[i] for i in train], task.y[train]), train
        probabilities = model.predict_proba([task.images[i] for i in test])
        is_right = model.classes_[probabilities.argmax(1)] == task.y[test]
        scores.append((is_right.mean(), calibration_error(probabilities.max(1), is_right)))
    return np.mean(scores, axis=0)


def milliseconds(task, methods):
    """For a 200² image on one core: our labels, and the peers' features without a head."""
    train, test = task.splits[0]
    images = [task.images[i] for i in test if task.images[i].shape == (200, 200)][::7]
    times = {}
    for method in methods:
        if method == OURS:
            model = TextureClassifier().fit([task.images[i] for i in train], task.y[train])
            seconds = best_seconds(partial(model.predict, images)) / len(images)
        else:
            seconds = np.mean([best_seconds(partial(PEERS[method], x), 0) for x in images[::12]])
        times[method] = 1000 * seconds
    return times


def plot(times, accuracies, title, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
    for method, time in times.items():
        point = (time, 100 * accuracies[method])
        axes.scatter(*point, s=70, color="tab:red" if method == OURS else "tab:gray", zorder=3)
        label = f"{method}{' (pretrained)' * (method == 'DINOv2')}\n{point[1]:.1f}%, {time:.3g} ms"
        offset = (0, -30 if method == "LBP" else 9)
        axes.annotate(label, point, offset, textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="ms for a 200² image, one core", ylabel="% right", title=title)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.18, 0.25)
    axes.set_ylim(top=102)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, help="use only the first so many")
    parser.add_argument("--cache", type=Path, required=True, help="for the peers' features")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--methods", nargs="+", choices=[*PEERS, OURS], default=[*PEERS, OURS])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path, help="time the methods, and draw the kth5 task")
    arguments = parser.parse_args()
    cache = arguments.cache / f"seed-{arguments.seed}"
    cache.mkdir(parents=True, exist_ok=True)

    for name in arguments.tasks:
        task = make_task(name, arguments.data, arguments.seed)
        task = task._replace(splits=task.splits[: arguments.splits])
        print(task.title)
        accuracies = {}
        for method in arguments.methods:
            note = ""
            if method == OURS:
                accuracies[method], error = our_scores(task)
                note = f"  calibration error {100 * error:.1f} points"
            elif name == "paper":
                print(f"  {method:18} not measured: 11,000 images of 256²")
                continue
            else:
                accuracies[method] = peer_accuracy(peer_features(method, task, cache), task)
            print(f"  {method:18} {100 * accuracies[method]:6.2f}%{note}", flush=True)
        if arguments.plot and name == "kth5":
            times = milliseconds(task, arguments.methods)
            print("  ms an image:", ", ".join(f"{key} {ms:.3g}" for key, ms in times.items()))
            plot(times, accuracies, task.title, arguments.plot)


if __name__ == "__main__":
    main()
