"""The dense filters, against SciPy and NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from tswt_sklearn._kernels import filters, layers

pytestmark = pytest.mark.kernel

SHAPES = st.tuples(st.integers(1, 5), st.integers(1, 20), st.integers(1, 40))
MAPS = SHAPES.map(lambda shape: np.random.default_rng(shape).random(shape, np.float32))


def zoom(maps, factor):
    return ndimage.zoom(maps, (1, factor, factor), order=1, mode="nearest", grid_mode=True)


@given(MAPS, st.integers(0, 6))
def test_convolve_equals_scipy(maps, radius):
    taps = np.linspace(0, 1, 2 * radius + 1, dtype=np.float32)
    expected = ndimage.correlate(maps, np.outer(taps, taps)[None], mode="nearest")
    np.testing.assert_allclose(filters.convolve(maps, taps), expected, rtol=1e-5)


@given(MAPS, st.sampled_from([1, 2, 4]))
def test_enlarge_and_interpolate_equal_scipy(maps, factor):
    expected = zoom(maps, factor)
    np.testing.assert_allclose(filters.enlarge(maps, factor), expected, atol=1e-6)
    rows, columns = np.indices(expected.shape[1:]).reshape(2, -1)
    found = filters.interpolate(maps, factor, rows, columns)
    np.testing.assert_allclose(found, expected[:, rows, columns].T, atol=1e-6)


@given(MAPS)
def test_halve_equals_scipy(maps):
    taps = np.array([0, 1, 3, 3, 1]) / 8
    expected = ndimage.correlate(maps, np.outer(taps, taps)[None], mode="nearest")[:, ::2, ::2]
    np.testing.assert_allclose(filters.halve(maps), expected, rtol=1e-5)


@given(MAPS)
def test_derivatives_equal_numpys_eigenvalues(maps):
    def correlate(down, across):
        return ndimage.correlate(np.float64(maps[0]), np.outer(down, across), mode="nearest")

    same, slope, bend = [0, 1, 0], [-0.5, 0, 0.5], [1, -2, 1]
    gradient = correlate(same, slope) + 1j * correlate(slope, same)
    xx, xy, yy = correlate(same, bend), correlate(slope, slope), correlate(bend, same)
    lower, upper = np.linalg.eigvalsh(np.transpose([[xx, xy], [xy, yy]], (2, 3, 0, 1))).transpose(
        2, 0, 1
    )
    shapes, energies = (np.empty((n, *xx.shape), np.float32) for n in (3, 7))
    filters.derivatives(maps[0], shapes, energies)
    expected = np.array([abs(gradient), upper, lower])
    np.testing.assert_allclose(shapes, expected / np.sqrt(abs(expected) + 1e-3), atol=1e-4)
    edge = gradient**2 / (abs(gradient) + 1e-12)
    line = ((xx - yy) / 2 + 1j * xy) * (xx + yy) / 2 / (np.maximum(upper, -lower) + 1e-12)
    strengths = abs(gradient), upper.clip(0), (-lower).clip(0)
    np.testing.assert_allclose(
        energies, [*strengths, edge.real, edge.imag, line.real, line.imag], atol=1e-5
    )


@given(MAPS, st.booleans(), st.integers(0, 3))
def test_mix_equals_matrix_products(maps, has_coarse, n_outputs):
    rng, (n_maps, height, width) = np.random.default_rng(0), maps.shape
    weights, head = (rng.standard_normal(s, np.float32) for s in ((4, n_maps + 1), (n_outputs, 5)))
    coarse = rng.random((4 * has_coarse, (height + 1) // 2, (width + 1) // 2), np.float32)
    expected = np.tensordot(weights[:, :-1], maps, 1) + weights[:, -1:, None]
    if has_coarse:
        expected += zoom(coarse, 2)[:, :height, :width]
    if n_outputs:
        expected = np.tensordot(head[:, :-1], expected.clip(0), 1) + head[:, -1:, None]
    np.testing.assert_allclose(layers.mix(maps, weights, coarse, head), expected, atol=1e-4)
