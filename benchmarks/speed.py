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
from timing import HERE, galaxy, kipoi, measure, python, record, rows, warm_up

from epicast import epitome

DATA = Path(os.environ.get("EPICAST_DATA", HERE.parents[1] / "shared" / "data")).resolve()
SIMULATED = HERE.parent / "test-data"
# A query that no design was chosen on.
QUERY = DATA / "other-queries" / "GM12878-DS10671.hotspot.twopass.fdr0.05.merge.bed.gz"
PEAK_PANEL = f"epicast epitome panel {DATA}/peaks.tsv --genome {DATA}/hg19/hg19.chrom.sizes -o peaks.h5"
PLAIN_PATH_BINS = 40_000


def time_epitome(options: argparse.Namespace) -> None:
    measure("epicast --help", "epicast --help")
    measure("Epitome panel, 145 files", PEAK_PANEL)
    panel, training, one, every = epitome.open_panel("peaks.h5"), None, None, None
    if options.original:
        theirs = epitome_speed.time_original(options.original, panel, Path("original"))
        bins = epitome_speed.bins_the_original_scores(panel)
        training = theirs["training_seconds"]
        one, every = (count / theirs["bins_per_second"] for count in (bins["CTCF"], sum(bins.values())))
        print(f"The original: {theirs}; {one:.0f} s for CTCF, {every:.0f} s for all targets.", flush=True)

    predict = f"epicast epitome predict {QUERY} --panel peaks.h5"
    warm_up(f"{predict} --target CTCF -o first")
    epitome_speed.save_entries(Path("first/CTCF.bigWig"), Path("entries.npz"))
    floor_call = f"read_and_write('{QUERY}', 'peaks.h5', 'entries.npz', 'floor.bw')"
    floor = measure("Epitome's floor", python(f"from epitome_speed import *; {floor_call}"))
    for method in ("default", "paper"):
        train = f"epicast epitome train --panel peaks.h5 --target CTCF --exclude-cell K562 --method {method}"
        measure(f"Epitome train, {method}", f"{train} -o {method}.h5", training)
    measure("Epitome genome, one target", f"{predict} --target CTCF -o one", one, floor)
    call = f"epitome.predict('{QUERY}', 'peaks.h5', targets=['CTCF'], output='api')"
    measure("Epitome genome, one target, Python", python(f"from epicast import epitome; {call}"), one, floor)
    measure("Epitome genome, one target, paper", f"{predict} --model paper.h5 -o paper", one)
    measure("Epitome genome, all targets", f"{predict} -o all", every)
    measure("Kipoi's own start", "kipoi --help")
    for count in (1000, 200_000):
        regions = epitome_speed.write_regions(panel.genome, count, Path(f"{count}.bed").resolve())
        job, call = f"Epitome {count:,} regions", f"predict('{QUERY}', 'peaks.h5', None, ['CTCF'], regions='{regions}')"
        measure(job, f"{predict} --target CTCF --regions {regions} -o regions")
        measure(f"{job}, Python", python(f"from epicast import epitome; epitome.{call}"))
        measure(f"{job}, Kipoi", kipoi("Epitome/CTCF", intervals_file=regions, peaks_file=QUERY, panel=panel.path))
    if options.galaxy:
        with galaxy(options.galaxy) as server:
            inputs = {"peaks": server.upload(QUERY, "bed"), "panel|dataset": server.upload(panel.path, "h5")}
            inputs["target"], tool = "CTCF", "epicast_epitome_predict"
            server.measure("Epitome genome, one target, Galaxy", tool, inputs, one)
            inputs["regions"] = server.upload(Path("1000.bed"), "bed")
            server.measure("Epitome 1,000 regions, Galaxy", tool, inputs)


def time_beside_release(options: argparse.Namespace) -> None:
    """The public panel, one target and a full job, in this checkout and in that of an earlier release."""
    if not options.release:
        return
    versions = {"release": options.release, "now": HERE.parent}
    seconds: dict[str, float] = {}
    for version, checkout in versions.items():
        settings = f"PYTHONPATH={checkout}/core EPICAST_CACHE={Path(version).resolve()} EPICAST_MIRROR={DATA}/peaks"
        command = f"env {settings} {sys.executable} -c 'from epicast.cli.main import main; main()'"
        predict = f"{command} epitome predict {QUERY} --panel encode-hg19"
        measure(f"Public panel, {version}", f"{command} install encode-hg19")
        warm_up(f"{predict} --target CTCF -o first-{version}")
        seconds["one"] = measure(
            f"One target, {version}", f"{predict} --target CTCF -o one-{version}", seconds.get("one")
        )
        full = measure(f"Full job, {version}", f"{predict} -o all-{version}")
        targets = len(list(Path(f"all-{version}").glob("*.bigWig")))
        seconds["each"] = record(
            f"Each of {targets} targets, {version}", full / targets, None, seconds.get("each"), None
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
    Path("two.csv").write_text("cell,file\n" + "".join(f"{f.name[:8]},{f}\n" for f in QUERY.parent.glob("*.gz")))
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
        f"epitome compare two.csv {peaks}",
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
        os.environ.update(EPICAST_CACHE=f"{scratch}/cache", HOME=scratch)
        try:
            for part in options.only or PARTS:
                os.chdir(tempfile.mkdtemp(dir=scratch))
                PARTS[part](options)
        finally:
            table = pd.DataFrame(rows).set_index("job").astype(float)
            print(table.to_string(float_format="{:.2f}".format, na_rep=""))


if __name__ == "__main__":
    main()
