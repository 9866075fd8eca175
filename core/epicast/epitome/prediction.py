"""Predicting tracks, peaks and region scores for one cell."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from epicast.epitome.model import Model
from epicast.epitome.panel.peaks import BIN_SIZE
from epicast.epitome.panel.view import Panel
from epicast.epitome.predictor import Predictor, create_predictor
from epicast.epitome.reports import prediction_report
from epicast.epitome.scope import Scope, read_scope
from epicast.epitome.segments import Segments, region_scores
from epicast.errors import EpicastError
from epicast.execution import map_tasks, thread_count
from epicast.genome.bigwig_writer import bigwig_writer
from epicast.genome.intervals import Intervals, source_name
from epicast.genome.regions import result_table
from epicast.io.outputs import write_table
from epicast.io.text import StrPath
from epicast.names import file_stem, listed
from epicast.reporting.results import job_results

log = logging.getLogger(__name__)

# Targets of one pass share their reading and most features, but each holds a file and its scores.
_MOST_TARGETS_PER_PASS = 20
# Past this many bins times targets, writing bigWigs in several processes repays their start.
_WORK_WORTH_PROCESSES = 40_000_000


@dataclass(frozen=True)
class Prediction:
    """What `predict` returns.

    Attributes
    ----------
    summary
        A row per target: its references, threshold, validation precision and recall, and number of peaks.
    peaks
        By target, the called peaks: `chrom`, `start`, `end` and their highest `probability`.
    tracks
        By target, the same columns for every stretch that has a value. Empty when it was written to `output`.
    scores
        With regions: `chrom`, `start`, `end` and a column per target, in input order. NaN is no value.
    """

    summary: pd.DataFrame
    peaks: dict[str, pd.DataFrame]
    tracks: dict[str, pd.DataFrame]
    scores: pd.DataFrame | None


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
    report: bool = True,
) -> Prediction:
    """The probability of a ChIP-seq peak in each 200 bp bin of a cell, from its accessibility peaks.

    Parameters
    ----------
    peaks
        The cell's ATAC-seq or DNase-seq peaks: a file, or a data frame in BED order.
    panel, model
        Objects or files. A panel may be a public one's name; the default model is the pretrained one.
    targets
        The default is all of the model's that the panel has.
    chroms, regions
        Score only these. A region gets the highest probability of the bins that it overlaps.
    output
        A folder for `T.bigWig`, `T.bed`, `summary.tsv`, `scores.tsv` (with regions) and the `report`.
    precision
        Call peaks at this validation precision, and not at the best F1.
    tracks
        The cell's peaks for each further similarity assay that the model was trained with.
    exclude_cells
        Cells of the panel not to use as references.
    liftover
        A UCSC chain that takes `peaks` and `tracks` to the panel's assembly, which regions and results are on.
    """
    inputs = [peaks, regions, *(tracks or {}).values()]
    with job_results(output, report, inputs) as results:
        predictor = create_predictor(panel, model, targets, exclude_cells).with_files(peaks, tracks, liftover)
        scope = read_scope(predictor.panel, chroms, regions, liftover)
        prediction = run_prediction(predictor, scope, precision, results.folder)
        summary, called = prediction.summary, prediction.peaks
        results.write_report(lambda: prediction_report(source_name(peaks), predictor, summary, called, results.notes))
    return prediction


def run_prediction(predictor: Predictor, scope: Scope, precision: float | None, folder: Path | None) -> Prediction:
    """Score `scope`, and write into `folder` if there is one."""
    targets = predictor.targets
    points = {target: predictor.calibrations[target].operating_point(target, precision) for target in targets}
    bins = sum(int(scope.wanted(chrom).sum()) for chrom in scope.chroms)
    spread = folder is not None and bins * len(targets) > _WORK_WORTH_PROCESSES and len(targets) >= thread_count()
    passes = max(-(-len(targets) // _MOST_TARGETS_PER_PASS), thread_count() if spread else 1)
    groups = [predictor.with_targets(targets[start::passes]) for start in range(passes)]
    one_pass = partial(_one_pass, scope=scope, points=points, folder=folder)
    parts = map_tasks(one_pass, groups, "Predicting", processes=True) if spread else map(one_pass, groups)
    found = {target: result for part in parts for target, result in part.items()}
    results = {target: found[target] for target in targets}

    summary = pd.DataFrame(
        {
            "target": target,
            "references": len(predictor.panel.references(target)),
            "model": "trained on this target" if target in predictor.model.targets else "learnt from other targets",
            "threshold": points[target]["threshold"],
            "validation_precision": points[target]["precision"],
            "validation_recall": points[target]["recall"],
            "peaks": len(result.peaks),
            "bins_without_value": bins - result.bins_scored,
        }
        for target, result in results.items()
    )
    scores = None
    if scope.regions is not None:
        scores = result_table(scope.regions, {target: result.scores for target, result in results.items()})
    _note_missing_values(summary, scores, bins)
    if folder:
        write_table(summary, folder / "summary.tsv")
        if scores is not None:
            write_table(scores, folder / "scores.tsv")
    whole_tracks = {target: result.track for target, result in results.items() if result.track is not None}
    return Prediction(summary, {target: result.peaks for target, result in results.items()}, whole_tracks, scores)


@dataclass
class _TargetResult:
    peaks: pd.DataFrame
    track: pd.DataFrame | None
    scores: np.ndarray
    bins_scored: int


def _one_pass(
    predictor: Predictor, scope: Scope, points: dict[str, dict[str, float]], folder: Path | None
) -> dict[str, _TargetResult]:
    targets, sizes = predictor.targets, scope.genome.sizes
    peaks: dict[str, dict[str, Segments]] = {target: {} for target in targets}
    tracks: dict[str, dict[str, Segments]] = {target: {} for target in targets}
    scores = {target: np.full(0 if scope.table is None else len(scope.table), np.nan, "f4") for target in targets}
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
                if scope.rows is not None:
                    scores[target][scope.rows[chrom]] = region_scores(
                        values, *segments.overlapping(*scope.spans(chrom))
                    )
                peaks[target][chrom] = call_peaks(segments, points[target]["threshold"])
                bins_scored[target] += int((stop - first).sum())
        if not any(bins_scored.values()):
            raise EpicastError(
                f"Nothing can be predicted on {listed(scope.chroms, 5)}: the query or every reference of "
                f"{listed(targets, 5)} was not measured there, or it is blacklisted."
            )
    results = {}
    for target in targets:
        track = None if folder else _as_table(tracks[target], sizes)
        results[target] = _TargetResult(_as_table(peaks[target], sizes), track, scores[target], bins_scored[target])
        if folder:
            _write_peaks(results[target].peaks, file_stem(target), folder)
    return results


def call_peaks(segments: Segments, threshold: float) -> Segments:
    """The runs of bins at or above `threshold`, each with its highest value."""
    first, stop, values = (column[segments.values >= np.float32(threshold)] for column in segments)
    opens = np.flatnonzero(first != np.r_[-1, stop[:-1]])
    return Segments(first[opens], np.maximum.reduceat(stop, opens), np.maximum.reduceat(values, opens))


def _as_table(by_chrom: dict[str, Segments], sizes: dict[str, int]) -> pd.DataFrame:
    first, stop, values = map(np.concatenate, zip(*by_chrom.values(), strict=True))
    codes = np.repeat(np.arange(len(by_chrom)), [len(segments.values) for segments in by_chrom.values()])
    lengths = np.array([sizes[chrom] for chrom in by_chrom])[codes]
    chroms = pd.Categorical.from_codes(codes, pd.Index(list(by_chrom)))
    return pd.DataFrame(
        {"chrom": chroms, "start": first * BIN_SIZE, "end": np.minimum(stop * BIN_SIZE, lengths), "probability": values}
    )


def _write_peaks(peaks: pd.DataFrame, stem: str, folder: Path) -> None:
    score = (peaks["probability"] * 1000).round().astype(int)
    bed = peaks[["chrom", "start", "end"]].assign(name=stem, score=score, strand=".")
    bed.to_csv(folder / f"{stem}.bed", sep="\t", header=False, index=False)


def _note_missing_values(summary: pd.DataFrame, scores: pd.DataFrame | None, bins: int) -> None:
    cause = "the query or every reference was not measured there, or it is blacklisted or not in the genome"
    if scores is None:
        counts, total, unit = summary.set_index("target")["bins_without_value"], bins, "bins"
    else:
        counts, total, unit = scores[summary["target"]].isna().sum(), len(scores), "regions"
    for count, targets in counts[counts > 0].groupby(counts).groups.items():
        log.warning("%s: %s of %s %s have no value (%s).", listed(targets, 5), f"{count:,}", f"{total:,}", unit, cause)
