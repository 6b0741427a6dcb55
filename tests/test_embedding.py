import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin, silhouette_score
from sklearn.pipeline import make_pipeline

from tswt_sklearn import TextureEmbedding, load_model, save_model
from tswt_sklearn._features import sampling
from tswt_sklearn._models import embedding


def test_clusters_are_textures_whatever_the_exposure(rng, patches):
    X, new, y, truth = patches
    X, new = (images / 255 * rng.uniform(0.4, 1, (60, 1, 1)) for images in (X, new))
    model = make_pipeline(TextureEmbedding(), KMeans(3, n_init=3, random_state=0)).fit(X)
    assert adjusted_rand_score(y, model[-1].labels_) > 0.9
    assert adjusted_rand_score(truth, model.predict(new)) > 0.9


@pytest.mark.parametrize("step", [60, 30, 20, 5])
def test_few_images_give_full_vectors_that_find_other_textures(patches, step):
    X, new, y, truth = patches
    model = TextureEmbedding().fit(X[::step])
    known, sought = model.transform(X), model.transform(new)
    assert np.linalg.matrix_rank(known) == known.shape[1] == 32
    assert np.mean(y[pairwise_distances_argmin(sought, known)] == truth) > 0.9


def test_neighbours_reveal_a_nuisance_that_views_do_not(rng):
    """Two long, parallel classes, which k-means would cut across."""
    y, rows = np.arange(300) % 2, 0.1 * rng.normal(size=(300, 6))
    rows[:, 0] += rng.uniform(-3, 3, 300)
    rows[:, 1] += y
    views = rows[:, None] + 0.1 * rng.normal(size=(300, 4, 6))
    points = embedding.fit_projection(views, None, np.full(6, 1e-3), 4)(views[:, 0])
    found = [KMeans(2, n_init=3, random_state=0).fit_predict(x) for x in (rows, points)]
    assert adjusted_rand_score(y, found[0]) < 0.1
    assert adjusted_rand_score(y, found[1]) > 0.9


def test_classes_say_which_differences_matter(patches):
    X, new, y, _ = patches
    is_blurred = np.arange(60) % 2 == 0
    X, new = (
        np.where(is_blurred[:, None, None], gaussian_filter(x, (0, 1, 1)), x) for x in (X, new)
    )
    for wanted, other in ((y, is_blurred), (is_blurred, y)):
        vectors = TextureEmbedding().fit(X, wanted).transform(new)
        assert silhouette_score(vectors, wanted) > silhouette_score(vectors, other)


def test_measurements_are_no_classes(rng, patches):
    X = patches[0][::3]
    model = make_pipeline(TextureEmbedding(), Ridge()).fit(X, rng.random(20))
    np.testing.assert_array_equal(model[0].transform(X), TextureEmbedding().fit(X).transform(X))


def test_short_vectors_start_the_unit_ones_in_any_order(patches):
    X = patches[0][::2]
    full = TextureEmbedding().fit_transform(X)
    np.testing.assert_allclose(np.linalg.norm(full, axis=1), 1)
    short = TextureEmbedding(2).fit(X[::-1]).transform(X)
    np.testing.assert_allclose(short, full[:, :2], atol=1e-3)


def test_rotation_invariance(patches):
    X = patches[0][::6, :57, :57]
    model = TextureEmbedding(128, rotation_invariant=True).fit(X)
    np.testing.assert_allclose(model.transform(X), model.transform(X.swapaxes(1, 2)), atol=1e-2)


@pytest.mark.parametrize("n_images", [1, 9])
def test_equal_flat_images_get_equal_vectors(n_images):
    vectors = TextureEmbedding().fit_transform(np.zeros((n_images, 20, 20)))
    np.testing.assert_array_equal(vectors, vectors[[0] * n_images])
    assert np.isfinite(vectors).all()


@pytest.mark.parametrize("has_labels", [False, True])
def test_many_images_are_sampled_and_all_transformed(patches, monkeypatch, has_labels):
    monkeypatch.setattr(sampling, "MAX_SAMPLED", 30)
    monkeypatch.setattr(sampling, "RUN", 5)
    X, _, y, _ = patches
    vectors = TextureEmbedding().fit_transform(X, y if has_labels else None)
    assert adjusted_rand_score(y, KMeans(3, n_init=3, random_state=0).fit_predict(vectors)) > 0.9


def test_wrong_input_is_explained(patches):
    with pytest.raises(ValueError, match="n_components must be an integer from 1 to 128"):
        TextureEmbedding(500).fit(patches[0][:3])
    with pytest.raises(ValueError, match=r"3 images, and y of shape \(2,\)"):
        TextureEmbedding().fit(patches[0][:3], [0, 1])


def test_a_saved_model_is_whole_and_checked(patches, tmp_path):
    X = patches[0][::10]
    model = TextureEmbedding(5).fit(X)
    save_model(model, tmp_path / "model")
    np.testing.assert_array_equal(load_model(tmp_path / "model").transform(X), model.transform(X))
    model.components_ = model.components_[:4]
    with pytest.raises(ValueError, match="n_components_"):
        model._check_state()
