"""Commands that run the paper's experiment."""

import click

from . import common


@click.command()
def demo() -> None:
    """Run the paper's experiment on three bundled textures.

    \b
    Example:
      tswt demo
    """
    from ..classifier import TextureClassifier
    from ..datasets import load_textures
    from ..experiments import paper_experiment

    click.echo(
        "How well each method tells brick, grass and gravel apart from tiny 16×16 patches\n"
        "(100 to train and 100 to test of each; chance is 33%), and how much its trees vary.\n"
    )
    others = {"TextureClassifier": TextureClassifier()}
    click.echo(paper_experiment(load_textures().data, size=16, others=others))


@click.command()
@click.argument("folder", type=common.FOLDER, required=False)
@click.option("--sets", type=click.IntRange(1), default=20, help="Random sets of 25 plates.")
@click.option("--size", type=click.IntRange(8), default=256, help="The side of a patch.")
@common.seed_option
@common.jobs_option
def reproduce(folder: str | None, sets: int, size: int, seed: int, n_jobs: int) -> None:
    """Print the paper's Tables 1 and 2 for the plates in FOLDER.

    Each image is a class. Without FOLDER, the 111 Brodatz plates are downloaded, once.

    \b
    Examples:
      tswt reproduce
      tswt reproduce plates/ --size 128
    """
    from ..datasets import fetch_brodatz
    from ..energy import WaveletPacketEnergy
    from ..experiments import paper_experiment

    verbose = common.shows_bars()
    plates = common.expand_folders([folder]) if folder else fetch_brodatz(verbose=verbose).data
    common.say(f"Running the experiment on {len(plates)} plates")
    energy = WaveletPacketEnergy(n_jobs=n_jobs)
    click.echo(
        paper_experiment(
            plates, size=size, n_sets=sets, energy=energy, random_state=seed, verbose=verbose
        )
    )
