"""Scoring an imputed track against the observed one, beside the references' average."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.binning import FileTrack, covered
from epicast.genome.bins import BIN_SIZE, BinSet, Span
from epicast.genome.intervals import Intervals, source_name
from epicast.genome.regions import read_regions
from epicast.genome.signal import SignalFile
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.ocelot.metrics import pearson, score
from epicast.ocelot.panel.building import shared_genome
from epicast.ocelot.panel.public import open_panel
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.reports import evaluation_report
from epicast.reporting.results import job_results

log = logging.getLogger(__name__)

PROMOTER_BINS = 2000 // BIN_SIZE
_SAME_TRACK = 0.9999


@dataclass(frozen=True)
class Annotations:
    """BED files or data frames. Without `promoters`, they are the 2 kb upstream of the `genes`."""

    genes: Intervals | None = None
    promoters: Intervals | None = None
    enhancers: Intervals | None = None
    blacklist: Intervals | None = None

    def masks(self, bins: BinSet) -> dict[str, np.ndarray]:
        """A (bins,) mask for each annotation that is given. Intervals take bins as in the challenge's scorer."""
        masks = {}
        for name, intervals in vars(self).items():
            upstream = name == "promoters" and intervals is None
            if (source := self.genes if upstream else intervals) is None:
                continue
            rows = read_regions(source, bins.genome).dropna(subset="placed")
            first, stop = rows["start"] // BIN_SIZE, rows["end"] // BIN_SIZE + 1
            if upstream:
                first = (first - PROMOTER_BINS).where(rows["strand"] == "+", stop)
                stop = first + PROMOTER_BINS
            masks[name] = np.zeros(bins.bins, bool)
            for part in bins.intersection(map(Span, rows["placed"], first, stop)).spans:
                masks[name][bins.indices(part)] = True
        return masks


def score_tracks(
    observed: np.ndarray,
    predictions: Mapping[str, np.ndarray],
    bins: BinSet,
    annotations: Annotations,
    references: Panel | None = None,
    mark: str = "",
) -> pd.DataFrame:
    """A row per prediction over `bins`, then one for the average of the `references`, if they are given."""
    weights, tracks = annotations.masks(bins), dict(predictions)
    kept = ~weights.pop("blacklist") if "blacklist" in weights else np.ones(bins.bins, bool)
    if references:
        tracks["average"], weights["variance"] = references.moments(mark, bins)
        kept &= ~np.isnan(tracks["average"])
    if not kept.any():
        raise EpicastError("No bin is left to score: all are blacklisted, or were measured in no reference.")
    needs = {
        "promoters": "--genes or --promoters",
        "genes": "--genes",
        "enhancers": "--enhancers",
        "variance": "--panel",
    }
    for name, option in needs.items():
        if name not in weights:
            log.warning("mse_%s is NA: it needs %s.", name, option)
        elif not weights[name].any(where=kept):
            log.warning("mse_%s is NA: the scored bins have no %s.", name, name)
    rows = slice(None) if kept.all() else kept
    weights = {name: weight[rows] for name, weight in weights.items()}
    scores = [{"method": name} | score(observed[rows], values[rows], weights) for name, values in tracks.items()]
    return pd.DataFrame(scores).assign(bins=np.count_nonzero(kept))


def evaluate(
    observed: StrPath,
    predicted: StrPath,
    output: StrPath | None = None,
    regions: Intervals | None = None,
    chroms: Iterable[str] = (),
    annotations: Annotations | None = None,
    panel: Panel | StrPath | None = None,
    mark: str | None = None,
    cell: str | None = None,
    name: str = "imputed",
    report: bool = True,
) -> pd.DataFrame:
    """The 12 metrics on untransformed 25 bp means, and with `output` a folder with `metrics.tsv` and a report.

    Parameters
    ----------
    observed, predicted
        bigWig or bedGraph files. Uncovered bases are 0, and chromosomes that either lacks are left out.
    regions, chroms
        Where to score. The default is where both files have values, short gaps included.
    panel, mark, cell
        Add a row for the mean of `mark` over the panel's cells but `cell`, and weigh `mse_variance` by their
        variance. Scoring then keeps to the panel's regions. A panel track that equals `observed` is always hidden.
    name
        What to call the prediction in the column `method`.

    Returns
    -------
    A row per method with `method`, the metrics and `bins`. A metric that lacks its annotation is NaN.
    """
    annotations = annotations or Annotations()
    if (panel is None) != (mark is None) or (cell and panel is None):
        raise EpicastError("The references' average needs both --panel and --mark.")
    if name == "average" and panel is not None:
        raise EpicastError("The row 'average' is the references'. Give the prediction another name.")
    with job_results(output, report, [observed, predicted, regions, *vars(annotations).values()]) as results:
        files = [SignalFile(observed), SignalFile(predicted)]
        references = None if panel is None else open_panel(panel, regions)
        bins = _scored_bins(files, references, regions, chroms)
        truth, values = (FileTrack((file,), bins.genome).read_all(bins) for file in files)
        if references and mark:
            mark = references.find_mark(mark)
            references = _other_cells(references.without([cell] if cell else []).having(mark), mark, truth, bins)
        table = score_tracks(truth, {name: values}, bins, annotations, references, mark or "")
        results.write_tables(metrics=table)
        facts = {"Observed": observed, "Predicted": predicted}
        facts |= {"Regions": source_name(regions)} if regions is not None else {}
        facts |= {"References": listed(references.cells)} if references else {}
        shown = {"observed": truth, name: values}
        results.write_report(lambda: evaluation_report(table, facts, bins, shown, results.notes))
    return table


def _scored_bins(
    files: list[SignalFile], panel: Panel | None, regions: Intervals | None, chroms: Iterable[str]
) -> BinSet:
    genome = panel.genome if panel else shared_genome(files)
    for file in files:
        file.check_genome(genome, "the panel" if panel else "the other track")
    wanted = BinSet.whole(genome, chroms)
    if regions is not None:
        wanted = wanted.intersection(BinSet.read(regions, genome).spans)
    elif panel:
        wanted = wanted.intersection(panel.bins.spans)
    bins = panel.bins.intersection(wanted.spans) if panel else wanted
    for file in files:
        bins = (
            bins.on(FileTrack((file,), genome).measured_chroms(bins)) if regions is not None else covered([file], bins)
        )
    if not bins.spans:
        raise EpicastError(f"{files[0].name} and {files[1].name} have no values in the same place among the regions.")
    if bins.bins < wanted.bins:
        log.warning("Scored %s of %s bins: a track has no values in the rest.", f"{bins.bins:,}", f"{wanted.bins:,}")
    return bins


def _other_cells(references: Panel, mark: str, observed: np.ndarray, bins: BinSet) -> Panel:
    """Hide the observed track, which would otherwise help to predict itself."""
    for cell in references.cells:
        if pearson(references.sample(cell, mark, bins), observed[bins.sample]) > _SAME_TRACK:
            log.warning("The observed track is %s of %s, so the average leaves that cell out.", mark, cell)
            references = references.without([cell])
    if not references.cells:
        raise EpicastError(f"No other cell of the panel has {mark}, so there is no average to compare with.")
    return references
