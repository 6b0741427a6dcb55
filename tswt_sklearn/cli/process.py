"""Setting up the process in which a command runs."""

import glob
import io
import os
import signal
import sys
from typing import Any

import click

from .._utils.atomic import discard_unfinished


def run(command: click.Command) -> None:
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    if isinstance(sys.stdout, io.TextIOWrapper):  # File names go out as they are, in any locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    arguments = expand_wildcards(sys.argv[1:]) if os.name == "nt" else sys.argv[1:]
    command(arguments, prog_name="tswt")


def expand_wildcards(arguments: list[str]) -> list[str]:
    """What Windows' shells leave undone. Click would take `scan[1].png` for a pattern too."""
    expanded = []
    for argument in map(os.path.expanduser, arguments):
        matches = glob.glob(argument.replace("[", "[[]"), recursive=True)  # noqa: PTH207
        expanded += sorted(matches) or [argument]
    return expanded


def _interrupt(number: int, _frame: Any) -> None:
    # A KeyboardInterrupt would be swallowed, or shown as a traceback, inside an import or LLVM.
    try:
        discard_unfinished()
        os.write(2, b"\nInterrupted.\n")
    finally:
        os._exit(128 + number)
