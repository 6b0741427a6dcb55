"""The command that prints features."""

import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click

from . import common


@click.command()
@click.argument("paths", nargs=-1, required=True)
@click.option(
    "--kind",
    type=click.Choice(["energy", "texture"]),
    help="The paper's wavelet-packet energies (the default), or the statistics of TextureFeatures.",
)
@click.option(
    "--regions",
    type=click.Path(exists=True),
    help="A label image, or a folder of them named like the images: a row of texture features for "
    "each region.",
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
@click.option("-o", "--output", type=common.OUTPUT_FILE, help="A CSV file, instead of stdout.")
@common.force_option
@common.jobs_option
def features(
    paths: tuple[str, ...],
    kind: str | None,
    regions: str | None,
    wavelet: str,
    depth: int,
    color: str,
    rotation_invariant: bool,
    output: str | None,
    force: bool,
    n_jobs: int,
) -> None:
    """Print the features of each image, or of each labelled region, as CSV.

    PATHS are files or folders. A file that cannot be read, or has other bands than most, is
    reported, and makes the exit code 1.

    \b
    Examples:
      tswt features photos/ > energies.csv
      tswt features photos/ --kind texture -o features.csv
      tswt features slide.tif --regions cells.tif -o cells.csv
    """
    from .._images.base import fit_to_channels
    from ..energy import WaveletPacketEnergy
    from ..features import TextureFeatures

    if regions and kind == "energy":
        raise click.UsageError("--regions gives texture features. Leave out --kind energy.")
    is_texture = bool(regions) or kind == "texture"
    if rotation_invariant and not is_texture:
        raise click.UsageError("--rotation-invariant needs --kind texture.")
    transformer: Any = TextureFeatures(rotation_invariant=rotation_invariant, n_jobs=n_jobs)
    if not is_texture:
        transformer = WaveletPacketEnergy(wavelet, depth, color=color, n_jobs=n_jobs)
    files = common.expand_folders(paths)
    common.check_outputs([output], [*paths, *files, *_label_files(regions)], force)
    if regions:
        files, pairs = _pair(files, regions)
    has_channels = is_texture or color == "separate"
    fit_to_channels(transformer, _usual_channels(files, n_jobs) if has_channels else 1)
    if regions:
        _write_regions(transformer, files, pairs, output)
    else:
        header = transformer.get_feature_names_out()
        common.write_csv(header, lambda group: transformer.transform(group).tolist(), files, output)


def _usual_channels(files: list[str], n_jobs: int) -> int:
    """The channels that get columns. Grey goes with colour, and an odd file decides nothing."""
    from .._utils.parallel import count_workers, map_in_order

    counts = Counter(map_in_order(_count_channels, files, count_workers(n_jobs, len(files))))
    del counts[0]
    if counts[3]:
        counts[3] += counts.pop(1, 0)
    return max(sorted(counts), key=counts.__getitem__, default=1)


def _count_channels(path: str) -> int:
    from ..regions import one_image

    try:
        return one_image(path).shape[1]
    except (ValueError, OSError):
        return 0  # It is reported when its row is due.


def _label_files(regions: str | None) -> list[str]:
    return common.expand_folders([regions] if regions else [])


def _pair(files: list[str], regions: str) -> tuple[list[str], dict[str, str]]:
    """The images, without any label images among them, and the label image of each that has one."""
    from ..datasets.pairs import match_marks, split_marks

    labels = _label_files(regions)
    if {Path(file).resolve() for file in files} <= {Path(file).resolve() for file in labels}:
        labels = split_marks(labels, regions)[1]  # One folder holds both.
    taken = {Path(file).resolve() for file in labels}
    images = [file for file in files if Path(file).resolve() not in taken]
    if not images or not labels:
        raise click.UsageError(
            f"Cannot tell the images from the label images in {regions}. Keep them in two folders, "
            "or name them like a.png and a_mask.png."
        )
    if Path(regions).is_dir():
        return images, match_marks(images, labels)
    if len(images) > 1:
        common.say(f"Using the regions of {regions} for every image")
    return images, dict.fromkeys(images, regions)


def _write_regions(
    transformer: Any, files: list[str], pairs: dict[str, str], output: str | None
) -> None:
    from tqdm import tqdm

    from .._utils.parallel import count_workers, map_in_order

    names, n_done = transformer.feature_names_, 0
    task = partial(_describe_regions, names, transformer.n_channels_, pairs)

    def rows() -> Iterator[list[Any]]:
        nonlocal n_done
        results = map_in_order(task, files, count_workers(transformer.n_jobs, len(files)))
        for path, result in zip(
            tqdm(files, unit="image", disable=not common.shows_bars()), results, strict=True
        ):
            if isinstance(result, str):
                tqdm.write(f"Error: {result}", sys.stderr)
                continue
            n_done += 1
            yield from ([path, label, *row.tolist()] for label, row in zip(*result, strict=True))

    common.say(f"Reading {len(files)} image(s)")
    common.write_table(["path", "label", *names], rows(), output)
    common.check_all_done(n_done, len(files))


def _describe_regions(names: Any, n_channels: int, pairs: dict[str, str], path: str) -> Any:
    """One image's labels and their features, or why it has none."""
    from .._features.regions import labelled_features
    from ..datasets.label_images import read_labels
    from ..regions import label_image, one_image

    if path not in pairs:
        return f"No label image matches {path} by name."
    try:
        planes = one_image(path, n_channels=n_channels)
        labels, are_colours = read_labels(pairs[path])
        found, rows = labelled_features(names, planes, label_image(labels, planes))
    except (ValueError, OSError) as error:
        return str(error)
    if not len(found):
        warnings.warn(f"{pairs[path]} has no regions.", stacklevel=1)
    return [f"#{label:06x}" if are_colours else label for label in found.tolist()], rows
