"""The speed table of docs/benchmarks-dna.md, on a simulated genome with hg19's lengths and the public panel.

    python benchmarks/dna_speed.py FOLDER [PART...]

FOLDER gets the genome as 2bit and as FASTA, 4 GB in all. Times are CPU seconds with one thread.
"""

import os
import struct
import subprocess
import sys
import time
from pathlib import Path

import lightmotif
import numpy as np
import pandas as pd

from epicast import epitome
from epicast.genome.dna import Dna, pack
from epicast.genome.dna.packing import BASES_OF_BYTE
from epicast.genome.motifs import find_matches, load_motifs
from epicast.genome.motifs.motif import BITS_PER_UNIT

DATA = Path(os.environ.get("EPICAST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
PEAKS = DATA / "other-queries" / "GM12878-DS10671.hotspot.twopass.fdr0.05.merge.bed.gz"
FOLDER, GENOME = Path(sys.argv[1]), epitome.open_panel("encode-hg19").genome
LETTERS_OF_BYTE = np.frombuffer(b"TCAG", np.uint8)[BASES_OF_BYTE].copy().view("u4").ravel()
LINE, VARIANTS, SCANNED = 60, 100_000, 50_000_000


def simulate() -> None:
    """Bases of equal frequency, and variants of which half lie in the query's peaks."""
    rng, rows = np.random.default_rng(0), []
    peaks = pd.read_csv(PEAKS, sep="\t", header=None).sample(VARIANTS // 2, random_state=0)
    with (FOLDER / "genome.2bit").open("wb") as two_bit, (FOLDER / "genome.fa").open("wb") as fasta:
        two_bit.write(struct.pack("<4I", 0x1A412743, 0, len(GENOME.sizes), 0))
        offset, index = 16 + sum(5 + len(chrom) for chrom in GENOME.names), []
        for chrom, size in GENOME.sizes.items():
            two_bit.write(bytes([len(chrom)]) + chrom.encode() + struct.pack("<I", offset))
            offset += 16 + -(-size // 4)
        for chrom, size in GENOME.sizes.items():
            packed = np.frombuffer(rng.bytes(-(-size // 4)), np.uint8)
            two_bit.write(struct.pack("<4I", size, 0, 0, 0) + packed.tobytes())
            letters, whole = LETTERS_OF_BYTE[packed].view(np.uint8)[:size], size - size % LINE
            fasta.write(f">{chrom}\n".encode())
            index.append(f"{chrom}\t{size}\t{fasta.tell()}\t{LINE}\t{LINE + 1}\n")
            fasta.write(np.pad(letters[:whole].reshape(-1, LINE), [(0, 0), (0, 1)], constant_values=ord("\n")).data)
            fasta.write(letters[whole:].tobytes() + b"\n")
            own = peaks[peaks[0] == chrom]
            anywhere = rng.integers(0, size, round(VARIANTS / 2 * size / sum(GENOME.sizes.values())))
            for place in np.sort(np.r_[rng.integers(own[1], own[2]), anywhere]):
                ref = chr(letters[place])
                rows.append(f"{chrom}\t{place + 1}\t.\t{ref}\t{'ACGT'.replace(ref, '')[rng.integers(3)]}\t.\t.\t.\n")
    (FOLDER / "genome.fa.fai").write_text("".join(index))
    (FOLDER / "unindexed.fa").symlink_to("genome.fa")
    (FOLDER / "variants.vcf").write_text("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n" + "".join(rows))


def run(job: str, *arguments: object) -> float:
    options = [PEAKS, "--panel", "encode-hg19", "--threads", 1, "-o", FOLDER / "out"]
    process = subprocess.Popen(["epicast", "epitome", *map(str, [*arguments, *options])], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert not status, f"{job} failed"
    print(f"{job}: {usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB", flush=True)
    return usage.ru_utime + usage.ru_stime


def predict() -> None:
    run("compiling, once", "predict", "--target", "CTCF", "--chrom", "chr22", "--fasta", FOLDER / "genome.2bit")
    for target, genomes in {"CTCF": ["genome.2bit", "genome.fa", "unindexed.fa"], "MAX": ["genome.2bit"]}.items():
        before = run(f"{target} without DNA", "predict", "--target", target)
        for genome in genomes:
            after = run(f"{target} with {genome}", "predict", "--target", target, "--fasta", FOLDER / genome)
            print(f"  {after / before:.2f} times as long")
    run("HNF1A, by its motif alone", "predict", "--target", "HNF1A", "--fasta", FOLDER / "genome.2bit")


def variants() -> None:
    run("variants against all motifs", "variants", FOLDER / "variants.vcf", "--fasta", FOLDER / "genome.2bit")


def scan() -> None:
    """Both strands for matches that score 5, from letters in memory. lightmotif's scanner prefilters with AVX2."""
    letters = Dna(FOLDER / "genome.fa", GENOME, ["chr1"]).letters("chr1", 0, SCANNED)
    text, clock = letters.tobytes().decode(), time.process_time
    find_matches(pack(letters[:99]), load_motifs()["CTCF"], np.array([0]), np.array([99]))
    times = [clock()]
    packed = pack(letters)
    times.append(clock())
    striped = lightmotif.stripe(text)
    times.append(clock())
    print("encoding: ours {:.2f}, lightmotif {:.2f} ns a base".format(*np.diff(times) * 1e9 / SCANNED))
    for factor in ("SPI1", "CTCF", "REST"):
        motif = load_motifs()[factor]
        least = motif.weights.max(axis=1).sum() - np.count_nonzero(motif.score_by_loss >= 5) + 0.5
        strands = (motif.weights, motif.weights[::-1, ::-1])
        matrices = [dict(zip("ACGT", (own.T * BITS_PER_UNIT).tolist(), strict=True)) for own in strands]
        times = [clock()]
        ours = len(find_matches(packed, motif, np.array([0]), np.array([SCANNED]), 5).score)
        times.append(clock())
        scans = (
            lightmotif.scan(lightmotif.ScoringMatrix(own), striped, threshold=least * BITS_PER_UNIT) for own in matrices
        )
        theirs = sum(len(list(hits)) for hits in scans)
        times.append(clock())
        speeds = "ours {:.2f}, lightmotif {:.2f} ns a base".format(*np.diff(times) * 1e9 / SCANNED)
        print(f"{factor}: {speeds}; {ours} and {theirs} matches")


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    if not (FOLDER / "variants.vcf").exists():
        simulate()
    for part in sys.argv[2:] or ["scan", "predict", "variants"]:
        {"scan": scan, "predict": predict, "variants": variants}[part]()
