"""PredictionDisplay of a TextureClassifier, on images whose deciding part is known."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.pipeline import make_pipeline

from tswt_sklearn import TextureClassifier
from tswt_sklearn.plot import PredictionDisplay

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def surface(rng, corner=None):
    """Smooth grain, with a patch of fine grain from `corner` on."""
    image = gaussian_filter(rng.normal(size=(72, 96)), 2) * 7
    if corner is not None:
        image[corner[0] : corner[0] + 20, corner[1] : corner[1] + 20] = (
            rng.normal(size=(20, 20)) / 2
        )
    return image + 10


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(1)
    y = np.array(["plain", "$rough$"] * 8)
    X = [surface(rng, None if label == "plain" else rng.integers(50, size=2)) for label in y]
    return TextureClassifier().fit(X, y), X, y


@pytest.mark.parametrize("corner", [(4, 70), (45, 8), (25, 40)])
def test_the_evidence_lies_on_the_deciding_patch(fitted, rng, corner):
    model, image = fitted[0], surface(rng, corner)
    found = PredictionDisplay.from_estimator(model, image).explanation
    assert found.labels == ["$rough$", "plain"]
    np.testing.assert_allclose(found.probabilities, model.predict_proba([image])[0])
    cell = np.unravel_index(found.evidence_map.argmax(), found.evidence_map.shape)
    assert np.abs((np.array(cell) + 0.5) * found.cell_side - 10 - corner).max() <= 10
    assert found.scales[found.contributions.sum(axis=0).argmax()] in ("1 px", "2 px")


@pytest.mark.parametrize("family", ["colour", "direction"])
def test_the_deciding_kind_of_feature_is_named(rng, family):
    def sample(label):
        if family == "direction":
            return 9 + gaussian_filter(rng.normal(size=(48, 48)), (0.9, 1.2)[:: 1 - 2 * label])
        return rng.normal(9, 1, (48, 48, 1)) + np.array([3 * label, -0.891 * label, 0.1])

    y = np.arange(16) % 2
    model = TextureClassifier(rotation_invariant=False).fit([sample(label) for label in y], y)
    found = PredictionDisplay.from_estimator(model, sample(1)).explanation
    totals = dict(zip(found.families, found.contributions.sum(axis=1), strict=True))
    totals["direction"] += totals.pop("repetition")  # Echoes have directions too.
    assert max(totals, key=totals.get) == family


def test_it_shows_what_was_left_out(fitted, rng):
    image = surface(rng)
    image[30, 40] = 60
    found = PredictionDisplay.from_estimator(fitted[0], image).explanation
    assert found.labels[0] == "plain"
    assert np.argwhere(found.ignored).mean(axis=0).tolist() == [30, 40]


def test_the_nearest_training_images(fitted):
    model, X, y = fitted
    display = PredictionDisplay.from_estimator(make_pipeline(model), X[3], X_train=X, y_train=y)
    display.figure_.canvas.draw()
    assert [each.label for each in display.neighbors] == ["$rough$"] * 3
    np.testing.assert_array_equal(display.neighbors[0].image, X[3])
    assert display.axes_[1, 0].get_title().startswith("training image 3: $rough$")
    with pytest.raises(ValueError, match="fitted on 16 images"):
        PredictionDisplay.from_estimator(model, X[3], X_train=X[1:])
