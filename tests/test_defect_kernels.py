"""The detector's kernels and statistics, against plain versions and known answers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, stats
from sklearn.metrics import roc_auc_score

from tswt_sklearn._defects.grids import Averaging, cell_means, windows
from tswt_sklearn._defects.threshold import find_outliers, find_threshold
from tswt_sklearn._evaluation.defects import PixelCounts
from tswt_sklearn._kernels.filter_bank import N_LEVELS, REACH, pooled_responses
from tswt_sklearn._kernels.nearest import GROUP, nearest_at_place

SEEDS = st.integers(0, 2**32 - 1)


def blocks(plane, side):
    return plane.reshape(len(plane) // side, side, -1, side).swapaxes(1, 2)


def plain_pooled(plane, square, level):
    height, width = (-(-side // 8) * 8 for side in plane.shape)
    padding = [(REACH, REACH + height - plane.shape[0]), (REACH, REACH + width - plane.shape[1])]
    padded = np.pad(plane.astype(float), padding, "symmetric")
    for depth in range(level):
        if depth:
            halved = blocks(padded[REACH:-REACH, REACH:-REACH], 2).mean(axis=(2, 3))
            padded = np.pad(halved, REACH, "symmetric")
        smooth = ndimage.correlate(padded, np.outer([1, 2, 1], [1, 2, 1]) / 16)
        padded = np.pad(smooth[REACH:-REACH, REACH:-REACH], REACH, "symmetric")
    responses = ndimage.correlate(padded, square)[REACH:-REACH, REACH:-REACH]
    cells = blocks(responses, 8 >> max(level - 1, 0))
    return [cells.max(axis=(2, 3)), cells.min(axis=(2, 3)), abs(cells).mean(axis=(2, 3))]


@pytest.mark.kernel
@settings(max_examples=30)
@given(st.integers(1, 40), st.integers(1, 150), SEEDS)
def test_pooled_responses_are_those_of_scipys_filters(height, width, seed):
    rng = np.random.default_rng(seed)
    planes = rng.standard_normal((2, height, width), np.float32)
    sources = np.array(sorted(rng.integers((2, N_LEVELS), size=(6, 2)).tolist()))
    filters = rng.standard_normal((6, 2 * REACH + 1, 2 * REACH + 1), np.float32)
    filters *= rng.random(filters.shape) < 0.03
    roots = pooled_responses(planes, filters, sources)
    pairs = zip(filters, sources, strict=True)
    expected = [plain_pooled(planes[plane], square, level) for square, (plane, level) in pairs]
    np.testing.assert_allclose(roots * abs(roots), expected, atol=1e-4)


@pytest.mark.kernel
@settings(max_examples=30)
@given(st.integers(1, 5), st.integers(1, 5), st.integers(1, 7), st.integers(1, 2), SEEDS)
def test_the_nearest_cell_is_sought_around_its_place(height, width, depth, n_groups, seed):
    rng = np.random.default_rng(seed)
    bank = rng.standard_normal((height, width, depth, n_groups * GROUP), np.float32)
    cells = rng.standard_normal((3, 4, depth), np.float32)
    rows, columns = rng.integers(height, size=3), rng.integers(width, size=4)
    costs = np.where(np.arange(bank.shape[3]) % 3, 0, np.inf).astype(np.float32)
    found = nearest_at_place(cells, bank, rows, columns, costs)
    for (i, j), distance in np.ndenumerate(found):
        near = bank[max(rows[i] - 1, 0) : rows[i] + 2, max(columns[j] - 1, 0) : columns[j] + 2]
        squares = np.square(near[..., costs == 0] - cells[i, j, :, None]).sum(axis=2)
        assert distance == pytest.approx(squares.min(), rel=1e-4)


def test_cells_at_the_border_average_what_they_have():
    pixels = np.arange(10.0) + np.zeros((9, 1))
    np.testing.assert_allclose(cell_means(pixels), [[3.5, 8.5], [3.5, 8.5]])


def test_wide_means_stay_inside_and_skip_what_is_masked():
    ramp = np.arange(20, dtype=np.float32)[None]
    wide = Averaging(windows, np.ones((1, 20), np.float32), 8)
    np.testing.assert_allclose(wide.expand(wide.reduce(ramp)), ramp.clip(3.5, 15.5), atol=1e-5)
    masked = Averaging(windows, np.float32(ramp < 4), 32)
    assert masked.reduce(ramp).item() == pytest.approx(1.5, abs=0.01)


@pytest.mark.parametrize(("n_peaks", "law"), [(32, stats.gumbel_r(5, 2)), (400, stats.uniform())])
def test_the_threshold_is_exceeded_at_the_rate(n_peaks, law, rng):
    rates = [law.sf(find_threshold(law.rvs(n_peaks, rng), 0.05)) for _ in range(300)]
    assert np.mean(rates) == pytest.approx(0.05, abs=0.015)


def test_a_few_flawed_peaks_are_outliers(rng):
    peaks = np.append(rng.gumbel(size=29), [20, 30, 1000])
    assert find_outliers(peaks)[-3:].all()
    assert np.mean([find_outliers(rng.gumbel(size=32)).any() for _ in range(300)]) < 0.1


def test_counted_pixels_give_scikit_learns_auroc(rng):
    truth = rng.random((2, 50, 60)) < 0.1
    heat, counts = np.exp(rng.normal(truth, 1)) * (rng.random(truth.shape) < 0.9), PixelCounts()
    assert counts.auroc() is None
    for pair in zip(heat, truth, strict=True):
        counts.add(*pair)
    assert counts.auroc() == pytest.approx(roc_auc_score(truth.ravel(), heat.ravel()), abs=2e-4)
