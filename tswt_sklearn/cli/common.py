"""Options and output that the commands share."""

import csv
import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

FOLDER = click.Path(exists=True, file_okay=False)
INPUT_FILE = click.Path(exists=True, dir_okay=False)
OUTPUT_FILE = click.Path(dir_okay=False, writable=True)

_GROUP = 512  # Files between two writes of results.


def _check_jobs(_context: click.Context, _option: click.Parameter, n_jobs: int) -> int:
    if not n_jobs:
        raise click.BadParameter("give a number of threads, or -1 for one on each core.")
    return n_jobs


jobs_option = click.option(
    "-j", "--jobs", "n_jobs", default=-1, callback=_check_jobs, help="Threads; -1 is every core."
)
rotation_option = click.option(
    "--rotation-invariant", is_flag=True, help="Treat a turned texture as the same texture."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Random seed."
)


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


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Before any work: each output can be written, and replaces no input and no other output."""
    targets = [Path(output).resolve() for output in outputs if output is not None]
    if len(set(targets)) < len(targets):
        raise click.UsageError("Two outputs have the same path.")
    for target in targets:
        if not target.parent.is_dir():
            raise click.UsageError(f"The folder {target.parent} does not exist.")
    existing = [target for target in targets if target.exists()]
    for source in inputs if existing else ():
        if source is not None and any(target.samefile(source) for target in existing):
            raise click.UsageError(f"{source} is an input, and would be overwritten.")


def expand_folders(paths: Iterable[str]) -> list[str]:
    from ..datasets import find_images

    files = []
    for path in paths:
        if not (found := find_images(path) if Path(path).is_dir() else [path]):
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
    header: Sequence[str], function: Callable[[list[str]], Iterable[Any]], paths: list[str]
) -> None:
    """One row a file. A file that fails is reported, and makes the exit code 1."""
    from tqdm import tqdm

    say(f"Reading {len(paths)} image(s)")
    _write_rows([["path", *header]])
    n_written = 0
    with tqdm(total=len(paths), unit="image", disable=not shows_bars()) as bar:
        for group, rows in in_groups(
            function, paths, lambda e: bar.write(f"Error: {e}", sys.stderr)
        ):
            _write_rows([path, *row] for path, row in zip(group, rows, strict=True))
            bar.update(len(group))
            n_written += len(group)
    if n_written < len(paths):
        raise click.ClickException(
            f"{len(paths) - n_written} of {len(paths)} file(s) gave no result."
        )


def _write_rows(rows: Iterable[Iterable[Any]]) -> None:
    lines = []
    for row in rows:
        line = io.StringIO()
        csv.writer(line).writerow(map(_as_text, row))  # With CRLF it quotes both kinds of newline.
        lines.append(line.getvalue().removesuffix("\r\n"))
    print(*lines, sep="\n", flush=True)


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell
