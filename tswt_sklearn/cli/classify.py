"""Commands that describe and label whole images."""

import json
from pathlib import Path
from typing import Any

import click

from .._methods import DEFAULT_METHOD, METHODS, make_model
from . import common


@click.command()
@click.argument("folder", type=common.FOLDER)
@click.option(
    "-m",
    "--method",
    "methods",
    type=click.Choice(METHODS),
    multiple=True,
    help="Only this; repeatable.",
)
@click.option("--folds", type=click.IntRange(2), default=5, help="Cross-validation folds.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not tables.")
@click.option("--report", type=common.OUTPUT_FILE, help="Also write a self-contained HTML page.")
@common.rotation_option
@common.seed_option
@common.jobs_option
def evaluate(
    folder: str,
    methods: tuple[str, ...],
    folds: int,
    as_json: bool,
    report: str | None,
    rotation_invariant: bool,
    seed: int,
    n_jobs: int,
) -> None:
    """Cross-validate the methods on FOLDER, one subfolder a class.

    With one image a class, the samples are disjoint patches.

    \b
    Examples:
      tswt evaluate photos/
      tswt evaluate photos/ --report photos.html
      tswt evaluate photos/ -m texture -m paper --json
    """
    from .._atomic import write_atomically
    from ..datasets import load_folder
    from ..evaluation import compare_methods
    from ..report import html_report

    paths, labels = load_folder(folder, return_X_y=True)
    common.check_outputs([report], paths)
    common.say(f"Evaluating {len(paths)} images")
    result = compare_methods(
        paths,
        labels,
        methods=[method for method in METHODS if method in methods or not methods],
        n_folds=folds,
        rotation_invariant=rotation_invariant,
        random_state=seed,
        n_jobs=n_jobs,
        verbose=common.shows_bars(),
    )
    click.echo(json.dumps(result.to_dict(), indent=2) if as_json else result)
    if report:
        page = html_report(result, f"Texture evaluation of {Path(folder).resolve().name}")
        write_atomically(report, page.encode(errors="replace"))
        common.say(f"Wrote {report}")


@click.command()
@click.argument("folder", type=common.FOLDER)
@click.option("-o", "--output", type=common.OUTPUT_FILE, required=True, help="The model file.")
@click.option(
    "-m",
    "--method",
    type=click.Choice([*METHODS, "segmenter"]),
    default=DEFAULT_METHOD,
    help="A segmenter is for `tswt segment`, and the others for `tswt predict`.",
)
@common.rotation_option
@common.jobs_option
def train(folder: str, output: str, method: str, rotation_invariant: bool, n_jobs: int) -> None:
    """Fit a model on FOLDER, one subfolder a class, and save it.

    \b
    Examples:
      tswt train photos/ -o wood.tswt
      tswt train photos/ -o wood.tswt --method best-basis
    """
    from ..datasets import load_folder
    from ..persistence import save_model
    from ..segmenter import TextureSegmenter

    if rotation_invariant and method not in ("texture", "segmenter"):
        raise click.UsageError(f"The method {method} cannot be made rotation invariant.")
    found = load_folder(folder)
    common.check_outputs([output], found.data)
    if len(found.target_names) < 2:
        raise ValueError(
            f"At least two classes are needed, and {folder} has only {found.target[0]}."
        )
    if method == "segmenter":
        model = TextureSegmenter(rotation_invariant=rotation_invariant)
    else:
        model = make_model(method, rotation_invariant)
    common.say(f"Training on {len(found.data)} images of {len(found.target_names)} classes")
    common.configure(model, n_jobs=n_jobs, verbose=common.shows_bars()).fit(
        found.data, found.target
    )
    save_model(common.configure(model, n_jobs=None, verbose=False), output)
    common.say(f"Wrote {output}")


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


@click.command()
@click.argument("paths", nargs=-1, required=True)
@click.option(
    "--kind",
    type=click.Choice(["energy", "texture"]),
    default="energy",
    help="The paper's wavelet-packet energies, or the statistics of TextureFeatures.",
)
@click.option("--wavelet", default="db10", help="For energies: a PyWavelets name.")
@click.option("--depth", default=3, help="For energies: levels of decomposition.")
@click.option(
    "--color",
    type=click.Choice(["gray", "separate"]),
    default="gray",
    help="For energies: the luminance, or a tree for each channel.",
)
@common.rotation_option
@common.jobs_option
def features(
    paths: tuple[str, ...],
    kind: str,
    wavelet: str,
    depth: int,
    color: str,
    rotation_invariant: bool,
    n_jobs: int,
) -> None:
    """Print each image's features as CSV, in named columns.

    PATHS are files or folders. A file that cannot be read is reported, and makes the exit code 1.

    \b
    Examples:
      tswt features photos/ > energies.csv
      tswt features photos/ --kind texture > features.csv
    """
    import numpy as np
    from sklearn.base import clone

    from ..energy import MAX_DEPTH, WaveletPacketEnergy
    from ..features import TextureFeatures

    if rotation_invariant and kind == "energy":
        raise click.UsageError("--rotation-invariant needs --kind texture.")
    transformer: Any = TextureFeatures(rotation_invariant=rotation_invariant, n_jobs=n_jobs)
    if kind == "energy":
        transformer = WaveletPacketEnergy(wavelet, depth, color=color, n_jobs=n_jobs)
    files = common.expand_folders(paths)

    # The columns depend on the most channels that any image has.
    n_channels = 1
    if kind == "texture" or color == "separate":
        fits = common.in_groups(lambda group: clone(transformer).fit(group), files, lambda _: None)
        n_channels = max((fitted.n_channels_ for _, fitted in fits), default=1)
    # A peak of 8 lies between the two scales that a fitted transformer tells apart.
    shape = (2**MAX_DEPTH, 2**MAX_DEPTH, n_channels)
    transformer.fit([np.linspace(0, 8, np.prod(shape), dtype=np.float32).reshape(shape)])
    header = transformer.get_feature_names_out()
    common.write_csv(header, lambda group: transformer.transform(group).tolist(), files)
