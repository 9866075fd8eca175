"""How a target's reference peaks lie in open chromatin, which says much about how well they carry to a new cell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from epicast.epitome.panel.peaks import BIN_SIZE, Track, meets
from epicast.epitome.panel.view import ACCESSIBILITY, Chromosome, Panel


class Overlap(NamedTuple):
    """Means over a target's references.

    Attributes
    ----------
    cover
        The share of the chromosome in their peaks.
    at_home, abroad
        The shares of their summits that are open in the same cell, and in the panel's other cells.
    affinity
        The share that is open in the query, relative to `abroad`, for the reference where that is highest.
    """

    cover: float
    at_home: float
    abroad: float
    affinity: float


def overlaps(accessibility: Track | None, panel: Panel, targets: Sequence[str]) -> dict[str, Overlap]:
    """Each on the query's richest chromosome that has the target. No query stands for an average cell of the panel."""
    richness = {chrom: len(peaks) for chrom, peaks in accessibility.peaks.items()} if accessibility else {}
    found: dict[str, Overlap] = {}
    for chrom in sorted(panel.genome.names, key=lambda chrom: -richness.get(chrom, 0)):
        if lacking := [target for target in targets if target not in found and panel.measured_in(target, chrom)]:
            chromosome = panel.only_assays(lacking).read(chrom)
            query = accessibility if richness.get(chrom) else None
            with_peaks = (target for target in lacking if any(map(len, chromosome.of(target).values())))
            found |= {target: _overlap(chromosome, target, query) for target in with_peaks}
    return found


def _overlap(chromosome: Chromosome, target: str, query: Track | None) -> Overlap:
    rows = []
    for cell, peaks in chromosome.of(target).items():
        if not len(summits := peaks["summit"]):
            continue
        is_open = {other: meets(own, summits) for other, own in chromosome.of(ACCESSIBILITY).items()}
        at_home = is_open.pop(cell, np.ones(len(summits)))
        abroad, affinity = np.mean(list(is_open.values()) or [at_home], axis=0), 1.0
        if query:
            shared = query.measured_bins(chromosome.name)[summits // BIN_SIZE]
            affinity = (meets(query.peaks[chromosome.name], summits[shared]).sum() + 1) / (abroad[shared].sum() + 1)
        cover = (peaks["end"] - peaks["start"]).sum() / (chromosome.bins * BIN_SIZE)
        rows.append(Overlap(cover, at_home.mean(), abroad.mean(), affinity))
    return Overlap(*np.mean(rows, axis=0))._replace(affinity=max(row.affinity for row in rows))
