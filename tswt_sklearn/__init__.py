"""Fast, explainable texture recognition with wavelets, as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Names load on first use, so that `tswt --help` need not wait for scikit-learn and Numba.
_HOMES = {
    "BottomUpPruner": "pruning",
    "DominantChannelClassifier": "dominant",
    "PyramidDecomposer": "pruning",
    "StructureTemplateClassifier": "templates",
    "TextureClassifier": "classifier",
    "TextureFeatures": "features",
    "TextureSegmenter": "segmenter",
    "TopDownPruner": "pruning",
    "WaveletPacketEnergy": "energy",
    "load_model": "persistence",
    "neg_structural_entropy": "scorers",
    "save_model": "persistence",
    "strict_accuracy": "scorers",
    "structural_entropy": "stability",
    "structure_vectors": "stability",
}
_SUBMODULES = ("datasets", "evaluation", "experiments", "plot", "report")
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from .classifier import TextureClassifier as TextureClassifier
    from .dominant import DominantChannelClassifier as DominantChannelClassifier
    from .energy import WaveletPacketEnergy as WaveletPacketEnergy
    from .features import TextureFeatures as TextureFeatures
    from .persistence import load_model as load_model
    from .persistence import save_model as save_model
    from .pruning import BottomUpPruner as BottomUpPruner
    from .pruning import PyramidDecomposer as PyramidDecomposer
    from .pruning import TopDownPruner as TopDownPruner
    from .scorers import neg_structural_entropy as neg_structural_entropy
    from .scorers import strict_accuracy as strict_accuracy
    from .segmenter import TextureSegmenter as TextureSegmenter
    from .stability import structural_entropy as structural_entropy
    from .stability import structure_vectors as structure_vectors
    from .templates import StructureTemplateClassifier as StructureTemplateClassifier


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    if name == "__version__":
        return import_module("importlib.metadata").version("tswt-sklearn")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
