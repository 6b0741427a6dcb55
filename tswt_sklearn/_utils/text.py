"""Plain text for people to read."""

import textwrap
from collections.abc import Iterable, Sequence
from pathlib import PurePath


def paragraphs(texts: Iterable[str]) -> str:
    """Each text on lines of its own, as wide as a terminal."""
    lines = (line for text in texts for line in text.splitlines())
    return "\n".join(
        textwrap.fill(line, 100, break_long_words=False, break_on_hyphens=False) for line in lines
    )


def short_path(source: str) -> str:
    """The file and its folder. Those above tell a reader nothing, and may be private."""
    return str(PurePath(*PurePath(source).parts[-2:]))


def format_table(rows: Sequence[Sequence[object]], n_header: int = 1, n_left: int = 1) -> str:
    """Align columns, the first `n_left` to the left and the others to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(n_header, ["-" * width for width in widths])
    aligns = [str.ljust] * n_left + [str.rjust] * (len(widths) - n_left)
    return "\n".join(
        "  ".join(
            align(cell, width) for align, cell, width in zip(aligns, row, widths, strict=True)
        ).rstrip()
        for row in cells
    )
