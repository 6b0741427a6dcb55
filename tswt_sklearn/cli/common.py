"""Options and output that the commands share."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import click

from .._utils.atomic import write_atomically
from .._utils.signature import is_model, is_result
from .._utils.tables import csv_file, csv_line

FOLDER = click.Path(exists=True, file_okay=False)
INPUT_FILE = click.Path(exists=True, dir_okay=False)
OUTPUT_FILE = click.Path(dir_okay=False, writable=True)

_GROUP = 512  # Files between two writes of results.


def _check_jobs(_context: click.Context, _option: click.Parameter, n_jobs: int) -> int:
    if not n_jobs:
        raise click.BadParameter("give a number of threads, or -1 for one on each core.")
    return n_jobs


force_option = click.option(
    "--force", is_flag=True, help="Replace an output file even if tswt did not write it."
)
jobs_option = click.option(
    "-j", "--jobs", "n_jobs", default=-1, callback=_check_jobs, help="Threads; -1 is every core."
)
rotation_option = click.option(
    "--rotation-invariant", is_flag=True, help="Treat a rotated texture as the same texture."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Random seed."
)
zero_option = click.option(
    "--zero-is-class", is_flag=True, help="The marks are full masks, whose 0 is the background."
)


class Failures:
    """Reports each file that fails, so that the others go on; or `stops` at the first."""

    def __init__(self, *, stops: bool = False) -> None:
        self.stops, self.messages = stops, set[str]()

    def report(self, error: Exception, path: str = "") -> None:
        # An estimator that is given an array knows it only by its place.
        text = str(error).replace("Image 0 ", f"{path} ") if path else str(error)
        text = text or "Out of memory."
        text = text if path in text else f"{path}: {text}"
        if self.stops:
            raise click.ClickException(text) from error
        if text not in self.messages:
            self.messages.add(text)
            say(f"Error: {text}")

    def check(self) -> None:
        if self.messages:
            raise click.ClickException(f"There were {len(self.messages)} error(s); see above.")


def say(message: str) -> None:
    click.echo(message, err=True)


def shows_bars() -> bool:
    return sys.stderr.isatty()


def configure(model: Any, **options: Any) -> Any:
    """Set options such as `n_jobs` on the steps of a model that read the images."""
    from .._images import ImageEstimator

    parts = (model, *model.get_params().values())
    if not (readers := [part for part in parts if isinstance(part, ImageEstimator)]):
        raise ValueError("The model has no step that takes images, such as WaveletPacketEnergy.")
    for reader in readers:
        reader.set_params(**options)
    return model


def check_outputs(
    outputs: Iterable[str | Path | None],
    inputs: Iterable[str | Path | None],
    force: bool = False,
    new_folders: Iterable[str] = (),
    new_model: str | None = None,
) -> None:
    """Before any work: each output can be written, and destroys nothing of the user's.

    With `force` it may replace a file that is not ours, but still no input and no other output.
    `new_folders` are those that the command will make. `new_model` is the output that is a
    model, since only a model may replace one.
    """
    targets = [Path(output).expanduser().resolve() for output in outputs if output is not None]
    if repeated := [target for target, count in Counter(targets).items() if count > 1]:
        raise click.UsageError(f"Two outputs have the same path, {repeated[0]}.")
    planned = {Path(folder).resolve() for folder in new_folders}
    for target in targets:
        if not target.parent.is_dir() and planned.isdisjoint(target.parents):
            raise click.UsageError(f"The folder {target.parent} does not exist.")
    existing = {identity: target for target in targets if (identity := _identity(target))}
    for source in inputs if existing else ():
        if source is not None and _identity(Path(source)) in existing:
            raise click.UsageError(f"{source} is an input, and would be overwritten.")
    for target in () if force else existing.values():
        if not target.stat().st_size or is_result(target):
            continue
        if not is_model(target):
            problem = "exists, and has no sign that tswt wrote it"
        elif new_model is None or target != Path(new_model).expanduser().resolve():
            problem = "is a trained model"
        else:
            continue
        raise click.UsageError(
            f"{target} {problem}. Choose another name, or pass --force to replace it."
        )


def _identity(path: Path) -> tuple[int, int] | None:
    """What all names of one file share; None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def expand_folders(paths: Iterable[str]) -> list[str]:
    from ..datasets import find_images
    from ..datasets.sheets import is_sheet

    files = []
    for path in paths:
        if not (found := find_images(path) if Path(path).is_dir() or is_sheet(path) else [path]):
            raise click.UsageError(f"Found no images in {path}.")
        files += found
    return files


def in_groups(
    function: Callable[[list[str]], Any],
    paths: list[str],
    on_error: Callable[[Exception], None],
) -> Iterator[tuple[list[str], Any]]:
    """Apply a function to groups of files, halving a group that fails to find its bad ones."""

    def attempt(group: list[str]) -> Iterator[tuple[list[str], Any]]:
        try:
            result = function(group)
        except (ValueError, OSError) as error:
            if len(group) == 1:
                on_error(error)
                return
        else:
            yield group, result
            return
        yield from attempt(group[: len(group) // 2])
        yield from attempt(group[len(group) // 2 :])

    for start in range(0, len(paths), _GROUP):
        yield from attempt(paths[start : start + _GROUP])


def write_csv(
    header: Sequence[str],
    function: Callable[[list[str]], Iterable[Any]],
    paths: list[str],
    output: str | None = None,
) -> None:
    """One row a file. A file that fails is reported, and makes the exit code 1."""
    from tqdm import tqdm

    n_written = 0

    def rows() -> Iterator[list[Any]]:
        nonlocal n_written
        with tqdm(total=len(paths), unit="image", disable=not shows_bars()) as bar:
            for group, results in in_groups(
                function, paths, lambda e: bar.write(f"Error: {e}", sys.stderr)
            ):
                yield from ([path, *row] for path, row in zip(group, results, strict=True))
                bar.update(len(group))
                n_written += len(group)

    say(f"Reading {len(paths)} image(s)")
    write_table(["path", *header], rows(), output)
    check_all_done(n_written, len(paths))


def write_table(
    header: Sequence[str], rows: Iterable[Iterable[Any]], output: str | None = None
) -> None:
    """CSV on stdout, as the rows come, or in a file that Excel reads rightly."""
    if output is None:
        for row in chain([header], rows):
            print(csv_line(row), flush=True)
    else:
        write_atomically(output, csv_file(header, rows))
        say(f"Wrote {output}")


def check_all_done(n_done: int, n_files: int) -> None:
    if n_done < n_files:
        raise click.ClickException(f"{n_files - n_done} of {n_files} file(s) gave no result.")
