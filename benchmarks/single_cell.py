"""auPRC of cluster predictions against that of the bulk peaks which the cells were simulated from.

Usage: python benchmarks/single_cell.py [CHROM]. EPICAST_DATA names the folder of the real data.
"""

import logging
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from epicast import epitome
from epicast.epitome.evaluation import bin_scores
from epicast.epitome.metrics import auprc
from epicast.epitome.predictor import create_predictor
from epicast.io.sheets import read_sheet
from epicast.simulation.single_cell import simulate_cells

DATA = Path(os.environ.get("EPICAST_DATA", Path(__file__).parents[2] / "shared" / "data"))
CASES = {"GM12878": ["MAX", "REST", "H3K27ac"], "K562": ["CTCF", "CEBPB", "H3K4me3"]}
CELLS_PER_CLUSTER = 300
READS_PER_CELL = {"deep": 10_000, "shallow": 1000}


def simulated_queries():
    """By cell: its bulk peaks, and its cluster's when it is the deep one of the two and when it is the shallow one."""
    bulk = {row.cell: row.file for row in read_sheet(DATA / "peaks.tsv") if row.assay == "DNase" and row.cell in CASES}
    queries = {cell: {"bulk": file} for cell, file in bulk.items()}
    for depths in (("deep", "shallow"), ("shallow", "deep")):
        depth_of = dict(zip(bulk, depths, strict=True))
        cells = simulate_cells(bulk, {cell: READS_PER_CELL[depth_of[cell]] for cell in bulk}, CELLS_PER_CLUSTER)
        with tempfile.TemporaryDirectory() as folder:
            cells.write_10x(Path(folder))
            for cell, peaks in epitome.cluster_peaks(folder, cells.labels).items():
                queries[cell][depth_of[cell]] = peaks
    return queries


def main(chrom="chr7"):
    logging.basicConfig(level=logging.ERROR)
    os.environ.setdefault("EPICAST_MIRROR", str(DATA / "peaks"))
    panel, rows = epitome.open_panel("encode-hg19"), {}
    for cell, queries in simulated_queries().items():
        predictor = create_predictor(panel, epitome.train(panel, CASES[cell], exclude_cells=[cell]))
        for name, peaks in queries.items():
            for target, table in bin_scores(predictor.with_files(peaks), panel, cell, [chrom]).items():
                row = rows.setdefault((cell, target), {})
                row[name] = auprc(table["observed"].to_numpy(), table["default"].to_numpy(), table["bins"].to_numpy())
                row[f"{name}_mean"] = np.average(table["default"], weights=table["bins"])
    table = pd.DataFrame(rows).T
    table["shallow/deep probability"] = table["shallow_mean"] / table["deep_mean"]
    table.loc[("mean", ""), :] = table.mean()
    for depth in READS_PER_CELL:
        table[f"{depth}/bulk"] = table[depth] / table["bulk"]
    columns = ["bulk", "deep", "shallow", "deep/bulk", "shallow/bulk", "shallow/deep probability"]
    print(table[columns].to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
