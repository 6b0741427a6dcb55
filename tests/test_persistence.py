import io
import json
import os
import tracemalloc
import zipfile

import numpy as np
import pytest
import pywt
import skops.io
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier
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


def rezip(path, method=zipfile.ZIP_DEFLATED, **more):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        for name, content in (members | more).items():
            archive.writestr(name, content)


@pytest.mark.parametrize("hides_its_size", [False, True])
def test_a_file_that_inflates_is_refused_before_it_does(tmp_path, model, hides_its_size):
    save_model(model, path := tmp_path / "model")
    rezip(path, **{"schema.json": bytes(size := 70 << 20)})
    if hides_its_size:
        path.write_bytes(path.read_bytes().replace(size.to_bytes(4, "little"), b"\xff\0\0\0"))
    tracemalloc.start()
    with pytest.raises(ValueError, match="damaged" if hides_its_size else "unpacks to 70 MiB"):
        load_model(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size / 10


def test_an_honest_model_opens_if_large_or_zipped_again(tmp_path, model, patches, monkeypatch):
    save_model(model, path := tmp_path / "model")
    rezip(path)
    np.testing.assert_array_equal(load_model(path).predict(patches[1]), model.predict(patches[1]))
    monkeypatch.setattr(persistence, "_ANY_FILES_BYTES", 1000)
    model[2].padding_ = np.zeros(1 << 20)
    save_model(model, path)
    assert load_model(path)[2].padding_.size == 1 << 20


def test_a_forest_needs_trust_and_the_message_says_how(tmp_path, patches):
    model = make_pipeline(WaveletPacketEnergy(), RandomForestClassifier(3))
    model.fit(patches[0], patches[2])
    way_out = r"trees of forests.*trusted=\['sklearn.tree._tree.Tree'\]"
    with pytest.raises(ValueError, match=way_out):
        save_model(model, path := tmp_path / "model")
    save_model(model, path, trusted=["sklearn.tree._tree.Tree"])
    with pytest.raises(ValueError, match=way_out):
        load_model(path)
    loaded = load_model(path, trusted=["sklearn.tree._tree.Tree"])
    np.testing.assert_array_equal(loaded.predict_proba(patches[1]), model.predict_proba(patches[1]))


def test_metadata_requests_survive(tmp_path, patches):
    with config_context(enable_metadata_routing=True):
        last = LogisticRegression().set_fit_request(sample_weight="weights")
        model = make_pipeline(WaveletPacketEnergy(), last.set_score_request(sample_weight=False))
        model.fit(patches[0], patches[2], weights=np.ones(60))
    save_model(model, tmp_path / "model")
    for each in (model, load_model(tmp_path / "model")):
        routing = each[-1].get_metadata_routing()
        assert routing.fit.requests == {"sample_weight": "weights"}
        assert routing.score.requests == {"sample_weight": False}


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
