import numpy as np
import pytest
from numpy import nan
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from tswt_sklearn import (
    BottomUpPruner,
    DominantChannelClassifier,
    StructureTemplateClassifier,
    neg_structural_entropy,
    strict_accuracy,
    structural_entropy,
    structure_vectors,
)

WHOLE, SPLIT = [3, nan, nan, nan, nan], [nan, 1, 2, 2, 4]


@pytest.mark.parametrize(("width", "d"), [(1, 0), (7, 0), (10, 2), (85, 21), (255, 63)])
def test_a_row_holds_the_largest_trees_that_divide_it(width, d):
    assert structure_vectors(np.ones((2, width))).tolist() == [[1] * d] * 2


def test_entropy_worked_by_hand():
    result = structural_entropy([WHOLE, WHOLE, WHOLE, SPLIT], ["y", "y", "x", "x"])
    h_global = 0.25 * 2 + 0.75 * np.log2(4 / 3)
    assert result.classes.tolist() == ["x", "y"]
    assert result.n_templates.tolist() == [2, 1]
    assert result.h_global == pytest.approx(h_global)
    np.testing.assert_allclose([result.h_local, result.h], [[1, 0], [1 / h_global, 0]])


def test_one_structure_has_no_entropy():
    assert structural_entropy([SPLIT] * 4, [0, 0, 1, 1]).h.tolist() == [0, 0]


def test_strict_accuracy_counts_a_tie_as_wrong():
    X, y = [SPLIT, SPLIT, SPLIT, WHOLE], [0, 0, 1, 2]
    model = make_pipeline("passthrough", StructureTemplateClassifier("D-3")).fit(X, y)
    assert (model.score(X, y), strict_accuracy(model, X, y)) == (0.75, 0.25)
    with pytest.raises(TypeError, match="class_distances"):
        strict_accuracy(LogisticRegression().fit([[0], [1]], [0, 1]), [[0]], [0])


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(BottomUpPruner(), StructureTemplateClassifier()),
        make_pipeline(make_pipeline(BottomUpPruner()), StructureTemplateClassifier()),
        make_pipeline(BottomUpPruner(), SimpleImputer(), LogisticRegression()),
        DominantChannelClassifier(BottomUpPruner()),
    ],
)
def test_the_entropy_scorer_finds_the_pruner(rng, model):
    X, y = rng.random((40, 21)), np.arange(40) % 2
    expected = structural_entropy(BottomUpPruner().fit_transform(X), y).h.mean()
    assert neg_structural_entropy(model.fit(X, y), X, y) == -expected < 0
