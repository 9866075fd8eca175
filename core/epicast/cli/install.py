"""`epicast install`"""

from pathlib import Path

import click

from epicast.catalogue import PANELS
from epicast.cli import options as common
from epicast.cli.options import INPUT_FILE, StrictCommand, option


@click.command(cls=StrictCommand)
@click.argument("name", type=click.Choice(list(PANELS), case_sensitive=False))
@option("--regions", type=INPUT_FILE, help="For a signal panel: read only these regions (BED).")
@option(
    "--cell",
    "cells",
    multiple=True,
    metavar="CELL",
    help="For a signal panel: a cell to take, or 'default' for the default set.",
    form="For a signal panel: the cells to take. Default: a set of 12.",
)
@option(
    "--mark",
    "marks",
    multiple=True,
    metavar="MARK",
    help="For a signal panel: a mark to take, in place of the common ones.",
)
@option("--list-cells", is_flag=True, help="For a signal panel: list its cells and their marks, and build nothing.")
@option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write the panel here, not in the cache."
)
@common.threads_option
def install(
    name: str,
    regions: Path | None,
    cells: tuple[str, ...],
    marks: tuple[str, ...],
    list_cells: bool,
    output: Path | None,
) -> None:
    """Build a public panel ahead of its first use, and print its path."""
    if PANELS[name].method == "Ocelot" and list_cells:
        from epicast.catalogue.signal_sources import signal_cells

        click.echo("cell\talias\tdefault\tmarks")
        for cell in sorted(signal_cells(name), key=lambda cell: not cell.is_default):
            click.echo(f"{cell.name}\t{cell.alias}\t{'yes' if cell.is_default else 'no'}\t{' '.join(cell.files)}")
    elif PANELS[name].method == "Ocelot":
        from epicast.ocelot.panel.public import install_panel as install_signal

        click.echo(install_signal(name, output, regions, marks, cells))
    elif regions or cells or marks or list_cells:
        raise click.UsageError(f"Regions, cells and marks are chosen for signal panels only. {name} comes whole.")
    else:
        from epicast.epitome.panel.public import install_panel as install_peaks

        click.echo(install_peaks(name, output))
