"""Images and stacks with their marks, read and checked, ready for `TextureSegmenter.fit`."""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from .._images import Planes, read_stack
from .._images.collection import Batch
from ._paintings import Painting, read_paintings
from .marks import ZERO_OPTION, Labelled, label_paintings


class Example(NamedTuple):
    path: str
    slice: int | None  # From 1, in a stack.
    image: str | np.ndarray  # A picture is read again when it is needed.
    n_channels: int
    painting: Painting


def load_marked(
    pairs: Mapping[str, str], name: str, zero_is_class: bool, on_error: Callable[[Exception], None]
) -> tuple[list[Example], Labelled]:
    """The marked pictures and slices, and their labels. `name` stands for the marks in messages.

    A pair that cannot be used goes to `on_error`, and is left out.
    """
    examples: list[Example] = []
    for image_file, marks_file in pairs.items():
        try:
            examples += _read_pair(image_file, marks_file, zero_is_class)
        except (ValueError, OSError) as error:
            on_error(error)
    examples = _with_usual_channels(examples, on_error)
    if not examples:
        raise ValueError(f"Nothing is marked in {name}, or nothing that can be used.")
    found = label_paintings([example.painting for example in examples], name, zero_is_class)
    if len(found.areas) < 2:
        advice = f", or if 0 is the background of a full mask, {ZERO_OPTION}" * (not zero_is_class)
        raise ValueError(
            f"There is only one class in {name}, and at least two are needed. Mark some background "
            f"too, in a colour of its own{advice}."
        )
    return examples, found


def _read_pair(image_file: str, marks_file: str, zero_is_class: bool) -> list[Example]:
    stack, paintings = read_stack(image_file), read_paintings(marks_file, zero_is_class)
    if len(stack) != len(paintings):
        raise ValueError(
            f"{image_file} has {len(stack)} slice(s), and {marks_file} has {len(paintings)}. Save "
            "the marks as a stack of the same size, with the unmarked slices blank."
        )
    examples, is_stack = [], len(stack) > 1
    for number, (image, painting) in enumerate(zip(stack, paintings, strict=True), 1):
        if image.shape[:2] != painting.codes.shape:
            sizes = ["{}×{}".format(*shape) for shape in (image.shape, painting.codes.shape)]
            raise ValueError(
                f"{image_file} is {sizes[0]}, and its marks {marks_file} are {sizes[1]}."
            )
        # A blank mask shows pure background, but a blank slice may be one that nobody looked at.
        if any(painting.colors) or (zero_is_class and not is_stack):
            planes = Planes(Batch(np.atleast_3d(image)[None], [image_file]), "used")
            example = Example(image_file, None, image_file, planes.shape[1], painting)
            examples.append(example._replace(slice=number, image=image) if is_stack else example)
    if is_stack and zero_is_class and (n_blank := len(stack) - len(examples)):
        message = f"The {n_blank} blank slice(s) of {marks_file} count as unmarked."
        warnings.warn(message, stacklevel=2)
    return examples


def _with_usual_channels(
    examples: list[Example], on_error: Callable[[Exception], None]
) -> list[Example]:
    """Grey and colour go together, and other numbers of bands only with their like."""
    kinds = [3 if example.n_channels == 1 else example.n_channels for example in examples]
    usual = Counter(kinds).most_common(1)[0][0] if kinds else 0
    odd = {x.path: kind for x, kind in zip(examples, kinds, strict=True) if kind != usual}
    for path in odd:
        on_error(ValueError(f"{path} has other channels than most of the marked images."))
    return [example for example in examples if example.path not in odd]
