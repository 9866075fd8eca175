import csv
import gzip
import hashlib
import io
from urllib.parse import parse_qs

import numpy as np
import pandas as pd
import pytest
import urllib3

from epicast import EpicastError
from epicast.catalogue.downloads import Client, RemoteFile
from epicast.epitome import open_panel
from epicast.fetch import chip_atlas, encode, fetch
from epicast.genome.chromosomes import read_genome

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
    assert finished > 0 and len(server.requests) == 2 + 6 - finished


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
    assert len(server.requests) == 6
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
        ("SRX9", "mm10", "RNA polymerase", "RNA polymerase II", "MEL", 900),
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
        ["POLR2A", "SRX9"],
    ]
    assert (tmp_path / sheet["file"][0]).read_bytes() == peaks
    assert "SRX4" in caplog.text
    for spelling in ("Polr2a", "RNA polymerase II"):
        chosen = fetch(tmp_path, "mm10", source="chip-atlas", targets=[spelling], min_cells=1, server=server.url)
        assert chosen["accession"].tolist() == ["SRX1", "SRX9"]


def serve_portal(server, table, defaults):
    """Answer as the portal does: with `files.preferred_default=true`, only the rows of those files."""

    def reply(query):
        asked = parse_qs(query)
        rows = table[table["Assay"].isin(asked["assay_title"])]
        if asked.get("files.preferred_default") == ["true"]:
            rows = rows[rows["File accession"].isin(defaults)]
        if asked.get("perturbed") == ["false"]:
            rows = rows[rows.get("Biosample genetic modifications categories") != "knockout"]
        return rows.to_csv(sep="\t", index=False).encode()

    server.files["/metadata/"] = reply


def test_default_files_win_knockouts_are_left_out_and_mint_chip_counts(portal, server, tmp_path):
    expected = {row["File accession"] for row in portal.rows}
    portal.add("K562", "DNase", Experiment_accession="ENCSR999ZZZ")
    default = portal.add("K562", "DNase", Experiment_accession="ENCSR999ZZZ")
    mint = portal.add("K562", "H3K27ac", Assay="Mint-ChIP-seq", Output_type="pseudoreplicated peaks")
    knockout = portal.add("K562", "CTCF")
    table = pd.DataFrame(portal.rows)
    table["Biosample genetic modifications categories"] = np.where(table["File accession"] == knockout, "knockout", "")
    serve_portal(server, table, [default])
    assert set(fetch(tmp_path, "hg38", min_cells=1, list_only=True)["accession"]) == expected | {default, mint}


def test_mm39(portal, tmp_path):
    wanted = [portal.add("MEL", target, File_assembly="GRCm39") for target in ("CTCF", "DNase")]
    assert fetch(tmp_path, "mm39", min_cells=1, list_only=True)["accession"].tolist() == wanted
    assert read_genome(tmp_path / "genome.sizes").assembly == "mm39"


def real_reply(real_data, name):
    return pd.read_csv(real_data / "portal-replies" / f"K562-{name}.metadata.tsv.gz", sep="\t", dtype=str)


@pytest.mark.parametrize("assembly", ["GRCh38", "hg19"])
def test_every_default_file_of_the_real_portal_is_chosen(real_data, server, tmp_path, assembly):
    """The real tables hold only defaults. Each gets a made-up rival that would win by type and accession."""
    defaults = pd.concat([real_reply(real_data, name) for name in ("factors.default-files", "DNase")])
    defaults = defaults[defaults["File format"] == "bed narrowPeak"]
    defaults.loc[defaults["Assay"] == "DNase-seq", "File assembly"] = assembly
    rivals = defaults.assign(**{"Output type": "optimal IDR thresholded peaks"})
    rivals["File accession"] = [f"ENCFF000{number:03}" for number in range(len(rivals))]
    serve_portal(server, pd.concat([rivals, defaults]), defaults["File accession"])
    chosen = fetch(tmp_path, assembly, min_cells=1, list_only=True, server=server.url)
    usable = defaults[defaults["Biosample treatments"].isna() & (defaults["File assembly"] == assembly)]
    # The title of a later analysis sorts last: ENCODE3, ENCODE4.
    usable = usable.sort_values("File analysis title").drop_duplicates("Experiment accession", keep="last")
    assert len(usable) > 30 and set(chosen["accession"]) == set(usable["File accession"])


def test_without_defaults_the_real_tables_give_pooled_peaks_and_no_idr_for_atac(real_data, server, tmp_path):
    table = pd.concat([real_reply(real_data, name) for name in ("ATAC", "histones")])
    serve_portal(server, table, [])
    sheet = fetch(tmp_path, "hg38", min_cells=1, list_only=True, server=server.url)
    chosen = table[table["File accession"].isin(sheet["accession"])].set_index("Experiment accession")
    assert chosen.loc["ENCSR483RKN", "Output type"] == "replicated peaks"
    most_replicates = table["Biological replicate(s)"].str.len().groupby(table["Experiment accession"]).max()
    assert chosen["Biological replicate(s)"].str.len().equals(most_replicates[chosen.index])


def test_a_short_file_without_a_published_size_is_refused_under_old_urllib3(server, tmp_path, monkeypatch):
    """Version 1.26 differs from 2 in this default."""
    begin = urllib3.HTTPResponse.__init__
    monkeypatch.setattr(
        urllib3.HTTPResponse,
        "__init__",
        lambda *arguments, **options: begin(*arguments, **options | {"enforce_content_length": False}),
    )
    server.files["/a"], server.faults["/a"] = bytes(1000), ["short"] * 4
    with Client() as client, pytest.raises(EpicastError, match="cut short"):
        client.download(RemoteFile(f"{server.url}/a", "a"), tmp_path)
