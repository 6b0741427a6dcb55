"""`tswt inspect`, and `tswt evaluate` on MVTec's layout."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score
from test_cli import rows, run
from test_defects import holed, quick_fits, weave  # noqa: F401

from tswt_sklearn import DefectDetector, TextureFeatures, load_model, save_model
from tswt_sklearn.datasets import find_images, read_image


@pytest.fixture(scope="module")
def fabric(tmp_path_factory):
    """Two of the holes are real, and the third is labelled on a good image, so it is missed."""
    root, images = tmp_path_factory.mktemp("fabric"), weave(19)
    mask = 255 * np.uint8(holed(images[0]) != images[0])
    for folder, pictures in {
        "train/good": images[:12],
        "test/good": images[12:16],
        "test/<hole>": [holed(images[16]), holed(images[17]), images[0]],
        "ground_truth/<hole>": [mask] * 3,
    }.items():
        (root / folder).mkdir(parents=True)
        for at, picture in enumerate(pictures):
            Image.fromarray(picture).save(
                root / folder / f"{at:03}{'_mask' * ('truth' in folder)}.png"
            )
    run("train", root, "--method", "defects", "-o", root / "m.tswt")
    return root


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_inspect_gives_the_librarys_verdicts_and_survives_a_bad_file(fabric):
    paths, model = find_images(fabric / "test"), load_model(fabric / "m.tswt")
    Path("bad.png").write_text("no picture")
    command = ["inspect", fabric / "m.tswt", fabric / "test"]
    header, *found = rows(result := run(*command, "bad.png", "--defects", "d.csv", code=1))
    assert header == ["path", "verdict", "score", "threshold", "n_defects"]
    assert "bad.png" in result.stderr
    assert [row[0] for row in found] == paths
    assert [row[1] == "good" for row in found] == (model.predict(paths) == 1).tolist()
    np.testing.assert_allclose([-float(x[2]) for x in found], model.score_samples(paths), atol=1e-3)
    table = list(csv.DictReader(Path("d.csv").read_text("utf-8-sig").splitlines()))
    expected = model.find_defects(paths)
    assert len(table) >= 2
    assert [row["path"] for row in table] == [paths[at] for at in expected["image"]]
    assert [int(row["right"]) for row in table] == expected["right"].tolist()


def test_overlays_keep_their_folders_and_destroy_nothing(fabric):
    for _ in range(2):
        run("inspect", fabric / "m.tswt", fabric / "test", "--overlay", "look", "-o", "v.csv")
    red, _, blue = read_image("look/<hole>/000.png").transpose(2, 0, 1).astype(int)
    assert red[46, 64] > blue[46, 64] + 50
    assert len(find_images("look")) == 7
    shutil.copy(image := fabric / "test/good/000.png", "mine.png")
    assert (
        "--force"
        in run("inspect", fabric / "m.tswt", image, "--overlay", "mine.png", code=2).stderr
    )
    run("inspect", fabric / "m.tswt", image, "--overlay", "mine.png", "--force")


def test_inspect_needs_a_detector(fabric):
    save_model(TextureFeatures().fit(weave(1)), "other.tswt")
    assert "--method defects" in run("inspect", "other.tswt", fabric / "test", code=1).stderr


def test_evaluate_gives_both_aurocs_and_shows_the_misses(fabric):
    figures = json.loads(run("evaluate", fabric, "--json", "--report", "r.html").stdout)
    model, paths = DefectDetector().fit(find_images(fabric / "train")), find_images(fabric / "test")
    y = np.array(["hole" in Path(path).parent.name for path in paths])
    truth = y[:, None, None] & (read_image(fabric / "ground_truth/<hole>/000_mask.png") > 0)
    assert figures["image_auroc"] == pytest.approx(roc_auc_score(y, -model.score_samples(paths)))
    by_pixel = roc_auc_score(truth.ravel(), model.defect_maps(paths).ravel())
    assert figures["pixel_auroc"] == pytest.approx(by_pixel, abs=1e-3)
    assert figures["kinds"]["<hole>"]["n_flagged"] == 2
    page = Path("r.html").read_text(encoding="utf-8")
    misses = page[page.index("Misses: 1") : page.index("False alarms: ")]
    assert "&lt;hole&gt;/002.png" in misses
    assert "<hole>" not in page


def test_evaluate_says_what_it_could_not_score(fabric):
    shutil.copytree(fabric, "copy")
    Path("copy/ground_truth/<hole>/000_mask.png").unlink()
    Image.new("L", (5, 5)).save("copy/ground_truth/<hole>/001_mask.png")
    result = run("evaluate", "copy", code=1)
    assert "001_mask.png has shape (5, 5)" in result.stderr
    assert "1 defective image(s) have no mask" in result.stdout
    assert "Left out 1 test image(s)" in result.stdout
    shutil.rmtree("copy/test")
    assert "Found no images" in run("evaluate", "copy", code=1).stderr
