"""auPRC from a BAM, fragments and a bigWig, against that from the real peaks which they were simulated from.

Usage: python benchmarks/reads.py CELL MODEL PEAKS [CHROM [MILLIONS]]. MODEL was trained without CELL, PEAKS are the
cell's DNase peaks, and MILLIONS is the number of fragments that the whole genome would have.
"""

import logging
import sys
import tempfile
from pathlib import Path

import pandas as pd

from epicast import epitome
from epicast.epitome.evaluation import bin_scores, metrics_table
from epicast.epitome.predictor import create_predictor
from epicast.genome.chromosomes import Genome
from epicast.peak_calling import peaks_from
from epicast.simulation import reads

TARGETS = ["CTCF", "RAD21", "MAX", "REST", "CEBPB", "POLR2A", "H3K27ac", "H3K4me3"]


def simulated_files(peaks, genome, fragment_count, folder):
    fragments = reads.simulate_fragments(peaks, genome, fragment_count)
    files = {kind: folder / kind for kind in ("BAM", "fragments", "bigWig")}
    reads.write_bam(fragments, genome, files["BAM"])
    reads.write_fragments(fragments, files["fragments"])
    reads.write_coverage(fragments, genome, files["bigWig"])
    return files


def main(cell, model, peaks, chrom="chr9", millions="25"):
    logging.basicConfig(level=logging.ERROR)
    panel = epitome.open_panel("encode-hg19")
    sizes = panel.genome.sizes
    fragment_count = round(float(millions) * 1e6 * sizes[chrom] / sum(sizes.values()))
    with tempfile.TemporaryDirectory() as folder:
        files = simulated_files(peaks, Genome({chrom: sizes[chrom]}), fragment_count, Path(folder))
        queries = {"real peaks": peaks} | {kind: peaks_from(file) for kind, file in files.items()}
    targets = [target for target in TARGETS if cell in panel.measured_in(target, chrom)]
    predictor, columns = create_predictor(panel, model, targets, [cell]), {}
    for kind, query in queries.items():
        ready = predictor.with_files(query)
        metrics = metrics_table(bin_scores(ready, panel, cell, [chrom]), cell)
        columns[kind] = metrics[metrics["method"] == "default"].set_index("target")["auprc"]
        print(f"{kind}: {len(ready.query['accessibility'].peaks[chrom]):,} peaks on {chrom}")
    table = pd.DataFrame(columns)
    table.loc["mean"] = table.mean()
    table.loc["share kept"] = table.loc["mean"] / table.loc["mean", "real peaks"]
    print(table.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
