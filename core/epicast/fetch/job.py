"""Choosing experiments, downloading them into a folder, and writing its sample sheet."""

import logging
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from epicast.catalogue.downloads import Client, NotFound, RemoteFile, readable_size
from epicast.catalogue.sources import ASSEMBLIES, chrom_sizes_file
from epicast.errors import EpicastError
from epicast.execution import progress_bar
from epicast.fetch import chip_atlas, encode
from epicast.fetch.listing import COLUMNS, select
from epicast.io.outputs import atomic_file, write_table
from epicast.io.resuming import claim_folder
from epicast.io.text import StrPath
from epicast.names import find_name, listed, name_key

log = logging.getLogger(__name__)

_SERVICES = {"encode": encode, "chip-atlas": chip_atlas}
_PAPERS_MIN_CELLS = 3


def fetch(
    output: StrPath,
    assembly: str,
    *,
    source: str = "encode",
    signal: bool = False,
    cells: Sequence[str] = (),
    targets: Sequence[str] = (),
    min_cells: int | None = None,
    max_replicates: int | None = None,
    list_only: bool = False,
    server: str | None = None,
) -> pd.DataFrame:
    """Download reference experiments into `output/files`, then write `sheet.tsv` and `genome.sizes` beside them.

    Run again after a failure, it keeps the finished files.

    Parameters
    ----------
    assembly
        'hg19', 'hg38' (or 'GRCh38'), 'mm10' or 'mm39'.
    source
        'encode' or 'chip-atlas'.
    signal
        Histone p-value bigWigs for Ocelot, in place of peaks for Epitome.
    min_cells
        Leave out targets that fewer cells have. The default is 3, or the number of `cells` if that is less.
    max_replicates
        At most this many experiments of one cell and assay. The default is all.
    list_only
        Write the choice to `selection.tsv`, and download none of it.
    server
        Another address for the service. The default is `EPICAST_FETCH_URL`, if that is set.

    Returns
    -------
    The sheet: `cell`, `assay`, `file`, `accession`, `size`, `md5` and `url`.
    """
    service = _SERVICES[find_name(source, _SERVICES, "source", "epicast")]
    assembly = find_name("hg38" if name_key(assembly) == "grch38" else assembly, ASSEMBLIES, "assembly", "epicast")
    server = (server or os.environ.get("EPICAST_FETCH_URL") or service.SERVER).rstrip("/")
    min_cells = min_cells or min(len(set(map(name_key, cells))) or _PAPERS_MIN_CELLS, _PAPERS_MIN_CELLS)
    targets = [chip_atlas.assay_name(target) for target in targets]
    folder = Path(output)
    _check_folder(folder, assembly)
    with Client(service.REQUESTS_PER_SECOND) as client:
        log.info("Reading the list of experiments at %s.", server)
        with tempfile.TemporaryDirectory(prefix="epicast-") as scratch:
            listing = service.list_files(client, server, assembly, signal, Path(scratch))
        sheet = select(listing, cells, targets, min_cells, needs_accessibility=not signal)
        sheet = sheet.groupby(["cell", "assay"]).head(max_replicates or len(sheet)).reset_index(drop=True)
        _say_what_was_chosen(sheet, cells, targets, min_cells)
        if not list_only:
            sheet = _download(client, sheet, folder / "files")
    sheet = sheet.assign(file="files/" + sheet["file"])
    with atomic_file(folder / "genome.sizes") as staged:
        shutil.copyfile(chrom_sizes_file(assembly), staged)
    with atomic_file(folder / ("selection.tsv" if list_only else "sheet.tsv")) as staged:
        write_table(sheet, staged)
    return sheet


def _check_folder(folder: Path, assembly: str) -> None:
    """Only what an earlier fetch on this assembly wrote may be replaced."""
    header = "\t".join(COLUMNS).encode()
    beginnings = {"sheet.tsv": header, "selection.tsv": header, "genome.sizes": chrom_sizes_file(assembly).read_bytes()}
    for name, beginning in beginnings.items():
        if (folder / name).exists() and not (folder / name).read_bytes().startswith(beginning):
            raise EpicastError(f"{folder / name} is not from a fetch on {assembly}. Choose another output folder.")


def _say_what_was_chosen(sheet: pd.DataFrame, cells: Sequence[str], targets: Sequence[str], min_cells: int) -> None:
    if lost := [cell for cell in cells if name_key(cell) not in set(sheet["cell"].map(name_key))]:
        log.warning("Left out %s: no accessibility peaks, or none of the chosen targets.", listed(lost))
    if lost := [target for target in targets if target not in set(sheet["assay"])]:
        log.warning("Left out %s: in fewer than %d usable cells.", listed(lost), min_cells)
    size = readable_size(sheet["size"].sum()) if sheet["size"].notna().any() else "of unpublished size"
    log.info("Chose %d files, %s: %d cells, %d assays.", len(sheet), size, *sheet[["cell", "assay"]].nunique())


def _download(client: Client, sheet: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """The rows of `sheet` whose files are now in `folder`."""
    files = [
        RemoteFile(url, name, None if pd.isna(size) else int(size), None if pd.isna(md5) else f"md5:{md5}")
        for url, name, size, md5 in sheet[["url", "file", "size", "md5"]].itertuples(index=False)
    ]
    existing = next(parent for parent in folder.absolute().parents if parent.exists())
    needed = sum(file.size or 0 for file in files if not (folder / file.name).exists())
    if needed > (free := shutil.disk_usage(existing).free):
        raise EpicastError(
            f"The files need {readable_size(needed)}, but {existing} has {readable_size(free)} free. "
            "Choose fewer with --cell, --target or --max-replicates."
        )
    gone = []
    with claim_folder(folder), progress_bar("Downloading", len(files), unit="file") as bar:
        for file in files:
            try:
                client.download(file, folder)
            except NotFound:
                gone.append(file.name)
            except EpicastError as error:
                raise EpicastError(f"{error} Run the same command again to go on from here.") from None
            bar.update()
    if len(gone) == len(files):
        raise EpicastError(f"The service lists these files but has none of them, such as {files[0].url}.")
    if gone:
        log.warning("Left out %d listed file(s) that the service does not have: %s.", len(gone), listed(gone, 5))
    return sheet[~sheet["file"].isin(gone)].reset_index(drop=True)
