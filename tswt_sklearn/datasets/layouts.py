"""What the names of folders say: parts of a split, classes, specimens, masks and defects."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

Folders = tuple[str, ...]  # From the data set's root down to an image.

GOOD = re.compile(r"good|ok|normal|(defect|fault)[\W_]?free|(no|non)[\W_]?defect\w*", re.IGNORECASE)

_PARTS = {
    "train": r"train(ing)?|trn|trainval",
    "val": r"val(id(ation|ate)?)?|dev",
    "test": r"test(ing)?|tst|eval(uation)?|hold[\W_]?out",
}
_AROUND_PART = r"(?:[a-z0-9]+[\W_]+)?(?:{})[\W_]*(?:(?:data)?set|data|split|images|imgs|\d*)"
_IMAGES = re.compile(r"(jpeg)?images?|imgs?", re.IGNORECASE)
_MASKS = re.compile(
    r"masks?|labels?|annotations?|marks|strokes|gt|ground[\W_]?truths?|segmentation(s|class)?",
    re.IGNORECASE,
)
_MASK_FILE = re.compile(rf"(.+?)[\W_]+(?:{_MASKS.pattern})", re.IGNORECASE)


def part_of(name: str) -> str | None:
    """The part, "train", "val" or "test", that a name such as ``Training_Set`` stands for."""
    for part, spellings in _PARTS.items():
        if re.fullmatch(_AROUND_PART.format(spellings), name, re.IGNORECASE):
            return part
    return None


def subfolders(folder: str | os.PathLike[str]) -> list[Path]:
    if not (root := Path(folder).expanduser()).is_dir():
        return []
    with os.scandir(root) as listing:  # Only folders and links need a look at the disk.
        found = [Path(x) for x in listing if x.is_symlink() or x.is_dir()]
    return sorted(x for x in found if not x.name.startswith((".", "__MACOSX")) and x.is_dir())


def holds_masks(folder: str | os.PathLike[str]) -> bool:
    """Whether this folder, or a part of its split, has ``images/`` beside ``masks/`` or the like.

    So has a folder in which most files are pairs such as ``a.png`` and ``a_mask.png``.
    """
    if not (inside := subfolders(folder)):
        stems = [path.stem for path in Path(folder).expanduser().glob("[!.]*")]
        masked = {match[1] for match in map(_MASK_FILE.fullmatch, stems) if match}
        return 4 * len(masked.intersection(stems)) > len(stems)
    parts = (subfolders(path) for path in inside if part_of(path.name))
    return any(
        all(any(kind.fullmatch(path.name) for path in paths) for kind in (_IMAGES, _MASKS))
        for paths in (inside, *parts)
    )


def good_folder(folder: str | os.PathLike[str]) -> Path | None:
    """The good images to train on, if this folder is in MVTec's layout."""
    inside = subfolders(folder)
    has_truth = any(_MASKS.fullmatch(path.name) for path in inside)
    for train in (path for path in inside if part_of(path.name) == "train"):
        classes = subfolders(train)
        if len(classes) == 1 and (has_truth or GOOD.fullmatch(classes[0].name)):
            return classes[0]
    return None


def check_holds_classes(folder: str | os.PathLike[str]) -> None:
    """Refuse a data set for another job, or a folder of such sets, naming the commands for it."""
    for place in (folder, *filter(subfolders, subfolders(folder))):
        if holds_masks(place):
            raise ValueError(
                f"{place} holds images and their masks, not classes. Use `tswt evaluate {place}` "
                f"to score a segmenter, and `tswt train {place} --method segmenter` to fit one."
            )
        if good_folder(place):
            raise ValueError(
                f"{place} has only good images to train on (MVTec's layout), not classes. Use "
                f"`tswt evaluate {place}` to score a defect detector, and "
                f"`tswt train {place} --method defects` to fit one."
            )


def split_off_parts(places: Sequence[Folders]) -> dict[Folders, tuple[str, Folders]] | None:
    """If these are ``part/class/`` or ``class/part/``: each one's part, and its other folders.

    Those in no part are left out. A class may be called "train", beside others that are no parts.
    """
    for depth in (0, 1):
        parts = {place: part_of(place[depth]) if len(place) > depth else None for place in places}
        named = set(parts.values())
        has_classes = any(len(place) > 1 for place in places if parts[place] == "train")
        if None not in named:
            is_split = len(named) > 1 or (depth == 0 and len({place[0] for place in places}) == 1)
        else:
            is_split = depth == 0 and has_classes and len(named) > 2
        if is_split:
            return {place: (part, _without(place, depth)) for place, part in parts.items() if part}
    return None


def _without(place: Folders, depth: int) -> Folders:
    is_doubled = depth == 0 and len(place) > 2 and place[0] == place[1]  # As unzipping leaves it.
    return place[:depth] + place[depth + 1 + is_doubled :]


def specimens(labels: Sequence[str], places: Sequence[Folders]) -> list[str]:
    """Each image's specimen, from its folders below its class's; "" if it has none.

    Folders that the whole class shares, such as one ``batch1/``, are looked through.
    """
    by_class = defaultdict(set)
    for label, place in zip(labels, places, strict=True):
        by_class[label].add(place)
    depths = {label: _n_shared(own) + 1 for label, own in by_class.items()}
    return [
        "/".join([label, *place[: depths[label]]]) if place else ""
        for label, place in zip(labels, places, strict=True)
    ]


def _n_shared(places: set[Folders]) -> int:
    levels = zip(*places, strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
