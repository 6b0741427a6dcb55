"""The regressor and the embedding as scikit-learn estimators."""

import pytest
from sklearn.utils import estimator_checks
from test_texture_contract import RowsAsImages

from tswt_sklearn import TextureRegressor


class Regressor(RowsAsImages, TextureRegressor):
    pass


@pytest.mark.parametrize(("estimator", "n_checks"), [(Regressor(), 50)], ids=repr)
def test_scikit_learns_checks_run_and_pass(estimator, n_checks):
    results = estimator_checks.check_estimator(estimator, on_skip=None)
    others = {result["check_name"] for result in results if result["status"] != "passed"}
    assert others <= {"check_array_api_input"}  # It skips itself without SCIPY_ARRAY_API.
    assert len(results) >= n_checks
