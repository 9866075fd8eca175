"""The ENCODE portal's file table. Its columns are those of `reports/constants.py` in ENCODE-DCC/encoded."""

import csv
from pathlib import Path
from urllib.parse import urlencode

import pandas as pd

from epicast.catalogue.downloads import Client, NotFound, RemoteFile
from epicast.errors import EpicastError
from epicast.fetch.listing import Listing
from epicast.names import canonical_assay

SERVER = "https://www.encodeproject.org"
# The portal blocks an address that passes 10, counted over a whole lab.
REQUESTS_PER_SECOND = 5
# Best first. The first is the paper's; the portal's later pipelines use the other names.
_PEAK_TYPES = (
    "optimal IDR thresholded peaks",
    "IDR thresholded peaks",
    "replicated peaks",
    "pseudoreplicated IDR thresholded peaks",
    "pseudoreplicated peaks",
    "peaks",
)
_SIGNAL_TYPES = ("signal p-value",)
_NEEDED = (
    *("File accession", "File format", "Output type", "File assembly", "File Status", "Experiment accession"),
    *("Assay", "Biosample term name", "Biosample treatments", "Experiment target", "Biological replicate(s)"),
    *("Size", "md5sum", "Audit ERROR"),
)


def list_files(client: Client, server: str, assembly: str, signal: bool, scratch: Path) -> Listing:
    """The best file of each released, untreated experiment without audit errors."""
    assembly = "GRCh38" if assembly == "hg38" else assembly
    assays = ["Histone ChIP-seq"] if signal else ["DNase-seq", "ATAC-seq", "Histone ChIP-seq", "TF ChIP-seq"]
    file_type, output_types = ("bigWig", _SIGNAL_TYPES) if signal else ("bed narrowPeak", _PEAK_TYPES)
    query = {
        "type": "Experiment",
        "status": "released",
        "assay_title": assays,
        "files.assembly": assembly,
        "files.file_type": file_type,
        "files.output_type": output_types,
    }
    table = _read_table(client, f"{server}/metadata/?{urlencode(query, doseq=True)}", scratch)
    # Some versions of the portal apply the file filters to experiments alone.
    table = table[
        (table["File assembly"] == assembly)
        & (table["File format"] == file_type)
        & table["Output type"].isin(output_types)
        & table["Assay"].isin(assays)
        & table["File accession"].str.fullmatch(r"ENCFF\w{6}")
    ]
    listing = Listing(table, f"ENCODE ({assembly} {'signal' if signal else 'peaks'})")
    listing = listing.keep(table["File Status"] == "released", "all are archived or revoked")
    listing = listing.keep(listing.files["Audit ERROR"] == "", "all have audit errors")
    listing = listing.keep(listing.files["Biosample treatments"] == "", "all are of treated samples")
    return Listing(_as_listing(_best_files(listing.files, output_types), server, signal), listing.source)


def _read_table(client: Client, url: str, scratch: Path) -> pd.DataFrame:
    try:
        path = client.download(RemoteFile(url, "metadata.tsv"), scratch)
    except NotFound:
        # The portal's answer to a search without hits.
        return pd.DataFrame(columns=_NEEDED, dtype=str)
    with path.open(newline="", encoding="utf-8", errors="replace") as file:
        try:
            header, *rows = [row for row in csv.reader(file, delimiter="\t") if row] or [[]]
        except csv.Error:
            header, rows = [], []
    if missing := [column for column in _NEEDED if column not in header]:
        raise EpicastError(f"The portal's reply is not its file table: it has no column '{missing[0]}'. Try later.")
    if any(len(row) != len(header) for row in rows):
        raise EpicastError("The portal's file table was cut short. Try again.")
    return pd.DataFrame(rows, columns=header, dtype=str)


def _best_files(table: pd.DataFrame, output_types: tuple[str, ...]) -> pd.DataFrame:
    preferences = pd.DataFrame(
        {
            "superseded": table.get("File analysis status", "") == "archived",
            "type": table["Output type"].map(output_types.index),
            "replicates": -table["Biological replicate(s)"].str.count(","),
            "accession": table["File accession"],
        }
    )
    return table.loc[preferences.sort_values(list(preferences)).index].drop_duplicates("Experiment accession")


def _as_listing(table: pd.DataFrame, server: str, signal: bool) -> pd.DataFrame:
    accession, target = table["File accession"], table["Experiment target"]
    name = accession + (".bigWig" if signal else ".bed.gz")
    # A factor with a tag is listed as, for example, eGFP-ATF1-human.
    assay = target.where(target != "", table["Assay"]).str.replace(r"^(eGFP|3xFLAG|FLAG|HA)-", "", regex=True)
    return pd.DataFrame(
        {
            "cell": table["Biosample term name"],
            "assay": assay.map(canonical_assay),
            "file": name,
            "accession": accession,
            "size": pd.to_numeric(table["Size"], errors="coerce").astype("Int64"),
            "md5": table["md5sum"].where(table["md5sum"] != ""),
            "url": f"{server}/files/" + accession + "/@@download/" + name,
        }
    )
