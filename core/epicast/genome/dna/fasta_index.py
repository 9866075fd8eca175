"""Where the bases of a plain FASTA file lie, so that it can be read in place."""

import os
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from epicast.errors import EpicastError

_LONGEST_LINE, _FIRST_LINES, _BLOCK_BYTES = 1 << 16, 64, 1 << 20


class Layout(NamedTuple):
    """A record's length, the byte at which its bases begin, and the bases and bytes of each of its lines."""

    bases: int
    offset: int
    line_bases: int
    line_bytes: int


def fasta_index(fasta: Path) -> dict[str, Layout] | None:
    """From its `.fai`, or else by reading it once. None for a file that is compressed, or has uneven lines."""
    index = Path(f"{fasta}.fai")
    with fasta.open("rb") as file:
        if not file.peek(1).startswith(b">"):
            return None
        if index.is_file() and index.stat().st_mtime >= fasta.stat().st_mtime:
            return _stored_index(fasta)
        layouts = {}
        while header := file.readline():
            if not header.startswith(b">") or b"\r" in header.rstrip() or (layout := _measure(file)) is None:
                return None
            layouts["".join(header[1:].decode(errors="replace").split()[:1])] = layout
        return layouts


def _stored_index(fasta: Path) -> dict[str, Layout]:
    import pyfaidx

    try:
        with pyfaidx.Faidx(str(fasta), build_index=False, rebuild=False) as file:
            return {name: Layout(own.rlen, own.offset, own.lenc, own.lenb) for name, own in file.index.items()}
    except (pyfaidx.FastaIndexingError, ValueError) as error:
        raise EpicastError(f"{fasta}.fai is damaged ({error}). Remove it, or make it again.") from None


def _measure(file: IO[bytes]) -> Layout | None:
    """Of the record whose bases come next, leaving the file at its end. pyfaidx would go line by line."""
    offset, line = file.tell(), file.readline(_LONGEST_LINE)
    line_bases, line_bytes = len(line.rstrip()), len(line)
    if not line_bases or line.startswith(b">") or not line.endswith(b"\n"):
        return None
    bases, lines = 0, _FIRST_LINES
    file.seek(offset)
    while block := file.read(lines * line_bytes):
        end = block.find(b">")
        is_last = end >= 0 or len(block) < lines * line_bytes
        letters = np.frombuffer(block[: end if end >= 0 else None].rstrip() if is_last else block, np.uint8)
        whole, rest = divmod(len(letters), line_bytes)
        is_blank = letters <= ord(" ")
        line_ends = is_blank[: whole * line_bytes].reshape(whole, line_bytes)[:, line_bases:]
        if not line_ends.all() or np.count_nonzero(is_blank) != line_ends.size:
            return None
        bases += whole * line_bases + rest
        if end >= 0:
            file.seek(end - len(block), os.SEEK_CUR)
            break
        lines = min(4 * lines, _BLOCK_BYTES // line_bytes)
    return Layout(bases, offset, line_bases, line_bytes)
