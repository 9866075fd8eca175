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
# Best first, for an experiment without a default file on the assembly. The first is the paper's.
_PEAK_TYPES = (
    "optimal IDR thresholded peaks",
    "IDR thresholded peaks",
    "conservative IDR thresholded peaks",
    "replicated peaks",
    "pseudoreplicated IDR thresholded peaks",
    "pseudoreplicated peaks",
    "peaks",
)
_HISTONE_ASSAYS = ("Histone ChIP-seq", "Mint-ChIP-seq")
_PEAK_ASSAYS = ("DNase-seq", "ATAC-seq", "TF ChIP-seq", *_HISTONE_ASSAYS)
_PORTAL_ASSEMBLIES = {"hg38": "GRCh38", "mm39": "GRCm39"}
_SIGNAL_TYPES = ("signal p-value",)
_NEEDED = (
    *("File accession", "File format", "Output type", "File assembly", "File Status", "Experiment accession"),
    *("Assay", "Biosample term name", "Biosample treatments", "Experiment target", "Biological replicate(s)"),
    *("Size", "md5sum", "Audit ERROR"),
)


def list_files(client: Client, server: str, assembly: str, signal: bool, scratch: Path) -> Listing:
    """One file of each released, unperturbed experiment without audit errors: the portal's default, if it has one."""
    assembly = _PORTAL_ASSEMBLIES.get(assembly, assembly)
    assays = _HISTONE_ASSAYS if signal else _PEAK_ASSAYS
    file_type, output_types = ("bigWig", _SIGNAL_TYPES) if signal else ("bed narrowPeak", _PEAK_TYPES)
    query = {
        "type": "Experiment",
        "status": "released",
        "perturbed": "false",
        "assay_title": assays,
        "files.assembly": assembly,
        "files.file_type": file_type,
        "files.output_type": output_types,
    }
    url = f"{server}/metadata/?{urlencode(query, doseq=True)}"
    table = _read_table(client, url, scratch / "all.tsv")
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
    # No column marks the default files, so they take a query of their own. Many experiments have none on hg19.
    defaults = _read_table(client, f"{url}&files.preferred_default=true", scratch / "defaults.tsv")
    best = _best_files(listing.files, output_types, defaults["File accession"])
    return Listing(_as_listing(best, server, signal), listing.source)


def _read_table(client: Client, url: str, path: Path) -> pd.DataFrame:
    try:
        client.download(RemoteFile(url, path.name), path.parent)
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


def _best_files(table: pd.DataFrame, output_types: tuple[str, ...], defaults: pd.Series) -> pd.DataFrame:
    analysis = table.get("File analysis title", pd.Series("", table.index))
    preferences = pd.DataFrame(
        {
            "superseded": table.get("File analysis status", "") == "archived",
            "not default": ~table["File accession"].isin(defaults),
            # An experiment can have a default from each of two phases of the project.
            "phase": -analysis.str.extract(r"^ENCODE(\d)")[0].astype(float).fillna(0),
            "replicates": -table["Biological replicate(s)"].str.count(","),
            # IDR keeps only the strongest part of what is open.
            "IDR for ATAC": (table["Assay"] == "ATAC-seq") & table["Output type"].str.contains("IDR"),
            "type": table["Output type"].map(output_types.index),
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
