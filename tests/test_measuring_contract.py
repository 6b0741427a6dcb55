"""The regressor and the embedding as scikit-learn estimators, on every kind of input."""

import dask.array
import numpy as np
import pytest
from distributed import get_task_stream
from PIL import Image
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import estimator_checks
from test_scale import client, on_cluster  # noqa: F401
from test_texture_contract import RowsAsImages

from tswt_sklearn import TextureEmbedding, TextureRegressor
from tswt_sklearn.datasets import load_folder, read_image

both = pytest.mark.parametrize(
    ("estimator", "method"), [(TextureEmbedding, "transform"), (TextureRegressor, "predict")]
)


class Embedding(RowsAsImages, TextureEmbedding):
    def _check_input_features(self, input_features):
        super()._check_input_features(input_features)
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)


class Regressor(RowsAsImages, TextureRegressor):
    pass


@pytest.mark.parametrize(
    ("estimator", "n_checks"), [(Embedding(), 45), (Regressor(), 50)], ids=repr
)
def test_scikit_learns_checks_run_and_pass(estimator, n_checks):
    results = estimator_checks.check_estimator(estimator, on_skip=None)
    others = {result["check_name"] for result in results if result["status"] != "passed"}
    assert others <= {"check_array_api_input"}  # It skips itself without SCIPY_ARRAY_API.
    assert len(results) >= n_checks


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
    ],
)
def test_names_and_set_output(check):
    check("Embedding", Embedding())


@both
def test_every_form_of_the_images_gives_one_result(patches, estimator, method):
    X = np.stack([patches[0][::6], patches[1][::6], patches[0][1::6]], axis=3)
    y = np.linspace(0.5, 2, len(X))

    def result(images, **parameters):
        return getattr(estimator(**parameters).fit(images, y), method)(images)

    expected = result(X)
    for found in (
        result([Image.fromarray(image) for image in X], n_jobs=2),
        result(X.transpose(0, 3, 1, 2), channel_axis=1),
        result(X.reshape(len(X), -1), image_shape=X.shape[1:]),
        result(dask.array.from_array(X, chunks=(3, 64, 64, 3))),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-6)
    untidy = [X[0, :40, :, 0], np.ma.masked_greater(X[1], 200), *X[2:]]
    assert np.isfinite(result(untidy)).all()


@both
def test_dask_workers_give_the_same(client, photo_folder, estimator, method):  # noqa: F811
    paths = load_folder(photo_folder).data
    y = [read_image(path).std() for path in paths]
    with on_cluster(client), get_task_stream(client) as stream:
        found = getattr(estimator().fit(paths, y), method)(paths)
    assert len(stream.data) >= 4
    np.testing.assert_array_equal(found, getattr(estimator().fit(paths, y), method)(paths))
