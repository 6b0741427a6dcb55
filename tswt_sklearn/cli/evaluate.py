"""The command that scores a method on labelled images."""

import json
from pathlib import Path

import click

from .._methods import METHODS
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
    from .._utils.atomic import write_atomically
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
