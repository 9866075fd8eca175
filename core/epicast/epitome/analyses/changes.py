"""Several samples at once, such as a time course: the regions and targets that change (the paper's Figure 5)."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from epicast.epitome.analyses.depth import drop_marginal_sites, match_peak_counts, match_quantiles, union_of_peaks
from epicast.epitome.analyses.figures import facets, heatmap, region_names
from epicast.epitome.completion import SamplePredictions, predict_samples, read_samples
from epicast.epitome.model import Model, load_model
from epicast.epitome.panel.building import read_track
from epicast.epitome.panel.peaks import Track
from epicast.epitome.panel.public import open_panel
from epicast.epitome.panel.view import Panel
from epicast.epitome.scope import read_scope
from epicast.errors import EpicastError
from epicast.genome.intervals import Intervals, source_name
from epicast.io.outputs import write_table
from epicast.io.text import StrPath
from epicast.names import file_stem, listed
from epicast.reporting.report import Report
from epicast.reporting.results import job_results

log = logging.getLogger(__name__)

MOST_SCORES = 500_000_000
_OWN_COLUMNS = ("target", "chrom", "start", "end", "change")
_MOST_REGIONS_DRAWN = 300


@dataclass(frozen=True)
class SampleComparison:
    """What `compare_samples` returns.

    Attributes
    ----------
    scores
        By target, `chrom`, `start`, `end` and a column per sample, with regions in input order. Regions
        keep their index and, in a last column, their `name`.
    regions
        For each `target`, the same columns for the regions of largest `change`: highest less lowest probability.
    targets
        A row per target, by falling `turnover`: the sum of its regions' changes over that of their highest scores.
    samples
        A row per `sample`: its `peaks`, and how many were `used`.
    """

    scores: dict[str, pd.DataFrame]
    regions: pd.DataFrame
    targets: pd.DataFrame
    samples: pd.DataFrame


def compare_samples(
    samples: Mapping[str, Intervals] | StrPath,
    panel: Panel | StrPath,
    model: Model | StrPath | None = None,
    targets: Sequence[str] = (),
    *,
    chroms: Sequence[str] = (),
    regions: Intervals | None = None,
    top: int = 200,
    normalise: bool = True,
    exclude_cells: Sequence[str] = (),
    liftover: StrPath | None = None,
    output: StrPath | None = None,
    report: bool = True,
) -> SampleComparison:
    """Predict the same regions in two or more `samples`, as `predict_samples` takes them, and rank what changes.

    Parameters
    ----------
    regions
        The default is the union of the samples' peaks. A region that lacks a value in any sample is not ranked.
    top
        How many regions to list for each target.
    normalise
        Cut all samples to the same number of peaks, drop weak peaks that only some have, and give the probabilities
        one distribution over the union of the rest on `chroms`. This also erases a true genome-wide gain or loss.
    output
        A folder for `scores/T.tsv` per target, `regions.tsv`, `targets.tsv`, `samples.tsv` and the `report`.
    """
    files = samples if isinstance(samples, Mapping) else read_samples(samples)
    if len(files) < 2:
        raise EpicastError(f"A comparison needs two or more samples with accessibility peaks, not {len(files)}.")
    if clashes := [name for name in files if name in (*_OWN_COLUMNS, "name")]:
        raise EpicastError(f"The tables have a column '{clashes[0]}' of their own. Give that sample another name.")
    if top < 1:
        raise EpicastError(f"The number of regions to list must be 1 or more, not {top}.")
    panel, model = open_panel(panel), load_model(model)
    inputs = [samples, regions, *files.values()]
    with job_results(output, report, inputs) as results:
        tracks = {name: read_track(peaks, panel.genome, liftover=liftover) for name, peaks in files.items()}
        used = drop_marginal_sites(match_peak_counts(tracks)) if normalise else tracks
        counts = _count_peaks(tracks, used)
        union = _union(list(used.values()), panel.genome.select(chroms))
        given = read_scope(panel, chroms, regions, liftover).table
        rows = len(union) + (0 if given is None else len(given))
        if len(files) * rows * len(targets or model.targets) > MOST_SCORES:
            raise EpicastError(f"This would hold over {MOST_SCORES:,} scores. Compare fewer targets at a time.")
        scored = union if regions is None else regions
        predict = partial(
            predict_samples, panel=panel, model=model, targets=targets, chroms=chroms, exclude_cells=exclude_cells
        )
        if normalise:
            peaks = {name: _as_intervals(track.peaks, source_name(files[name])) for name, track in used.items()}
            predicted = predict(peaks, regions=scored)
            predicted = _normalised(predicted, predicted if regions is None else predict(peaks, regions=union))
        else:
            predicted = predict(files, regions=scored, liftover=liftover)
        scores = {target: predicted.table(target) for target in predicted.targets}
        result = SampleComparison(scores, *_rank(scores, predicted.samples, top), counts)
        results.write_tables(regions=result.regions, targets=result.targets, samples=result.samples)
        if results.folder:
            (results.folder / "scores").mkdir()
            for target, table in scores.items():
                write_table(table, results.folder / "scores" / f"{file_stem(target)}.tsv", digits=4)
        source = "the union of the samples' peaks" if regions is None else source_name(regions)
        results.write_report(lambda: _report(panel, source, normalise, result, results.notes))
    return result


def _count_peaks(tracks: dict[str, Track], used: dict[str, Track]) -> pd.DataFrame:
    counts = pd.DataFrame({"sample": name, "peaks": tracks[name].count, "used": used[name].count} for name in tracks)
    if (counts["used"] < counts["peaks"] / 4).any():
        sparsest = min(tracks, key=lambda name: tracks[name].peaks_per_megabase)
        log.warning(
            "%s has only %s peaks, and the other samples are cut to match it. Without it they would keep more.",
            *(sparsest, f"{tracks[sparsest].count:,}"),
        )
    return counts


def _as_intervals(peaks: dict[str, np.ndarray], source: str) -> pd.DataFrame:
    table = pd.DataFrame(np.concatenate(list(peaks.values())))
    table.insert(0, "chrom", np.repeat(np.array(list(peaks), object), [len(rows) for rows in peaks.values()]))
    table.attrs["source"] = source
    return table


def _union(tracks: list[Track], chroms: Sequence[str]) -> pd.DataFrame:
    merged = {chrom: union_of_peaks(tracks, chrom) for chrom in chroms}
    if not any(map(len, merged.values())):
        raise EpicastError(f"No sample has a peak on {listed(chroms, 5)}.")
    return _as_intervals(merged, "the samples' peaks")[["chrom", "start", "end"]]


def _normalised(predicted: SamplePredictions, background: SamplePredictions) -> SamplePredictions:
    """The background is not the user's regions, because those may all truly change one way."""
    assert predicted.scores is not None and background.scores is not None
    pairs = zip(np.moveaxis(predicted.scores, 2, 0), np.moveaxis(background.scores, 2, 0), strict=True)
    return replace(predicted, scores=np.stack([match_quantiles(*pair) for pair in pairs], axis=2))


def _rank(scores: dict[str, pd.DataFrame], samples: list[str], top: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`SampleComparison.regions` and `.targets`."""
    regions, rows = {}, []
    for target, table in scores.items():
        table = table.reset_index(drop=True)
        values = table[samples].dropna()
        highest = values.max(axis=1)
        change = highest - values.min(axis=1)
        largest = change.nlargest(top)
        columns = [*_OWN_COLUMNS, *table.columns.drop(list(_OWN_COLUMNS), errors="ignore")]
        regions[target] = table.loc[largest.index].assign(target=target, change=largest)[columns]
        turnover = change.sum() / highest.sum() if highest.any() else np.nan
        rows.append({"target": target, "turnover": turnover, "mean_change": change.mean(), "regions": len(change)})
    targets = pd.DataFrame(rows).sort_values("turnover", ascending=False, ignore_index=True)
    if not targets["regions"].any():
        raise EpicastError("No region has a value in every sample. Check that they all cover the regions' chromosomes.")
    return pd.concat([regions[target] for target in targets["target"]], ignore_index=True), targets


def _report(panel: Panel, source: str, normalised: bool, result: SampleComparison, notes: Sequence[str]) -> Report:
    samples = list(result.samples["sample"])
    facts = {"Targets": listed(result.scores), "Regions": f"{len(next(iter(result.scores.values()))):,}, from {source}"}
    report = Report(f"Predicted changes across {len(samples)} samples", {"Panel": panel.label, **facts}, notes)
    report.heading("Samples")
    report.paragraph(
        "Every sample is cut to the same number of its strongest peaks, and weak peaks that only some samples have "
        "are dropped. Each target's probabilities are then given the same distribution in all samples, so a gain or "
        "loss over the whole genome does not show."
        if normalised
        else "The samples are not normalised: one with more called peaks may look more bound everywhere."
    )
    report.table(result.samples)
    report.heading("Targets that change most")
    report.paragraph(
        "A region's change is its highest probability less its lowest. Turnover is the share of a target's predicted "
        "binding that some sample lacks. Both follow from accessibility alone, and neither is a test of significance."
    )
    report.table(result.targets)
    report.heading("Regions that change most")
    drawn = result.regions.groupby("target", sort=False).head(_MOST_REGIONS_DRAWN)
    caption = "The predicted probability in each target's most changed regions, grouped by the sample where it peaks."
    for axes, rows in facets(report, "heatmap", caption, drawn, 4):
        values = rows[samples].to_numpy()
        order = np.lexsort((values @ np.arange(len(samples)) / (values.sum(axis=1) + 1e-9), values.argmax(axis=1)))
        axes.figure.colorbar(heatmap(axes, rows[samples].iloc[order], "viridis", (0, 1)), shrink=0.5)
        axes.set(yticks=[], ylabel=f"{len(rows)} regions")
    largest = result.regions.nlargest(15, "change")
    names = pd.Series(region_names(largest), largest.index, name="region")
    report.table(pd.concat([names, largest[["target", "change", *samples]].round(2)], axis=1))
    return report
