import csv
import gzip
import hashlib
import io
from urllib.parse import parse_qs

import numpy as np
import pandas as pd
import pytest

from epicast import EpicastError
from epicast.epitome import open_panel
from epicast.fetch import chip_atlas, encode, fetch

CELLS = {"K562": "blood1", "HepG2": "liver1", "foreskin fibroblast, newborn": "skin1"}


class Portal:
    """ENCODE's file table and downloads, filled with the simulated peaks."""

    def __init__(self, server, peaks):
        self.server, self.peaks, self.rows = server, peaks, []

    def add(self, cell, target, **changes):
        accession = f"ENCFF{len(self.rows):03}AAA"
        is_open = target in ("DNase", "ATAC")
        data = (self.peaks / f"{CELLS.get(cell, 'blood2')}.{'DNase' if is_open else 'CTCF'}.narrowPeak.gz").read_bytes()
        row = {
            "File accession": accession,
            "File format": "bed narrowPeak",
            "Output type": "peaks" if is_open else "IDR thresholded peaks",
            "File assembly": "GRCh38",
            "Experiment accession": f"ENCSR{len(self.rows):03}AAA",
            "Assay": f"{target}-seq" if is_open else "TF ChIP-seq",
            "Biosample term name": cell,
            "Biosample treatments": "",
            "Experiment target": "" if is_open else f"{target}-human",
            "Biological replicate(s)": "1, 2",
            "Size": len(data),
            "md5sum": hashlib.md5(data).hexdigest(),
            "File Status": "released",
            "File analysis status": "released",
            "Audit ERROR": "",
        } | {name.replace("_", " "): value for name, value in changes.items()}
        self.rows.append(row)
        suffix = "bigWig" if row["File format"] == "bigWig" else "bed.gz"
        self.server.files[f"/files/{accession}/@@download/{accession}.{suffix}"] = data
        table = io.StringIO()
        writer = csv.DictWriter(table, row, delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(self.rows)
        self.server.files["/metadata/"] = table.getvalue().encode()
        return accession


@pytest.fixture
def portal(server, test_data, monkeypatch):
    monkeypatch.setenv("EPICAST_FETCH_URL", server.url)
    monkeypatch.setattr(encode, "REQUESTS_PER_SECOND", 1000)
    portal = Portal(server, test_data / "peaks")
    for cell in CELLS:
        for target in ("DNase", "CTCF"):
            portal.add(cell, target)
    return portal


def path_of(accession):
    return f"/files/{accession}/@@download/{accession}.bed.gz"


def test_the_fetched_sheet_builds_a_panel(portal, server, cli, tmp_path):
    server.files["/storage"] = server.files.pop(path_of("ENCFF000AAA"))
    server.faults = {"/metadata/": [503, "short"], path_of("ENCFF000AAA"): ["/storage"]}
    assert "Chose 6 files" in cli("fetch", "--assembly", "GRCh38", "-o", tmp_path)
    query = parse_qs(server.requests[0].query)
    assert (query["type"], query["files.assembly"]) == (["Experiment"], ["GRCh38"])
    cli("epitome", "panel", tmp_path / "sheet.tsv", "--genome", tmp_path / "genome.sizes", "-o", tmp_path / "panel")
    panel = open_panel(tmp_path / "panel")
    assert (panel.genome.assembly, panel.references("CTCF")) == ("hg38", sorted(CELLS))


def test_the_papers_filters(portal, tmp_path):
    expected = {row["File accession"] for row in portal.rows}
    portal.add("K562", "CTCF", Audit_ERROR="extremely low read depth")
    portal.add("K562", "CTCF", Biosample_treatments="interferon gamma")
    portal.add("K562", "CTCF", File_Status="archived")
    portal.add("K562", "CTCF", File_assembly="hg19")
    portal.add("K562", "CTCF", File_accession="../../escape")
    portal.add("K562", "ATAC")  # has DNase
    portal.add("K562", "MAX")  # in one cell
    portal.add("A549", "CTCF")  # no accessibility
    portal.add("H1", "DNase")  # no target
    expected |= {portal.add("MCF-7", "ATAC"), portal.add("MCF-7", "eGFP-CTCF")}
    experiment = {"Experiment_accession": "ENCSR999ZZZ"}
    optimal = experiment | {"Output_type": "optimal IDR thresholded peaks"}
    portal.add("HepG2", "CTCF", **experiment)
    portal.add("HepG2", "CTCF", **optimal, File_analysis_status="archived")
    portal.add("HepG2", "CTCF", **optimal, **{"Biological replicate(s)": "1"})
    expected.add(portal.add("HepG2", "CTCF", **optimal))

    assert set(fetch(tmp_path, "hg38", list_only=True)["accession"]) == expected
    assert sorted(file.name for file in tmp_path.iterdir()) == ["genome.sizes", "selection.tsv"]
    chosen = fetch(tmp_path, "hg38", cells=["hepg2"], targets=["ctcf"], max_replicates=1, list_only=True)
    assert chosen[["cell", "assay"]].to_numpy().tolist() == [["HepG2", "CTCF"], ["HepG2", "DNase"]]


def test_signal(portal, tmp_path):
    signal = {"Assay": "Histone ChIP-seq", "File_format": "bigWig"}
    wanted = portal.add("A549", "H3K4me3", Output_type="signal p-value", **signal)
    portal.add("A549", "H3K4me3", Output_type="fold change over control", **signal)
    sheet = fetch(tmp_path, "hg38", signal=True, min_cells=1)
    assert sheet[["assay", "file"]].to_numpy().tolist() == [["H3K4me3", f"files/{wanted}.bigWig"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cells": ["K-562"]}, "Did you mean 'K562'"),
        ({"targets": ["CTFC"]}, "Did you mean 'CTCF'"),
        ({"min_cells": 4}, "no target is in 4 cells; the most is 3"),
        ({"cells": ["A549"]}, "DNase-seq or ATAC-seq"),
        ({"cells": ["HepG2"], "targets": ["MAX"]}, "none is ChIP-seq of a wanted target"),
        ({"signal": True}, "lists no such files"),
        ({"source": "chip-atlas", "signal": True}, "no p-value signal"),
    ],
)
def test_an_empty_result_is_explained(portal, tmp_path, arguments, message):
    portal.add("A549", "MAX")
    with pytest.raises(EpicastError, match=message):
        fetch(tmp_path / "out", "hg38", **arguments)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [(lambda _: b"<html>Maintenance</html>", "not its file table"), (lambda table: table[:-40], "cut short")],
)
def test_a_bad_table(portal, server, tmp_path, change, message):
    server.files["/metadata/"] = change(server.files["/metadata/"])
    with pytest.raises(EpicastError, match=message):
        fetch(tmp_path, "hg38")


def test_a_wrong_md5_stops_the_job_and_the_next_run_goes_on(portal, server, tmp_path):
    server.faults[path_of("ENCFF000AAA")] = ["corrupt"] * 4
    with pytest.raises(EpicastError, match="md5.*Run the same command again"):
        fetch(tmp_path, "hg38")
    assert not (tmp_path / "sheet.tsv").exists()
    finished = len(list(tmp_path.glob("files/*.gz")))
    server.requests.clear()
    assert len(fetch(tmp_path, "hg38")) == 6
    assert finished > 0 and len(server.requests) == 1 + 6 - finished


def test_a_users_own_sheet_and_a_full_disk_are_noticed_first(portal, tmp_path):
    portal.add("K562", "CTCF", Size=10**16)
    with pytest.raises(EpicastError, match="free"):
        fetch(tmp_path, "hg38")
    (tmp_path / "sheet.tsv").write_text("cell\tassay\tfile\n")
    with pytest.raises(EpicastError, match="Choose another output folder"):
        fetch(tmp_path, "hg38")


def test_the_portals_rate_limit_holds_through_retries(server, test_data, tmp_path):
    portal = Portal(server, test_data / "peaks")
    portal.add("K562", "DNase"), portal.add("K562", "CTCF")
    server.faults["/metadata/"] = [429, 429]
    fetch(tmp_path, "hg38", min_cells=1, server=server.url)
    assert len(server.requests) == 5
    assert np.diff([request.time for request in server.requests]).mean() > 1 / 10


def test_chip_atlas(server, test_data, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(chip_atlas, "REQUESTS_PER_SECOND", 1000)
    rows = [
        ("SRX1", "mm10", "DNase-seq", "DNase-Seq", "MEL", 5000),
        ("SRX2", "mm10", "TFs and others", "Ctcf", "MEL", 900),
        ("DRX3", "mm10", "Histone", "H3K27ac", "MEL", 900),
        ("SRX4", "mm10", "TFs and others", "Ctcf", "MEL", 900),  # listed, but gone
        ("SRX5", "mm10", "TFs and others", "Ctcf", "MEL", 200),
        ("SRX6", "mm9", "TFs and others", "Ctcf", "MEL", 900),
        ("SRX7", "mm10", "Input control", "Input control", "MEL", 900),
        ("SRX8", "mm10", "TFs and others", "Epitope tags", "MEL", 900),
    ]
    lines = (
        f'{name}\t{genome}\t{kind}\t{antigen}\tBlood\t{cell}\tNA\t3018,82.3,42.1,{peaks}\t"Title\tkey=\xb5\n'
        for name, genome, kind, antigen, cell, peaks in rows
    )
    server.files["/data/metadata/experimentList.tab"] = "".join(lines).encode("latin-1")
    peaks = gzip.decompress((test_data / "peaks" / "blood1.CTCF.narrowPeak.gz").read_bytes())
    server.files |= {f"/data/mm10/eachData/bed05/{row[0]}.05.bed": peaks for row in rows if row[0] != "SRX4"}
    fetch(tmp_path, "mm10", source="chip-atlas", min_cells=1, server=server.url)
    sheet = pd.read_csv(tmp_path / "sheet.tsv", sep="\t")
    assert sheet[["assay", "accession"]].to_numpy().tolist() == [
        ["CTCF", "SRX2"],
        ["DNase", "SRX1"],
        ["H3K27ac", "DRX3"],
    ]
    assert (tmp_path / sheet["file"][0]).read_bytes() == peaks
    assert "SRX4" in caplog.text
