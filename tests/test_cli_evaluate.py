"""`tswt evaluate` and `tswt train` on each way of keeping labelled images."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from tswt_sklearn import TextureClassifier, load_model
from tswt_sklearn.cli import tswt
from tswt_sklearn.datasets import load_textures

TEXTURES = dict(zip(*load_textures(return_X_y=True)[::-1], strict=True))


def run(command, code=0):
    result = CliRunner().invoke(tswt, command.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_tiles(folder, name, numbers):
    """Tiles of a bundled texture, which are disjoint if their numbers differ."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number in numbers:
        top, left = 64 * np.array(divmod(number, 8))
        Image.fromarray(TEXTURES[name][top : top + 64, left : left + 64]).save(
            f"{folder}/{number}.png"
        )


def test_a_split_folder_and_its_saved_model():
    for name in ("grass", "gravel"):
        save_tiles(f"d/Train/{name}", name, range(4))
        save_tiles(f"d/test/{name}", name, range(4, 7))
    assert "Only the training part" in run("train d -o m").stderr
    model = load_model("m")
    assert (model.classes_.tolist(), len(model.embeddings_)) == (["grass", "gravel"], 8)
    assert model.rotation_invariant == TextureClassifier().rotation_invariant
    fitted, saved = (
        json.loads(run(f"evaluate {rest} --json").stdout)
        for rest in ("d -m texture", "d --model m")
    )
    assert "scored on test" in fitted["protocol"]
    rows = run("predict m d/test").stdout.splitlines()[1:]
    for figures in (fitted, saved):
        assert [
            f"{row['path']},{row['predicted']},{round(row['confidence'], 2)}"
            for row in figures["images"]
        ] == [f"{row.rpartition(',')[0]},{round(float(row.split(',')[2]), 2)}" for row in rows]
    assert "does not apply to a saved model" in run("evaluate d --model m --folds 3", 2).stderr


def test_json_keeps_its_keys_and_specimen_folders_are_groups():
    for name in ("grass", "gravel"):
        for specimen in range(3):
            save_tiles(f"d/{name}/{specimen}", name, [2 * specimen, 2 * specimen + 1])
    figures = json.loads(run("evaluate d -m paper --json").stdout)
    assert {"protocol", "notes", "n_samples", "classes", "best", "methods"} <= set(figures)
    assert {"accuracy", "per_class", "confusions"} <= set(figures["methods"]["paper"])
    assert [row["group"] for row in figures["images"]] == np.arange(6).repeat(2).tolist()
    assert "12 images in 6 specimen" in figures["notes"][0]


def test_a_sheet_of_classes_and_of_numbers():
    lines = ["Path;Label;Size;Board"]
    for name, size in (("grass", "1,5"), ("gravel", "4")):
        save_tiles(f"d/{name}", name, range(6))
        lines += [f"{name}\\{i}.png;{name};{size};{name}{i // 2}" for i in range(6)]
    Path("d/s.csv").write_text("\n".join(lines))
    assert (
        "12 images of 2 classes in 6 groups"
        in run("evaluate d/s.csv -m paper --groups board").stdout
    )
    numbers = "d/s.csv --target size --groups board"
    figures = json.loads(run(f"evaluate {numbers} --numeric --json --folds 2").stdout)
    assert figures["mean_absolute_error"] < figures["baseline"]["mean_absolute_error"] / 2
    run(f"train {numbers} --numeric -o m")
    assert load_model("m").predict(["d/gravel/0.png"]) == pytest.approx(4, abs=0.7)
    output = run(f"evaluate {numbers} --model m --report r.html").stdout
    assert all(part in output for part in ("always the mean", "the model's training images"))
    assert "overwritten" in run("train d/s.csv -o d/s.csv --force", 2).stderr


def test_images_and_masks_go_to_the_segmenter():
    mask = np.tile(np.arange(128) // 64 + 1, (96, 1)).astype(np.uint8)
    for part, top in (("train", 0), ("test", 200)):
        image = np.where(
            mask == 1, *(TEXTURES[x][top : top + 96, :128] for x in ("brick", "grass"))
        )
        for kind, pixels in (("images", image), ("masks", mask)):
            Path("d", part, kind).mkdir(parents=True)
            Image.fromarray(pixels).save(f"d/{part}/{kind}/{part}.png")
    assert "--method segmenter" in run("train d -o m", 1).stderr
    assert "Only the training part" in run("train d -m segmenter -o m").stderr
    assert load_model("m").classes_.tolist() == [1, 2]
    assert "IoU" in run("evaluate d").stdout


def test_mvtec_layout_goes_to_the_defect_detector():
    save_tiles("d/train/good", "grass", range(10))
    save_tiles("d/test/good", "grass", [10])
    save_tiles("d/test/odd", "brick", [0])
    assert "--method defects" in run("train d -o m", 1).stderr
    assert "--false-alarm-rate does not" in run("train d -o m --false-alarm-rate 0.2", 2).stderr
    assert "10 good images" in run("train d -m defects -o m --false-alarm-rate 0.2").stderr
    assert load_model("m").false_alarm_rate == 0.2
    assert "AUROC" in run("evaluate d").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="closes a POSIX pipe")
def test_the_report_is_written_though_nobody_reads_the_output():
    for name in ("grass", "gravel"):
        save_tiles(f"d/{name}", name, range(2))
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "tswt_sklearn", "evaluate", "d", "-m", "paper"]
    result = subprocess.run(
        [*command, "--report", "r.html"], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert "Confusion matrix" in Path("r.html").read_text(encoding="utf-8")
    assert b"Traceback" not in result.stderr
