"""ATAC-seq fragments simulated from peaks, and the files in which labs hold them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd

from epicast.genome.bigwig_writer import bigwig_writer
from epicast.genome.chromosomes import Genome
from epicast.genome.intervals import Intervals, read_intervals
from epicast.simulation.peaks import GENOME

READ_LENGTH = 36
# ENCODE asks for a share of reads in peaks above 0.3, and accepts 0.2.
_SHARE_IN_PEAKS = 0.25
# The share of the fragments, and their median length, without a nucleosome and around one and two.
_LENGTH_SHARES, _LENGTHS = (0.55, 0.3, 0.15), (70, 200, 390)
# The background varies between stretches of this length, as it does with GC content and mappability.
_BACKGROUND_STRETCH, _BACKGROUND_EVENNESS = 2000, 8
_COVERAGE_BIN = 10
_PAIRED_FLAGS = (99, 147)


def simulate_fragments(peaks: Intervals, genome: Genome, count: int, seed: int = 0) -> pd.DataFrame:
    """Sorted `chrom`, `start` and `end`. A peak's share of them follows its strength."""
    rng, sites = np.random.default_rng(seed), read_intervals(peaks)
    sites = sites[sites["chrom"].isin(genome.names)]
    weights = sites["strength"].fillna(1)
    chosen = sites.sample(round(_SHARE_IN_PEAKS * count), replace=True, weights=weights, random_state=rng)
    in_peaks = pd.DataFrame(
        {"chrom": chosen["chrom"], "cut": rng.normal(chosen["summit"], (chosen["end"] - chosen["start"]) / 3)}
    )
    stretches = pd.concat(
        pd.DataFrame({"chrom": chrom, "cut": np.arange(0, size, _BACKGROUND_STRETCH)})
        for chrom, size in genome.sizes.items()
    )
    unevenness = rng.gamma(_BACKGROUND_EVENNESS, size=len(stretches))
    stray = stretches.sample(count - len(chosen), replace=True, weights=unevenness, random_state=rng)
    stray["cut"] += rng.integers(_BACKGROUND_STRETCH, size=len(stray))

    cuts = pd.concat([in_peaks, stray], ignore_index=True)
    lengths = rng.choice(_LENGTHS, count, p=_LENGTH_SHARES) * rng.lognormal(0, 0.15, count)
    lengths = np.maximum(lengths, READ_LENGTH).astype(int)
    start = cuts["cut"].astype(int) - lengths * rng.integers(2, size=count)
    fragments = pd.DataFrame({"chrom": cuts["chrom"], "start": start, "end": start + lengths})
    fits = (fragments["start"] > READ_LENGTH) & (fragments["end"] + READ_LENGTH < fragments["chrom"].map(genome.sizes))
    return fragments[fits].sort_values(["chrom", "start", "end"], ignore_index=True)


def write_bam(fragments: pd.DataFrame, genome: Genome, path: Path) -> None:
    """A pair of reads for each fragment, without their bases."""
    import pysam

    header = pysam.AlignmentHeader.from_references(genome.names, list(genome.sizes.values()))
    with pysam.AlignmentFile(str(path), "wb", header=header) as file:
        for number, (chrom, start, end) in enumerate(fragments[["chrom", "start", "end"]].to_numpy().tolist()):
            # Reads reach past the middles of the two cuts, and SAM counts from 1.
            left, right, length = start - 4 + 1, end + 4 - READ_LENGTH + 1, end - start + 8
            for flag, own, mate, signed in zip(
                _PAIRED_FLAGS, (left, right), (right, left), (length, -length), strict=True
            ):
                line = f"{number}\t{flag}\t{chrom}\t{own}\t60\t{READ_LENGTH}M\t=\t{mate}\t{signed}\t*\t*"
                file.write(pysam.AlignedSegment.fromstring(line, header))


def barcode(number: int) -> str:
    return np.base_repr(number, 4).zfill(16).translate(str.maketrans("0123", "ACGT")) + "-1"


def write_fragments(fragments: pd.DataFrame, path: Path) -> None:
    """As 10x Genomics writes them. Without a column `barcode`, all are of one cell."""
    rows = fragments.assign(barcode=fragments.get("barcode", barcode(0)), copies=1)
    text = "# simulated\n" + rows.to_csv(sep="\t", header=False, index=False)
    path.write_bytes(gzip.compress(text.encode(), 6, mtime=0))


def write_coverage(fragments: pd.DataFrame, genome: Genome, path: Path, bin_size: int = _COVERAGE_BIN) -> None:
    """A bigWig of the fragments over each bin, per million, as bamCoverage writes it."""
    with bigwig_writer(path, genome) as writer:
        for chrom, size in genome.sizes.items():
            own, edges = fragments[fragments["chrom"] == chrom], np.arange(0, size, bin_size)
            begun = np.searchsorted(np.sort(own["start"]), edges + bin_size)
            ended = np.searchsorted(np.sort(own["end"]), edges, "right")
            writer.add_intervals(chrom, edges, edges + bin_size, (begun - ended) * 1e6 / len(fragments))


def write_read_files(peaks: Path, folder: Path, seed: int = 0) -> None:
    """Write the query's chr9 as a BAM and a bigWig, and two clusters' fragments, from `write_peak_files`' folder."""
    folder.mkdir(parents=True, exist_ok=True)
    genome, cells_per_cluster = Genome({"chr9": GENOME.sizes["chr9"]}), 10
    clusters = {
        cluster: simulate_fragments(peaks / f"{cell}.DNase.narrowPeak.gz", genome, 12_000, seed + number)
        for number, (cluster, cell) in enumerate({"blood": "query", "liver": "liver1"}.items())
    }
    write_bam(clusters["blood"], genome, folder / "query.bam")
    write_coverage(clusters["blood"], genome, folder / "query.bigWig", 50)
    labels = pd.Series(np.repeat(list(clusters), cells_per_cluster), name="cluster").rename(barcode)
    labelled = (
        own.assign(barcode=np.resize(labels.index[labels == cluster], len(own))) for cluster, own in clusters.items()
    )
    write_fragments(pd.concat(labelled).sort_values(["chrom", "start"], kind="stable"), folder / "fragments.tsv.gz")
    labels.rename_axis("barcode").to_csv(folder / "clusters.csv")
