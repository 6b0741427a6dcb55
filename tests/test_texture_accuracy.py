"""Quick accuracy checks: each group of features alone, and each way that classes may differ."""

import re

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from tswt_sklearn import TextureClassifier, TextureFeatures
from tswt_sklearn.datasets import load_textures, train_test_patches

# A pattern of names, and the least accuracy with only those. Chance is 1/12.
# Each bar is over four standard deviations below the mean of twelve seeds.
GROUPS = {
    "levels": (r"(brightness|contrast|evenness.*|contrast_to_spread|skew|bright_.*)", 0.76),
    "shapes": (r"(edge|saddle|blob.*|bend.*|line|twist_size)", 0.9),
    "forms": (r"form_.*", 0.82),
    "next scale": (r"(next_|share).*", 0.84),
    "strong": (r"strong\d_(?!edge_).*", 0.81),
    "directions": (r".*_(cos|sin|anisotropy)\d", 0.49),
    "echoes": (r"(detail|echo.*)", 0.63),
}


@pytest.fixture(scope="module")
def twelve_classes():
    """The bundled textures as they are, inverted, blurred and stretched; patches standardised."""
    plates = []
    for image in load_textures().data / 255:
        stretched = image.repeat(3, axis=1)[:, :1024].reshape(512, 512, 2).mean(axis=2)
        plates += [image, -image, gaussian_filter(image, 0.6), stretched]
    *sides, y, _ = train_test_patches(plates, size=48, random_state=0)
    sides = [(X - X.mean((1, 2), keepdims=True)) / X.std((1, 2), keepdims=True) for X in sides]
    return *sides, y


@pytest.mark.parametrize("group", GROUPS)
def test_each_group_of_features_tells_textures_apart(twelve_classes, group):
    (X, X_test, y), (pattern, least) = twelve_classes, GROUPS[group]
    features = TextureFeatures(2).fit(X)
    columns = [bool(re.fullmatch(rf"s\d_{pattern}", name)) for name in features.feature_names_]
    model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    model.fit(features.transform(X)[:, columns], y)
    assert model.score(features.transform(X_test)[:, columns], y) > least


def test_the_classifier_with_four_patches_a_class(twelve_classes):
    X, X_test, y = twelve_classes
    assert TextureClassifier().fit(X[::5], y[::5]).score(X_test, y) > 0.97


def blobs(rng, sigma=1.5):
    noise = gaussian_filter(rng.normal(size=(48, 48)), sigma)
    return noise / noise.std()


def scratched(rng, label):
    image = blobs(rng)
    row, column = rng.integers(4, 32, size=2)
    image[row : row + 1 + 2 * (label == 1), column : column + (0, 3, 12, 12)[label]] += (
        0,
        6,
        6,
        -6,
    )[label]
    return image


def tinted(rng, label):
    """All have the same luminance and the same mean colour."""
    direction = np.array(
        [1 / 0.2125, -1 / 0.7154, 0] if label < 2 else [0, -1 / 0.7154, 1 / 0.0721]
    )
    tint = blobs(rng, 1 + label % 2)
    return blobs(rng)[..., None] + (tint - tint.mean())[..., None] * direction / 10


DIFFERENCES = {
    "brightness": lambda rng, label: blobs(rng) + 3 * label,
    "contrast": lambda rng, label: blobs(rng) * 1.4**label,
    "size": lambda rng, label: blobs(rng, 0.7 * 2**label),
    "direction": lambda rng, label: np.rot90(blobs(rng, (1, 2 + 3 * (label // 2))), label),
    "a small mark": scratched,
    "colour texture": tinted,
}


@pytest.mark.parametrize("difference", DIFFERENCES)
def test_classes_that_differ_in_one_way_only(rng, difference):
    y = np.arange(100) % 4
    X = np.array([DIFFERENCES[difference](rng, label) for label in y]) + 100
    assert TextureClassifier().fit(X[:20], y[:20]).score(X[20:], y[20:]) > 0.85
