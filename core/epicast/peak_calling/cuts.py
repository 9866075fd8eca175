"""The places where the enzyme cut: the 5' ends of aligned reads, and both ends of fragments."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.chromosomes import MAX_CHROMOSOME_LENGTH, Genome, chrom_key
from epicast.io.pipes import rereadable
from epicast.io.text import StrPath, binary_format, open_bytes

# Positions by chromosome, in any order.
Cuts: TypeAlias = dict[str, np.ndarray]

MAX_CUTS = 2_000_000_000
LEAST_MAPPING_QUALITY = 30
# SAM's flags for unmapped, secondary, failed, duplicate and supplementary reads.
_UNUSABLE = 0x4 | 0x100 | 0x200 | 0x400 | 0x800
_REVERSE = 0x10
# Tn5 cuts the two strands 9 bp apart. This moves a read's end to the middle, where fragments files have it already.
_SHIFT_FORWARD, _SHIFT_REVERSE = 4, -5
_ROWS_PER_BLOCK = 1 << 20


def alignment_cuts(path: StrPath, genome: Genome | None) -> Cuts:
    """Of a BAM, SAM or tagAlign file. With a `genome`, a header of another assembly is refused."""
    if binary_format(path) == "CRAM":
        raise EpicastError(f"{path} is a CRAM file, which needs its genome. Convert it with: samtools view -b")
    with open_bytes(path) as stream:
        has_header = stream.read(4).startswith((b"BAM", b"@"))
    return _sam_cuts(path, genome) if has_header else _tag_cuts(path)


def _sam_cuts(path: StrPath, genome: Genome | None) -> Cuts:
    import pysam

    # A read's end, strand and fragment length in one number, which the copies of a molecule share.
    molecules: dict[int, array[int]] = defaultdict(lambda: array("q"))
    try:
        # An index is not needed, and htslib would complain of its absence.
        pysam.set_verbosity(0)
        with pysam.AlignmentFile(str(rereadable(path)), check_sq=False) as file:
            chroms = file.references
            if genome:
                _check_lengths(dict(zip(chroms, file.lengths, strict=True)), genome, path)
            for count, read in enumerate(file.fetch(until_eof=True)):
                if read.flag & _UNUSABLE or read.mapping_quality < LEAST_MAPPING_QUALITY:
                    continue
                if count > MAX_CUTS:
                    raise _too_many(path)
                strand = read.flag & _REVERSE
                cut = (read.reference_end or 0) + _SHIFT_REVERSE if strand else read.reference_start + _SHIFT_FORWARD
                molecules[read.reference_id].append(max(cut, 0) << 32 | abs(read.template_length) % 2**24 << 8 | strand)
    except EpicastError:
        raise
    except (OSError, ValueError) as error:
        raise EpicastError(f"{path} is truncated or damaged ({error}). Copy or download it again.") from None
    cuts = {chroms[number]: _distinct(np.frombuffer(own, np.int64)) >> 32 for number, own in molecules.items()}
    if not (cuts := _joined({chrom: [sites] for chrom, sites in cuts.items()})):
        raise EpicastError(
            f"{path} has no read that is aligned outside the mitochondrion, is not a duplicate, and has a mapping "
            f"quality of {LEAST_MAPPING_QUALITY} or more."
        )
    return cuts


def _distinct(values: np.ndarray) -> np.ndarray:
    values = np.sort(values)
    return values[np.r_[True, values[1:] != values[:-1]]]


def _check_lengths(lengths: Mapping[str, int], genome: Genome, path: StrPath) -> None:
    if chrom := genome.first_of_other_length(lengths):
        theirs = Genome({name: size for name, size in lengths.items() if genome.find(name)}).assembly
        raise EpicastError(
            f"{path} is aligned to another assembly{'' if theirs == 'custom' else f', {theirs}'}: {chrom} is "
            f"{lengths[chrom]:,} bp there, and {genome.length_of(chrom):,} bp in the panel ({genome.assembly}). Use a "
            "panel of its assembly, or add --liftover CHAIN."
        )


def _tag_cuts(path: StrPath) -> Cuts:
    """ENCODE's tagAlign files are filtered and shifted already."""
    parts = defaultdict(list)
    for rows in _blocks(path, 5):
        sites = rows["start"].where(rows["label"] != "-", rows["end"] - 1)
        for chrom, own in sites.groupby(rows["chrom"], observed=True):
            parts[str(chrom)].append(own.to_numpy(np.int32))
    return _joined(parts)


def fragment_cuts(path: StrPath, cluster_of: Mapping[str, str] | None = None) -> dict[str, Cuts]:
    """By cluster, or all under ''. A row counts once, since its last column counts the copies of one molecule."""
    parts: dict[str, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    for rows in _blocks(path, 3):
        clusters = pd.Series("", rows.index) if cluster_of is None else rows["label"].map(cluster_of)
        for (cluster, chrom), own in rows.groupby([clusters, "chrom"], observed=True):
            parts[str(cluster)][str(chrom)].append(np.r_[own["start"], own["end"] - 1].astype(np.int32))
    return {cluster: cuts for cluster, by_chrom in parts.items() if (cuts := _joined(by_chrom))}


def first_barcodes(path: StrPath) -> list[str]:
    return list(next(_blocks(path, 3))["label"].unique())


def _blocks(path: StrPath, label_column: int) -> Iterator[pd.DataFrame]:
    """`chrom`, `start`, `end` and one more column, the `label`, of a table too large to hold."""
    types = {"chrom": "category", "start": "int64", "end": "int64", "label": "category"}
    columns = [0, 1, 2, label_column]
    with open_bytes(path) as stream:
        # ArchR and Signac put '#' inside barcodes, so pandas cannot be told that it begins a comment.
        comments, first_row = next(
            (number, line) for number, line in enumerate(stream) if not line.lstrip(b"\xef\xbb\xbf").startswith(b"#")
        )
    separator = next((mark for mark in ",;" if mark.encode() in first_row.partition(b"\t")[0]), r"\s+")
    with open_bytes(path) as stream:
        options = {"sep": separator, "skiprows": comments, "na_filter": False, "chunksize": _ROWS_PER_BLOCK}
        try:
            for rows in pd.read_csv(stream, names=list(types), usecols=columns, dtype=types, **options):
                if rows.index[-1] > MAX_CUTS // 2:
                    raise _too_many(path)
                if not ((rows["start"] >= 0) & rows["end"].between(rows["start"] + 1, MAX_CHROMOSOME_LENGTH)).all():
                    raise ValueError("a row's start and end are no place")
                yield rows
        except EpicastError:
            raise
        except (ValueError, OverflowError) as error:
            raise EpicastError(
                f"{path} has a row that cannot be read ({error}). Give the file as its program wrote it."
            ) from None


def _joined(parts: Mapping[str, list[np.ndarray]]) -> Cuts:
    """Without the mitochondrion, which takes much of an ATAC-seq library and would raise the background."""
    return {chrom: np.concatenate(own).astype(np.int32) for chrom, own in parts.items() if chrom_key(chrom) != "m"}


def _too_many(path: StrPath) -> EpicastError:
    return EpicastError(f"{path} has more than {MAX_CUTS:,} reads, the limit. Give a sample of them, or its peaks.")
