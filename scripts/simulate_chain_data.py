"""Write the simulated inputs of `epicast chain` in test-data/chain, for the regions and query of test-data/peaks.

Motifs are planted in random DNA, mostly where the query has a peak. The alternative DNA differs in each region's
central base. The toy model in test-data/chain/Motifs predicts from both, through Kipoi.
"""

import gzip
import runpy
import shutil
import tempfile
from pathlib import Path

import kipoi
import numpy as np

from epicast import epitome
from epicast.chain.combining import peak_labels
from epicast.genome.intervals import read_intervals
from epicast.io.outputs import write_table
from epicast.simulation.peaks import GENOME

PEAKS, CHAIN = (Path(__file__).resolve().parent.parent / "test-data" / name for name in ("peaks", "chain"))
CHROM = "chr9"


def simulate_dna() -> dict[str, np.ndarray]:
    toy, rng = runpy.run_path(str(CHAIN / "Motifs" / "motif_model.py")), np.random.default_rng(0)
    regions = read_intervals(CHAIN / "intervals.bed")
    centres = ((regions["start"] + regions["end"]) // 2).to_numpy()
    ref = np.full(GENOME.sizes[CHROM], b"N")
    for centre in centres:
        ref[centre - 150 : centre + 150] = rng.choice([b"A", b"C", b"G", b"T"], 300)
    for shift, (factor, motif) in zip((-7, 40), toy["MOTIFS"].items(), strict=True):
        bound = peak_labels(regions, read_intervals(PEAKS / f"query.{factor.upper()}.narrowPeak.gz"))
        for first in centres[rng.random(len(centres)) < np.where(bound, 0.9, 0.15)] + shift:
            ref[first : first + len(motif)] = list(motif)
    alt = ref.copy()
    alt[centres] = np.where(ref[centres] == b"A", b"C", b"A")
    return {"ref": ref, "alt": alt}


if __name__ == "__main__":
    shutil.copyfile(PEAKS / "regions.bed", CHAIN / "intervals.bed")
    pipeline = kipoi.get_model(str(CHAIN / "Motifs"), source="dir").pipeline
    for allele, dna in simulate_dna().items():
        fasta = CHAIN / f"{allele}.fa.gz"
        fasta.write_bytes(gzip.compress(f">{CHROM}\n".encode() + dna.tobytes() + b"\n", mtime=0))
        arguments = {"intervals_file": CHAIN / "intervals.bed", "fasta_file": fasta}
        pipeline.predict_to_file(str(CHAIN / f"{allele}.tsv"), arguments, keep_metadata=True)
    with tempfile.TemporaryDirectory() as scratch:
        panel = epitome.build_panel(PEAKS / "sheet.tsv", GENOME, Path(scratch, "panel.h5"))
        prediction = epitome.predict(PEAKS / "query.DNase.narrowPeak.gz", panel, regions=CHAIN / "intervals.bed")
    write_table(prediction.scores, CHAIN / "scores.tsv")
