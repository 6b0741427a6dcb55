import csv
import io
import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from tswt_sklearn import TextureClassifier, TextureFeatures, WaveletPacketEnergy, load_model
from tswt_sklearn.cli import tswt
from tswt_sklearn.datasets import find_images, load_textures, make_mosaic, read_image


def run(*arguments, code=0):
    result = CliRunner().invoke(tswt, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def rows(result):
    return list(csv.reader(io.StringIO(result.stdout)))


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model_file(tmp_path_factory, photo_folder):
    run("train", photo_folder, "-o", path := tmp_path_factory.mktemp("model") / "m.tswt")
    return path


def test_help_has_examples_and_imports_nothing_heavy():
    for command in tswt.commands:
        assert f"  tswt {command}" in run(command, "--help").stdout
    command = [sys.executable, "-X", "importtime", "-m", "tswt_sklearn", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert {"click", "sklearn", "numba", "numpy"} & set(imports.split()) == {"click"}


def test_demo():
    output = run("demo").stdout
    assert all(part in output for part in ("Table 1", "Table 2", "TextureClassifier"))
    assert max(map(len, output.splitlines())) <= 88


def test_reproduce(photo_folder):
    assert "Chang and Kuo" in run("reproduce", photo_folder / "grass", "--size", 24).stdout


def test_evaluate(photo_folder, tmp_path):
    figures = json.loads(run("evaluate", photo_folder, "--json", "--report", "page.html").stdout)
    assert figures["classes"] == {"brick": 8, "grass": 8, "gravel": 8}
    assert figures["methods"]["texture"]["accuracy"] > 0.9
    assert "Confusion matrix" in (tmp_path / "page.html").read_text(encoding="utf-8")
    tables = run("evaluate", photo_folder, "-m", "paper").stdout
    assert f"{figures['methods']['paper']['accuracy']:.1%}" in tables


def test_train_saves_a_texture_classifier_by_default(model_file):
    assert isinstance(load_model(model_file), TextureClassifier)


def test_one_bad_file_costs_no_other_result(model_file, photo_folder, tmp_path):
    (tmp_path / "empty.png").touch()
    good = find_images(photo_folder)
    result = run("predict", model_file, *good[:5], "empty.png", *good[5:], "gone.png", code=1)
    header, *table = rows(result)
    assert header == ["path", "label", "confidence"]
    assert [row[0] for row in table] == good
    assert all(
        label in path and 1 / 3 < float(confidence) <= 1 for path, label, confidence in table
    )
    assert all(part in result.stderr for part in ("empty.png", "gone.png", "2 of 26"))


def test_names_stay_text_in_csv(photo_folder, tmp_path):
    for old, new in [("brick", "=1+1"), ("grass", 'a,"b"')]:
        shutil.copytree(photo_folder / old, tmp_path / "photos" / new)
    shutil.copy(photo_folder / "brick" / "00.png", "=x.png")
    shutil.copy(photo_folder / "grass" / "20.png", 'é,".png')
    run("train", "photos", "-o", "m", "-m", "best-basis")
    table = [row[:2] for row in rows(run("predict", "m", "=x.png", 'é,".png'))[1:]]
    assert table == [["'=x.png", "'=1+1"], ['é,".png', 'a,"b"']]


@pytest.mark.parametrize(
    ("options", "transformer"),
    [
        (["--depth", 2], WaveletPacketEnergy(depth=2)),
        (["--color", "separate"], WaveletPacketEnergy(color="separate")),
        (["--kind", "texture"], TextureFeatures()),
    ],
)
def test_features_are_those_of_the_library(photo_folder, patches, options, transformer):
    Image.fromarray(patches[0][:3].transpose(1, 2, 0)).save("colour.png")
    header, *table = rows(run("features", photo_folder, "colour.png", *options))
    expected = transformer.fit_transform([*find_images(photo_folder), "colour.png"])
    assert header[1:] == list(transformer.get_feature_names_out())
    np.testing.assert_array_equal(np.array([row[1:] for row in table], float), expected)


def test_a_failed_training_leaves_the_old_model(photo_folder, tmp_path):
    shutil.copytree(photo_folder, "photos")
    (tmp_path / "photos" / "grass" / "cut.png").touch()
    (tmp_path / "m").write_text("old")
    assert "cut.png" in run("train", "photos", "-o", "m", "--force", code=1).stderr
    assert "overwritten" in run("train", "photos", "-o", "photos/brick/00.png", code=2).stderr
    assert (tmp_path / "m").read_text() == "old"


def test_mistakes_get_a_message(photo_folder, model_file):
    image = photo_folder / "brick" / "00.png"
    for code, message, *arguments in [
        (2, "does not exist", "evaluate", "nowhere"),
        (1, "no images", "evaluate", "."),
        (2, "does not exist", "train", photo_folder, "-o", "nowhere/m"),
        (1, "not a tswt-sklearn model", "predict", image, image),
        (1, "wavelet must be", "features", image, "--wavelet", "db0"),
        (2, "either --marks or --model", "segment", image, "-o", "out.png"),
        (2, "exact values", "segment", image, "--marks", image, "-o", "out.jpg"),
        (2, "overwritten", "segment", image, "--marks", image, "-o", image),
        (1, "no segmenter", "segment", image, "--model", model_file, "-o", "out.png"),
    ]:
        assert message in run(*arguments, code=code).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_gives_no_traceback(photo_folder):
    command = [sys.executable, "-m", "tswt_sklearn", "features", *[photo_folder] * 100]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()  # It cannot finish: nobody reads the rest of its output.
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    assert (process.returncode, errors.split()[-1]) == (130, b"Interrupted.")
    assert b"Traceback" not in errors


def test_segment_from_strokes_and_from_saved_models(photo_folder):
    mosaic = make_mosaic(load_textures().data, shape=(256, 256), random_state=0)
    Image.fromarray(mosaic.image).save("image.png")
    palette = np.uint8([[0, 0, 0], [0, 0, 255], [0, 255, 0], [255, 0, 0]])
    Image.fromarray(palette[mosaic.marks]).save("marks.png")
    extras = ["--overlay", "look.png", "--save-model", "marked"]
    output = run("segment", "image.png", "--marks", "marks.png", "-o", "a.png", *extras).stdout
    labels = np.array(Image.open("a.png"))
    assert (labels == mosaic.labels).mean() > 0.85
    assert output.splitlines()[2].split() == ["1", "#0000ff", f"{(labels == 1).mean():.1%}"]
    assert read_image("look.png").shape == (256, 256, 3)

    run("segment", "image.png", "--model", "marked", "-o", "b.tif")
    np.testing.assert_array_equal(read_image("b.tif"), labels)
    run("train", photo_folder, "-m", "segmenter", "-o", "trained")
    assert "gravel" in run("segment", "image.png", "--model", "trained", "-o", "c.png").stdout
    assert (np.array(Image.open("c.png")) == mosaic.labels).mean() > 0.8
    assert "tswt segment" in run("predict", "trained", "image.png", code=1).stderr
