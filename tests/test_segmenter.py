import joblib
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from tswt_sklearn import TextureSegmenter, load_model, save_model
from tswt_sklearn._segmentation import examples, region_training, regions
from tswt_sklearn.datasets import make_mosaic

TEXTURES = BRICK, GRASS, GRAVEL = data.brick(), data.grass(), data.gravel()
MOSAIC = make_mosaic(TEXTURES, shape=(250, 301), random_state=0)
IMAGE, MARKS, TRUTH = MOSAIC.image, MOSAIC.marks, MOSAIC.labels
ROWS, COLUMNS = np.indices((240, 240))


def segment(image, marks, **parameters):
    return TextureSegmenter(**parameters).fit([image], [marks]).predict([image])[0]


@pytest.fixture(scope="module")
def model():
    return TextureSegmenter().fit([IMAGE], [MARKS])


@pytest.fixture(scope="module")
def predicted(model):
    return model.predict([IMAGE])[0]


def test_squares_label_a_mosaic(predicted):
    assert predicted.dtype == np.uint8
    assert np.mean(predicted == TRUTH) > 0.97


@pytest.mark.parametrize(("length", "least"), [(48, 0.96), (1, 0.85)])
def test_thin_strokes_and_single_pixels_will_do(length, least):
    marks = np.zeros_like(MARKS)
    for label in (1, 2, 3):
        row, column = np.argwhere(label == MARKS).mean(axis=0).astype(int)
        marks[row, column - length // 2 :][:length] = label
    assert np.mean(segment(IMAGE, marks) == TRUTH) > least


def test_learning_from_grown_regions_helps_small_marks():
    marks = ndimage.minimum_filter(MARKS, 21)
    errors = [np.mean(segment(IMAGE, marks, n_rounds=n) != TRUTH) for n in (0, 2)]
    assert errors[1] < 0.8 * errors[0]


def test_another_image_without_one_of_the_classes(model):
    other = make_mosaic([GRASS[256:], GRAVEL[256:]], shape=(256, 256), random_state=1)
    assert np.mean(model.predict([other.image])[0] == other.labels + 1) > 0.95


def test_a_small_image():
    small = make_mosaic([BRICK, GRASS], shape=(64, 64), mark_size=14, random_state=0)
    assert np.mean(segment(small.image, small.marks) == small.labels) > 0.9


def test_an_edge_between_tones_is_exact_and_has_no_halo(rng):
    truth = np.where(ROWS > 180, 3, 1 + (COLUMNS + 15 * np.sin(ROWS / 20) > 120))
    image = np.choose(truth - 1, [40, 210, GRASS[:240, :240]]) + rng.normal(0, 2, truth.shape)
    marks = np.zeros_like(truth)
    marks[40:80, 20:60], marks[40:80, 180:220], marks[200:230, 80:160] = 1, 2, 3
    upper = segment(image, marks)[:160]
    assert not (upper == 3).any()
    assert np.mean(upper == truth[:160]) > 0.995


def test_flat_regions():
    assert np.mean(segment(np.choose(TRUTH - 1, [0.0, 1.0, 0.5]), MARKS) == TRUTH) > 0.99


def test_a_constant_image_gives_finite_probabilities():
    flat = np.full(MARKS.shape, 7, np.uint8)
    probabilities = TextureSegmenter().fit([flat], [MARKS]).predict_proba([flat])
    np.testing.assert_allclose(probabilities, 1 / 3, atol=0.05)


def test_a_class_may_lie_on_both_sides_of_another(rng):
    image = np.choose(TRUTH - 1, [40, 125, 210]) + rng.normal(0, 20, TRUTH.shape)
    merged = np.array([0, 1, 2, 1])
    model = TextureSegmenter().fit([image], [merged[MARKS]])
    assert model.score([image], [merged[TRUTH]]) > 0.96


def test_marks_on_small_things_choose_the_model_for_pixels(model):
    is_dot = np.hypot(ROWS % 45 - 22, COLUMNS % 45 - 22) < 7
    image = np.where(is_dot, 200, GRAVEL[:240, :240] // 2).astype(np.uint8)
    marks = 2 * (is_dot & (ROWS < 45))
    marks[88:92, 20:220] = 1
    dots = TextureSegmenter().fit([image], [marks])
    found = dots.predict([image])[0] == 2
    assert (dots.method_, model.method_) == ("pixels", "regions")
    assert (found & is_dot).sum() > 0.8 * (found | is_dot).sum()


def test_colour_tells_apart_what_grey_cannot():
    tints = np.array([[1.2, 0.94, 1.0], [0.8, 1.06, 1.0], [1.0, 0.98, 1.2]])
    image = GRASS[:250, :301, None] / 255 * tints[TRUTH - 1]
    labels = segment(image, MARKS)
    assert np.mean(labels == TRUTH) > 0.98
    np.testing.assert_array_equal(segment(np.moveaxis(image, 2, 0), MARKS, channel_axis=1), labels)


def test_rotation_invariance():
    noise = np.random.default_rng(0).normal(size=(2, 128, 128))
    grains = [ndimage.gaussian_filter(noise[0], (3, 0)), ndimage.gaussian_filter(noise[1], (0, 2))]
    grains[1] = np.abs(grains[1])
    grains = [(grain - grain.mean()) / grain.std() for grain in grains]
    turned = [grain.T for grain in grains]
    plain, invariant = (
        TextureSegmenter(rotation_invariant=flag).fit(grains, [1, 2]).score(turned, [1, 2])
        for flag in (False, True)
    )
    assert plain < 0.5 < 0.95 < invariant


@pytest.mark.parametrize(
    "image",
    [
        IMAGE.astype(np.uint16) * 257,
        IMAGE * 1e-30,
        IMAGE + 1e6,
        np.dstack([IMAGE] * 3),
        np.dstack([IMAGE] * 3 + [np.full_like(IMAGE, 255)]),
    ],
    ids=["uint16", "tiny unit", "offset", "grey as RGB", "grey as RGBA"],
)
def test_the_storage_hardly_matters(image, predicted):
    assert np.mean(segment(image, MARKS) == predicted) > 0.99


@pytest.mark.parametrize("values", [[0, 3, 7, 200], [0, 5, 300, 70_000], [0.0, 1.0, 2.0, 4.0]])
def test_marks_keep_their_values(values, predicted):
    values = np.array(values)
    model = TextureSegmenter().fit([IMAGE], [values[MARKS]])
    assert model.classes_.tolist() == model.labels_.tolist() == values[1:].tolist()
    np.testing.assert_array_equal(model.predict([IMAGE])[0], values[predicted])


def test_whole_examples_give_maps_in_the_order_of_the_classes(tmp_path):
    paths = [tmp_path / f"{at}.png" for at in range(3)]
    for path, texture in zip(paths, TEXTURES, strict=True):
        Image.fromarray(texture[256:]).save(path)
    model = TextureSegmenter().fit(paths, ["wall", "lawn", "path"])
    assert model.classes_.tolist() == ["lawn", "path", "wall"]
    assert model.labels_.tolist() == [1, 2, 3]
    assert model.score([IMAGE], [np.array([0, 3, 1, 2])[TRUTH]]) > 0.95
    assert model.score(paths, ["wall", "lawn", "sand"]) == pytest.approx(2 / 3, abs=0.02)


def test_marks_may_be_spread_over_images_of_several_sizes():
    images = [IMAGE, GRASS[:40, :50], BRICK[300:400, :90]]
    marks = [np.where(MARKS == 1, 0, MARKS), np.zeros((40, 50), int), np.ones((100, 90), bool)]
    model = TextureSegmenter().fit(iter(images), iter(marks))
    maps = model.predict(images)
    assert [each.shape for each in maps] == [image.shape for image in images]
    assert np.mean(maps[0] == TRUTH) > 0.93


def test_a_stack_gives_what_each_image_gives_alone(model):
    stack = np.stack([IMAGE[:70, :90], IMAGE[100:170, 100:190], IMAGE[-70:, -90:]])
    for method in (model.predict, model.predict_proba):
        np.testing.assert_array_equal(method(stack), [method([image])[0] for image in stack])


def test_probabilities_agree_with_labels_and_are_lower_where_those_are_wrong(model, predicted):
    probabilities = model.predict_proba([IMAGE])[0]
    assert probabilities.shape == (*IMAGE.shape, 3)
    assert probabilities.min() >= 0
    np.testing.assert_allclose(probabilities.sum(axis=2), 1, atol=1e-5)
    np.testing.assert_array_equal(model.labels_[probabilities.argmax(axis=2)], predicted)
    sureness = probabilities.max(axis=2)
    assert sureness[predicted != TRUTH].mean() < 0.8 < 0.95 < sureness[predicted == TRUTH].mean()


def test_the_score_counts_labelled_pixels_only(model, predicted):
    marks = np.zeros_like(predicted)
    marks[0, :3], marks[1, 0] = predicted[0, :3], 9
    assert model.score([IMAGE], [marks]) == 0.75
    with pytest.raises(ValueError, match="no labelled pixel"):
        model.score([IMAGE], [0 * marks])


def test_masked_pixels_have_no_influence_and_no_label(rng):
    hidden = np.zeros(IMAGE.shape, bool)
    hidden[:90, :120] = hidden[150:153] = True
    results = []
    for filler in (np.nan, rng.normal(0, 1e6, IMAGE.shape)):
        image = np.ma.array(np.where(hidden, filler, IMAGE), mask=hidden)
        model = TextureSegmenter().fit([image], [TRUTH])
        results.append(model.predict_proba([image])[0])
    np.testing.assert_array_equal(*results)
    np.testing.assert_array_equal(results[0].any(axis=2), ~hidden)
    labels = model.predict([image])[0]
    np.testing.assert_array_equal(labels == 0, hidden)
    assert model.score([image], [TRUTH]) == np.mean(labels[~hidden] == TRUTH[~hidden]) > 0.97


@pytest.mark.parametrize(("smoothness", "n_scales"), [(0.1, 4), (1, 5), (3, 2)])
@pytest.mark.parametrize("axes", [(0, 1), (1, 0)])
def test_tiles_and_bands_leave_no_seams(monkeypatch, rng, smoothness, n_scales, axes):
    model = TextureSegmenter(smoothness, n_scales=n_scales).fit([IMAGE], [MARKS])
    # A blend keeps the classes in doubt, so that far cells have a say.
    blend = np.hstack([GRASS[:75] // 2 + GRAVEL[:75] // 2, IMAGE[90:165], BRICK[:75, :190]])
    image = np.ma.array(blend, mask=rng.random(blend.shape) < 0.001).transpose(axes)
    monkeypatch.setattr(regions, "BLOCK", 768)
    whole = model.predict_proba([image])
    monkeypatch.setattr(regions, "TILE_VALUES", 5 * 144**2)
    monkeypatch.setattr(regions, "BLOCK", 48)
    np.testing.assert_array_equal(model.predict_proba([image]), whole)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_change_nothing(monkeypatch, backend):
    monkeypatch.setattr(regions, "TILE_VALUES", 5 * 160**2)
    monkeypatch.setattr(examples, "WINDOW", 160)
    serial = segment(IMAGE, MARKS)
    with joblib.parallel_config(backend=backend):
        np.testing.assert_array_equal(segment(IMAGE, MARKS, n_jobs=2), serial)


def test_dense_marks_in_a_memmap_are_sampled_within_the_budget(monkeypatch, tmp_path):
    for name, array in (("image", IMAGE), ("marks", TRUTH)):
        np.save(tmp_path / name, array[None])
    images, marks = (np.load(tmp_path / f"{name}.npy", "r") for name in ("image", "marks"))
    seen, describe = [], region_training._describe

    def record(*arguments):
        seen.append(arguments[-1].marks.size)
        return describe(*arguments)

    monkeypatch.setattr(region_training, "_describe", record)
    monkeypatch.setattr(examples, "WINDOW", 64)
    monkeypatch.setattr(examples, "MAX_PIXELS", IMAGE.size // 2)
    assert TextureSegmenter().fit(images, marks).score(images, marks) > 0.95
    assert IMAGE.size // 3 < sum(seen) <= IMAGE.size // 2


def test_progress_is_shown_on_request(capsys):
    segment(IMAGE, MARKS)
    assert not capsys.readouterr().err
    segment(IMAGE, MARKS, verbose=True)
    assert "tile" in capsys.readouterr().err


def test_a_grid_search():
    other = make_mosaic(TEXTURES, shape=(200, 200), random_state=1)
    search = GridSearchCV(TextureSegmenter(), {"smoothness": [0.1, 1]}, cv=2, error_score="raise")
    search.fit([IMAGE, other.image], [TRUTH, other.labels])
    assert search.best_params_ == {"smoothness": 1}
    assert search.best_score_ > 0.95


class SegmenterOfRows(TextureSegmenter):
    """The checks pass short rows of numbers. Each becomes an image, by repetition."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags

    def _open(self, X, *, reset):
        if hasattr(X, "parts"):
            return X
        rows = super()._open(X, reset=reset).items
        return TextureSegmenter()._open([np.tile(row, (8, 4)) for row in rows], reset=True)


def test_scikit_learns_api_checks_run_and_pass():
    results = check_estimator(SegmenterOfRows(image_shape=(1, -1)), legacy=False)
    assert {result["status"] for result in results} == {"passed"}
    assert len(results) >= 14


def test_a_saved_model_predicts_the_same(tmp_path):
    model = TextureSegmenter().fit([texture[:64] for texture in TEXTURES], ["a", "b", "c"])
    save_model(model, tmp_path / "model.tswt")
    loaded = load_model(tmp_path / "model.tswt")
    assert loaded.classes_.tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(loaded.predict_proba([IMAGE]), model.predict_proba([IMAGE]))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("coef_", lambda coef: coef[:, 1:]),
        ("edge_coef_", lambda coef: coef[1:]),
        ("intercept_", lambda intercept: intercept * np.nan),
        ("kind_classes_", lambda classes: classes[::-1]),
        ("labels_", lambda labels: labels[::-1]),
        ("classes_", lambda classes: classes[:1]),
        ("slope_limits_", lambda limits: limits[:, 1:]),
        ("settings_", lambda settings: settings | {"region_steps": 10**9}),
        ("method_", lambda _: "pixels"),
        ("smoothness_", lambda _: 1e9),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, model, name, damage):
    damaged = clone(model)
    vars(damaged).update(vars(model), **{name: damage(getattr(model, name))})
    with pytest.raises(ValueError, match="do not fit together"):
        save_model(damaged, tmp_path / "model.tswt")


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (IMAGE, [MARKS], r"pass \[image\]"),
        ([IMAGE], MARKS, r"pass \[marks\]"),
        ([IMAGE], None, "y is None"),
        ([IMAGE], "grass", "one entry for each image"),
        ([IMAGE], [MARKS, MARKS], "1 image.* for 2"),
        ([IMAGE], [MARKS.T], r"shape \(301, 250\), and the image is 250×301"),
        ([IMAGE], [np.dstack([MARKS] * 3)], "read_marks"),
        ([IMAGE, IMAGE], ["a.png", "b.png"], "read_marks"),
        ([IMAGE], [0 * MARKS], "no labelled pixel"),
        ([IMAGE], [MARKS > 0], "only one class"),
        ([IMAGE, IMAGE], ["a", "a"], "only one class"),
        ([IMAGE, IMAGE], [1, np.nan], "none missing"),
        ([IMAGE], [MARKS - 1], "hold -1"),
        ([IMAGE], [MARKS / 2], "hold 0.5"),
        ([IMAGE], [MARKS.astype(str)], "must be integers"),
        ([IMAGE], [np.arange(IMAGE.size).reshape(IMAGE.shape)], "over 255 classes"),
        ([np.ma.array(IMAGE, mask=MARKS == 2)], [MARKS], "Class 2 has no marks on a texture"),
        ([IMAGE[:2]], [MARKS[:2]], "too small"),
    ],
)
def test_bad_input_is_named_and_leaves_no_model(X, y, message):
    model = TextureSegmenter().fit([BRICK[:16, :16], GRASS[:16, :16]], [1, 2])
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict([IMAGE])


@pytest.mark.parametrize(
    ("name", "value"),
    [("smoothness", 0), ("smoothness", "high"), ("n_rounds", -1), ("n_scales", 6), ("n_jobs", 1.5)],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        segment(IMAGE, MARKS, **{name: value})


def test_an_image_on_another_scale_is_refused(model):
    with pytest.raises(ValueError, match="another scale"):
        model.predict([IMAGE.astype(float)])


def test_a_widely_marked_class_does_not_crowd_out_dabs():
    scores = []
    for seed in range(6):
        mosaic = make_mosaic(TEXTURES, shape=(192, 192), mark_size=8, random_state=seed)
        is_grass = mosaic.labels == 2
        model = TextureSegmenter().fit([mosaic.image], [np.where(is_grass, 2, mosaic.marks)])
        scores.append(model.score([mosaic.image], [mosaic.labels * ~is_grass]))
    assert np.mean(scores) > 0.9


@pytest.mark.parametrize("sigma", [1, 2, 4, 8])
@pytest.mark.parametrize("noise", [0, 3])
def test_a_blurred_step_draws_no_band_of_a_third_class(rng, sigma, noise):
    step = ndimage.gaussian_filter(np.where(COLUMNS + ROWS / 5 > 140, 210.0, 40), sigma)
    image = np.where(ROWS > 180, GRAVEL[:240, :240], step) + rng.normal(0, noise, step.shape)
    marks = np.zeros_like(ROWS)
    marks[40:80, 20:60], marks[40:80, 190:230], marks[200:230, 80:160] = 1, 2, 3
    labels = segment(image.round(), marks)
    assert not (labels[:130] == 3).any()
    assert np.mean(labels[190:] == 3) > 0.95


def test_predictions_depend_on_the_models_own_settings(model, predicted):
    changed = clone(model)
    vars(changed).update(vars(model), settings_=model.settings_ | {"edge_stiffness": 0.5})
    assert (changed.predict([IMAGE])[0] != predicted).any()


@pytest.mark.filterwarnings("error")
def test_a_mask_that_loses_its_background_is_not_silent():
    with pytest.warns(UserWarning, match="zero_is_class=True"):
        TextureSegmenter().fit([IMAGE], [TRUTH - 1])
    assert TextureSegmenter().fit([IMAGE], [MARKS]).method_ == "regions"
    assert np.mean(segment(IMAGE, TRUTH - 1, zero_is_class=True) == TRUTH - 1) > 0.97
