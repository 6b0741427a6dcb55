"""The kernels that find outlying pixels, against NumPy on whole arrays; and the sampled rows."""

from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tswt_sklearn._kernels.texture_outliers import measure_outliers, raise_levels
from tswt_sklearn._kernels.texture_sums import sum_maps

SIDES = st.integers(1, 45)


def image_of(height, width):
    """Few values, so that there are runs; and some hidden pixels."""
    rng = np.random.default_rng(height * 50 + width)
    return rng.choice(
        np.float32([-300, 0, 40, 900, np.nan]), (height, width), p=[0.6, 0.2, 0.15, 0.03, 0.02]
    )


def laplacian(x):
    return abs(4 * x[1:-1, 1:-1] - x[:-2, 1:-1] - x[2:, 1:-1] - x[1:-1, :-2] - x[1:-1, 2:])


@pytest.mark.kernel
@given(SIDES, SIDES)
def test_measures_equal_numpys(height, width):
    image, found = image_of(height, width), np.zeros((2, 3))
    measure_outliers(np.stack([0 * image, image])[:, None], found)
    spikes = laplacian(image)
    sizes, spikes = abs(image[1:-1, 1:-1])[spikes >= 0], spikes[spikes >= 0]
    runs = sum(
        value**2
        for lines in (image[1:-1, 1:], image.T[1:-1, 1:])
        for line in lines.tolist()
        for at, value in enumerate(line[:-15])
        if value == line[at + 5] == line[at + 10] == line[at + 15]
    )
    spread, usual = (values.sum() / max(len(values), 1) + 0.1 for values in (sizes, spikes))
    expected = sizes.max(initial=0) / spread, spikes.max(initial=0) / usual, runs**0.5 / spread
    np.testing.assert_allclose(found, [[0, 0, 0], expected], rtol=1e-4)


@pytest.mark.kernel
@given(SIDES, SIDES)
def test_levels_equal_numpys(height, width):
    def lengths(lines):
        runs = ([len(list(run)) for _, run in groupby(line.tolist())] for line in lines)
        return np.array([np.repeat(each, each) for each in runs])

    image, thresholds = image_of(height, width) / 100, np.float32([0.777, 3.456, 9.111])
    scores = (
        np.maximum(abs(image), 0.5) * np.maximum(lengths(image) * lengths(image.T).T / 4, 1) ** 0.5
    )
    scores[1:-1, 1:-1] = np.fmax(scores[1:-1, 1:-1], laplacian(image) / 4 / 0.9)
    found = np.zeros(image.shape, np.uint8)
    raise_levels(image, 0.9, thresholds, found)
    np.testing.assert_array_equal(found, (scores[..., None] > thresholds).sum(axis=2))


@pytest.mark.kernel
@pytest.mark.parametrize("period", [2, 3, 4, 5, 8])
def test_a_share_of_the_rows_gives_the_same_means_whatever_the_period(rng, period):
    stripes = 100.0 * (np.arange(400) % period == 0)[:, None] + rng.normal(size=(400, 40))
    planes, rows, columns = (
        np.float32(stripes)[None, None],
        np.array([[0, 400]]),
        np.array([[0, 40]]),
    )
    whole, part = (sum_maps(planes, rows, columns, 3, share)[0, 0, 0] for share in (1.0, 0.4))
    np.testing.assert_allclose(part[:, :3] / whole[:, :3], [[0.4] * 3] * 2 + [[1] * 3], rtol=0.2)
