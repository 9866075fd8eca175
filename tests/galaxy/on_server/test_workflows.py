"""Every workflow on the example history. Bounds rest on the pretrained weights."""

import gzip
import io

import pandas as pd
import pytest
import yaml
from galaxy_tools.local.examples import WORKFLOWS
from galaxy_tools.local.history import NAME, add_examples

SAMPLES = "DNase-seq peaks of two samples"


def invoke(history, file, data, parameters):
    """The workflow's outputs by label. `data` names items of the history."""
    galaxy, label = history.galaxy, yaml.safe_load((WORKFLOWS / f"{file}.gxwf.yml").read_text())["label"]
    inputs = {name: history.reference(item) for name, item in data.items()} | parameters
    workflow = galaxy.workflows.get_workflows(name=label)[0]["id"]
    started = galaxy.workflows.invoke_workflow(workflow, inputs, history_id=history.id, inputs_by="name")
    galaxy.invocations.wait_for_invocation(started["id"], interval=1)
    history.wait()
    for job in galaxy.jobs.get_jobs(history_id=history.id):
        assert job["state"] == "ok", galaxy.jobs.show_job(job["id"], full_details=True)["stderr"]
    finished = galaxy.invocations.show_invocation(started["id"])
    return finished["outputs"] | finished["output_collections"]


def table(history, dataset, **options):
    return pd.read_csv(io.StringIO(history.text(dataset)), sep="\t", **options)


def test_each_example_holds_the_file_that_its_name_says(examples, test_data):
    for mark, dataset in examples.elements(examples.reference("Three marks of the query")).items():
        assert examples.download(dataset) == (test_data / "signal" / f"query.{mark}.bigWig").read_bytes()
    peaks = {(cell, "DNase"): dataset for cell, dataset in examples.elements(examples.reference(SAMPLES)).items()}
    for cell, assays in examples.elements(examples.reference("Peaks of four reference cells")).items():
        peaks |= {(cell, assay): dataset for assay, dataset in assays.items()}
    assert len(peaks) == 10
    for (cell, assay), dataset in peaks.items():
        file = test_data / "peaks" / f"{cell}.{assay}.narrowPeak.gz"
        assert examples.download(dataset) == gzip.decompress(file.read_bytes())


def test_an_earlier_edition_of_the_examples_is_set_aside(server, galaxy):
    earlier = add_examples(server)
    assert add_examples(server) == earlier
    galaxy.histories.update_history(earlier, tags=[])
    assert add_examples(server) != earlier
    assert galaxy.histories.show_history(earlier)["name"] == f"{NAME}, earlier edition"


def test_predict_peaks(examples, test_data):
    parameters = {"Reference panel": "simulated-peaks", "Targets": ["CTCF", "MAX"]}
    outputs = invoke(examples, "predict-peaks", {"Samples": SAMPLES}, parameters)
    called = examples.elements(outputs["Called peaks"])
    names = {examples.details(dataset)["name"] for sample in called.values() for dataset in sample.values()}
    assert names == {f"{sample}: {target} peaks" for sample in ("query", "liver2") for target in ("CTCF", "MAX")}

    peaks = table(examples, called["query"]["CTCF"], header=None)
    true = pd.read_csv(test_data / "peaks" / "query.CTCF.narrowPeak.gz", sep="\t", header=None)
    pairs = peaks.reset_index().merge(true, on=0)
    real = pairs[(pairs["1_x"] < pairs["2_y"]) & (pairs["1_y"] < pairs["2_x"])]["index"].nunique()
    assert real > 0.7 * len(peaks) and real > 0.5 * len(true)


def test_compare_groups(examples):
    groups = {"First group": "Control", "Second group": "Treated"}
    outputs = invoke(examples, "compare-groups", groups, {"Reference panel": "simulated-peaks"})
    assert examples.details(outputs["Factors"])["name"] == "Epitome compare on Control and Treated: factors"
    assert list(table(examples, outputs["Samples"])["group"]) == ["Control", "Control", "Treated", "Treated"]
    # The simulated treatment closes CTCF's sites.
    clearest = table(examples, outputs["Factors"]).iloc[0]
    assert (clearest["target"], clearest["higher_in"]) == ("CTCF", "Control") and clearest["q_value"] < 0.05


def test_rank_variants(examples):
    parameters = {"Reference panel": "simulated-peaks", "Genome": "simulated", "Targets": ["CTCF"]}
    outputs = invoke(examples, "rank-variants", {"Variants": "Variants", "Samples": SAMPLES}, parameters)
    ranked = table(examples, examples.elements(outputs["Ranked variants"])["query"]).head(5)
    assert ranked["id"].str.startswith("breaks_CTCF").all() and (ranked["effect"] < 0).all()


def test_impute_mark(examples):
    data = {"Other marks": "Three marks of the query", "Measured track": "Measured H3K4me1 of the query"}
    outputs = invoke(examples, "impute-mark", data, {"Reference panel": "simulated-signal", "Mark": "H3K4me1"})
    name = examples.details(outputs["Imputed track"])["name"]
    assert name == "Ocelot impute on Three marks of the query (H3K4me1): imputed track"
    pearson = table(examples, outputs["Metrics"], index_col="method")["pearson"]
    assert pearson["average"] == pytest.approx(0.565, abs=0.002) and pearson["imputed"] > 0.4


def test_train_on_own_peaks(examples):
    data = {"Reference peaks": "Peaks of four reference cells", "Chromosome lengths": "Chromosome lengths"}
    outputs = invoke(examples, "train-on-own-peaks", data, {"Target": "CTCF", "Cell to test on": "blood1"})
    assert "cells: blood1, blood2, liver1, skin1" in examples.text(outputs["Panel contents"])
    assert table(examples, outputs["Metrics"], index_col="method")["auprc"]["default"] > 0.75


def test_every_workflow_is_tested_here():
    tested = {name.removeprefix("test_").replace("_", "-") for name in globals()}
    assert {file.name.removesuffix(".gxwf.yml") for file in WORKFLOWS.glob("*.gxwf.yml")} <= tested
