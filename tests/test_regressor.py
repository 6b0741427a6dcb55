import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import r2_score

from tswt_sklearn import TextureRegressor, load_model, save_model
from tswt_sklearn._features import sampling
from tswt_sklearn._models import regression


def grains(rng, n_images, side=40):
    """Blurred noise of any contrast, and the blur."""
    sizes = rng.uniform(0.7, 2.5, n_images)
    images = [gaussian_filter(rng.normal(size=(side, side)), size) for size in sizes]
    return np.array(
        [image / image.std() * rng.uniform(0.05, 0.15) for image in images]
    ) + 0.5, sizes


def test_it_measures_grain_size_from_a_dozen_images(rng):
    assert TextureRegressor().fit(*grains(rng, 12, 64)).score(*grains(rng, 30, 64)) > 0.9


@pytest.mark.parametrize(("gain", "offset"), [(1e-200, 0), (1e200, 0), (-1e-3, -1e6)])
def test_the_targets_unit_changes_nothing(rng, gain, offset):
    (X, y), (new, _) = grains(rng, 15), grains(rng, 5)
    y = y if gain > 0 else y - 1  # Without an offset, the logarithm is tried too.
    expected = TextureRegressor().fit(X, y).predict(new)
    found = TextureRegressor().fit(X, y * gain + offset).predict(new)
    np.testing.assert_allclose((found - offset) / gain, expected, atol=1e-4)


def test_a_target_that_spans_decades_is_right_at_its_low_end(rng):
    (X, y), (new, truth) = grains(rng, 60, 64), grains(rng, 30, 64)
    found = TextureRegressor().fit(X, y**8).predict(new)
    assert np.median(abs(found / truth**8 - 1)) < 0.4


def test_directions_are_used_unless_forbidden(rng):
    stretches = rng.uniform(-0.5, 0.5, 60)
    X = [gaussian_filter(rng.random((40, 40)), np.exp([each, -each])) for each in stretches]
    assert TextureRegressor().fit(X[:30], stretches[:30]).score(X[30:], stretches[30:]) > 0.9
    blind = TextureRegressor(rotation_invariant=True).fit(X[:30], stretches[:30])
    assert blind.score(X[30:], stretches[30:]) < 0.5


def test_other_images_are_unfamiliar(rng, patches):
    X, y = grains(rng, 40)
    model = TextureRegressor().fit(X.repeat(2, axis=0), y.repeat(2))
    usual = model.familiarity(grains(rng, 100)[0])
    assert 0.25 < usual.mean() < 0.75
    assert np.mean(usual < 0.01) < 0.06
    others = [np.zeros((40, 40)), np.tile([0.4, 0.4, 0.6, 0.6], (40, 10)), patches[0][0] / 255]
    assert model.familiarity(others).max() < 0.01


@pytest.mark.parametrize("n_images", [1, 2, 6])
@pytest.mark.parametrize("value", [0, -3, 7.5])
def test_one_value_is_predicted_back(rng, n_images, value):
    model = TextureRegressor().fit(grains(rng, n_images)[0], [value] * n_images)
    np.testing.assert_allclose(model.predict(grains(rng, 3)[0]), value)


def test_equal_images_get_their_mean():
    model = TextureRegressor().fit(np.zeros((4, 20, 20)), [0, 1, 2, 5])
    assert model.predict(np.zeros((1, 20, 20))) == pytest.approx(2)


def test_many_images_take_the_linear_route(rng, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_SAMPLED", 60)
    monkeypatch.setattr(regression, "MAX_TRIAL_ROWS", 40)
    monkeypatch.setattr(regression, "MAX_LANDMARKS", 60)
    (X, y), (new, truth) = grains(rng, 300), grains(rng, 50)
    order = y.argsort()
    model = TextureRegressor().fit(X[order], y[order])
    assert model.landmarks_.shape[1] == 60
    assert r2_score(truth, model.predict(new)) > 0.93


@pytest.mark.parametrize("n_groups", [12, 4])
def test_held_out_residuals_are_those_of_refitting(rng, n_groups):
    points, y = rng.normal(size=(12, 3)), rng.normal(size=(12, 1))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    gram, groups = Matern(3**0.5 / regression.SHARPNESS)(points), np.arange(12) % n_groups
    np.testing.assert_allclose(regression._matern(points, points), gram)
    found = regression._residuals(gram, 0.1, y, groups)
    for held in (groups == group for group in range(n_groups)):
        fit = np.linalg.solve(gram[~held][:, ~held] + 0.1 * np.eye(sum(~held)), y[~held])
        np.testing.assert_allclose(found[held], y[held] - gram[held][:, ~held] @ fit)


def test_groups_keep_copies_from_vouching_for_each_other(rng):
    X, y = grains(rng, 20)[0].repeat(3, axis=0), rng.normal(size=20).repeat(3)
    misfits = [
        np.std(TextureRegressor().fit(X, y, groups).predict(X) - y)
        for groups in (None, np.arange(20).repeat(3).astype(str))
    ]
    assert misfits[0] < 0.01 < misfits[1]


@pytest.mark.parametrize(
    ("y", "message"),
    [([1, 2], "3 images and 2 targets"), ([1, np.nan, 2], "y contains NaN"), ("abc", "1d array")],
)
def test_wrong_targets_are_explained(rng, y, message):
    with pytest.raises(ValueError, match=message):
        TextureRegressor().fit(grains(rng, 3)[0], y)


def test_a_saved_model_is_whole_and_checked(rng, tmp_path, monkeypatch):
    X, y = grains(rng, 8)
    model = TextureRegressor().fit(X, y)
    expected = model.predict(X)
    save_model(model, tmp_path / "model")
    monkeypatch.setattr(regression, "SHARPNESS", 9.0)
    np.testing.assert_array_equal(load_model(tmp_path / "model").predict(X), expected)
    model.coefficients_ = model.coefficients_[:, 1:]
    with pytest.raises(ValueError, match="coefficients_"):
        model._check_state()
