"""What an output may replace, and how a table reaches a spreadsheet."""

import csv
import io
import os
import zipfile
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tswt_sklearn._utils.pictures import encode
from tswt_sklearn._utils.signature import HTML_SIGNATURE
from tswt_sklearn.cli.common import check_outputs, write_csv, write_table

PICTURE = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_needs_force(name):
    with pytest.raises(click.UsageError, match="--force"):
        check_outputs([name], [], force=False)
    check_outputs([name], [], force=True)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_our_pictures_are_replaced_and_photographs_are_not(suffix):
    Path("ours").write_bytes(encode(PICTURE, suffix))
    check_outputs(["ours"], [], force=False)
    Image.fromarray(PICTURE).save(f"photo{suffix}")
    assert_needs_force(f"photo{suffix}")


@pytest.mark.parametrize("version", [1, 2])
def test_only_a_model_replaces_a_model(version):
    model = str(Path(__file__).parent / f"saved_models/format-{version}/pyramid.tswt")
    check_outputs([model], [], new_model=model)
    assert_needs_force(model)


def test_our_pages_and_tables_and_empty_files_are_replaced():
    Path("page").write_text(f"<!doctype html>\n<html>{HTML_SIGNATURE}")
    write_table(["path", "label"], [["a", "b"]], "table")
    Path("empty").touch()
    check_outputs(["page", "table", "empty", "new", None], ["missing", None])


@pytest.mark.parametrize(
    "content",
    [
        "pip install tswt-sklearn",
        "<!doctype html><p>Made with tswt-sklearn",
        "\ufeffpath,label,confidence\r\n",  # Ours, after Excel has saved it.
        '\ufeff"path","label"\r\n',
        "II*\0 is no TIFF",
        "PK is no archive",
    ],
)
def test_look_alikes_are_not_ours(content):
    Path("file").write_bytes(content.encode())
    assert_needs_force("file")


def test_an_archive_of_our_pictures_is_not_ours():
    with zipfile.ZipFile("results.zip", "w") as archive:
        archive.writestr("look.png", encode(PICTURE, ".png"))
    assert_needs_force("results.zip")


def test_force_replaces_no_input():
    Path("photo").write_text("precious")
    os.link("photo", "alias")
    with pytest.raises(click.UsageError, match="photo is an input"):
        check_outputs(["alias"], ["photo"], force=True)


def test_names_survive_in_a_file_for_excel_and_stdout_has_no_mark(capsys):
    names = ["Größe 木.png", 'a,"b"\n.png', "=1+1.png"]
    expected = [["path", "n"], [names[0], "-1"], [names[1], "-1"], ["'=1+1.png", "-1"]]
    for output in ("table.csv", None):
        write_csv(["n"], lambda group: [[-1]] * len(group), names, output)
    content = Path("table.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    assert list(csv.reader(io.StringIO(content.decode("utf-8-sig")))) == expected
    assert list(pd.read_csv("table.csv")) == ["path", "n"]
    assert list(csv.reader(io.StringIO(capsys.readouterr().out))) == expected
