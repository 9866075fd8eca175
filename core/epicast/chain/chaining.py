"""Two models' predictions for the same intervals, joined into one table."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from epicast.chain.combining import fit_combination, geometric_mean, peak_labels, rank_variants, ranks
from epicast.chain.matching import columns_of_cells, match_labels, match_rows, read_labels
from epicast.chain.predictions import Columns, Predictions, Table, read_columns, read_predictions
from epicast.chain.variant_effects import effect_columns, is_variant_table, read_effects, regions_around
from epicast.errors import EpicastError
from epicast.genome.intervals import Intervals, read_intervals, source_name
from epicast.io.text import StrPath
from epicast.names import canonical_assay, find_assay, listed
from epicast.reporting.results import job_results

log = logging.getLogger(__name__)

Labels = StrPath | list[str]


@dataclass(frozen=True)
class Chain:
    """What `chain` returns.

    Attributes
    ----------
    table
        `chrom`, `start`, `end`, `target`, `sequence`, `cell`, `combined`, its `rank` within the target, and any
        `name`: for each target, our regions (or kipoi-veff2's variants) in order. `chain.tsv` is sorted by rank.
    columns
        The sequence model's columns whose mean is a target's `sequence`: `target`, `column` and `label`.
    gain
        With known peaks, a row per fitted target: held-out auPRC beside each single score's, and the weights.
    variants
        With alternative alleles or kipoi-veff2's table, a row per variant and target, ranked by `priority`.
    """

    table: pd.DataFrame
    columns: pd.DataFrame
    gain: pd.DataFrame | None
    variants: pd.DataFrame | None


def chain(
    sequence: Table,
    scores: Table,
    labels: Labels | None = None,
    targets: Sequence[str] = (),
    *,
    known: Mapping[str, Intervals] | None = None,
    alt: Table | None = None,
    cells: Sequence[str] = (),
    exclude_cells: Sequence[str] = (),
    scores_labels: Labels | None = None,
    output: StrPath | None = None,
) -> Chain:
    """Combine a sequence model's probabilities with Epitome's for one cell.

    Parameters
    ----------
    sequence
        The output of `kipoi predict -m` as tsv, h5 or parquet, or a table of `chrom`, `start`, `end` and labelled
        columns. Rows are matched to `scores` by their centres. A region without a row gets NaN.
        Or kipoi-veff2's table of variants, each of which is matched to the region that holds it.
    scores
        Epitome's scores for the same intervals, in any of those forms.
    labels, scores_labels
        The column labels, which Kipoi does not write: a list, or a file with one a line. One column needs none,
        if `targets` names one target.
    targets
        The default is all that both tables have.
    known
        By target, peaks of this cell to fit the combination on. Other targets get the geometric mean.
    alt
        Like `sequence`, for the alternative alleles.
    cells, exclude_cells
        Cells whose columns of `sequence` are the only ones to be used, and those whose columns are not.
    output
        A folder for `chain.tsv`, `columns.tsv`, `gain.tsv` and `variants.tsv`.
    """
    inputs = [sequence, scores, labels, alt, scores_labels, *(known or {}).values()]
    with job_results(output, inputs=inputs) as results:
        our_columns = _our_columns(scores, scores_labels, targets)
        of_variants = is_variant_table(sequence)
        their_columns = effect_columns(sequence) if of_variants else read_columns(sequence)
        used = _matched_columns(sequence, their_columns, labels, list(our_columns), targets, cells, exclude_cells)
        groups = {str(target): rows.tolist() for target, rows in used.groupby("target", sort=False)["column"]}
        ours = read_predictions(scores, {target: our_columns[target] for target in groups})
        variants = None
        if of_variants:
            if alt is not None:
                raise EpicastError(f"{source_name(sequence)} has the alternative alleles already. Leave out --alt.")
            ours, reference, variants = _at_variants(sequence, groups, ours)
            if known and reference.isna().all(axis=None):
                raise EpicastError("Known peaks need the reference allele's scores: run kipoi-veff2 with -s ref too.")
        else:
            _, reference = _in_our_order(sequence, groups, ours)
        table, gain = _combine(ours, reference, _known_peaks(known or {}, list(groups)))
        if alt is not None:
            if read_columns(alt) != their_columns:
                raise EpicastError(f"{source_name(alt)} and {source_name(sequence)} do not have the same columns.")
            variants = _variants(table, *_in_our_order(alt, groups, ours), source_name(alt))
        ranked = table.sort_values(["target", "rank"], kind="stable")
        results.write_tables(chain=ranked, columns=used, gain=gain, variants=variants)
    return Chain(table, used, gain, variants)


def _labels(table: Table, columns: Columns, labels: Labels | None, targets: Sequence[str], option: str) -> list[str]:
    source, count = source_name(table), len(columns.names)
    if labels is None:
        if columns.labelled:
            return columns.names
        if count == len(targets) == 1:
            log.warning("%s does not say what its one column predicts. It is taken to be %s.", source, *targets)
            return list(targets)
        mend = "Name its target with --target." if count == 1 else f"Give the model's labels with {option}."
        raise EpicastError(f"Kipoi did not write what the {count:,} column(s) of {source} predict. {mend}")
    names = labels if isinstance(labels, list) else read_labels(labels)
    if len(names) != count:
        raise EpicastError(
            f"{source} has {count:,} column(s) of predictions, but {option} gives {len(names):,} label(s). "
            "Give that model's own labels, one a line, without a header."
        )
    return names


def _our_columns(scores: Table, labels: Labels | None, targets: Sequence[str]) -> dict[str, list[int]]:
    names = [
        canonical_assay(name) for name in _labels(scores, read_columns(scores), labels, targets, "--scores-labels")
    ]
    chosen = [find_assay(target, names, "target", source_name(scores)) for target in targets] or names
    return {target: [names.index(target)] for target in chosen}


def _matched_columns(
    sequence: Table,
    columns: Columns,
    labels: Labels | None,
    ours: list[str],
    named: Sequence[str],
    cells: Sequence[str],
    exclude_cells: Sequence[str],
) -> pd.DataFrame:
    names = _labels(sequence, columns, labels, named, "--labels")
    excluded = columns_of_cells(names, exclude_cells)
    if cells:
        excluded |= set(range(len(names))) - columns_of_cells(names, cells)
    matches = match_labels(["" if number in excluded else name for number, name in enumerate(names)], ours)
    if lacking := [target for target in ours if target not in matches]:
        where = f" in {listed(cells)}" if cells else ""
        problem = f"The sequence model has no column for {listed(lacking)}{where}."
        if named or not matches:
            raise EpicastError(f"{problem} Its labels are {listed(names, 3)}.")
        log.warning("%s Only the other targets were chained.", problem)
    rows = [(target, number, names[number]) for target, numbers in matches.items() for number in numbers]
    return pd.DataFrame(rows, columns=["target", "column", "label"])


def _in_our_order(table: Table, groups: dict[str, list[int]], ours: Predictions) -> tuple[np.ndarray, pd.DataFrame]:
    """The sequence model's ids and scores, with a row for each of our regions."""
    theirs = read_predictions(table, groups)
    rows = match_rows(theirs, ours)
    return theirs.ranges["id"].astype(str).reindex(rows).to_numpy(), theirs.values.reindex(rows)


def _at_variants(
    table: Table, groups: dict[str, list[int]], ours: Predictions
) -> tuple[Predictions, pd.DataFrame, pd.DataFrame]:
    """Our scores and the reference allele's, with a row for each of kipoi-veff2's variants, and their ranking."""
    variants, effect, reference = read_effects(table, groups)
    rows = regions_around(variants, ours)
    binding = ours.values.reindex(rows).reset_index(drop=True)
    names = ours.ranges.filter(["name"]).reindex(rows).reset_index(drop=True)
    parts = (variants.assign(target=target, binding=binding[target], effect=effect[target]) for target in groups)
    pairs = pd.concat([part.join(names) for part in parts], ignore_index=True)
    ranked = _name_last(rank_variants(pairs, pairs["binding"]))
    sites = pd.DataFrame({"chrom": variants["chrom"], "start": variants["pos"] - 1, "end": variants["pos"]})
    return Predictions(ours.source, sites.assign(name=variants["id"]), binding), reference, ranked


def _name_last(table: pd.DataFrame) -> pd.DataFrame:
    return table[sorted(table.columns, key=lambda column: column == "name")]


def _known_peaks(known: Mapping[str, Intervals], targets: list[str]) -> dict[str, Intervals]:
    found = {find_assay(name, targets, "target", "what both models predict"): peaks for name, peaks in known.items()}
    if len(found) < len(known):
        raise EpicastError(f"A target is given twice among the known peaks ({listed(known)}).")
    return found


def _combine(
    ours: Predictions, reference: pd.DataFrame, known: dict[str, Intervals]
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    regions, parts, gains = ours.ranges[["chrom", "start", "end"]], [], []
    for target in ours.values:
        sequence, cell = reference[target].to_numpy(), ours.values[target].to_numpy()
        combined = geometric_mean(sequence, cell)
        if target in known:
            source, labels = source_name(known[target]), peak_labels(regions, read_intervals(known[target]))
            combined, gain = fit_combination(regions, sequence, cell, labels, f"The peaks of {source}")
            gains.append({"target": target, **gain})
            if unknown := int(np.isnan(labels).sum()):
                log.warning("%s has no peak on the chromosomes of %s regions: the fit skips them.", source, unknown)
        part = regions.assign(target=target, sequence=sequence, cell=cell, combined=combined)
        parts.append(part.assign(rank=ranks(part["combined"])).join(ours.ranges.filter(["name"])))
    return pd.concat(parts, ignore_index=True), pd.DataFrame(gains) if gains else None


def _variants(table: pd.DataFrame, ids: np.ndarray, alternative: pd.DataFrame, source: str) -> pd.DataFrame:
    variants = table[["chrom", "start", "end"]].assign(
        id=np.tile(ids, alternative.shape[1]),
        target=table["target"],
        cell=table["cell"],
        ref=table["sequence"],
        alt=alternative.to_numpy().ravel("F"),
    )
    variants = variants.assign(effect=variants["alt"] - variants["ref"]).join(table.filter(["name"]))
    ranked = _name_last(rank_variants(variants, variants["cell"]))
    if not ranked["effect"].abs().max() > 0:
        raise EpicastError(f"{source} has the reference's predictions. Predict from DNA with the alternative alleles.")
    return ranked
