"""Both main jobs on simulated cells: build a panel, train, predict, and compare with the truth."""

from pathlib import Path

import pandas as pd

from epicast import epitome, ocelot
from epicast.epitome.evaluation import bin_scores, metrics_table
from epicast.epitome.predictor import create_predictor
from epicast.io.outputs import atomic_folder, write_table
from epicast.io.sheets import Experiment
from epicast.io.text import StrPath
from epicast.reporting.report import Report
from epicast.simulation.peaks import TARGETS, write_peak_files
from epicast.simulation.signal import simulate_signal

_IMPUTED_MARK, _KNOWN_MARKS = "H3K4me1", ("H3K4me3", "H3K27me3", "H3K36me3")


def run_demo(output: StrPath, seed: int = 0) -> pd.DataFrame:
    """Write simulated inputs, both methods' results and `report.html`, and return the scores beside the average's."""
    with atomic_folder(output) as folder:
        scores = pd.concat([_predict_peaks(folder, seed), _impute_signal(folder, seed)])
        write_table(scores, folder / "scores.tsv")
        report = Report("epicast demo, on simulated cells")
        wins = int((scores["epicast"] > scores["average of references"]).sum())
        report.lead(
            f"epicast predicted {len(scores)} tracks of a simulated cell from a panel of simulated reference cells, "
            f"and beat the plain average of those references on {wins} of them.",
            "This shows that the installation works, and says nothing about real cells.",
            "Open report.html in the folders epitome and ocelot to see what a real run gives.",
        )
        report.heading("How well the hidden tracks were predicted")
        report.paragraph(
            "Each prediction was compared with a track that the models never saw. For peaks, auPRC (the area under the "
            "precision-recall curve) is 1 if every true peak ranks above everything else. For signal, the Pearson "
            "correlation is 1 for a perfect match."
        )
        report.table(scores)
        caption = "Higher is better. The grey bar averages the reference cells' tracks, which needs no model."
        with report.figure("scores", caption, (7, 3)) as figure:
            bars = scores.set_index(scores["track"] + "\n" + scores["metric"])[["epicast", "average of references"]]
            axes = bars.plot.bar(ax=figure.subplots(), rot=0, color=["#c2452d", "#7d8a96"], ylim=(0, 1), xlabel="")
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
        report.heading("Where to look next")
        report.facts(
            {
                "peaks/, signal/": "Simulated inputs and their panels. Each sheet.tsv shows how to list files.",
                "epitome/": "Predicted tracks (bigWig) and called peaks (BED), with their own report.html.",
                "ocelot/": "The imputed track (bigWig) and its peaks (BED), with its own report.html.",
            }
        )
        report.write(folder)
    return scores


def _predict_peaks(folder: Path, seed: int) -> pd.DataFrame:
    inputs = folder / "peaks"
    write_peak_files(inputs, seed)
    files = {assay: inputs / f"query.{assay}.narrowPeak.gz" for assay in ("DNase", *TARGETS)}
    panel = epitome.build_panel(inputs / "sheet.tsv", inputs / "genome.sizes", inputs / "panel.h5")
    model = epitome.train(panel, seed=seed, output=inputs / "model.h5")
    epitome.predict(files["DNase"], panel, model, output=folder / "epitome")
    observed = [Experiment("query", assay, file) for assay, file in files.items()]
    truth = epitome.build_panel(observed, None, inputs / "panel-with-query.h5", base=panel)
    predictor = create_predictor(panel, model).with_files(files["DNase"])
    metrics = metrics_table(bin_scores(predictor, truth, "query", ["chr9"]), "query")
    auprc = metrics.pivot_table("auprc", "target", "method")
    return _scores(list(auprc.index), "auPRC", list(auprc["default"]), list(auprc["average"]))


def _impute_signal(folder: Path, seed: int) -> pd.DataFrame:
    inputs = folder / "signal"
    panel = ocelot.build_panel(simulate_signal(inputs, seed), inputs / "panel.h5")
    tracks = {mark: inputs / f"query.{mark}.bigWig" for mark in _KNOWN_MARKS}
    model = ocelot.train(panel, _IMPUTED_MARK, seed=seed)
    imputed = ocelot.impute(panel, _IMPUTED_MARK, folder / "ocelot", tracks=tracks, model=model).bigwig
    annotations = ocelot.Annotations(genes=inputs / "genes.bed", enhancers=inputs / "enhancers.bed")
    observed = inputs / f"query.{_IMPUTED_MARK}.bigWig"
    metrics = ocelot.evaluate(observed, imputed, annotations=annotations, panel=panel, mark=_IMPUTED_MARK)
    pearson = metrics.set_index("method")["pearson"]
    return _scores([_IMPUTED_MARK], "Pearson", [pearson["imputed"]], [pearson["average"]])


def _scores(tracks: list[str], metric: str, ours: list[float], average: list[float]) -> pd.DataFrame:
    return pd.DataFrame({"track": tracks, "metric": metric, "epicast": ours, "average of references": average})
