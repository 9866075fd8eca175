"""The `epicast` command."""

import gc
import logging
import signal
import sys
from pathlib import Path
from typing import Any

import click

from epicast import __version__
from epicast.cli import options as common
from epicast.cli.chain import chain
from epicast.cli.epitome import epitome
from epicast.cli.epitome_analyses import ANALYSES
from epicast.cli.epitome_batches import BATCHES
from epicast.cli.epitome_variants import variants
from epicast.cli.fetch import fetch
from epicast.cli.install import install
from epicast.cli.kipoi import kipoi
from epicast.cli.ocelot import ocelot
from epicast.cli.options import StrictGroup, show
from epicast.errors import EpicastError


class _Once(logging.Filter):
    """A job of many samples would repeat the same note for each."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        is_new = record.getMessage() not in self._seen
        self._seen.add(record.getMessage())
        return is_new


class _Epicast(StrictGroup):
    def invoke(self, ctx: click.Context) -> Any:
        """Show notes on standard error, and a failure as one message."""
        logger, handler = logging.getLogger("epicast"), logging.StreamHandler()
        handler.addFilter(_Once())
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        try:
            return super().invoke(ctx)
        except (EpicastError, OSError) as error:
            raise click.ClickException(str(error)) from None
        finally:
            logger.removeHandler(handler)


@click.group(cls=_Epicast, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="epicast")
def epicast() -> None:
    """Predict the epigenome tracks that a lab did not measure.

    Start with 'epicast demo -o demo'.
    """


@epicast.command()
@common.seed_option
@common.output_folder_option
@common.threads_option
def demo(output: Path, seed: int) -> None:
    """Run both methods on simulated cells. Needs no data and no network."""
    from epicast.demo import run_demo

    show(run_demo(output, seed))
    click.echo(f"Open {output / 'report.html'}.", err=True)


@epicast.command()
@click.argument("file_or_name", required=False)
def info(file_or_name: str | None) -> None:
    """Describe a panel or model. Alone, list the public panels and pretrained models."""
    from epicast.reporting.info import describe, overview

    click.echo(describe(file_or_name) if file_or_name else overview())


for subcommand in (variants, *BATCHES, *ANALYSES):
    epitome.add_command(subcommand)
for part in (epitome, ocelot, fetch, install, chain, kipoi):
    epicast.add_command(part)


def main() -> None:
    # A cluster ends jobs with SIGTERM; leaving by an exception removes partial outputs.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Importing pandas, Numba and TensorFlow makes many lasting objects, which the collector would scan again and again.
    gc.set_threshold(200_000)
    try:
        epicast()
    finally:
        gc.freeze()
