"""The cells and files of the public signal panels. No sizes or checksums are known for them."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from epicast.catalogue.downloads import RemoteFile
from epicast.names import find_name, name_key

ADDRESSES = {
    "roadmap-hg19": "https://egg2.wustl.edu/roadmap/data/byFileType/signal/consolidated/macs2signal/pval/"
    "{alias}-{mark}.pval.signal.bigwig",
    "encode-signal-hg38": "https://www.encodeproject.org/files/{accession}/@@download/{accession}.bigWig",
}
# What a job gets that names no marks.
COMMON_MARKS = ("ATAC", "DNase", "H3K27ac", "H3K27me3", "H3K36me3", "H3K4me1", "H3K4me3", "H3K9ac", "H3K9me3")
_DEFAULT_SET = "default"


class SignalCell(NamedTuple):
    """`alias` is the consortium's name for the cell, such as E116, and `files` are by mark."""

    name: str
    alias: str
    is_default: bool
    files: dict[str, RemoteFile]


def signal_cells(panel: str) -> list[SignalCell]:
    """All cells on offer. In the table, a track is `MARK` or `MARK=ACCESSION`."""
    with Path(__file__).with_name("signal.tsv").open(newline="", encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["panel"] == panel]
    cells = []
    for row in rows:
        files = {}
        for mark, _, accession in (track.partition("=") for track in row["tracks"].split()):
            url = ADDRESSES[panel].format(alias=row["alias"], mark=mark, accession=accession)
            files[mark] = RemoteFile(url, url.rpartition("/")[2])
        cells.append(SignalCell(row["cell"], row["alias"], row["default"] == "yes", files))
    return cells


def choose_cells(panel: str, names: Sequence[str], also: Iterable[str] = ()) -> list[SignalCell]:
    """The named cells and `also` some others. The word 'default', or no name at all, gives the default set."""
    cells = signal_cells(panel)
    known = {cell.name: cell for cell in cells}
    by_alias = {name_key(cell.alias): cell.name for cell in cells if cell.alias}
    where = f"{panel} (see 'epicast install {panel} --list-cells')"
    chosen = set()
    for name in [*(names or [_DEFAULT_SET]), *also]:
        if name_key(name) == _DEFAULT_SET:
            chosen |= {cell.name for cell in cells if cell.is_default}
        else:
            chosen.add(by_alias.get(name_key(name)) or find_name(name, known, "cell", where))
    return [cell for cell in cells if cell.name in chosen]
