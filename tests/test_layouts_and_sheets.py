"""Labelled images as people keep them. No image is read, so the files are empty."""

import unicodedata
from pathlib import Path

import openpyxl
import pytest

from tswt_sklearn.datasets import find_images, load_folder
from tswt_sklearn.datasets.folders import find_good_images

PATHS = ["p/Oak 1.png", "p/b.png", "p/é.JPG"]
LABELS = ["oak", "oak", "béton"]
CLEAN = "path,label,specimen\np/Oak 1.png,oak,1\np/b.png,oak,1\np/é.JPG,béton,2\n"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*names):
    for path in (Path("d", name) for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def sheet(content, name="d/labels.csv"):
    touch(*PATHS)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def check_is_clean(found):
    assert list(map(Path, found.data)) == [Path("d", path) for path in PATHS]
    assert (found.target.tolist(), found.groups.tolist()) == (LABELS, ["1", "1", "2"])


@pytest.mark.parametrize(
    "patterns",
    [
        ("train/{}", "val/{}", "test/{}"),
        ("Training/{}", "Validation/{}", "TESTING/{}"),
        ("train_set/{}", "valid/{}", "test-data/{}"),
        ("seg_train/seg_train/{}", "dev/{}", "holdout/{}"),
        ("{}/train", "{}/val", "{}/test"),
        ("SteelTrain/{}", "my steel val (1)/{}", "test_v2/{}"),
        ("data/train/{}", "data/val/{}", "data/test/{}"),
        ("train/images/{}", "val/images/{}", "test/images/{}"),
    ],
)
def test_a_split_gives_the_true_classes_and_parts(patterns):
    expected = {
        Path("d", pattern.format(name), "1.png"): (name, part)
        for pattern, part in zip(patterns, ("train", "val", "test"), strict=True)
        for name in ("oak", "pine")
    }
    touch(*(path.relative_to("d") for path in expected))
    found = load_folder("d")
    assert {
        Path(x): (y, p) for x, y, p in zip(found.data, found.target, found.parts, strict=True)
    } == expected
    assert len(set(found.groups)) == 6


@pytest.mark.parametrize(
    "names",
    [
        ("train/a/1.png", "car/a/1.png"),
        ("bend_test/a/1.png", "tensile_test/a/1.png"),
        ("oak/test1/1.png", "pine/test2/1.png"),
        ("mask/1.png", "no_mask/1.png"),
        tuple(f"{name}/1.png" for name in ("frame", "label", "cap", "lid", "seal", "tube")),
    ],
)
def test_a_class_or_specimen_may_be_named_like_a_part(names):
    touch(*names)
    found = load_folder("d")
    assert (set(found.target), found.parts) == ({name.split("/")[0] for name in names}, None)


def test_parts_without_classes():
    touch("train/1.png", "test/1.png")
    with pytest.raises(ValueError, match="no subfolder for each class"):
        load_folder("d")
    touch("train/oak/1.png", "train/train/1.png", "spare/oak/1.png")
    with pytest.warns(UserWarning, match="Left out 3 image"):
        assert load_folder("d").target.tolist() == ["oak", "train"]


def test_specimen_folders_are_groups():
    touch("a/1.png", "a/2.png", "a/s/1.png", "a/s/deep/2.png", "b/batch/s/1.png", "b/batch/t/1.png")
    groups = load_folder("d").groups.tolist()
    assert groups[2:] == ["a/s", "a/s", "b/batch/s", "b/batch/t"]
    assert len(set(groups)) == 5


@pytest.mark.parametrize(
    ("names", "command"),
    [
        (("images/1.png", "masks/1.png"), "tswt train d --method segmenter"),
        (("Img/1.png", "Labels/1.png"), "tswt evaluate d"),
        (("train/images/1.png", "train/labels/1.png", "test/images/1.png"), "segmenter"),
        (("1.png", "1_mask.png"), "segmenter"),
        (("train_images/1.png", "train_masks/1.png"), "segmenter"),
        (("train/1.png", "train_labels/1.png"), "segmenter"),
        (("imagesTr/1.png", "labelsTr/1.png"), "segmenter"),
        (("raw/1.png", "Ground Truth/1.png"), "segmenter"),
        (("train/good/1.png", "test/cut/1.png", "ground_truth/cut/1.png"), "d --method defects"),
        (("tile/train/good/1.png", "wood/train/good/1.png"), "tile --method defects"),
    ],
)
def test_other_layouts_are_refused_with_their_command(names, command):
    touch(*names)
    with pytest.raises(ValueError, match=command):
        load_folder("d")


def test_annotations_that_are_no_images_are_no_masks():
    touch("train/images/oak/1.png", "train/images/pine/1.png", "train/annotations/1.xml")
    assert load_folder("d").target.tolist() == ["oak", "pine"]


def test_only_good_images_are_given_to_a_detector():
    touch("m/train/good/1.png", "m/test/good/2.png", "c/OK/3.png", "c/cut/4.png", "x/a/5.png")
    for folder, name in [("m", "1.png"), ("c", "3.png"), ("c/OK", "3.png"), ("x", "5.png")]:
        assert [Path(path).name for path in find_good_images(f"d/{folder}")] == [name]
    touch("x/b/6.png")
    with pytest.raises(ValueError, match="free of defects"):
        find_good_images("d/x")
    assert find_good_images(sheet(CLEAN.replace("béton", "good"))) == [str(Path("d", PATHS[2]))]


def test_a_link_to_itself_costs_only_that_file():
    touch("a/1.png", "b/1.png")
    for name in ("a/self.png", "self"):
        Path("d", name).symlink_to(Path(name).name)
    assert [Path(path).name for path in find_images("d")] == ["1.png", "self.png", "1.png"]
    with pytest.warns(UserWarning, match="self.png"):
        assert load_folder("d").target.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("cp1252"),
        unicodedata.normalize("NFD", CLEAN),
        "Wood, March\n\n" + CLEAN.replace(",", ";").replace("1\n", "1\n;;\n") + "Checked by Ann\n",
        "sep=,\n" + CLEAN.replace(",", " , "),
        CLEAN.replace("path,label,specimen", "File Name,CLASS,Specimen ID"),
        CLEAN.replace("p/", ".\\P\\").replace("Oak 1.png", "oak 1.PNG"),
        CLEAN.replace("p/", "C:\\Users\\ann\\p\\"),
        ",wood,photo,sample\n0,oak,p/Oak 1.png,1\n1,oak,p/b.png,1\n2,béton,p/é.JPG,2\n",
    ],
)
def test_a_sheet_as_people_save_it(content):
    check_is_clean(load_folder(sheet(content)))


def test_a_workbook_with_a_title_numbers_and_merged_cells():
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    tab = book.create_sheet()
    for row in [
        ["Wood"],
        [],
        ["Path", "Label", "Group"],
        *zip(PATHS, LABELS, [1, None, 2.0], strict=True),
    ]:
        tab.append(row)
    tab.merge_cells("C4:C5")
    touch(*PATHS)
    book.save("d/labels.xlsx")
    check_is_clean(load_folder("d/labels.xlsx"))


def test_a_label_in_another_letter_case_is_the_same_class():
    with pytest.warns(UserWarning, match="'OAK' as 'oak'"):
        check_is_clean(load_folder(sheet(CLEAN.replace("b.png,oak", "b.png,OAK"))))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\n" + CLEAN.replace("b.png,oak", "b.png, "), "row 5: the label is blank"),
        (CLEAN.replace("béton", "#N/A"), "row 4: the label is blank"),
        (CLEAN.replace("p/b.png", ""), "row 3: the image's path is blank"),
        (CLEAN.replace("b.png", "gone.png"), "row 3: there is no file"),
        (CLEAN + "p/b.png,ash,1\n", "row 5: .* 'oak' in row 3"),
        (CLEAN.replace("label,specimen", "wood,finish"), "'wood', 'finish'.*--target"),
        ("id,label\n1,oak\n", "names no images"),
        ("", "names no images"),
    ],
)
def test_a_bad_sheet_gets_its_cause_named(content, message):
    with pytest.raises(ValueError, match=message):
        load_folder(sheet(content))


def test_named_columns_numbers_and_parts():
    text = "file;Size;board;set\np/b.png;{};a;Training\np/é.JPG;{};b;test\n"
    found = load_folder(
        sheet(text.format("1,5", "2,250")), target="size", groups="board", numeric=True
    )
    assert (found.target.tolist(), found.groups.tolist()) == ([1.5, 2.25], ["a", "b"])
    assert found.parts.tolist() == ["train", "test"]
    with pytest.raises(ValueError, match="row 2: '1,500' is not a plain number"):
        load_folder(sheet(text.format("1,500", "2")), target="size", numeric=True)
    with pytest.raises(ValueError, match="no column 'weight'"):
        load_folder("d/labels.csv", target="weight")


def test_find_images_needs_only_paths_and_keeps_those_that_are_missing():
    paths = find_images(sheet("p/b.png\np\\gone.png\n"))
    assert list(map(Path, paths)) == [Path("d/p/b.png"), Path("d/p/gone.png")]
