"""The part of the genome that a prediction covers: all of it, some chromosomes, or a user's regions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from epicast.epitome.panel.peaks import bin_count, bin_span, mark_spans
from epicast.errors import EpicastError
from epicast.genome.chromosomes import Genome
from epicast.genome.intervals import Intervals, read_intervals, source_name


@dataclass(frozen=True)
class Scope:
    """Chromosomes in genome order. With regions: their `table` in input order, and its `rows` on each chromosome."""

    genome: Genome
    chroms: list[str]
    table: pd.DataFrame | None = None
    rows: dict[str, np.ndarray] | None = None

    def spans(self, chrom: str) -> tuple[np.ndarray, np.ndarray]:
        """The bins of the chromosome's regions, in the order of `rows[chrom]`."""
        assert self.table is not None and self.rows is not None
        rows = self.rows[chrom]
        return bin_span(self.table["start"].to_numpy()[rows], self.table["end"].to_numpy()[rows])

    def wanted(self, chrom: str) -> np.ndarray:
        """Whether each bin of the chromosome is to be scored."""
        wanted = np.full(bin_count(self.genome.sizes[chrom]), self.table is None)
        if self.table is not None:
            mark_spans(wanted, *self.spans(chrom))
        return wanted


def read_scope(genome: Genome, chroms: Sequence[str] = (), regions: Intervals | None = None) -> Scope:
    chosen = genome.select(chroms)
    if regions is None:
        return Scope(genome, chosen)
    table = read_intervals(regions)
    by_index = table.groupby(genome.locate(table, source_name(regions))).indices
    rows = {genome.names[index]: rows for index, rows in by_index.items() if index >= 0}
    chosen = [chrom for chrom in chosen if chrom in rows]
    if not chosen:
        raise EpicastError(f"{source_name(regions)} has no region on {', '.join(chroms)}.")
    return Scope(genome, chosen, table[["chrom", "start", "end"]], rows)
