"""TextureClassifier on images that are blemished, altered, or of no class that it knows.

Usage: python benchmarks/robustness.py FOLDER [--train 30] [--test 200] [--seed 0] [--unseen 3]

FOLDER has a subfolder of 8-bit images for each class. The training images stay clean.
"""

import timing  # noqa: F401  # isort: skip

import argparse
import io

import numpy as np
from accuracy_tasks import read_classes
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from tswt_sklearn import TextureClassifier


def drawn(method, *arguments, **style):
    """Draws on a copy. Each argument is a function of the width, the height and a generator."""

    def change(image, rng):
        image = image.copy()
        getattr(ImageDraw.Draw(image), method)(*(a(*image.size, rng) for a in arguments), **style)
        return image

    return change


def dead_lines(image, rng):
    pixels = np.array(image)
    pixels[rng.integers(image.height)] = pixels[:, rng.integers(image.width)] = 0
    return pixels


def dust(image, rng):
    rows, columns = np.ogrid[: image.height, : image.width]
    pixels = np.float32(image).T
    for column, row in rng.integers(image.size, size=(4, 2)):
        cover = rng.uniform(2, 4) - np.hypot(rows - row, columns - column)
        pixels *= 1 - 0.8 * cover.clip(0, 1).T
    return pixels.T


def bordered(left, top, colour):
    def change(image, _):
        border = (left, top or image.height // 8)
        return ImageOps.expand(ImageOps.crop(image, border), border, colour)

    return change


def jpeg(image, quality):
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


text = drawn("text", lambda *_: (3, 3), lambda *_: "12:47 x500", fill="white")
CHANGES = {
    "clean": lambda image, _: image,
    "a hot pixel": drawn("point", lambda w, h, r: tuple(r.integers((w, h))), fill="white"),
    "a dead row and column": dead_lines,
    "four specks of dust": dust,
    "a black frame 1 pixel wide": bordered(1, 1, "black"),
    "a letterbox": bordered(0, 0, "black"),
    "a 41×3 scale bar": drawn("rectangle", lambda w, h, _: (6, h - 10, 46, h - 8), fill="white"),
    "burnt-in text": text,
    "that text, saved as JPEG": lambda image, rng: jpeg(text(image, rng), 90),
    "a hair": drawn("line", lambda w, h, r: (0, r.integers(h), w, r.integers(h)), fill="#222"),
    "a ring drawn on it": drawn("ellipse", lambda w, h, _: (9, 9, w // 2, h // 2), outline="white"),
    "Gaussian blur of 1 pixel": lambda image, _: image.filter(ImageFilter.GaussianBlur(1)),
    "noise of 5 grey levels": lambda image, rng: rng.normal(np.array(image), 5),
    "JPEG of quality 40": lambda image, _: jpeg(image, 40),
    "a gain of 0.7": lambda image, _: 0.7 * np.array(image),
    "a quarter turn": lambda image, _: np.rot90(image),
}
COLOUR_CHANGES = {
    "grey": lambda image, _: image.convert("L"),
    "red up and blue down 10%": lambda image, _: np.array(image) * [1.1, 1, 0.9],
}


def changed(change, images, rng):
    results = (np.asarray(change(Image.fromarray(image), rng), float) for image in images)
    return [result.round().clip(0, 255).astype(np.uint8) for result in results]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--train", type=int, default=30, help="images a class")
    parser.add_argument("--test", type=int, default=200, help="images in all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--unseen", type=int, help="classes to leave out in turn; all by default")
    arguments = parser.parse_args()
    (images, y), rng = read_classes(arguments.folder), np.random.default_rng(arguments.seed)
    classes = np.unique(y)
    train = np.concatenate(
        [rng.permutation(np.flatnonzero(y == c))[: arguments.train] for c in classes]
    )
    test = rng.permutation(np.setdiff1d(np.arange(len(y)), train))[: arguments.test]

    def pick(places):
        return [images[at] for at in places]

    model = TextureClassifier().fit(pick(train), y[train])
    print("test images: % right; % wrong at over 0.9; mean confidence")
    for name, change in (CHANGES | (COLOUR_CHANGES if images[0].ndim == 3 else {})).items():
        probabilities = model.predict_proba(changed(change, pick(test), rng))
        is_right, confidence = classes[probabilities.argmax(1)] == y[test], probabilities.max(1)
        shares = is_right, ~is_right & (confidence > 0.9), confidence
        print(f"{name:28}", *(f"{100 * share.mean():6.1f}" for share in shares), flush=True)

    shape = (20, *images[0].shape)
    blanks = np.ones(shape, np.uint8) * np.uint8(12 * np.arange(20)).reshape(
        20, *[1] * (len(shape) - 1)
    )
    for name, X in {"blank": blanks, "noise": rng.integers(256, size=shape, dtype="u1")}.items():
        top = model.predict_proba(X).max(1).mean()
        print(f"{name} frames: top probability {top:.2f}, where equal is {1 / len(classes):.2f}")
    passed = []
    for label in rng.permutation(classes)[: arguments.unseen]:
        kept = train[y[train] != label]
        model.fit(pick(kept), y[kept])
        passed.append(np.mean(model.predict_proba(pick(np.flatnonzero(y == label))).max(1) > 0.9))
    print(
        "% of an unseen class over 0.9:",
        np.round(100 * np.array(passed)),
        f"mean {100 * np.mean(passed):.1f}" if passed else "",
    )


if __name__ == "__main__":
    main()
