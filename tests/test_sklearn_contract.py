import joblib
import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import estimator_checks

from tswt_sklearn import (
    BottomUpPruner,
    DominantChannelClassifier,
    PyramidDecomposer,
    StructureTemplateClassifier,
    TopDownPruner,
    WaveletPacketEnergy,
    neg_structural_entropy,
    strict_accuracy,
    structure_vectors,
)

TRANSFORMERS = [
    WaveletPacketEnergy(depth=0, image_shape=(1, -1)),
    *(BottomUpPruner(rule) for rule in ("paper", "literal", "best_basis")),
    TopDownPruner(),
    PyramidDecomposer(),
]
CLASSIFIERS = [
    *(StructureTemplateClassifier(distance) for distance in ("D-1", "D-2", "D-3")),
    DominantChannelClassifier(),
]


@pytest.mark.parametrize("estimator", TRANSFORMERS + CLASSIFIERS, ids=repr)
def test_scikit_learns_checks_run_and_pass(estimator):
    results = estimator_checks.check_estimator(estimator, on_skip=None)
    others = {result["check_name"] for result in results if result["status"] != "passed"}
    assert others <= {"check_array_api_input"}  # It skips itself without SCIPY_ARRAY_API.
    assert len(results) >= (58 if estimator in CLASSIFIERS else 45)
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)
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
def test_names_and_set_output(transformer, check):
    check(type(transformer).__name__, transformer)


def paper_pipeline():
    steps = WaveletPacketEnergy(), BottomUpPruner(), StructureTemplateClassifier()
    return Pipeline(list(zip(("energy", "pruner", "templates"), steps, strict=True)))


def test_a_grid_search_gives_the_same_on_processes_and_threads(patches):
    X_train, X_test, y_train, y_test = patches
    grid = {
        "energy__wavelet": ["haar", "db10"],
        "pruner": [BottomUpPruner("best_basis"), TopDownPruner(), PyramidDecomposer()],
        "templates__distance": ["D-1", "D-3"],
    }
    scoring = {"strict": strict_accuracy, "stability": neg_structural_entropy}
    search = GridSearchCV(paper_pipeline(), grid, scoring=scoring, refit="strict", n_jobs=2, cv=2)
    scores = []
    for backend in ("loky", "threading"):
        with joblib.parallel_config(backend=backend):
            search.set_params(error_score="raise").fit(X_train, y_train)
        scores.append([search.cv_results_[f"mean_test_{name}"] for name in scoring])
    np.testing.assert_array_equal(*scores)
    assert strict_accuracy(search, X_test, y_test) > 0.8


def test_probability_scorers_work_through_pandas(patches):
    model = paper_pipeline().set_output(transform="pandas")
    scoring = ["roc_auc_ovr", "neg_log_loss"]
    scores = cross_validate(model, patches[0], patches[2], scoring=scoring, error_score="raise")
    assert scores["test_roc_auc_ovr"].mean() > 0.9
    assert scores["test_neg_log_loss"].mean() > -np.log(3)


@pytest.mark.parametrize(
    "images", [np.ones((2, 8, 8)), [np.ones((8, 8)), np.ones((9, 9))], ["a.png", "b.png"]]
)
@pytest.mark.parametrize(
    "step", [BottomUpPruner(), StructureTemplateClassifier(), DominantChannelClassifier()]
)
def test_images_given_to_a_later_step_name_the_missing_one(step, images):
    with pytest.raises(ValueError, match="Put WaveletPacketEnergy first"):
        make_pipeline(step).fit(images, [0, 1])
    with pytest.raises(ValueError, match="Put WaveletPacketEnergy first"):
        structure_vectors(images)
