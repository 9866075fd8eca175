"""Forms with what Galaxy preselects, and with uploads as Galaxy types and names them."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from galaxy_tools.generator.files import TOOLS
from galaxy_tools.local.examples import BUILD

SIMULATED = {"panel|installed": "simulated-peaks", "target": "CTCF"}
# Every other form has a choice without a right default.
READY_TO_RUN = {f"epicast_epitome_{name}" for name in ("predict", "variants", "complete", "compare")}


@pytest.fixture
def peaks(test_data):
    return lambda name: test_data / "peaks" / f"{name}.narrowPeak.gz"


@pytest.mark.parametrize("tool", [tool.id for tool in TOOLS])
def test_a_form_as_it_opens_gives_a_result_or_cannot_be_run(examples, tool):
    # Galaxy fills each field that a request leaves out with what the form preselects.
    if tool in READY_TO_RUN:
        job = examples.run(tool.removeprefix("epicast_"), {})
        assert examples.elements(next(iter(job["output_collections"].values())))
    else:
        assert examples.objections(tool.removeprefix("epicast_"), {})


def test_a_result_is_not_taken_for_a_measurement(examples):
    panel = {"panel|installed": "simulated-signal", "mark": "H3K4me1"}
    job = examples.run("ocelot_impute", {"tracks": examples.reference("Three marks of the query"), **panel})
    imputed = {"src": "hda", "id": job["outputs"]["imputed"]["id"]}
    assert "This is a prediction" in examples.objections("ocelot_evaluate", {"observed": imputed})["observed"]
    measured = examples.reference("Measured H3K4me1 of the query")
    job = examples.run("ocelot_evaluate", {"observed": measured, "predicted": measured, **panel}, "error")
    assert job["stderr"].startswith("'Measured H3K4me1 of the query' is chosen twice.")


def test_peaks_are_not_taken_for_signal(examples):
    track = {"track_0|assay": "H3K4me3", "track_0|dataset": examples.reference("DNase-seq peaks of the query")}
    assert "This holds peaks" in examples.objections("ocelot_impute", track)["track_0|dataset"]


def test_regions_of_another_build_are_refused(history, peaks, test_data):
    query = history.upload("mine", peaks("query.DNase"), BUILD)
    regions = history.upload("my regions", test_data / "peaks" / "regions.bed", "hg38")
    message = history.run("epitome_predict", {"peaks": query, "regions": regions, **SIMULATED}, "error")["stderr"]
    assert message.startswith("'my regions' is on hg38, but the panel 'Simulated peaks") and "pencil" in message


def test_the_columns_of_an_interval_dataset_are_honoured(history, peaks):
    query = history.upload("it's mine", peaks("query.DNase"))
    regions = history.upload("sites", "#name\tend\tchrom\tstart\nsite\t837058\tchr9\t836722\n", datatype="interval")
    job = history.run("epitome_predict", {"peaks": query, "regions": regions, **SIMULATED})
    chrom, start, end, score, name = history.text(job["outputs"]["scores"]).splitlines()[1].split("\t")
    assert (chrom, start, end, name) == ("chr9", "836722", "837058", "site") and float(score) > 0.4
    assert history.details(job["outputs"]["scores"])["name"] == "Epitome predict on it's mine (CTCF): region scores"


def test_lists_named_after_files_give_a_panel_whose_target_has_a_space(history, peaks):
    inputs = {"genome": "hg19"}
    for row, (assay, name) in enumerate({"DNase": "DNase", "CTCF": "Pol II"}.items()):
        files = {f"{cell}_{name}": peaks(f"{cell}.{assay}") for cell in ("blood1", "liver1")}
        cells = history.collect(name, {element: history.upload(element, file) for element, file in files.items()})
        inputs |= {f"layout|assays_{row}|assay": name, f"layout|assays_{row}|cells": cells}
    built = history.run("epitome_panel", inputs)["outputs"]
    assert "cells: blood1, liver1\n" in history.text(built["contents"])

    panel = {"panel|source": "history", "panel|dataset": built["panel"]}
    job = history.run("epitome_reach", {**panel, "other_targets": "Pol II", "advanced|chrom": "chr1 and chr9"})
    assert "\nPOL II\t2\t" in history.text(job["outputs"]["summary"])
    assert not any(text in history.text(job["outputs"]["report"]) for text in ("dataset_", "inputs/", "/tmp"))


def test_uploads_at_the_same_time_all_finish(history, peaks):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: history.upload(f"copy {number}", peaks("query.DNase")), range(6)))
    assert [dataset["state"] for dataset in history.contents().values()] == ["ok"] * 6


def test_fetched_files_and_their_sheet_make_a_panel(history):
    fetched = history.run("fetch", {"assembly": "GRCh38", "cell": "K562"})
    files = history.elements(fetched["output_collections"]["files"])
    assert (len(files), history.details(files["ENCFF000AAA.bed"])["genome_build"]) == (2, "hg38")
    layout = {"source": "sheet", "sheet": fetched["outputs"]["sheet"], "files": fetched["output_collections"]["files"]}
    built = history.run("epitome_panel", {f"layout|{name}": value for name, value in layout.items()})
    assert "assembly: hg38\n" in history.text(built["outputs"]["contents"])
