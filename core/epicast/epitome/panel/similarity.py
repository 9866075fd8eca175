"""Which reference cells a query resembles."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from epicast.epitome.panel.peaks import Track, marked_bins
from epicast.epitome.panel.view import ACCESSIBILITY, Panel


def nearest_cells(accessibility: Track, panel: Panel, chroms: Sequence[str]) -> pd.Series:
    """The Jaccard index of accessible bins on `chroms` between a query and each cell, highest first."""
    view, counts = panel.only_assays([]), {cell: np.zeros(2) for cell in panel.cells}
    for chrom in [chrom for chrom in chroms if chrom in accessibility.peaks]:
        chromosome = view.read(chrom)
        query = marked_bins([accessibility.peaks[chrom]], chromosome.bins)
        for cell, peaks in chromosome.of(ACCESSIBILITY).items():
            reference = marked_bins([peaks], chromosome.bins)
            counts[cell] += np.count_nonzero(query & reference), np.count_nonzero(query | reference)
    jaccard = {cell: both / either for cell, (both, either) in counts.items() if either}
    return pd.Series(jaccard, name="jaccard", dtype=float).rename_axis("cell").sort_values(ascending=False)
