"""The command that prints features."""

from typing import Any

import click

from . import common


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
    from sklearn.base import clone

    from .._images.base import fit_to_channels
    from ..energy import WaveletPacketEnergy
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
    fit_to_channels(transformer, n_channels)
    header = transformer.get_feature_names_out()
    common.write_csv(header, lambda group: transformer.transform(group).tolist(), files)
