"""Epitome's accuracy tables in docs/benchmarks.md.

    python benchmarks/epitome_accuracy.py FOLDER [TABLE...]

FOLDER is that of scripts/train_pretrained_epitome.py, with a model for each hidden cell. EPICAST_DATA names the folder
of real data. Every query cell is hidden from training and from the references.
"""

import os
import sys
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from epicast import epitome
from epicast.epitome.default.evidence import EXTRA_ASSAYS
from epicast.epitome.evaluation import bin_scores, metrics_table
from epicast.epitome.panel.building import read_track
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.epitome.query import panel_query
from epicast.epitome.trust.activity import activity
from epicast.epitome.trust.grades import precision_range
from epicast.io.sheets import read_sheet
from epicast.names import is_histone

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "scripts"))
from train_pretrained_epitome import HIDDEN_CELLS, fit_rule, hidden_predictor, precision_cases  # noqa: E402

DATA = Path(os.environ.get("EPICAST_DATA", ROOT.parent / "shared" / "data"))
FOLDER = Path(sys.argv[1])
ATAC = DATA / "atac" / "GM12878.ATAC.narrowPeak.gz"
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
OTHER_QUERIES = {
    "DNase, another caller": DATA / "other-queries" / "GM12878-DS10671.hotspot.twopass.fdr0.05.merge.bed.gz",
    "FAIRE": DATA / "other-queries" / "wgEncodeOpenChromFaireGm12878Pk.narrowPeak.gz",
    "ATAC-seq": ATAC,
}
LINEAGE_FACTORS = ["GATA1", "TAL1", "GATA2", "SPI1", "PAX5", "IRF4", "BATF", "EBF1", "HNF4A", "FOXA1", "NANOG"]


@cache
def all_experiments() -> epitome.Panel:
    """The panel on which release 1.0 was scored: no blacklist, no experiment left out, and none from hg38."""
    if not (path := FOLDER / "all-experiments.h5").exists():
        first, more = read_sheet(DATA / "peaks.tsv"), read_sheet(DATA / "more-peaks.tsv")
        replaced = {(row.cell, row.assay) for row in more if row.assay == "DNase"}
        sheet = [row for row in first if (row.cell, row.assay) not in replaced] + more
        epitome.build_panel(sheet, DATA / "hg19" / "hg19.chrom.sizes", path)
    return epitome.open_panel(path)


def auprc(predictor, cell, panel="encode-hg19", chrom="chr9") -> pd.Series:
    """By target, over all bins."""
    metrics = metrics_table(bin_scores(predictor, epitome.open_panel(panel), cell, [chrom]), cell)
    return metrics[metrics["method"] == "default"].set_index("target")["auprc"]


def with_mean(table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table, table.select_dtypes("floating").mean().to_frame("Mean").T])


def hidden_cells() -> pd.DataFrame:
    """The 171 cases, on release 1.0's own labels and bins, and as users get them."""
    cases = pd.read_csv(DATA / "baseline-1.0.tsv", sep="\t").set_index(["cell", "target"])
    for name, panel in {"epicast": all_experiments(), "epicast, public panel": "encode-hg19"}.items():
        scores = {cell: auprc(hidden_predictor(cell, FOLDER, panel), cell, panel) for cell in HIDDEN_CELLS}
        cases[name] = pd.concat(scores, names=["cell"])
    is_mark = cases.index.get_level_values("target").map(is_histone)
    group = np.select([is_mark, cases["references"] == 1], ["histone marks", "one reference"], "more references")
    scores = cases.select_dtypes("floating")
    return pd.concat([scores.groupby(group).mean(), scores.mean().to_frame("Mean").T])


def papers_cases() -> pd.DataFrame:
    """On the seven cells that the authors' code was run on, each with a model for its one target."""
    sizes, rows = DATA / "hg19" / "hg19.chrom.sizes", {}
    panel = epitome.build_panel(DATA / "peaks.tsv", sizes, FOLDER / "seven-cells.h5")
    for (target, cell), authors in AUTHORS.items():
        ours, paper = (
            epitome.evaluate(panel, [target], cell, chroms=["chr9"], method=method).set_index("method")
            for method in ("default", "paper")
        )
        both = pd.concat([ours.loc[["average"]], paper.loc[["paper"]], ours.loc[["default"]]])
        candidates = both["paper_auprc"].add_prefix("candidates: ")
        rows[f"{target} in {cell}"] = {**both["auprc"], **candidates, "candidates: authors' code": authors}
    return with_mean(pd.DataFrame.from_dict(rows, orient="index"))


def other_queries() -> pd.DataFrame:
    """Means over all of GM12878's targets."""
    predictor = hidden_predictor("GM12878", FOLDER)
    scores = {"DNase, as in the panel": auprc(predictor, "GM12878")}
    scores |= {name: auprc(predictor.with_files(file), "GM12878") for name, file in OTHER_QUERIES.items()}
    scores["DNase, on hg38"] = auprc(hidden_predictor("GM12878", FOLDER, "encode-hg38"), "GM12878", "encode-hg38")
    table = pd.DataFrame(scores).T
    means = table.mean(axis=1)
    return table[["CTCF", "MAX", "H3K27ac"]].assign(mean=means, kept=means / means.iloc[0])


def ranges() -> pd.DataFrame:
    """Each cell's precision on chr9 and chr20, against a rule that was fitted on the other cells' chr7."""
    fitting, rows = pd.read_json(FOLDER / "precision-cases.json"), []
    queries = [(cell, None) for cell in HIDDEN_CELLS] + [("GM12878", read_track(ATAC, all_experiments().genome))]
    for (cell, query), chrom in product(queries, ("chr9", "chr20")):
        rule = fit_rule(fitting[fitting["cell"] != cell])
        for case in precision_cases(cell, FOLDER, chrom, query):
            low, _, high = precision_range(case["inputs"], rule)
            kind = "real ATAC-seq" if query else f"{case['share']:.0%} of the DNase peaks"
            kinds = ["with --precision"] if case["asked"] else [kind]
            kinds += ["one reference, all peaks"] * (kinds == ["100% of the DNase peaks"] and case["references"] == 1)
            outcome = {"at least low": case["precision"] >= low, "within": low <= case["precision"] <= high}
            rows += [{"chrom": chrom, "query": kind, "width": high - low, **outcome} for kind in kinds]
    by_query = pd.DataFrame(rows).groupby(["chrom", "query"])
    return by_query[["at least low", "within"]].mean().assign(width=by_query["width"].median(), cases=by_query.size())


def active() -> pd.DataFrame:
    panel, cells = epitome.open_panel("encode-hg19"), DATA / "bone-marrow-scatac"
    queries = {"GM11906": DATA / "atac" / "GM11906.scATAC-pooled.narrowPeak.gz"}
    queries |= epitome.cluster_peaks(cells, cells / "labels.tsv")
    tracks = {name: read_track(peaks, panel.genome) for name, peaks in queries.items()}
    return pd.DataFrame({name: activity(track, panel, LINEAGE_FACTORS) for name, track in tracks.items()})


def wrongly_inactive() -> pd.DataFrame:
    """Each cell's own measured factors, judged with that cell hidden."""
    panel, rows = epitome.open_panel("encode-hg19"), {}
    for cell in panel.cells:
        others = panel.without([cell])
        factors = [target for target in others.targets if (cell, target) in panel.tracks and not is_histone(target)]
        answers = activity(panel.track(cell, ACCESSIBILITY), others, factors)
        wrong = [factor for factor in factors if answers[factor] == "no"]
        rows[cell] = {"factors": len(factors), "wrongly no": len(wrong), "which": ", ".join(wrong)}
    return pd.DataFrame(rows).T


def further_tracks() -> pd.DataFrame:
    """The mean auPRC of the hidden cells' other targets, without and with one further track of the cell."""
    panel, rows = epitome.open_panel("encode-hg19"), []
    for cell in HIDDEN_CELLS:
        predictor = hidden_predictor(cell, FOLDER)
        alone = auprc(predictor, cell)
        for assay in (assay for assay in EXTRA_ASSAYS if assay in alone):
            given = auprc(predictor.with_query(panel_query(panel, cell, [assay])), cell).drop(assay)
            rows.append(pd.DataFrame({"track": assay, "without": alone[given.index], "with": given}))
    by_track = pd.concat(rows).groupby("track")
    return by_track.mean().assign(cases=by_track.size())


TABLES = {
    table.__name__: table
    for table in (hidden_cells, papers_cases, other_queries, ranges, active, wrongly_inactive, further_tracks)
}

if __name__ == "__main__":
    os.environ.setdefault("EPICAST_MIRROR", str(DATA))
    for name in sys.argv[2:] or TABLES:
        print(f"\n{name}\n{TABLES[name]().to_string(float_format='{:.3f}'.format, na_rep='')}", flush=True)
