"""The command that looks for defects."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from . import common


@click.command()
@click.argument("model_file", metavar="MODEL", type=common.INPUT_FILE)
@click.argument("paths", nargs=-1, required=True)
@click.option("-o", "--output", type=common.OUTPUT_FILE, help="Write the verdicts here.")
@click.option(
    "--overlay",
    type=click.Path(writable=True),
    help="A folder for the images under their heat maps; or a picture's name, for one image.",
)
@click.option("--defects", "table", type=common.OUTPUT_FILE, help="A CSV with each defect's box.")
@common.force_option
@common.jobs_option
def inspect(
    model_file: str,
    paths: tuple[str, ...],
    output: str | None,
    overlay: str | None,
    table: str | None,
    force: bool,
    n_jobs: int,
) -> None:
    """Print each image's path, verdict and score as CSV.

    MODEL is from `tswt train --method defects`. An image is defective if its score is above the
    threshold. PATHS are files or folders. A file that cannot be read is reported, and makes the
    exit code 1.

    \b
    Examples:
      tswt inspect fabric.tswt new/
      tswt inspect fabric.tswt new/ -o verdicts.csv --overlay look/ --defects defects.csv
    """
    from .._defects.model import Defect
    from ..defects import DefectDetector
    from ..persistence import load_model
    from .segment_files import Targets, check_targets, find_inputs, name_targets

    model = load_model(model_file)
    if not isinstance(model, DefectDetector):
        raise ValueError(
            f"{model_file} is no defect detector. Make one with `tswt train --method defects`."
        )
    model.set_params(n_jobs=n_jobs, verbose=False, image_shape=None)
    wanted = Targets(None, overlay, None)
    images = find_inputs(paths, None, None, wanted)[0]
    targets = name_targets(paths, images, wanted)
    check_targets(targets, wanted, [output, table], [*images, model_file], force)
    defects: dict[str, list[Defect]] = {}

    def judge(group: list[str]) -> Iterator[list[Any]]:
        for path, finding in zip(group, model._inspect(group), strict=True):
            found = finding.defects()
            if target := targets[path].overlay:
                _write_overlay(path, finding, found, Path(target))
            defects[path] = found
            verdict = "defective" if finding.is_defective else "good"
            yield [verdict, round(finding.score, 3), round(finding.threshold, 3), len(found)]

    try:
        header = ["verdict", "score", "threshold", "n_defects"]
        common.write_csv(header, lambda group: list(judge(group)), images, output)
    finally:  # A file that failed must not cost the others their rows.
        if table and defects:
            rows = ([path, *x[:-1], round(x.score, 3)] for path in defects for x in defects[path])
            common.write_table(["path", *Defect._fields], rows, table)
    common.say(f"{sum(map(bool, defects.values()))} of {len(defects)} image(s) are defective")


def _write_overlay(path: str, finding: Any, defects: list[Any], target: Path) -> None:
    from .._defects.pictures import heat_overlay
    from .._images import read_image
    from .._utils.atomic import write_atomically
    from .._utils.pictures import encode

    picture = heat_overlay(read_image(path), finding.heat_map(), finding.limit, defects)
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, encode(picture, target.suffix))
