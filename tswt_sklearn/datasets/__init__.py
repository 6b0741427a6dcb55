"""Folders of images, bundled and downloaded textures, patches and mosaics."""

from .._images import read_image
from .brodatz import fetch_brodatz
from .bundled import load_textures
from .folders import find_images, load_folder
from .marks import read_marks
from .mosaics import make_mosaic
from .patches import sample_patches, train_test_patches
from .repeats import find_repeats

__all__ = [
    "fetch_brodatz",
    "find_images",
    "find_repeats",
    "load_folder",
    "load_textures",
    "make_mosaic",
    "read_image",
    "read_marks",
    "sample_patches",
    "train_test_patches",
]
