"""The sample sheet and the chromosome lengths that a command needs, from a form's collections."""

import csv
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from epicast.errors import EpicastError
from epicast.io.sheets import read_table
from epicast.names import canonical_assay, listed, name_key

from .inputs import NO_BUILD, Input, build_of

SHEET, LENGTHS = "sheet.tsv", "chromosome_lengths"
Row = dict[str, str]
_EXTENSION = re.compile(
    r"(\.(bed|narrowPeak|broadPeak|gappedPeak|bigBed|bb|bigWig|bw|bedGraph|bdg|bg|wig|bam|txt|tsv))?(\.gz|\.bz2)?$",
    re.I,
)
_COLUMNS = ("file", "cell", "assay", "missing_chroms", "group")


def write_sheet(inputs: Sequence[Input]) -> None:
    datasets = [one for one in inputs if one.option in ("sheet", "samples")]
    if given := next((one for one in inputs if one.option == "given"), None):
        rows = list(_rows_of_sheet(given, datasets))
    elif datasets[0].option == "samples":
        rows = _rows_of_samples(datasets)
    else:
        rows = [{"file": one.link, "cell": _cell_name(one), "assay": one.assay} for one in datasets]
        if not any(one.option == "add_to" for one in inputs):
            _check_cells_shared(rows)
    with Path(SHEET).open("w", newline="", encoding="utf-8") as file:
        # The file comes first, because a line that starts with a cell called "#1" would be a comment.
        writer = csv.DictWriter(file, _COLUMNS, delimiter="\t", extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def _rows_of_samples(datasets: Sequence[Input]) -> list[Row]:
    """Two groups may each have an element called rep1."""
    clash = len({name_key(one.cell) for one in datasets}) < len(datasets)
    return [
        {"file": one.link, "cell": f"{one.group} {one.cell}" if clash else one.cell, "group": one.group}
        for one in datasets
    ]


def _cell_name(dataset: Input) -> str:
    """Galaxy names elements after their files, so that of the assay CTCF may be called K562_CTCF.bed."""
    name, assay = _EXTENSION.sub("", dataset.cell, count=1), canonical_assay(dataset.assay)
    spellings = "|".join(re.escape(spelling) for spelling in (dataset.assay, assay))
    without_assay = re.sub(rf"(^|[._ -]+)({spellings})([-_ ]?seq)?(?=$|[._ -])", "", name, count=1, flags=re.I)
    return name if without_assay == name else without_assay.strip("._ -") or name


def _check_cells_shared(rows: Sequence[Row]) -> None:
    tracks = {(name_key(row["cell"]), canonical_assay(row["assay"])) for row in rows}
    cells, assays = (set(column) for column in zip(*tracks, strict=True))
    if len(assays) > 1 and len(cells) == len(tracks):
        raise EpicastError(
            f"No cell type has two assays: the elements are called {listed((row['cell'] for row in rows), 6)}. "
            "Build the lists again, and give a cell type's elements the same name in each. "
            "Or choose 'A sample sheet and one collection'."
        )


def _rows_of_sheet(given: Input, datasets: Sequence[Input]) -> Iterator[Row]:
    """The sheet's rows with their datasets. A sheet never names a path, or it could read any file of the server."""
    claimed: dict[str, str] = {}
    for line, row in read_table(given.link, ("cell", "assay", "file"), "a sample sheet").items():
        place = f"{given.name}, line {line}: '{row['file']}'"
        matches = _elements_called(row["file"], datasets)
        if len(matches) != 1:
            names = listed(dataset.name for dataset in datasets)
            raise EpicastError(f"{place} must name one element of the collection: {names}.")
        if (earlier := claimed.setdefault(matches[0].link, row["file"])) != row["file"]:
            raise EpicastError(f"{place} and '{earlier}' are the same element. Give each file its own name.")
        yield row | {"file": matches[0].link}


def _elements_called(file: str, datasets: Sequence[Input]) -> list[Input]:
    """Galaxy has no folders and unpacks what it can, and its list builder drops extensions."""
    uploaded = PurePosixPath(file).name.removesuffix(".gz")
    for name in (file, uploaded, PurePosixPath(uploaded).stem):
        if matches := [dataset for dataset in datasets if name in (dataset.name, dataset.name.removesuffix(".gz"))]:
            return matches
    return []


def write_lengths(inputs: Sequence[Input]) -> None:
    """Those that the user gave, or else those of the chosen build, or else of the build that the datasets have."""
    from epicast.catalogue.sources import ASSEMBLIES, chrom_sizes_file

    chosen = [one for one in inputs if one.option == "genome"]
    if given := next((one.link for one in chosen if one.link), None):
        shutil.copy(given, LENGTHS)
        return
    builds = sorted({build_of(one) for one in chosen or inputs if one.option != "given"} - {NO_BUILD})
    if len(builds) != 1 or builds[0] not in ASSEMBLIES:
        raise EpicastError(
            "Choose 'Genome build' in the form, or give 'Chromosome lengths' for a build that is not in that list. "
            f"Your files have these builds: {listed(builds)}."
        )
    shutil.copy(chrom_sizes_file(builds[0]), LENGTHS)
