"""The script that runs before and after `epicast` in a Galaxy job."""

import json
from pathlib import Path

import pandas as pd
import pytest
from galaxy_tools.tools.job import job

from epicast import EpicastError
from epicast.catalogue.sources import chrom_sizes_file
from epicast.io.outputs import write_table
from epicast.io.sheets import read_sheet
from epicast.names import file_stem

NAMES = ['K562 (rep 1); it\'s "new"', "#1", "-DOX", "../up", "a\tb", "Hép, 2", "{sample}"]


@pytest.fixture(autouse=True)
def in_a_job_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_sheet(names, given=None):
    rows = []
    for number, name in enumerate(names):
        Path(f"dataset_{number}.dat").write_text(name)
        rows.append({"path": str(Path(f"dataset_{number}.dat").resolve()), "name": name, "cell": name, "assay": "CTCF"})
    Path("rows").write_text("\n".join(map(json.dumps, rows)))
    if given:
        Path("given.csv").write_text(given)
    job(["sheet", "rows", *(["--given", "given.csv"] if given else [])], standalone_mode=False)
    return read_sheet("sheet.tsv")


def test_names_reach_the_sheet_unchanged():
    assert [(row.cell, row.file.read_text()) for row in make_sheet(NAMES)] == [(name, name) for name in NAMES]


def test_a_users_sheet_names_elements_as_they_were_before_the_upload():
    given = "cell;assay;file;missing chroms\nA;ctcf;raw/b.bed.gz;chr1 chr2\nB;ATAC;a.bed;\n"
    found = [(row.cell, row.file.read_text(), row.missing_chroms) for row in make_sheet(["a.bed", "b.bed"], given)]
    assert found == [("A", "b.bed", ("chr1", "chr2")), ("B", "a.bed", ())]


def test_a_users_sheet_cannot_name_a_file_of_the_server(tmp_path):
    (tmp_path / "private.bed").write_text("chr1\t1\t2\n")
    with pytest.raises(EpicastError, match="line 2: .* must name one element of the collection: a.bed"):
        make_sheet(["a.bed"], f"cell,assay,file\nA,CTCF,{tmp_path / 'private.bed'}\n")


def test_two_files_of_one_name_are_not_taken_for_one():
    with pytest.raises(EpicastError, match="are the same element"):
        make_sheet(["peaks.bed"], "cell,assay,file\nA,CTCF,a/peaks.bed\nB,CTCF,b/peaks.bed\n")


def test_results_get_their_names_back_and_the_panels_build():
    for name in NAMES:
        Path(file_stem(name)).mkdir()
        Path(file_stem(name), "H2A.Z.bed").write_text(name)
    write_table(pd.DataFrame({"sample": NAMES, "target": "H2A.Z"}), "summary.tsv")
    collection = ["--collection", "peaks", "{sample}/{target}.bed", "summary.tsv"]
    genome = ["--genome-of", str(chrom_sizes_file("hg38")), "--build", "hg19"]
    job(["outputs", *collection, *genome, "table"], standalone_mode=False)
    described = json.loads(Path("galaxy.json").read_text())
    assert described["table"] == {"dbkey": "hg38"}
    assert [
        (element["identifier_0"], element["identifier_1"], Path(element["filename"]).read_text(), element["dbkey"])
        for element in described["peaks"]["datasets"]
    ] == [(name, "H2A.Z", name, "hg38") for name in NAMES]


@pytest.mark.parametrize("builds", [["?"], ["hg19", "hg38"], ["dm6"]])
def test_a_panels_build_is_not_guessed(builds):
    Path("rows").write_text("\n".join(json.dumps({"build": build}) for build in builds))
    with pytest.raises(EpicastError, match="Choose the genome build"):
        job(["lengths", "rows"], standalone_mode=False)
