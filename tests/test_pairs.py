import pytest

from tswt_sklearn.datasets.pairs import match_marks, split_marks

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("images", "marks"),
    [
        ("a.jpg b.jpg", "a.png b.tif"),
        ("a1.jpg a10.jpg", "a1_mask.png A10-Mask.PNG"),
        ("img_001.tif img_002.tif", "mask_1.png mask_2.png"),
        ("image01.png image02.png", "label01.png label02.png"),
        ("a.ome.tif b.jpg", "a_labels.tif b.jpg.png"),
        ("21_training.tif 22_training.tif", "21_manual1.gif 22_manual1.gif"),
        ("x_1_leftImg8bit.png x_2_leftImg8bit.png", "x_1_gtFine_Ids.png x_2_gtFine_Ids.png"),
        ("1_11.png 11_1.png", "1_11_gt.png 11_1_gt.png"),
        ("01.png 1.png", "01.png 1.png"),
        ("Größe.png 木.png", "Gro\u0308ße_mask.png 木_mask.png"),
        ("weldA.png WELDB.png", "weldAMask.png weldb (mask).png"),
        ("a/0.png b/0.png 0.png", "a/0_seg.png b/0_seg.png 0_seg.png"),
    ],
)
def test_names_as_people_give_them(images, marks):
    images, marks = [f"images/{x}" for x in _names(images)], [f"masks/{x}" for x in _names(marks)]
    assert match_marks(images, marks[::-1]) == dict(zip(images, marks, strict=True))


def _names(text):
    return text.replace(" (", "(").split()


@pytest.mark.parametrize(
    ("images", "marks"),
    [
        (["i/b.png"], ["m/b_2_mask.png"]),
        (["i/b.png", "i/b.jpg"], ["m/b_mask.png"]),
        (["i/b.png"], ["m/b_mask.png", "m/b_gt.png"]),
        (["i/x/b.png", "i/y/c.png"], ["m/y/b.png"]),
        (["i/brick_1.png"], ["m/wood_1.png"]),
    ],
)
def test_doubtful_marks_are_left_out_and_named(images, marks):
    with pytest.warns(UserWarning, match=marks[0]):
        assert match_marks(["i/a.png", *images], ["m/a.png", *marks]) == {"i/a.png": "m/a.png"}


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("a.png", "a_mask.png"),
        ("train/images/a.png", "train/labels/img_a.png"),
        ("JPEGImages/a.jpg", "SegmentationClass/a.png"),
        ("seg_train/images/a.jpg", "seg_train/ground_truth/a.png"),
    ],
)
def test_masks_are_told_from_images_and_strokes(image, mask):
    paths = [f"masks/{name}" for name in (mask, "strokes/a.png", image)]
    assert split_marks(paths, "masks") == ([paths[2]], [paths[0]])
