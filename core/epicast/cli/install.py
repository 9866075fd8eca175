"""`epicast install`"""

from pathlib import Path

import click

from epicast.catalogue import PANELS
from epicast.cli import options as common
from epicast.cli.options import INPUT_FILE, StrictCommand, option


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
