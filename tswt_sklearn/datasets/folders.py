"""Image files in folders, or listed in a sheet."""

import os
import warnings
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from .._images import IMAGE_SUFFIXES
from ._bunch import labelled
from .columns import Listing, as_numbers, list_sheet, one_spelling
from .layouts import (
    GOOD,
    check_holds_classes,
    good_folder,
    specimens,
    split_off_parts,
    subfolders,
)
from .sheets import is_sheet, read_sheet


def find_images(folder: str | os.PathLike[str]) -> list[str]:
    """The paths of the image files in a folder and below it, in one fixed order.

    Hidden files and folders, and files without an image's suffix, are passed over. For a CSV or
    Excel sheet, they are the paths that it lists, in its order.
    """
    if is_sheet(folder):
        return read_sheet(folder).paths
    return [path for path, _ in _walk(os.fspath(Path(folder).expanduser()), ())]


def _walk(folder: str, ancestors: tuple[Path, ...]) -> Iterator[tuple[str, bool]]:
    """Each image's path, and whether it is a link that leads nowhere."""
    real = Path(folder).resolve()
    if real in ancestors:  # A link back up the tree.
        return
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=attrgetter("name"))
    for entry in entries:
        if (name := entry.name).startswith("."):
            continue
        is_broken = entry.is_symlink() and not Path(entry).exists()
        if not is_broken and entry.is_dir():
            yield from _walk(entry.path, (*ancestors, real))
        elif name[name.rfind(".") :].lower() in IMAGE_SUFFIXES:
            yield entry.path, is_broken


def load_folder(
    folder: str | os.PathLike[str],
    *,
    return_X_y: bool = False,
    target: str | None = None,
    groups: str | None = None,
    numeric: bool = False,
) -> Any:
    """List labelled images: a folder with one subfolder a class, or a sheet. No image is read yet.

    The classes may lie inside ``train/``, ``val/`` and ``test/``, and a class's images in one
    subfolder a specimen. In a folder with images and no subfolders, each file is a class of its
    own, named after it. Images beside their masks, and MVTec's layout, are refused.

    Parameters
    ----------
    folder : str or path-like
        A folder, or a CSV or Excel sheet with a column of paths that start at the sheet's folder.
    return_X_y : bool, default=False
        Return ``(data, target)``.
    target, groups : str, optional
        The headings of a sheet's labels and groups, where these are not usual ones such as
        ``label`` and ``specimen``.
    numeric : bool, default=False
        Read the labels as numbers, for `TextureRegressor`.

    Returns
    -------
    Bunch
        ``data`` holds the paths, which every image estimator takes as `X`; ``target`` each image's
        label; ``target_names`` the sorted labels; ``groups`` each image's specimen, or its own path
        if it has none; ``parts`` each image's "train", "val" or "test", or None if there is no such
        split; and ``notes`` sentences on how a sheet was read.
    """
    if from_sheet := Path(folder).expanduser().is_file():
        listing = list_sheet(read_sheet(folder), target, groups)
    elif target or groups:
        raise ValueError(f"{folder} is no sheet, so it has no column {target or groups!r}.")
    else:
        listing = _list_folder(folder)
    labels: list[Any] = listing.labels
    if numeric:
        labels = as_numbers(labels, listing.place)
    elif from_sheet or listing.parts:
        spellings = one_spelling(labels)
        if changed := [f"{old!r} as {new!r}" for old, new in spellings.items() if old != new]:
            warnings.warn(f"Read the label {', '.join(changed)}.", stacklevel=2)
        labels = [spellings[label] for label in labels]
    found = labelled(np.array(listing.paths, object), labels, return_X_y)
    if not return_X_y:
        pairs = zip(listing.groups, listing.paths, strict=True)
        found.groups = np.array([group or path for group, path in pairs], object)
        found.parts = np.array(listing.parts) if listing.parts else None
        found.notes = listing.notes
    return found


def find_good_images(folder: str | os.PathLike[str], target: str | None = None) -> list[str]:
    """What a defect detector may learn from: never an image that may be labelled as defective."""
    if Path(folder).is_file():
        if not (sheet := read_sheet(folder)).columns:
            return sheet.paths
    elif good := good_folder(folder):
        return _some_images(good)
    elif not any(map(find_images, subfolders(folder))):
        return _some_images(folder)
    found = load_folder(folder, target=target)
    names = found.target_names
    good_names = names if len(names) == 1 else list(filter(GOOD.fullmatch, names))
    if not len(good_names):
        raise ValueError(
            f"Cannot tell which images of {folder} are free of defects: none of its classes, such "
            f'as {names[0]} and {names[1]}, is called "good". Pass a folder with good images '
            "directly in it, or a sheet with only their paths."
        )
    is_training = found.parts is None or found.parts == "train"
    return found.data[np.isin(found.target, good_names) & is_training].tolist()


def _some_images(folder: str | os.PathLike[str]) -> list[str]:
    found = dict(_walk(os.fspath(Path(folder).expanduser()), ()))
    if broken := [path for path, is_broken in found.items() if is_broken]:
        _warn(f"Left out {len(broken)} link(s) that lead to no file, such as {broken[0]}.")
    if len(broken) == len(found):
        raise ValueError(
            f"Found no images in {folder}. Expected one subfolder a class, with files that end in "
            f"{', '.join(sorted(IMAGE_SUFFIXES))}."
        )
    return [path for path, is_broken in found.items() if not is_broken]


def _list_folder(folder: str | os.PathLike[str]) -> Listing:
    root = Path(folder).expanduser()
    check_holds_classes(folder)
    paths = _some_images(folder)
    start = len(os.fspath(root)) + len(os.sep)
    places = {path: tuple(path[start:].split(os.sep)[:-1]) for path in paths}  # noqa: PTH206
    if not any(places.values()):
        if sheets := sorted(path for path in root.glob("[!.~]*") if is_sheet(path)):
            _warn(f"Each file is a class of its own. If {sheets[0]} has the labels, pass that.")
        stems = [Path(path).stem for path in paths]
        return Listing(paths, stems, [""] * len(paths), None, paths.__getitem__, [])
    used = {place[0] for place in places.values() if place}
    empty = [path.name for path in subfolders(root) if path.name not in used]
    if names := ", ".join(name for name in empty if not name.startswith("_")):
        _warn(f"Left out subfolders with no images: {names}.")

    split = split_off_parts(list(set(places.values()) - {()}))
    below = {
        path: place if split is None else split.get(place, ("", ()))[1]
        for path, place in places.items()
    }
    loose = [path for path in paths if not below[path]]
    if len(loose) == len(paths):
        raise ValueError(
            f"{folder} is split into {', '.join(sorted(used))}, and these have no subfolder for "
            "each class. If a sheet has the labels, pass that."
        )
    if loose:
        where = "class's subfolder" + " of a training, validation or test part" * bool(split)
        _warn(f"Left out {len(loose)} image(s) that are in no {where}, such as {loose[0]}.")
    paths = [path for path in paths if below[path]]
    labels = [below[path][0] for path in paths]
    groups = specimens(labels, [below[path][1:] for path in paths])
    parts = [split[places[path]][0] for path in paths] if split else None
    return Listing(paths, labels, groups, parts, paths.__getitem__, [])


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)
