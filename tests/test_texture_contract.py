"""scikit-learn's checks pass short rows. Here each row is made into an image."""

import numpy as np
import pytest
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import estimator_checks
from sklearn.utils.validation import validate_data

from tswt_sklearn import TextureClassifier, TextureEmbedding, TextureFeatures, TextureRegressor
from tswt_sklearn._images.collection import Images


class RowsAsImages:
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = True, False
        return tags

    def _open(self, X, *, reset):
        if isinstance(X, Images):
            return X
        if not reset:
            self._check_fitted()
        rows = validate_data(self, X, reset=reset, dtype=np.float64)
        # The first value sets the brightness, and each other one a pattern's strength.
        patterns = np.random.default_rng(0).normal(size=(rows.shape[1] + 1, 12, 12))
        patterns[0] = 1
        images = np.tensordot(np.arctan(rows / 4), patterns[:-1], 1) + 3 * patterns[-1]
        return super()._open(100 + images, reset=reset)


class NamedRowsAsImages(RowsAsImages):
    def _check_input_features(self, input_features):
        super()._check_input_features(input_features)
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)


class Features(NamedRowsAsImages, TextureFeatures):
    pass


class Embedding(NamedRowsAsImages, TextureEmbedding):
    pass


class Regressor(RowsAsImages, TextureRegressor):
    pass


class Classifier(RowsAsImages, TextureClassifier):
    pass


@pytest.mark.parametrize(
    ("estimator", "n_checks"),
    [(Features(), 45), (Classifier(), 50), (Embedding(), 45), (Regressor(), 50)],
    ids=repr,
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
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
@pytest.mark.parametrize("transformer", [Features, Embedding])
def test_names_and_set_output(check, transformer):
    check(transformer.__name__, transformer())
