"""The words by which names of files and folders say what they hold."""

import re
import unicodedata

from .._images import IMAGE_SUFFIXES

STROKE_WORDS = {"mark", "scribble", "stroke"}
MASK_WORDS = STROKE_WORDS | {
    *("mask", "msk", "label", "lbl", "gt", "groundtruth", "truth"),
    *("ann", "annot", "annotation", "seg", "segmentation"),
}
IMAGE_WORDS = {"image", "img", "photo", "frame", "input", "raw", "orig", "original"}
# What tells an image's name from its mask's, and so is passed over when they are matched.
FILLERS = MASK_WORDS | IMAGE_WORDS | {"ground", "ome", *(suffix[1:] for suffix in IMAGE_SUFFIXES)}

_WORD = re.compile(r"\d+|[A-Z]+(?![^\W\d_A-Z])|[^\W\d_][^\W\d_A-Z]*")  # Also splits camelCase.


def words_of(name: str) -> list[str]:
    """In lower case, and with the fillers in the singular."""
    words = [word.casefold() for word in _WORD.findall(unicodedata.normalize("NFC", name))]
    return [word[:-1] if word.endswith("s") and word[:-1] in FILLERS else word for word in words]
