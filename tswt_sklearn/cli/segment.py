"""The command that labels every pixel."""

from pathlib import Path

import click

from . import common

_OUTPUT = click.Path(writable=True)
_INPUT = click.Path(exists=True)


@click.command()
@click.argument("paths", metavar="IMAGES...", nargs=-1, required=True, type=_INPUT)
@click.option(
    "--marks",
    type=_INPUT,
    help="A label image, or strokes of flat colours on a black or transparent ground. Or a folder "
    "of those, named like their images.",
)
@common.zero_option
@click.option("--train", type=_INPUT, help="The images that the marks are for, if not IMAGES.")
@click.option("--model", "model_file", type=common.INPUT_FILE, help="A saved segmenter.")
@click.option("-o", "--output", type=_OUTPUT, help="The label image.")
@click.option("--overlay", type=_OUTPUT, help="The image, tinted, with a legend.")
@click.option("--probabilities", type=_OUTPUT, help="A TIFF with a channel for each class.")
@click.option("--csv", "table", type=common.OUTPUT_FILE, help="Each class's area and objects.")
@click.option("--save-model", "saved_file", type=common.OUTPUT_FILE, help="Keep the segmenter.")
@click.option(
    "--smoothness",
    type=float,
    help="From 0.1 to 10; lower keeps smaller regions. By default the marks decide.",
)
@common.rotation_option
@common.force_option
@common.jobs_option
def segment(
    paths: tuple[str, ...],
    marks: str | None,
    zero_is_class: bool,
    train: str | None,
    model_file: str | None,
    output: str | None,
    overlay: str | None,
    probabilities: str | None,
    table: str | None,
    saved_file: str | None,
    smoothness: float | None,
    rotation_invariant: bool,
    force: bool,
    n_jobs: int,
) -> None:
    """Label every pixel of IMAGES, and print each class's share of the area.

    IMAGES are pictures, TIFF stacks or folders. For a folder or several files, --output, --overlay
    and --probabilities name folders. A file that fails is reported, and makes the exit code 1.

    \b
    Examples:
      tswt segment weld.png --marks strokes.png -o labels.png --overlay look.png
      tswt segment images/ --marks masks/ --zero-is-class -o labels/ --save-model weld.tswt
      tswt segment new/ --model weld.tswt -o new-labels/ --csv areas.csv
    """
    if (marks is None) == (model_file is None):
        raise click.UsageError("Give either --marks or --model.")
    if model_file and (rotation_invariant or zero_is_class or train or smoothness is not None):
        raise click.UsageError(
            "--rotation-invariant, --smoothness, --train and --zero-is-class need --marks."
        )
    if not any((output, overlay, probabilities, table, saved_file)):
        raise click.UsageError("Give -o/--output, or another file to write.")

    from ..persistence import save_model
    from ..segmenter import TextureSegmenter
    from .segment_files import Targets, check_targets, find_inputs, name_targets
    from .segment_maps import Labeller
    from .segment_training import fit_marked, load_segmenter

    wanted = Targets(output, overlay, probabilities)
    images, pairs, inputs = find_inputs(paths, train, marks, wanted)
    targets = name_targets(paths, images, wanted)
    check_targets(targets, wanted, [table], [*paths, *inputs, model_file], force, saved_file)

    failures = common.Failures(stops=len({*images, *pairs}) == 1)
    options = {} if smoothness is None else {"smoothness": smoothness}
    fresh = TextureSegmenter(zero_is_class=zero_is_class, rotation_invariant=rotation_invariant)
    model = load_segmenter(model_file) if model_file else fresh.set_params(**options)
    model.set_params(n_jobs=n_jobs, verbose=common.shows_bars())
    colors = fit_marked(model, pairs, marks, failures) if marks else {}
    if saved_file:
        Path(saved_file).parent.mkdir(parents=True, exist_ok=True)  # It may be an output folder.
        save_model(model.set_params(n_jobs=None, verbose=False), saved_file)
    if output or overlay or probabilities or table:
        labeller = Labeller(model.set_params(n_jobs=n_jobs), colors)
        labeller.label_files(targets, table, failures)
    failures.check()
