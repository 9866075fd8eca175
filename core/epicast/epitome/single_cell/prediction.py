"""Marker factors and predictions for the clusters of a single-cell experiment."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from epicast.epitome.completion import SamplePredictions, predict_samples
from epicast.epitome.differences.factors import choose_factors
from epicast.epitome.model import Model, load_model
from epicast.epitome.panel.peaks import Track
from epicast.epitome.panel.public import open_panel
from epicast.epitome.panel.view import ACCESSIBILITY, Panel
from epicast.epitome.query import read_query
from epicast.epitome.single_cell.clusters import Labels, cluster_peaks, is_fragments
from epicast.epitome.single_cell.markers import find_markers, write_markers
from epicast.errors import EpicastError
from epicast.genome.intervals import Intervals
from epicast.io.text import StrPath
from epicast.names import file_stem
from epicast.peak_calling import CALLED_PEAKS, keep_peaks
from epicast.reporting.notes import collect_notes
from epicast.reporting.results import job_results

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClusterPredictions(SamplePredictions):
    """What `predict_clusters` returns: `SamplePredictions` with the `markers` of two or more clusters.

    `markers` is an AnnData object of clusters by factors. `X` is log2 of how many of a factor's sites a cluster has
    open, over the number expected. The layers `effect`, `q_value`, `gained` and `lost` set each cluster against the
    others, as `compare_samples` does, and `uns['markers']` has them as one ranked table.
    """

    markers: Any = None

    def to_anndata(self) -> Any:
        """With regions, clusters by regions, with the markers in `obsm['activity']` and `uns`. Else the `markers`."""
        if self.markers is None:
            return super().to_anndata()
        if self.regions is None:
            return self.markers.copy()
        scores = super().to_anndata()
        scores.obsm["activity"], scores.uns["markers"] = self.markers.to_df(), self.markers.uns["markers"].copy()
        return scores


def predict_clusters(
    matrix: Any,
    clusters: Labels | None,
    panel: Panel | StrPath,
    model: Model | StrPath | None = None,
    targets: Sequence[str] = (),
    *,
    column: str = "cluster",
    features: StrPath | None = None,
    barcodes: StrPath | None = None,
    peaks_per_cluster: int | None = None,
    markers_only: bool = False,
    fasta: StrPath | None = None,
    motifs: StrPath | None = None,
    chroms: Sequence[str] = (),
    regions: Intervals | None = None,
    output: StrPath | None = None,
    precision: float | None = None,
    exclude_cells: Sequence[str] = (),
    liftover: StrPath | None = None,
    report: bool = True,
) -> ClusterPredictions:
    """The marker factors of the `cluster_peaks` of a single-cell matrix or fragments file, and `predict_samples`.

    With `regions`, the result's `scores` has the shape (clusters, regions, targets).

    Parameters
    ----------
    targets
        Those to predict. All of the panel's are tested as markers.
    markers_only
        Predict nothing, which is much quicker. Without `regions` and `output`, this is so anyway.
    fasta, motifs
        As for `predict`. Factors that have a motif and no ChIP-seq in the panel are then tested too.
    output
        A folder for the files of `predict_samples`, `markers.tsv`, `markers.h5ad`, `activity.tsv`, the `report` and,
        from fragments, `called_peaks/`.
    """
    if markers_only and (targets or regions is not None or precision):
        raise EpicastError("--markers-only predicts nothing, so leave out --target, --regions and --precision.")
    panel, model = open_panel(panel), load_model(model)
    with collect_notes() as notes:
        factors = choose_factors(panel, model, exclude_cells, fasta, motifs)
        peaks = cluster_peaks(
            matrix, clusters, column=column, features=features, barcodes=barcodes, peaks_per_cluster=peaks_per_cluster
        )
        tracks = _whole_profiles(peaks, factors.panel, liftover)
        markers = find_markers(tracks, factors, panel.genome.select(chroms)) if len(tracks) > 1 else None
    peaks = {name: peaks[name] for name in tracks}
    if markers_only or (regions is None and output is None):
        if markers is None:
            raise EpicastError(f"Markers need two or more clusters, and there is only {next(iter(tracks))}.")
        predicted = SamplePredictions(list(peaks), [], None, None, pd.DataFrame())
    else:
        options: dict[str, Any] = {"precision": precision, "exclude_cells": exclude_cells, "liftover": liftover}
        options |= {"fasta": fasta, "motifs": motifs}
        predicted = predict_samples(
            peaks, panel, model, targets, chroms=chroms, regions=regions, output=output, **options
        )
    with job_results(output, report, [matrix, clusters, features, barcodes, regions]) as results:
        results.notes.extend(notes)
        if markers is not None:
            write_markers(markers, results, {"Panel": factors.panel.label})
        if results.folder and is_fragments(matrix):
            _keep(peaks, results.folder / CALLED_PEAKS)
    return ClusterPredictions(**vars(predicted), markers=markers)


def _whole_profiles(peaks: dict[str, pd.DataFrame], panel: Panel, liftover: StrPath | None) -> dict[str, Track]:
    """A cluster that fails the checks on a query is left out. If all do, the fault is the matrix's."""
    tracks, errors = {}, {}
    for name, own in peaks.items():
        try:
            tracks[name] = read_query(own, panel, liftover=liftover)[ACCESSIBILITY]
        except EpicastError as error:
            errors[name] = error
    if not tracks:
        raise next(iter(errors.values()))
    for name, cause in errors.items():
        log.warning("Left out cluster %s: %s", name, cause)
    return tracks


def _keep(peaks: dict[str, pd.DataFrame], folder: Path) -> None:
    for name, own in peaks.items():
        columns = {"name": ".", "score": 0, "strand": ".", "signal": own["strength"].round(6), "p": -1, "q": -1}
        rows = own[["chrom", "start", "end"]].assign(**columns, summit=-1)
        keep_peaks(rows, folder / f"{file_stem(name)}.narrowPeak")
