import pickle

import joblib
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, rotate
from scipy.special import expit, softmax
from sklearn.model_selection import cross_val_score

from tswt_sklearn import TextureClassifier, load_model, save_model
from tswt_sklearn._classification import training
from tswt_sklearn._kernels.texture_planes import warp
from tswt_sklearn.classifier import held_out_probabilities
from tswt_sklearn.datasets import load_folder, load_textures, train_test_patches

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def model(patches):
    return TextureClassifier().fit(patches[0][::4], patches[2][::4])


def test_labels_scores_and_probabilities_agree(model, patches):
    _, X, _, y = patches
    probabilities = model.predict_proba(X)
    np.testing.assert_array_equal(model.predict(X), y)
    np.testing.assert_array_equal(model.classes_[probabilities.argmax(axis=1)], y)
    np.testing.assert_allclose(softmax(model.decision_function(X), axis=1), probabilities)
    np.testing.assert_allclose(model.predict_proba(X[7:8])[0], probabilities[7], atol=1e-12)


def test_two_classes_have_log_odds(patches):
    X, X_test, y, _ = patches
    model = TextureClassifier().fit(X[:40:4], y[:40:4])
    expected = model.predict_proba(X_test)[:, 1]
    np.testing.assert_allclose(expit(model.decision_function(X_test)), expected)


@pytest.mark.parametrize("chosen", [[0, 20, 40], [*range(20), 20, 40, 41]], ids=["one", "skewed"])
def test_one_image_a_class_is_enough(patches, chosen):
    X, X_test, y, y_test = patches
    assert TextureClassifier().fit(X[chosen], y[chosen]).score(X_test, y_test) > 0.9


def test_many_classes_along_one_line_with_one_image_each(rng):
    X, X_test = rng.random((2, 30, 16, 16)) + np.arange(30)[:, None, None]
    assert TextureClassifier().fit(X, range(30)).score(X_test, range(30)) == 1


def test_small_images_and_mixed_sizes(model, patches):
    X, X_test, y, y_test = train_test_patches(
        *load_textures(return_X_y=True), size=16, random_state=0
    )
    assert TextureClassifier().fit(X, y).score(X_test, y_test) > 0.8
    mixed = [image[: 40 + i % 20, : 64 - i % 9] for i, image in enumerate(patches[1])]
    assert model.score(mixed, patches[3]) > 0.95


def test_whole_photographs_teach_patches(patches):
    images, names = load_textures(return_X_y=True)
    assert TextureClassifier().fit(images[:, :256], names).score(patches[1], patches[3]) > 0.95


@pytest.mark.parametrize(
    "convert",
    [np.float32, lambda X: X.astype(np.uint16) * 16, lambda X: X * 1e-9, lambda X: X / 255 + 1e6],
    ids=["0 to 255", "12 bits", "dim", "offset"],
)
def test_units_do_not_change_the_probabilities(model, patches, convert):
    X, X_test, y, _ = patches
    found = TextureClassifier().fit(convert(X[::4]), y[::4]).predict_proba(convert(X_test))
    np.testing.assert_allclose(found, model.predict_proba(X_test), atol=2e-3)


def test_another_scale_is_refused(model, patches):
    with pytest.raises(ValueError, match="another scale"):
        model.predict(patches[1].astype(float))


@pytest.mark.parametrize("n_channels", [2, 3, 4])
def test_channels_that_add_nothing_do_no_harm(patches, n_channels):
    def widen(X):
        wide = np.repeat(X[..., None], n_channels, axis=3)
        wide[..., -1] = X if n_channels == 3 else 255
        return wide

    X, X_test, y, y_test = patches
    assert TextureClassifier().fit(widen(X[::10]), y[::10]).score(widen(X_test), y_test) > 0.95


@pytest.mark.parametrize("shape", [(3, 3), (3, 600), (900, 17), (20, 20, 7)])
def test_odd_shapes_as_flattened_rows(rng, shape):
    y = np.arange(6) % 2
    rows = rng.random((6, np.prod(shape))) + 5 * y[:, None] + 5
    model = TextureClassifier(rotation_invariant=True, image_shape=shape)
    assert model.fit(rows[:4], y[:4]).score(rows[4:], y[4:]) == 1


def test_flat_images_get_finite_scores(model):
    flat = np.ones((4, 16, 16)) * np.array([0, 0, 0.5, 0.5])[:, None, None]
    assert np.isfinite(model.decision_function(flat)).all()
    assert TextureClassifier().fit(flat, [0, 0, 1, 1]).predict(flat).tolist() == [0, 0, 1, 1]
    same = TextureClassifier().fit(0 * flat, [0, 0, 1, 1])
    np.testing.assert_allclose(same.predict_proba(0 * flat), 0.5, atol=0.1)


@pytest.mark.parametrize("rotation_invariant", [False, True])
def test_masked_pixels_have_no_influence(patches, rotation_invariant):
    X, X_test, y, y_test = patches
    mask = np.hypot(*np.ogrid[-20:44, -24:40]) > 22

    def probabilities(content):
        def masked(images):
            return np.ma.array(
                np.where(mask, content, images), mask=np.tile(mask, (len(images), 1, 1))
            )

        model = TextureClassifier(rotation_invariant=rotation_invariant)
        assert model.fit(masked(X[::4] / 255), y[::4]).score(masked(X_test / 255), y_test) > 0.9
        return model.predict_proba(masked(X_test / 255))

    np.testing.assert_array_equal(probabilities(np.nan), probabilities(1e9))


def test_rotation_invariance(rng):
    def streaks(length, angle):
        noise = gaussian_filter(rng.normal(size=(96, 96)), (1, length))
        return rotate(noise / noise.std(), angle, reshape=False)[16:80, 16:80]

    y = np.repeat([1.4, 2, 4], 8)
    upright, turned = [streaks(n, 0) for n in y], [streaks(n, rng.uniform(0, 180)) for n in y]
    labels = y.astype(str)
    model = TextureClassifier(rotation_invariant=True)
    assert model.fit(upright, labels).score(turned, labels) > 0.95


@pytest.mark.kernel
def test_warp_turns_and_halves_as_numpy_does(rng):
    image, centre = rng.random((1, 1, 12, 12), np.float32), np.array([[5.5, 5.5]])
    out = np.empty((1, 1, 6, 6), np.float32)
    warp(image, centre, 2.0, 0.0, out)
    np.testing.assert_allclose(out[0, 0], image.reshape(6, 2, 6, 2).mean((1, 3)), atol=1e-6)
    warp(image, centre, 0.0, 1.0, out)
    np.testing.assert_allclose(out[0, 0], np.rot90(image[0, 0, 3:9, 3:9]), atol=1e-6)
    warp(image, centre, 3.0, 0.0, out)
    assert np.isnan(out).sum() == 20  # The outer ring.


def test_probabilities_are_calibrated_when_classes_overlap(rng):
    def sample(n):
        y = np.arange(n) % 2
        levels = y + rng.normal(size=n) * 0.6
        return 0.05 * rng.random((n, 16, 16)) + levels[:, None, None] + 50, y

    model = TextureClassifier().fit(*sample(300))
    X, y = sample(1000)
    assert 0.65 < model.score(X, y) < 0.85
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.06)


def test_nearest_training_images(model, patches):
    distances, indices = model.kneighbors(patches[0][::4], 3)
    np.testing.assert_array_equal(indices[:, 0], np.arange(15))
    np.testing.assert_array_equal(indices // 5, np.repeat(indices[:, :1] // 5, 3, axis=1))
    assert distances[:, 0].max() < 1e-2 < distances[:, 1].min()
    with pytest.raises(ValueError, match="n_neighbors must be an integer from 1 to 15"):
        model.kneighbors(patches[0], 16)


def test_more_images_than_landmarks_keep_a_rare_class(patches, monkeypatch):
    monkeypatch.setattr(training, "MAX_LANDMARKS", 12)
    X, X_test, y, y_test = patches
    chosen = [*range(40), *range(40), 40, 41, 42]
    model = TextureClassifier().fit(X[chosen], y[chosen])
    assert len(model.landmarks_) == 12
    assert model.score(X_test, y_test) > 0.95


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_do_not_change_the_result(model, patches, backend):
    with joblib.parallel_config(backend=backend):
        parallel = TextureClassifier(n_jobs=2).fit(patches[0][::4], patches[2][::4])
        found = parallel.predict_proba(patches[1])
    np.testing.assert_array_equal(found, model.predict_proba(patches[1]))


@pytest.mark.parametrize("n_images", [256, 257, 700])
def test_results_keep_their_order_across_blocks(model, patches, n_images):
    chosen = np.arange(n_images) * 7 % 60
    images = [patches[1][i, : 64 - (at % 90 == 0)] for at, i in enumerate(chosen)]
    np.testing.assert_array_equal(model.predict(images), patches[3][chosen])


def test_files_cross_validate(photo_folder):
    paths, names = load_folder(photo_folder, return_X_y=True)
    assert (
        cross_val_score(TextureClassifier(), paths, names, cv=2, scoring="roc_auc_ovr").min() > 0.95
    )


def test_describing_once_equals_fitting_anew(model, patches):
    X, _, y, _ = patches
    everything = np.arange(len(y))
    found = held_out_probabilities(TextureClassifier(), X, y, [(everything[::4], everything)])
    np.testing.assert_allclose(found, model.predict_proba(X), atol=1e-6)


def test_a_generator_is_read_once(model, patches):
    other = TextureClassifier().fit(iter(patches[0][::4]), patches[2][::4])
    np.testing.assert_array_equal(other.coefficients_, model.coefficients_)


def test_labels_must_match_the_images(patches):
    with pytest.raises(ValueError, match="Got 60 images and 59 labels"):
        TextureClassifier().fit(patches[0], patches[2][1:])


def test_a_saved_model_predicts_the_same(model, patches, tmp_path):
    save_model(model, tmp_path / "model")
    found = load_model(tmp_path / "model").predict_proba(patches[1])
    np.testing.assert_array_equal(found, model.predict_proba(patches[1]))


@pytest.mark.parametrize(
    "name",
    [
        "classes_",
        "feature_names_",
        "centre_",
        "whitening_",
        "landmarks_",
        "coefficients_",
        "embeddings_",
    ],
)
def test_state_that_does_not_fit_together_is_refused(model, name):
    damaged = pickle.loads(pickle.dumps(model))
    setattr(damaged, name, getattr(model, name)[..., 1:])
    with pytest.raises(ValueError, match="does not have the type and shape"):
        damaged._check_state()
