"""A CSV or Excel sheet that lists images: its rows, its columns, and the files that it names."""

import csv
import io
import os
import re
import unicodedata
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from .._images import IMAGE_SUFFIXES

MAX_BYTES = 1 << 28

_TEXT_SUFFIXES = (".csv", ".tsv")
_BOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PATH_HEADING = re.compile(r"(image|img|photo|picture)?(file)?(path|name)?s?")


class Sheet(NamedTuple):
    """The rows that name an image. All cells are text."""

    file: Path
    row_numbers: list[int]
    paths: list[str]
    columns: dict[str, list[str]]  # The others, by heading; "column 2" and so on if there is none.

    def place(self, index: int) -> str:
        return f"{self.file}, row {self.row_numbers[index]}"


def is_sheet(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in _TEXT_SUFFIXES + _BOOK_SUFFIXES and not Path(path).is_dir()


def fold(name: str) -> str:
    """What is left of a name without letter case, the form of its characters, or a final period."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(". ")


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", fold(heading))


def read_sheet(path: str | os.PathLike[str]) -> Sheet:
    """Find the table in a sheet: its paths by their suffixes, and its headings just above them."""
    file = Path(path).expanduser()
    rows = _rows_with_images(file)
    width = max(map(len, rows.values()))
    rows = {number: row + [""] * (width - len(row)) for number, row in rows.items()}
    counts = [sum(map(_is_image, column)) for column in zip(*rows.values(), strict=True)]
    at = next(index for index, count in enumerate(counts) if 2 * count > max(counts))
    listed = [number for number, row in rows.items() if _is_image(row[at])]

    # A title fills one cell, and the headings fill about as many as the rows below them.
    least = min(2, sum(map(bool, rows[listed[0]])))
    above = [n for n, row in rows.items() if n < listed[0] and sum(map(bool, row)) >= least]
    named = [n for n in above if _is_path_heading(rows[n][at])]
    top = max(named or above, default=listed[0] - 1)
    headings = rows[top] if above else [f"column {index + 1}" for index in range(width)]
    if other := [i for i in range(width) if counts[i] and _is_path_heading(headings[i])]:
        at = other[0]  # Masks, say, may be listed before their images.

    def is_entry(number: int, row: list[str]) -> bool:  # And not a comment, or a note at the end.
        is_note = row[0].startswith("#") or (sum(map(bool, row)) == 1 and number > listed[-1])
        return number > top and (_is_image(row[at]) or not (is_note or row == headings))

    body = {number: row for number, row in rows.items() if is_entry(number, row)}
    columns: dict[str, list[str]] = {}
    for index, cells in enumerate(zip(*body.values(), strict=True)):
        if index != at and headings[index]:
            if headings[index] in columns:
                raise ValueError(f"{file} has two columns called {headings[index]!r}.")
            columns[headings[index]] = list(cells)
    find = _finder(file.parent)
    sheet = Sheet(file, list(body), [row[at] and find(row[at]) for row in body.values()], columns)
    if "" in sheet.paths:
        raise ValueError(f"{sheet.place(sheet.paths.index(''))}: the image's path is blank.")
    return sheet


def _is_path_heading(heading: str) -> bool:
    return bool(heading and _PATH_HEADING.fullmatch(heading_key(heading)))


def _clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).replace("\0", "").strip()


def _is_image(cell: str) -> bool:
    return cell[cell.rfind(".") :].lower() in IMAGE_SUFFIXES


def _rows_with_images(file: Path) -> dict[int, list[str]]:
    """The filled rows, by number, of the one tab that names images."""
    if file.stat().st_size > MAX_BYTES:
        raise ValueError(f"{file} is over {MAX_BYTES >> 20} MB, too large for a list of images.")
    tabs = _read_book(file) if file.suffix.lower() in _BOOK_SUFFIXES else {"": _read_text(file)}
    tabs = {name: [[_clean(cell) for cell in row] for row in rows] for name, rows in tabs.items()}
    names = [name for name, rows in tabs.items() if any(any(map(_is_image, row)) for row in rows)]
    if not names:
        raise ValueError(
            f"{file} names no images. It needs a column of paths with their suffixes, such as "
            "oak/1.png, and commas, semicolons or tabs between the columns."
        )
    if len(names) > 1:
        raise ValueError(f"{file} lists images on several tabs ({', '.join(names)}). Keep one.")
    return {number: row for number, row in enumerate(tabs[names[0]], 1) if any(row)}


def _read_text(file: Path) -> list[list[str]]:
    from charset_normalizer import from_path

    match = from_path(file, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise ValueError(
            f"Cannot read {file} as a sheet: it is no text, or in an unknown encoding. Pass a "
            'folder, a workbook, or a sheet saved as "CSV UTF-8".'
        )

    def rows(separator: str) -> list[list[str]]:
        text = io.StringIO(str(match), newline="")
        return list(csv.reader(text, delimiter=separator, skipinitialspace=True))

    def fit(table: list[list[str]]) -> tuple[int, int]:
        """The right separator leaves the paths whole, and divides the most rows."""
        n_paths = sum(any(_is_image(cell.strip()) for cell in row[:-1]) for row in table)
        return n_paths, sum(len(row) > 1 for row in table)

    try:
        return max(map(rows, ";\t,|"), key=fit)
    except csv.Error as error:
        raise ValueError(f"Cannot read {file}: {error}. Is a quotation mark unclosed?") from error


def _read_book(file: Path) -> dict[str, list[list[str]]]:
    from python_calamine import CalamineError, load_workbook

    try:
        with load_workbook(file) as book, warnings.catch_warnings():
            # It asks for an argument that its last release for Python 3.10 does not have.
            warnings.filterwarnings("ignore", "The default load_merged_cells")
            return {name: _cells(book.get_sheet_by_name(name)) for name in book.sheet_names}
    except CalamineError as error:
        raise ValueError(f"Cannot read {file} as a workbook: {error}") from error


def _cells(tab: Any) -> list[list[str]]:
    rows = [
        # A spreadsheet holds the label 3 as 3.0.
        [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in row]
        for row in tab.to_python(skip_empty_area=False)
    ]
    for (top, left), (bottom, _) in tab.merged_cell_ranges or ():  # A label beside several rows.
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _finder(root: Path) -> Callable[[str], str]:
    """From a cell to its file, as Windows would find it. A missing file keeps its spelling."""

    @cache
    def listing(folder: Path) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in folder.iterdir() if folder.is_dir() else ():
            found.setdefault(fold(path.name), []).append(path)
        return found

    def follow(steps: tuple[str, ...]) -> Path:
        path = root
        for step in steps:
            alike = listing(path).get(fold(step), [])
            path = alike[0] if len(alike) == 1 else path / step
        return path

    def find(cell: str) -> str:
        if (plain := root / cell).is_file():
            return str(plain)
        written = PureWindowsPath(cell)
        if not written.anchor:
            return str(follow(written.parts))
        # A full path from another computer: its folder and name may still lie beside the sheet.
        ends = (follow(written.parts[n:]) for n in range(1, len(written.parts)))
        return str(next(filter(Path.is_file, ends), cell))

    return find
