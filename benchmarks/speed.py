"""The speed tables of docs/benchmarks.md: each job from start to finish, beside the originals and the floor.

Run it on an idle machine, in the environment of `bootstrap.py test`. EPICAST_DATA names the folder of real data.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import epitome_speed
import ocelot_speed
import pandas as pd
from timing import HERE, Galaxy, best_of_three, galaxy, kipoi, measure, python, record, rows, warm_up

from epicast import epitome
from epicast.genome.chromosomes import Genome
from epicast.simulation import reads

DATA = Path(os.environ.get("EPICAST_DATA", HERE.parents[1] / "shared" / "data")).resolve()
SIMULATED = HERE.parent / "test-data"
# A query that no design was chosen on.
QUERY = DATA / "other-queries" / "GM12878-DS10671.hotspot.twopass.fdr0.05.merge.bed.gz"
ATAC, MARROW = DATA / "atac" / "GM11906.scATAC-pooled.narrowPeak.gz", DATA / "bone-marrow-scatac"
GENOME, VARIANTS = DATA / "hg19" / "chr20-chr22.2bit", DATA / "ctcf-variants" / "variants.vcf"
FLANKS, FRAGMENTS = VARIANTS.with_name("flanks.fa"), 1_000_000
PEAK_PANEL = "epicast install encode-hg19 -o peaks.h5"
PLAIN_PATH_BINS, TURNS = 40_000, 5


def time_epitome(options: argparse.Namespace) -> None:
    measure("epicast --help", "epicast --help")
    warm_up(PEAK_PANEL)
    panel, training, one = epitome.open_panel("peaks.h5"), None, None
    if options.original:
        theirs = epitome_speed.time_original(options.original, panel, Path("original"))
        training = theirs["training_seconds"]
        one = epitome_speed.bins_the_original_scores(panel, "CTCF") / theirs["bins_per_second"]
        print(f"The original: {theirs}; {one:.0f} s for CTCF.", flush=True)

    predict = f"epicast epitome predict {QUERY} --panel peaks.h5"
    warm_up(f"{predict} --target CTCF -o first")
    epitome_speed.save_entries(Path("first/CTCF.bigWig"), Path("entries.npz"))
    floor_call = f"read_and_write('{QUERY}', 'peaks.h5', 'entries.npz', 'floor.bw')"
    floor = best_of_three("Epitome's floor", python(f"from epitome_speed import *; {floor_call}"))
    for method in ("default", "paper"):
        train = f"epicast epitome train --panel peaks.h5 --target CTCF --exclude-cell K562 --method {method}"
        measure(f"Epitome train, {method}", f"{train} -o {method}.h5", training)
    best_of_three("Epitome genome, one target", f"{predict} --target CTCF -o one", one, floor)
    call = f"epitome.predict('{QUERY}', 'peaks.h5', targets=['CTCF'], output='api')"
    best_of_three("Epitome genome, one target, Python", python(f"from epicast import epitome; {call}"), one, floor)
    measure("Epitome genome, one target, paper", f"{predict} --model paper.h5 -o paper", one)
    measure("Kipoi's own start", "kipoi --help")
    for count in (1000, 200_000):
        regions = epitome_speed.write_regions(panel.genome, count, Path(f"{count}.bed").resolve())
        job, call = f"Epitome {count:,} regions", f"predict('{QUERY}', 'peaks.h5', None, ['CTCF'], regions='{regions}')"
        measure(job, f"{predict} --target CTCF --regions {regions} -o regions")
        measure(f"{job}, Python", python(f"from epicast import epitome; epitome.{call}"))
        measure(f"{job}, Kipoi", kipoi("Epitome/CTCF", intervals_file=regions, peaks_file=QUERY, panel=panel.path))
    loader = {"intervals_file": Path("1000.bed").resolve(), "peaks_file": QUERY, "panel": panel.path}
    measure("Epitome 1,000 regions, all targets", f"{predict} --regions 1000.bed -o regions")
    measure("Epitome 1,000 regions, all targets, Kipoi", kipoi("Epitome/all", **loader))
    warm_up(kipoi("Epitome/CTCF", **loader, fasta_file=GENOME))
    measure("Epitome 1,000 regions with DNA, Kipoi", kipoi("Epitome/CTCF", **loader, fasta_file=GENOME))
    warm_up(f"epicast epitome variants {VARIANTS} {QUERY} --fasta {FLANKS} --panel peaks.h5 --target CTCF -o warm")
    for job, (arguments, call) in _questions().items():
        command = f"epicast epitome {arguments} --panel peaks.h5 -o"
        measure(job, f"{command} '{job}'")
        measure(f"{job}, Python", python(f"from epicast import epitome; epitome.{call}, output='{job} API')"))
    if options.galaxy:
        with galaxy(options.galaxy) as server:
            _time_epitome_in_galaxy(server, one)


def _questions() -> dict[str, tuple[str, str]]:
    """By job, the command's arguments, and the Python call without its end."""
    Path("two.csv").write_text(f"cell,file\nDNase,{QUERY}\nATAC,{ATAC}\n")
    genome = Genome({"chr9": epitome.open_panel("peaks.h5").genome.sizes["chr9"]})
    reads.write_bam(reads.simulate_fragments(QUERY, genome, FRAGMENTS), genome, Path("reads.bam"))
    ctcf = "'peaks.h5', None, ['CTCF']"
    return {
        "DNA": (f"predict {QUERY} --target CTCF --fasta {GENOME}", f"predict('{QUERY}', {ctcf}, fasta='{GENOME}'"),
        "BAM": ("predict reads.bam --target CTCF", f"predict('reads.bam', {ctcf}"),
        "variants": (
            f"variants {VARIANTS} {QUERY} --fasta {FLANKS}",
            f"rank_variants('{VARIANTS}', '{QUERY}', 'peaks.h5', '{FLANKS}'",
        ),
        "compare": ("compare two.csv", "compare_samples('two.csv', 'peaks.h5'"),
        "markers": (
            f"clusters {MARROW} --clusters {MARROW}/labels.tsv --markers-only",
            f"predict_clusters('{MARROW}', '{MARROW}/labels.tsv', 'peaks.h5', markers_only=True",
        ),
    }


def _time_epitome_in_galaxy(server: Galaxy, original: float | None) -> None:
    panel, peaks = {"panel|dataset": server.upload(Path("peaks.h5"), "h5")}, server.upload(QUERY, "bed")
    ctcf, tool = panel | {"peaks": peaks, "target": "CTCF"}, "epicast_epitome_predict"
    server.measure("Epitome genome, one target, Galaxy", tool, ctcf, original)
    server.measure("Epitome 1,000 regions, Galaxy", tool, ctcf | {"regions": server.upload(Path("1000.bed"), "bed")})
    server.measure("BAM, Galaxy", tool, ctcf | {"peaks": server.upload(Path("reads.bam"), "bam")})
    own_genome = {"fasta|source": "history", "fasta|dataset": server.upload(GENOME, "twobit")}
    server.measure("DNA, Galaxy", tool, ctcf | own_genome)
    variants = {"vcf": server.upload(VARIANTS, "vcf"), "peaks": peaks, "fasta|dataset": server.upload(FLANKS, "fasta")}
    server.measure("variants, Galaxy", "epicast_epitome_variants", panel | own_genome | variants)
    samples = server.collect({"DNase": peaks, "ATAC": server.upload(ATAC, "bed")})
    server.measure("compare, Galaxy", "epicast_epitome_compare", panel | {"samples": samples})
    cells = {
        "matrix": server.upload(MARROW / "matrix.mtx.gz", "mtx"),
        "features": server.upload(MARROW / "peaks.bed", "bed"),
        "barcodes": server.upload(MARROW / "barcodes.tsv", "txt"),
        "clusters|source": "history",
        "clusters|dataset": server.upload(MARROW / "labels.tsv", "tabular"),
        "markers_only": True,
    }
    server.measure("markers, Galaxy", "epicast_epitome_clusters", panel | cells)


def time_beside_release(options: argparse.Namespace) -> None:
    """The public panel, one target and a full job, in this checkout and in that of an earlier release."""
    if not options.release:
        return
    programs = {}
    for version, checkout in {"release": options.release, "now": HERE.parent}.items():
        settings = f"PYTHONPATH={checkout}/core EPICAST_CACHE={Path(version).resolve()}"
        programs[version] = f"env {settings} {sys.executable} -c 'from epicast.cli.main import main; main()'"
        measure(f"Public panel, {version}", f"{programs[version]} install encode-hg19")
    predict = {
        version: f"{program} epitome predict {QUERY} --panel encode-hg19" for version, program in programs.items()
    }
    for version, command in predict.items():
        measure(f"First prediction, {version}", f"{command} --target CTCF -o first-{version}")
    # Taking turns lets both versions meet the same load on the machine.
    one, each = dict.fromkeys(predict, float("inf")), {}
    for version in [*predict] * TURNS:
        seconds = measure(f"One target, {version}", f"{predict[version]} --target CTCF -o one-{version}")
        one[version] = min(one[version], seconds)
    record("One target, the best of each", one["now"], None, one["release"], None)
    for version, command in predict.items():
        seconds = measure(f"Full job, {version}", f"{command} -o all-{version}")
        targets = len(list(Path(f"all-{version}").glob("*.bigWig")))
        each[version] = record(
            f"Each of {targets} targets, {version}", seconds / targets, None, each.get("release"), None
        )


def time_growth(options: argparse.Namespace) -> None:
    for chromosomes, cells in ((100, 5), (10, 50), (10, 5)):
        panel, query = epitome_speed.simulate_panel(Path(f"simulated-{chromosomes}-{cells}"), chromosomes, cells)
        command = f"epicast epitome predict {query} --panel {panel} --no-report -o grown"
        warm_up(f"{command} --chrom chr1")
        measure(f"Epitome simulated {30 * chromosomes:,} Mb, {cells} references", command)
    for samples in (2, 20):
        Path("samples.csv").write_text("cell,file\n" + "".join(f"s{number},{query}\n" for number in range(samples)))
        command = f"epicast epitome complete samples.csv --panel {panel} -o s{samples}"
        measure(f"Epitome complete, {samples} samples", command)
    for references in (4, 40):
        sheet = ocelot_speed.simulate_genome(Path(f"cells-{references}"), 50_000_000, references + 1, files=5)
        warm_up(f"epicast ocelot panel {sheet} --no-assembly-check -o cells.h5")
        command = f"epicast ocelot impute --panel cells.h5 --mark {ocelot_speed.MARK} --cell {ocelot_speed.CELL}"
        measure(f"Ocelot 50 Mb, {references} references", f"{command} -o grown")


def time_ocelot(options: argparse.Namespace) -> None:
    mark, cell = ocelot_speed.MARK, ocelot_speed.CELL
    small = ocelot_speed.simulate_genome(Path("small"), options.bases // 10, files=5)
    warm_up(f"epicast ocelot panel {small} --no-assembly-check -o small.h5")
    plain, started = ocelot_speed.PlainPath(small, Path("small.h5")), time.perf_counter()
    plain.impute("chr1", 1000, PLAIN_PATH_BINS)
    plain_seconds = (time.perf_counter() - started) / PLAIN_PATH_BINS * options.bases / 25
    print(f"The plain path: {options.bases / 25 / plain_seconds:.0f} bins a second.", flush=True)

    size, impute = f"{options.bases // 10**7} Mb", f"epicast ocelot impute --mark {mark} -o imputed --panel"
    train = f"epicast ocelot train --panel small.h5 --mark {mark} --exclude-cell {cell}"
    measure("Ocelot train", f"{train} -o default.h5")
    measure("Ocelot train, paper's trees", f"{train} --method paper --weights 4:0:1 -o trees.h5")
    warm_up(f"{impute} small.h5 --cell {cell} --model trees.h5")
    measure(f"Ocelot {size}, paper's trees", f"{impute} small.h5 --cell {cell} --model trees.h5", plain_seconds / 10)
    measure(f"Ocelot {size}", f"{impute} small.h5 --cell {cell}", plain_seconds / 10)
    regions = Path("loci.bed").resolve()
    regions.write_text("".join(f"chr1\t{start}\t{start + 1000}\n" for start in range(0, 10**7, 10**4)))
    measure("Ocelot 1,000 regions", f"{impute} small.h5 --cell {cell} --regions {regions}")
    loader = {"intervals_file": regions, "cell": cell, "panel": Path("small.h5").resolve()}
    measure("Ocelot 1,000 regions, Kipoi", kipoi(f"Ocelot/{mark}", **loader))
    if options.galaxy:
        with galaxy(options.galaxy) as server:
            inputs = {"panel|dataset": server.upload(Path("small.h5"), "h5"), "mark": mark, "advanced|cell": cell}
            server.measure(f"Ocelot {size}, Galaxy", "epicast_ocelot_impute", inputs, plain_seconds / 10)

    large, size = ocelot_speed.simulate_genome(Path("large"), options.bases, files=5), f"{options.bases // 10**6:,} Mb"
    reading = measure("Reading 24 bigWigs", python(f"from ocelot_speed import *; read_bigwigs('{large}')"))
    measure(f"Ocelot panel, {size}", f"epicast ocelot panel {large} --no-assembly-check -o large.h5", floor=reading)
    floor = measure("Ocelot's floor", python("from ocelot_speed import *; read_and_write('large.h5', 'floor.bw')"))
    measure(f"Ocelot {size}", f"{impute} large.h5 --cell {cell}", plain_seconds, floor)
    call = f"from epicast import ocelot; ocelot.impute('large.h5', '{mark}', 'api', '{cell}')"
    measure(f"Ocelot {size}, Python", python(call), plain_seconds, floor)
    others = (other for other in ocelot_speed.MARKS if other != mark)
    tracks = " ".join(f"--track {other}=large/{cell}.{other}.bigWig" for other in others)
    measure(f"Ocelot {size}, query in bigWigs", f"{impute} large.h5 {tracks} --exclude-cell {cell}", plain_seconds)


def time_others(options: argparse.Namespace) -> None:
    """Every other command, once, on the real panels where there are real data for it."""
    warm_up(PEAK_PANEL)
    epitome_speed.write_regions(epitome.open_panel("peaks.h5").genome, 1000, Path("1000.bed"))
    peaks, signal = "--panel peaks.h5 --target CTCF", "--panel signal.h5 --mark H3K4me1 --cell E003"
    chain, cells = SIMULATED / "chain", SIMULATED / "single-cell"
    warm_up(f"epicast epitome panel {SIMULATED}/peaks/sheet.tsv --genome {SIMULATED}/peaks/genome.sizes -o toy.h5")
    commands = (
        "demo",
        f"epitome evaluate {peaks} --cell K562",
        "epitome reach --panel peaks.h5",
        f"epitome references {peaks} --cell K562",
        f"epitome width {peaks} --cell K562",
        f"epitome shapley {peaks} --cell K562 --assay H3K27ac",
        f"epitome explain {QUERY} {peaks} --regions 1000.bed",
        f"epitome clusters {cells} --clusters {cells}/clusters.csv --panel toy.h5",
        f"chain {chain}/ref.tsv {chain}/scores.tsv --labels {chain}/labels.txt",
    )
    for number, command in enumerate(commands):
        name = " ".join(command.split()[: 2 if command.startswith("epitome") else 1])
        measure(name, f"epicast {command} -o other{number}")
    measure("ocelot panel", f"epicast ocelot panel {DATA}/signal.tsv --regions {DATA}/signal-regions.bed -o signal.h5")
    measure("ocelot impute", f"epicast ocelot impute {signal} -o real")
    tracks = f"{DATA}/signal/E003.H3K4me1.bigWig real/E003.H3K4me1.bigWig"
    measure("ocelot evaluate", f"epicast ocelot evaluate {tracks} {signal} -o scored")
    measure("ocelot explain", "epicast ocelot explain --panel signal.h5 -o explained")


PARTS = {
    "release": time_beside_release,
    "epitome": time_epitome,
    "ocelot": time_ocelot,
    "growth": time_growth,
    "others": time_others,
}


def main() -> None:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="Run only this part.")
    parser.add_argument("--original", type=path, help="A Python that has epitome 0.0.1.")
    parser.add_argument("--release", type=path, help="A checkout of an earlier release, to time beside this one.")
    parser.add_argument("--galaxy", type=path, help="Galaxy's virtual environment, installed there unless it exists.")
    parser.add_argument("--bases", type=int, default=10**9, help="Size of Ocelot's simulated genome.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        caches = {name: f"{scratch}/{name}" for name in ("EPICAST_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR")}
        os.environ.update(caches, HOME=scratch, EPICAST_MIRROR=str(DATA / "peaks"))
        try:
            for part in options.only or PARTS:
                os.chdir(tempfile.mkdtemp(dir=scratch))
                PARTS[part](options)
        finally:
            table = pd.DataFrame(rows).set_index("job").astype(float)
            print(table.to_string(float_format="{:.2f}".format, na_rep=""))


if __name__ == "__main__":
    main()
