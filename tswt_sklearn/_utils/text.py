"""Plain-text tables."""

from collections.abc import Sequence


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
