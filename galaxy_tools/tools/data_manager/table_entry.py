"""Print a panel's row of the data table, as a data manager must."""

import json
from pathlib import Path

import click

from epicast.catalogue import PANELS
from epicast.errors import EpicastError
from epicast.io import containers


@click.command()
@click.argument("panel", type=click.Path(path_type=Path))
@click.option("--public", help="The public panel that it is.")
@click.option("--value", default="")
@click.option("--name", default="")
@click.option("--build", default="?", help="The genome build, where epicast does not know it by its lengths.")
def table_entry(panel: Path, public: str | None, value: str, name: str, build: str) -> None:
    description = containers.describe(panel)
    method, _, kind = description["kind"].partition(" ")
    if kind != "panel":
        raise EpicastError(f"This is an {description['kind']}, not a panel.")
    if public:
        value, name = public, f"{PANELS[public].contents} ({PANELS[public].assembly})"
    dbkey = build if description["assembly"] == "custom" else description["assembly"]
    # A tab or line break would split the row.
    row = {"value": value, "dbkey": dbkey, "name": " ".join(name.split()), "method": method, "path": panel.name}
    click.echo(json.dumps({"data_tables": {"epicast_panels": [row]}}))


if __name__ == "__main__":
    try:
        table_entry()
    except EpicastError as error:
        raise SystemExit(f"Error: {error}") from None
