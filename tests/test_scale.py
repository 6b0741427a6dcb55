"""Lazy stacks, and a real Dask cluster on loopback."""

import os
import tracemalloc

import dask.array
import joblib
import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster, get_task_stream
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from tswt_sklearn import (
    BottomUpPruner,
    StructureTemplateClassifier,
    TextureClassifier,
    WaveletPacketEnergy,
)
from tswt_sklearn._images import collection, open_images
from tswt_sklearn.datasets import load_folder


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def on_cluster(client):
    return joblib.parallel_config(backend="dask", client=client)


@pytest.fixture(params=["dask", "zarr", "chunked h5py", "plain h5py"])
def lazy_stack(request, tmp_path, patches):
    if request.param == "dask":
        yield dask.array.from_array(patches[0], chunks=(7, 32, 64))
    elif request.param == "zarr":
        yield zarr.array(patches[0], chunks=(3, 64, 64))
    else:
        with pytest.importorskip("h5py").File(tmp_path / "stack.h5", "w") as file:
            chunks = True if "chunked" in request.param else None
            yield file.create_dataset("images", data=patches[0], chunks=chunks)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_lazy_stacks_give_the_same_result(lazy_stack, patches, monkeypatch, n_jobs):
    monkeypatch.setattr(collection, "BATCH_VALUES", 64 * 64 * 5)
    model = WaveletPacketEnergy(n_jobs=n_jobs)
    np.testing.assert_array_equal(model.fit_transform(lazy_stack), model.transform(patches[0]))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_lazy_stack_is_never_held_whole(n_jobs):
    class Stack:
        shape, dtype = (3000, 256, 256), np.dtype(np.uint8)

        def __getitem__(self, rows):
            return np.ones((len(range(3000)[rows]), 256, 256), np.uint8)

    model = WaveletPacketEnergy("haar", 1, n_jobs=n_jobs).fit(Stack()[:1])
    model.transform(Stack()[:1])
    tracemalloc.start()
    assert model.transform(Stack()).shape == (3000, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < np.prod(Stack.shape) / 5


def test_joblibs_multiprocessing_backend(patches, monkeypatch):
    monkeypatch.setattr(collection, "BATCH_VALUES", 64 * 64 * 3)
    expected = WaveletPacketEnergy().fit_transform(patches[0])
    with joblib.parallel_config(backend="multiprocessing"):
        result = WaveletPacketEnergy(n_jobs=2).fit_transform(patches[0])
    np.testing.assert_array_equal(result, expected)


def test_tasks_hold_paths_and_not_pixels(photo_folder):
    paths = load_folder(photo_folder).data
    assert [item for part in open_images(paths).parts(2) for item in part.items] == list(paths)


def test_workers_give_identical_results(client, photo_folder, patches):
    paths, y = load_folder(photo_folder, return_X_y=True)
    energy, classifier = WaveletPacketEnergy().fit(paths), TextureClassifier().fit(paths, y)
    lazy = dask.array.from_array(patches[1], chunks=(10, 64, 64))
    for method, X in [
        (energy.transform, paths),
        (classifier.predict_proba, paths),
        (energy.transform, lazy),
    ]:
        with on_cluster(client), get_task_stream(client) as stream:
            result = method(X)
        assert len(stream.data) >= 2
        np.testing.assert_array_equal(result, method(X))


def test_a_grid_search_on_the_cluster(client, photo_folder):
    paths, y = load_folder(photo_folder, return_X_y=True)
    model = make_pipeline(WaveletPacketEnergy(), BottomUpPruner(), StructureTemplateClassifier())
    grid = {"waveletpacketenergy__wavelet": ["haar", "db4"]}
    search = GridSearchCV(model, grid, cv=2, scoring="neg_log_loss", error_score="raise")
    expected = search.fit(paths, y).cv_results_["mean_test_score"]
    with on_cluster(client), get_task_stream(client) as stream:
        search.fit(paths, y)
    assert len(stream.data) >= 2
    np.testing.assert_array_equal(search.cv_results_["mean_test_score"], expected)


def test_a_worker_killed_mid_run_costs_nothing(client, patches, tmp_path):
    class Fatal:
        """An image that ends the first process to read it."""

        def __array__(self, dtype=None, copy=None):
            if not (tmp_path / "killed").exists():
                (tmp_path / "killed").write_text(str(os.getpid()))
                os._exit(1)
            return patches[1][30]

    energy = WaveletPacketEnergy().fit(patches[1])
    workers = client.run(os.getpid).values()
    with on_cluster(client):
        result = energy.transform([*patches[1][:30], Fatal(), *patches[1][31:]])
    assert int((tmp_path / "killed").read_text()) in workers
    np.testing.assert_array_equal(result, energy.transform(patches[1]))
