"""Imports point one way, as the table in the contributors' page says."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "tswt_sklearn"


def imports():
    """(importing part, imported name, whether that is a part of this package)."""
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((parts[0], alias.name.split(".")[0], False) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level in (0, len(parts)):
                names = [node.module] if node.module else [alias.name for alias in node.names]
                yield from ((parts[0], name.split(".")[0], node.level > 0) for name in names)


def test_imports_point_down_the_table():
    page = (ROOT / "docs" / "contributing.md").read_text(encoding="utf-8")
    rows = [re.findall(r"`(\w+)", row) for row in re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)]
    rank = {name: row for row, names in enumerate(rows) for name in names}
    rank |= {"__init__": -1, "__main__": -1}
    assert not {(a, b) for a, b, is_ours in imports() if is_ours and rank[a] > rank[b]}


def test_only_the_kernels_import_numba():
    assert {part for part, name, _ in imports() if name in ("numba", "llvmlite")} == {"_kernels"}
