"""Pictures of trees, templates, decisions, segments and defects. They need the extra ``plot``."""

from .defects import DefectDisplay
from .prediction import PredictionDisplay
from .segmentation import SegmentationDisplay
from .stability import EntropyDisplay, TemplatesDisplay
from .tree import TreeDisplay

__all__ = [
    "DefectDisplay",
    "EntropyDisplay",
    "PredictionDisplay",
    "SegmentationDisplay",
    "TemplatesDisplay",
    "TreeDisplay",
]
