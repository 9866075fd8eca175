"""The accuracy tables of docs/benchmarks-ocelot.md, on real Roadmap tracks.

    python benchmarks/ocelot_accuracy.py [TABLE ...] [--models FOLDER]

The data lie in EPICAST_DATA (default ../shared/data). Each scored track's cell is hidden from training and
from the references.
"""

import argparse
import gzip
import os
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from epicast import ocelot
from epicast.genome.binning import FileTrack
from epicast.genome.bins import BinSet
from epicast.genome.signal import SignalFile

DATA = Path(os.environ.get("EPICAST_DATA", Path(__file__).parents[2] / "shared" / "data"))
METRICS = ["pearson", "spearman", "mse"]
# ChromImpute 1.0.3's scores on the same bins. The default method was chosen on the other 20 tracks.
CHROMIMPUTE = {
    ("E003", "H3K4me1"): (0.397, 0.316, 1.14),
    ("E017", "H3K4me3"): (0.873, 0.190, 173.1),
    ("E065", "H3K9me3"): (0.370, 0.392, 0.168),
    ("E116", "H3K27me3"): (0.235, 0.255, 3.20),
    ("E117", "H3K36me3"): (0.491, 0.290, 0.649),
}
ENSEMBLE_TRACK = ("E117", "H3K36me3")
BLOCK, PEAK_SIGNAL = 8, 2
scratch = tempfile.TemporaryDirectory()
settings = argparse.Namespace(models=Path(scratch.name))
# oneDNN halves the time of the paper's network.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


@cache
def roadmap() -> ocelot.Panel:
    return ocelot.build_panel(DATA / "signal.tsv", Path(scratch.name, "panel.h5"), DATA / "signal-regions.bed")


def held_out_model(cell: str, mark: str, method: str) -> Path:
    path = settings.models / f"{method}.{cell}.{mark}.h5"
    if not path.exists():
        paper = ocelot.PaperSettings("4:0:1") if method == "paper" else None
        ocelot.train(roadmap(), mark, path, method, exclude_cells=[cell], paper=paper, validation_cells=0)
    return path


def scored(cell: str, mark: str, method: str, **query: object) -> dict[str, object]:
    panel = roadmap()
    if method == "average":
        values, _ = panel.without([cell]).moments(mark, panel.bins)
    else:
        model = held_out_model(cell, mark, method)
        values = ocelot.Imputer(
            panel, mark, model=model, **({} if "tracks" in query else {"cell": cell}), **query
        ).track()
    scores = ocelot.score(panel.track(cell, mark), values)
    return {"cell": cell, "mark": mark, "method": method} | {metric: scores[metric] for metric in METRICS}


def with_means(rows: list[dict[str, object]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    means = table.groupby("method", sort=False)[METRICS].mean().reset_index().assign(cell="mean", mark="")
    return pd.concat([table, means])


def five() -> pd.DataFrame:
    """The default method beside ChromImpute and the references' average."""
    rows = []
    for (cell, mark), theirs in CHROMIMPUTE.items():
        rival = {"cell": cell, "mark": mark, "method": "ChromImpute"} | dict(zip(METRICS, theirs, strict=True))
        rows += [scored(cell, mark, "average"), rival, scored(cell, mark, "default")]
    return with_means(rows)


def paper() -> pd.DataFrame:
    """The paper's trees and average, 4:0:1."""
    return with_means([scored(*track, "paper") for track in CHROMIMPUTE])


def all_tracks() -> pd.DataFrame:
    """Each of the 25 tracks left out in turn."""
    return with_means([scored(*track, method) for track in roadmap().tracks for method in ("average", "default")])


def less_input() -> pd.DataFrame:
    """Means over the five tracks when the same models get fewer references or fewer of the query's marks."""
    rows = []
    for cell, mark in CHROMIMPUTE:
        others = [other for other in roadmap().cells if other != cell]
        for count in range(1, len(others) + 1):
            rows.append(scored(cell, mark, "default", exclude_cells=others[count:]) | {"method": f"{count} references"})
        for other in sorted(set(roadmap().marks) - {mark}):
            query = {"tracks": {other: DATA / "signal" / f"{cell}.{other}.bigWig"}, "exclude_cells": [cell]}
            rows.append(scored(cell, mark, "default", **query) | {"method": "1 mark"})
    return with_means(rows).query("cell == 'mean'")


def f1(called: np.ndarray, true: np.ndarray) -> float:
    return 2 * np.sum(called & true) / (called.sum() + true.sum())


def run(cell: str, mark: str, inputs: list[str]) -> dict[str, object]:
    """What `epicast ocelot impute` says of itself, beside the truth."""
    panel, output = roadmap(), Path(tempfile.mkdtemp(dir=scratch.name))
    command = ["epicast", "ocelot", "impute", "--panel", panel.path, "--mark", mark, "--exclude-cell", cell]
    command += [f"--track={other}={DATA}/signal/{cell}.{other}.bigWig" for other in inputs]
    command += ["--model", held_out_model(cell, mark, "default"), "--no-report", "--threads", "1", "-o", output]
    subprocess.run(command, check=True, capture_output=True)
    observed, average = panel.track(cell, mark), panel.without([cell]).moments(mark, panel.bins)[0]
    imputed = FileTrack((SignalFile(output / f"query.{mark}.bigWig"),), panel.genome).read_all(panel.bins)
    reported = pd.read_csv(output / "accuracy.tsv", sep="\t")["pearson"]
    threshold = pd.read_csv(output / "thresholds.tsv", sep="\t", index_col="track").loc["average", "threshold"]
    peaks = BinSet.read(output / f"query.{mark}.bed", panel.genome)
    bins = [np.arange(span.first, span.stop) // BLOCK + number * 10**7 for number, span in enumerate(panel.bins.spans)]
    called = np.concatenate([peaks.mask(span) for span in panel.bins.spans])
    blocks = pd.DataFrame({"observed": observed, "average": average, "called": called})
    blocks = blocks.groupby(np.concatenate(bins)).mean()
    true = blocks["observed"] >= PEAK_SIGNAL
    return {
        "mark": mark,
        "inputs": len(inputs),
        "true": np.corrcoef(observed, imputed)[0, 1],
        "reported": reported.iloc[-1],
        "hidden_cells": reported.iloc[:-1].mean(),
        "f1": f1(blocks["called"] > 0, true),
        "average_f1": f1(blocks["average"] >= threshold, true),
    }


@cache
def runs() -> pd.DataFrame:
    """Each track from all four other marks, and from one or two at random."""
    rng, rows = np.random.default_rng(1), []
    for cell, mark in roadmap().tracks:
        others = [str(other) for other in rng.permutation(roadmap().marks) if other != mark]
        rows += [run(cell, mark, others), run(cell, mark, others[: rng.integers(1, 3)])]
    return pd.DataFrame(rows)


def reported() -> pd.DataFrame:
    """How the Pearson correlation that a run reports, and the hidden cells' plain mean, follow the true one."""
    estimates = runs()[["reported", "hidden_cells"]]
    errors = estimates.sub(runs()["true"], axis=0)
    table = {"correlation": estimates.corrwith(runs()["true"]), "bias": errors.mean(), "error": errors.abs().mean()}
    return pd.DataFrame(table).reset_index(names="estimate")


def peaks() -> pd.DataFrame:
    """F1 of the called 200 bp blocks against those with a measured -log10 p of at least 2, by the marks given."""
    given = np.where(runs()["inputs"] > 2, "four", "one or two")
    return runs().assign(given=given).groupby(["given", "mark"])[["f1", "average_f1"]].mean().reset_index()


def cards() -> pd.DataFrame:
    """The pretrained models' cards: means over five hidden cells on chromosomes that training did not see."""
    blind = ocelot.load_model(ocelot.pretrained_path("any")).validation.rename(columns={"hidden_mark": "mark"})
    own = [ocelot.load_model(ocelot.pretrained_path(mark)).validation.assign(mark=mark) for mark in roadmap().marks]
    return pd.concat([*own, blind.assign(method="any mark")]).groupby(["mark", "method"])[METRICS].mean().reset_index()


def ensemble() -> pd.DataFrame:
    """Each part of the paper's full ensemble, and its ablations."""
    cell, mark = ENSEMBLE_TRACK
    return ocelot.ablate(roadmap(), mark, cell, paper=ocelot.PaperSettings("4:1:1"))[["method", *METRICS]]


def dna() -> pd.DataFrame:
    """The full ensemble with DNA, and its trees without, on the 3.3 Mb whose sequence is at hand."""
    fasta = Path(scratch.name, "dna.fa")
    fasta.write_bytes(b"\n".join(gzip.decompress(path.read_bytes()) for path in sorted(DATA.glob("hg19/dna/*.gz"))))
    regions = pd.DataFrame(re.findall(r">(\w+):(\d+)-(\d+)", fasta.read_text()))
    panel = ocelot.build_panel(DATA / "signal.tsv", Path(scratch.name, "dna.h5"), regions)
    cell, mark = ENSEMBLE_TRACK
    full = ocelot.PaperSettings(network_steps=50, training_bins=20_000)
    tables = {
        "with DNA": ocelot.ablate(panel, mark, cell, paper=full, fasta=fasta),
        "without": ocelot.ablate(panel, mark, cell, paper=ocelot.PaperSettings("4:0:1", training_bins=20_000)),
    }
    return pd.concat(tables, names=["input", "row"]).reset_index()[["input", "method", *METRICS]]


TABLES = {
    table.__name__: table for table in (five, all_tracks, less_input, reported, peaks, cards, paper, ensemble, dna)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; default: all")
    parser.add_argument("--models", type=Path, help="a folder that keeps the trained models for another run")
    for name in parser.parse_args(namespace=settings).tables or TABLES:
        table = TABLES[name]().to_string(index=False, float_format="{:.3f}".format)
        print(f"\n{name}: {TABLES[name].__doc__}\n{table}", flush=True)


if __name__ == "__main__":
    main()
