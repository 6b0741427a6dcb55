import pickle

import joblib
import numpy as np
import oracles
import pytest
import pywt
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from tswt_sklearn import (
    BottomUpPruner,
    StructureTemplateClassifier,
    WaveletPacketEnergy,
    structure_vectors,
)

MODES = ["periodization", "symmetric", "reflect", "periodic", "constant", "zero"]


def energies(images, *args, **options):
    return WaveletPacketEnergy(*args, **options).fit_transform(images)


def test_haar_values_worked_by_hand():
    stripes = np.tile([1.0, -1.0], (8, 4))
    result = energies([stripes, stripes.T], "haar", 1)
    np.testing.assert_allclose(result, [[1, 0, 0, 2, 0], [1, 0, 2, 0, 0]], rtol=1e-6)


@pytest.mark.parametrize(("cycles", "leaf"), [(4, "aa"), (12, "av"), (20, "vv"), (28, "va")])
def test_a_cosine_lands_in_its_leaf(cycles, leaf):
    image = np.tile(np.cos(2 * np.pi * cycles * np.arange(64) / 64), (64, 1))
    assert oracles.paths(2)[5 + energies([image], "db8", 2)[0, 5:].argmax()] == leaf


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("remove_mean", [True, False])
@pytest.mark.parametrize("shape", [(33, 47), (16, 16)])
def test_odd_and_short_sides_equal_pywavelets(rng, mode, remove_mean, shape):
    image = rng.random(shape)
    oracles.assert_energies_close(
        energies([image], mode=mode, remove_mean=remove_mean)[0],
        oracles.energies(image, mode=mode, remove_mean=remove_mean),
    )


def test_periodic_is_not_periodization(rng):
    images = rng.random((1, 32, 32))
    assert not np.allclose(energies(images, mode="periodic"), energies(images), rtol=1e-3)


def test_every_discrete_wavelet_works(rng):
    image = rng.random((21, 26))
    for wavelet in pywt.wavelist(kind="discrete"):
        expected = oracles.energies(image, wavelet, 1)
        oracles.assert_energies_close(energies([image], wavelet, 1)[0], expected)


def test_long_regular_rows_keep_their_precision():
    image = np.tile([0.1, 0.7, 0.3, 0.9], (4, 50_000))
    oracles.assert_energies_close(energies([image], "db2", 2)[0], oracles.energies(image, "db2", 2))


def test_depth_runs_to_the_shorter_side(rng):
    images = rng.random((1, 32, 40))
    oracles.assert_energies_close(
        energies(images, "haar", 5)[0], oracles.energies(images[0], "haar", 5)
    )
    with pytest.raises(ValueError, match=r"32×40.*largest depth that it can hold is 5"):
        WaveletPacketEnergy("haar", 6).fit(images)


@pytest.mark.parametrize("value", [0, 0.1, -3.7, 1e6, 1e-200])
def test_a_constant_image_has_no_energy_and_one_tree(value):
    result = energies(np.full((2, 33, 40), value))
    assert not result.any()
    maps = BottomUpPruner().fit_transform(result)
    assert structure_vectors(maps).all()
    model = StructureTemplateClassifier().fit(maps, [0, 1])
    np.testing.assert_array_equal(model.predict_proba(maps), 0.5)


def test_rounding_noise_is_exactly_zero(rng):
    columns_only = np.tile(rng.random(64), (64, 1))
    for path, energy in zip(oracles.paths(3), energies([columns_only])[0], strict=True):
        assert (energy == 0) == bool(set(path) & set("hd"))


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_any_scale_fits_single_precision(rng, scale):
    images = rng.random((1, 32, 32))
    np.testing.assert_allclose(energies(images * scale), energies(images) * scale, rtol=1e-5)


def test_the_same_bits_whatever_the_batch_or_workers(rng):
    images = rng.integers(0, 256, (70, 200, 180), np.uint8)
    together = energies(images)
    np.testing.assert_array_equal(together, energies(images, n_jobs=2))
    np.testing.assert_array_equal(together, energies(list(images), n_jobs=2))
    np.testing.assert_array_equal(together, np.vstack([energies([image]) for image in images]))


def test_a_custom_wavelet_survives_clone_pickle_and_processes(rng):
    wavelet = pywt.Wavelet("mine", [[0.3, 0.5, 0.2], [-0.4, 0.9, -0.5], [1, 1, 1], [1, -1, 1]])
    images = rng.random((4, 24, 24))
    model = pickle.loads(pickle.dumps(clone(WaveletPacketEnergy(wavelet, 2, n_jobs=2))))
    with joblib.parallel_config(backend="loky"):
        result = model.fit_transform(images)
    oracles.assert_energies_close(result[3], oracles.energies(images[3], wavelet, 2))


def test_names_are_paths_with_and_without_pandas(rng):
    images = rng.random((2, 16, 16, 2))
    model = WaveletPacketEnergy(depth=np.int64(2)).set_output(transform="pandas")
    names = ["root", *oracles.paths(2)[1:]]
    assert list(model.fit_transform(images).columns) == list(model.get_feature_names_out()) == names
    assert list(BottomUpPruner().fit(np.ones((1, 21))).get_feature_names_out()) == names
    separate = model.set_params(color="separate").fit_transform(images)
    assert list(separate.columns) == [f"c{channel}_{name}" for channel in (0, 1) for name in names]


def test_a_layout_that_would_be_misread_is_refused(rng):
    images = rng.random((1, 20, 20, 17))
    with pytest.raises(ValueError, match=r"17 channels at depth=1.*Use depth=2"):
        energies(images, depth=1, color="separate")
    assert energies(images, depth=2, color="separate").shape == (1, 17 * 21)


@pytest.mark.parametrize(
    "wrong",
    [
        {"wavelet": "db99"},
        {"wavelet": "morl"},
        {"wavelet": ""},
        {"wavelet": 3},
        {"depth": -1},
        {"depth": 9},
        {"depth": 2.0},
        {"depth": [2]},
        {"mode": "smooth"},
        {"remove_mean": "no"},
        {"color": "rgb"},
        {"channel_axis": 7},
        {"n_jobs": "two"},
    ],
    ids=str,
)
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(ValueError, match=f"{next(iter(wrong))} must be"):
        energies(np.ones((1, 16, 16)), **wrong)


def test_transform_needs_fit():
    with pytest.raises(NotFittedError):
        WaveletPacketEnergy().transform(np.ones((1, 16, 16)))
