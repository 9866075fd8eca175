"""The part of the genome that a prediction covers: all of it, some chromosomes, or a user's regions."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from epicast.epitome.panel.assembly import check_regions_lifted
from epicast.epitome.panel.peaks import bin_count, bin_span, mark_spans
from epicast.epitome.panel.view import Panel
from epicast.errors import EpicastError
from epicast.genome.chromosomes import Genome
from epicast.genome.intervals import Intervals, source_name
from epicast.genome.regions import read_regions
from epicast.io.text import StrPath


@dataclass(frozen=True)
class Scope:
    """Chromosomes in genome order. With `regions` from `read_regions`, also their `rows` on each chromosome."""

    genome: Genome
    chroms: list[str]
    regions: pd.DataFrame | None = None
    rows: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def region_count(self) -> int:
        return 0 if self.regions is None else len(self.regions)

    def spans(self, chrom: str) -> tuple[np.ndarray, np.ndarray]:
        """The bins of the chromosome's regions, in the order of `rows[chrom]`."""
        assert self.regions is not None
        rows = self.rows[chrom]
        return bin_span(self.regions["start"].to_numpy()[rows], self.regions["end"].to_numpy()[rows])

    def wanted(self, chrom: str) -> np.ndarray:
        """Whether each bin of the chromosome is to be scored."""
        wanted = np.full(bin_count(self.genome.sizes[chrom]), self.regions is None)
        if self.regions is not None:
            mark_spans(wanted, *self.spans(chrom))
        return wanted


def read_scope(
    panel: Panel, chroms: Sequence[str] = (), regions: Intervals | None = None, liftover: StrPath | None = None
) -> Scope:
    """Read and check the regions. `liftover` is the chain that the peaks, but not the regions, go through."""
    chosen = panel.genome.select(chroms)
    if regions is None:
        return Scope(panel.genome, chosen)
    table = read_regions(regions, panel.genome)
    if liftover:
        check_regions_lifted(table, source_name(regions), panel, liftover)
    rows = table.groupby("placed").indices
    chosen = [chrom for chrom in chosen if chrom in rows]
    if not chosen:
        raise EpicastError(f"{source_name(regions)} has no region on {', '.join(chroms)}.")
    return Scope(panel.genome, chosen, table, rows)
