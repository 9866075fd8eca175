"""How well a cell that the model never saw is predicted, beside two baselines."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from epicast.epitome.metrics import auprc, calibration_error, pauc
from epicast.epitome.panel.peaks import marked_bins
from epicast.epitome.panel.public import open_panel
from epicast.epitome.panel.split import split_chromosomes
from epicast.epitome.panel.view import ACCESSIBILITY, Panel
from epicast.epitome.paper.casv import RADII
from epicast.epitome.predictor import Predictor, create_predictor
from epicast.epitome.query import panel_query
from epicast.epitome.reports.evaluation import evaluation_report
from epicast.epitome.training import train
from epicast.errors import EpicastError
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.reporting.results import job_results

log = logging.getLogger(__name__)


def evaluate(
    panel: Panel | StrPath,
    targets: Sequence[str],
    cell: str,
    *,
    chroms: Sequence[str] = (),
    method: str = "default",
    similarity: Sequence[str] = (),
    radii: Sequence[int] = RADII,
    seed: int = 0,
    output: StrPath | None = None,
    report: bool = True,
) -> pd.DataFrame:
    """Train without `cell` and without `chroms` (default: chr8 and chr9), and score the cell there.

    Returns
    -------
    What `output/metrics.tsv` holds: for each target a row for the method, for the references' `average` and for
    `accessibility` alone, with `auprc`, `pauc`, `calibration_error`, and the numbers of `bins` and `positives`,
    all over every bin of `chroms`. The same five, beginning with `paper_`, are over the paper's candidate bins.
    """
    with job_results(output, report) as results:
        panel = open_panel(panel)
        cell = panel.find_cell(cell)
        targets = panel.find_targets(targets)
        if not targets:
            raise EpicastError("Name at least one target to evaluate.")
        if unobserved := [target for target in targets if cell not in panel.references(target)]:
            raise EpicastError(
                f"To be scored, {cell} needs both accessibility and {unobserved[0]} peaks in the panel. "
                f"These cells have both: {listed(panel.references(unobserved[0]))}."
            )
        split = split_chromosomes(panel)
        chroms = panel.genome.select(chroms or split.test or split.training[-1:])
        settings: dict[str, Any] = {"method": method, "similarity": similarity, "radii": radii, "seed": seed}
        model = train(panel, targets, exclude_cells=[cell], test_chroms=chroms, **settings)
        predictor = create_predictor(panel, model)
        predictor = predictor.with_query(panel_query(panel, cell, model.method.similarity))
        scores = bin_scores(predictor, panel, cell, chroms)
        for target, table in scores.items():
            if unscored := [chrom for chrom in chroms if chrom not in set(table["chrom"])]:
                log.warning("%s of %s was not measured on %s, which is not scored.", target, cell, listed(unscored))
        metrics = metrics_table(scores, cell)
        results.write_tables(metrics=metrics)
        results.write_report(lambda: evaluation_report(cell, predictor, metrics, scores, results.notes))
    return metrics


def bin_scores(predictor: Predictor, panel: Panel, cell: str, chroms: Sequence[str]) -> dict[str, pd.DataFrame]:
    """By target, what `panel` has `observed` in `cell`, and each method's score, for every bin of `chroms`.

    Bins that are alike in all this share a row, which has their number (`bins`) and their `chrom`. As in the paper, a
    `candidate` has an accessibility or target peak in the cell or in a reference. A bin without a prediction
    scores 0. The blacklist, and where the cell was not measured, are left out.
    """
    parts: dict[str, list[pd.DataFrame]] = {target: [] for target in predictor.targets}
    for chrom in chroms:
        chromosome = panel.only_assays(predictor.targets).read(chrom)
        length, accessible = chromosome.bins, chromosome.of(ACCESSIBILITY)
        if cell not in accessible or chrom not in predictor.query[ACCESSIBILITY].peaks:
            continue
        is_open = marked_bins([predictor.query[ACCESSIBILITY].peaks[chrom]], length)
        for target, segments in predictor.probabilities(chrom).items():
            bound = chromosome.of(target)
            if cell not in bound:
                continue
            references = predictor.panel.references(target)
            cells = [*references, cell]
            tracks = (by_cell[name] for by_cell in (bound, accessible) for name in cells if name in by_cell)
            votes = [marked_bins([bound[name]], length) for name in references if name in bound]
            columns = {
                "observed": marked_bins([bound[cell]], length),
                "candidate": marked_bins(tracks, length),
                predictor.model.method.name: np.nan_to_num(segments.per_bin(length)),
                "average": np.mean(votes, axis=0) if votes else 0.0,
                "accessibility": is_open * 1.0,
            }
            alike = pd.DataFrame(columns)[~chromosome.blacklisted].value_counts(sort=False)
            parts[target].append(alike.reset_index(name="bins").assign(chrom=chrom))
    if empty := [target for target, tables in parts.items() if not any(table["observed"].any() for table in tables)]:
        raise EpicastError(f"{cell} has no measured {empty[0]} peak on {listed(chroms)}. Choose other chromosomes.")
    return {target: pd.concat(tables, ignore_index=True) for target, tables in parts.items()}


def metrics_table(scores: dict[str, pd.DataFrame], cell: str) -> pd.DataFrame:
    """The metrics of `bin_scores`, a row per target and method."""
    rows = []
    for target, table in scores.items():
        for method in table.columns.drop(["observed", "candidate", "bins", "chrom"]):
            papers = {f"paper_{name}": value for name, value in _metrics(table[table["candidate"]], method).items()}
            row = {"method": method, "target": target, "cell": cell, **_metrics(table, method), **papers}
            rows.append(row | {"chromosomes": ",".join(table["chrom"].unique())})
    return pd.DataFrame(rows)


def _metrics(table: pd.DataFrame, method: str) -> dict[str, float]:
    observed, values, bins = (table[column].to_numpy() for column in ("observed", method, "bins"))
    return {
        "auprc": auprc(observed, values, bins),
        "pauc": pauc(observed, values, bins),
        "calibration_error": calibration_error(observed, values, bins),
        "bins": int(bins.sum()),
        "positives": int(bins[observed].sum()),
    }
