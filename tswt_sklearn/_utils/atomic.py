"""Writing a file so that a failure leaves what was there."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

_unfinished: dict[Path, BinaryIO | None] = {}


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    with open_atomically(path) as file:
        file.write(content)


@contextmanager
def open_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` if the block ends without an error."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is not a regular file.")
    temporary = target.with_name(f".{uuid4().hex}.tmp")
    _unfinished[temporary] = None
    try:
        with temporary.open("xb") as file:
            _unfinished[temporary] = file
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
        del _unfinished[temporary]


def discard_unfinished() -> None:
    """For a process that is about to end without unwinding."""
    for temporary, file in list(_unfinished.items()):
        with suppress(OSError):
            if file and not file.closed:  # Windows deletes no open file.
                os.close(file.fileno())
            temporary.unlink()
