"""The one input path: whatever users pass becomes checked planes, in batches, over joblib."""

from .base import ImageEstimator, ImageTransformer
from .collection import open_images
from .files import IMAGE_SUFFIXES, read_image, read_stack
from .planes import Channels, Planes

__all__ = [
    "IMAGE_SUFFIXES",
    "Channels",
    "ImageEstimator",
    "ImageTransformer",
    "Planes",
    "open_images",
    "read_image",
    "read_stack",
]
