"""Pictures of trees, templates, decisions and segmentations. They need the extra ``plot``."""

from .prediction import PredictionDisplay
from .segmentation import SegmentationDisplay
from .stability import EntropyDisplay, TemplatesDisplay
from .tree import TreeDisplay

__all__ = [
    "EntropyDisplay",
    "PredictionDisplay",
    "SegmentationDisplay",
    "TemplatesDisplay",
    "TreeDisplay",
]
