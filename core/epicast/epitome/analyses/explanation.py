"""Why a region got its score: the query's and each reference's evidence there (the paper's Figure 5D)."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from epicast.epitome.analyses.figures import close_report, heatmap, region_names, worded
from epicast.epitome.model import Model
from epicast.epitome.panel.peaks import marked_bins
from epicast.epitome.panel.similarity import nearest_cells
from epicast.epitome.panel.view import ACCESSIBILITY, Panel
from epicast.epitome.paper.casv import RADII
from epicast.epitome.predictor import Predictor, create_predictor
from epicast.epitome.scope import Scope, read_scope
from epicast.epitome.segments import region_scores
from epicast.epitome.trust.assessment import assess
from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.genome.intervals import Intervals, source_name
from epicast.genome.regions import PLACE_COLUMNS
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.reporting.report import Report
from epicast.reporting.results import job_results

log = logging.getLogger(__name__)

MOST_ROWS = 20_000_000
# Each costs one more prediction of the regions.
MOST_REFERENCES_HIDDEN = 12
_MOST_TARGETS_DRAWN, _MOST_REGIONS_DRAWN, _MOST_REGIONS_LISTED = 4, 400, 5


@dataclass(frozen=True)
class Explanation:
    """What `explain` returns. `region` counts the input's rows from 1, and NaN is not measured.

    Where the regions have names, both tables end with a column `name`.

    Attributes
    ----------
    regions
        A row per target and region: its `probability`, whether it is `called` at the `threshold`, whether the query
        is `accessible` there, and how many of the `references` measured there are `bound`.
    evidence
        A row per target, region and `reference`, nearest first: whether that cell is `bound` and `accessible` there,
        the Jaccard index of its accessible bins with the query's within 5.8 kb (`local_similarity`; NaN if neither
        has any) and genome-wide (`similarity`), and its `effect`: the probability less that with the cell hidden.
        Only a target's 12 nearest references have an effect.
    """

    regions: pd.DataFrame
    evidence: pd.DataFrame


def explain(
    peaks: Intervals,
    panel: Panel | StrPath,
    model: Model | StrPath | None = None,
    targets: Sequence[str] = (),
    *,
    regions: Intervals,
    tracks: Mapping[str, Intervals] | None = None,
    exclude_cells: Sequence[str] = (),
    liftover: StrPath | None = None,
    output: StrPath | None = None,
    report: bool = True,
) -> Explanation:
    """Score `regions` as `predict` does with the same arguments, and lay out the evidence for each score.

    `output` is a folder for `regions.tsv`, `evidence.tsv` and the `report`.
    """
    inputs = [peaks, regions, *(tracks or {}).values()]
    with job_results(output, report, inputs) as results:
        predictor = create_predictor(panel, model, targets, exclude_cells)
        predictor = predictor.with_sample(peaks, tracks, liftover, results.folder).without_given_targets(bool(targets))
        panel, scope = predictor.panel, read_scope(predictor.panel, (), regions, liftover)
        assert scope.regions is not None
        if scope.region_count * sum(len(panel.references(target)) for target in predictor.targets) > MOST_ROWS:
            raise EpicastError(f"The evidence would take over {MOST_ROWS:,} rows. Explain fewer regions or targets.")
        jaccard = nearest_cells(predictor.query[ACCESSIBILITY], panel, panel.genome.names)
        ranked = {target: jaccard[jaccard.index.isin(panel.references(target))] for target in predictor.targets}
        found = map_tasks(partial(_gather, predictor, scope, ranked), scope.chroms, "Explaining")
        facts = pd.concat(found).reindex(range(scope.region_count))
        result = _tabulate(predictor, scope.regions, ranked, facts)
        if result.regions["probability"].isna().all():
            raise EpicastError(
                f"No region of {source_name(regions)} can be predicted: the query or every reference was not "
                "measured there, or it is blacklisted."
            )
        results.write_tables(**vars(result))
        results.write_report(lambda: _report(panel, source_name(peaks), result, results.notes))
    return result


def _gather(predictor: Predictor, scope: Scope, ranked: dict[str, pd.Series], chrom: str) -> pd.DataFrame:
    """One chromosome's regions, with a column per (kind of fact, assay, cell). The query is the cell ''."""
    chromosome, (first, stop) = predictor.panel.only_assays(ranked).read(chrom), scope.spans(chrom)
    wanted, length = scope.wanted(chrom), chromosome.bins

    def count(marked: np.ndarray, margin: int = 0) -> np.ndarray:
        bins = np.flatnonzero(marked)
        return np.searchsorted(bins, stop + margin) - np.searchsorted(bins, first - margin)

    facts = {
        ("peak", assay, cell): (count(marked_bins([peaks], length)) > 0).astype(np.float32)
        for assay, by_cell in chromosome.tracks.items()
        for cell, peaks in by_cell.items()
    }
    if chrom in predictor.query[ACCESSIBILITY].peaks:
        query = marked_bins([predictor.query[ACCESSIBILITY].peaks[chrom]], length)
        facts["peak", ACCESSIBILITY, ""] = (count(query) > 0).astype(np.float32)
        for cell, peaks in chromosome.of(ACCESSIBILITY).items():
            reference = marked_bins([peaks], length)
            both, either = count(query & reference, RADII[-1]), count(query | reference, RADII[-1])
            facts["similarity", ACCESSIBILITY, cell] = both / np.where(either, either, np.nan)

    hidden = {"": list(ranked)}
    for target, cells in ranked.items():
        for cell in cells.index[:MOST_REFERENCES_HIDDEN]:
            hidden.setdefault(cell, []).append(target)
    for cell, targets in hidden.items():
        view = replace(predictor.with_targets(targets), panel=predictor.panel.without([cell] if cell else []))
        for target, segments in view.probabilities(chrom, wanted).items():
            facts["probability", target, cell] = region_scores(segments.values, *segments.overlapping(first, stop))
    return pd.DataFrame(facts, scope.rows[chrom])


def _tabulate(
    predictor: Predictor, table: pd.DataFrame, ranked: dict[str, pd.Series], facts: pd.DataFrame
) -> Explanation:
    def fact(kind: str, assay: str, cells: Sequence[str]) -> np.ndarray:
        return facts.reindex(columns=[(kind, assay, cell) for cell in cells]).to_numpy(np.float32)

    regions, evidence = [], []
    not_called_because = assess(predictor).set_index("target")["no_peaks_because"].dropna()
    for target, cause in not_called_because.items():
        log.warning("No region is called for %s, whatever its probability: %s.", target, cause)
    for target, jaccard in ranked.items():
        cells = list(jaccard.index)
        place = pd.DataFrame({"target": target, "region": np.arange(1, len(table) + 1)}).join(table[PLACE_COLUMNS])
        probability, bound = fact("probability", target, [""]), fact("peak", target, cells)
        threshold = predictor.calibrations[target].best_point.threshold
        is_called = (probability >= np.float32(threshold)) & (target not in not_called_because)
        regions.append(
            place.assign(
                probability=probability,
                threshold=threshold,
                called=np.where(np.isnan(probability), np.nan, is_called),
                accessible=fact("peak", ACCESSIBILITY, [""]),
                bound=np.nansum(bound, axis=1).astype(int),
                references=np.isfinite(bound).sum(axis=1),
            )
        )
        evidence.append(
            place.loc[place.index.repeat(len(cells))].assign(
                reference=cells * len(table),
                bound=bound.ravel(),
                accessible=fact("peak", ACCESSIBILITY, cells).ravel(),
                local_similarity=fact("similarity", ACCESSIBILITY, cells).ravel(),
                similarity=np.tile(jaccard, len(table)),
                effect=np.round((probability - fact("probability", target, cells)).astype(float), 4).ravel(),
            )
        )
    names = table.filter(["name"])
    return Explanation(*(pd.concat(parts).join(names).reset_index(drop=True) for parts in (regions, evidence)))


def _report(panel: Panel, source: str, result: Explanation, notes: Sequence[str]) -> Report:
    targets, total = list(result.regions["target"].unique()), result.regions["region"].max()
    report, scored = Report("Why these regions got their scores"), result.regions.dropna(subset="probability")
    called = [f"{target} in {int(own.sum()):,} of {len(own):,}" for target, own in scored.groupby("target")["called"]]
    report.lead(
        f"Of the regions with a score, the model calls {listed(called, _MOST_TARGETS_DRAWN)}.",
        "The others are blacklisted or were not measured." if len(scored) < len(result.regions) else "",
        "The evidence below shows what the model leaned on, and not what the cell does: a call is safest where your "
        "cell is open and several reference cells are bound.",
        "Open evidence.tsv for every region and reference.",
    )
    report.heading("The evidence at a glance")
    report.paragraph(
        "Local similarity is the share of the places within 5.8 kb that are open in both your cell and the reference, "
        "of those open in either. A reference's effect is how much higher the probability is with that cell than "
        "without it. Effects do not add up to the probability: references that agree stand in for one another."
    )
    drawn = list(scored.groupby("target", sort=False))[:_MOST_TARGETS_DRAWN]
    caption = (
        "A row for each region, from the highest probability, and a column for each reference, from the most alike. "
        "Navy is a peak, green is similar, red raises the probability, blue lowers it, and grey is no value."
    )
    if total > _MOST_REGIONS_DRAWN or len(targets) > len(drawn):
        caption += f" At most {_MOST_TARGETS_DRAWN} targets and {_MOST_REGIONS_DRAWN} evenly spaced regions are drawn."
    height = 2.2 + 0.14 * min(total, 25)
    with report.figure("evidence", caption, (9, height * len(drawn))) as figure:
        for part, (target, rows) in zip(figure.subfigures(len(drawn), squeeze=False)[:, 0], drawn, strict=True):
            _draw_evidence(part, rows, result.evidence[result.evidence["target"] == target])

    report.heading("Region by region" if len(scored) <= _MOST_REGIONS_LISTED else "The likeliest regions")
    first = scored.nlargest(_MOST_REGIONS_LISTED, "probability").sort_values("region", kind="stable")
    for name, row in zip(region_names(first), first.itertuples(), strict=True):
        report.paragraph(
            f"{row.target} at {name} has a probability of {row.probability:.2f} and is "
            f"{'called' if row.called else 'not called'} (the threshold is {row.threshold:g}). "
            f"Your cell is {'open' if row.accessible else 'closed'} there, "
            f"and {row.bound} of {row.references} references are bound."
        )
        own = result.evidence[(result.evidence["target"] == row.target) & (result.evidence["region"] == row.region)]
        own = own.loc[:, "reference":"effect"].head(MOST_REFERENCES_HIDDEN).round(2)
        own = own.assign(**{flag: own[flag].map({0: "no", 1: "yes"}) for flag in ("bound", "accessible")})
        report.table(worded(own, accessible="Open", similarity="Similarity over the genome", effect="Its effect"))
    facts = {"Panel": panel.label, "Sample": source, "Targets": listed(targets), "Regions": f"{total:,}"}
    return close_report(report, facts, notes)


def _draw_evidence(figure: Any, regions: pd.DataFrame, evidence: pd.DataFrame) -> None:
    target, cells = regions["target"].iloc[0], evidence["reference"].unique()[:MOST_REFERENCES_HIDDEN]
    regions = regions.sort_values("probability", ascending=False).iloc[:: -(-len(regions) // _MOST_REGIONS_DRAWN)]
    by_cell = evidence[evidence["region"].isin(regions["region"])].pivot(index="region", columns="reference")
    by_cell = by_cell.loc[regions["region"]]
    largest = max(by_cell["effect"].abs().fillna(0).max(axis=None), 0.05)
    query = regions[["probability", "accessible"]].set_axis(region_names(regions))
    blocks = {
        "Your cell": (query, "Reds", (0, 1)),
        f"Has {target}": (by_cell["bound"][cells], "Blues", (0, 1)),
        "Accessible": (by_cell["accessible"][cells], "Blues", (0, 1)),
        "Local similarity": (by_cell["local_similarity"][cells], "Greens", (0, 1)),
        "Effect": (by_cell["effect"][cells], "bwr", (-largest, largest)),
    }
    figure.suptitle(target, fontweight="bold")
    all_axes = figure.subplots(1, len(blocks), width_ratios=[1, 2, 2, 2, 2])
    for axes, (title, (table, colours, limits)) in zip(all_axes, blocks.items(), strict=True):
        image = heatmap(axes, table, colours, limits)
        axes.set_title(title, fontsize=9)
        if table is not query:
            axes.set_yticks([])
        if colours != "Blues":
            figure.colorbar(image, location="bottom", ticks=[limits[0], limits[1]], format="%.2g", aspect=10)
