"""The command that labels whole images."""

from typing import Any

import click

from . import common


@click.command()
@click.argument("model_file", metavar="MODEL", type=common.INPUT_FILE)
@click.argument("paths", nargs=-1, required=True)
@common.jobs_option
def predict(model_file: str, paths: tuple[str, ...], n_jobs: int) -> None:
    """Print each image's path, label and confidence as CSV.

    PATHS are files or folders. A file that cannot be read is reported, and makes the exit code 1.

    \b
    Examples:
      tswt predict wood.tswt new/*.jpg
      tswt predict wood.tswt new/ > labels.csv
    """
    from ..persistence import load_model
    from ..segmenter import TextureSegmenter

    model = common.configure(load_model(model_file), n_jobs=n_jobs, verbose=False, image_shape=None)
    if isinstance(model, TextureSegmenter):
        raise ValueError(f"{model_file} labels pixels, not images. Use it with `tswt segment`.")
    if not hasattr(model, "predict_proba"):
        raise ValueError(f"{model_file} is no classifier with predict_proba.")

    def label(group: list[str]) -> Any:
        probabilities = model.predict_proba(group)
        labels = model.classes_[probabilities.argmax(axis=1)].tolist()
        return zip(labels, probabilities.max(axis=1).round(4).tolist(), strict=True)

    common.write_csv(["label", "confidence"], label, common.expand_folders(paths))
