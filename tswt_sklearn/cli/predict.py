"""The command that gives each whole image a label or a number."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import click

from . import common

UNFAMILIAR = 0.01  # The familiarity under which about 1% of images like the training ones fall.


@click.command()
@click.argument("model_file", metavar="MODEL", type=common.INPUT_FILE)
@click.argument("paths", nargs=-1, required=True)
@click.option("--unknown", metavar="LABEL", help="Give this label to unfamiliar images.")
@click.option("-o", "--output", type=common.OUTPUT_FILE, help="A CSV file, instead of stdout.")
@common.force_option
@common.jobs_option
def predict(
    model_file: str,
    paths: tuple[str, ...],
    unknown: str | None,
    output: str | None,
    force: bool,
    n_jobs: int,
) -> None:
    """Print each image's path, label and confidence as CSV; or, for a regressor, its value.

    PATHS are files or folders. A file that cannot be read is reported, and makes the exit code 1.
    An image is unfamiliar if fewer than 1% of images like the training ones are as unusual.

    \b
    Examples:
      tswt predict wood.tswt new/*.jpg
      tswt predict wood.tswt new/ --unknown other -o labels.csv
    """
    from sklearn.base import is_regressor

    from .._pipelines import steps_of
    from ..classifier import knows_familiarity
    from ..defects import DefectDetector
    from ..persistence import load_model
    from ..segmenter import TextureSegmenter

    model = common.configure(load_model(model_file), n_jobs=n_jobs, verbose=False, image_shape=None)
    last = steps_of(model)[-1]
    if isinstance(last, TextureSegmenter):
        raise ValueError(f"{model_file} labels pixels, not images. Use it with `tswt segment`.")
    if isinstance(last, DefectDetector):
        raise ValueError(f"{model_file} finds defects. Use it with `tswt inspect`.")
    if not (is_regressor(model) or hasattr(model, "predict_proba")):
        raise ValueError(f"{model_file} is no regressor, and no classifier with predict_proba.")
    if unknown is not None and not knows_familiarity(last):
        raise ValueError(
            f"--unknown needs a TextureClassifier from this release, and {model_file} holds none. "
            "Make one with `tswt train`."
        )
    files = common.expand_folders(paths)
    common.check_outputs([output], [model_file, *paths, *files], force)
    familiarities: list[float] = []
    try:
        if is_regressor(model):
            common.write_csv(["value"], partial(_values, model, familiarities), files, output)
        else:
            label = partial(_labels, model, unknown, familiarities)
            common.write_csv(["label", "confidence"], label, files, output)
    finally:
        if n_unfamiliar := sum(each < UNFAMILIAR for each in familiarities):
            remedy = "--unknown LABEL marks them" if unknown is None else f"labelled {unknown}"
            remedy = "their values are guesses" if is_regressor(model) else remedy
            common.say(
                f"{n_unfamiliar} of {len(familiarities)} image(s) were unfamiliar: unlike the "
                f"training images ({remedy})."
            )


def _values(model: Any, familiarities: list[float], files: list[str]) -> Iterable[list[float]]:
    rows = model.predict(files).reshape(len(files), -1).tolist()
    if hasattr(model, "familiarity"):
        familiarities += model.familiarity(files).tolist()
    return ([float(f"{value:.10g}") for value in row] for row in rows)


def _labels(
    model: Any, unknown: str | None, familiarities: list[float], files: list[str]
) -> Iterable[tuple[Any, float]]:
    """Labels and confidences. It adds to `familiarities`, if the model can judge them."""
    from .._pipelines import last_step, steps_of
    from ..classifier import knows_familiarity, probabilities_and_familiarity

    if knows_familiarity(steps_of(model)[-1]):
        probabilities, familiarity = probabilities_and_familiarity(*last_step(model, files))
    else:
        probabilities, familiarity = model.predict_proba(files), None
    labels = model.classes_[probabilities.argmax(axis=1)].astype(object)
    if familiarity is not None:
        familiarities += familiarity.tolist()
        if unknown is not None:
            labels[familiarity < UNFAMILIAR] = unknown
    return zip(labels.tolist(), probabilities.max(axis=1).round(4).tolist(), strict=True)
