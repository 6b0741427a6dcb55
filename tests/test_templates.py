import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan

from tswt_sklearn import (
    BottomUpPruner,
    DominantChannelClassifier,
    PyramidDecomposer,
    StructureTemplateClassifier,
    TopDownPruner,
)

DISTANCES = st.sampled_from(["D-1", "D-2", "D-3"])
WHOLE, SPLIT = [3, nan, nan, nan, nan], [nan, 1, 2, 2, 4]


@st.composite
def labelled_maps(draw):
    depth, rng = draw(st.integers(0, 2)), np.random.default_rng(draw(st.integers(0, 1000)))
    energies = rng.random((60, len(oracles.paths(depth))))
    maps = BottomUpPruner().fit_transform(energies)
    if draw(st.booleans()):  # Any pattern of NaN has a meaning.
        maps = np.where(rng.random(energies.shape) < 0.7, nan, energies)
    return depth, maps[:45], rng.permutation(45) % draw(st.integers(2, 4)), maps[45:]


def test_distances_worked_by_hand():
    expected = {"D-1": [5 * np.e, 0], "D-2": [5, 0], "D-3": [np.e, 1]}
    for distance, row in expected.items():
        model = StructureTemplateClassifier(distance).fit([WHOLE, SPLIT], ["a", "b"])
        np.testing.assert_allclose(model.class_distances([SPLIT]), [row])


@pytest.mark.kernel
@given(labelled_maps(), DISTANCES)
def test_distances_equal_the_oracle(data, distance):
    depth, train, y, test = data
    np.testing.assert_allclose(
        StructureTemplateClassifier(distance).fit(train, y).class_distances(test),
        oracles.class_distances(train, y, test, depth, distance),
    )


@given(labelled_maps(), DISTANCES)
def test_all_outputs_agree_on_the_nearest_class(data, distance):
    _, train, y, test = data
    model = StructureTemplateClassifier(distance).fit(train, y)
    labels, scores = model.predict(test), model.decision_function(test)
    distances = model.class_distances(test)
    np.testing.assert_array_equal(distances[np.arange(len(test)), labels], distances.min(axis=1))
    np.testing.assert_array_equal(model.predict_proba(test).argmax(axis=1), labels)
    np.testing.assert_array_equal(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1), labels)


def test_ties_go_to_more_samples_and_then_to_the_first_class():
    model = StructureTemplateClassifier("D-3").fit([SPLIT] * 5 + [WHOLE] * 5, list("abbccaaabd"))
    assert model.predict([SPLIT, WHOLE]).tolist() == ["b", "a"]
    np.testing.assert_allclose(model.predict_proba([SPLIT])[0], [0.2, 0.4, 0.4, 0], atol=1e-3)


def test_ties_behind_the_winner_rank_the_same_way():
    model = StructureTemplateClassifier("D-3").fit([WHOLE, SPLIT, SPLIT, SPLIT], list("abcc"))
    assert np.argsort(-model.decision_function([WHOLE])[0]).tolist() == [0, 2, 1]


def test_attributes_show_each_template():
    model = StructureTemplateClassifier().fit(
        [SPLIT, WHOLE, [nan, 3, 2, 2, 0], WHOLE], list("aaab")
    )
    assert model.template_classes_.tolist() == ["a", "a", "b"]
    assert model.template_structures_.tolist() == [[0], [1], [0]]
    assert model.template_counts_.tolist() == [1, 2, 1]
    np.testing.assert_array_equal(model.template_energies_, [WHOLE, [nan, 2, 2, 2, 2], WHOLE])


@given(labelled_maps(), DISTANCES)
def test_weights_and_partial_fits_equal_one_fit_on_repeats(data, distance):
    _, train, y, test = data
    weights = np.arange(len(y)) % 3
    expected = StructureTemplateClassifier(distance).fit(
        train.repeat(weights, 0), y.repeat(weights)
    )
    model = StructureTemplateClassifier(distance)
    for part in np.array_split(np.argsort(y), 4):
        model.partial_fit(train[part], y[part], sample_weight=weights[part])
    np.testing.assert_allclose(model.template_energies_, expected.template_energies_)
    np.testing.assert_allclose(model.predict_proba(test), expected.predict_proba(test), atol=1e-9)


def test_a_class_that_has_not_come_yet_is_never_predicted():
    model = StructureTemplateClassifier().partial_fit([SPLIT], ["b"], classes=["a", "b", "c"])
    assert model.predict_proba([WHOLE]).tolist() == [[0, 1, 0]]
    assert np.isfinite(model.decision_function([WHOLE])).all()


def test_probabilities_do_not_depend_on_the_scale(rng):
    maps, y = BottomUpPruner().fit_transform(rng.random((40, 21))), np.arange(30) % 3
    small, large = (
        StructureTemplateClassifier().fit(X[:30], y).predict_proba(X[30:])
        for X in (maps, maps * 1e4)
    )
    np.testing.assert_allclose(small, large)


def test_dominant_channels_worked_by_hand():
    # The first class splits only `a`; the second splits `a` in one sample and `h` in the other.
    only_a, only_h = [1, 10, 1, 1, 1, *[2] * 16], [1, 1, 10, 1, 1, *[4] * 16]
    model = DominantChannelClassifier(n_dominant=2).fit([only_a, only_a, only_h], [0, 1, 1])
    sample = [1, 1, 10, 1, 1, *[0] * 4, 7, 6, 0, 0, *[9] * 8]
    np.testing.assert_allclose(model.class_distances([sample]), [[np.hypot(7, 6), 5]])


@pytest.mark.parametrize("pruner", [None, PyramidDecomposer(), TopDownPruner(0.9)])
def test_dominant_channels_compare_at_most_all_leaves(rng, pruner):
    X = rng.random((3, 21))
    model = DominantChannelClassifier(pruner, n_dominant=100).fit(X, [0, 1, 2])
    np.testing.assert_array_equal(np.diag(model.class_distances(X)), 0)


def test_dominant_channels_refuse_pruned_input():
    with pytest.raises(ValueError, match="pruned already"):
        DominantChannelClassifier().fit([WHOLE, SPLIT], [0, 1])
