"""Epitome's accuracy tables in docs/benchmarks.md.

    python benchmarks/epitome_accuracy.py [TABLE...]

EPICAST_DATA names the folder of real data. Every query cell is hidden from training and from the references.
"""

import os
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from epicast import epitome
from epicast.epitome.evaluation import candidate_scores, metrics_table
from epicast.epitome.metrics import auprc, calibration_error
from epicast.epitome.panel.peaks import marked_bins
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.epitome.predictor import create_predictor
from epicast.epitome.query import panel_query

DATA = Path(os.environ.get("EPICAST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
# The auPRC of the authors' package `epitome` 0.0.1, with its defaults, on each case.
AUTHORS = {
    ("CTCF", "K562"): 0.743,
    ("MAX", "GM12878"): 0.289,
    ("CEBPB", "K562"): 0.238,
    ("REST", "GM12878"): 0.523,
    ("JUND", "HepG2"): 0.107,
    ("H3K27ac", "GM12878"): 0.345,
    ("H3K4me3", "K562"): 0.523,
}
# Designs are chosen on these other cases, on chr7.
DESIGN_CASES = {
    "K562": ["MAX", "JUND", "REST", "H3K27ac", "YY1", "RAD21", "H3K27me3"],
    "GM12878": ["CTCF", "CEBPB", "H3K4me3", "TBP", "H3K4me1", "ZNF143"],
    "HepG2": ["MAX", "CEBPB", "CTCF", "EP300", "REST", "GABPA"],
}
OTHER_QUERIES = {
    "DNase, another caller": "GM12878-DS10671.hotspot.twopass.fdr0.05.merge.bed.gz",
    "FAIRE": "wgEncodeOpenChromFaireGm12878Pk.narrowPeak.gz",
}


@cache
def model_without(cell: str) -> epitome.Model:
    """The pretrained model's recipe, without one cell."""
    return epitome.train("encode-hg19", exclude_cells=[cell])


def score(model, panel, cell, targets, chrom="chr9", peaks=None, hidden=()) -> pd.DataFrame:
    """The metrics of a trained model by (method, target). `peaks` stand in for the cell's own accessibility."""
    panel = epitome.open_panel(panel)
    predictor = create_predictor(panel, model, targets, hidden)
    predictor = predictor.with_files(peaks) if peaks else predictor.with_query(panel_query(panel, cell))
    scores = candidate_scores(predictor, panel, cell, [chrom], every_reference=True)
    return metrics_table(scores, cell).set_index(["method", "target"])


def with_mean(table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table, table.select_dtypes("floating").mean().to_frame("Mean").T])


def cases() -> pd.DataFrame:
    rows = {}
    for (target, cell), authors in AUTHORS.items():
        ours, paper = (
            epitome.evaluate("encode-hg19", [target], cell, chroms=["chr9"], method=method).set_index("method")
            for method in ("default", "paper")
        )
        rows[f"{target} in {cell}"] = {
            "bins": ours["bins"].iloc[0],
            "positives": ours["positives"].iloc[0],
            **ours["auprc"][["accessibility", "average"]],
            "authors' code": authors,
            "paper": paper["auprc"]["paper"],
            "default": ours["auprc"]["default"],
            "default, all targets": score(model_without(cell), "encode-hg19", cell, [target])["auprc"].iloc[0],
            "default's pAUC": ours["pauc"]["default"],
            "calibration error": ours["calibration_error"]["default"],
        }
    return with_mean(pd.DataFrame.from_dict(rows, orient="index"))


def empty_bins() -> pd.DataFrame:
    """What the choice of scored bins is worth. An empty bin has no peak in a reference, nor accessibility in the query.

    It is scored only if the query has a target peak there, so ranking such bins first raises auPRC for nothing.
    """
    panel, rows = epitome.open_panel("encode-hg19"), {}
    chromosome = panel.read("chr9")
    for target, cell in AUTHORS:
        predictor = create_predictor(panel, model_without(cell), [target]).with_query(panel_query(panel, cell))
        cells = panel.references(target)
        bound = {name: marked_bins([chromosome.of(target)[name]], chromosome.bins) for name in cells}
        observed, average = bound.pop(cell), np.mean(list(bound.values()), axis=0)
        empty = (average == 0) & ~marked_bins([chromosome.of(ACCESSIBILITY)[name] for name in cells], chromosome.bins)
        scored, row = observed | ~empty, {"positives in empty bins": empty[observed].mean()}
        row["empty bins that are positive"] = observed[empty].mean()
        ours = predictor.probabilities("chr9")[target].per_bin(chromosome.bins)
        for name, values in {"average": average, "default": ours}.items():
            row[f"{name}, empty bins first"] = auprc(observed[scored], np.where(empty, 2, values)[scored])
            row[f"{name}, all bins"] = auprc(observed, values)
        row["calibration error, all bins"] = calibration_error(observed, ours)
        rows[f"{target} in {cell}"] = row
    return with_mean(pd.DataFrame.from_dict(rows, orient="index"))


def design() -> pd.DataFrame:
    tables = {
        cell: score(model_without(cell), "encode-hg19", cell, targets, "chr7")["auprc"].unstack("method")
        for cell, targets in DESIGN_CASES.items()
    }
    return with_mean(pd.concat(tables))


def gm12878_targets() -> list[str]:
    panel = epitome.open_panel("encode-hg19")
    return [target for target in model_without("GM12878").targets if "GM12878" in panel.references(target)]


def other_queries() -> pd.DataFrame:
    """Means over all of GM12878's targets, on the same candidate bins."""
    rows = {}
    for name, file in ({"DNase, as in the panel": None} | OTHER_QUERIES).items():
        peaks = file and DATA / "other-queries" / file
        metrics = score(model_without("GM12878"), "encode-hg19", "GM12878", gm12878_targets(), peaks=peaks)
        rows[name] = metrics.loc["default", ["auprc", "calibration_error"]].mean()
        rows[name]["average's auprc"] = metrics.loc["average", "auprc"].mean()
    table = pd.DataFrame(rows).T
    return table.assign(kept=table["auprc"] / table["auprc"].iloc[0])


def assemblies() -> pd.DataFrame:
    """One model, trained on hg19, with GM12878's own and with its lifted peaks as the query."""
    model, targets = model_without("GM12878"), gm12878_targets()
    scores = {
        name: score(model, name, "GM12878", targets)["auprc"]["default"] for name in ("encode-hg19", "encode-hg38")
    }
    table = pd.DataFrame(scores)
    table["gap"] = (table["encode-hg19"] - table["encode-hg38"]).abs()
    return pd.DataFrame({"Mean": table.mean(), "Largest": table[["gap"]].max()}).T


def references() -> pd.DataFrame:
    """On the authors' 16 cells: mean auPRC on chr8 over three query cells and five random orders of the references."""
    targets, counts, rows = ["H3K4me3", "H3K27ac", "H3K4me1", "H3K36me3", "H3K27me3", "CTCF"], (3, 5, 8, 11, 14), []
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        panel = epitome.import_panel(DATA / "epitome-16-cells" / "data.h5", Path(folder, "panel.h5"))
        for cell in ("K562", "GM12878", "HepG2"):
            model = epitome.train(panel, targets, exclude_cells=[cell])
            for _ in range(5):
                order = rng.permutation([other for other in panel.references("H3K4me3") if other != cell]).tolist()
                for count in counts:
                    view = panel.only([cell, *order[:count]])
                    served = [target for target in targets if len(view.references(target)) > 1]
                    hidden = set(panel.cells) - set(view.cells)
                    scores = score(model, panel, cell, served, "chr8", hidden=hidden)["auprc"]["default"]
                    rows += [
                        {"target": target, "references": count, "auprc": value} for target, value in scores.items()
                    ]
    return with_mean(pd.DataFrame(rows).pivot_table("auprc", "target", "references"))


TABLES = {table.__name__: table for table in (cases, empty_bins, other_queries, assemblies, references, design)}

if __name__ == "__main__":
    os.environ.setdefault("EPICAST_MIRROR", str(DATA))
    for name in sys.argv[1:] or TABLES:
        print(f"\n{name}\n{TABLES[name]().to_string(float_format='{:.3f}'.format, na_rep='')}", flush=True)
