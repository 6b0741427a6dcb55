"""The segmenter on thin and small things, for which it chooses its model for pixels."""

from copy import copy

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data, draw

from tswt_sklearn import TextureSegmenter, load_model, save_model
from tswt_sklearn._features import pyramid
from tswt_sklearn._models.network import Network
from tswt_sklearn._segmentation import pixels

GRAVEL = data.gravel()


def lines(seed, width=1, side=160, n_lines=6):
    """Bright lines on a darker texture, and their mask: 2 on a ground of 1."""
    rng, is_line = np.random.default_rng(seed), np.zeros((side, side), bool)
    for _ in range(n_lines):
        is_line[draw.line(*rng.integers(side, size=4))] = True
    is_line = ndimage.maximum_filter(is_line, width)
    top, left = rng.integers(512 - side, size=2)
    ground = GRAVEL[top : top + side, left : left + side] // 2
    return np.where(is_line, rng.normal(200, 8, is_line.shape), ground).astype("u1"), 1 + is_line


def strokes(truth):
    """A third of the lines, and a few strokes of ground."""
    rows = np.indices(truth.shape)[0]
    return np.where(truth == 2, 2 * (rows < len(truth) // 3), rows % 40 == 20)


def iou(labels, truth, label=2):
    found, wanted = labels == label, truth == label
    return (found & wanted).sum() / (found | wanted).sum()


IMAGE, TRUTH = lines(0, 2)
OTHER, OTHER_TRUTH = lines(1, 2)


@pytest.fixture(scope="module")
def model():
    return TextureSegmenter().fit([IMAGE], [TRUTH])


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("mark", [np.asarray, strokes])
def test_lines_that_a_threshold_would_find(width, mark):
    (image, truth), (other, other_truth) = lines(2, width), lines(3, width)
    model = TextureSegmenter().fit([image], [mark(truth)])
    assert model.method_ == "pixels"
    assert iou(model.predict([other])[0], other_truth) > 0.9


def faint_spots(seed):
    """Spots that cover 3% of the image, and are hard to tell from its noise."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=(200, 200)), 3)
    is_spot = field > np.quantile(field, 0.97)
    return is_spot + rng.normal(size=field.shape), 1 + is_spot


def test_a_rare_class_keeps_its_area_and_probabilities_are_calibrated():
    images, truths = np.swapaxes([faint_spots(seed) for seed in range(4)], 0, 1)
    probabilities = TextureSegmenter().fit(images[:2], truths[:2]).predict_proba(images[2:])
    labels, confidence = probabilities.argmax(axis=3) + 1, probabilities.max(axis=3).ravel()
    assert 0.6 < np.sum(labels == 2) / np.sum(truths[2:] == 2) < 1.5
    assert iou(labels, truths[2:]) > 0.35
    gaps = np.bincount(np.intp(confidence * 10), confidence - (labels == truths[2:]).ravel())
    assert np.abs(gaps).sum() / len(confidence) < 0.02


def test_zero_may_be_the_background(model):
    zero = TextureSegmenter(zero_is_class=True).fit([IMAGE], [TRUTH == 2])
    assert zero.classes_.tolist() == zero.labels_.tolist() == [0, 1]
    np.testing.assert_array_equal(zero.predict([OTHER]), model.predict([OTHER]) - 1)
    assert zero.score([OTHER], [OTHER_TRUTH - 1]) == model.score([OTHER], [OTHER_TRUTH])
    partly = np.ma.array(np.zeros_like(TRUTH), mask=TRUTH == 2)
    assert zero.score([IMAGE], [partly]) > 0.99


@pytest.mark.parametrize("band", [0, 4])
def test_the_lines_may_lie_in_any_band(rng, band):
    images = rng.integers(256, size=(2, *IMAGE.shape, 5), dtype=np.uint8)
    images[..., band] = IMAGE, OTHER
    assert iou(TextureSegmenter().fit(images[:1], [TRUTH]).predict(images[1:]), OTHER_TRUTH) > 0.9


@pytest.mark.parametrize("convert", [lambda x: x * 1e-30, lambda x: x + 1e6])
def test_units_hardly_matter(model, convert):
    labels = TextureSegmenter().fit([convert(IMAGE)], [TRUTH]).predict([convert(OTHER)])
    assert np.mean(labels == model.predict([OTHER])) > 0.999


def test_only_direction_tells_these_lines_apart():
    rows, columns = np.indices((160, 160))
    is_across, is_down = (rows % 40 < 2) & (columns % 40 > 8), (columns % 40 == 4) & (rows % 40 > 8)
    truth = 1 + is_across + 2 * (is_down | np.roll(is_down, 1, axis=1))
    image = np.where(truth > 1, 200, GRAVEL[:160, :160] // 2)
    plain, invariant = (
        TextureSegmenter(rotation_invariant=flag).fit([image], [truth]).predict([image])[0]
        for flag in (False, True)
    )
    assert min(iou(plain, truth, 2), iou(plain, truth, 3)) > 0.9
    assert iou(invariant > 1, truth > 1, True) > 0.9


def test_masked_pixels_have_no_influence_and_draw_no_line(rng):
    hidden = np.zeros(IMAGE.shape, bool)
    hidden[:70, :60] = hidden[100:103] = True
    results = []
    for filler in (np.nan, rng.normal(0, 1e6, IMAGE.shape)):
        image = np.ma.array(np.where(hidden, filler, IMAGE), mask=hidden)
        results.append(TextureSegmenter().fit([image], [TRUTH]).predict_proba([image])[0])
    np.testing.assert_array_equal(*results)
    np.testing.assert_array_equal(results[0].any(axis=2), ~hidden)
    assert iou(results[0].argmax(axis=2)[~hidden] + 1, TRUTH[~hidden]) > 0.9


@pytest.mark.parametrize("smoothness", [1.0, 4.0])
@pytest.mark.parametrize("axes", [(0, 1), (1, 0)])
def test_tiles_leave_no_seams(monkeypatch, rng, model, smoothness, axes):
    changed = copy(model)
    changed.smoothness_ = smoothness
    image = np.ma.array(np.tile(OTHER[:45], 11)[:, :1703])
    image[:, 500:540] = image[rng.random(image.shape) < 0.01] = np.ma.masked
    whole = changed.predict_proba([image.transpose(axes)])
    monkeypatch.setattr(pixels, "TILE_VALUES", 1)
    np.testing.assert_array_equal(changed.predict_proba([image.transpose(axes)]), whole)


def test_workers_change_nothing(model):
    images, truths = [IMAGE, OTHER], [TRUTH, OTHER_TRUTH]
    serial = TextureSegmenter().fit(images, truths).predict_proba(images)
    with joblib.parallel_config(backend="threading"):
        found = TextureSegmenter(n_jobs=2).fit(images, truths).predict_proba(images)
    np.testing.assert_array_equal(found, serial)


@pytest.mark.parametrize("shape", [(3, 3), (3, 40), (17, 5)])
def test_tiny_images(model, shape):
    probabilities = model.predict_proba([OTHER[: shape[0], : shape[1]]])[0]
    np.testing.assert_allclose(probabilities.sum(axis=2), np.ones(shape), atol=1e-5)


def test_a_saved_model_predicts_the_same_and_a_damaged_one_is_refused(model, tmp_path):
    save_model(model, tmp_path / "model")
    found = load_model(tmp_path / "model").predict_proba([OTHER])
    np.testing.assert_array_equal(found, model.predict_proba([OTHER]))
    for name in set(model.networks_) - {"contexts"}:
        damaged = copy(model)
        damaged.networks_ = model.networks_ | {name: model.networks_[name][..., 1:]}
        with pytest.raises(ValueError, match="do not fit together"):
            save_model(damaged, tmp_path / "damaged")


@settings(max_examples=10)
@given(st.integers(1, 40), st.integers(1, 40))
def test_the_dense_network_equals_the_sampled_one(height, width):
    rng = np.random.default_rng(height)
    # The last level is flat, since enlarging twice by 2 is a little smoother than once by 4.
    levels = [
        pyramid.Level(np.full((2, -(-height >> k), -(-width >> k)), k, np.float32), np.zeros(2))
        for k in range(3)
    ]
    levels[0].maps[:], levels[1].maps[:] = (rng.random(each.maps.shape) for each in levels[:2])
    network = Network(*(rng.standard_normal(shape, np.float32) for shape in ((5, 7), (3, 6))))
    expected = network.log_odds(pixels.sample(levels, *np.indices((height, width)).reshape(2, -1)))
    np.testing.assert_allclose(
        pixels.apply(network, levels, np.s_[0:height, 0:width]).reshape(3, -1).T,
        expected,
        atol=1e-4,
    )


def test_the_pyramid_of_a_ramp_by_hand():
    ramp = np.tile(np.arange(400, dtype=np.float32) / 4, (1, 40, 1))
    for k, (maps, _) in enumerate(pyramid.image_pyramid(ramp)):
        column, slope = 192 >> k, 2**k / 4
        tone, edge, *curvatures = maps[:4, 1, column]
        assert tone == pytest.approx((column + 0.5) * slope - 1 / 8)
        assert edge == pytest.approx(slope**0.5, rel=0.01)
        np.testing.assert_allclose(curvatures, 0, atol=1e-3)


def test_hidden_pixels_take_the_nearby_tone():
    maps, hidden = np.full((1, 30, 200), 3, np.float32), np.zeros((30, 200), bool)
    maps[0, :, 20:] = np.nan
    hidden[:, 20:] = True
    filled = pyramid.fill_hidden(maps, hidden)[0]
    np.testing.assert_allclose(filled[:, :24], 3, rtol=1e-6)
    assert not filled[:, 20 + pyramid.FILL_REACH :].any()
