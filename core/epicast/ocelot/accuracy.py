"""How well a run does: its nearest references are hidden in turn, and imputed from the marks that the query has."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.bins import BinSet, Span
from epicast.ocelot.default.any_mark import AnyMarkModel
from epicast.ocelot.default.features import BLOCK
from epicast.ocelot.default.method import usable_marks
from epicast.ocelot.inputs import Inputs
from epicast.ocelot.metrics import pearson, ranks
from epicast.ocelot.model import Model
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.peaks import PEAK_BACKGROUNDS, Calls, best_calls, enrichment
from epicast.ocelot.query import cell_query, similarity

MOST_CELLS = 4
_MOST_BINS, _SPAN_BINS = 1 << 18, 1 << 13
_CELLS_FOR_GAINS = 2
# Each hidden cell is imputed from at most this many others, which bounds the time on a large panel.
_MOST_CELLS_COMPARED = 16
# A query whose marks resemble the references less than the hidden cells' do is imputed worse, by this slope.
_PEARSON_PER_SIMILARITY = 0.7


@dataclass(frozen=True)
class Accuracy:
    """Scores of references that were hidden and then imputed like the query.

    Attributes
    ----------
    expected_pearson
        The estimate for the query: the cells' mean, moved by how much more or less than they it resembles the
        references.
    cells
        A row per `cell`, with `pearson` and `spearman`, and the same for the other references' plain average.
    peaks, average_peaks
        The `threshold` for calling peaks, with its `precision` and `recall` over these cells, for the imputed
        track and for the plain average. None if the cells have no peak.
    marks
        Those that the cells were imputed from: as many of the query's as the references share.
    fitted_on
        The cells that the model had been fitted on. Their scores are a little too high.
    """

    expected_pearson: float
    cells: pd.DataFrame
    peaks: Calls | None
    average_peaks: Calls | None
    marks: tuple[str, ...] = ()
    fitted_on: tuple[str, ...] = ()

    @property
    def means(self) -> pd.Series:
        return self.cells.drop(columns="cell").mean()

    def tables(self) -> dict[str, pd.DataFrame]:
        """`accuracy`, which ends with the query's row, and `thresholds` if there are peaks."""
        query = pd.DataFrame({"cell": ["expected for the query"], "pearson": [self.expected_pearson]})
        tables = {"accuracy": pd.concat([self.cells, query], ignore_index=True)}
        if self.peaks and self.average_peaks:
            calls = {"imputed": self.peaks, "average": self.average_peaks}
            tables["thresholds"] = pd.DataFrame(
                {"track": name, **row._asdict(), "f1": row.f1} for name, row in calls.items()
            )
        return tables


class _Trial(NamedTuple):
    bins: BinSet
    observed: np.ndarray
    imputed: np.ndarray
    similarity: float


def marks_to_test(references: Panel, marks: Sequence[str], nearest: Sequence[str]) -> list[str]:
    """The largest set of `marks` from which a reference can be imputed. Of equals, the one that most cells have."""
    references = references.only(nearest[:_MOST_CELLS_COMPARED])
    shared = [mark for mark in marks if len(references.cells_with(mark)) > 1]
    sets = ([mark for mark in shared if (cell, mark) in references.tracks] for cell in references.cells)
    return max(sets, key=lambda own: (len(own), len(references.cells_with(*own))))


def measure_accuracy(
    model: Model, references: Panel, marks: Sequence[str], similar: Mapping[str, float]
) -> Accuracy | None:
    """For a query with `marks` and this `similarity`. None if no reference with those marks can be imputed."""
    nearest = list(similar)[:_MOST_CELLS_COMPARED]
    references, mark = references.only(nearest), model.mark
    measured = Inputs.prepare(references, [mark], geometric=True)
    rows, blocks, theirs, fitted_on = [], [], [], []
    for cell in _holders(references, marks, nearest)[:MOST_CELLS]:
        refitted = _refitted(model, references.without([cell]), marks)
        if trial := _try(refitted or model, references, cell, marks):
            if _network_met(model, references, cell) or (isinstance(model, AnyMarkModel) and not refitted):
                fitted_on.append(cell)
            average = references.without([cell]).moments(mark, trial.bins)[0]
            rows.append((cell, *_correlations(trial.observed, trial.imputed), *_correlations(trial.observed, average)))
            theirs.append(trial.similarity)
            truth = np.concatenate([values for _, values in enrichment(measured, cell, mark, trial.bins)])
            blocks.append(np.array([truth, trial.imputed, average]).reshape(3, -1, BLOCK).mean(axis=2))
    if not rows:
        return None
    table = pd.DataFrame(rows, columns=["cell", "pearson", "spearman", "average_pearson", "average_spearman"])
    closer = _mean_similarity(references, marks, similar) - np.mean(theirs)
    expected = float(np.clip(table["pearson"].mean() + _PEARSON_PER_SIMILARITY * closer, 0, 1))
    truth, imputed, average = np.hstack(blocks)
    is_peak = truth >= PEAK_BACKGROUNDS
    peaks, average_peaks = (best_calls(track, is_peak) if is_peak.any() else None for track in (imputed, average))
    return Accuracy(expected, table, peaks, average_peaks, tuple(marks), tuple(fitted_on))


def gains(model: Model, references: Panel, marks: Sequence[str], nearest: Sequence[str]) -> dict[str, float]:
    """What each further mark that `model` reads adds to the Pearson correlation of hidden references, best first."""
    references = references.only(nearest[:_MOST_CELLS_COMPARED])

    @cache
    def without(cell: str) -> Model:
        return _refitted(model, references.without([cell]), marks) or model

    @cache
    def score(cell: str, *further: str) -> float:
        trial = _try(without(cell), references, cell, [*marks, *further])
        return pearson(trial.observed, trial.imputed, if_constant=0) if trial else np.nan

    found = {}
    for other in (other for other in model.feature_marks if other not in marks):
        cells = _holders(references, [*marks, other], nearest)[:_CELLS_FOR_GAINS]
        found[other] = pd.Series([score(cell, other) - score(cell) for cell in cells], dtype=float).mean()
    return dict(pd.Series(found, dtype=float).dropna().sort_values(ascending=False).items())


def _refitted(model: Model, others: Panel, marks: Sequence[str]) -> Model | None:
    """The model for any mark with its regressions solved on `others` alone, if those are enough."""
    if isinstance(model, AnyMarkModel) and set(usable_marks(others, model.mark, marks)) == set(marks):
        # The others may share no measured stretch.
        with suppress(EpicastError):
            return model.adapted(others, model.mark, model.feature_marks)
    return None


def _network_met(model: Model, references: Panel, cell: str) -> bool:
    # A track's checksum depends on the panel's regions, so names count too.
    names = {cell, *(alias for alias, name in references.aliases.items() if name == cell)}
    checksum = references.tracks[cell, model.mark].checksum
    return checksum in model.card["training_tracks"] or not names.isdisjoint(model.card["training_cells"])


def _holders(references: Panel, marks: Sequence[str], nearest: Sequence[str]) -> list[str]:
    holders = references.cells_with(*marks)
    has_others = all(len(references.cells_with(mark)) > 1 for mark in marks)
    return [cell for cell in nearest if cell in holders] if has_others else []


def _try(model: Model, references: Panel, cell: str, marks: Sequence[str]) -> _Trial | None:
    others, query = references.without([cell]), cell_query(references, cell, marks)
    similar = similarity(others, query)
    inputs = model.inputs(others, query, list(similar), None)
    bins = inputs.imputable(model.mark).intersection(references.loci.spans)
    for mark in (model.mark, *marks):
        bins = bins.intersection(references.measured(cell, mark).spans)
    whole_blocks = (Span(chrom, -(-first // BLOCK) * BLOCK, stop // BLOCK * BLOCK) for chrom, first, stop in bins.spans)
    spans = BinSet.of(bins.genome, whole_blocks).spread(_MOST_BINS, _SPAN_BINS)
    if not spans:
        return None
    bins = BinSet.of(bins.genome, spans)
    with inputs.opened() as opened:
        imputed = np.concatenate([model.impute(opened, span) for span in bins.split(model.chunk_bins)])
    return _Trial(bins, references.track(cell, model.mark, bins), imputed, _mean_similarity(others, marks, similar))


def _mean_similarity(references: Panel, marks: Sequence[str], similar: Mapping[str, float]) -> float:
    return float(np.mean([similar[cell] for cell in references.cells if set(references.marks_of(cell)) & set(marks)]))


def _correlations(observed: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    return pearson(observed, predicted, if_constant=0), pearson(ranks(observed), ranks(predicted), if_constant=0)
