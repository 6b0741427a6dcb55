"""A segmenter from files of marks or from a model file, for `tswt segment` and `tswt evaluate`."""

from ..datasets.marked_images import Example, load_marked
from ..datasets.marks import Labelled, background_advice
from ..persistence import load_model
from ..segmenter import TextureSegmenter
from . import common


def load_segmenter(path: str) -> TextureSegmenter:
    """Ready for images as files give them."""
    if not isinstance(model := load_model(path), TextureSegmenter):
        raise ValueError(f"{path} is no segmenter. Make one with `tswt train -m segmenter`.")
    return model.set_params(channel_axis=-1, image_shape=None, verbose=False)


def read_marked(
    pairs: dict[str, str], name: str, zero_is_class: bool, failures: common.Failures
) -> tuple[list[Example], Labelled]:
    examples, found = load_marked(pairs, name, zero_is_class, failures.report)
    if found.zero_share:  # Always said: a mask of cracks looks just like strokes.
        common.say(background_advice(found, name))
    return examples, found


def fit_marked(
    model: TextureSegmenter, pairs: dict[str, str], name: str, failures: common.Failures
) -> dict[int, str]:
    """Fit the model, and return the colours that its classes were painted in."""
    examples, found = read_marked(pairs, name, model.zero_is_class, failures)
    common.say(f"Learning {len(found.areas)} classes from {len(examples)} marked image(s)")
    model.fit([example.image for example in examples], found.marks)
    return found.colors
