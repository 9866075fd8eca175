"""`epicast kipoi ...`"""

from pathlib import Path

import click

from epicast.cli import options as common
from epicast.cli.options import INPUT_FILE, StrictGroup, option


@click.group(cls=StrictGroup)
def kipoi() -> None:
    """Share your own models through Kipoi."""


@kipoi.command()
@click.argument("model", type=INPUT_FILE)
@option("--author", "authors", multiple=True, metavar="NAME", help="Who trained the model.")
@option("--license", "licence", default="MIT", show_default=True, help="The licence of the model's weights.")
@common.output_folder_option
def export(model: Path, output: Path, authors: tuple[str, ...], licence: str) -> None:
    """Write a MODEL from 'epitome train' or 'ocelot train' as a Kipoi entry.

    The folder gets the weights, model.yaml, a simulated example and its expected predictions. It gets no part
    of your panel.
    """
    try:
        from epicast.kipoi import export
    except ModuleNotFoundError as error:
        raise click.ClickException(f"{error}. In epicast's folder, run pip install '.[kipoi]'") from None

    export(model, output, authors, licence)
    click.echo(f"Wrote {output}. Check it with 'kipoi test'.", err=True)
