"""The script that runs around `epicast` in a Galaxy job."""

import io
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from galaxy_tools.tools.epicast_job import wording
from galaxy_tools.tools.epicast_job.commands import job
from galaxy_tools.tools.epicast_job.forms import forms
from galaxy_tools.tools.epicast_job.inputs import Input, check_builds, check_given_once, make_links, read_inputs
from galaxy_tools.tools.epicast_job.sheets import write_lengths, write_sheet

import epicast
from epicast import EpicastError
from epicast.genome.intervals import read_intervals
from epicast.io.outputs import write_table
from epicast.io.sheets import read_sheet
from epicast.names import file_stem

NAMES = ['K562 (rep 1); it\'s "new"', "#1", "-DOX", "../up", "a\tb", "Hép, 2", "{sample}"]


@pytest.fixture(autouse=True)
def in_a_job_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def listed(*rows):
    """The rows as the template lists them. Each dataset holds its `text`, or else its name."""
    for number, row in enumerate(rows):
        if "path" not in row:
            Path(f"dataset_{number}.dat").write_text(row.pop("text", row["name"]))
            row["path"] = str(Path(f"dataset_{number}.dat").resolve())
    Path("listing").write_text("\n".join(map(json.dumps, rows)))
    return read_inputs(io.StringIO(Path("listing").read_text()))


def linked(*rows):
    make_links(inputs := listed(*rows))
    return inputs


def element(name, assay="CTCF"):
    return {"option": "sheet", "name": name, "cell": name, "assay": assay}


def sheet_of(*rows, given=None):
    write_sheet(linked(*rows, *([{"option": "given", "name": "my sheet", "text": given}] if given else [])))
    return read_sheet("sheet.tsv")


def test_names_reach_the_sheet_unchanged():
    rows = sheet_of(*map(element, NAMES))
    assert [(row.cell, row.file.read_text()) for row in rows] == [(name, name) for name in NAMES]


def test_elements_that_are_named_after_files_give_their_cells():
    files = {"K562_DNase.bed": "DNase-seq", "ctcf.K562": "CTCF", "MCF-7.CTCF.narrowPeak.gz": "CTCF", "MAXI": "MAX"}
    assert [row.cell for row in sheet_of(*map(element, files, files.values()))] == ["K562", "K562", "MCF-7", "MAXI"]


def test_groups_may_number_their_replicates_alike():
    write_sheet(linked(*({"option": "samples", "name": "rep1", "cell": "rep1", "group": group} for group in "AB")))
    sheet = pd.read_csv("sheet.tsv", sep="\t")
    assert sheet[["cell", "group"]].to_numpy().tolist() == [["A rep1", "A"], ["B rep1", "B"]]


def test_lists_that_share_no_cell_are_refused():
    with pytest.raises(EpicastError, match="No cell type has two assays: the elements are called ENCFF1, ENCFF2"):
        sheet_of(element("ENCFF1", "H3K4me1"), element("ENCFF2", "H3K4me3"))


@pytest.mark.parametrize("names", [("a.bed", "b.bed"), ("a", "b"), ("a.bed", "b.bed.gz")])
def test_a_users_sheet_names_elements_as_they_were_before_the_upload(names):
    given = "cell;assay;file;missing chroms\nA;ctcf;raw/b.bed.gz;chr1 chr2\nB;ATAC;a.bed;\n"
    found = [
        (row.cell, row.file.read_text(), row.missing_chroms) for row in sheet_of(*map(element, names), given=given)
    ]
    assert found == [("A", names[1], ("chr1", "chr2")), ("B", names[0], ())]


def test_a_users_sheet_cannot_name_a_file_of_the_server(tmp_path):
    (tmp_path / "private.bed").write_text("chr1\t1\t2\n")
    with pytest.raises(EpicastError, match="line 2: .* must name one element of the collection: a.bed"):
        sheet_of(element("a.bed"), given=f"cell,assay,file\nA,CTCF,{tmp_path / 'private.bed'}\n")


def test_two_files_of_one_name_are_not_taken_for_one():
    with pytest.raises(EpicastError, match="are the same element"):
        sheet_of(element("peaks.bed"), given="cell,assay,file\nA,CTCF,a/peaks.bed\nB,CTCF,b/peaks.bed\n")


@pytest.mark.parametrize("builds", [["?"], ["hg19", "hg38"], ["dm6"]])
def test_a_panels_build_is_not_guessed(builds):
    with pytest.raises(EpicastError, match="Choose 'Genome build'"):
        write_lengths(listed(*(element("a") | {"build": build} for build in builds)))


def on_builds(**builds):
    return linked(*({"option": option, "name": f"my {option}", "build": build} for option, build in builds.items()))


@pytest.mark.parametrize(
    "builds",
    [
        {"peaks": "hg_g1k_v37", "regions": "hg19", "track": "?"},
        {"peaks": "hg38", "model": "hg19"},
        {"peaks": "hg38", "liftover": "hg38", "regions": "hg19", "blacklist": "hg19"},
    ],
)
def test_builds_that_may_differ_are_accepted(builds):
    assert check_builds(on_builds(**builds)) is None


@pytest.mark.parametrize("lifted", [{}, {"liftover": "?"}])
def test_regions_must_be_on_the_panels_build(lifted, test_data):
    panel = {
        "option": "panel",
        "name": "ours",
        "build": "hg19",
        "path": str(test_data / "galaxy" / "simulated-peaks.h5"),
    }
    rows = [
        {"option": option, "name": option, "build": build} for option, build in {"regions": "hg38", **lifted}.items()
    ]
    with pytest.raises(EpicastError, match="'regions' is on hg38, but the panel 'ours' is on hg19"):
        check_builds(linked(*rows, panel))


def test_one_dataset_is_not_two_marks():
    with pytest.raises(EpicastError, match="'liver' is chosen twice"):
        check_given_once(listed(*(element("liver", mark) | {"path": "/d.dat"} for mark in ("H3K4me1", "H3K4me3"))))


def test_an_interval_dataset_is_read_by_its_column_numbers():
    text = "#id\tstop\tbegin\tstrand\twhere\nMYC\t900\t700\t-\tchr8\n"
    (regions,) = linked({"option": "regions", "name": "sites", "text": text, "columns": [5, 3, 2, 1, 4]})
    read = read_intervals(regions.link)
    assert read[["chrom", "start", "end", "name", "line"]].to_numpy().tolist() == [["chr8", 700, 900, "MYC", 2]]


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("or convert it with --liftover CHAIN.", "or convert it with 'Liftover chain' (under 'Advanced options')."),
        ("Panel: dataset_7 (hg19), at /d/dataset_7.dat", "Panel: my --cell line.bed (hg19), at my --cell line.bed"),
        ("Missing option '--target'.", "Fill in 'Targets'."),
        ("/srv/job/inputs/3/my --cell line.bed, line 2", "my --cell line.bed, line 2"),
        ("'epicast epitome train' may do better.", "the tool 'Epitome train' may do better."),
        ("use --no-assembly-check", "switch off 'Check the tracks' (under 'Advanced options')"),
    ],
)
def test_messages_name_fields_and_tools(said, shown):
    assert (
        wording.for_form(said, "epitome predict", [Input("peaks", "my --cell line.bed", "/d/dataset_7.dat")]) == shown
    )


def test_every_flag_in_the_librarys_messages_has_a_field():
    fields = {flag for form in forms().values() for flag in form["fields"]}
    # Those of Kipoi and bcftools, those of `install`, and those that Galaxy sets.
    fields |= {"--keep", "--check-ref", "--list-cells", "--threads", "--scheduler", "--output"}
    library = Path(epicast.__file__).parent
    for file in library.rglob("*.py"):
        if file.parent.name not in ("cli", "kipoi") and file.name != "macs.py":
            flags = re.findall(r"(?<=[ '\"(])--(?:no-)?([a-z][a-z-]+)", file.read_text())
            assert {f"--{flag}" for flag in flags} <= fields, file


def test_a_failed_job_says_the_cause_first(capsys, test_data):
    panel = {"option": "panel", "name": "ours", "path": str(test_data / "galaxy" / "simulated-peaks.h5")}
    peaks, _ = listed({"option": "peaks", "name": "my peaks", "text": "chr1\t90000000\t90000100\n"}, panel)
    with pytest.raises(SystemExit, match="1"):
        job(["run", "listing", "epitome predict", peaks.path, "--panel", panel["path"], "--output", "out"])
    message = capsys.readouterr().err
    assert message.startswith("my peaks, line 1: ") and "click the dataset's pencil" in message


def test_results_get_their_names_back_and_the_panels_build(test_data):
    for name in NAMES:
        Path("out", file_stem(name)).mkdir(parents=True)
        Path("out", file_stem(name), "H2A.Z.bed").write_text(name)
    write_table(pd.DataFrame({"sample": NAMES, "target": "H2A.Z"}), "out/summary.tsv")
    Path("out/report.html").write_text(
        '<p class="--cell">inputs/0/&lt;b&gt;: see summary.tsv, TARGET.tsv, or add --target.</p>'
    )
    linked(
        {"option": "panel", "name": "<b>", "build": "lab1", "path": str(test_data / "galaxy" / "simulated-peaks.h5")}
    )
    job(["outputs", "listing", "epitome complete", "--subject", "Ours"], standalone_mode=False)

    described = json.loads(Path("galaxy.json").read_text())
    assert described["summary"] == {"dbkey": "lab1"}
    assert [
        (found["identifier_0"], found["name"], Path(found["filename"]).read_text(), found["dbkey"])
        for found in described["called"]["datasets"]
    ] == [(name, f"Ours: {name} H2A.Z peaks", name, "lab1") for name in NAMES]
    page = Path("out/report.html").read_text().replace("&#x27;", "'")
    assert (
        page
        == "<p class=\"--cell\">&lt;b&gt;: see the output 'summary', the output 'region scores', or add 'Targets'.</p>"
    )
