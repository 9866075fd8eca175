"""A user's regions, placed on a genome."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from epicast.genome.chromosomes import Genome
from epicast.genome.intervals import Intervals, read_intervals, source_name

PLACE_COLUMNS = ["chrom", "start", "end"]


def read_regions(regions: Intervals, genome: Genome) -> pd.DataFrame:
    """`read_intervals`, with the genome's name of each row's chromosome (or None) in the column `placed`."""
    rows = read_intervals(regions, as_peaks=False)
    rows["placed"] = np.array([*genome.names, None], object)[genome.locate(rows, source_name(regions))]
    return rows


def result_table(regions: pd.DataFrame, values: Mapping[str, ArrayLike]) -> pd.DataFrame:
    """The table that users get for the rows of `read_regions`, or of an earlier result.

    It has their own index, the places, a column for each of `values`, and last the `name` if the regions have names.
    """
    parts = [regions[PLACE_COLUMNS], pd.DataFrame(values, regions.index), regions.filter(["name"])]
    table = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    return table.set_axis(_given_index(regions))


def _given_index(regions: pd.DataFrame) -> pd.Index:
    if "given_index" not in regions:
        return regions.index
    names = regions.attrs.get("index_names", [None])
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(regions["given_index"], names=names)
    return pd.Index(regions["given_index"]).rename(names[0])
