"""Which file holds which image's marks, by their names."""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from ._words import FILLERS, IMAGE_WORDS, MASK_WORDS, STROKE_WORDS, words_of
from .folders import find_images


def find_pairs(folder: str | os.PathLike[str]) -> dict[str, str]:
    """Each image's mask, in a folder that holds both."""
    images, marks = split_marks(find_images(folder), str(Path(folder).expanduser()))
    if not images or not marks:
        raise ValueError(
            f"Expected images/ beside masks/, or a.png beside a_mask.png, in {folder}."
        )
    return match_marks(images, marks)


def match_marks(images: Sequence[str], marks: Sequence[str]) -> dict[str, str]:
    """Each marked image's file of marks. Those that fit no single image are left out, and named.

    Equal names match first. Then letter case, separators, leading zeros and words such as "mask"
    are passed over, and at last any word that all names of one side have, and none of the other.
    Among equal names, the folders decide.
    """
    stems = [[Path(path).stem for path in paths] for paths in (images, marks)]
    loose = [[_key(stem) for stem in side] for side in stems]
    bare = [[_key(stem) for stem in _without_shared(*sides)] for sides in (stems, stems[::-1])]
    folders = {path: _folder_keys(path) for path in (*images, *marks)}
    known = set().union(*(folders[image] for image in images))

    pairs: dict[str, str] = {}
    for image_keys, mark_keys in (stems, loose, bare):
        used = set(pairs.values())
        named, placed, claims = defaultdict(list), defaultdict(list), defaultdict(list)
        for key, image in zip(image_keys, images, strict=True):
            named[key].append(image)
            placed[key, folders[image]].append(image)
        for key, mark in zip(mark_keys, marks, strict=True):
            place = folders[mark] & known
            fitting = placed[key, place] or [x for x in named[key] if place <= folders[x]]
            if len(fitting) == 1 and mark not in used and fitting[0] not in pairs:
                claims[fitting[0]].append(mark)
        pairs |= {image: claim[0] for image, claim in claims.items() if len(claim) == 1}

    left = sorted(set(marks) - set(pairs.values()))
    if not pairs:
        raise ValueError(
            f"No marks match exactly one image by name: the names are like {marks[0]} and "
            f"{images[0]}. Give each image one file, such as a.png or a_mask.png for a.jpg."
        )
    if left:
        warnings.warn(
            f"Left out {len(left)} file(s) of marks that match no image by name, or several, or "
            f"share one: {', '.join(left[:5])}{', ...' * (len(left) > 5)}",
            stacklevel=2,
        )
    return {image: pairs[image] for image in images if image in pairs}


def split_marks(paths: Sequence[str], folder: str) -> tuple[list[str], list[str]]:
    """The images and the marks in one folder, by words such as "mask" in their paths below it.

    Where there are both strokes and full masks, the strokes are left out.
    """
    roles = {path: _role(Path(os.path.relpath(path, folder))) for path in paths}
    masks = [path for path, role in roles.items() if role - STROKE_WORDS]
    strokes = [path for path, role in roles.items() if role]
    return [path for path, role in roles.items() if not role], masks or strokes


def _role(path: Path) -> set[str]:
    """The words for marks in the file's name, or in the nearest folder that says what it is."""
    for part in reversed(path.parts):
        words = set(words_of(part))
        if words & MASK_WORDS or (words & IMAGE_WORDS and part != path.name):
            return words & MASK_WORDS
    return set()


@lru_cache(256)
def _key(name: str) -> str:
    words = (word for word in words_of(name) if word not in FILLERS)
    return "".join(f"<{int(word)}>" if word.isdecimal() else word for word in words)


def _folder_keys(path: str) -> frozenset[str]:
    parts = Path(os.path.abspath(path)).parent.parts  # noqa: PTH100 (a link keeps its own name)
    return frozenset(map(_key, parts)) - {""}


def _without_shared(stems: list[str], others: list[str]) -> list[str]:
    """Without what marks a side as a whole, such as "manual1" in 21_manual1 and 22_manual1."""
    own, theirs = ([re.split(r"[\W_]+", x.casefold()) for x in side] for side in (stems, others))
    shared = set.intersection(*map(set, own)) - set().union(*theirs) if len(set(stems)) > 1 else ()
    return ["_".join(x for x in parts if x not in shared or x.isdecimal()) for parts in own]
