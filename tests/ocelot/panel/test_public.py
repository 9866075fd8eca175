"""The public signal panels, against simulated whole-genome bigWigs on a local server."""

import re

import numpy as np
import pandas as pd
import pyBigWig
import pytest
from signal_files import read_bases

from epicast import EpicastError, ocelot
from epicast.catalogue import signal_sources, sources
from epicast.ocelot.default.features import BLOCK, CONTEXT
from epicast.ocelot.panel.view import MARGIN

STEP = 1000
HG38, CELLS = "encode-signal-hg38", "stomach,pancreas,thyroid"
LOCUS = pd.DataFrame([("chr1", 5_000_000, 5_020_000)])
# With LOCUS, 1% of the genome.
REGIONS = pd.DataFrame([(f"chr{number}", 4_000_000, 7_100_000) for number in range(1, 11)])


@pytest.fixture(scope="module")
def genomes(tmp_path_factory):
    """Four tracks in steps of 1 kb over all of hg38, which share half of their variation."""
    folder, sizes = tmp_path_factory.mktemp("genomes"), sources.known_genome("hg38").sizes
    rng = np.random.default_rng(0)
    shared = {chrom: rng.normal(size=size // STEP) for chrom, size in sizes.items()}
    for number in range(4):
        with pyBigWig.open(str(folder / f"{number}.bw"), "w") as file:
            file.addHeader(list(sizes.items()), maxZooms=0)
            for chrom, common in shared.items():
                values = np.exp(common + rng.normal(size=len(common))).astype(np.float32)
                file.addEntries(chrom, 0, values=values, span=STEP, step=STEP)
    return sorted(folder.iterdir())


@pytest.fixture
def encode(server, genomes, tmp_path, monkeypatch):
    """The files that the server has, by cell and mark."""
    monkeypatch.setenv("EPICAST_CACHE", str(tmp_path / "cache"))
    monkeypatch.setitem(signal_sources.ADDRESSES, HG38, server.url + "/{accession}.bigWig")
    bodies, names = [path.read_bytes() for path in genomes[:3]], {}
    for number, cell in enumerate(signal_sources.choose_cells(HG38, CELLS.split(","))):
        for mark, file in cell.files.items():
            server.files[f"/{file.name}"] = bodies[(number + (mark == "ATAC")) % 3]
            names[cell.name, mark] = f"/{file.name}"
    return names


def test_a_job_reads_only_its_marks_and_ranges_and_its_values_depend_on_neither(
    encode, server, genomes, cli, tmp_path, monkeypatch
):
    def impute(regions, name):
        regions.to_csv(tmp_path / "regions.bed", sep="\t", header=False, index=False)
        options = ["--mark", "H3K4me1", "--track", f"H3K4me3={genomes[3]}", "--regions", tmp_path / "regions.bed"]
        server.bytes_sent = 0
        printed = cli("ocelot", "impute", "--panel", f"{HG38}:{CELLS}", *options, "--threads", 1, "-o", tmp_path / name)
        values = read_bases(tmp_path / name / "query.H3K4me1.bigWig", "chr1", 5_000_000, 5_020_000)
        return values, server.bytes_sent, printed

    needed = {name for (_, mark), name in encode.items() if mark in ("H3K4me1", "H3K4me3")}
    alone, first_bytes, _ = impute(LOCUS, "alone")
    among, further_bytes, printed = impute(REGIONS, "among")
    np.testing.assert_allclose(among, alone, rtol=1e-5)
    assert {request.path for request in server.requests} == needed
    assert re.search(r"Reading at least [\d.]+ MB from 6 files", printed)
    # These files are 80 times smaller than real ones, so the 32 windows weigh far more than they would.
    total = sum(len(server.files[name]) for name in needed)
    assert first_bytes < total / 6 and further_bytes < total / 20
    server.files.clear()
    within, sent, _ = impute(pd.DataFrame([("chr1", 4_500_000, 5_500_000)]), "offline")
    np.testing.assert_allclose(within, alone, rtol=1e-5)
    assert sent == 0


def test_whole_files_give_the_values_of_ranges_and_are_downloaded_once(encode, server, genomes, caplog, monkeypatch):
    caplog.set_level("INFO")
    by_range = ocelot.open_panel(f"{HG38}:stomach", LOCUS, ["H3K27ac"])
    monkeypatch.setattr("epicast.ocelot.panel.remote._MOST_SHARE_BY_RANGE", 0)
    wider = ocelot.open_panel(f"{HG38}:stomach", REGIONS[:1], ["H3K27ac"])
    assert "Downloading 1 files, 1" in caplog.text
    expected = read_bases(genomes[1], "chr1", 5_000_000, 5_020_000)[::25]
    for panel in (by_range, wider):
        np.testing.assert_allclose(panel.track("stomach", "H3K27ac", by_range.bins), expected, rtol=1e-6)
    np.testing.assert_array_equal(by_range.sample("stomach", "H3K27ac"), wider.sample("stomach", "H3K27ac"))
    server.files.clear()
    assert ocelot.open_panel(f"{HG38}:stomach", REGIONS[1:2], ["H3K27ac"]).bins.chroms == ["chr2"]


def test_a_failing_server_leaves_no_panel_and_a_second_try_goes_on(encode, server, tmp_path):
    server.faults[encode["stomach", "ATAC"]] = ["", 503, "short", *[""] * 20, *[500] * 4]
    with pytest.raises(EpicastError, match=encode["stomach", "ATAC"]):
        ocelot.open_panel(f"{HG38}:stomach", LOCUS, ["ATAC"])
    assert not list((tmp_path / "cache").glob("*.h5"))
    done = {request.range for request in server.requests[:-4]}
    server.requests.clear()
    assert ocelot.open_panel(f"{HG38}:stomach", LOCUS, ["atac-seq"]).marks == ["ATAC"]
    assert not done & {request.range for request in server.requests}


def test_install_to_a_file_keeps_names_and_leaves_the_cache_alone(encode, cli, tmp_path):
    LOCUS.to_csv(tmp_path / "locus.bed", sep="\t", header=False, index=False)
    alias = "stomach female adult (53 years)"
    options = ["--cell", alias, "--mark", "DNase", "--regions", tmp_path / "locus.bed"]
    cli("install", HG38, *options, "-o", tmp_path / "dataset_1.dat")
    panel = ocelot.open_panel(tmp_path / "dataset_1.dat")
    assert (panel.name, panel.find_cell(alias), panel.bins.bins) == (HG38, "stomach", 800)
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("panel", "mark", "message"),
    [
        (f"{HG38}:K526", "H3K27ac", "Did you mean 'K562'"),
        (HG38, "H3K27", "Did you mean 'H3K27ac'"),
        (HG38, "H3K4me1", "another assembly"),
        (HG38, "H3K4me3", "needs another mark"),
    ],
)
def test_bad_requests_download_nothing(encode, server, signal, panel, mark, message):
    with pytest.raises(EpicastError, match=message):
        ocelot.Imputer(panel, mark, tracks={"H3K4me3": signal / "query.H3K4me3.bigWig"})
    assert not server.requests


def test_the_default_sets_and_old_names(cli):
    for panel in signal_sources.ADDRESSES:
        cells = signal_sources.choose_cells(panel, [])
        assert len(cells) == 12 and all({"H3K27ac", "H3K4me1", "H3K4me3"} < set(cell.files) for cell in cells)
    (cell,) = signal_sources.choose_cells("roadmap-hg19", ["e116"])
    assert cell.name == "GM12878" and cell.files["DNase"].url.endswith("/pval/E116-DNase.pval.signal.bigwig")
    assert len(signal_sources.choose_cells("roadmap-hg19", ["default", "spleen", "K562"])) == 13
    assert "GM12878\tE116\tyes\tDNase H3K27ac" in cli("install", "roadmap-hg19", "--list-cells")


def test_the_margin_holds_all_that_a_model_reads():
    assert MARGIN >= CONTEXT + BLOCK


def test_the_catalogue_has_every_listed_encode_file(real_data):
    listed = pd.read_csv(real_data / "encode-signal-hg38.tsv", sep="\t")
    ours = {
        (cell.alias or cell.name, file.name)
        for cell in signal_sources.signal_cells(HG38)
        for file in cell.files.values()
    }
    assert ours == set(zip(listed["Biosample summary"], listed["Accession"] + ".bigWig", strict=True))


def test_real_values_do_not_depend_on_the_regions(real_data, tmp_path, monkeypatch):
    """The mirror's files are cut to the pilot regions, so the windows follow them."""
    for row in pd.read_csv(real_data / "signal.tsv", sep="\t").itertuples():
        (tmp_path / f"{row.cell}-{row.assay}.pval.signal.bigwig").symlink_to(real_data / row.file)
    monkeypatch.setenv("EPICAST_MIRROR", str(tmp_path))
    query = {"H3K4me3": real_data / "signal" / "E116.H3K4me3.bigWig"}
    small, large = (
        ocelot.Imputer("roadmap-hg19:E003,E017,E117", "H3K4me1", tracks=query, regions=regions)
        for regions in (pd.DataFrame([("chr5", 131_700_000, 131_750_000)]), real_data / "signal-regions.bed")
    )
    locus = "chr5", 131_700_000, 131_750_000
    np.testing.assert_allclose(small.values(*locus), large.values(*locus), rtol=1e-5)
    assert list(small.similarity) == list(large.similarity) and "IMR-90" in small.similarity
