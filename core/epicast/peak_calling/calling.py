"""From whatever a lab has of a sample's accessibility to its peaks."""

import logging
import os
from pathlib import Path
from typing import TypeGuard

import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.chromosomes import Genome
from epicast.genome.intervals import Intervals, input_kind
from epicast.genome.signal import SignalFile
from epicast.io.outputs import atomic_file, write_rows
from epicast.io.text import StrPath
from epicast.peak_calling import macs
from epicast.peak_calling.cuts import alignment_cuts, fragment_cuts
from epicast.peak_calling.enrichment import CUTOFF, enrichment_bedgraph

log = logging.getLogger(__name__)

CALLED_PEAKS = "called_peaks"


def needs_calling(source: Intervals) -> TypeGuard[StrPath]:
    return isinstance(source, str | os.PathLike) and input_kind(source) != "intervals"


def peaks_from(source: Intervals, genome: Genome | None = None, keep_as: Path | None = None) -> Intervals:
    """Peaks as they are, and for reads, fragments or signal a table of those that MACS3 calls, with a note.

    A file whose header contradicts `genome` is refused before the work. `keep_as` gets the called peaks as a
    narrowPeak file. If it exists, as in a resumed job, it is read and nothing is called.
    """
    if not needs_calling(source):
        return source
    if keep_as and keep_as.exists():
        peaks = macs.read_called(keep_as)
    else:
        peaks, how = _call(source, genome)
        if peaks.empty:
            raise EpicastError(
                f"MACS3 found no peak in {source}. It has too few reads, or is no ATAC-seq or DNase-seq experiment."
            )
        kept = f" They are kept as {keep_as.name}." if keep_as else ""
        log.warning("%s: MACS3 called %s peaks %s.%s", source, f"{len(peaks):,}", how, kept)
        if keep_as:
            keep_peaks(peaks, keep_as)
    peaks.attrs["source"] = str(source)
    return peaks


def keep_peaks(peaks: pd.DataFrame, path: Path) -> None:
    with atomic_file(path) as staged:
        write_rows(peaks, staged)


def _call(path: StrPath, genome: Genome | None) -> tuple[pd.DataFrame, str]:
    """The peaks, and words for how they were called."""
    macs.find_macs(path)
    log.info("Calling peaks on %s.", path)
    kind = input_kind(path)
    if kind == "signal":
        signal = SignalFile(path)
        if genome:
            signal.check_genome(genome)
        peaks = macs.call_on_scores(enrichment_bedgraph(signal), CUTOFF, path)
        return peaks, f"where its signal is {CUTOFF} standard deviations above the background (bdgpeakcall)"
    cuts = alignment_cuts(path, genome) if kind == "alignments" else fragment_cuts(path).get("")
    if not cuts:
        raise EpicastError(f"{path} has reads on the mitochondrion alone.")
    how = f"from {sum(map(len, cuts.values())):,} cut sites of its {kind} (callpeak {' '.join(macs.CUT_SETTINGS)})"
    return macs.call_on_cuts(cuts, path), how
