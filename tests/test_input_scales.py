import numpy as np
import pytest
import tifffile
from test_persistence import forge

import tswt_sklearn
from tswt_sklearn import TextureFeatures, WaveletPacketEnergy, load_model
from tswt_sklearn.datasets import load_textures

GREY = load_textures().data[:, :64, :64].copy()
STORED = {
    "uint8": GREY,
    "uint16": GREY.astype(np.uint16) * 257,
    "fractions": GREY / 255,
}
OFF = {
    "12 bits in uint16": GREY.astype(np.uint16) * 16,
    "10 bits in uint16": GREY.astype(np.uint16) * 4,
    "8 bits in uint16": GREY.astype(np.uint16),
    "0 to 255": GREY.astype(np.float32),
    "int16": GREY.astype(np.int16),
    "-1 to 1": GREY / 127.5 - 1,
    "standardised": (GREY - GREY.mean()) / GREY.std(),
    "divided twice": GREY / 255 / 255,
}
# In the same type, these are also what a dim image looks like.
AS_IF_DIM = {("uint16", "12 bits in uint16"), ("uint16", "10 bits in uint16")}


def fitted(images):
    return WaveletPacketEnergy("haar", 1).fit(images)


@pytest.mark.parametrize(
    ("usual", "off"), [(a, b) for a in STORED for b in OFF if (a, b) not in AS_IF_DIM]
)
def test_another_scale_is_refused(usual, off):
    model = fitted(STORED[usual])
    for image in OFF[off]:
        with pytest.raises(ValueError, match=r"Image 1 is on another scale.*divide"):
            model.transform([STORED[usual][0], image])


BRIGHT = 0.7 + GREY / 255 * 0.3
BRIGHT[:, :2] = 0.3


@pytest.mark.parametrize(
    ("usual", "off", "doubt"),
    [
        *((STORED[a], OFF[b], "very dim") for a, b in sorted(AS_IF_DIM)),
        (STORED["uint16"] // 3, OFF["8 bits in uint16"] + 64, "very dim"),
        (BRIGHT, 2 * BRIGHT - 1, "from -1 to 1"),
        (OFF["-1 to 1"], STORED["fractions"], "from 0 to 1"),
    ],
)
def test_a_scale_that_lighting_would_explain_too_gets_a_warning(usual, off, doubt):
    with pytest.warns(UserWarning, match=f"may be on another scale.*{doubt}"):
        fitted(usual).transform(off)


@pytest.mark.filterwarnings("error")
def test_images_like_some_training_class_get_no_warning():
    signed = [*OFF["-1 to 1"], 0.5 + OFF["-1 to 1"][0, :32] / 4]
    for images in (signed, [*STORED["uint16"], OFF["12 bits in uint16"][0]]):
        assert len(fitted(images).transform(images)) == 4


@pytest.mark.parametrize("off", OFF)
def test_a_model_of_an_unusual_scale_takes_it_and_refuses_the_usual_one(off):
    model = fitted(OFF[off][:2])
    assert model.transform(OFF[off]).any()
    with pytest.raises(ValueError, match="Image 0 is on another scale"):
        model.transform(GREY)


@pytest.mark.parametrize("off", ["12 bits in uint16", "8 bits in uint16", "divided twice"])
def test_dark_training_images_hide_no_change_of_scale(off):
    model = TextureFeatures().fit([*GREY, GREY[0] // 40, np.zeros_like(GREY[0])])
    assert len(model.transform((GREY // 40).astype(np.uint16) * 257)) == 3
    with pytest.raises(ValueError, match="another scale"):
        model.transform(OFF[off])


@pytest.mark.parametrize("trained", STORED)
@pytest.mark.parametrize("given", STORED)
def test_one_scale_in_another_type_is_taken(trained, given):
    model = fitted(STORED[trained])
    np.testing.assert_allclose(model.transform(STORED[given]), model.transform(GREY), rtol=1e-5)


@pytest.mark.filterwarnings("ignore:.*very dim")
@pytest.mark.parametrize("images", [*STORED.values(), OFF["0 to 255"]], ids=[*STORED, "0 to 255"])
def test_dim_flat_and_flawed_images_are_taken(images):
    dim = (images * 0.03).astype(images.dtype)
    flat = np.stack([np.full_like(images[0], value) for value in (0, images.max())])
    assert fitted(images).transform([*dim, *flat]).shape == (5, 5)
    flawed = dim.copy()
    flawed[:, 20:30, 20:30] = images.max() * 0.9
    assert fitted(dim).transform([*flawed, *flat]).shape == (5, 5)
    assert fitted([*dim, *images]).transform(images).shape == (3, 5)


@pytest.mark.filterwarnings("ignore:.*noise well below")
def test_dim_and_noisy_floats_are_taken_by_a_uint8_model(rng):
    noisy = GREY / 255 + rng.normal(0, 0.15, GREY.shape)
    assert noisy.min() < -0.2
    assert fitted(GREY).transform([*noisy, *(GREY / 255 / 20), GREY[0] // 100]).shape == (7, 5)


@pytest.mark.parametrize("off", ["0 to 255", "int16", "12 bits in uint16"])
def test_training_images_on_two_scales(off):
    with pytest.raises(ValueError, match=r"two scales\. Image [02] .* Image [02] "):
        fitted([GREY[0], GREY[1], OFF[off][2]])
    assert fitted([GREY[0] // 30, STORED["uint16"][1], GREY[2] / 255]).n_channels_ == 1


def as_format_1(path, images):
    model = fitted(images)
    del model.lowest_value_, model.pixel_types_
    return load_model(forge(path, model, version=1))


@pytest.mark.parametrize("n_bits", [10, 12, 14])
@pytest.mark.parametrize("is_colour", [False, True])
def test_a_format_1_model_of_unstretched_files_refuses_them_now(tmp_path, n_bits, is_colour):
    samples = (GREY * ((2**n_bits - 1) / 255)).astype(np.uint16)
    samples = np.stack([samples, samples[::-1], samples // 2], axis=3) if is_colour else samples
    model = as_format_1(tmp_path / "model", [*samples, samples[0] // 8])
    assert model.transform(samples).shape == (3, 5)
    for image in (samples[0], samples[0] // 8):  # The dark one now lies in the training range.
        options = {"compression": "jpeg2000", "compressionargs": {"reversible": True}}
        tifffile.imwrite(tmp_path / "a.tif", image, bitspersample=n_bits, **options)
        with pytest.raises(ValueError, match=r"another scale.*Train it again"):
            model.transform([tmp_path / "a.tif"])


def test_a_format_1_model_is_guarded_too(tmp_path):
    model = as_format_1(tmp_path / "model", GREY)
    assert model.transform([*STORED["uint16"], *STORED["fractions"], GREY[0] // 30]).shape == (7, 5)
    for off in ("12 bits in uint16", "8 bits in uint16", "0 to 255", "divided twice"):
        with pytest.raises(ValueError, match="another scale"):
            model.transform(OFF[off])
    for images in OFF.values():
        assert as_format_1(tmp_path / "model", images[:2]).transform(images).shape == (3, 5)


@pytest.mark.parametrize(
    "name",
    [
        "TextureClassifier",
        "TextureEmbedding",
        "TextureRegressor",
        "TextureSegmenter",
        "DefectDetector",
    ],
)
def test_every_estimator_is_guarded(patches, name):
    X, y = patches[0][::7], np.arange(9) // 3 + 1
    if name == "TextureSegmenter":
        y = np.broadcast_to(y[:, None, None], X.shape)
    model = getattr(tswt_sklearn, name)().fit(X, None if name == "DefectDetector" else y)
    use = getattr(model, "predict", None) or model.transform
    assert len(use([GREY[0] // 20, np.zeros_like(GREY[0])])) == 2
    for images in OFF.values():
        with pytest.raises(ValueError, match="another scale"):
            use(images)
