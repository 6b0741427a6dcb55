import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from skimage.measure import block_reduce

from tswt_sklearn._images.tiles import cut_boxes
from tswt_sklearn._kernels.class_maps import (
    cell_moments,
    weigh_by_pixels,
    winners,
)
from tswt_sklearn._kernels.potts import relax
from tswt_sklearn._segmentation.region_training import count_in_cells
from tswt_sklearn._segmentation.regions import find_halos

pytestmark = pytest.mark.kernel

SHAPES = st.tuples(st.integers(1, 5), st.integers(1, 20), st.integers(1, 40))
MAPS = SHAPES.map(lambda shape: np.random.default_rng(shape).random(shape, np.float32))


@given(MAPS)
def test_winners_equal_argmax_with_ties(maps):
    maps = maps.round(1)
    np.testing.assert_array_equal(winners(maps), maps.argmax(axis=0))


@given(MAPS)
def test_cell_sums_equal_scikit_images(planes):
    is_seen = planes[0] > 0.2
    planes[:, ~is_seen] = np.nan
    powers = [is_seen, *(plane**power for plane in planes for power in (1, 2))]
    expected = block_reduce(np.array(powers), (1, 4, 4), np.nansum)
    np.testing.assert_allclose(cell_moments(planes, 4), expected, rtol=1e-5)
    np.testing.assert_array_equal(count_in_cells(is_seen), block_reduce(is_seen, 8, np.sum))


def test_weighing_by_pixels_is_bayes_rule():
    pixels = np.array([[[0, 1, 2, np.nan]]], np.float32)
    beliefs = np.repeat(np.float32([0.3, 0.7, 0]), 4).reshape(3, 1, 4)
    normals = np.float32([[0, 2, 1], [1, 4, 1], np.log([1, 4, 1])]).reshape(3, 3, 1, 1, 1)
    weigh_by_pixels(beliefs, pixels, normals, 4, np.inf)
    joint = np.array([0.3 * norm(0, 1).pdf([0, 1, 2]), 0.7 * norm(2, 2).pdf([0, 1, 2]), [0] * 3])
    np.testing.assert_allclose(beliefs[:, 0, :3], joint / joint.sum(axis=0), rtol=1e-5)
    np.testing.assert_allclose(beliefs[:, 0, 3], [0.3, 0.7, 0])


@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 2, 1)])
@pytest.mark.parametrize(("gain", "is_kept"), [(0.45, False), (0.55, True)])
def test_a_stripe_stays_if_it_pays_for_its_two_edges(axes, gain, is_kept):
    in_stripe = np.tile(np.arange(20) // 4 == 2, (6, 1))  # four cells wide
    costs = np.stack([gain * in_stripe, ~in_stripe, np.full(in_stripe.shape, 2)])
    costs = np.ascontiguousarray(costs.transpose(axes), np.float32)
    beliefs = np.full_like(costs, 1 / 3)
    relax(costs, beliefs, 500)
    second = in_stripe & is_kept
    np.testing.assert_allclose(beliefs.transpose(axes), [~second, second, 0 * second], atol=1e-3)


def test_a_step_of_the_potts_model_looks_one_cell_away(rng):
    costs = rng.random((3, 15, 15), np.float32) / 4
    results = []
    for change in (0, 1):
        costs[0, 7, 7] += change
        results.append(np.full_like(costs, 1 / 3))
        relax(costs, results[-1], 4)
    changed = np.argwhere((results[0] != results[1]).any(axis=0))
    assert np.abs(changed - 7).max() == 3  # The first step only takes the cost in.


@pytest.mark.parametrize(("right", "expected"), [(2, 1), (0, 0)])
def test_a_line_is_a_halo_only_between_different_classes(right, expected):
    labels = np.tile([0] * 5 + [1] + [right] * 5, (7, 1))
    beliefs = (labels == np.arange(3)[:, None, None]).astype(np.float32)
    np.testing.assert_array_equal(find_halos(beliefs, 2)[1, :, 5], expected)


@given(st.integers(1, 300), st.integers(1, 300), st.integers(1, 20))
def test_tiles_cover_each_pixel_once(height, width, n_cells):
    cover = np.zeros((height, width), int)
    for box in cut_boxes(cover.shape, 8 * n_cells, 8):
        cover[box] += 1
        assert all(span.start % 8 == 0 and span.stop - span.start <= 8 * n_cells for span in box)
    assert (cover == 1).all()
