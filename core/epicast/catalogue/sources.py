"""Addresses, sizes and checksums of the public panels' files, and getting those files."""

import csv
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from epicast.catalogue.cache import files_by_name, mirror_folders
from epicast.catalogue.downloads import Client, RemoteFile, readable_size
from epicast.errors import EpicastError
from epicast.genome.chromosomes import Genome, read_genome

log = logging.getLogger(__name__)

_HERE = Path(__file__).parent
ASSEMBLIES = ("hg19", "hg38", "mm10", "mm39")
HG19_TO_HG38 = RemoteFile(
    "https://raw.githubusercontent.com/jchap14/Annotations/238101553c12a4eff2983e8d9e0d75b70963afd0/"
    "hg19ToHg38.over.chain.gz",
    "hg19ToHg38.over.chain.gz",
    227_698,
    "sha256:5c0598e500ceb5a78c73086929e8ef993aec309bcafb595139b53d440b125a1d",
)
# Amemiya, Kundaje and Boyle (2019). The commit pins its bytes.
HG19_BLACKLIST = RemoteFile(
    "https://raw.githubusercontent.com/Boyle-Lab/Blacklist/d0527cdea356bf57d30535b48783804ca8d21031/"
    "lists/hg19-blacklist.v2.bed.gz",
    "hg19-blacklist.v2.bed.gz",
)


class RemoteExperiment(NamedTuple):
    cell: str
    assay: str
    file: RemoteFile
    missing_chroms: tuple[str, ...] = ()
    assembly: str = "hg19"


def chrom_sizes_file(assembly: str) -> Path:
    """The lengths of the assembled chromosomes of one of `ASSEMBLIES`."""
    return _HERE / f"{assembly}.chrom.sizes"


def known_genome(assembly: str) -> Genome:
    return read_genome(chrom_sizes_file(assembly))


def encode_experiments() -> list[RemoteExperiment]:
    """Without those that the column `failed` gives a reason against."""
    with (_HERE / "encode.tsv").open(newline="") as table:
        return [
            RemoteExperiment(
                row["cell"],
                row["assay"],
                RemoteFile(row["url"], row["name"], int(row["size"]), f"sha256:{row['sha256']}"),
                tuple(filter(None, row["missing_chroms"].split(","))),
                row["assembly"],
            )
            for row in csv.DictReader(table, delimiter="\t")
            if not row["failed"]
        ]


def local_copies(files: Sequence[RemoteFile], panel: str, scratch: Path) -> list[Path]:
    """The files of a panel: in the mirror if one is set, and else downloaded into `scratch`."""
    if mirror_folders():
        return mirrored(files, panel)
    try:
        with Client() as client:
            files = [
                file if file.size else RemoteFile(file.url, file.name, client.read_range(file.url, 0, 1)[1])
                for file in files
            ]
            size = readable_size(sum(file.size or 0 for file in files))
            log.info("Downloading %d files, %s, to build %s. This happens once.", len(files), size, panel)
            return client.download_all(files, scratch)
    except EpicastError as error:
        raise EpicastError(
            f"{error} {panel} was not built. Try again, or set EPICAST_MIRROR to a folder that holds its files."
        ) from None


def mirrored(files: Sequence[RemoteFile], panel: str) -> list[Path]:
    """Each file in the mirror, by its name here or in its address, with the right size and checksum."""
    folders = mirror_folders()
    found = files_by_name(folders)
    # The chain and the blacklist are usually kept with their assembly's other files, beside the folder of peaks.
    for name in (HG19_TO_HG38.name, HG19_BLACKLIST.name):
        found.setdefault(name, []).extend(folder.resolve().parent / "hg19" / name for folder in folders)
    paths = []
    for file in files:
        names = file.name, file.url.rpartition("/")[2]
        candidates = [path for name in names for path in found.get(name, []) if path.is_file()]
        if not candidates:
            raise EpicastError(
                f"{panel} needs {file.name}, which is not in EPICAST_MIRROR ({', '.join(map(str, folders))}). "
                f"Copy it there from {file.url}, or unset EPICAST_MIRROR to download everything."
            )
        path = next((path for path in candidates if not file.mismatch(path)), None)
        if path is None:
            raise EpicastError(
                f"{candidates[0]} is not the file that {panel} needs: {file.mismatch(candidates[0])}. "
                f"Copy it again from {file.url}."
            )
        paths.append(path)
    log.info("Building %s from %d files in EPICAST_MIRROR. This happens once.", panel, len(paths))
    return paths
