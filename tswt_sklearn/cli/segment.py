"""The command that labels every pixel."""

from pathlib import Path

import click

from . import common

_LOSSLESS = (".png", ".tif", ".tiff")


@click.command()
@click.argument("image_file", metavar="IMAGE", type=common.INPUT_FILE)
@click.option(
    "--marks",
    "marks_file",
    type=common.INPUT_FILE,
    help="A label image, or strokes of flat colours on a black or transparent ground.",
)
@click.option("--model", "model_file", type=common.INPUT_FILE, help="A saved segmenter.")
@click.option("-o", "--output", type=common.OUTPUT_FILE, required=True, help="The label image.")
@click.option("--overlay", "overlay_file", type=common.OUTPUT_FILE, help="Also tint the image.")
@click.option("--save-model", "saved_file", type=common.OUTPUT_FILE, help="Keep the segmenter.")
@click.option(
    "--smoothness",
    type=float,
    help="From 0.1 to 10; lower keeps smaller regions. By default the marks decide.",
)
@common.rotation_option
@common.jobs_option
def segment(
    image_file: str,
    marks_file: str | None,
    model_file: str | None,
    output: str,
    overlay_file: str | None,
    saved_file: str | None,
    smoothness: float | None,
    rotation_invariant: bool,
    n_jobs: int,
) -> None:
    """Label every pixel of IMAGE, and print each class's share of the area.

    The label image holds small numbers, so it looks black: look at the overlay.

    \b
    Examples:
      tswt segment weld.png --marks strokes.png -o labels.png --overlay look.png
      tswt segment weld.png --marks strokes.png -o labels.png --save-model weld.tswt
      tswt segment next.png --model weld.tswt -o next-labels.png
    """
    if (marks_file is None) == (model_file is None):
        raise click.UsageError("Give either --marks or --model.")
    if model_file and (rotation_invariant or smoothness is not None):
        raise click.UsageError("--rotation-invariant and --smoothness need --marks.")
    if Path(output).suffix.lower() not in _LOSSLESS:
        raise click.UsageError("The label image must be a .png or a .tif, which keep exact values.")
    if overlay_file and Path(overlay_file).suffix.lower() not in (*_LOSSLESS, ".jpg", ".jpeg"):
        raise click.UsageError("The overlay must be a .png, a .tif or a .jpg.")
    common.check_outputs([output, overlay_file, saved_file], [image_file, marks_file, model_file])

    import numpy as np

    from .._utils.atomic import write_atomically
    from .._utils.pictures import encode, label_colors, overlay
    from .._utils.text import format_table
    from ..datasets import read_image, read_marks
    from ..persistence import load_model, save_model
    from ..segmenter import TextureSegmenter

    image, strokes = read_image(image_file), {}
    options = {} if smoothness is None else {"smoothness": smoothness}
    fresh = TextureSegmenter(rotation_invariant=rotation_invariant).set_params(**options)
    model = load_model(model_file) if model_file else fresh
    if not isinstance(model, TextureSegmenter):
        raise ValueError(f"{model_file} is no segmenter. Make one with `tswt train -m segmenter`.")
    model.set_params(n_jobs=n_jobs, verbose=common.shows_bars(), channel_axis=-1, image_shape=None)
    common.say(f"Segmenting {image_file}")
    if marks_file:
        painted = read_marks(marks_file)
        model.fit([image], [painted.marks])
        strokes = painted.colors
    labels = model.labels_.tolist()
    if max(labels) > np.iinfo(np.uint16).max:
        raise ValueError(f"The label {max(labels)} does not fit a 16-bit image.")
    label_map = model.predict([image])[0].astype(np.min_scalar_type(max(labels)), copy=False)

    write_atomically(output, encode(label_map, Path(output).suffix))
    if overlay_file:
        picture = overlay(image, label_map, strokes or label_colors(labels))
        write_atomically(overlay_file, encode(picture, Path(overlay_file).suffix))
    if saved_file:
        save_model(model.set_params(n_jobs=None, verbose=False), saved_file)
    area = np.count_nonzero(label_map)
    rows = [
        [label, strokes.get(label, name), f"{np.count_nonzero(label_map == label) / area:.1%}"]
        for label, name in zip(labels, model.classes_, strict=True)
    ]
    click.echo(format_table([["label", "class", "area"], *rows], n_left=2))
