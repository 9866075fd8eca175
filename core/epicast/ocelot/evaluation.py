"""Scoring an imputed track against the observed one, beside the references' average."""

import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.binning import FileTrack, covered, with_values
from epicast.genome.bins import BIN_SIZE, BinSet, Span
from epicast.genome.intervals import Intervals, source_name
from epicast.genome.regions import read_regions
from epicast.genome.signal import SignalFile
from epicast.io.text import StrPath
from epicast.names import canonical_assay, listed
from epicast.ocelot.metrics import score
from epicast.ocelot.panel.assembly import MOST_JUDGES, check_mark
from epicast.ocelot.panel.building import shared_genome
from epicast.ocelot.panel.checks import (
    OVERRIDE,
    SAME_EXPERIMENT,
    check_has_background,
    is_model_output,
    is_relative_to_control,
    look_swapped,
    rank_profile,
)
from epicast.ocelot.panel.public import Needs, is_public, panel_for
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.reports import evaluation_report
from epicast.reporting.results import job_results

log = logging.getLogger(__name__)

PROMOTER_BINS = 2000 // BIN_SIZE
_MARK_IN_NAME = re.compile(r"h[1-4][ab]?k\d+(?:me[123]|ac)", re.IGNORECASE)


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
    check_assembly: bool = True,
) -> pd.DataFrame:
    """The 12 metrics on untransformed 25 bp means, and with `output` a folder with `metrics.tsv` and a report.

    Parameters
    ----------
    observed, predicted
        bigWig or bedGraph files. Uncovered bases are 0, but where either has no value for 100 kb is left out,
        and so is any gap in a model's output.
    regions, chroms
        Where to score. The default is everywhere.
    panel, mark, cell
        Add a row for the mean of `mark` over the panel's cells but `cell`, and weigh `mse_variance` by their
        variance. Scoring then keeps to the panel's regions. A panel track that equals `observed` is always hidden.
    name
        What to call the prediction in the column `method`.
    check_assembly
        Refuse a track against itself, and files that look swapped, of another mark, or cut to their peaks.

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
        chroms = [chroms] if isinstance(chroms, str) else list(chroms)
        needs = Needs([mark or ""], cells=[cell] if cell else [], regions=regions, chroms=chroms)
        if regions is None and panel is not None and is_public(panel):
            needs = replace(needs, regions=covered(files[1], BinSet.whole(files[1].genome)).as_regions())
        references = None if panel is None else panel_for(panel, needs)
        bins = _scored_bins(files, references, regions, chroms)
        truth, values = (FileTrack((file,), bins.genome).read_all(bins) for file in files)
        if check_assembly:
            _check_pair(files, truth, values, bins)
        if references and mark:
            mark = references.find_mark(mark)
            references = _other_cells(references.without([cell] if cell else []), mark, truth[bins.sample], bins)
            if check_assembly:
                for file, track in zip(files, (truth, values), strict=True):
                    _check_mark(references, mark, file.name, track[bins.sample], bins)
            references = references.having(mark)
        table = score_tracks(truth, {name: values}, bins, annotations, references, mark or "")
        results.write_tables(metrics=table)
        facts = {"Observed": Path(observed).name, "Predicted": Path(predicted).name}
        facts |= {"Regions": Path(source_name(regions)).name} if regions is not None else {}
        facts |= {"Panel": references.name, "References": listed(references.cells)} if references else {}
        shown = {"observed": truth, name: values}
        subject = " of ".join(filter(None, (mark, cell))) or Path(observed).name
        results.write_report(lambda: evaluation_report(subject, table, facts, bins, shown, results.notes))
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
        bins = covered(file, bins)
    predicted = bins.gather(FileTrack((files[1],), genome).read, bins.sample)
    if not predicted.all() and is_model_output(predicted):
        bins = with_values(files[1], bins)
    if not bins.spans:
        raise EpicastError(f"{files[0].name} and {files[1].name} have no values in the same place among the regions.")
    if bins.bins < wanted.bins:
        log.warning("Scored %s of %s bins: a track has no values in the rest.", f"{bins.bins:,}", f"{wanted.bins:,}")
    return bins


def _check_pair(files: list[SignalFile], observed: np.ndarray, predicted: np.ndarray, bins: BinSet) -> None:
    first, second = (file.name for file in files)
    samples = observed[bins.sample], predicted[bins.sample]
    named = [set(map(canonical_assay, _MARK_IN_NAME.findall(Path(file.name).name))) for file in files]
    sizes = [np.abs(sample).mean() or 1 for sample in samples]
    if np.allclose(samples[0] / sizes[0], samples[1] / sizes[1], rtol=1e-3, atol=1e-4):
        problem = f"{first} and {second} hold the same signal. Give the measured track, and then the imputed one"
    elif all(named) and not named[0] & named[1]:
        problem = f"By their names, {first} is {listed(named[0])} and {second} is {listed(named[1])}. Give one mark"
    elif is_relative_to_control(samples[0]) != is_relative_to_control(samples[1]):
        ratio = first if is_relative_to_control(samples[0]) else second
        problem = (
            f"{ratio} is often below 0, as a log ratio or a difference from a control is, and the other track is "
            "not. Give both in one kind of unit"
        )
    elif look_swapped(*samples):
        problem = f"{first} looks imputed and {second} measured, so they seem swapped. Give the measured track first"
    else:
        return check_has_background(files[0], bins)
    raise EpicastError(f"{problem}, {OVERRIDE}.")


def _check_mark(references: Panel, mark: str, name: str, sample: np.ndarray, bins: BinSet) -> None:
    def judges(other: str) -> list[np.ndarray]:
        return [references.sample(cell, other, bins) for cell in references.cells_with(other)[:MOST_JUDGES]]

    check_mark(sample, judges, references.marks, name, mark)


def _other_cells(references: Panel, mark: str, observed: np.ndarray, bins: BinSet) -> Panel:
    """Hide the observed track, which would otherwise help to predict itself."""
    profile = rank_profile(observed)
    for cell in references.cells_with(mark):
        sample = references.sample(cell, mark, bins)
        if profile @ rank_profile(sample) > SAME_EXPERIMENT or np.allclose(sample, observed, rtol=1e-4):
            log.warning("The observed track is %s of %s, so the average leaves that cell out.", mark, cell)
            references = references.without([cell])
    if not references.cells_with(mark):
        raise EpicastError(f"No other cell of the panel has {mark}, so there is no average to compare with.")
    return references
