import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from tswt_sklearn.datasets import load_textures
from tswt_sklearn.experiments import paper_experiment


class SeenPixels(ClassifierMixin, BaseEstimator):
    """Scores the share of test pixels that it saw in training."""

    def fit(self, X, y):
        self.seen_ = np.unique(X)
        return self

    def score(self, X, y):
        return np.isin(X, self.seen_).mean()


def test_only_the_overlap_rows_leak(rng):
    plates = rng.permutation(4 * 48 * 48).reshape(4, 48, 48)
    tables = paper_experiment(
        plates,
        size=16,
        n_patches=9,
        plate_size=40,
        n_plates=3,
        n_sets=2,
        others={"seen": SeenPixels()},
    )
    assert tables.accuracy["seen", "no overlap", "D-1"] == 0
    assert tables.accuracy["seen", "overlap", "D-1"] > 0.5


def test_the_tables_on_bundled_textures():
    tables = paper_experiment(load_textures().data, size=128, n_patches=20)
    assert tables.accuracy["bottom-up, best basis", "no overlap", "D-1"] > 0.9
    assert tables.accuracy["pyramid", "no overlap", "D-3"] == 0
    assert tables.accuracy["pyramid", "no overlap", "D-3, ties broken"] == pytest.approx(1 / 3)
    assert tables.diversity["bottom-up, best basis", "templates"] > 1
    assert all(part in str(tables) for part in ("Table 1", "Table 2", "Chang and Kuo", "leaky"))


def test_one_plate_is_not_enough():
    with pytest.raises(ValueError, match="at least two plates"):
        paper_experiment(np.ones((1, 64, 64)))
