"""Which of a sheet's columns hold the labels, the groups and the parts, and what they say."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from .layouts import part_of, specimens
from .sheets import Sheet, fold, heading_key

_LABEL = re.compile(r"(label|class|category|target|y)(s|es|name)?")
# In order of preference, since a sheet may name both a specimen and its batch.
_GROUPS = ("group", "patient", "subject", "specimen", "sample", "slide", "batch", "lot")
_PART = re.compile(r"split|part|partition|set|subset|dataset")
_BLANKS = {
    "",
    "#n/a",
    "#ref!",
    "#value!",
    "#div/0!",
    "#name?",
    "n/a",
    "na",
    "nan",
    "null",
    "-",
    "?",
}


class Listing(NamedTuple):
    """What a folder or a sheet says of each image."""

    paths: list[str]
    labels: list[str]
    groups: list[str]  # "" for an image in none
    parts: list[str] | None
    place: Callable[[int], str]  # Where an image's label is written, for messages.
    notes: list[str]


def list_sheet(sheet: Sheet, target: str | None, groups: str | None) -> Listing:
    target, groups = (name and _named(sheet, name) for name in (target, groups))
    others = [name for name, cells in sheet.columns.items() if name not in (target, groups)]
    part = next((name for name in others if _holds_parts(name, sheet.columns[name])), None)
    others = [name for name in others if name != part]
    target = target or _label_column(sheet, others)
    groups = groups or _group_column([name for name in others if name != target])
    labels = sheet.columns[target]
    _check_rows(sheet, target)

    notes = [f"The labels are the column {target!r}."]
    if groups:
        names = ["" if fold(cell) in _BLANKS else fold(cell) for cell in sheet.columns[groups]]
        notes.append(f"The groups are the column {groups!r}.")
        if n_blank := names.count(""):
            notes.append(f"It is blank in {n_blank} row(s), each of which is a group of its own.")
    else:
        names = specimens(labels, list(map(_below_class, sheet.paths, labels)))
        if unused := ", ".join(repr(name) for name in others if name != target):
            notes.append(f"Not used: {unused}. If one names specimens, pass it as the groups.")
    parts = None
    if part:
        parts = [part_of(cell) or "" for cell in sheet.columns[part]]
        if "" in parts:
            raise ValueError(f"{sheet.place(parts.index(''))}: {part!r} is not train, val or test.")
    return Listing(sheet.paths, labels, names, parts, sheet.place, notes)


def one_spelling(labels: Sequence[str]) -> dict[str, str]:
    """For each label, the commonest of those that differ from it only in letter case."""
    spellings = [label for label, _ in Counter(labels).most_common()]
    commonest = {fold(label): label for label in reversed(spellings)}
    return {label: commonest[fold(label)] for label in spellings}


def as_numbers(cells: Sequence[str], place: Callable[[int], str]) -> list[float]:
    """A comma is the decimal mark if some cell proves it, as 1,5 does and 1,500 does not."""
    has_decimal_comma = not any("." in cell for cell in cells) and any(
        "," in cell and not re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+", cell) for cell in cells
    )
    numbers = []
    for index, cell in enumerate(cells):
        try:
            number = float(
                (cell.replace(",", ".") if has_decimal_comma else cell).replace("−", "-")
            )
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise ValueError(
                f"{place(index)}: {cell!r} is not a plain number. Write it like 1234.5, with no "
                "unit and no mark between thousands."
            )
        numbers.append(number)
    return numbers


def _named(sheet: Sheet, wanted: str) -> str:
    alike = [name for name in sheet.columns if heading_key(name) == heading_key(wanted)]
    if wanted not in alike and len(alike) != 1:
        raise ValueError(f"{sheet.file} has no column {wanted!r}. {_choices(sheet)}")
    return wanted if wanted in alike else alike[0]


def _choices(sheet: Sheet) -> str:
    return f"Beside the paths it has: {', '.join(map(repr, sheet.columns)) or 'nothing'}."


def _holds_parts(name: str, cells: list[str]) -> bool:
    is_part = [part_of(cell) is not None for cell in set(cells)]
    return any(is_part) and bool(_PART.fullmatch(heading_key(name)) or all(is_part))


def _label_column(sheet: Sheet, names: list[str]) -> str:
    filled = [name for name in names if any(sheet.columns[name])]
    for found in (
        [name for name in names if _LABEL.fullmatch(heading_key(name))],
        [name for name in filled if not _group_column([name])],
        filled,
    ):
        if len(found) == 1:
            return found[0]
        if found:
            break
    raise ValueError(
        f"Cannot tell which column of {sheet.file} holds the labels. {_choices(sheet)} Head it "
        '"label", or name it with --target (in Python, target=).'
    )


def _group_column(names: list[str]) -> str | None:
    for word in _GROUPS:
        for name in names:
            if re.fullmatch(f"{word}(s|id|no|nr|number|name)?", heading_key(name)):
                return name
    return None


def _check_rows(sheet: Sheet, target: str) -> None:
    first_rows: dict[str, int] = {}
    labels = sheet.columns[target]
    for index, (path, label) in enumerate(zip(sheet.paths, labels, strict=True)):
        if fold(label) in _BLANKS:
            written = f" ({label})" if label else ""
            raise ValueError(
                f"{sheet.place(index)}: the label is blank{written}. Fill in {target!r}, or "
                "delete the row."
            )
        if not Path(path).is_file():
            raise ValueError(
                f"{sheet.place(index)}: there is no file {path}. Paths start at the sheet's folder."
            )
        if fold(labels[first := first_rows.setdefault(path, index)]) != fold(label):
            raise ValueError(
                f"{sheet.place(index)}: {path} is labelled {label!r}, but {labels[first]!r} in "
                f"row {sheet.row_numbers[first]}."
            )


def _below_class(path: str, label: str) -> tuple[str, ...]:
    folders = Path(path).parts[:-1]
    ends = [at + 1 for at, name in enumerate(folders) if fold(name) == fold(label)]
    return folders[ends[-1] :] if ends else ()
