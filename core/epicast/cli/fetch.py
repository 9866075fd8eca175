"""`epicast fetch` and `epicast install`: getting public reference data."""

from pathlib import Path
from typing import Any

import click

from epicast.catalogue import PANELS
from epicast.cli import options as common
from epicast.cli.options import INPUT_FILE, StrictCommand, option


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
    type=click.Choice(["hg19", "hg38", "GRCh38", "mm10"], case_sensitive=False),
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


@click.command(cls=StrictCommand)
@click.argument("name", type=click.Choice(list(PANELS), case_sensitive=False))
@option("--regions", type=INPUT_FILE, help="For roadmap-hg19: read only these regions (BED).")
@option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write the panel here, not in the cache."
)
@common.threads_option
def install(name: str, regions: Path | None, output: Path | None) -> None:
    """Build a public panel ahead of its first use, and print its path."""
    if PANELS[name].method == "Ocelot":
        from epicast.ocelot.panel.public import install_panel as install_signal

        click.echo(install_signal(name, output, regions))
    elif regions:
        raise click.UsageError(f"--regions is for signal panels. {name} always covers the whole genome.")
    else:
        from epicast.epitome.panel.public import install_panel as install_peaks

        click.echo(install_peaks(name, output))
