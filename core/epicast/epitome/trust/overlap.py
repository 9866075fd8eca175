"""How a target's reference peaks lie in open chromatin, which says much about how well they carry to a new cell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from epicast.epitome.panel.peaks import BIN_SIZE, meets
from epicast.epitome.panel.view import ACCESSIBILITY, Chromosome, Panel


class Overlap(NamedTuple):
    """Means over a target's references.

    Attributes
    ----------
    cover
        The share of the chromosome in their peaks.
    at_home, abroad
        The shares of their summits that are open in the same cell, and in the panel's other cells.
    """

    cover: float
    at_home: float
    abroad: float


def overlaps(panel: Panel, targets: Sequence[str]) -> dict[str, Overlap]:
    """Each on the longest chromosome on which the target has peaks."""
    found: dict[str, Overlap] = {}
    for chrom in sorted(panel.genome.names, key=lambda chrom: -panel.genome.sizes[chrom]):
        if lacking := [target for target in targets if target not in found and panel.measured_in(target, chrom)]:
            chromosome = panel.only_assays(lacking).read(chrom)
            with_peaks = (target for target in lacking if any(map(len, chromosome.of(target).values())))
            found |= {target: _overlap(chromosome, target) for target in with_peaks}
    return found


def _overlap(chromosome: Chromosome, target: str) -> Overlap:
    rows = []
    for cell, peaks in chromosome.of(target).items():
        if len(peaks):
            shares = {other: meets(own, peaks["summit"]).mean() for other, own in chromosome.of(ACCESSIBILITY).items()}
            at_home = shares.pop(cell, 1.0)
            cover = (peaks["end"] - peaks["start"]).sum() / (chromosome.bins * BIN_SIZE)
            rows.append((cover, at_home, np.mean(list(shares.values()) or [at_home])))
    return Overlap(*np.mean(rows, axis=0))
