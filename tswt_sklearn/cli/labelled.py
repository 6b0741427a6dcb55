"""What `train` and `evaluate` share: a folder or a sheet of labelled images."""

from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

from . import common

_OPTIONS = (
    click.argument("folder", type=click.Path(exists=True)),
    click.option("--target", metavar="COLUMN", help="A sheet's column of labels."),
    click.option("--groups", metavar="COLUMN", help="A sheet's column of specimens."),
    click.option("--numeric", is_flag=True, help="The labels are numbers: use a regressor."),
)


def options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def load(folder: str, target: str | None, groups: str | None, numeric: bool) -> Any:
    from ..datasets import load_folder

    found = load_folder(folder, target=target, groups=groups, numeric=numeric)
    for note in found.notes:
        common.say(note)
    if not numeric and any(_is_fraction(name) for name in found.target_names):
        common.say("Each different label is a class. To predict a number, pass --numeric.")
    return found


def refuse(names: list[str], cause: str) -> None:
    """Stop if any of these parameters was given, since it would have no effect."""
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[-1]} does not apply {cause}.")


def _is_fraction(label: str) -> bool:
    return (
        not label.isdecimal()
        and label.lstrip("-").replace(",", ".").replace(".", "", 1).isdecimal()
    )
