"""Retrain the Ocelot models that ship in the package, with the held-out scores of their cards.

    python scripts/train_pretrained_ocelot.py DATA [MARK ...]

DATA holds `signal.tsv`, a sample sheet of Roadmap's -log10 p tracks, and `signal-regions.bed`. The mark `any` is the
model for any mark. The default is all models.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np

from epicast import ocelot
from epicast.genome.bins import BinSet
from epicast.ocelot.accuracy import measure_accuracy
from epicast.ocelot.default.any_mark import ANY_MARK, AnyMarkModel, fit_regressions, network_inputs, regression_rows
from epicast.ocelot.default.features import FeatureMaker
from epicast.ocelot.default.method import Rows, fit_dense, joined
from epicast.ocelot.model import training_card
from epicast.ocelot.training import unseen_chroms

LIMITS = (
    "It saw five Roadmap cell types on 31 ENCODE pilot regions of hg19 (0.7% of the genome), and no H3K27ac or "
    "accessibility. It holds no coordinates, so it runs on panels of other assemblies, but that is untested. "
    "Its output has the references' typical distribution, so it cannot show a global gain or loss of the mark."
)
ANY_MARK_LIMITS = (
    " It was tested on each of five marks that was hidden from its training. H3K27ac, DNase and ATAC are untested."
)
INPUTS_PER_TASK = (1, 3)


def mark_model(panel: ocelot.Panel, mark: str) -> ocelot.Model:
    model = ocelot.train(panel, mark, validation_cells=len(panel.cells))
    equally_near = dict.fromkeys(panel.cells, 0.0)
    alone = {other: measure_accuracy(model, panel, [other], equally_near) for other in model.feature_marks}
    model.card["pearson_from_one_mark"] = {other: round(found.means["pearson"], 3) for other, found in alone.items()}
    model.card["limits"] = LIMITS
    return model


def tasks(panel: ocelot.Panel, bins: BinSet) -> dict[tuple[str, ...], Rows]:
    """The network's rows for each (target, *inputs)."""
    found = {}
    for mark, count in itertools.product(panel.marks, INPUTS_PER_TASK):
        for inputs in itertools.combinations([other for other in panel.marks if other != mark], count):
            maker = FeatureMaker(mark, inputs)
            rows = regression_rows(panel, bins, maker)
            found[mark, *inputs] = network_inputs(maker, fit_regressions(maker, rows), rows[0]), *rows[1:]
    return found


def fit_any_mark(panel: ocelot.Panel, bins: BinSet, rows: list[Rows]) -> AnyMarkModel:
    network, settings = fit_dense(joined(rows), seed=0)
    return AnyMarkModel(ANY_MARK, (), training_card(panel, bins.chroms, 0, settings), network, np.empty(0))


def any_mark_model(panel: ocelot.Panel) -> ocelot.Model:
    """The card scores networks that saw neither the mark, as a target or an input, nor the scored chromosomes."""
    unseen = unseen_chroms(panel.bins)
    seen = panel.bins.on(set(panel.bins.chroms) - set(unseen))
    rows, validation = tasks(panel, seen), []
    for mark in panel.marks:
        blind = fit_any_mark(panel, seen, [part for marks, part in rows.items() if mark not in marks])
        for cell in panel.cells:
            others = panel.without([cell])
            adapted = blind.adapted(others, mark, [other for other in panel.marks if other != mark], seen)
            imputer = ocelot.Imputer(panel, mark, cell, model=adapted, chroms=unseen)
            scores = ocelot.score(panel.track(cell, mark, imputer.bins), imputer.track())
            rounded = {key: round(scores[key], 4) for key in ("pearson", "spearman", "mse")}
            validation.append({"hidden_mark": mark, "cell": cell, "unseen_chroms": ",".join(unseen), **rounded})
    model = fit_any_mark(panel, seen, list(rows.values()))
    model.card.update(subject="any mark that the panel has", validation=validation, limits=LIMITS + ANY_MARK_LIMITS)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("marks", nargs="*")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sheet, regions = options.data / "signal.tsv", options.data / "signal-regions.bed"
        panel = ocelot.build_panel(sheet, Path(scratch, "panel.h5"), regions)
        for mark in options.marks or [*panel.marks, ANY_MARK]:
            model = any_mark_model(panel) if mark == ANY_MARK else mark_model(panel, mark)
            model.card["training_data"] = "Roadmap Epigenomics consolidated -log10 p signal"
            model.save(ocelot.pretrained_path(mark))
            means = model.validation.groupby("hidden_mark" if mark == ANY_MARK else "method").mean(numeric_only=True)
            print(mark, means.round(3), sep="\n", flush=True)


if __name__ == "__main__":
    main()
