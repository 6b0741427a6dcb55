"""The regressor and the embedding on every kind of input."""

import dask.array
import numpy as np
import pytest
from distributed import get_task_stream
from PIL import Image
from test_scale import client, on_cluster  # noqa: F401

from tswt_sklearn import TextureEmbedding, TextureRegressor
from tswt_sklearn.datasets import load_folder, read_image

both = pytest.mark.parametrize(
    ("estimator", "method"), [(TextureEmbedding, "transform"), (TextureRegressor, "predict")]
)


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
