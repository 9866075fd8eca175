"""A user's regions, placed on a genome."""

import numpy as np
import pandas as pd

from epicast.genome.chromosomes import Genome
from epicast.genome.intervals import Intervals, read_intervals, source_name


def read_regions(regions: Intervals, genome: Genome) -> pd.DataFrame:
    """`read_intervals`, with the genome's name of each row's chromosome (or None) in the column `placed`."""
    rows = read_intervals(regions)
    rows["placed"] = np.array([*genome.names, None], object)[genome.locate(rows, source_name(regions))]
    return rows
