"""DefectDetector, on bundled textures with flaws of other kinds than those that it draws."""

import copy

import numpy as np
import pytest
from distributed import get_task_stream
from scipy import ndimage
from sklearn.utils import estimator_checks
from test_scale import client, on_cluster  # noqa: F401
from test_texture_contract import RowsAsImages

from tswt_sklearn import DefectDetector, load_model, save_model
from tswt_sklearn._defects import fitting, tiling, training
from tswt_sklearn._defects.model import Finding
from tswt_sklearn._defects.threshold import margin_for_new_pieces
from tswt_sklearn.datasets import load_textures
from tswt_sklearn.plot import DefectDisplay

BRICK, GRASS, GRAVEL = load_textures().data


@pytest.fixture(scope="module", autouse=True)
def quick_fits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "SPOILT_CELLS", 20_000)
        patch.setattr(training, "N_STEPS", 150)
        yield


def weave(n_images, shape=(96, 96), seed=0):
    """Pieces of one endless fabric."""
    rng, (rows, columns) = np.random.default_rng(seed), np.indices(shape)
    phases = rng.uniform(0, 7, (2, n_images, 1, 1))
    threads = np.sin(rows * 1.1 + phases[0]) + np.sin(columns * 0.8 + phases[1])
    grain = ndimage.gaussian_filter(rng.normal(size=(n_images, *shape)), (0, 0.8, 0.8))
    return (120 + 15 * threads + 25 * grain).astype(np.uint8)


def holed(image, top=40, left=56):
    image = image.copy()
    image[top : top + 12, left : left + 16] //= 4
    return image


@pytest.fixture(scope="module")
def model(quick_fits):
    return DefectDetector().fit(weave(24))


def test_scores_verdicts_maps_and_table_agree(model):
    good, other = weave(2, (90, 141), seed=1)
    X = [good, holed(holed(other), 10, 110), holed(weave(1, seed=2)[0])]
    assert model.predict(X)[1:].tolist() == [-1, -1]
    scores, maps, table = model.score_samples(X), model.defect_maps(X), model.find_defects(X[1:])
    np.testing.assert_allclose(model.decision_function(X), scores + model.threshold_)
    assert [heat.shape for heat in maps] == [(90, 141), (90, 141), (96, 96)]
    assert maps[2].max() == pytest.approx(-scores[2], rel=0.1)
    assert maps[2][40:52, 56:72].mean() > 2 * maps[0].max()

    assert list(table) == ["image", "top", "left", "bottom", "right", "area", "score"]
    assert table["image"].tolist() == [0, 0, 1]
    np.testing.assert_allclose(table["score"][[0, 2]], -scores[1:], rtol=1e-6)
    boxes = sorted(zip(*(table[name] for name in list(table)[1:5]), strict=True))
    expected = [(10, 110, 22, 126), (40, 56, 52, 72), (40, 56, 52, 72)]
    np.testing.assert_allclose(boxes, expected, atol=12)
    assert ((table["area"] > 150) & (table["area"] < 1000)).all()


def test_false_alarms_follow_the_rate(model):
    new = weave(150, seed=3)
    assert np.mean(model.predict(new) == -1) < 0.15
    assert (
        0.15 < np.mean(DefectDetector(false_alarm_rate=0.5).fit(weave(24)).predict(new) == -1) < 0.7
    )
    passed = new[model.predict(new) == 1][:3]
    assert {len(column) for column in model.find_defects(passed).values()} == {0}


def test_a_strip_is_not_flagged_for_its_size(model):
    strips = weave(12, (96, 4096), seed=4)
    assert np.sum(model.predict(strips) == -1) <= 2
    assert np.median(model.defect_maps(strips).max(axis=(1, 2))) > -np.median(
        model.score_samples(strips)
    )
    table = model.find_defects([holed(strips[0], left=3000)])
    assert table["left"][0] < 3008 < table["right"][0]


def test_tiles_leave_no_seams(model, monkeypatch):
    image = np.hstack([weave(1, (150, 700))[0], np.tile(GRASS[:150], 2)[:, :601]])
    images = [image, image.T, np.ma.masked_where(ndimage.uniform_filter(image, 25) > 124, image)]
    whole = model.defect_maps(images)
    monkeypatch.setattr(tiling, "SIDE", 448)
    for tiled, expected in zip(model.defect_maps(images), whole, strict=True):
        np.testing.assert_allclose(tiled, expected, rtol=1e-3, atol=1e-3)


def test_another_exposure_is_good_and_another_surface_is_not(model):
    good = weave(20, seed=5)
    assert np.mean(model.predict((good * 0.7).astype(np.uint8)) == -1) <= 0.2
    blank = [np.full((96, 96), value, np.uint8) for value in (0, 120, 255)]
    assert (model.predict([*blank, BRICK[:96, :96], GRAVEL[:96, :96]]) == -1).all()


def test_one_good_image_is_enough():
    model = DefectDetector().fit(weave(1, (160, 160)))
    new = weave(20, (160, 160), seed=6)
    assert np.mean(model.predict(new) == -1) <= 0.25
    assert (model.predict([holed(image) for image in new]) == -1).all()


@pytest.mark.parametrize("n_pieces", [1, 4])
def test_few_pieces_leave_room_for_how_pieces_differ(n_pieces):
    tiles = BRICK.reshape(4, 128, 4, 128).swapaxes(1, 2).reshape(16, 128, 128)
    model, new = DefectDetector().fit(tiles[:n_pieces]), tiles[n_pieces:]
    assert np.mean(model.predict(new) == -1) <= 0.2


def test_the_margin_for_new_pieces_is_as_worked_out_by_hand():
    # Spreads of 1.2 and 3.5 make 3.7, and Gumbel's law passes 2.970 spreads one time in 20.
    assert margin_for_new_pieces(1.2, 1, 0.05) == pytest.approx(2.5 * 2.970, rel=1e-3)
    assert margin_for_new_pieces(1.2, 49, 0.05) == pytest.approx(0.1 * 2.970, rel=1e-3)


def test_a_box_takes_in_the_fainter_end_of_a_scratch():
    heat = np.ones((9, 20), np.float32)
    heat[4, 2:10], heat[4, 10:18] = 12, 4
    (defect,) = Finding(heat, (72, 160), None, 0.0, usual_peak=2.0, threshold=6.0).defects()
    np.testing.assert_allclose(defect[:4], (32, 16, 40, 144), atol=4)


def test_flawed_training_images_are_left_out():
    X = weave(24)
    X[[3, 11, 20]] = [holed(X[3]), holed(X[11]), holed(X[20])]
    model = DefectDetector().fit(X)
    assert {3, 11, 20} <= set(model.outliers_)
    assert len(model.outliers_) <= 4
    assert (model.predict([holed(image) for image in weave(10, seed=7)]) == -1).all()


def test_repeated_shots_are_held_out_together(rng):
    shots = np.repeat(weave(8), 3, axis=0) + rng.integers(3, size=(24, 96, 96), dtype=np.uint8)
    model = DefectDetector().fit(shots)
    assert not model.has_layout_
    assert np.mean(model.predict(weave(40, seed=8)) == -1) < 0.3


def test_what_is_masked_counts_for_nothing(model):
    good = weave(20, seed=9)
    mask = np.zeros(good.shape, bool)
    mask[:, 35:58, 50:] = mask[:, :, :11] = True
    masked = np.ma.array([holed(image) for image in good], mask=mask)
    maps = model.defect_maps(masked)
    np.testing.assert_array_equal(maps, model.defect_maps(np.ma.array(good, mask=mask)))
    assert not maps[mask].any()
    assert maps[~mask].all()
    assert np.mean(model.predict(masked) == -1) <= 0.3

    fitted = DefectDetector().fit(masked)
    flawed = np.ma.array([holed(image, 70, 30) for image in good], mask=mask)
    assert (fitted.predict(flawed) == -1).all()


@pytest.mark.parametrize("n_bands", [3, 7])
def test_a_stain_of_equal_brightness_is_found(n_bands):
    X = (weave(20)[..., None] * np.linspace(1, 0.6, n_bands)).astype(np.uint8)
    model, stained = DefectDetector().fit(X[:12]), X[12:].copy()
    stained[:, 30:50, 30:50, 0] -= 10
    stained[:, 30:50, 30:50, 2] += 26 if n_bands == 3 else 10
    assert (model.predict(stained) == -1).all()
    assert np.mean(model.predict(X[12:]) == -1) < 0.4


def boards(n_images, seed, missing=False):
    """A board with pads, lying up to three pixels off. An empty place looks like any other."""
    rng, board = np.random.default_rng(seed), np.full((140, 140), 70.0)
    for top, left in [(30, 30), (30, 90), (62, 48), (95, 25), (90, 95)][missing:]:
        board[top : top + 14, left : left + 20] = 200
    corners = rng.integers(7, size=(n_images, 2))
    images = np.array([board[i : i + 128, j : j + 128] for i, j in corners])
    return (images + rng.normal(0, 3, images.shape)).astype(np.uint8)


@pytest.fixture(scope="module")
def board_model(quick_fits):
    return DefectDetector().fit(boards(16, 0))


def test_a_missing_part_is_found_by_the_layout(board_model, model):
    assert board_model.has_layout_
    assert not model.has_layout_
    assert np.mean(board_model.predict(boards(30, 1)) == -1) <= 0.2
    table = board_model.find_defects(boards(5, 2, missing=True))
    worst = np.unique(table["image"], return_index=True)[1]
    assert len(worst) == 5
    assert (table["top"][worst] < 34).all()
    assert (table["right"][worst] > 37).all()
    assert board_model.defect_maps([boards(1, 3)[0, :120], np.hstack(boards(3, 3))])[1].shape == (
        128,
        384,
    )


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e4, -1.2e6), (1, 1e4)])
def test_any_unit_will_do(scale, offset):
    good, new = weave(8, (64, 96)), weave(8, (64, 96), seed=10)
    model = DefectDetector().fit(good * float(scale) + offset)
    assert (model.predict([holed(image) * float(scale) + offset for image in new]) == -1).all()
    assert np.mean(model.predict(new * float(scale) + offset) == -1) <= 0.4


@pytest.mark.parametrize("shape", [(3, 3), (8, 200), (40, 40)])
@pytest.mark.parametrize("value", [0, 200])
def test_flat_and_tiny_images_work(shape, value):
    flat = np.full(shape, value, np.uint8)
    model, spotted = DefectDetector().fit([flat]), flat.copy()
    spotted[:2, :2] = 100
    assert model.predict([flat, spotted]).tolist() == [1, -1]


@pytest.mark.parametrize("rate", [0, 1, 5, "low"])
def test_a_rate_is_a_small_share(rate):
    with pytest.raises(ValueError, match="false_alarm_rate"):
        DefectDetector(false_alarm_rate=rate).fit(weave(1))


def test_a_model_file_holds_it_all_and_is_checked(board_model, tmp_path):
    save_model(board_model, path := tmp_path / "m.tswt")
    X = boards(2, 4)
    np.testing.assert_array_equal(load_model(path).defect_maps(X), board_model.defect_maps(X))
    for part, name, spoil in [
        ("describer", "sources", lambda x: x + 5),
        ("describer", "sources", lambda x: x[::-1].copy()),
        ("describer", "filters", lambda x: x[:, 1:].copy()),
        ("layout", "bank", lambda x: x[..., 1:].copy()),
        ("layout", "bank", lambda x: x.astype(np.float16)),
        ("committee", "output", lambda x: x * np.nan),
    ]:
        broken = copy.deepcopy(board_model)
        broken.model_[part][name] = spoil(broken.model_[part][name])
        with pytest.raises(ValueError, match="damaged"):
            save_model(broken, path)


def test_threads_and_dask_give_the_same(board_model, client):  # noqa: F811
    X, spread = boards(4, 5), copy.deepcopy(board_model).set_params(n_jobs=2)
    expected = board_model.defect_maps(X)
    np.testing.assert_allclose(spread.defect_maps(X), expected, rtol=1e-4)
    with on_cluster(client), get_task_stream(client) as stream:
        np.testing.assert_allclose(spread.fit(boards(16, 0)).defect_maps(X), expected, rtol=1e-4)
    assert len(stream.data) >= 4


def test_the_display_shows_the_map_and_the_boxes(model):
    image = holed(weave(1, seed=11)[0])
    display, table = DefectDisplay.from_estimator(model, image), model.find_defects([image])
    np.testing.assert_array_equal(display.heat_.get_array(), model.defect_maps([image])[0])
    assert [box.get_x() + 0.5 for box in display.ax_.patches] == table["left"].tolist()
    assert display.ax_.get_title() == f"Defective: score {table['score'][0]:.1f}"
    with pytest.raises(ValueError, match="96×96"):
        DefectDisplay(image, np.zeros((5, 5)), 1.0).plot()


class Detector(RowsAsImages, DefectDetector):
    pass


def test_scikit_learns_checks_run_and_pass(monkeypatch):
    monkeypatch.setattr(fitting, "MAX_IMAGES", 9)
    monkeypatch.setattr(training, "MAX_COPIES", 3)
    results = estimator_checks.check_estimator(Detector(), on_skip=None)
    others = {result["check_name"] for result in results if result["status"] != "passed"}
    assert others <= {"check_array_api_input"}  # It skips itself without SCIPY_ARRAY_API.
    assert "check_outliers_train" in {result["check_name"] for result in results}
