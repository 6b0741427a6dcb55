"""`tswt segment` on folders and stacks, and `tswt evaluate` on masks."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image
from skimage.draw import disk

from tswt_sklearn._utils.pictures import with_legend
from tswt_sklearn.cli import tswt
from tswt_sklearn.datasets import read_image, read_marks

SHAPE = (96, 112)
GEO_TAGS = [
    (33550, "d", 3, (2.0, 3.0, 0.0)),
    (33922, "d", 6, (0.0, 0.0, 0.0, 5e5, 4e6, 0.0)),
    (34735, "H", 8, (1, 1, 0, 1, 3072, 0, 1, 32633)),
    (34737, "s", 0, "Réseau / UTM zone 33N|".encode()),
]


def run(line, code=0):
    result = CliRunner().invoke(tswt, line.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def scene(seed):
    """Two bright discs on a dark ground, and their mask of 0 and 1."""
    rng, mask = np.random.default_rng(seed), np.zeros(SHAPE, np.uint8)
    for column in (26, 84):
        mask[disk((rng.integers(22, 74), column + rng.integers(-4, 5)), 18)] = 1
    return (rng.normal(60, 12, SHAPE) + 120 * mask).clip(1, 255).astype(np.uint8), mask


def save(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def write_scenes(seeds, folder="."):
    for seed in seeds:
        image, mask = scene(seed)
        save(f"{folder}/images/part{seed}.png", image)
        save(f"{folder}/masks/part{seed}_mask.tif", 255 * mask)


def indices(path):
    return np.array(Image.open(path))


def table(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    write_scenes([0], folder := tmp_path_factory.mktemp("scenes"))
    run(f"segment {folder} --marks {folder} --zero-is-class --save-model {folder}/model")
    return folder / "model"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch, model_file):
    monkeypatch.chdir(tmp_path)
    shutil.copy(model_file, "model")


def test_a_folder_is_learnt_and_labelled_and_a_rerun_works():
    write_scenes([1, 2])
    save("images/deeper/new.bmp", scene(3)[0])
    line = "segment images --marks masks --zero-is-class -o images/out --overlay look "
    for _ in range(2):
        run(line + "--probabilities p --csv images/out/areas.csv")
    written = sorted(path.name for path in Path("images/out").rglob("*.*"))
    assert written == ["areas.csv", "new.png", "part1.png", "part2.png"]
    labels = indices("images/out/deeper/new.png")
    assert (labels == 255 * scene(3)[1]).mean() > 0.95
    probabilities = read_image("p/deeper/new.tif")
    np.testing.assert_allclose(probabilities.sum(axis=2), 1, atol=1e-4)
    np.testing.assert_array_equal(255 * probabilities.argmax(axis=2), labels)
    assert read_image("look/deeper/new.png").shape[1:] == (SHAPE[1], 3)
    ground, discs = table("images/out/areas.csv")[:2]
    assert (ground["label"], ground["objects"], discs["objects"]) == ("0", "1", "2")
    assert int(discs["pixels"]) == np.count_nonzero(labels)
    assert float(discs["fraction"]) == pytest.approx((labels > 0).mean(), abs=1e-6)


def test_one_bad_file_costs_no_other_result():
    write_scenes([1, 2, 3, 4])
    Path("images/part2.png").write_text("cut")
    save("masks/part3_mask.tif", 255 * scene(3)[1][:50])
    Path("masks/part4_mask.tif").write_text("cut")
    save("masks/orphan.png", scene(1)[1])
    tifffile.imwrite("images/bands.tif", np.dstack([scene(5)[0]] * 5), planarconfig="contig")
    errors = run("segment images --marks masks --zero-is-class -o out", code=1).stderr
    assert all(x in errors for x in ("part2.png", "50×112", "part4_mask", "orphan", "bands.tif"))
    assert sorted(path.stem for path in Path("out").iterdir()) == ["part1", "part3", "part4"]


def test_images_of_one_stem_get_a_map_each_and_no_file_of_the_users_is_replaced():
    for name in ("new/a.png", "new/a.bmp", "out/a.bmp.png"):
        save(name, scene(1)[0])
    assert "--force" in run("segment new --model model -o out", code=2).stderr
    assert "an input" in run("segment new --model model -o new --force", code=2).stderr
    run("segment new --model model -o out --force")
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.bmp.png", "a.png.png"]


def test_a_lost_background_is_never_silent():
    image, mask = scene(1)
    save("image.png", image)
    save("one.png", 255 * mask)
    assert "--zero-is-class" in run("segment image.png --marks one.png -o a.png", code=1).stderr
    mask[:, 56:] *= 2
    save("two.png", mask)
    errors = run("segment image.png --marks two.png -o a.png").stderr
    assert "Warning" in errors
    assert "--zero-is-class" in errors


def test_a_label_png_has_a_palette_and_the_pixel_size():
    image, mask = scene(1)
    Image.fromarray(image).save("image.png", dpi=(254, 508))
    save("mask.png", 3 * mask)
    run("segment image.png --marks mask.png --zero-is-class -o a.png")
    labels = indices("a.png")
    assert (labels == 3 * mask).mean() > 0.95
    assert (read_image("a.png")[labels == 3] == [0xE6, 0x9F, 0]).all()
    np.testing.assert_array_equal(read_marks("a.png", zero_is_class=True).marks, labels)
    assert Image.open("a.png").info["dpi"] == (254, 508)


@pytest.mark.parametrize("option", ["", "--zero-is-class"])
def test_a_stack_is_learnt_from_its_marked_slices(option):
    images, masks = np.stack([scene(seed) for seed in range(6)], axis=1)
    masks += not option
    metadata = {"axes": "TZYX", "unit": "um", "spacing": 1.5}
    stack = images.reshape(2, 3, *SHAPE)
    tifffile.imwrite("z.tif", stack, imagej=True, resolution=(2, 4), metadata=metadata)
    tifffile.imwrite("marks.tif", masks * np.uint8([0, 0, 0, 0, 1, 0])[:, None, None])
    outputs = "-o a.tif --overlay look.tif --probabilities p.tif --csv a.csv"
    run(f"segment z.tif --marks marks.tif {outputs} {option}")
    with tifffile.TiffFile("a.tif") as tiff:
        assert (tiff.asarray() == masks.reshape(stack.shape)).mean() > 0.95
        assert (tiff.imagej_metadata["unit"], tiff.imagej_metadata["spacing"]) == ("um", 1.5)
        assert tiff.pages.first.resolution == (2, 4)
    assert tifffile.imread("p.tif").shape == (2, 3, 2, *SHAPE)
    assert tifffile.imread("look.tif").shape[:2] == (2, 3)
    last = table("a.csv")[-1]
    assert (last["slice"], last["unit"]) == ("6", "um²")
    assert float(last["area"]) == int(last["pixels"]) / 8
    assert "must be a .tif" in run("segment z.tif --model model -o a.png", code=1).stderr


def test_a_geotiff_keeps_its_place_and_its_gaps():
    image, mask = scene(1)
    image[:10] = 0
    tifffile.imwrite("site.tif", image, extratags=[*GEO_TAGS, (42113, "s", 0, "0")])
    run("segment site.tif --model model -o a.tif --probabilities p.tif --csv a.csv")
    for name in ("a.tif", "p.tif"):
        with tifffile.TiffFile(name) as tiff:
            assert len(tiff.pages) == 1
            kept = [tiff.pages.first.tags[code].value for code, *_ in GEO_TAGS]
        assert kept == [*(tag[3] for tag in GEO_TAGS[:3]), GEO_TAGS[3][3].decode()]
        np.testing.assert_array_equal(np.atleast_3d(read_image(name).mask)[..., 0], image == 0)
    assert (read_image("a.tif") == 255 * mask).mean() > 0.95
    assert sum(float(row["area"]) for row in table("a.csv")) == 6 * np.count_nonzero(image)
    assert "Write a .tif" in run("segment site.tif --model model -o a.png").stderr


def test_a_pixel_size_is_kept_as_it_was_given():
    image = scene(1)[0]
    tifffile.imwrite("plain.tif", image, resolution=(50, 40), resolutionunit="centimeter")
    tifffile.imwrite("o.ome.tif", image, metadata={"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5})
    run("segment plain.tif o.ome.tif --model model -o out --probabilities p --csv a.csv")
    with tifffile.TiffFile("out/plain.tif") as tiff:
        assert (tiff.pages.first.resolution, tiff.pages.first.resolutionunit) == ((50, 40), 3)
    with tifffile.TiffFile("out/o.ome.tif") as tiff:
        assert 'PhysicalSizeX="0.25"' in tiff.ome_metadata
    sizes = {row["unit"]: float(row["area"]) / int(row["pixels"]) for row in table("a.csv")}
    assert sizes == pytest.approx({"cm²": 1 / 2000, "µm²": 1 / 8})


@pytest.mark.parametrize("side", [20, 300])
def test_a_legend_shows_each_colour_and_hides_little(side):
    colors = {1: "#ff0000", 2: "#0000ff"}
    picture = with_legend(np.full((side, side, 3), 9, np.uint8), {1: "oak", 2: "$\n"}, colors)
    assert all((picture == rgb).all(axis=2).any() for rgb in ([255, 0, 0], [0, 0, 255]))
    assert (picture[:side, :side] == 9).mean() > 0.93


def test_evaluate_scores_held_out_images_beside_all_background():
    write_scenes([1, 2, 3], "set")
    for kind, name in (("images", "part1.png"), ("masks", "part1_mask.tif")):
        save(f"set/{kind}/copy_{name}", indices(f"set/{kind}/{name}")[::-1])
    figures = json.loads(run("evaluate set --zero-is-class --json --report r.html").stdout)
    ground = 1 - np.mean([scene(seed)[1] for seed in (1, 1, 2, 3)])
    assert figures["all_background"]["iou"] == pytest.approx({"0": ground, "255": 0})
    (_, false), (missed, found) = figures["confusion"]
    assert figures["iou"]["255"] == found / (found + false + missed) > 0.8
    assert "3 folds" in figures["protocol"]
    assert len(figures["images"]) == Path("r.html").read_text("utf-8").count("<img") == 4


def test_evaluate_trains_on_the_training_part_alone():
    write_scenes([1], "set/train")
    write_scenes([2], "set/test")
    save("set/test/masks/part2_mask.tif", 255 - 255 * scene(2)[1])
    mean = run("evaluate set --zero-is-class").stdout.splitlines()[-1].split()[1]
    assert float(mean.rstrip("%")) < 5


def test_evaluate_scores_a_saved_segmenter_outside_the_training_part():
    write_scenes([1], "set/train")
    write_scenes([2], "set/test")
    run("train set -m segmenter --zero-is-class -o model")
    figures = json.loads(run("evaluate set --model model --json").stdout)
    assert [Path(row["path"]).name for row in figures["images"]] == ["part2.png"]
    assert figures["iou"]["255"] > 0.8
    save("set/test/masks/part2_mask.tif", 7 * scene(2)[1])
    assert "the model has [0, 255]" in run("evaluate set --model model", code=1).stderr


def test_marks_for_one_image_label_a_folder_of_others():
    write_scenes([1, 2])
    image, mask = scene(3)
    save("weld.png", image)
    save("painted.png", mask + 1)
    assert "--train" in run("segment images --marks painted.png -o out", code=1).stderr
    run("segment images --train weld.png --marks painted.png -o out")
    assert (indices("out/part2.png") == scene(2)[1] + 1).mean() > 0.95
