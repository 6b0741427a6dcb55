"""TextureSegmenter on real pictures, beside a random forest and DINOv2.

python benchmarks/micrographs.py accuracy TASKS [--no-peers]
python benchmarks/micrographs.py speed TASKS
python benchmarks/micrographs.py cracks COMMUTATOR

TASKS has a folder for each task, with train/ and test/, and in those images/, labels/ (from 1) and
strokes/ (0 for unlabelled). COMMUTATOR is KolektorSDD in MVTec's layout.
"""

from timing import best_seconds  # isort: skip

import argparse
from functools import cache, partial
from pathlib import Path

import numpy as np
from accuracy import calibration_error
from PIL import Image
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from tswt_sklearn import TextureSegmenter

SIGMAS = (0, 1, 2, 4, 8)
N_PIXELS = 20_000


def read_all(folder):
    return [np.asarray(Image.open(path)) for path in sorted(folder.iterdir())]


def filters(image):
    bands = np.atleast_3d(np.float32(image) / 255)
    return multiscale_basic_features(bands, channel_axis=-1, sigma_min=0.7, sigma_max=16, workers=1)


@cache
def _dinov2():
    from transformers import AutoModel

    return AutoModel.from_pretrained("facebook/dinov2-small").eval()


def tokens(image):
    """DINOv2-small's patch tokens as (rows, columns, 384), at nearly the image's own size."""
    import torch

    height, width = (round(side / 14) for side in image.shape[:2])
    picture = Image.fromarray(image).convert("RGB").resize((14 * width, 14 * height))
    rgb = (np.float32(picture) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.inference_mode():
        found = _dinov2()(torch.from_numpy(np.float32(rgb)).permute(2, 0, 1)[None])
    return found.last_hidden_state[0, 1:].reshape(height, width, -1).numpy()


def with_tokens(features, images, n_train):
    """The filters, and 64 principal components of the tokens."""
    grids = [tokens(image) for image in images]
    pca = PCA(64, random_state=0).fit(np.vstack([np.vstack(grid) for grid in grids[:n_train]]))
    for maps, grid in zip(features, grids, strict=True):
        planes = pca.transform(np.vstack(grid)).T.reshape(-1, *grid.shape[:2])
        size = maps.shape[1::-1]
        wide = [Image.fromarray(np.float32(p)).resize(size, Image.BILINEAR) for p in planes]
        yield np.dstack([maps, *wide])


def fit_peer(model, features, marks):
    rng, n_marked = np.random.default_rng(0), sum(map(np.count_nonzero, marks))
    chosen = [(each > 0) & (rng.random(each.shape) < N_PIXELS / n_marked) for each in marks]
    rows, y = (
        [a[where] for a, where in zip(part, chosen, strict=False)] for part in (features, marks)
    )
    return model.fit(np.concatenate(rows), np.concatenate(y))


def forest():
    return RandomForestClassifier(50, max_depth=12, random_state=0)


def peer_probabilities(model, features):
    return model.predict_proba(np.vstack(features)).reshape(*features.shape[:2], -1)


def class_ious(maps, truths):
    """In per cent, with the pixels of all images pooled."""
    found, wanted = (np.concatenate([each.ravel() for each in part]) for part in (maps, truths))
    pairs = [(found == label, wanted == label) for label in np.unique(wanted)]
    return np.array([100 * np.sum(a & b) / np.sum(a | b) for a, b in pairs])


def peer_score(model, features, marks, truths):
    """With the blur that scores best on the test set, which flatters the peer."""
    fit_peer(model, features, marks)
    maps = [np.float32(peer_probabilities(model, each)) for each in features[len(marks) :]]
    blurred = ([ndimage.gaussian_filter(p, (s, s, 0)).argmax(2) + 1 for p in maps] for s in SIGMAS)
    return max(class_ious(each, truths).mean() for each in blurred)


def tasks(folder):
    for task in sorted(folder.iterdir()):
        parts = "train/images", "train/strokes", "train/labels", "test/images", "test/labels"
        yield task.name, *(read_all(task / part) for part in parts)


def accuracy(options):
    print("Mean IoU from strokes / from masks; then our calibration error from masks")
    table = {}
    for name, images, strokes, masks, test_images, truths in tasks(options.folder):
        models = [TextureSegmenter().fit(images, marks) for marks in (strokes, masks)]
        row = {"ours": [class_ious(model.predict(test_images), truths).mean() for model in models]}
        ours = np.vstack([np.vstack(each) for each in models[1].predict_proba(test_images)])
        is_right = ours.argmax(axis=1) + 1 == np.concatenate([each.ravel() for each in truths])
        if options.peers:
            plain = [filters(image) for image in images + test_images]
            deep = list(with_tokens(plain, images + test_images, len(images)))
            for peer, model, features in (
                ("forest", forest(), plain),
                ("DINOv2", HistGradientBoostingClassifier(random_state=0), deep),
            ):
                row[peer] = [peer_score(model, features, each, truths) for each in (strokes, masks)]
        table[name] = row
        print_row(name, row, f"{100 * calibration_error(ours.max(axis=1), is_right):.1f}")
    print_row("mean", {key: np.mean([each[key] for each in table.values()], 0) for key in row}, "")


def print_row(name, row, note):
    cells = (f"{key} {strokes:.1f} / {masks:.1f}" for key, (strokes, masks) in row.items())
    print(f"{name:12}", *cells, note, sep="   ", flush=True)


def speed(options):
    print("On one core: our seconds, and times the forest's speed. Its blur is not counted")
    for name, images, strokes, masks, test_images, _ in tasks(options.folder):
        features = []
        describing = best_seconds(lambda: features.extend(map(filters, images)), 0, 1)
        cells = []
        for kind, marks in (("strokes", strokes), ("masks", masks)):
            ours, peer = TextureSegmenter(), forest()
            fit = best_seconds(partial(ours.fit, images, marks), 0, 2)
            peer_fit = describing + best_seconds(partial(fit_peer, peer, features, marks), 0, 1)
            predict = best_seconds(partial(ours.predict, test_images[:1]))
            peer_predict = best_seconds(
                lambda: peer_probabilities(peer, filters(test_images[0])), 0, 1
            )
            cells.append(
                f"{kind}: fit {fit:.2f} {peer_fit / fit:4.1f}×, "
                f"predict {predict:.3f} {peer_predict / predict:4.1f}×"
            )
        print(f"{name:12}", *cells, sep="   ", flush=True)


def cracks(options):
    images = read_all(options.folder / "test" / "crack")
    masks = [mask > 0 for mask in read_all(options.folder / "ground_truth" / "crack")]
    for n_train in (3, 10):
        model = TextureSegmenter(zero_is_class=True).fit(images[:n_train], masks[:n_train])
        maps = model.predict(images[-25:])
        ratio = sum(map(np.sum, maps)) / sum(map(np.sum, masks[-25:]))
        iou = class_ious(maps, masks[-25:])[1]
        print(f"From {n_train} masks: the crack's IoU is {iou:.1f}, at {ratio:.2f} times its area")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = {run.__name__: run for run in (accuracy, speed, cracks)}
    parser.add_argument("command", choices=commands)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    arguments = parser.parse_args()
    commands[arguments.command](arguments)
