"""Cross-validation over cells: each is hidden in turn, and scored on the validation chromosome."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from epicast.epitome.analyses.figures import close_report, facets
from epicast.epitome.evaluation import bin_scores, metrics_table
from epicast.epitome.panel.split import split_chromosomes
from epicast.epitome.panel.view import ACCESSIBILITY, Panel
from epicast.epitome.predictor import Predictor, create_predictor
from epicast.epitome.query import panel_query
from epicast.epitome.training import FEWEST_REFERENCES, train
from epicast.errors import EpicastError
from epicast.names import find_name, listed
from epicast.reporting.report import Report

log = logging.getLogger(__name__)

DEFAULT_FOLDS = 4
METRICS = ["auprc", "pauc", "bins", "positives"]
ACCURACY_MEANS = (
    "Accuracy is the auPRC: how well the predicted probabilities single out the 200 bp bins with a measured peak, from "
    "near 0 for a guess to 1."
)
_MOST_TARGETS_NAMED = 5


@dataclass(frozen=True)
class Folds:
    """Make one with `plan_folds`.

    Attributes
    ----------
    measured
        By target, the cells that have it and accessibility on `chrom`.
    held_out
        By cell to hide, the targets to score in it.
    """

    panel: Panel
    chrom: str
    measured: dict[str, list[str]]
    held_out: dict[str, list[str]]
    method: str
    seed: int

    def announce(self, models_per_cell: int) -> None:
        total = models_per_cell * len(self.held_out)
        log.info("Training %d model(s): %d without each of %s.", total, models_per_cell, listed(self.held_out))

    def fit(self, cell: str, targets: Sequence[str] = (), hidden: Sequence[str] = (), **settings: Any) -> Predictor:
        """Train without `cell` and the `hidden` cells, and take `cell` as the query. `settings` are `train`'s."""
        targets, excluded = targets or self.held_out[cell], [cell, *hidden]
        model = train(self.panel, targets, exclude_cells=excluded, method=self.method, seed=self.seed, **settings)
        return create_predictor(self.panel, model).with_query(panel_query(self.panel, cell, model.method.similarity))

    def score(self, predictor: Predictor, cell: str) -> pd.DataFrame:
        """`target`, `cell` and `METRICS`, over all bins."""
        scores = bin_scores(predictor, self.panel, cell, [self.chrom])
        own = {target: table.drop(columns=["average", "accessibility"]) for target, table in scores.items()}
        return metrics_table(own, cell)[["target", "cell", *METRICS]]

    @property
    def trust(self) -> str:
        return (
            f"This rests on {len(self.held_out)} hidden cell(s), one chromosome and one training, so run again with "
            "another --seed before you trust a difference of 0.01 or less."
        )

    def close_report(self, report: Report, notes: Sequence[str]) -> Report:
        run = {
            "Panel": self.panel.label,
            "Targets": listed(self.measured),
            "Cells hidden in turn": listed(self.held_out),
            "Scored on": f"all bins of {self.chrom}, the validation chromosome",
            "Method": f"{self.method}, seed {self.seed}",
        }
        return close_report(report, run, notes)


def plan_folds(
    panel: Panel, targets: Sequence[str], cells: Sequence[str], method: str, seed: int, assays: Sequence[str] = ()
) -> Folds:
    """Hold out `cells`, by default the four that have most of `targets`. Only cells with all `assays` take part."""
    method = find_name(method, ("default", "paper"), "method", "epicast")
    targets, cells = panel.find_targets(targets), [panel.find_cell(cell) for cell in cells]
    if not targets:
        raise EpicastError("Name at least one target.")
    chrom = split_chromosomes(panel).validation
    chromosome, needed = panel.only_assays([*targets, *assays]).read(chrom), [ACCESSIBILITY, *assays]
    equipped = [cell for cell in panel.cells if all(cell in chromosome.of(assay) for assay in needed)]
    measured = {target: [cell for cell in equipped if len(chromosome.of(target).get(cell, ()))] for target in targets}
    needs = f"{listed(needed)} peaks on {chrom}"
    for target, having in measured.items():
        if len(having) <= FEWEST_REFERENCES:
            raise EpicastError(
                f"Too few references for {target}: holding one cell out needs {FEWEST_REFERENCES + 1} that have it "
                f"and {needs}, and found {listed(having)}."
            )
    scorable = {cell: [target for target in targets if cell in measured[target]] for cell in panel.cells}
    if unfit := [cell for cell in cells if not scorable[cell]]:
        raise EpicastError(
            f"To be held out, {unfit[0]} needs a target and {needs}. "
            f"These cells have them: {listed(filter(scorable.get, scorable))}."
        )
    ranked = sorted(filter(scorable.get, scorable), key=lambda cell: -len(scorable[cell]))
    held_out = {cell: scorable[cell] for cell in cells or ranked[:DEFAULT_FOLDS]}
    if unscored := [target for target in targets if not set(measured[target]) & set(held_out)]:
        raise EpicastError(
            f"None of the held-out cells ({listed(held_out)}) has {unscored[0]}. "
            f"With --cell, name one of {listed(measured[unscored[0]])} too."
        )
    if assays and (lacking := [cell for cell in panel.cells if cell not in equipped]):
        log.warning("Left out %s: so that all models have the same references, each needs %s.", listed(lacking), needs)
        panel = panel.without(lacking)
    return Folds(panel, chrom, measured, held_out, method, seed)


def best_setting(accuracy: pd.DataFrame, setting: str) -> pd.DataFrame:
    """By target, the `setting` of highest mean auPRC over cells, and how much it gains over the largest setting."""
    rows = []
    for target, own in accuracy.groupby("target", sort=False):
        means = own.groupby(setting)["auprc"].mean()
        best = {"target": target, setting: means.idxmax(), "auprc": means.max()}
        rows.append(best | {"largest_tried": means.index[-1], "gain_over_largest": means.max() - means.iloc[-1]})
    return pd.DataFrame(rows)


def is_clear(gain: float) -> bool:
    """Training again with another seed can change the accuracy by this much."""
    return gain > 0.01


def name_best(best: pd.DataFrame, setting: str, unit: str = "") -> str:
    """Such as '3 for CTCF, 5 for MAX'."""
    pairs = zip(best[setting], best["target"], strict=True)
    return listed((f"{value:,}{unit} for {target}" for value, target in pairs), _MOST_TARGETS_NAMED)


def draw_accuracy(report: Report, accuracy: pd.DataFrame, setting: str, label: str) -> None:
    """Add `accuracy.png`: auPRC against a setting, whose values are evenly spaced."""
    colours = {cell: f"C{index}" for index, cell in enumerate(accuracy["cell"].unique())}
    caption = (
        "Each thin line is the accuracy in one hidden cell, and higher is better. The black line is their mean, with "
        "its best point ringed. Where it is flat, the setting does not matter."
    )
    for axes, rows in facets(report, "accuracy", caption, accuracy):
        table = rows.pivot(index=setting, columns="cell", values="auprc")
        mean = table.mean(axis=1).to_numpy()
        lines = [axes.plot(table[cell].to_numpy(), ".-", color=colours[cell], linewidth=0.9)[0] for cell in table]
        axes.plot(mean, "o-", color="black", markersize=4)
        axes.plot(mean.argmax(), mean.max(), "o", color="black", fillstyle="none", markersize=11)
        axes.set_xticks(range(len(table)), [f"{value:,}" for value in table.index])
        axes.set(xlabel=label, ylabel="Accuracy (auPRC)")
        axes.margins(0.08)
        axes.legend(lines, table.columns, loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=2)
