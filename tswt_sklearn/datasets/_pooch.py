"""The downloader is imported on first use: it is slow to import, and complains in a notebook."""

import warnings
from types import ModuleType


def import_pooch() -> ModuleType:
    with warnings.catch_warnings():
        # It imports tqdm.auto, which asks for ipywidgets, for a bar that we never show.
        warnings.filterwarnings("ignore", "IProgress not found")
        import pooch
    return pooch
