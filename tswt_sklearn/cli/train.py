"""The command that fits and saves a model."""

from typing import Any

import click

from .._methods import DEFAULT_METHOD, METHODS, given, make_model
from . import common, labelled

_TRAINING_PART = "Only the training part is used. {} other image(s) are left for `tswt evaluate`."

Job = tuple[Any, dict[str, Any], list[str]]  # A model, the arguments of its `fit`, and the files.


@click.command()
@labelled.options
@click.option("-o", "--output", type=common.OUTPUT_FILE, required=True, help="The model file.")
@click.option(
    "-m",
    "--method",
    type=click.Choice([*METHODS, "segmenter", "defects"]),
    default=DEFAULT_METHOD,
    help="A segmenter is for `tswt segment`, defects for `tswt inspect`, and the others for "
    "`tswt predict`.",
)
@click.option(
    "--false-alarm-rate",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="For defects: the share of good images that may be flagged.",
)
@common.zero_option
@common.rotation_option
@common.jobs_option
@common.force_option
def train(
    folder: str,
    target: str | None,
    groups: str | None,
    numeric: bool,
    output: str,
    method: str,
    false_alarm_rate: float | None,
    zero_is_class: bool,
    rotation_invariant: bool,
    n_jobs: int,
    force: bool,
) -> None:
    """Fit a model on FOLDER, and save it.

    FOLDER has one subfolder a class, or is a CSV or Excel sheet of paths and labels. Of train/ and
    test/, only train/ is used. A segmenter also takes images beside their masks. For defects,
    FOLDER holds good images only, or is in MVTec's layout.

    \b
    Examples:
      tswt train photos/ -o wood.tswt
      tswt train photos/ -o wood.tswt --method best-basis
      tswt train grains.csv --target size --numeric -o size.tswt
      tswt train good/ --method defects -o fabric.tswt
    """
    from ..datasets.layouts import holds_masks
    from ..persistence import save_model

    for name, methods in [
        ("rotation_invariant", (DEFAULT_METHOD, "segmenter")),
        ("false_alarm_rate", ("defects",)),
        ("numeric", (DEFAULT_METHOD,)),
    ]:
        labelled.refuse([name] * (method not in methods), f"to the method {method}")
    has_masks = method == "segmenter" and holds_masks(folder)
    labelled.refuse(["zero_is_class"] * (not has_masks), "without masks and --method segmenter")
    rotation = given(rotation_invariant=rotation_invariant or None)
    running = {"n_jobs": n_jobs, "verbose": common.shows_bars()}
    if has_masks:
        options = {"zero_is_class": zero_is_class, **rotation, **running}
        model = _fit_to_masks(folder, output, force, options)
    else:
        if method == "defects":
            model, arguments, files = _from_good(folder, target, false_alarm_rate)
        else:
            found = labelled.load(folder, target, groups, numeric)
            model, arguments, files = _from_labels(found, method, numeric, rotation)
        common.check_outputs([output], [folder, *files], force, new_model=output)
        common.configure(model, **running).fit(**arguments)
    save_model(common.configure(model, n_jobs=None, verbose=False), output)
    common.say(f"Wrote {output}")


def _from_labels(found: Any, method: str, numeric: bool, rotation: dict[str, Any]) -> Job:
    from sklearn.utils.validation import has_fit_parameter

    used = slice(None) if found.parts is None else found.parts == "train"
    arguments = {"X": found.data[used], "y": found.target[used]}
    n_images, labels = len(arguments["y"]), sorted(set(arguments["y"]))
    if not n_images:
        raise ValueError("There is no training part, only images for validation or testing.")
    if not numeric and len(labels) < 2:
        raise ValueError(
            f"At least two classes are needed, and there is only {labels[0]}. To learn from good "
            "images alone, pass --method defects."
        )
    if numeric:
        from ..regressor import TextureRegressor

        model: Any = TextureRegressor(**rotation)
    elif method == "segmenter":
        from ..segmenter import TextureSegmenter

        model = TextureSegmenter(**rotation)
    else:
        model = make_model(method, **rotation)
    if has_fit_parameter(model, "groups"):
        arguments["groups"] = found.groups[used]
    what = f"numbers from {labels[0]:g} to {labels[-1]:g}" if numeric else f"{len(labels)} classes"
    common.say(f"Training on {n_images} images of {what}")
    if n_others := len(found.data) - n_images:
        common.say(_TRAINING_PART.format(n_others))
    return model, arguments, list(found.data)


def _from_good(folder: str, target: str | None, false_alarm_rate: float | None) -> Job:
    from os.path import commonpath

    from ..datasets.folders import find_good_images, find_images
    from ..defects import DefectDetector

    paths = find_good_images(folder, target)
    common.say(f"Training on {len(paths)} good images in {commonpath(paths) or folder}")
    model = DefectDetector(**given(false_alarm_rate=false_alarm_rate))
    return model, {"X": paths}, find_images(folder)


def _fit_to_masks(folder: str, output: str, force: bool, options: dict[str, Any]) -> Any:
    from ..datasets.layouts import part_below
    from ..datasets.pairs import find_pairs
    from ..segmenter import TextureSegmenter
    from .segment_training import fit_marked

    pairs = find_pairs(folder)
    common.check_outputs([output], [*pairs, *pairs.values()], force, new_model=output)
    training = {x: mask for x, mask in pairs.items() if part_below(folder, x) == "train"}
    if 0 < len(training) < len(pairs):
        common.say(_TRAINING_PART.format(len(pairs) - len(training)))
    model = TextureSegmenter(**options)
    fit_marked(model, training or pairs, f"the masks in {folder}", common.Failures(stops=True))
    return model
