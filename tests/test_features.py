import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from texture_oracle import texture_features

from tswt_sklearn import TextureFeatures, load_model, save_model
from tswt_sklearn._features import sums
from tswt_sklearn._features.sums import cell_sums, margin
from tswt_sklearn._images import Planes
from tswt_sklearn._images.collection import Batch


def named(image, **parameters):
    model = TextureFeatures(**parameters)
    row = model.fit_transform([image])[0]
    return dict(zip(model.get_feature_names_out(), row, strict=True))


def rough(rng, *shape):
    """Skewed noise with structure at several scales."""
    noise = rng.random(shape)
    return noise**3 + 4 * gaussian_filter(noise, 1.5, axes=(0, 1))


def assert_equals_oracle(image, n_scales):
    found, expected = named(image, n_scales=n_scales), texture_features(image, n_scales)
    for name, value in expected.items():
        assert found[name] == pytest.approx(value, abs=3e-3 if "skew" in name else 3e-4), name
    return found, expected


@pytest.mark.parametrize("shape", [(75, 83), (64, 50, 3)])
def test_every_feature_equals_the_oracle(rng, shape):
    found, expected = assert_equals_oracle(rough(rng, *shape), 5 if len(shape) == 2 else 4)
    assert found.keys() == expected.keys()


@pytest.mark.kernel
@settings(max_examples=20)
@given(st.integers(24, 70), st.integers(24, 70), st.booleans(), st.floats(0, 0.15), st.randoms())
def test_any_size_and_mask_equals_the_oracle(height, width, is_colour, share, random):
    rng = np.random.default_rng(random.getrandbits(32))
    image = np.ma.array(rough(rng, height, width, *[3] * is_colour))
    image[rng.random((height, width)) < share] = np.ma.masked
    image[: rng.integers(8), rng.integers(width) :] = np.ma.masked
    assert_equals_oracle(image, 3)


def test_a_ramp_by_hand():
    found = named(np.tile(np.arange(20.0), (20, 1)), n_scales=1)
    assert found["s0_brightness"] == pytest.approx(9.5)
    assert found["s0_contrast"] == pytest.approx(1)  # The gradient's weights add up to 1/2 a side.
    assert found["s0_edge"] == pytest.approx(1)
    assert found["s0_edge_cos2"] == pytest.approx(1)
    assert found["s0_form_edge"] == pytest.approx(0.15, abs=1e-5)
    assert found["s0_blob_size"] == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("value", [0, 0.3, -7, 1e6])
@pytest.mark.parametrize("shape", [(20, 20), (20, 20, 3)])
def test_a_flat_image_has_only_a_brightness(value, shape):
    for name, feature in named(np.full(shape, float(value))).items():
        assert feature == (value if name.endswith("_brightness") and "tint" not in name else 0), (
            name
        )


def test_flat_regions_add_no_shapes_out_of_rounding_noise(rng):
    image = np.ma.array(np.full((64, 64), 0.123), mask=rng.random((64, 64)) < 0.1)
    image[0, 0] = 1
    assert named(image)["s1_blob_size"] < 0.01


@pytest.mark.parametrize(("gain", "offset"), [(255, 0), (1e-9, 0), (1e30, 0), (1, 1e6)])
def test_units_change_only_brightness_and_contrast(rng, gain, offset):
    image = rough(rng, 48, 48, 3)
    before, after = named(image), named(image * gain + offset)
    for name, value in before.items():
        kind = name.split("_", 1)[1]
        if kind == "brightness":
            value = value * gain + offset
        elif kind == "contrast":
            value *= gain ** (1 / 8)
        elif kind.endswith("_tint"):
            after[name] /= gain
        assert after[name] == pytest.approx(value, rel=1e-6, abs=1e-4), name


def test_pixel_types_agree(patches):
    images = patches[0][::20]
    expected = TextureFeatures().fit_transform(images)
    for other in (images.astype(np.uint16) * 257, images / 255, np.float32(images / 255)):
        np.testing.assert_allclose(TextureFeatures().fit_transform(other), expected, atol=2e-4)


@pytest.mark.parametrize("content", [np.nan, np.inf, -1e30, 0])
@pytest.mark.parametrize("shape", [(3, 40, 50), (3, 40, 50, 3)])
def test_masked_pixels_have_no_influence(rng, content, shape):
    images, mask = rng.random(shape), rng.random(shape) < 0.05
    mask[:, :15, :20] = True
    expected = TextureFeatures().fit_transform(np.ma.array(images, mask=mask))
    changed = np.ma.array(np.where(mask, content, images), mask=mask)
    np.testing.assert_array_equal(TextureFeatures().fit_transform(changed), expected)


def test_a_masked_surround_is_like_a_border(rng):
    image = np.ma.array(rough(rng, 90, 90), mask=True)
    image.mask[16:70, 24:75] = False
    masked, cropped = TextureFeatures().fit_transform([image, image.data[16:70, 24:75]])
    np.testing.assert_allclose(masked, cropped, atol=2e-4)


def test_a_row_depends_on_neither_its_batch_nor_the_workers(rng):
    images = [rng.random(shape) * 0.1**i for i, shape in enumerate([(30, 41)] * 3 + [(16, 16)])]
    together = TextureFeatures(n_jobs=2).fit_transform(images)
    alone = [TextureFeatures().fit_transform([image])[0] for image in images]
    np.testing.assert_array_equal(together, alone)


def test_a_scale_too_large_for_the_image_repeats_the_last_that_fits(rng):
    scales = TextureFeatures(5).fit_transform([rng.random((16, 16))]).reshape(5, -1)
    assert np.isfinite(scales).all()
    assert [np.array_equal(scale, scales[2]) for scale in scales] == [
        False,
        False,
        True,
        True,
        True,
    ]


def test_too_little_of_an_image_is_refused(rng):
    line = np.ma.array(rng.random((30, 30)), mask=~np.eye(30, dtype=bool))
    for image in (line, rng.random((2, 50))):
        with pytest.raises(ValueError, match="Image 1 is too small, or too little"):
            TextureFeatures().fit_transform([rng.random((3, 3)), image])


def test_rotation_invariant_features_ignore_quarter_turns_and_mirrors(patches):
    image = patches[0][0][:57, :57]  # Each scale's samples then map onto themselves.
    turned = [image, np.rot90(image), image[::-1], image.T]
    invariant = TextureFeatures(rotation_invariant=True).fit_transform(turned)
    assert invariant.shape == (4, 4 * 64)
    assert np.ptp(invariant, axis=0).max() < 1e-4
    assert np.ptp(TextureFeatures().fit_transform(turned), axis=0).max() > 0.3


def test_grey_among_colour_has_no_tint(rng):
    grey = rng.random((32, 32))
    model = TextureFeatures()
    row = model.fit_transform([grey, rng.random((32, 32, 3))])[0]
    is_tint = np.char.find(model.feature_names_, "tint") >= 0
    assert not row[is_tint].any()
    np.testing.assert_array_equal(row[~is_tint], TextureFeatures().fit_transform([grey])[0])


def as_planes(image):
    return Planes(Batch(np.ma.atleast_3d(image)[None], [0]), "all")


@pytest.mark.parametrize("n_scales", [1, 3, 5])
def test_tiles_leave_no_seams(rng, monkeypatch, n_scales):
    image = np.ma.array(rough(rng, 230, 210, 3))
    image[rng.random((230, 210)) < 0.02] = np.ma.masked
    edges = np.arange(0, 240, 7)
    whole = cell_sums(as_planes(image), edges, edges, n_scales)
    part = cell_sums(as_planes(image), edges[13:17], edges[11:18], n_scales)
    np.testing.assert_array_equal(part, whole[:, 13:16, 11:17])
    monkeypatch.setattr(sums, "TILE", 45)
    tiled = cell_sums(as_planes(image), edges, edges, n_scales)
    assert (abs(tiled - whole) <= 1e-5 * abs(whole).max(axis=(1, 2), keepdims=True)).all()


def test_maps_see_nothing_beyond_the_margin(rng):
    image, far = rng.integers(256, size=(100, 100), dtype=np.uint8), 48 + margin(3) + 1
    changed = image.copy()
    changed[far:] = image[far:, ::-1]
    before, after = (cell_sums(as_planes(x), [48, 49], [48, 49], 3) for x in (image, changed))
    assert before[..., 0].all()
    np.testing.assert_array_equal(before, after)


def test_a_large_image_is_not_copied(rng):
    image = np.broadcast_to(rng.integers(256, size=4200, dtype=np.uint8), (4200, 4200))
    model = TextureFeatures(2).fit([image[:20, :20]])
    model.transform([image[:20, :20]])
    tracemalloc.start()
    model.transform([image])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * image.size


def test_a_saved_model_gives_the_columns_that_it_names(rng, tmp_path):
    images = rng.random((2, 40, 40))
    model = TextureFeatures()
    rows = model.fit_transform(images)
    model.feature_names_ = model.feature_names_[[100, 3]]
    save_model(model, tmp_path / "model")
    np.testing.assert_array_equal(
        load_model(tmp_path / "model").transform(images), rows[:, [100, 3]]
    )
    model.feature_names_ = np.array(["s0_not_yet_invented"])
    with pytest.raises(ValueError, match=r"s0_not_yet_invented.*upgrade"):
        model._check_state()


@pytest.mark.parametrize(
    "parameters", [{"n_scales": 0}, {"n_scales": 6}, {"rotation_invariant": 1}]
)
def test_wrong_parameters_are_named(rng, parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        TextureFeatures(**parameters).fit(rng.random((1, 20, 20)))
