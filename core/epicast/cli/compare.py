"""`epicast ocelot compare`"""

from pathlib import Path
from typing import Any

import click

from epicast.cli.options import INPUT_FILE, AssayFile, StrictCommand, output_folder_option, report_option, seed_option


class NamedFile(AssayFile):
    name = "NAME=FILE"


@click.command(cls=StrictCommand)
@click.argument("tables", nargs=-1, type=INPUT_FILE)
@click.option(
    "--table",
    "named_tables",
    multiple=True,
    type=NamedFile(),
    help="A table with the name of its track, or of its method if it has a row per track. May be repeated.",
)
@seed_option
@report_option
@output_folder_option
def compare(tables: tuple[Path, ...], named_tables: tuple[tuple[str, Path], ...], **arguments: Any) -> None:
    """Rank methods over many tracks, and test each pair on each metric.

    TABLES are metrics.tsv files from 'evaluate', one per track, or tables with a row per track (column id or
    track), one per method. Writes ranking.tsv and tests.tsv.
    """
    from epicast.ocelot.analyses.comparison import compare

    ranking = compare([*tables, *named_tables], **arguments).ranking
    click.echo(ranking.loc[:, :"tracks"].to_string(index=False, float_format="{:.3g}".format))
