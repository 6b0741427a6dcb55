import io
import json
import os
import zipfile

import numpy as np
import pytest
import pywt
import skops.io
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tswt_sklearn import (
    BottomUpPruner,
    DominantChannelClassifier,
    PyramidDecomposer,
    StructureTemplateClassifier,
    WaveletPacketEnergy,
    load_model,
    persistence,
    save_model,
)


@pytest.fixture
def model(patches):
    steps = WaveletPacketEnergy(depth=2), BottomUpPruner(), StructureTemplateClassifier()
    return make_pipeline(*steps).fit(patches[0], patches[2])


def forge(path, model, version=1):
    """Write a model file without `save_model`'s checks."""
    skops.io.dump(model, path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("tswt-sklearn.json", json.dumps({"format_version": version}))
    return path


@pytest.mark.parametrize(
    "steps",
    [
        (BottomUpPruner("best_basis"), StructureTemplateClassifier("D-2")),
        ("passthrough", DominantChannelClassifier(PyramidDecomposer())),
        (BottomUpPruner(), SimpleImputer(keep_empty_features=True), LogisticRegression()),
    ],
)
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_round_trip_changes_nothing(tmp_path, patches, steps, output):
    wavelet = pywt.Wavelet("mine", pywt.Wavelet("db2").filter_bank)
    model = make_pipeline(WaveletPacketEnergy(wavelet), *steps).set_output(transform=output)
    save_model(model.fit(patches[0], patches[2].astype(object)), tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(patches[1]), model.predict_proba(patches[1]))


def test_a_failed_save_leaves_the_old_file(tmp_path, model, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    (path := tmp_path / "model").write_text("old")
    with pytest.raises(NotFittedError):
        save_model(BottomUpPruner(), path)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        save_model(model, path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_what_could_not_be_loaded_is_not_saved(tmp_path, model, patches):
    search = GridSearchCV(model, {}, cv=2).fit(patches[0], patches[2])
    with pytest.raises(ValueError, match="Save its best_estimator_"):
        save_model(search, tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_truncated_and_foreign_files(tmp_path, model):
    save_model(model, path := tmp_path / "model")
    whole, array = path.read_bytes(), io.BytesIO()
    np.savez(array, a=[1])
    for content in (
        b"",
        whole[:-30],
        whole[:999],
        b"text",
        array.getvalue(),
        skops.io.dumps(model),
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="truncated, or is not a tswt-sklearn model"):
            load_model(path)
    path.write_bytes(whole[:200] + b"\xff" * 8 + whole[208:])
    with pytest.raises(ValueError, match="damaged"):
        load_model(path)


def test_a_newer_format(tmp_path, model):
    with pytest.raises(ValueError, match=r"newer format 99.*Upgrade"):
        load_model(forge(tmp_path / "model", model, version=99))


def test_a_file_past_the_limit(tmp_path, model, monkeypatch):
    monkeypatch.setattr(persistence, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="more than the limit"):
        load_model(forge(tmp_path / "model", model))


def test_no_code_comes_with_a_model(tmp_path):
    with pytest.raises(ValueError, match="could run code"):
        load_model(forge(tmp_path / "model", FunctionTransformer(os.getcwd)))


@pytest.mark.parametrize(
    ("step", "name", "change"),
    [
        (0, "depth", lambda depth: depth + 1),
        (0, "depth", lambda _: 40),
        (0, "n_channels_", lambda _: 0),
        (0, "wavelet", lambda _: "none"),
        (1, "n_features_in_", lambda _: 5),
        (2, "template_energies_", lambda x: x[:, :5]),
        (2, "template_energies_", lambda x: x[1:]),
        (2, "template_counts_", lambda x: -x),
        (2, "template_classes_", lambda x: x[::-1]),
        (2, "classes_", lambda x: x[:1]),
        (2, "temperature_", lambda _: 0.0),
        (2, "_check_state", lambda _: np.sqrt),
    ],
)
def test_parts_that_do_not_fit_together(tmp_path, model, step, name, change):
    setattr(model[step], name, change(getattr(model[step], name)))
    with pytest.raises(ValueError, match="do not fit together"):
        load_model(forge(tmp_path / "model", model))
