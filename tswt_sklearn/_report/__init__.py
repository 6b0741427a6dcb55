"""The parts of a self-contained web page. Each takes plain text, escapes it and returns HTML."""

from .._utils.text import short_path
from .page import heading, page, paragraph, tiles, warning
from .pictures import Figure, gallery
from .tables import confusion_matrix, table

__all__ = [
    "Figure",
    "confusion_matrix",
    "gallery",
    "heading",
    "page",
    "paragraph",
    "short_path",
    "table",
    "tiles",
    "warning",
]
