"""Telling peaks from what they are called from: signal, aligned reads and single-cell fragments."""

import re
from typing import Literal, TypeAlias

import numpy as np

from epicast.errors import EpicastError
from epicast.genome import wig
from epicast.genome.intervals.fields import Fields, to_numbers
from epicast.genome.intervals.splitting import split_text
from epicast.io.text import StrPath, binary_format, open_bytes

Kind: TypeAlias = Literal["intervals", "signal", "alignments", "fragments"]

_BINARY_KINDS: dict[str, Kind] = {"bigWig": "signal", "BAM": "alignments", "CRAM": "alignments"}
_HEAD_BYTES = 1 << 15
_SAM_HEADER = re.compile(r"@(HD|SQ)\t")
_BARCODE = r"\S*[ACGT]{14,}\S*"
# A CRISPR guide with its PAM, also named by its sequence, is shorter than this. Nearly all fragments are longer.
_LONGEST_GUIDE = 35
# Peaks hardly ever touch, and the steps of a pileup mostly do.
_LEAST_TOUCHING_SHARE, _LEAST_ROWS_OF_SIGNAL = 1 / 3, 20
_MESSAGES = {
    "signal": "holds signal (a bigWig, wig or bedGraph track), not peaks. Call peaks from it first, as with MACS.",
    "alignments": "holds aligned reads (BAM, CRAM, SAM or tagAlign), not peaks. Call peaks on it first, as with MACS.",
    "fragments": "holds single-cell fragments (a barcode and a count per row), not peaks. "
    "Call peaks on it first, as with MACS.",
}


class NotPeaksError(EpicastError):
    """The input is of another `kind`, from which peaks have yet to be called."""

    def __init__(self, source: str, kind: Kind) -> None:
        super().__init__(source, kind)
        self.source, self.kind = source, kind

    def __str__(self) -> str:
        return f"{self.source} {_MESSAGES[self.kind]}"


def input_kind(path: StrPath) -> Kind:
    """What a file holds, by its first 32 kB. Whatever is not known as one of the others is 'intervals'."""
    if found := binary_format(path):
        return _BINARY_KINDS.get(found, "intervals")
    with open_bytes(path) as stream:
        head = stream.read(_HEAD_BYTES).decode("utf-8-sig", "replace").replace("\r", "").rpartition("\n")[0]
    if wig.DECLARATION.search(head):
        return "signal"
    if _SAM_HEADER.match(head):
        return "alignments"
    try:
        return "intervals" if "\0" in head else table_kind(split_text(head, str(path)))
    except EpicastError:
        return "intervals"


def table_kind(fields: Fields) -> Kind:
    if not (4 <= fields.width <= 6 and fields.are_numbers(1, 2)):
        return "intervals"
    if fields.matches(3, _BARCODE) and fields.matches(4, r"\d+"):
        widths = fields.sampled(2) - fields.sampled(1)
        are_equal_windows = len(widths) > 1 and np.ptp(widths) == 0
        if np.nanmedian(widths) > _LONGEST_GUIDE and not are_equal_windows:
            return "fragments"
    if fields.matches(3, "N") and fields.matches(4, "1000") and fields.matches(5, "[-+]"):
        return "alignments"
    may_be_bedgraph = fields.width == 4 and fields.are_numbers(3) and not fields.named("strength")
    if may_be_bedgraph and len(fields.cells) >= _LEAST_ROWS_OF_SIGNAL:
        start, end = (to_numbers(fields.cells[number], is_coordinate=True) for number in (1, 2))
        if (start[1:] == end[:-1]).mean() >= _LEAST_TOUCHING_SHARE:
            return "signal"
    return "intervals"
