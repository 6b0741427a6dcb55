"""The code in the README and the manual runs among the sample images, and the manual is whole."""

import json
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from click.testing import CliRunner

import tswt_sklearn
from tswt_sklearn import datasets, evaluation, plot
from tswt_sklearn.cli import tswt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(path):
    return (ROOT / path).read_text(encoding="utf-8")


def blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


def run(command):
    result = CliRunner().invoke(tswt, shlex.split(command, comments=True))
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def among_samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", "."])
    runpy.run_path(str(ROOT / "examples" / "make_sample_images.py"), run_name="__main__")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_the_code_on_a_page_runs(page, among_samples):
    namespace = {"__name__": "__main__"}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        for command in re.findall(r"(?:^|&& )tswt ([^&\n]*)", code, re.MULTILINE):
            run(command)
    plt.close("all")


def test_the_sample_images_replace_nothing(among_samples):
    Path("mosaic.png").write_text("mine")
    with pytest.raises(SystemExit, match="not empty"):
        runpy.run_path(str(ROOT / "examples" / "make_sample_images.py"), run_name="__main__")
    assert Path("mosaic.png").read_text() == "mine"


def test_the_reference_lists_every_public_name():
    public = {name for name in tswt_sklearn.__all__ if callable(getattr(tswt_sklearn, name))}
    for module in (datasets, evaluation, plot):
        public |= {f"{module.__name__.partition('.')[2]}.{name}" for name in module.__all__}
    assert public <= set(text_of("docs/api.rst").split())


@pytest.mark.parametrize("name", tswt.commands)
def test_the_command_line_page_has_the_options_of_each_command(name):
    sections = text_of("docs/command-line.md").split("\n## ")
    (section,) = (text for text in sections if name in text.partition("\n")[0].lower().split())
    listed = set(re.findall(r"--[a-z-]+", " ".join(re.findall(r"^\| (`.*?) \|", section, re.M))))
    options = {each for param in tswt.commands[name].params for each in param.opts if "--" in each}
    assert options - {"--force", "--jobs"} <= listed


def test_the_readme_links_to_every_page_and_only_to_files_that_exist():
    targets = {ROOT / target for target in re.findall(r"\]\(([^#)]+)", text_of("README.md"))}
    assert [target for target in targets if not target.exists()] == []
    assert set(PAGES) - targets == {ROOT / "README.md", ROOT / "docs" / "index.md"}


def test_no_notebook_is_saved_with_a_warning():
    for path in (ROOT / "examples").glob("*.ipynb"):
        outputs = [
            out for cell in json.loads(text_of(path))["cells"] for out in cell.get("outputs", [])
        ]
        assert "stderr" not in {output.get("name") for output in outputs}, path.name


def test_the_data_sets_load_in_a_notebook_without_a_warning():
    code = (
        "import sys; from unittest.mock import Mock\n"
        "from tswt_sklearn import datasets\n"
        "sys.modules.update({'ipykernel.zmqshell': Mock(), 'IPython': Mock()})\n"
        "sys.modules.update({'ipywidgets': None, 'IPython.html.widgets': None})\n"
        "datasets.load_textures()"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
