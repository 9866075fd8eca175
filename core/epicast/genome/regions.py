"""A user's regions, placed on a genome."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from epicast.genome.chromosomes import Genome
from epicast.genome.intervals import Intervals, read_intervals, source_name


def read_regions(regions: Intervals, genome: Genome) -> pd.DataFrame:
    """`read_intervals`, with the genome's name of each row's chromosome (or None) in the column `placed`."""
    rows = read_intervals(regions)
    rows["placed"] = np.array([*genome.names, None], object)[genome.locate(rows, source_name(regions))]
    return rows


def result_table(regions: pd.DataFrame, values: Mapping[str, ArrayLike]) -> pd.DataFrame:
    """The table that users get for the rows of `read_regions`, with a column for each of `values`."""
    return pd.concat([regions[["chrom", "start", "end"]], pd.DataFrame(values, regions.index)], axis=1)
