"""The code in the README and the manual runs, in a folder that has the files that it names."""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from click.testing import CliRunner
from PIL import Image

import tswt_sklearn
from tswt_sklearn import datasets, plot
from tswt_sklearn.cli import tswt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    pattern = r"^```(python|sh)\n(.*?)^```"
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_the_code_on_a_page_runs(page, photo_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(photo_folder, "photos")
    mosaic = datasets.make_mosaic(datasets.load_textures().data, shape=(160, 160), random_state=0)
    Image.fromarray(mosaic.image).save("weld.png")
    Image.fromarray(mosaic.marks.astype("uint8")).save("strokes.png")
    namespace = {"__name__": "__main__"}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        for command in re.findall(r"^tswt (.*)", code, re.MULTILINE):
            result = CliRunner().invoke(tswt, shlex.split(command, comments=True))
            assert result.exit_code == 0, result.output
    plt.close("all")


def test_the_reference_lists_every_public_name():
    listed = set((ROOT / "docs" / "api.rst").read_text().split())
    public = {name for name in tswt_sklearn.__all__ if callable(getattr(tswt_sklearn, name))}
    public |= {f"datasets.{name}" for name in datasets.__all__}
    assert {*public, *(f"plot.{name}" for name in plot.__all__)} <= listed
