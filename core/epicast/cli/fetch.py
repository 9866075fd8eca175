"""`epicast fetch`"""

from typing import Any

import click

from epicast.cli import options as common
from epicast.cli.options import StrictCommand, option


@click.command(cls=StrictCommand)
@option(
    "--source",
    type=click.Choice(["encode", "chip-atlas"], case_sensitive=False),
    default="encode",
    show_default=True,
    help="The collection to fetch from.",
)
@option(
    "--assembly",
    required=True,
    type=click.Choice(["hg19", "hg38", "GRCh38", "mm10", "mm39"], case_sensitive=False),
    help="The genome assembly. hg38 and GRCh38 are the same.",
)
@option("--signal", is_flag=True, help="Histone p-value bigWigs for Ocelot, in place of peaks for Epitome.")
@option("--cell", "cells", multiple=True, metavar="CELL", help="A cell type. Default: all.")
@option("--target", "targets", multiple=True, metavar="TARGET", help="A factor or mark. Default: all.")
@option(
    "--min-cells",
    type=click.IntRange(1),
    help="Leave out targets that fewer cells have. Default: 3, or the number of cells named if that is less.",
)
@option("--max-replicates", type=click.IntRange(1), help="Experiments per cell and assay. Default: all.")
@option(
    "--list-only",
    is_flag=True,
    help="Write the choice to selection.tsv, and download none of it.",
    form="Write the choice as a table, and download none of it.",
)
@common.output_folder_option
def fetch(**arguments: Any) -> None:
    """Download reference experiments from ENCODE or ChIP-Atlas, with a sample sheet for 'panel'.

    Writes files/, sheet.tsv and genome.sizes. Run it again to go on after a failure.

    \b
    Example:
      epicast fetch --assembly hg38 --target CTCF -o references
    """
    from epicast.execution import running
    from epicast.fetch import fetch

    with running(progress=True):
        sheet = fetch(**arguments)
    name = "selection.tsv" if arguments["list_only"] else "sheet.tsv"
    click.echo(f"Wrote {arguments['output'] / name}: {len(sheet):,} files.", err=True)
