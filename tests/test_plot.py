import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from tswt_sklearn import (
    BottomUpPruner,
    StructureTemplateClassifier,
    TextureSegmenter,
    WaveletPacketEnergy,
    structural_entropy,
)
from tswt_sklearn.plot import (
    EntropyDisplay,
    PredictionDisplay,
    SegmentationDisplay,
    TemplatesDisplay,
    TreeDisplay,
)

NAMES = [r"$\nonsense$", "_hidden", "plain"]


@pytest.fixture(autouse=True)
def draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()  # Text is only parsed here.
    plt.close("all")


@pytest.fixture
def model(patches):
    steps = WaveletPacketEnergy(), BottomUpPruner("best_basis"), StructureTemplateClassifier()
    return make_pipeline(*steps).fit(patches[0], np.repeat(NAMES, 20))


@pytest.mark.parametrize(("across", "down"), [(2, 30), (10, 22), (18, 14), (26, 6), (30, 18)])
def test_a_wave_is_drawn_at_its_own_frequency(across, down):
    rows, columns = 2 * np.pi * np.indices((64, 64)) / 64
    image = np.cos(across * columns) * np.cos(down * rows)
    tiles = TreeDisplay.from_estimator(WaveletPacketEnergy("db20").fit([image]), image).leaves_
    brightest = tiles.get_paths()[tiles.get_facecolor()[:, 1].argmax()]
    assert brightest.contains_point((across / 64, down / 64))


def test_tiles_cover_the_plane_and_nodes_show_each_leaf(model):
    template = model[-1].template_energies_[0]
    squares = TreeDisplay(template).plot().leaves_.get_paths()
    assert sum(np.prod(square.get_extents().size) for square in squares) == 0.25
    dots = TreeDisplay(template).plot(kind="nodes").leaves_
    assert len(dots.get_offsets()) == len(squares) == np.isfinite(template).sum()


@pytest.mark.parametrize("kind", ["tiling", "nodes"])
@pytest.mark.parametrize("energies", [[1.0], np.zeros(21), np.ones(1365)])
def test_plain_and_deep_trees(kind, energies):
    assert TreeDisplay(energies).plot(kind=kind).leaves_ is not None


def test_templates_show_their_shares(model):
    counts = model[-1].template_counts_[model[-1].template_classes_ == NAMES[0]]
    display = TemplatesDisplay.from_estimator(model, NAMES[0], max_templates=7)
    expected = [f"{5 * count:.0f}%" for count in sorted(counts, reverse=True)[:7]]
    assert [ax.get_title() for ax in display.axes_] == expected
    with pytest.raises(ValueError, match="label must be one of"):
        TemplatesDisplay.from_estimator(model, "marble")


def test_bars_are_the_entropies(model, patches):
    y = np.repeat(NAMES, 20)
    display = EntropyDisplay.from_estimator(model, patches[1], y)
    expected = structural_entropy(model[:-1].transform(patches[1]), y).h
    np.testing.assert_allclose([bar.get_width() for bar in display.bars_], expected)


def test_an_explanation_adds_up_to_the_decision(model, patches):
    image = patches[1][0]
    matches = PredictionDisplay.from_estimator(model, image).matches
    distances = np.sort(model[-1].class_distances(model[:-1].transform([image]))[0])
    assert matches[0].label == model.predict([image])[0]
    np.testing.assert_allclose(
        [m.energy_distance * m.structure_factor for m in matches], distances[:2]
    )
    np.testing.assert_allclose([np.nansum(match.shares) for match in matches], 1)


def test_a_segmentation_names_its_classes():
    labels = np.repeat([0, 1, 1, 5], 4).reshape(4, 4)
    display = SegmentationDisplay(np.zeros((4, 4)), labels, {1: NAMES[0], 5: NAMES[1]}).plot()
    assert [t.get_text() for t in display.legend_.get_texts()] == [
        f"{NAMES[0]} (50%)",
        "_hidden (25%)",
    ]
    np.testing.assert_array_equal(display.ax_.images[0].get_array().any(axis=2), labels > 0)


def test_matplotlib_is_imported_on_use():
    code = "import sys, tswt_sklearn.plot; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("flattened", [True, False])
def test_a_segmenter_of_flattened_rows_is_displayed(patches, flattened):
    image = np.hstack([patches[0][0], patches[0][-1]])
    marks = np.broadcast_to(np.arange(128) // 64, image.shape)
    model = TextureSegmenter(image_shape=image.shape, zero_is_class=True)
    model.fit(image.reshape(1, -1), [marks])
    display = SegmentationDisplay.from_estimator(model, image.ravel() if flattened else image)
    np.testing.assert_array_equal(display.image, image)
    np.testing.assert_array_equal(display.label_map, model.predict(image.reshape(1, -1))[0])
    assert [text.get_text()[0] for text in display.legend_.get_texts()] == ["0", "1"]
