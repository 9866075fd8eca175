"""Draw docs/images/prediction.png: a cell that the model never saw, beside its measured peaks."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from epicast import epitome
from epicast.epitome.panel.peaks import BIN_SIZE
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.epitome.predictor import create_predictor
from epicast.epitome.query import panel_query

CELL, TARGETS = "GM12878", ["CTCF", "MAX", "H3K27ac"]
# PAX5, a gene of B cells, on a test chromosome.
CHROM, START, END = "chr9", 36_830_000, 37_130_000
PICTURE = Path(__file__).resolve().parent.parent / "docs" / "images" / "prediction.png"


def main() -> None:
    panel = epitome.open_panel("encode-hg19")
    model = epitome.train(panel, TARGETS, exclude_cells=[CELL])
    predictor = create_predictor(panel, model).with_query(panel_query(panel, CELL))
    probabilities, measured = predictor.probabilities(CHROM), panel.read(CHROM)
    bins = np.arange(START // BIN_SIZE, END // BIN_SIZE + 1)

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    rows = figure.subplots(1 + len(TARGETS), sharex=True, height_ratios=[1, *[4] * len(TARGETS)])
    for axes, assay in zip(rows, [ACCESSIBILITY, *TARGETS], strict=True):
        peaks = measured.of(assay)[CELL]
        spans = np.column_stack([peaks["start"], peaks["end"] - peaks["start"]]) / 1e6
        if assay == ACCESSIBILITY:
            axes.broken_barh(spans, (0, 1), color="#1f6f9f", linewidth=0.4)
        else:
            values = probabilities[assay].per_bin(measured.bins)[bins[:-1]]
            axes.stairs(values, bins * BIN_SIZE / 1e6, fill=True, color="#c2452d", linewidth=0.5, label="predicted")
            axes.broken_barh(spans, (-0.25, 0.17), color="#1c2733", linewidth=0.4, label="measured, and hidden")
        axes.set_yticks([] if assay == ACCESSIBILITY else [0, 1])
        axes.set_ylabel("Input: DNase" if assay == ACCESSIBILITY else assay, rotation=0, ha="right", va="center")
        axes.spines[["top", "right"]].set_visible(False)
    rows[-1].set(xlim=(START / 1e6, END / 1e6), xlabel=f"{CELL}, {CHROM} (Mb, hg19)")
    figure.legend(*rows[-1].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
    figure.savefig(PICTURE, dpi=110)


if __name__ == "__main__":
    main()
