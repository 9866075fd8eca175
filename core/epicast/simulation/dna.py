"""Simulated DNA for two chromosomes of the simulated peaks, with planted motifs and variants that break them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd

from epicast.genome.motifs import Motif, load_motifs
from epicast.simulation.peaks import GENOME

CHROMS = ("chr9", "chr22")
# No simulated cell has peaks of this factor, so only its motif can tell where it binds.
MOTIF_ONLY = "SPI1"
GAP = ("chr9", 1_200_000, 1_300_000)
_SHARE_PLANTED, _SHARE_OF_OPEN_SITES = 0.85, 0.3
_VARIANTS_OF_EACH_KIND, _CLOSED_FROM = 10, 3000
_LETTERS = np.frombuffer(b"ACGT", np.uint8)
_LINE = 100


def planted_word(motif: Motif, rng: np.random.Generator) -> np.ndarray:
    """Bound sites lie nearer to the consensus than the matrix alone would draw them."""
    chances = motif.frequencies**3
    return _LETTERS[[rng.choice(4, p=row / row.sum()) for row in chances]]


def write_dna_files(peaks: Path, folder: Path, seed: int = 0) -> None:
    """Write `genome.fa.gz`, `variants.vcf`, `motifs.jaspar` and the query's true `query.SPI1.bed`.

    `peaks` is the folder of `write_peak_files`. Each variant's id says what it does.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rng, library = np.random.default_rng(seed), load_motifs()
    genome = {chrom: rng.choice(_LETTERS, GENOME.sizes[chrom], p=[0.29, 0.21, 0.21, 0.29]) for chrom in CHROMS}
    open_sites = _summits(peaks, "DNase")
    sites = {
        factor: _summits(peaks, factor).sample(frac=_SHARE_PLANTED, random_state=seed) for factor in ("MAX", "CTCF")
    }
    own = open_sites.sample(frac=_SHARE_OF_OPEN_SITES, random_state=seed).sort_index()
    sites = {MOTIF_ONLY: own, **sites, "closed": _closed_sites(open_sites, rng)}
    for name, places in sites.items():
        motif = library.get(name, library["CTCF"])
        for chrom, summit in places.itertuples(index=False):
            genome[chrom][summit : summit + len(motif)] = planted_word(motif, rng)
    genome[GAP[0]][GAP[1] : GAP[2]] = ord("N")

    rows = []
    for name in ("CTCF", MOTIF_ONLY, "closed"):
        motif = library.get(name, library["CTCF"])
        key = int(motif.information.argmax())
        places = sites[name].query("chrom == 'chr22'").sample(_VARIANTS_OF_EACH_KIND, random_state=seed)
        worst = "ACGT"[motif.frequencies[key].argmin()]
        for number, (chrom, summit) in enumerate(places.itertuples(index=False), 1):
            rows.append((chrom, summit + key + 1, f"breaks_{name}_{number}", chr(genome[chrom][summit + key]), worst))
            ref = chr(genome[chrom][summit + 60])
            rows.append((chrom, summit + 61, f"beside_{name}_{number}", ref, "T" if ref == "A" else "A"))
    header = "##fileformat=VCFv4.2\n##source=simulated\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    lines = ("\t".join(map(str, [*row, ".", ".", "."])) + "\n" for row in sorted(rows))
    (folder / "variants.vcf").write_text(header + "".join(lines))
    (folder / "genome.fa.gz").write_bytes(gzip.compress(b"".join(map(_record, genome.items())), mtime=0))
    bound = own.assign(summit=own["summit"] - 100, end=own["summit"] + 100)
    bound.to_csv(folder / f"query.{MOTIF_ONLY}.bed", sep="\t", header=False, index=False)
    words = np.array([planted_word(library[MOTIF_ONLY], rng) for _ in range(100)])
    counts = (f"{chr(letter)} [ {' '.join(map(str, (words == letter).sum(axis=0)))} ]\n" for letter in _LETTERS)
    (folder / "motifs.jaspar").write_text(">SIM1 MYFACTOR\n" + "".join(counts))


def _summits(peaks: Path, assay: str) -> pd.DataFrame:
    table = pd.read_csv(peaks / f"query.{assay}.narrowPeak.gz", sep="\t", header=None)
    sites = pd.DataFrame({"chrom": table[0], "summit": table[1] + table[9]})
    is_inside = sites["summit"].between(1000, sites["chrom"].map(GENOME.sizes) - 1000)
    return sites[sites["chrom"].isin(CHROMS) & is_inside]


def _closed_sites(open_sites: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    places = rng.integers(1000, GENOME.sizes["chr22"] - 1000, 100)
    distances = np.abs(places[:, None] - open_sites.query("chrom == 'chr22'")["summit"].to_numpy()).min(axis=1)
    return pd.DataFrame({"chrom": "chr22", "summit": places[distances > _CLOSED_FROM]})


def _record(item: tuple[str, np.ndarray]) -> bytes:
    chrom, letters = item
    lines = (letters[start : start + _LINE].tobytes() for start in range(0, len(letters), _LINE))
    return b"\n".join([f">{chrom} simulated".encode(), *lines, b""])
