"""The `tswt` command. Commands import the library when they run, so that help comes at once."""

import warnings
from typing import Any

import click

from .evaluate import evaluate
from .features import features
from .inspect import inspect
from .paper import demo, reproduce
from .predict import predict
from .process import run
from .segment import segment
from .train import train


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda text, *_: click.echo(f"Warning: {text}", err=True)
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly.
        except (ValueError, OSError, MemoryError) as error:
            raise click.ClickException(str(error) or "Out of memory.") from error


@click.group(
    cls=_Commands,
    commands=[demo, evaluate, train, predict, features, segment, inspect, reproduce],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="tswt-sklearn")
def tswt() -> None:
    """Recognise textures from a few labelled images.

    \b
    Examples:
      tswt demo
      tswt evaluate photos/
      tswt train photos/ -o wood.tswt
      tswt predict wood.tswt new/*.jpg

    The first run compiles the kernels, which takes some seconds.
    """


def main() -> None:
    run(tswt)
