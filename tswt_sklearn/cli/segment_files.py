"""Which files `tswt segment` reads, and which it writes."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click

from .._images.map_files import TIFF_SUFFIXES
from ..datasets.pairs import match_marks, split_marks
from . import common

_LOSSLESS = (".png", *TIFF_SUFFIXES)


class Targets(NamedTuple):
    """Where an image's maps go; None for those that are not wanted."""

    labels: str | None
    overlay: str | None
    probabilities: str | None


def find_inputs(
    paths: Sequence[str], train: str | None, marks: str | None, wanted: Targets
) -> tuple[list[str], dict[str, str], list[str]]:
    """The images to label; the file of marks of each image to learn from; and all files read."""
    images = _list(paths, wanted)
    if marks is None:
        return images, {}, images
    marked, marks_files = _list([train], wanted) if train else images, _list([marks], wanted)
    inputs = [*images, *marked, *marks_files]
    if len(marked) == 1 and Path(marks).is_file():
        return images, {marked[0]: marks}, inputs
    if not _without(marked, marks_files):  # The folder of marks holds the images too.
        rest = _without(marks_files, marked)
        marked, marks_files = (marked, rest) if rest else split_marks(marked, marks)
    if not (marked := _without(marked, marks_files)) or not marks_files:
        raise click.UsageError(
            f"Cannot tell the images from the marks in {marks}. Name the marks like a_mask.png, "
            "or give them a folder of their own."
        )
    images = _without(images, marks_files) if train else marked
    try:
        return images, match_marks(marked, marks_files), inputs
    except ValueError as error:
        raise ValueError(
            f"{error} If the marks are for other images, name those with --train."
        ) from error


def name_targets(paths: Sequence[str], images: list[str], wanted: Targets) -> dict[str, Targets]:
    """Each image's outputs. Those of a folder keep its subfolders, and a TIFF stays a TIFF."""
    is_one_file = len(paths) == 1 and images == list(paths)
    if is_one_file and not any(target and _is_folder(target) for target in wanted):
        _check_suffixes(wanted)
        return {images[0]: wanted}
    for target in filter(None, wanted):
        if Path(target).is_file() or Path(target).suffix.lower() in (*_LOSSLESS, ".jpg"):
            raise click.UsageError(
                f"Each image gets a file of its own, so {target} must be a folder."
            )
    folders = [_absolute(x) for x in paths if Path(x).is_dir()]
    root = os.path.commonpath([*folders, *(_absolute(image).parent for image in images)])
    names = {image: _absolute(image).relative_to(root) for image in images}
    n_alike = Counter(str(name.with_suffix("")).casefold() for name in names.values())

    def targets_of(name: Path) -> Targets:
        stem = str(name.with_suffix(""))
        stem = stem if n_alike[stem.casefold()] == 1 else str(name)  # a.jpg beside a.png
        own = ".tif" if name.suffix.lower() in (*TIFF_SUFFIXES, ".btf", ".tf8") else ".png"
        suffixes = zip(wanted, (own, own, ".tif"), strict=True)
        return Targets(*(folder and str(Path(folder, stem + x)) for folder, x in suffixes))

    return {image: targets_of(name) for image, name in names.items()}


def check_targets(
    targets: dict[str, Targets],
    wanted: Targets,
    tables: list[str | None],
    inputs: list[str | None],
    force: bool,
    new_model: str | None = None,
) -> None:
    files = [file for each in targets.values() for file in each]
    folders = [folder for folder in wanted if folder and folder not in files]
    common.check_outputs([*files, *tables, new_model], inputs, force, folders, new_model)


def _list(paths: Sequence[str], wanted: Targets) -> list[str]:
    """The files, each once, except the maps that an earlier run has put among them."""
    outputs = {_absolute(target) for target in wanted if target}
    files: dict[Path, str] = {}
    for path in paths:
        if Path(path).is_dir() and _absolute(path) in outputs:
            raise click.UsageError(f"{path} is an input. Give the outputs a folder of their own.")
        inside = {output for output in outputs if _absolute(path) in output.parents}
        for file in common.expand_folders([path]):
            if inside.isdisjoint(_absolute(file).parents):
                files.setdefault(_absolute(file), file)
    if not files:
        raise click.UsageError(f"Found no images in {paths[0]}, except in the output folders.")
    return list(files.values())


def _without(files: list[str], others: list[str]) -> list[str]:
    excluded = set(map(_absolute, others))
    return [file for file in files if _absolute(file) not in excluded]


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)


def _is_folder(target: str) -> bool:
    return Path(target).is_dir() or target.endswith(("/", os.sep))


def _check_suffixes(wanted: Targets) -> None:
    for target, suffixes, message in zip(
        wanted,
        (_LOSSLESS, (*_LOSSLESS, ".jpg", ".jpeg"), TIFF_SUFFIXES),
        (
            "The label image must be a .png or a .tif, which keep exact values.",
            "The overlay must be a .png, a .tif or a .jpg.",
            "The probabilities must be a .tif.",
        ),
        strict=True,
    ):
        if target and Path(target).suffix.lower() not in suffixes:
            raise click.UsageError(message)
