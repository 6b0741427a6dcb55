"""The models on plain arrays, against scikit-learn and values worked out by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import normalize

from tswt_sklearn._models import whitening
from tswt_sklearn._models.kernel_ridge import RIDGE, Kernel, fit_ridge, fit_ridge_at_landmarks
from tswt_sklearn._models.whitening import Whitening, fit_whitening


def test_an_embedding_by_hand():
    embedded = Whitening(np.array([1.0]), np.array([[2.0]]), lift=3.0).embed(np.array([[3.0]]))
    np.testing.assert_allclose(embedded, [[0.8, 0.6]])


@pytest.mark.parametrize("has_classes", [True, False])
def test_unshrunk_whitening_makes_the_variation_within_classes_round(rng, monkeypatch, has_classes):
    monkeypatch.setattr(whitening, "SHRINKAGE", 0)
    y = np.arange(60) % 3 if has_classes else np.arange(60)
    views = rng.normal(size=(60, 4, 3)) @ rng.normal(size=(3, 3)) + 5 * y[:, None, None]
    white = fit_whitening(views, y if has_classes else None, np.full(3, 1e-6)).whiten(views)
    residuals = np.vstack([np.vstack(white[y == k] - white[y == k].mean((0, 1))) for k in set(y)])
    covariance = np.cov(residuals.T)
    np.testing.assert_allclose(covariance / covariance[0, 0], np.eye(3), atol=1e-6)


@given(st.integers(2, 40), st.integers(1, 3))
def test_both_ways_to_fit_equal_scikit_learns_kernel_ridge(n_rows, n_targets):
    rng = np.random.default_rng(n_rows)
    rows, targets = normalize(rng.normal(size=(n_rows, 6))), rng.normal(size=(n_rows, n_targets))
    gram = np.exp(-((np.hypot(cdist(rows, rows), 0.01) + 0.1) ** 2))
    np.testing.assert_allclose(Kernel()(rows, rows), gram, atol=1e-9)
    expected = KernelRidge(RIDGE, kernel="precomputed").fit(gram, targets).dual_coef_
    np.testing.assert_allclose(fit_ridge(Kernel(), rows, targets), expected, atol=2e-3)
    batches = [(rows[:1], targets[:1]), (rows[1:], targets[1:])]
    np.testing.assert_allclose(fit_ridge_at_landmarks(Kernel(), rows, batches), expected, atol=1e-6)
