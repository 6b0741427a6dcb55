import numpy as np
import oracles
import pandas as pd
import pytest
from PIL import Image
from skimage.color import rgb2gray
from skimage.util import img_as_float
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from tswt_sklearn import (
    BottomUpPruner,
    StructureTemplateClassifier,
    TextureFeatures,
    WaveletPacketEnergy,
    structure_vectors,
)
from tswt_sklearn._images import open_images, planes


def energies(images, **options):
    return WaveletPacketEnergy("db2", 2, **options).fit_transform(images)


def same(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=2e-6)


@pytest.fixture
def grey(rng):
    return rng.integers(0, 256, (3, 24, 30), np.uint8)


@pytest.fixture
def rgb(rng):
    return rng.integers(0, 256, (3, 24, 30, 3), np.uint8)


@pytest.mark.parametrize(
    "container", [list, tuple, iter, lambda x: np.fromiter(x, object), pd.Series]
)
def test_images_of_different_sizes_and_types_each_give_their_own_row(grey, rgb, container):
    images = [grey[0], grey[1], grey[2, :17], rgb[0], grey[0] / 255]
    expected = np.vstack([energies([image]) for image in images])
    np.testing.assert_array_equal(energies(container(images)), expected)


def test_a_ragged_list_goes_through_cross_validation(patches):
    images = [image[: 64 - i % 7, : 64 - i % 5] for i, image in enumerate(patches[0])]
    model = make_pipeline(WaveletPacketEnergy(), StructureTemplateClassifier())
    assert cross_val_score(model, images, patches[2], error_score="raise").mean() > 0.8


@pytest.mark.parametrize(
    "lone",
    [
        np.ones((16, 16)),
        np.ones((16, 16, 3)),
        np.ones((16, 16, 1)),
        np.ones((16, 16)).tolist(),
        Image.new("L", (16, 16)),
        "photo.png",
    ],
    ids=lambda lone: type(lone).__name__,
)
def test_a_lone_image_is_told_to_get_brackets(lone):
    with pytest.raises(ValueError, match=r"\[image\]"):
        energies(lone)


def test_flattened_rows_need_image_shape(grey, rgb):
    same(energies(grey.reshape(3, -1), image_shape=(24, 30)), energies(grey))
    same(energies(pd.DataFrame(rgb.reshape(3, -1)), image_shape=(24, 30, 3)), energies(rgb))
    for options in ({}, {"image_shape": (24, 31)}):
        with pytest.raises(ValueError, match="image_shape"):
            energies(grey.reshape(3, -1), **options)
    with pytest.raises(ValueError, match="Leave image_shape out"):
        energies(grey, image_shape=(24, 30))


@pytest.mark.kernel
def test_gray_is_scikit_images_luminance(grey, rgb):
    expected = energies(rgb2gray(rgb))
    same(energies(rgb), expected)
    same(energies(np.concatenate([rgb, grey[..., None]], axis=3)), expected)
    same(energies(np.stack([grey, np.full_like(grey, 255)], axis=3)), energies(grey))
    with pytest.raises(ValueError, match=r'5 bands.*color="separate"'):
        energies(np.ones((1, 16, 16, 5)))


def test_separate_gives_a_tree_for_each_band(rng):
    images = rng.random((2, 16, 16, 6))
    expected = np.hstack([energies(images[..., band]) for band in range(6)])
    np.testing.assert_array_equal(energies(images, color="separate"), expected)


@pytest.mark.parametrize("color", ["gray", "separate"])
def test_channels_first_needs_channel_axis(rgb, color):
    torch_like = rgb.transpose(0, 3, 1, 2).copy()
    same(energies(torch_like, channel_axis=1, color=color), energies(rgb, color=color))
    same(energies(list(torch_like), channel_axis=0, color=color), energies(rgb, color=color))
    with pytest.raises(ValueError, match="channel_axis=1"):
        energies(torch_like, color=color)
    with pytest.raises(ValueError, match="channel_axis=-1"):
        energies(rgb, channel_axis=1, color=color)


@pytest.mark.parametrize("shape", [(6, 256, 256), (13, 32, 32), (8, 60, 90), (200, 145, 145)])
def test_many_bands_on_the_wrong_side_are_told_of_channel_axis(shape):
    image = np.zeros(shape, np.uint8)
    with pytest.raises(ValueError, match="channel_axis=1"):
        list(open_images([image]))
    with pytest.raises(ValueError, match="channel_axis=-1"):
        list(open_images([np.moveaxis(image, 0, 2)], channel_axis=1))
    assert next(iter(open_images([image], channel_axis=1))).shape == (*shape[1:], shape[0])


@pytest.mark.parametrize(
    "shape", [(9, 9, 200), (3, 3, 200), (7, 15, 103), (512, 217, 224), (64, 640, 30), (20, 6, 6)]
)
def test_hyperspectral_patches_and_scenes_are_accepted(shape):
    assert next(iter(open_images([np.zeros(shape, np.uint8)]))).shape == shape


def test_the_use_of_colour_is_fixed_at_fit(grey, rgb):
    model = WaveletPacketEnergy("db2", 2, color="separate")
    promoted = np.tile(energies(grey[:1]), 3)
    np.testing.assert_array_equal(model.fit_transform([grey[0], rgb[0]])[:1], promoted)
    np.testing.assert_array_equal(model.transform(grey[:1]), promoted)
    opaque = np.pad(rgb, [(0, 0)] * 3 + [(0, 1)], constant_values=255)
    np.testing.assert_array_equal(model.transform(opaque), model.transform(rgb))
    with pytest.raises(ValueError, match="Image 0 has 6 channels, and the training images have 3"):
        model.transform(np.ones((1, 16, 16, 6)))
    np.testing.assert_array_equal(model.fit(grey).transform(rgb), energies(rgb))


def test_equal_channels_and_opaque_alpha_are_no_colour(grey, rgb):
    def opaque(images):
        return np.pad(images, [(0, 0)] * 3 + [(0, 1)], constant_values=255)

    features, as_rgb = TextureFeatures().fit_transform, grey[..., None].repeat(3, axis=3)
    for images in (as_rgb, opaque(as_rgb), opaque(grey[..., None])):
        np.testing.assert_allclose(features(images), features(grey), atol=1e-6)
    np.testing.assert_array_equal(features([rgb[0], *opaque(rgb[1:])]), features(rgb))


def test_unsigned_types_are_scaled_and_others_are_not(grey):
    expected = energies(img_as_float(grey))
    same(energies(grey), expected)
    same(energies(grey.astype(np.uint16) * 257), expected)
    same(energies(grey.astype(np.int16) - 500), expected * 255)
    same(energies(grey > 99), energies(1.0 * (grey > 99)))


@pytest.mark.parametrize(
    ("change", "gain"),
    [
        (lambda x: x.astype(np.uint16) * 16, 16 / 257),
        (lambda x: x * 1e-9, 255e-9),
        (lambda x: x + 1e6, 255),
        (lambda x: x.astype(np.float32) + 1e6, 255),
    ],
)
def test_dim_and_offset_images_keep_their_tree_and_precision(patches, change, gain):
    expected, result = energies(patches[0]), energies(change(patches[0]))
    same(result, expected * gain)
    trees = (structure_vectors(BottomUpPruner().fit_transform(x)) for x in (result, expected))
    np.testing.assert_array_equal(*trees)


def test_memory_layout_does_not_matter(grey, tmp_path):
    values = grey.astype(float)
    np.save(tmp_path / "stack.npy", values)
    for images in (
        values.astype(np.float16),
        values.astype(">f8"),
        np.asfortranarray(values),
        values[:, ::-1, ::-1].copy()[:, ::-1, ::-1],
        np.load(tmp_path / "stack.npy", mmap_mode="r"),
        np.ma.array(values, mask=False),
    ):
        np.testing.assert_array_equal(energies(images), energies(values))
        np.testing.assert_array_equal(images, grey)
    assert values.flags.writeable
    same(energies((grey.astype(np.uint16) * 257).astype(">u2")), energies(grey))


def test_pil_images(grey, rgb):
    images = [grey[0], rgb[0], grey[1] > 99]
    np.testing.assert_array_equal(energies([Image.fromarray(x) for x in images]), energies(images))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (np.where(np.eye(9), np.nan, 1), "NaN"),
        (np.where(np.eye(9), -np.inf, 1), "infinity"),
        (np.full((9, 9), np.inf), "infinity"),
        (np.where(np.eye(9), np.finfo("f4").min, 1), "no data"),
        (np.ones((9, 9), complex), "complex"),
        (np.ones((0, 9)), "empty"),
        (None, "neither an image nor a path"),
        (np.ma.array(np.ones((9, 9)), mask=np.eye(9)), "masked"),
        (np.ma.array(np.ones((9, 9)), mask=True), "wholly masked"),
    ],
)
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_bad_image_is_named(bad, cause, n_jobs):
    with pytest.raises(ValueError, match=f"Image 40 .*{cause}"):
        energies([np.ones((9, 9))] * 40 + [bad, np.ones((9, 9))], n_jobs=n_jobs)


def test_no_images():
    with pytest.raises(ValueError, match="no images"):
        energies([])


def test_a_huge_image_is_surveyed_in_strips(rng, monkeypatch):
    monkeypatch.setattr(planes, "BATCH_VALUES", 200)
    image = rng.random((61, 50, 3)) + np.arange(61)[:, None, None]
    oracles.assert_energies_close(energies([image])[0], oracles.energies(rgb2gray(image), "db2", 2))
    image[60, 3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        energies([image])


def test_verbose_shows_progress(grey, capsys):
    energies(grey, verbose=True)
    assert "3/3" in capsys.readouterr().err
