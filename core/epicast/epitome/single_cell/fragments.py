"""A fragments file as a matrix: each cluster's cut sites, counted in the peaks that MACS3 calls on any cluster."""

import logging
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from epicast.epitome.single_cell.matrices import CellMatrix, Entries
from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.peak_calling.cuts import Cuts, first_barcodes, fragment_cuts
from epicast.peak_calling.macs import CUT_SETTINGS, call_on_cuts, find_macs

log = logging.getLogger(__name__)


def count_fragments(path: StrPath, cluster_of: Mapping[str, str]) -> CellMatrix:
    """A matrix whose 'cells' are the clusters."""
    find_macs(path)
    cuts = fragment_cuts(path, cluster_of)
    if not cuts:
        raise EpicastError(
            f"None of the labelled barcodes ({listed(cluster_of, 2)}) is in {path} "
            f"({listed(first_barcodes(path), 2)}). Check their prefixes and suffixes."
        )
    called = pd.concat(map_tasks(lambda own: call_on_cuts(own, path), list(cuts.values()), "Calling peaks"))
    if called.empty:
        raise EpicastError(f"MACS3 found no peak in any cluster of {path}. They have too few fragments.")
    peaks = _merged(called)
    log.warning(
        "%s: MACS3 called peaks on each of %d clusters (callpeak %s), which merge into %s.",
        *(path, len(cuts), " ".join(CUT_SETTINGS), f"{len(peaks):,}"),
    )
    clusters = list(dict.fromkeys(cluster_of.values()))

    def entries() -> Iterator[Entries]:
        for name, own in cuts.items():
            yield np.full(len(peaks), clusters.index(name)), np.arange(len(peaks)), _count(own, peaks)

    features = [f"{chrom}:{start}-{end}" for chrom, start, end in peaks.to_numpy()]
    return CellMatrix(str(path), clusters, features, entries, {})


def _merged(peaks: pd.DataFrame) -> pd.DataFrame:
    peaks = peaks.astype({"start": int, "end": int}).sort_values(["chrom", "start"], ignore_index=True)
    reach = peaks.groupby("chrom")["end"].cummax().groupby(peaks["chrom"]).shift(fill_value=0)
    merged = peaks.groupby((peaks["start"] >= reach).cumsum()).agg({"chrom": "first", "start": "min", "end": "max"})
    return merged.reset_index(drop=True)


def _count(cuts: Cuts, peaks: pd.DataFrame) -> np.ndarray:
    counts = np.zeros(len(peaks))
    for chrom, own in peaks.groupby("chrom"):
        sites = np.sort(cuts.get(str(chrom), []))
        counts[own.index] = np.searchsorted(sites, own["end"]) - np.searchsorted(sites, own["start"])
    return counts
