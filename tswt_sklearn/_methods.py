"""The named ways to classify images. The command line lists them, so nothing heavy is imported."""

from typing import Any

DEFAULT_METHOD = "texture"
METHODS = (DEFAULT_METHOD, "best-basis", "paper", "top-down", "pyramid", "chang-kuo")


def given(**options: Any) -> dict[str, Any]:
    """The options that are not None, so that an estimator keeps its own default for the others."""
    return {name: value for name, value in options.items() if value is not None}


def make_model(method: str, rotation_invariant: bool | str | None = None) -> Any:
    """An unfitted estimator from images to labels."""
    from sklearn.pipeline import make_pipeline

    from ._utils.checks import check_option
    from .classifier import TextureClassifier
    from .dominant import DominantChannelClassifier
    from .energy import WaveletPacketEnergy
    from .pruning import BottomUpPruner, PyramidDecomposer, TopDownPruner
    from .templates import StructureTemplateClassifier

    check_option("method", method, METHODS)
    if method == "texture":
        return TextureClassifier(**given(rotation_invariant=rotation_invariant))
    if method == "chang-kuo":
        return make_pipeline(WaveletPacketEnergy(), DominantChannelClassifier())
    pruners = {
        "best-basis": BottomUpPruner("best_basis"),
        "paper": BottomUpPruner("paper"),
        "top-down": TopDownPruner(),
        "pyramid": PyramidDecomposer(),
    }
    return make_pipeline(WaveletPacketEnergy(), pruners[method], StructureTemplateClassifier())
