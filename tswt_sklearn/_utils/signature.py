"""How a file shows that we wrote it, so that a rerun replaces it and nothing else."""

import re
import zipfile
from contextlib import suppress
from pathlib import Path

SOFTWARE = "tswt-sklearn"
HTML_SIGNATURE = f'<meta name="generator" content="{SOFTWARE}">'

_HEAD_BYTES = 4096
_SIGNED_HEADS = (
    rb"\x89PNG.*tEXtSoftware\0" + SOFTWARE.encode(),
    rb"\xff\xd8.*\xff\xfe.." + SOFTWARE.encode(),  # A JPEG's comment.
    rb"(?i)<!doctype html>.*" + HTML_SIGNATURE.encode(),
    # CSV has no metadata. Ours quotes its first heading and not its second, which other writers
    # never do, so a table that a spreadsheet has saved again is the user's.
    rb'\xef\xbb\xbf"\w+",[^"\d]',
)


def is_model(path: Path) -> bool:
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        return f"{SOFTWARE}.json" in archive.namelist()
    return False


def is_result(path: Path) -> bool:
    """Whether this is a picture, table or page that this package wrote."""
    import tifffile

    with suppress(Exception), path.open("rb") as file:  # What cannot be read is not known as ours.
        head = file.read(_HEAD_BYTES)
        file.seek(0)
        if head.startswith((b"II", b"MM")):
            return tifffile.TiffFile(file).pages.first.software == SOFTWARE
        return any(re.match(pattern, head, re.DOTALL) for pattern in _SIGNED_HEADS)
    return False
