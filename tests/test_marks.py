import numpy as np
import pytest
from PIL import Image, ImageDraw

from tswt_sklearn.datasets import load_textures, read_marks


def strokes(mode, ground, colors, soft=False):
    """Two slanted strokes, through (row 25, column 50) and (row 75, column 50)."""
    zoom = 4 if soft else 1
    image = Image.new(mode, (100 * zoom, 100 * zoom), ground)
    for row, color in zip((25, 75), colors, strict=True):
        line = np.array([10, row - 7, 90, row + 7]) * zoom
        ImageDraw.Draw(image).line(line.tolist(), color, width=7 * zoom)
    return image.reduce(zoom)


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize(
    ("mode", "ground", "colors"),
    [
        ("RGB", "black", ["#0000ff", "#ff0000"]),
        ("RGBA", (0, 0, 0, 0), ["#0000ff", "#ff0000"]),
        ("RGBA", (255, 255, 255, 0), ["#000000", "#ffffff"]),
    ],
)
def test_strokes_of_flat_colours(tmp_path, mode, ground, colors, soft):
    strokes(mode, ground, colors, soft).save(tmp_path / "marks.png")
    painted = read_marks(tmp_path / "marks.png")
    assert painted.colors == dict(enumerate(colors, 1))
    assert painted.marks[[25, 50, 75], 50].tolist() == [1, 0, 2]


@pytest.mark.parametrize(("dtype", "unit"), [(np.uint8, 1), (np.uint8, 4), (np.uint16, 1000)])
def test_soft_grey_strokes_are_two_classes_however_dark(tmp_path, dtype, unit):
    pixels = np.array(strokes("L", 0, [30, 60], soft=True), dtype) * unit
    Image.fromarray(pixels).save(tmp_path / "marks.png")
    marks = read_marks(tmp_path / "marks.png").marks
    assert np.unique(marks).tolist() == [0, 30 * unit, 60 * unit]
    assert marks[[25, 50, 75], 50].tolist() == [30 * unit, 0, 60 * unit]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_label_image_keeps_its_values(tmp_path, dtype):
    labels = np.zeros((60, 20), dtype)
    labels[::3] = np.arange(3, 23)[:, None]
    Image.fromarray(labels).save(tmp_path / "marks.png")
    np.testing.assert_array_equal(read_marks(tmp_path / "marks.png").marks, labels)


@pytest.mark.parametrize(
    ("name", "image", "cause"),
    [
        ("marks.jpg", strokes("RGB", "black", ["red", "blue"]), "JPEG"),
        ("marks.png", strokes("RGB", "white", ["red", "blue"]), "seems to be the ground"),
        ("marks.png", strokes("L", 255, [0, 128]), "seems to be the ground"),
        ("marks.png", Image.fromarray(load_textures().data[0]), "photograph"),
        ("marks.png", Image.fromarray(load_textures().data[1]), "no flat colour"),
    ],
)
def test_ambiguous_marks_are_refused(tmp_path, name, image, cause):
    image.save(tmp_path / name)
    with pytest.raises(ValueError, match=cause):
        read_marks(tmp_path / name)


def test_a_palettes_indices_are_its_labels(tmp_path):
    image = strokes("P", 0, [1, 3])
    image.putpalette([0, 0, 0, 128, 0, 0, 9, 9, 9, 0, 128, 0])
    image.save(tmp_path / "marks.png")
    painted = read_marks(tmp_path / "marks.png")
    np.testing.assert_array_equal(painted.marks, image)
    assert painted.colors == {1: "#800000", 3: "#008000"}


def test_a_dense_label_image_keeps_its_thin_classes(tmp_path):
    labels = np.ones((90, 20), np.uint8)
    labels[:20] = np.arange(2, 22)
    Image.fromarray(labels).save(tmp_path / "marks.png")
    np.testing.assert_array_equal(read_marks(tmp_path / "marks.png").marks, labels)


def test_a_thin_stroke_beside_another_is_a_class(tmp_path):
    pixels = np.zeros((40, 40, 3), np.uint8)
    pixels[5:15, 5:30, 0] = pixels[15:17, 5:30, 1] = pixels[25:35, 5:30, 2] = 255
    Image.fromarray(pixels).save(tmp_path / "marks.png")
    assert list(read_marks(tmp_path / "marks.png").colors.values()) == [
        "#0000ff",
        "#00ff00",
        "#ff0000",
    ]
