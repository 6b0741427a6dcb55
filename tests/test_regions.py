import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter
from texture_oracle import texture_features

from tswt_sklearn import TextureFeatures, dense_features, region_features
from tswt_sklearn._features import regions
from tswt_sklearn.datasets import load_textures


def rough(rng, *shape):
    noise = rng.random(shape)
    return noise**3 + 4 * gaussian_filter(noise, 1.5, axes=(0, 1))


def blobs(rng, shape, n_labels):
    """Winding regions, in several pieces each, and a background."""
    return gaussian_filter(rng.random((n_labels + 1, *shape)), (0, 5, 5)).argmax(axis=0)


def rows(table):
    return np.transpose(list(table.values())[1:])


@pytest.mark.kernel
@settings(max_examples=10)
@given(st.integers(40, 80), st.integers(40, 80), st.booleans(), st.floats(0, 0.05), st.randoms())
def test_a_region_equals_the_oracle_with_all_else_masked(height, width, is_colour, share, random):
    rng = np.random.default_rng(random.getrandbits(32))
    image = np.ma.array(rough(rng, height, width, *[3] * is_colour))
    down, across = np.ogrid[:height, :width]
    labels = (
        1 + (down > rng.integers(16, height - 16)) + 2 * (across > rng.integers(16, width - 16))
    )
    # Holes, which coarser scales mend. On a boundary, two regions could both claim one.
    is_inner = gaussian_filter(labels * 1.0, 1, radius=2).round(6) == labels
    image[(rng.random(labels.shape) < share) & is_inner] = np.ma.masked
    table = region_features(image, labels, n_scales=3)
    for label in range(1, 5):
        alone = image.copy()
        alone[labels != label] = np.ma.masked
        for name, value in texture_features(alone, 3).items():
            assert table[name][label - 1] == pytest.approx(value, abs=3e-3), name


def test_winding_regions_are_those_of_masked_images(rng):
    image, labels = rough(rng, 150, 170), blobs(rng, (150, 170), 3)
    table, model = region_features(image, labels, n_scales=2), TextureFeatures(2)
    expected = model.fit_transform([np.ma.array(image, mask=labels != k) for k in (1, 2, 3)])
    assert list(table) == ["label", *model.get_feature_names_out()]
    np.testing.assert_allclose(rows(table)[:, :84], expected[:, :84], atol=1e-4)
    # At the next scale, a sample that two regions have half of each goes to just one.
    np.testing.assert_allclose(rows(table), expected, atol=0.03)


def test_a_faint_region_owes_nothing_to_a_glaring_neighbour(rng):
    image, labels = rough(rng, 120, 120, 3), blobs(rng, (120, 120), 2)
    glaring = np.where(labels[..., None] == 1, image, 100 + 50 * rng.random(image.shape))
    before, after = (rows(region_features(x, labels))[0] for x in (image, glaring))
    np.testing.assert_allclose(after, before, atol=1e-3)


def test_tiles_leave_no_seams_in_regions(rng, monkeypatch):
    image, labels = rough(rng, 230, 210), blobs(rng, (230, 210), 2)
    labels[:150, :150] = 9
    whole = rows(region_features(image, labels, n_scales=5))
    monkeypatch.setattr(regions, "TILE", 45)
    np.testing.assert_allclose(rows(region_features(image, labels, n_scales=5)), whole, atol=2e-4)


def test_specks_lines_and_hidden_regions_get_nan(rng):
    image, labels = np.ma.array(rng.random((40, 40))), np.zeros((40, 40), np.int64)
    labels[0, 0], labels[3:5, 3:5], labels[8:10], labels[12:18, :9] = 5, 2, 3, 4
    labels[20:30, 20:30], labels[35:] = 1 << 40, -1
    image[12:18] = np.ma.masked
    table = region_features(image, labels)
    assert table["label"].tolist() == [2, 3, 4, 5, 1 << 40]
    assert np.isnan(rows(table)[:4]).all()
    assert np.isfinite(rows(table)[4]).all()


def test_no_regions_give_empty_columns(rng):
    table = region_features(rng.random((20, 20)), np.zeros((20, 20), int))
    assert rows(table).shape == (0, 336)


def test_labels_and_images_in_other_forms(rng, tmp_path):
    image, labels = rng.integers(256, size=(50, 60, 3), dtype=np.uint8), blobs(rng, (50, 60), 2)
    expected = rows(region_features(image, labels))
    Image.fromarray(image).save(tmp_path / "image.png")
    palette = Image.fromarray(labels.astype(np.uint8))
    palette.putpalette([255, 255, 255, 200, 0, 0, 0, 90, 0])
    gaps = np.where(labels, labels, np.nan)
    for other in (palette, gaps, labels.tolist()):
        found = region_features(tmp_path / "image.png", other)
        np.testing.assert_array_equal(rows(found), expected)
    found = region_features(image.transpose(2, 0, 1), labels > 0, channel_axis=0)
    np.testing.assert_array_equal(rows(found), rows(region_features(image, np.sign(labels))))


def test_wrong_labels_are_explained(rng):
    image = rng.random((20, 30))
    with pytest.raises(ValueError, match=r"20×30, and its labels have shape \(30, 20\)"):
        region_features(image, np.ones((30, 20), int))
    with pytest.raises(ValueError, match="The image comes first"):
        region_features(np.ones((20, 30), int), image)


def test_dense_brightness_is_a_gaussian_blur(rng):
    image = rough(rng, 60, 70)
    maps, names = dense_features(image, sigma=1.5, n_scales=1, return_names=True)
    assert names.tolist() == TextureFeatures(1).fit([image]).get_feature_names_out().tolist()
    expected = gaussian_filter(image, 1.5, truncate=3)
    np.testing.assert_allclose(maps[6:-6, 6:-6, 0], expected[6:-6, 6:-6], atol=1e-5)


def test_dense_maps_of_a_ramp_are_not_shifted():
    ramp = np.add.outer(np.arange(61.0), 2 * np.arange(75))
    maps = dense_features(ramp, n_scales=1)
    np.testing.assert_allclose(maps[20:-20, 20:-20, 0], ramp[20:-20, 20:-20], atol=1e-3)


def test_a_wide_window_gives_the_features_of_the_image():
    image = load_textures().data[1, :90, :100]
    maps = dense_features(image, sigma=500, step=50)
    np.testing.assert_allclose(maps[1, 1], TextureFeatures().fit_transform([image])[0], atol=1e-4)


def test_dense_steps_and_tiles_change_nothing(rng, monkeypatch):
    image = np.ma.array(rough(rng, 101, 90, 3))
    image[30:50, 40:] = np.ma.masked
    whole = dense_features(image)
    assert whole.dtype == np.float32
    np.testing.assert_array_equal(np.isnan(whole).any(axis=2), image.mask[..., 0])
    monkeypatch.setattr(regions, "TILE_CELLS", 9)
    for step in (3, 50):
        found = dense_features(image, step=step)
        np.testing.assert_allclose(found, whole[::step, ::step], atol=1e-5)


def test_dense_maps_too_large_to_hold_are_refused():
    with pytest.raises(ValueError, match=r"20 GiB.*larger step"):
        dense_features(np.broadcast_to(np.uint8(0), (4000, 4000)))
