"""Tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from .page import as_html, paragraph

MAX_CLASSES = 60  # As many as fit across a laptop's screen.


def table(rows: Sequence[Sequence[object]], n_left: int = 1) -> str:
    """The rows that `format_table` takes: a header first, and `n_left` columns of text."""

    def line(tag: str, row: Sequence[object]) -> str:
        starts = [f'<{tag} class="text">'] * n_left + [f"<{tag}>"] * (len(row) - n_left)
        return "<tr>" + "".join(a + as_html(b) for a, b in zip(starts, row, strict=True))

    body = "".join(line("td", row) for row in rows[1:])
    return f'<table class="plain"><thead>{line("th", rows[0])}<tbody>{body}</table>'


def confusion_matrix(counts: Mapping[tuple[Any, Any], int], *, as_shares: bool = False) -> str:
    """From the count of each (true, predicted) pair. It shrinks to the page's width."""
    sizes: Counter[Any] = Counter()
    trouble = Counter(dict.fromkeys(sorted({name for pair in counts for name in pair}), 0))
    for (true, predicted), n in counts.items():
        sizes[true] += n
        if true != predicted:
            trouble.update({true: n, predicted: n})
    classes = sorted(name for name, _ in trouble.most_common(MAX_CLASSES))

    def cell(true: Any, predicted: Any) -> str:
        if not (n := counts.get((true, predicted))):
            return "<td>"
        rgb, share = "86,180,233" if true == predicted else "230,120,0", n / sizes[true]
        return (
            f'<td title="{as_html(true)} as {as_html(predicted)}: {n}" '
            f'style="background:rgba({rgb},{0.2 + 0.7 * share:.2f})">'
            + (f"{share:.0%}" if as_shares else str(n))
        )

    head = "".join(f"<th><span>{as_html(name)}</span>" for name in classes)
    rows = "".join(
        f"<tr><th>{as_html(true)}{''.join(cell(true, other) for other in classes)}"
        for true in classes
        if sizes[true]
    )
    scope = f" These are the {len(classes)} most confused of {len(trouble)} classes."
    scope *= len(trouble) > len(classes)
    return (
        paragraph(f"Rows are true classes, and columns are predictions.{scope}")
        + f'<table class="matrix" style="--n:{len(classes)}"><thead><tr><th>{head}<tbody>{rows}'
        + "</table>"
    )
