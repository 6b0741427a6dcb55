import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter
from skimage.draw import disk

from tswt_sklearn.datasets import load_textures, make_mosaic, read_marks
from tswt_sklearn.datasets._runs import Runs

pytestmark = pytest.mark.filterwarnings("ignore:.*pass zero_is_class=False")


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


@pytest.mark.filterwarnings("ignore:.*brush edges")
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


VOC = [0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0, *[7] * 753, 224, 224, 192]
RGB = np.uint8([[0, 0, 0], [0, 0, 255], [0, 255, 0], [255, 0, 0]])


def discs(*labels, radius=12):
    """A full mask with a disc of each label on 0."""
    mask = np.zeros((100, 120), np.uint8)
    for place, label in enumerate(labels):
        mask[disk((30 + 20 * place, 20 + 35 * place), radius)] = label
    return mask


def save(path, pixels, palette=None, **options):
    image = Image.fromarray(pixels)
    if palette is not None:
        image.putpalette(palette)
    image.save(path, **options)
    return path


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp"])
@pytest.mark.parametrize("first", [[255, 255, 255], [68, 1, 84], [0, 0, 0]])
@pytest.mark.parametrize("ground", [0, 2])
def test_indices_are_labels_whatever_their_colours_and_areas(tmp_path, suffix, first, ground):
    labels = np.uint8([ground, 1, 2 - ground, 3])[discs(1, 2, 3)]
    path = save(tmp_path / f"marks{suffix}", labels, first + VOC[3:12])
    np.testing.assert_array_equal(read_marks(path, zero_is_class=False).marks, labels)


def test_indices_of_one_colour_stay_apart(tmp_path):
    path = save(tmp_path / "marks.png", discs(1, 2, 3), [0, 0, 0, *[200] * 9])
    np.testing.assert_array_equal(read_marks(path, zero_is_class=True).marks, discs(1, 2, 3))


def test_strokes_reduced_to_a_palette_keep_their_black_ground(tmp_path):
    save(tmp_path / "marks.png", np.array(strokes("P", 2, [0, 1])), [0, 0, 255, 255, 0, 0, 0, 0, 0])
    assert read_marks(tmp_path / "marks.png").marks[[25, 50, 75], 50].tolist() == [1, 0, 2]


@pytest.mark.filterwarnings("ignore:The palettes")
@pytest.mark.parametrize("zero_is_class", [False, True])
@pytest.mark.parametrize("form", [Image.Image.copy, Image.Image.quantize])
def test_one_colour_is_one_label_in_all_files(tmp_path, zero_is_class, form):
    masks = [discs(1, 2, 3), discs(3), discs(2, 3), discs()]
    paths = [tmp_path / f"{number}.png" for number in range(len(masks))]
    for path, mask in zip(paths, masks, strict=True):
        form(Image.fromarray(RGB[mask])).save(path)
    found = read_marks(paths, zero_is_class=zero_is_class)
    np.testing.assert_array_equal(found.marks, masks)
    assert found.colors[3] == "#ff0000"


@pytest.mark.filterwarnings("ignore:.*255 beside")
@pytest.mark.parametrize(("name", "palette"), [("a.png", VOC), ("a.tif", VOC), ("a.png", None)])
def test_255_beside_small_labels_is_unlabelled(tmp_path, name, palette):
    labels = discs(1, 2, 3)
    void = (discs(1, 2, 3, radius=15) > 0) & (labels == 0)
    path = save(tmp_path / name, np.where(void, np.uint8(255), labels), palette)
    np.testing.assert_array_equal(read_marks(path, zero_is_class=False).marks, labels)
    full = read_marks(path, zero_is_class=True).marks
    np.testing.assert_array_equal(full.mask, void)
    np.testing.assert_array_equal(full.data, labels)


@pytest.mark.parametrize(
    "mask", [discs(255), discs(1, 2), discs(128, 255), np.array(strokes("L", 0, [1, 2]))]
)
def test_a_background_is_never_lost_in_silence(tmp_path, mask):
    path = save(tmp_path / "mask.png", mask)
    with pytest.warns(UserWarning, match="zero_is_class=True"):
        read_marks(path)
    np.testing.assert_array_equal(read_marks(path, zero_is_class=True).marks, mask)


def test_a_mostly_white_mask_is_read_with_the_option_that_the_message_names(tmp_path):
    path = save(tmp_path / "mask.png", ~discs(255))
    with pytest.raises(ValueError, match="zero_is_class=True"):
        read_marks(path)
    np.testing.assert_array_equal(read_marks(path, zero_is_class=True).marks, ~discs(255))


def test_a_transparent_ground_is_the_background_of_a_mask_with_no_other(tmp_path):
    path = save(tmp_path / "mask.png", np.dstack([RGB[discs(1, 2)], discs(255, 255)]))
    marks = read_marks(path, zero_is_class=True).marks
    assert not np.ma.is_masked(marks)
    np.testing.assert_array_equal(marks, discs(1, 2))


@pytest.mark.filterwarnings("ignore:.*brush edges")
@pytest.mark.parametrize("sigma", [0.6, 1.5])
@pytest.mark.parametrize("slant", [0, 9, 25])
@pytest.mark.parametrize(
    "paints", [[0, 5, 10], [0, 128, 255], [[0, 0, 0], [0, 90, 200], [250, 30, 0]]]
)
def test_blurred_strokes_are_two_classes(tmp_path, paints, slant, sigma):
    image = Image.new("L", (140, 140))
    for label, row in ((1, 40), (2, 100)):
        ImageDraw.Draw(image).line([15, row - slant, 125, row + slant], label, width=12)
    truth = np.array(image)
    blurred = gaussian_filter(np.array(paints, float)[truth], sigma, axes=(0, 1))
    marks = read_marks(save(tmp_path / "marks.png", blurred.round().astype(np.uint8))).marks
    labels = np.array([0, 1, 2] if blurred.ndim == 3 else paints)
    assert np.unique(marks).tolist() == labels.tolist()
    np.testing.assert_array_equal(marks[marks > 0], labels[truth][marks > 0])


def test_a_soft_brush_on_a_transparent_ground_leaves_no_rounding_errors(tmp_path):
    strokes("RGBA", (0, 0, 0, 0), ["#1e78b4", "#c8321e"], soft=True).save(tmp_path / "marks.png")
    assert read_marks(tmp_path / "marks.png").colors == {1: "#1e78b4", 2: "#c8321e"}


def test_a_thin_rim_is_a_class(tmp_path):
    labels = np.maximum(discs(1, radius=13), discs(2)) + np.roll(discs(3), 60, axis=1)
    path = save(tmp_path / "marks.png", labels)
    np.testing.assert_array_equal(read_marks(path, zero_is_class=False).marks, labels)


@pytest.mark.parametrize("colormap", [None, np.reshape(VOC, (256, 3)).T.astype(np.uint16) * 257])
def test_a_stack_of_marks(tmp_path, colormap):
    stack = np.stack([discs(), discs(1, 3), discs(), discs(2), discs()])
    tifffile.imwrite(tmp_path / "marks.tif", stack, colormap=colormap)
    marks = read_marks(tmp_path / "marks.tif", zero_is_class=False).marks
    np.testing.assert_array_equal(marks, stack)


@given(arrays(np.uint8, (7, 9), elements=st.integers(0, 2)), st.slices(7), st.slices(9))
def test_runs_slice_like_the_array(image, rows, columns):
    rows = slice(*sorted(rows.indices(7)[:2])) if (rows.step or 1) > 0 else slice(None)
    np.testing.assert_array_equal(Runs.of(image)[rows, columns], image[rows, columns])


def test_strokes_and_boxes_give_no_warning_once_0_is_declared_unlabelled(tmp_path, recwarn):
    boxes = make_mosaic(load_textures().data, shape=(256, 256), random_state=0).marks
    for marks in (boxes.astype(np.uint8), np.array(strokes("L", 0, [1, 2]))):
        found = read_marks(save(tmp_path / "a.png", marks), zero_is_class=False)
        np.testing.assert_array_equal(found.marks, marks)
    assert not recwarn


@pytest.mark.parametrize("side", [1, 2, 3, 4])
def test_tiny_regions_of_many_classes_are_no_brush_edges(tmp_path, rng, side):
    for order in (np.arange(25), rng.permutation(25)):
        for regions in (order.reshape(5, 5), np.tile(order, (9, 1))):
            labels = np.pad(np.kron(regions + 1, np.ones((side, side))), 9).astype(np.uint8)
            path = save(tmp_path / "a.png", labels)
            np.testing.assert_array_equal(read_marks(path).marks, labels)


def test_a_renamed_jpeg_is_refused(tmp_path):
    with pytest.raises(ValueError, match="is a JPEG"):
        read_marks(save(tmp_path / "a.png", discs(255), format="JPEG"), zero_is_class=True)


def test_binary_masks_of_any_depth_are_one_class(tmp_path):
    masks = {"a.tif": discs(1) > 0, "b.png": discs(255), "c.png": discs(255) * np.uint16(257)}
    paths = [save(tmp_path / name, mask) for name, mask in masks.items()]
    np.testing.assert_array_equal(read_marks(paths, zero_is_class=True).marks, [discs(1)] * 3)


def test_255_is_unlabelled_though_its_file_lacks_label_1(tmp_path):
    paths = [save(tmp_path / "a.png", discs(3, 255)), save(tmp_path / "b.png", discs(1))]
    with pytest.warns(UserWarning, match="255 beside"):
        marks = read_marks(paths, zero_is_class=False).marks
    np.testing.assert_array_equal(marks, [discs(3), discs(1)])
