"""ChIP-Atlas's `experimentList.tab`, as the project's wiki describes it, and its peaks at q < 1e-5."""

import re
from pathlib import Path

import pandas as pd

from epicast.catalogue.downloads import Client, RemoteFile
from epicast.errors import EpicastError
from epicast.fetch.listing import Listing
from epicast.names import canonical_assay

SERVER = "https://chip-atlas.dbcls.jp"
REQUESTS_PER_SECOND = 2
# The Epitome authors leave out smaller experiments.
_FEWEST_PEAKS = 201
_ACCESSIBILITY_CLASSES = ("DNase-seq", "ATAC-Seq")
_CLASSES = (*_ACCESSIBILITY_CLASSES, "Histone", "TFs and others", "RNA polymerase")
_NOT_A_NAME = ("", "-", "NA", "Unclassified", "No description", "Epitope tags", "GFP")
_GENE_BY_ANTIGEN = {"RNA POLYMERASE II": "POLR2A"}
_ACCESSION = re.compile(r"[DES]RX\d+")


def list_files(client: Client, server: str, assembly: str, signal: bool, scratch: Path) -> Listing:
    """The experiments with a named cell type and antigen, those with the most peaks first."""
    if signal:
        raise EpicastError("ChIP-Atlas has no p-value signal, only coverage. Fetch signal from ENCODE.")
    path = client.download(RemoteFile(f"{server}/data/metadata/experimentList.tab", "experimentList.tab"), scratch)
    listing = Listing(_read_experiments(path, assembly), f"ChIP-Atlas ({assembly})")
    unnamed = listing.files[["cell", "assay"]].isin(_NOT_A_NAME).any(axis=1)
    listing = listing.keep(~unnamed, "none names both its cell type and its antigen")
    listing = listing.keep(listing.files["peaks"] >= _FEWEST_PEAKS, f"none has {_FEWEST_PEAKS} peaks")
    files = listing.files.sort_values("peaks", ascending=False, kind="stable")
    files = files.assign(assay=files["assay"].map(assay_name), file=files["accession"] + ".05.bed")
    url = f"{server}/data/{assembly}/eachData/bed05/" + files["file"]
    return Listing(files.assign(size=None, md5=None, url=url), listing.source)


def assay_name(antigen: str) -> str:
    """The name that panels and pretrained models have for one of ChIP-Atlas's antigens."""
    name = canonical_assay(antigen)
    return _GENE_BY_ANTIGEN.get(name.upper(), name)


def _read_experiments(path: Path, assembly: str) -> pd.DataFrame:
    """Rows have any number of fields, and the table has several hundred MB, so it is read by line."""
    rows, is_table = [], False
    with path.open(encoding="utf-8", errors="replace", newline="\n") as lines:
        for line in lines:
            fields = line.rstrip("\n").split("\t", 8)
            if len(fields) < 8 or not _ACCESSION.fullmatch(fields[0]):
                continue
            is_table = True
            accession, genome, kind, antigen, _, cell, _, statistics = fields[:8]
            if genome == assembly and kind in _CLASSES:
                peaks = statistics.rpartition(",")[2]
                assay = kind if kind in _ACCESSIBILITY_CLASSES else antigen
                rows.append((cell, assay, accession, int(peaks) if peaks.isdecimal() else 0))
    if not is_table:
        raise EpicastError("ChIP-Atlas's reply is not its experiment list. Try later.")
    return pd.DataFrame(rows, columns=["cell", "assay", "accession", "peaks"]).drop_duplicates("accession")
