"""What the names of folders say: parts of a split, classes, specimens, masks and defects."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from .._images import IMAGE_SUFFIXES
from ._words import FILLERS, IMAGE_WORDS, MASK_WORDS, words_of

Folders = tuple[str, ...]  # From the data set's root down to an image.

GOOD = re.compile(r"good|ok|normal|(defect|fault)[\W_]?free|(no|non)[\W_]?defect\w*", re.IGNORECASE)

_PARTS = {
    "train": r"train(ing)?|trn|train ?val",
    "val": r"val(id(ation|ate)?)?|dev",
    "test": r"test(ing)?|tst|eval(uation)?|hold ?out",
}
# Before a part's word may stand a data set's name, and after it words that say nothing more.
_AROUND_PART = r"(?:.+ )?(?:{})(?: ?(?:data|set|split|dir|folder|images?|imgs?)| \d+| \w)*"
_NEUTRAL_WORDS = (FILLERS - MASK_WORDS - IMAGE_WORDS) | {"data", "dir", "class", "tr", "ts"}
_MASK_FILE = re.compile(
    r"(.+?)[\W_]+(?:ground[\W_])?(?:{})s?".format("|".join(MASK_WORDS)), re.IGNORECASE
)


@lru_cache(256)
def part_of(name: str) -> str | None:
    """The part, "train", "val" or "test", that a name such as ``Training_Set`` stands for."""
    spaced = " ".join(words_of(name))
    for part, spellings in _PARTS.items():
        if re.fullmatch(_AROUND_PART.format(spellings), spaced):
            return part
    return None


def part_below(folder: str | os.PathLike[str], file: str) -> str | None:
    """The part that a file of this data set lies in."""
    between = Path(file).relative_to(Path(folder).expanduser()).parent.parts
    return next(filter(None, map(part_of, between)), None)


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
    # Among many other folders, "frame" and "label" are the names of classes.
    return any(
        {"images", "masks"} <= set(contents) and 2 * contents.count(None) <= len(contents) + 1
        for contents in (list(map(_content, paths)) for paths in (inside, *parts))
    )


def _content(folder: Path) -> str | None:
    """What a folder holds, "images" or "masks", if its name says that and nothing else."""
    words = {word for word in words_of(folder.name) if not word.isdecimal()}
    telling = {word for word in words - _NEUTRAL_WORDS if not part_of(word)}
    if not telling:  # As train/ is beside train_labels/, unless it holds classes.
        return "images" if words and not subfolders(folder) else None
    if telling <= MASK_WORDS:  # Or else they are boxes, in XML or text.
        has_images = any(path.suffix.lower() in IMAGE_SUFFIXES for path in folder.rglob("*"))
        return "masks" if has_images else None
    return "images" if telling <= IMAGE_WORDS else None


def good_folder(folder: str | os.PathLike[str]) -> Path | None:
    """The good images to train on, if this folder is in MVTec's layout."""
    inside = subfolders(folder)
    has_truth = any(_content(path) == "masks" for path in inside if not part_of(path.name))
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
            rests = {place: _without(place, depth) for place, part in parts.items() if part}
            start = int(_is_wrapper(list(rests.values()), is_above_parts=depth == 1))
            return {place: (parts[place] or "", rest[start:]) for place, rest in rests.items()}
    return None


def _without(place: Folders, depth: int) -> Folders:
    is_doubled = depth == 0 and len(place) > 2 and place[0] == place[1]  # As unzipping leaves it.
    return place[:depth] + place[depth + 1 + is_doubled :]


def _is_wrapper(places: list[Folders], is_above_parts: bool) -> bool:
    """Whether the one apparent class only holds the true ones: data/train/oak, train/images/oak."""
    if min(map(len, places)) < 2 or len({place[0] for place in places}) > 1:
        return False
    return is_above_parts or IMAGE_WORDS.issuperset(words_of(places[0][0]))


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
