"""A job's inputs: links under the names that the user knows, and the checks that only Galaxy's metadata allows."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TextIO

from epicast.errors import EpicastError
from epicast.io import containers
from epicast.io.text import binary_format

NO_BUILD = "?"
# Messages and reports are shown without it.
LINK_FOLDER = re.compile(r"(?:/[^\s'\"<>]*/)?inputs/\d+/")
PENCIL = "click the dataset's pencil in the history, set 'Database/Build', and save"
PANELS = ("panel", "add_to")
_MEASUREMENTS = ("peaks", "samples", "sheet", "track", "matrix", "observed", "predicted")
_WITHOUT_POSITIONS = (
    "model",
    "liftover",
    "given",
    "labels",
    "scores_labels",
    "barcodes",
    "clusters",
    "motifs",
    "table",
)
_LIFTED = (*_MEASUREMENTS, "features")
_OTHER_NAMES_OF_BUILDS = {
    "hg19": r"hg19.*|GRCh37.*|hg_g1k_v37|hs37d5|b37",
    "hg38": r"hg38.*|GRCh38.*",
    "mm10": r"mm10.*|GRCm38.*",
    "mm39": r"mm39.*|GRCm39.*",
}
_LONGEST_NAME = 200
_BED_COLUMNS = [1, 2, 3]


@dataclass(frozen=True)
class Input:
    """A dataset or a file of the server, given for a command's `option`. Without a `path`, only a choice of build.

    `columns` are those of an interval dataset, from 1: chromosome, start, end, name and strand, with 0 for none.
    """

    option: str
    name: str
    path: str = ""
    build: str = NO_BUILD
    cell: str = ""
    assay: str = ""
    group: str = ""
    columns: list[int] = field(default_factory=list)
    link: str = ""


def read_inputs(file: TextIO) -> list[Input]:
    """The inputs that the tool's template listed, a line of JSON for each."""
    inputs = [Input(**json.loads(line)) for line in file if line.strip()]
    first_use = {one.path: number for number, one in reversed(list(enumerate(inputs)))}
    links = {path: f"inputs/{number}/{_file_name(inputs[number].name)}" for path, number in first_use.items() if path}
    return [replace(one, link=links.get(one.path, "")) for one in inputs]


def _file_name(name: str) -> str:
    one_part = " ".join(name.replace("/", " ").split()).strip(".")
    return one_part.encode()[:_LONGEST_NAME].decode(errors="ignore") or "dataset"


def make_links(inputs: Sequence[Input]) -> None:
    for one in {one.link: one for one in inputs if one.link}.values():
        link = Path(one.link)
        link.parent.mkdir(parents=True)
        if one.columns and one.columns[:3] != _BED_COLUMNS:
            _write_as_bed(one)
        else:
            link.symlink_to(one.path)
        if (index := Path(f"{one.path}.fai")).is_file():
            Path(f"{link}.fai").symlink_to(index)


def _write_as_bed(dataset: Input) -> None:
    """Line for line, so that a message's line number is that of the dataset."""
    *place, name, strand = dataset.columns
    with Path(dataset.path).open("rb") as source, Path(dataset.link).open("wb") as bed:
        for number, line in enumerate(source, 1):
            cells = [b".", *line.rstrip(b"\r\n").split(b"\t")]
            if line.startswith((b"#", b"track ", b"browser ")) or not line.strip():
                bed.write(b"#\n")
            elif len(cells) <= max(dataset.columns):
                raise EpicastError(
                    f"{dataset.name}, line {number}: there is no column {max(dataset.columns)}. "
                    "Click the dataset's pencil in the history, and correct its column numbers."
                )
            else:
                bed.write(b"\t".join([*(cells[column] for column in (*place, name)), b"0", cells[strand]]) + b"\n")


def check_given_once(inputs: Sequence[Input]) -> None:
    """Galaxy preselects the newest dataset in every field that takes it."""
    seen: set[str] = set()
    for one in inputs:
        if one.option in _MEASUREMENTS:
            if one.path in seen:
                raise EpicastError(
                    f"'{one.name}' is chosen twice. Galaxy preselects the same data in each field: "
                    "click 'Run Job Again', and choose other data in one of them."
                )
            seen.add(one.path)


def check_builds(inputs: Sequence[Input]) -> None:
    """All that has positions must be on one genome build, except what a liftover chain converts."""
    exempt = _WITHOUT_POSITIONS + (_LIFTED if any(one.option == "liftover" for one in inputs) else ())
    placed = sorted((one for one in inputs if one.option not in exempt), key=lambda one: one.option not in PANELS)
    known = [(one, build) for one in placed if (build := build_of(one)) != NO_BUILD]
    for one, build in known:
        first, wanted = known[0]
        if build != wanted:
            other = f"the panel '{first.name}'" if first.option in PANELS else f"'{first.name}'"
            raise EpicastError(
                f"'{one.name}' is on {build}, but {other} is on {wanted}. Choose inputs of one genome build. "
                f"If a dataset's build is set wrongly, {PENCIL}."
            )


def build_of(one: Input) -> str:
    """A panel knows its own build better than Galaxy does."""
    if one.option in PANELS and (assembly := assembly_of(one.link)):
        return assembly
    names = _OTHER_NAMES_OF_BUILDS.items()
    return next((build for build, pattern in names if re.fullmatch(pattern, one.build)), one.build)


def assembly_of(path: str) -> str | None:
    """That of a panel or of chromosome lengths, if epicast knows it."""
    from epicast.genome.chromosomes import read_genome

    is_panel = binary_format(path) == "HDF5"
    assembly = containers.describe(path).get("assembly") if is_panel else read_genome(path).assembly
    return None if assembly == "custom" else assembly
