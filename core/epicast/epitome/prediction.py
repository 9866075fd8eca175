"""Predicting tracks, peaks and region scores for one cell."""

import logging
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from epicast.epitome.calls import Calls, call_peaks, peak_table, segment_table, write_peaks
from epicast.epitome.model import Model
from epicast.epitome.panel.peaks import BIN_SIZE
from epicast.epitome.panel.view import Panel
from epicast.epitome.predictor import Predictor, create_predictor
from epicast.epitome.reports.prediction import prediction_report
from epicast.epitome.scope import Scope, read_scope
from epicast.epitome.segments import Segments, region_scores
from epicast.epitome.trust.assessment import INACTIVE, LOSES, assess
from epicast.errors import EpicastError
from epicast.execution import map_tasks, thread_count
from epicast.genome.bigwig_writer import bigwig_writer
from epicast.genome.intervals import Intervals, source_name
from epicast.genome.regions import result_table
from epicast.io.text import StrPath
from epicast.names import file_stem, is_histone, listed
from epicast.reporting.results import job_results, write_tables

log = logging.getLogger(__name__)

# Targets of one pass share their reading and most features, but each holds a file and its scores.
_MOST_TARGETS_PER_PASS = 64
# A histone mark takes about as long as this many factors.
_WORK_OF_A_MARK = 4
# Past this many bins times targets, writing bigWigs in several processes repays their start.
_WORK_WORTH_PROCESSES = 40_000_000
_PEAKS_COLUMN = 6


@dataclass(frozen=True)
class Prediction:
    """What `predict` returns.

    Attributes
    ----------
    summary
        A row per target: its references, threshold and number of peaks, whether it is `active` in this cell, its
        `grade`, and the range of precision to expect, from `precision_low` to `precision_high`.
    peaks
        By target, the called peaks: `chrom`, `start`, `end`, their highest `probability`, and its place (`summit`).
    tracks
        By target, `chrom`, `start`, `end` and `probability` for every stretch that has a value.
        Empty when it was written to `output`.
    scores
        With regions: `chrom`, `start`, `end` and a column per target, in input order. NaN is no value.
        The table has the regions' own index, and ends with their `name` if they have names.
    left_out
        Where no targets were named, a row for each that was not predicted, with its grade and the `reason`.
    """

    summary: pd.DataFrame
    peaks: dict[str, pd.DataFrame]
    tracks: dict[str, pd.DataFrame]
    scores: pd.DataFrame | None
    left_out: pd.DataFrame = field(default_factory=pd.DataFrame)


def predict(
    peaks: Intervals,
    panel: Panel | StrPath,
    model: Model | StrPath | None = None,
    targets: Sequence[str] = (),
    *,
    chroms: Sequence[str] = (),
    regions: Intervals | None = None,
    output: StrPath | None = None,
    precision: float | None = None,
    tracks: Mapping[str, Intervals] | None = None,
    exclude_cells: Sequence[str] = (),
    liftover: StrPath | None = None,
    fasta: StrPath | None = None,
    motifs: StrPath | None = None,
    report: bool = True,
) -> Prediction:
    """The probability of a ChIP-seq peak in each 200 bp bin of a cell, from its accessibility peaks.

    Parameters
    ----------
    peaks
        The cell's ATAC-seq or DNase-seq peaks: a file, or a data frame in BED order. Of a BAM, fragments, bigWig or
        bedGraph file, MACS3 calls the peaks.
    panel, model
        Objects or files. A panel may be a public one's name; the default model is the pretrained one.
    targets
        The default is all of the panel's, or with a `model` all that it was trained on, but for those that this cell
        seems to lack and those that are predicted no better than by the references' average.
    chroms, regions
        Score only these. A region gets the highest probability of the bins that it overlaps.
    output
        A folder for `T.bigWig`, `T.bed`, `T.narrowPeak`, `summary.tsv`, `left_out.tsv`, `scores.tsv` (with regions),
        `called_peaks.narrowPeak` (from reads or signal) and the `report`.
    precision
        Call peaks at this validation precision, and not at the best F1. A target that cannot reach it gets none.
    tracks
        The cell's peaks of any of H3K27ac, H3K4me3, H3K4me1 and CTCF, which sharpen the other targets, and of each
        similarity assay that the model was trained with.
    exclude_cells
        Cells of the panel not to use as references.
    liftover
        A UCSC chain that takes `peaks` and `tracks` to the panel's assembly, which regions and results are on.
    fasta, motifs
        The sequence of the panel's assembly (FASTA or 2bit), and motifs to add to JASPAR's (JASPAR or MEME format).
        With DNA, any factor that has a motif can be a target, and the factors of `motifs` are among the default ones.
    """
    inputs = [peaks, panel, model, regions, liftover, fasta, motifs, *(tracks or {}).values()]
    with job_results(output, report, inputs) as results:
        predictor = create_predictor(panel, model, targets, exclude_cells, fasta, motifs)
        predictor = predictor.with_sample(peaks, tracks, liftover, results.folder)
        scope = read_scope(predictor.panel, chroms, regions, liftover)
        predictor, assessment, left_out = _choose_targets(predictor, assess(predictor, precision), bool(targets))
        prediction = replace(run_prediction(predictor, scope, assessment, results.folder), left_out=left_out)
        results.write_tables(left_out=left_out if len(left_out) else None)
        summary, called, source = prediction.summary, prediction.peaks, source_name(peaks)
        results.write_report(
            lambda: prediction_report(source, predictor, scope, summary, left_out, called, results.notes)
        )
    return prediction


def _choose_targets(
    predictor: Predictor, assessment: pd.DataFrame, named: bool
) -> tuple[Predictor, pd.DataFrame, pd.DataFrame]:
    """The predictor and the rows of the targets to predict, and the others' rows with their `reason`."""
    reason = assessment["no_peaks_because"].where(lambda reasons: reasons.isin([INACTIVE, LOSES]) & (not named))
    wanted = predictor.without_given_targets(named).targets
    reason = reason.where(assessment["target"].isin(wanted), "the cell's own peaks were given")
    left_out = assessment.drop(columns="no_peaks_because").assign(reason=reason)[reason.notna()].reset_index(drop=True)
    for cause, rows in left_out.groupby("reason"):
        log.warning("Left out %s: %s.", listed(rows["target"]), cause)
    if reason.notna().all():
        raise EpicastError("No target is left to predict. Name one with --target to get its track all the same.")
    kept = assessment[reason.isna()].reset_index(drop=True)
    return predictor.with_targets(list(kept["target"])), kept, left_out


def run_prediction(predictor: Predictor, scope: Scope, assessment: pd.DataFrame, folder: Path | None) -> Prediction:
    """Score `scope`, call peaks as `assess` says, and write into `folder` if there is one."""
    targets = predictor.targets
    for cause, rows in assessment.groupby("no_peaks_because"):
        log.warning("No peaks are called for %s: %s. The probabilities are still given.", listed(rows["target"]), cause)
    usable = assessment["threshold"].where(assessment["no_peaks_because"].isna(), np.inf)
    thresholds = dict(zip(targets, usable, strict=True))
    bins = sum(int(np.count_nonzero(scope.wanted(chrom))) for chrom in scope.chroms)
    spread = folder is not None and bins * len(targets) > _WORK_WORTH_PROCESSES and len(targets) >= thread_count()
    passes = math.ceil(len(targets) / _MOST_TARGETS_PER_PASS)
    if spread:
        passes = math.ceil(passes / thread_count()) * thread_count()
    groups = [predictor.with_targets(group) for group in _groups_of_equal_work(targets, passes)]
    one_pass = partial(_one_pass, scope=scope, thresholds=thresholds, folder=folder)
    parts = map_tasks(one_pass, groups, "Predicting", processes=True) if spread else map(one_pass, groups)
    found = {target: result for part in parts for target, result in part.items()}
    results = {target: found[target] for target in targets}
    if not any(result.bins_scored for result in results.values()):
        raise EpicastError(
            f"Nothing can be predicted on {listed(scope.chroms, 5)}: the query or every reference of "
            f"{listed(targets, 5)} was not measured there, or it is blacklisted."
            + (" A motif alone also needs the genome's sequence there." if predictor.dna else "")
        )

    summary = assessment.copy()
    summary.insert(_PEAKS_COLUMN, "peaks", [len(result.peaks) for result in results.values()])
    summary.insert(_PEAKS_COLUMN + 1, "bins_without_value", [bins - result.bins_scored for result in results.values()])
    scores = None
    if scope.regions is not None:
        scores = result_table(scope.regions, {target: result.scores for target, result in results.items()})
    _note_missing_values(summary, scores, bins, scope.chroms)
    write_tables(folder, summary=summary, scores=scores)
    whole_tracks = {target: result.track for target, result in results.items() if result.track is not None}
    return Prediction(summary, {target: result.peaks for target, result in results.items()}, whole_tracks, scores)


def _groups_of_equal_work(targets: Sequence[str], count: int) -> list[list[str]]:
    """Histone marks stay together: they need more rows than factors, and a pass shares the features of all its rows."""
    in_order = sorted(targets, key=lambda target: not is_histone(target))
    work = np.array([_WORK_OF_A_MARK if is_histone(target) else 1 for target in in_order])
    group_of = (np.cumsum(work) - work) * count // work.sum()
    return [list(compress(in_order, group_of == group)) for group in np.unique(group_of)]


@dataclass
class _TargetResult:
    peaks: pd.DataFrame
    track: pd.DataFrame | None
    scores: np.ndarray
    bins_scored: int


def _one_pass(
    predictor: Predictor, scope: Scope, thresholds: dict[str, float], folder: Path | None
) -> dict[str, _TargetResult]:
    targets, sizes = predictor.targets, scope.genome.sizes
    peaks: dict[str, dict[str, Calls]] = {target: {} for target in targets}
    tracks: dict[str, dict[str, Segments]] = {target: {} for target in targets}
    scores = {target: np.full(scope.region_count, np.nan, "f4") for target in targets}
    bins_scored = dict.fromkeys(targets, 0)
    with ExitStack() as stack:
        files = {target: folder / f"{file_stem(target)}.bigWig" for target in targets} if folder else {}
        writers = {target: stack.enter_context(bigwig_writer(file, scope.genome)) for target, file in files.items()}
        scored = map_tasks(
            lambda chrom: predictor.probabilities(chrom, scope.wanted(chrom)), scope.chroms, "Predicting"
        )
        for by_target, chrom in zip(scored, scope.chroms, strict=True):
            for target, segments in by_target.items():
                first, stop, values = segments
                if folder:
                    writers[target].add_intervals(chrom, first * BIN_SIZE, stop * BIN_SIZE, values)
                else:
                    tracks[target][chrom] = segments
                if scope.regions is not None:
                    scores[target][scope.rows[chrom]] = region_scores(
                        values, *segments.overlapping(*scope.spans(chrom))
                    )
                peaks[target][chrom] = call_peaks(segments, thresholds[target])
                bins_scored[target] += int((stop - first).sum())
    results = {}
    for target in targets:
        track = None if folder else segment_table(tracks[target], sizes)
        results[target] = _TargetResult(peak_table(peaks[target], sizes), track, scores[target], bins_scored[target])
        if folder:
            write_peaks(results[target].peaks, file_stem(target), folder)
    return results


def _note_missing_values(summary: pd.DataFrame, scores: pd.DataFrame | None, bins: int, chroms: list[str]) -> None:
    if scores is None:
        counts, total, unit = summary["bins_without_value"].to_numpy(), bins, "bins"
    else:
        counts, total, unit = scores[summary["target"]].isna().sum().to_numpy(), len(scores), "regions"
    for count, rows in summary[counts > 0].groupby(counts[counts > 0]):
        relevant = [text for text in rows["no_value"].dropna() if set(re.split("[ ,;:]", text)) & set(chroms)]
        causes = "; ".join([*relevant[:1], "the blacklist and other contigs get none"])
        log.warning(
            "%s: %s of %s %s have no value (%s).", listed(rows["target"], 5), f"{count:,}", f"{total:,}", unit, causes
        )
