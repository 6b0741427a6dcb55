"""From images to cell sums of per-pixel maps, from sums to named features, and on to scores."""

from .names import MAX_SCALES, check_names_state, feature_names, find_columns
from .statistics import resolution, statistics
from .sums import cell_sums, margin

__all__ = [
    "MAX_SCALES",
    "cell_sums",
    "check_names_state",
    "feature_names",
    "find_columns",
    "margin",
    "resolution",
    "statistics",
]
