"""The command that scores a method on labelled images."""

import json
from pathlib import Path
from typing import Any

import click

from .._methods import METHODS
from . import common, labelled

_FOR_CLASSES = ["target", "groups", "numeric", "methods"]


@click.command()
@labelled.options
@click.option(
    "-m",
    "--method",
    "methods",
    type=click.Choice(METHODS),
    multiple=True,
    help="Only this; repeatable.",
)
@click.option("--model", "model_file", type=common.INPUT_FILE, help="Score this saved model.")
@click.option("--folds", type=click.IntRange(2), default=5, help="Cross-validation folds.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not tables.")
@click.option("--report", type=common.OUTPUT_FILE, help="Also write a self-contained HTML page.")
@common.zero_option
@common.rotation_option
@common.seed_option
@common.jobs_option
@common.force_option
def evaluate(
    folder: str,
    target: str | None,
    groups: str | None,
    numeric: bool,
    methods: tuple[str, ...],
    model_file: str | None,
    folds: int,
    as_json: bool,
    report: str | None,
    zero_is_class: bool,
    rotation_invariant: bool,
    seed: int,
    n_jobs: int,
    force: bool,
) -> None:
    """Measure how well new specimens will be labelled.

    FOLDER has one subfolder a class, or is a CSV or Excel sheet of paths and labels. Repeats of one
    view, and each class/specimen/ folder, are held out together. With train/ and test/ it trains on
    the one and scores on the other. Images beside masks score a segmenter, and MVTec's layout a
    defect detector.

    \b
    Examples:
      tswt evaluate photos/ --report photos.html
      tswt evaluate photos/ -m texture -m paper --json
      tswt evaluate labels.xlsx --groups board
      tswt evaluate grains.csv --target size --numeric
      tswt evaluate new_photos/ --model wood.tswt
    """
    from .. import evaluation
    from ..datasets.layouts import good_folder, holds_masks

    outputs: Any = {"as_json": as_json, "report": report, "n_jobs": n_jobs, "force": force}
    if model_file:
        labelled.refuse(["methods", "folds", "rotation_invariant"], "to a saved model")
    if holds_masks(folder):
        from .evaluate_masks import evaluate_masks

        labelled.refuse(_FOR_CLASSES, "to images and masks")
        outputs |= {"rotation_invariant": rotation_invariant, "model_file": model_file}
        return evaluate_masks(
            folder, folds=folds, seed=seed, zero_is_class=zero_is_class, **outputs
        )
    labelled.refuse(["zero_is_class"], "without masks")
    if good_folder(folder):
        from .evaluate_defects import evaluate_defects

        unused = [*_FOR_CLASSES, "model_file", "folds", "rotation_invariant"]
        labelled.refuse(unused, "to MVTec's layout")
        return evaluate_defects(folder, seed=seed, **outputs)

    running: Any = {"n_jobs": n_jobs, "verbose": common.shows_bars()}
    if model_file:
        model, numeric = _open_model(model_file, numeric, running)
    elif numeric:
        labelled.refuse(["methods"], "to numbers")
    found = labelled.load(folder, target, groups, numeric)
    common.check_outputs([report], [folder, model_file, *found.data], force)
    common.say(f"Evaluating {len(found.data)} images")
    data = {"X": found.data, "y": found.target, "groups": found.groups, "parts": found.parts}
    data |= running
    fitting: Any = {
        "n_folds": folds,
        "random_state": seed,
        "rotation_invariant": rotation_invariant or None,
    }
    if model_file:
        result = evaluation.evaluate_model(model, **data)
    elif numeric:
        result = evaluation.evaluate_regressor(**data, **fitting)
    else:
        chosen = [method for method in METHODS if method in methods or not methods]
        result = evaluation.compare_methods(methods=chosen, **data, **fitting)
    return _give(result, Path(folder).resolve().name, as_json, report)


def _open_model(path: str, numeric: bool, running: dict[str, Any]) -> tuple[Any, bool]:
    """The model, and whether it gives numbers."""
    from sklearn.base import is_classifier, is_regressor

    from ..persistence import load_model
    from ..segmenter import TextureSegmenter

    model = common.configure(load_model(path), image_shape=None, **running)
    is_labeller = is_classifier(model) and not isinstance(model, TextureSegmenter)
    if not (is_regressor(model) or (is_labeller and not numeric)):
        raise ValueError(
            f"{path} holds a {type(model).__name__}, which does not give one "
            f"{'number' if numeric else 'label'} for an image."
        )
    return model, is_regressor(model)


def _give(result: Any, name: str, as_json: bool, report: str | None) -> None:
    from .._utils.atomic import write_atomically
    from ..report import html_report

    try:  # The report comes first, since printing ends the command if the pipe is closed.
        if report:
            page = html_report(result, f"Texture evaluation of {name}")
            write_atomically(report, page.encode(errors="replace"))
    finally:
        click.echo(json.dumps(result.to_dict(), indent=2) if as_json else result)
    for warning in result.warnings if as_json else ():
        common.say(f"Warning: {warning}")
    if report:
        common.say(f"Wrote {report}")
