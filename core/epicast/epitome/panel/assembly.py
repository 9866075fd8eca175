"""Telling peaks of another assembly, which can lie within bounds and would give plausible wrong answers."""

import logging

import numpy as np
import pandas as pd

from epicast.epitome.panel.peaks import BIN_SIZE, Track, marked_bins
from epicast.epitome.panel.view import ACCESSIBILITY, Panel
from epicast.errors import EpicastError
from epicast.genome.liftover import lift_intervals
from epicast.io.text import StrPath
from epicast.reporting.notes import without_notes

log = logging.getLogger(__name__)

FEWEST_PEAKS_JUDGED = 100
_PEAKS_THAT_SUFFICE = 5000
_MOST_CELLS_COMPARED = 30
# Far enough to leave a peak, near enough to keep the region's density of peaks.
_CHANCE_SHIFTS = np.array([-391, -263, -185, 185, 263, 391])
# The share of peaks that meet the references' beyond chance. Real DNase peaks have 0.7, and FAIRE peaks 0.3.
_LEAST_AGREEMENT = 0.15
# Peaks are judged in stretches, because two assemblies can share coordinates along half a chromosome.
_PEAKS_PER_STRETCH, _MOST_STRETCHES_MISSING = 200, 1 / 3


def check_assembly(track: Track, assay: str, panel: Panel, source: object) -> None:
    """Refuse a track that misses the panel's peaks of its assay, provided that those meet one another."""
    view, own, among_references = panel.only_assays([assay]), np.empty((0, 2)), np.empty((0, 2))
    for chrom in sorted(track.peaks, key=lambda chrom: -len(track.peaks[chrom])):
        if not len(track.peaks[chrom]) or len(own) >= _PEAKS_THAT_SUFFICE:
            break
        chromosome = view.read(chrom)
        if references := list(chromosome.of(assay).values())[:_MOST_CELLS_COMPARED]:
            own = np.r_[own, _meetings(track.peaks[chrom], references, chromosome.bins)]
            among_references = np.r_[among_references, _meetings(references[0], references[1:], chromosome.bins)]
    if len(own) < FEWEST_PEAKS_JUDGED:
        log.warning("%s has under %d peaks to compare, too few to check its assembly.", source, FEWEST_PEAKS_JUDGED)
        return
    stretches = np.array_split(own, max(1, len(own) // _PEAKS_PER_STRETCH))
    missing = np.mean([_misses(stretch) for stretch in stretches])
    references_agree = len(among_references) and np.subtract(*among_references.mean(axis=0)) > _LEAST_AGREEMENT
    if missing > _MOST_STRETCHES_MISSING and references_agree:
        raise EpicastError(
            f"{source} does not fit this panel ({panel.genome.assembly}): along {missing:.0%} of the stretches "
            f"checked, its peaks meet the reference cells' {assay} peaks hardly more often than by chance. It is "
            "probably from another assembly, such as hg19 for hg38, or of another assay. Use a panel of its "
            "assembly, or convert it with --liftover CHAIN."
        )


def check_regions_lifted(table: pd.DataFrame, source: str, panel: Panel, liftover: StrPath) -> None:
    """Only peaks are lifted. Refuse regions that would meet the references' open chromatin more if they were too."""
    table = table.iloc[:: -(-len(table) // _PEAKS_THAT_SUFFICE)]
    with without_notes():
        try:
            lifted = lift_intervals(table, liftover, source)
        except EpicastError:  # They do not fit the assembly that the chain starts from.
            return
    as_given, if_lifted = (_open_summits(rows, panel) for rows in (table, lifted))
    if if_lifted - as_given > 3 * np.sqrt(if_lifted + as_given):
        raise EpicastError(
            f"{source} seems to be on the same assembly as the peaks, but regions must be on the panel's "
            f"({panel.genome.assembly}): of {len(table):,} checked, {as_given:,} meet the references' open chromatin "
            f"as they are, and {if_lifted:,} would if lifted. Lift them, or use a panel of their assembly."
        )
    log.warning("Only the peaks are lifted. %s is taken to be on %s.", source, panel.genome.assembly)


def _open_summits(intervals: pd.DataFrame, panel: Panel) -> int:
    count, view = 0, panel.only_assays([])
    for name, summits in intervals.groupby("chrom")["summit"]:
        if chrom := panel.genome.find(str(name)):
            chromosome = view.read(chrom)
            marked = marked_bins(list(chromosome.of(ACCESSIBILITY).values())[:_MOST_CELLS_COMPARED], chromosome.bins)
            count += int(marked.take(summits.to_numpy() // BIN_SIZE, mode="clip").sum())
    return count


def _meetings(peaks: np.ndarray, references: list[np.ndarray], length: int) -> np.ndarray:
    """(peaks, 2): whether a summit lies in a bin with a reference's peak, and the chance of that."""
    marked, bins = marked_bins(references, length), peaks["summit"] // BIN_SIZE
    return np.column_stack([marked[bins], marked.take(bins[:, None] + _CHANCE_SHIFTS, mode="wrap").mean(axis=1)])


def _misses(meetings: np.ndarray) -> bool:
    """Whether the agreement falls short by more than two standard errors."""
    share, chance = meetings.mean(axis=0)
    needed = chance + _LEAST_AGREEMENT * (1 - chance)
    return bool(share < needed - 2 * np.sqrt(needed * (1 - needed) / len(meetings)))
