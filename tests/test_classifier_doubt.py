"""Right on untidy images, or unsure."""

import csv
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy.ndimage import gaussian_filter

from tswt_sklearn import DefectDetector, TextureClassifier, TextureRegressor, load_model, save_model
from tswt_sklearn._models.calibration import make_folds
from tswt_sklearn._models.familiarity import Doubt, fit_doubt
from tswt_sklearn.cli.predict import predict

pytestmark = pytest.mark.filterwarnings("error")
FORMAT_1 = Path(__file__).parent / "saved_models" / "format-1" / "classifier.tswt"


def grain(rng, sigma, side=48):
    noise = gaussian_filter(rng.normal(size=(side, side)), sigma, mode="wrap")
    return noise / noise.std()


def surfaces(rng, n):
    """Dull surfaces in uint8: two plain ones, and the first again with a bright scratch."""
    y = np.arange(n) % 3
    X = np.array([110 + 4 * grain(rng, 1 + 0.4 * (label == 1)) for label in y])
    for image in X[2::3]:
        image[rng.integers(4, 44), 10 : rng.integers(25, 40)] += 25
    return X.round().astype(np.uint8), y


@pytest.fixture(scope="module")
def model():
    return TextureClassifier().fit(*surfaces(np.random.default_rng(1), 45))


BLEMISHES = {
    "none": (np.s_[:, :0], 0),
    "hot pixel": (np.s_[:, 20, 31], 255),
    "dead column": (np.s_[:, :, 5], 0),
    "letterbox": (np.s_[:, [0, 1, 2, -3, -2, -1]], 0),
    "scale bar": (np.s_[:, -3:-1, 5:30], 255),
}


@pytest.mark.parametrize("name", BLEMISHES)
def test_a_blemish_is_left_out_and_a_real_mark_is_not(model, rng, name):
    (X, y), (where, value) = surfaces(rng, 45), BLEMISHES[name]
    X[where] = value
    assert model.score(X, y) > 0.9
    assert (np.median(model.familiarity(X)) < 0.01) == (name != "none")


def test_blank_frames_and_noise_get_nearly_equal_probabilities(model, rng):
    X = np.uint8([np.full((48, 48), 110), np.zeros((48, 48)), rng.integers(256, size=(48, 48))])
    np.testing.assert_allclose(model.predict_proba(X), 1 / 3, atol=0.05)
    assert model.familiarity(X).max() < 1e-3


def test_an_unseen_class_is_not_sure(model, rng):
    X = np.uint8([110.5 + 4 * grain(rng, (0.7, 2.5)) for _ in range(20)])
    assert np.mean(model.predict_proba(X).max(axis=1) > 0.9) <= 0.15


def test_familiarity_is_a_p_value(rng):
    model = TextureClassifier(rotation_invariant=False).fit(*surfaces(rng, 120))
    familiarity = model.familiarity(surfaces(rng, 400)[0])
    assert np.mean(familiarity < 0.01) < 0.05
    assert 0.25 < np.mean(familiarity < 0.5) < 0.75


def test_the_tail_of_exponential_strangeness_is_found(rng):
    doubt = fit_doubt(rng.exponential(0.3, 20_000))
    expected = np.array([0.5, 0.1, 0.01, 0.001])
    np.testing.assert_allclose(doubt.familiarity_at(-0.3 * np.log(expected)), expected, rtol=0.3)


def test_doubt_costs_clean_samples_little_and_still_bars_sure_answers(rng):
    doubt = fit_doubt(rng.exponential(0.3, 20_000))

    def top(probability, familiarity):
        scores = np.log([[probability, 1 - probability]] * len(familiarity))
        return np.exp(doubt.temper(scores, -0.3 * np.log(familiarity)))[:, 0]

    np.testing.assert_allclose(top(0.75, [0.5, 0.1, 0.02]), 0.75)
    assert top(0.9999, [0.1, 0.02]).max() < 0.9
    assert top(0.9999, [1e-4]) < 0.52


def test_tempering_by_hand():
    doubt = Doubt(*np.array([[0, 1, 2], [1, 1, 1], [1, 0.5, 0.5], [1, 1, 0.6]]))
    found = np.exp(doubt.temper(np.log([[9.0, 1]] * 3), np.arange(3)))
    np.testing.assert_allclose(found, [[0.9, 0.1], [0.75, 0.25], [0.60075, 0.39925]])


def test_folds_keep_groups_whole(rng):
    y, groups = rng.integers(3, size=60), rng.integers(15, size=60)
    folds = make_folds(y, groups)
    assert folds
    for kept, held in folds:
        assert not set(groups[kept]) & set(groups[held])
        assert set(y[held]) <= set(y[kept])


@pytest.mark.parametrize("given", [False, True], ids=["copies", "groups"])
def test_repeats_with_meaningless_labels_do_not_make_it_sure(rng, given):
    def specimen(n):
        sigma, level = rng.uniform(0.6, 2, 2), rng.uniform(5, 9)
        views = [grain(rng, sigma) for _ in range(n if given else 1)] * (1 if given else n)
        return [level + view + 0.02 * rng.normal(size=view.shape) for view in views]

    X, groups = np.concatenate([specimen(4) for _ in range(24)]), np.arange(96) // 4
    model = TextureClassifier().fit(X, groups % 2, groups if given else None)
    assert model.predict_proba([specimen(1)[0] for _ in range(50)]).max(axis=1).mean() < 0.8
    with pytest.raises(ValueError, match="96 labels and 95 groups"):
        model.fit(X, groups % 2, groups[1:])


def test_a_rare_class_keeps_its_recall(rng):
    def sample(y):
        return [5 + grain(rng, rng.normal(1 + 0.25 * label, 0.05), 24) for label in y]

    y = np.repeat([0, 1, 2], [3, 80, 80])
    model = TextureClassifier(rotation_invariant=False).fit(sample(y), y)
    assert np.mean(model.predict(sample([0] * 60)) == 0) > 0.4
    assert model.score(sample([1, 2] * 30), [1, 2] * 30) > 0.7


def test_a_colour_model_takes_grey_images_and_colour_casts(patches, tmp_path):
    def coloured(X, y):
        tints = {"brick": [0.9, 0.6, 0.5], "grass": [0.5, 0.9, 0.4], "gravel": [0.8, 0.8, 0.7]}
        return X[..., None] / 255 * np.array([tints[name] for name in y])[:, None, None]

    X, X_test, y, y_test = patches
    save_model(TextureClassifier().fit(coloured(X, y)[::4], y[::4]), tmp_path / "model")
    model, X_test = load_model(tmp_path / "model"), coloured(X_test, y_test)
    assert model.score(X_test * [1.1, 1, 0.9], y_test) > 0.95
    grey = X_test @ [0.2125, 0.7154, 0.0721]
    assert model.score(grey, y_test) > 0.95
    assert np.median(model.familiarity(grey)) > 0.05


@pytest.mark.parametrize(("n_bands", "band"), [(2, 0), (2, 1), (3, 2), (4, 3), (6, 4)])
def test_texture_counts_in_any_band(rng, n_bands, band):
    y = np.arange(40) % 2
    X = np.array([[grain(rng, 1, 32) for _ in range(n_bands)] for _ in y])
    X[:, band] = [np.rot90(grain(rng, (0.7, 1.5), 32), label) for label in y]
    model = TextureClassifier(channel_axis=1).fit(X[:10] + 9, y[:10])
    assert model.score(X[10:] + 9, y[10:]) > 0.8


def test_a_model_of_many_bands_is_small(rng):
    y = np.arange(40) % 2
    X = 9 + rng.normal(size=(40, 9, 9, 200))
    X[y == 1, :, :, 137:140] += 1.5
    model = TextureClassifier().fit(X[:20], y[:20])
    assert model.score(X[20:], y[20:]) > 0.9
    assert model.landmarks_[0].nbytes * 3000 + model.whitening_.nbytes < 15e6


@pytest.mark.parametrize("n_each", [1, 5])
@pytest.mark.parametrize("step", [45, 90])
def test_by_default_direction_still_tells_classes_apart(rng, n_each, step):
    def streaks(y):
        down, across = np.meshgrid(*[np.fft.fftfreq(48)] * 2, indexing="ij")
        for angle in np.radians(step * y + 10):
            along = down * np.sin(angle) + across * np.cos(angle)
            gain = np.exp(-200 * along**2 - 10 * (down**2 + across**2))
            yield 5 + np.fft.ifft2(gain * np.fft.fft2(rng.normal(size=(48, 48)))).real

    y, y_test = np.arange(2 * n_each) % 2, np.arange(30) % 2
    assert TextureClassifier().fit(streaks(y), y).score(list(streaks(y_test)), y_test) > 0.9


def test_by_default_one_image_teaches_a_texture_at_other_angles(rng):
    sigmas = [(0.7, 1.4), (0.7, 3), (1.2, 2), (1.2, 5)]
    model = TextureClassifier().fit([5 + grain(rng, sigma, 64) for sigma in sigmas], range(4))
    turned = [5 + grain(rng, sigma[::-1], 64) for sigma in sigmas * 8]
    assert model.score(turned, [0, 1, 2, 3] * 8) > 0.85


def test_another_rotation_setting_is_refused(patches):
    with pytest.raises(ValueError, match="True or False, or 'auto'; got 'yes'"):
        TextureClassifier(rotation_invariant="yes").fit(patches[0], patches[2])


def test_a_format_1_model_says_to_fit_again(patches):
    with pytest.raises(ValueError, match="Fit it again"):
        load_model(FORMAT_1).familiarity(patches[0])


def run(model, folder, images, *options):
    save_model(model, folder / "model")
    for index, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{index}.png")
    return CliRunner().invoke(predict, [str(folder / "model"), str(folder), *options])


def test_the_command_counts_and_labels_unfamiliar_images(model, tmp_path):
    X = surfaces(np.random.default_rng(1), 45)[0][:3]
    X[2] = 110
    result = run(model, tmp_path, X)
    assert "1 of 3 image(s) were unfamiliar" in result.stderr
    assert result.stdout.startswith("path,label,confidence\n")
    run(model, tmp_path, X, "--unknown", "other", "-o", str(tmp_path / "out.csv"))
    rows = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [row["label"] for row in rows] == ["0", "1", "other"]


def test_the_command_counts_images_unfamiliar_to_a_regressor(rng, tmp_path):
    X, y = surfaces(rng, 30)
    regressor, X = TextureRegressor().fit(X, y), X[:3]
    assert "unfamiliar" not in run(regressor, tmp_path, X).stderr
    X[2] = 110
    result = run(regressor, tmp_path, X)
    assert "1 of 3 image(s) were unfamiliar" in result.stderr
    assert "their values are guesses" in result.stderr
    assert len(list(csv.DictReader(result.stdout.splitlines()))) == 3


def test_the_command_with_other_models(patches, tmp_path):
    X = patches[0][::6]
    regressor = TextureRegressor().fit(X, X.std(axis=(1, 2)))
    rows = csv.DictReader(run(regressor, tmp_path, X).stdout.splitlines())
    np.testing.assert_allclose([float(row["value"]) for row in rows], regressor.predict(X))
    assert "tswt inspect" in str(run(DefectDetector().fit(patches[0][:8]), tmp_path, X).exception)
    assert "--unknown needs" in str(run(load_model(FORMAT_1), tmp_path, X, "--unknown=x").exception)
