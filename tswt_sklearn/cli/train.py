"""The command that fits and saves a model."""

import click

from .._methods import DEFAULT_METHOD, METHODS, make_model
from . import common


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
