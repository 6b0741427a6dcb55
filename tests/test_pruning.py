import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan

from tswt_sklearn import (
    BottomUpPruner,
    PyramidDecomposer,
    TopDownPruner,
    WaveletPacketEnergy,
    structure_vectors,
)


@st.composite
def trees(draw):
    """Small integers, so that ties are common."""
    depth = draw(st.integers(0, 3))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    return depth, {path: float(rng.integers(0, 6)) for path in oracles.paths(depth)}


@given(trees(), st.sampled_from(["paper", "literal", "best_basis"]), st.sampled_from([0, 0.25]))
def test_bottom_up_equals_the_recursive_rule(tree, rule, margin):
    depth, energy = tree
    leaves, _ = oracles.bottom_up_leaves(energy, depth, rule, margin)
    result = BottomUpPruner(rule, margin).fit_transform([list(energy.values())])
    np.testing.assert_array_equal(result[0], oracles.as_map(energy, leaves, depth))


@given(trees(), st.sampled_from([0, 0.5, 1]), st.sampled_from(["siblings", "level"]))
def test_top_down_equals_figure_1(tree, C, among):
    depth, energy = tree
    leaves = oracles.top_down_leaves(energy, depth, C, among)
    result = TopDownPruner(C, among=among).fit_transform([list(energy.values())])
    np.testing.assert_array_equal(result[0], oracles.as_map(energy, leaves, depth))


def test_the_papers_exception_keeps_a_significant_node():
    energies = [[9, 1, 1, 1, 1, *[0] * 4, *[2] * 4, *[0] * 8]]
    assert structure_vectors(BottomUpPruner().fit_transform(energies)).tolist() == [[1, 0, 1, 0, 0]]
    assert not structure_vectors(BottomUpPruner("literal").fit_transform(energies)).any()


def test_the_literal_rule_collapses_real_images(patches):
    energies = WaveletPacketEnergy().fit_transform(patches[0][20:])
    assert not structure_vectors(BottomUpPruner("literal").fit_transform(energies)).any()


def test_the_pyramid_splits_the_low_band():
    expected = [nan, nan, 2, 3, 4, 5, 6, 7, 8, *[nan] * 12]
    np.testing.assert_array_equal(PyramidDecomposer().fit_transform([np.arange(21)])[0], expected)


@pytest.mark.parametrize("pruner", [BottomUpPruner(), TopDownPruner(among="level")])
def test_channels_are_pruned_apart(rng, pruner):
    channels = rng.random((3, 4, 85)) ** 4
    expected = np.hstack([pruner.fit_transform(channel) for channel in channels])
    np.testing.assert_array_equal(pruner.fit_transform(np.hstack(channels)), expected)


@pytest.mark.parametrize(
    ("pruner", "X", "message"),
    [
        (BottomUpPruner(), [[1, nan, 1, 1, 1]], "pruned already"),
        (BottomUpPruner(), [[1, -1, 1, 1, 1]], "remove any scaler"),
        (BottomUpPruner("best"), [[1]], "rule must be one of"),
        (BottomUpPruner(margin=-1), [[1]], "margin must be"),
        (TopDownPruner(C=2), [[1]], "C must be"),
        (TopDownPruner(among="all"), [[1]], "among must be"),
    ],
)
def test_errors_name_the_cause(pruner, X, message):
    with pytest.raises(ValueError, match=message):
        pruner.fit(X)
