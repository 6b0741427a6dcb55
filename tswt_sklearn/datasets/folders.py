"""Image files in folders."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .._images import IMAGE_SUFFIXES
from ._bunch import labelled


def find_images(folder: str | os.PathLike[str]) -> list[str]:
    """The paths of the image files in a folder and below it, in one fixed order.

    Hidden files and folders, and files without an image's suffix, are passed over.
    """
    return list(_walk(os.fspath(Path(folder).expanduser()), ()))


def _walk(folder: str, ancestors: tuple[Path, ...]) -> Iterator[str]:
    real = Path(folder).resolve()
    if real in ancestors:  # A link back up the tree.
        return
    with os.scandir(folder) as listing:
        entries = sorted((entry.name, entry.is_dir()) for entry in listing)
    for name, is_folder in entries:
        if name.startswith("."):
            continue
        if is_folder:
            yield from _walk(f"{folder}{os.sep}{name}", (*ancestors, real))
        elif name[name.rfind(".") :].lower() in IMAGE_SUFFIXES:
            yield f"{folder}{os.sep}{name}"


def load_folder(folder: str | os.PathLike[str], *, return_X_y: bool = False) -> Any:
    """List a folder of images, one subfolder a class. No image is read yet.

    A class's images may lie in further subfolders. In a folder with images and no such subfolders,
    each file is a class of its own, named after it.

    Parameters
    ----------
    folder : str or path-like
    return_X_y : bool, default=False
        Return ``(data, target)``.

    Returns
    -------
    Bunch
        ``data`` holds the paths, which every image estimator takes as `X`; ``target`` each image's
        class name; and ``target_names`` the sorted names.
    """
    paths = find_images(folder)
    if not paths:
        raise ValueError(
            f"Found no images in {folder}. Expected one subfolder a class, with files that end in "
            f"{', '.join(sorted(IMAGE_SUFFIXES))}."
        )
    root = Path(folder).expanduser()
    start = len(os.fspath(root)) + len(os.sep)
    loose = [path for path in paths if os.sep not in path[start:]]
    if len(loose) == len(paths):
        return labelled(np.array(paths, object), [Path(path).stem for path in paths], return_X_y)
    if loose:
        warnings.warn(
            f"Left out {len(loose)} image(s) that are in no class's subfolder, such as {loose[0]}.",
            stacklevel=2,
        )
    paths = [path for path in paths if os.sep in path[start:]]
    labels = [path[start:].partition(os.sep)[0] for path in paths]
    subfolders = {path.name for path in root.glob("[!._]*") if path.is_dir()}
    if empty := ", ".join(sorted(subfolders - set(labels))):
        warnings.warn(f"Left out subfolders with no images: {empty}.", stacklevel=2)
    return labelled(np.array(paths, object), labels, return_X_y)
