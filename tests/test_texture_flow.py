"""The flow kernel, against complex arithmetic on whole arrays and a case worked out by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import block_reduce

from tswt_sklearn._kernels.texture_flow import FLOW_MAPS, sum_flow


def block_means(plane, side):
    height, width = np.array(plane.shape) // side * side
    return block_reduce(plane[:height, :width], side, np.mean)


def stencil(field):
    centre, west, east = field[1:-1, 1:-1], field[1:-1, :-2], field[1:-1, 2:]
    north, south = field[:-2, 1:-1], field[2:, 1:-1]
    return centre, east - west, south - north, 4 * centre - west - east - north - south


def oracle(image, scale, size):
    """The maps of each block that has four neighbours, with NaN where it does not count."""
    grey = block_means(image.astype(float), 1 << scale)
    falling, rising = grey[1:, 1:] - grey[:-1, :-1], grey[:-1, 1:] - grey[1:, :-1]
    gradient = np.nan_to_num(falling + rising + 1j * (falling - rising))
    length, angle = np.abs(gradient), np.angle(gradient)
    with np.errstate(invalid="ignore"):
        (two, x, y, excess), (four, x4, y4, excess4) = (
            stencil(
                block_means(length * np.exp(1j * order * angle), 2 << size)
                / block_means(length, 2 << size)
            )
            for order in (2, 4)
        )
        back, change = two.conj() / (abs(two) + 0.05), np.hypot(abs(x), abs(y))
        steepest = abs(x) ** 2 - abs(y) ** 2 + 2j * (x * y.conj()).real
        maps = {
            "weight": 1,
            "parallel": abs(two),
            "parallel_peak": abs(two) ** 4,
            "square": abs(four),
            "square_peak": abs(four) ** 4,
            "straight": (four * two.conj() ** 2).real,
            "change": change,
            "change_parallel": change * abs(two),
            "change_along": -(steepest * back).real / (change**2 + 0.02),
            "contrast": abs(excess),
            "contrast_along": (excess * back).real,
            "contrast_turning": abs((excess * back).imag),
            "square_change": np.hypot(abs(x4), abs(y4)),
            "square_contrast": (excess4 * four.conj()).real,
        }
    return np.stack([maps[name] + 0 * abs(excess) for name in FLOW_MAPS], axis=2)


@pytest.mark.kernel
@given(st.integers(1, 210), st.integers(1, 210), st.floats(0, 1), st.booleans())
def test_sums_equal_the_oracles(height, width, cut, is_masked):
    rng = np.random.default_rng(height * width)
    planes = rng.normal(0, 100, (2, 2, height, width)).astype(np.float32)
    if is_masked:
        planes[1, :, height // 4 : height // 2, width // 3 :] = np.nan
    rows, columns = (np.array([[0, int(cut * side), side]] * 2) for side in (height, width))
    found = sum_flow(planes, rows, columns)[1]
    for scale, size in np.ndindex(3, 4):
        expected, side = np.zeros((2, 2, len(FLOW_MAPS))), 2 << scale + size
        if ((min(height, width) >> scale) - 1) >> size + 1 >= 3:
            maps = oracle(planes[1, 0], scale, size)
            down, across = ((np.arange(n) + 1.5) * side for n in maps.shape[:2])
            for i, j in np.ndindex(2, 2):
                cell = maps[(down >= rows[0, 1]) == i][:, (across >= columns[0, 1]) == j]
                expected[i, j] = np.nansum(cell, axis=(0, 1))
        np.testing.assert_allclose(found[:, :, scale, size], expected, rtol=1e-3, atol=2e-2)


def test_a_ramp_is_parallel_and_does_not_change():
    ramp = np.float32(3 * np.arange(33) + np.arange(33)[:, None])[None, None]
    edges = np.array([[0, 33]])
    sums = dict(zip(FLOW_MAPS, sum_flow(ramp, edges, edges)[0, 0, 0, 0, 0], strict=True))
    for name in ("weight", "parallel", "square", "straight"):
        assert sums[name] == pytest.approx(14**2)
    assert sums["change"] == 0
