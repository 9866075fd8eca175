"""What a Galaxy job does before and after `epicast`: it writes a sample sheet, and names the results."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import TextIO

import click

from epicast.errors import EpicastError
from epicast.io import containers
from epicast.io.sheets import read_table
from epicast.io.text import binary_format
from epicast.names import file_stem, listed

Row = dict[str, str]


@click.group()
def job() -> None:
    pass


@job.command()
@click.argument("datasets", type=click.File(encoding="utf-8"))
@click.option("--given", help="A user's sheet, whose `file` column names the datasets.")
def sheet(datasets: TextIO, given: str | None) -> None:
    """Write sheet.tsv for DATASETS, which has a line of JSON for each: path, name, build, cell and assay."""
    rows = _read(datasets)
    links: dict[str, Path] = {}
    with Path("sheet.tsv").open("w", newline="", encoding="utf-8") as file:
        # The file comes first, because a line that starts with a cell called "#1" would be a comment.
        writer = csv.writer(file, delimiter="\t")
        writer.writerow(["file", "cell", "assay", "missing_chroms"])
        for row in _rows_of_sheet(given, rows) if given else rows:
            if row["path"] not in links:
                links[row["path"]] = link = Path("inputs", str(len(links) + 1), file_stem(row["name"]))
                link.parent.mkdir(parents=True)
                link.symlink_to(row["path"])
            writer.writerow([links[row["path"]], row["cell"], row["assay"], row.get("missing_chroms", "")])


def _read(datasets: TextIO) -> list[Row]:
    return [json.loads(line) for line in datasets if line.strip()]


def _rows_of_sheet(given: str, datasets: list[Row]) -> Iterator[Row]:
    """The sheet's rows with their datasets. A sheet never names a path, or it could read any file of the server."""
    claimed: dict[str, str] = {}
    for line, row in read_table(given, ("cell", "assay", "file"), "a sample sheet").items():
        matches = [dataset for dataset in datasets if dataset["name"] == row["file"]]
        matches = matches or [dataset for dataset in datasets if _uploaded(dataset["name"]) == _uploaded(row["file"])]
        if len(matches) != 1:
            names = listed(dataset["name"] for dataset in datasets)
            raise EpicastError(
                f"{given}, line {line}: '{row['file']}' must name one element of the collection: {names}."
            )
        if claimed.setdefault(matches[0]["path"], row["file"]) != row["file"]:
            raise EpicastError(
                f"{given}, line {line}: '{row['file']}' and '{claimed[matches[0]['path']]}' are the same element. "
                "Give each file its own name."
            )
        yield row | {"path": matches[0]["path"], "name": matches[0]["name"]}


def _uploaded(name: str) -> str:
    """A file's name once it is in Galaxy, which has no folders and unpacks what it can."""
    return PurePosixPath(name).name.removesuffix(".gz")


@job.command()
@click.argument("datasets", type=click.File(encoding="utf-8"))
@click.argument("assembly", required=False)
def lengths(datasets: TextIO, assembly: str | None) -> None:
    """Print the chromosome lengths of a common ASSEMBLY, or else of the one that the DATASETS are on."""
    from epicast.catalogue.sources import ASSEMBLIES, chrom_sizes_file

    if assembly is None:
        builds = sorted({row["build"] for row in _read(datasets)} - {"?"})
        if len(builds) != 1 or builds[0] not in ASSEMBLIES:
            raise EpicastError(f"Choose the genome build in the form. Your files have these builds: {listed(builds)}.")
        assembly = builds[0]
    click.echo(chrom_sizes_file(assembly).read_text(), nl=False)


@job.command()
@click.argument("datasets", nargs=-1)
@click.option("--collection", "collections", nargs=3, multiple=True, metavar="NAME PATH ROWS")
@click.option("--genome-of", help="A panel, or chromosome lengths.")
@click.option("--build", default="?", help="The genome build, where epicast does not know it by its lengths.")
def outputs(datasets: list[str], collections: list[tuple[str, str, str]], genome_of: str | None, build: str) -> None:
    """Tell Galaxy the genome build of the output DATASETS, and the elements of the collections."""
    build = (genome_of and _assembly(genome_of)) or build
    # Without a build of ours, Galaxy gives the outputs that of the inputs.
    dbkey = {} if build == "?" else {"dbkey": build}
    described: dict[str, object] = dict.fromkeys(datasets, dbkey)
    for name, path, rows in collections:
        elements = _listed_files(path, rows) if rows else _matching_files(path)
        described[name] = {"datasets": [element | dbkey for element in elements]}
    Path("galaxy.json").write_text(json.dumps(described))


def _assembly(path: str) -> str | None:
    from epicast.genome.chromosomes import read_genome

    assembly = containers.describe(path)["assembly"] if binary_format(path) == "HDF5" else read_genome(path).assembly
    return None if assembly == "custom" else assembly


def _listed_files(template: str, table: str) -> Iterator[Row]:
    """A file for each row of `table`, under the names that its own name holds only as stems."""
    columns = re.findall(r"\{(\w+)\}", template)
    with Path(table).open(newline="", encoding="utf-8") as file:
        rows = [[_unguarded(row[column]) for column in columns] for row in csv.DictReader(file, delimiter="\t")]
    for names in dict.fromkeys(map(tuple, rows)):
        path = template.format(**dict(zip(columns, map(file_stem, names), strict=True)))
        if Path(path).exists():
            identifiers = {f"identifier_{level}": name for level, name in enumerate(names)}
            yield {"filename": path, "name": " ".join(names), **identifiers}


def _unguarded(text: str) -> str:
    """Without the quote that keeps a spreadsheet from running a name such as '-DOX'."""
    return re.sub(r"^'(?=[=+@-].)", "", text)


def _matching_files(pattern: str) -> Iterator[Row]:
    for path in sorted(Path().glob(pattern)):
        if path.suffix == ".png":
            yield {"filename": str(path), "name": path.stem}
        elif path.suffix in (".bed", ".bigWig"):
            yield {"filename": str(path), "name": path.name, "ext": path.suffix[1:].lower()}


if __name__ == "__main__":
    try:
        job()
    except EpicastError as error:
        raise SystemExit(f"Error: {error}") from None
