"""How much of the public hg38 panel's files a job on 1% of the genome downloads, from a local stand-in server.

    python benchmarks/ocelot_download.py

The stand-in's tracks are simulated. They have hg38's chromosomes and a value for every 100 bp, so each file is some
110 MB, where a real one is about 1 GB. Smaller files make the share larger, since whole blocks are read.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyBigWig

from epicast.catalogue import signal_sources, sources
from epicast.cli.main import epicast

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from loopback import serving

PANEL, STEP, TILE = "encode-signal-hg38", 100, 1 << 18
REGIONS, REGION_BASES = 62, 500_000
MARKS = ("H3K27ac", "ATAC")


def simulate(path: Path, seed: int, sizes: dict[str, int]) -> Path:
    def wave(rng: np.random.Generator) -> np.ndarray:
        return np.repeat(rng.normal(size=TILE // 8), 8)

    rng = np.random.default_rng(seed)
    tile = np.exp(0.7 * wave(np.random.default_rng(0)) + 0.5 * wave(rng) + 0.5 * rng.normal(size=TILE))
    with pyBigWig.open(str(path), "w") as file:
        file.addHeader(list(sizes.items()), maxZooms=0)
        for chrom, size in sizes.items():
            file.addEntries(chrom, 0, values=np.resize(tile.astype(np.float32), size // STEP), span=STEP, step=STEP)
    return path


def main() -> None:
    sizes = sources.known_genome("hg38").sizes
    with tempfile.TemporaryDirectory() as scratch, serving() as server:
        folder = Path(scratch)
        os.environ.update(EPICAST_CACHE=str(folder / "cache"), no_proxy="127.0.0.1")
        signal_sources.ADDRESSES[PANEL] = server.url + "/{accession}.bigWig"
        bodies = [simulate(folder / "reference.bigWig", seed, sizes).read_bytes() for seed in (1, 2, 3)]
        cells = signal_sources.choose_cells(PANEL, [])
        needed = [cell.files[mark] for mark in MARKS for cell in cells if mark in cell.files]
        server.files = {f"/{file.name}": bodies[number % len(bodies)] for number, file in enumerate(needed)}
        places = [(f"chr{1 + number % 22}", 10_000_000 * (1 + number // 22)) for number in range(REGIONS)]
        (folder / "regions.bed").write_text("".join(f"{chrom}\t{at}\t{at + REGION_BASES}\n" for chrom, at in places))
        query = simulate(folder / "mine.bigWig", 4, sizes)
        command = f"ocelot impute --panel {PANEL} --mark H3K27ac --track ATAC={query} --regions {folder}/regions.bed"
        total = sum(map(len, server.files.values()))
        for run in ("first", "second"):
            server.bytes_sent, server.requests = 0, []
            epicast([*command.split(), "--threads", "1", "-o", str(folder / run)], standalone_mode=False)
            share = f"{server.bytes_sent / total:.2%} of {len(needed)} files ({total / 1e9:.2f} GB)"
            print(f"The {run} run read {share} in {len(server.requests):,} requests.")


if __name__ == "__main__":
    main()
