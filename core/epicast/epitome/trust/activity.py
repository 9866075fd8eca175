"""Whether the query has a factor at all, judged by the sites that only the factor's own cells have open."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from epicast.epitome.panel.peaks import BIN_SIZE, Track, meets
from epicast.epitome.panel.view import ACCESSIBILITY, Chromosome, Panel
from epicast.names import is_histone

# The general machinery, the chromatin's architects and modifiers, and the factors of housekeeping promoters.
_IN_EVERY_CELL = re.compile(
    r"POLR.*|TBP|TAF\d+|GTF.*|BRF\d|MED\d+|BRD\d|CCNT\d|UBTF|HCFC1"
    r"|CTCF|RAD21|SMC\d.*|STAG\d|EP300|CREBBP|KAT\d.*|HDAC\d+|SIN3[AB]|RCOR\d|NCOR\d|TBL1XR1|CHD\d|SMARC.*|MTA\d"
    r"|EZH\d|SUZ12|SETDB1|TRIM28|KDM\d.*|RBBP\d|HMGN\d|PML"
    r"|SP[123]|NRF1|NFY[ABC]|USF[12]|MAX|MAZ|YY1|GABPA|ELK1|SRF|REST|ZNF143|CREB1|ATF[127]|E2F4|MAF[FGK]|JUND"
)
_MOST_CHROMS = 6
_FEWEST_CELLS, _FEWEST_SITES = 3, 30
# A site is specific if it is open in one reference alone, or in at most this share of them.
_MOST_BREADTH = 0.2
# A factor that was found in this many cells is no one lineage's.
_CELLS_OF_A_GENERAL_FACTOR = 3
_LEAST_SPECIFIC_SHARE = 0.3
_ABSENT_BELOW, _PRESENT_FROM = 2.0, 4.5
_PSEUDO_COUNT = 2


def activity(accessibility: Track, panel: Panel, targets: Sequence[str]) -> dict[str, str]:
    """'yes', 'no' or 'unknown' for each target."""
    answers = {target: "yes" for target in targets if is_histone(target) or _IN_EVERY_CELL.fullmatch(target)}
    factors = [target for target in targets if target not in answers]
    evidence = specific_sites(accessibility, panel, factors)
    for target in factors:
        own = evidence[evidence["target"] == target]
        own = own[own["specific"] >= _FEWEST_SITES]
        if own.empty:
            answers[target] = "unknown"
        elif own["enrichment"].max() >= _PRESENT_FROM:
            answers[target] = "yes"
        elif len(panel.cells_with(target)) >= _CELLS_OF_A_GENERAL_FACTOR:
            answers[target] = "unknown"
        else:
            follows_lineage = own["specific"].sum() / own["open"].sum() >= _LEAST_SPECIFIC_SHARE
            answers[target] = "no" if follows_lineage and own["enrichment"].max() < _ABSENT_BELOW else "unknown"
    return {target: answers[target] for target in targets}


def specific_sites(accessibility: Track, panel: Panel, factors: Sequence[str]) -> pd.DataFrame:
    """A row per `target` and reference `cell`: its bound sites that are `open` there, those that are `specific` to
    few cells, and the `enrichment`: how often the query has those open, relative to all specific sites.
    """
    view, rows = panel.only_assays(factors), []
    chroms = sorted(accessibility.peaks, key=lambda chrom: -len(accessibility.peaks[chrom]))
    if factors:
        for chrom in chroms[:_MOST_CHROMS]:
            rows += _count(view.read(chrom), accessibility, factors)
    counts = pd.DataFrame(rows, columns=["target", "cell", "open", "specific", "found", "expected"])
    counts = counts.groupby(["target", "cell"], as_index=False).sum()
    return counts.assign(enrichment=(counts["found"] + _PSEUDO_COUNT) / (counts["expected"] + _PSEUDO_COUNT))


def _count(chromosome: Chromosome, query: Track, factors: Sequence[str]) -> list[tuple[object, ...]]:
    opening = chromosome.of(ACCESSIBILITY)
    if len(opening) < _FEWEST_CELLS:
        return []
    is_measured, sites = query.measured_bins(chromosome.name), {}
    for cell, peaks in opening.items():
        summits = peaks["summit"][is_measured[peaks["summit"] // BIN_SIZE]]
        breadth = sum(meets(other, summits).astype(int) for other in opening.values())
        is_specific = breadth <= max(1, _MOST_BREADTH * len(opening))
        sites[cell] = summits, is_specific, is_specific & meets(query.peaks[chromosome.name], summits)
    specific_in_all, found_in_all = (sum(np.count_nonzero(own[part]) for own in sites.values()) for part in (1, 2))
    chance = found_in_all / max(specific_in_all, 1)
    rows: list[tuple[object, ...]] = []
    for target in factors:
        for cell in chromosome.of(target).keys() & sites.keys():
            summits, is_specific, is_found = sites[cell]
            bound = meets(chromosome.of(target)[cell], summits, 0)
            specific = np.count_nonzero(bound & is_specific)
            rows.append((target, cell, bound.sum(), specific, np.count_nonzero(bound & is_found), chance * specific))
    return rows
