"""Rows as CSV in which text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any


def csv_line(row: Iterable[Any]) -> str:
    """One row, with no line ending."""
    line = io.StringIO()
    csv.writer(line).writerow(map(_as_text, row))  # With CRLF it quotes both kinds of newline.
    return line.getvalue().removesuffix("\r\n")


def csv_file(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> bytes:
    """A signed file, with the byte-order mark without which Excel misreads UTF-8.

    The header starts with two plain words, such as "path" and "label": see `signature`.
    """
    lines = [f'"{header[0]}",{csv_line(header[1:])}', *map(csv_line, rows), ""]
    return "\r\n".join(lines).encode("utf-8-sig", errors="backslashreplace")


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell
