"""A VCF file as a table with a row for each alternative allele."""

import logging
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.chromosomes import Genome
from epicast.io.text import StrPath, open_bytes
from epicast.names import listed

log = logging.getLogger(__name__)

COLUMNS = ["chrom", "pos", "id", "ref", "alt"]
MOST_ALLELES = 2_000_000
_BASES = re.compile("[ACGTN]+", re.IGNORECASE)
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_HEADER = b"##fileformat=VCFv4.2\n"
_FIELDS = b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"


def read_vcf(path: StrPath, genome: Genome) -> pd.DataFrame:
    """`COLUMNS` as the file has them, and the genome's name for each chromosome as `placed`, or None."""
    rows: list[tuple[object, ...]] = []
    symbolic = 0
    with _variant_file(path) as file:
        _check_lengths(file.header, genome, path)
        for record in file:
            for alt in record.alts or ["."]:
                if _BASES.fullmatch(alt) and _BASES.fullmatch(record.ref):
                    rows.append((record.chrom, record.pos, record.id or ".", record.ref, alt))
                else:
                    symbolic += 1
            if len(rows) > MOST_ALLELES:
                raise EpicastError(f"{path} has more than {MOST_ALLELES:,} alleles, the limit. Split it by chromosome.")
    if not rows:
        raise EpicastError(f"{path} has no variant whose alleles are written as bases.")
    if symbolic:
        log.warning("%s: skipped %s symbolic or missing allele(s), such as <DEL>, * or a dot.", path, f"{symbolic:,}")
    variants = pd.DataFrame(rows, columns=COLUMNS)
    variants["placed"] = variants["chrom"].map({name: genome.find(name) for name in variants["chrom"].unique()})
    if (elsewhere := variants["chrom"][variants["placed"].isna()]).size:
        problem = f"{path}: {len(elsewhere):,} allele(s) lie on {listed(elsewhere.unique(), 5)}, which the panel lacks"
        if len(elsewhere) == len(variants):
            raise EpicastError(f"{problem}. It has {listed(genome.names, 5)}.")
        log.warning("%s, and get NA.", problem)
    return variants


@contextmanager
def _variant_file(path: StrPath) -> Iterator[Any]:
    """htslib reads a plain copy, since it cannot open all that users compress, and would look for an index."""
    import pysam

    with tempfile.NamedTemporaryFile(prefix="epicast-") as copy:
        _copy_sites(path, copy)
        copy.flush()
        verbosity = pysam.set_verbosity(0)
        try:
            with pysam.VariantFile(copy.name) as file:
                yield file
        except EpicastError:
            raise
        except (OSError, ValueError) as error:
            raise EpicastError(f"{path} is damaged, or does not follow the VCF format ({error}).") from None
        finally:
            pysam.set_verbosity(verbosity)


def _copy_sites(path: StrPath, copy: Any) -> None:
    """Only the contigs and the first five fields: genotypes can be a thousand times as large, and INFO malformed."""
    with open_bytes(path) as stream:
        if stream.peek(3).startswith(b"BCF"):  # type: ignore[attr-defined]
            shutil.copyfileobj(stream, copy)
            return
        copy.write(_HEADER)
        lines = enumerate((line for chunk in stream for line in chunk.splitlines()), 1)
        for _, line in lines:
            line = line.removeprefix(_BYTE_ORDER_MARK).strip()
            if line.startswith(b"##contig="):
                copy.write(line + b"\n")
            elif line.upper().split()[:5] == _FIELDS.split()[:5]:
                break
            elif line and not line.startswith(b"#"):
                raise EpicastError(f"{path} is not a VCF file: it has no line that begins '#CHROM POS ID REF ALT'.")
        copy.write(_FIELDS)
        for number, line in lines:
            fields = line.split(None, 5)[:5]
            if fields and (len(fields) < 5 or not fields[1].isdigit()):
                raise EpicastError(f"{path}, line {number}: expected CHROM, a whole number POS, ID, REF and ALT.")
            copy.write(b"\t".join([*fields, b".\t.\t.\n"]) if fields else b"")


def _check_lengths(header: Any, genome: Genome, path: StrPath) -> None:
    lengths = {name: contig.length for name, contig in header.contigs.items() if contig.length}
    if chrom := genome.first_of_other_length(lengths):
        raise EpicastError(
            f"{path} is from another assembly than the panel ({genome.assembly}): its header gives {chrom} "
            f"{lengths[chrom]:,} bases, and the panel {genome.length_of(chrom):,}."
        )
