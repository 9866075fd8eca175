import hashlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from epicast import EpicastError
from epicast.catalogue import PANELS, list_panels, sources
from epicast.catalogue.downloads import RemoteFile, readable_size
from epicast.epitome import build_panel, open_panel
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.genome.chromosomes import read_genome
from epicast.io.sheets import read_sheet

SHIFT = 1000


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EPICAST_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def cached_files(cache):
    return [file.name for file in cache.rglob("*") if file.suffix != ".lock"]


def publish(server, name, data):
    server.files[f"/{name}"] = data
    return RemoteFile(f"{server.url}/{name}", name, len(data), f"sha256:{hashlib.sha256(data).hexdigest()}")


@pytest.fixture
def encode(server, cache, test_data, monkeypatch):
    """The simulated peaks in place of ENCODE's. The chain shifts everything, and moves a part of chr1 to chr2."""
    rows = [row for row in read_sheet(test_data / "peaks" / "sheet.tsv") if row.assay in ("DNase", "CTCF")]
    remote = [
        sources.RemoteExperiment(
            row.cell,
            row.assay,
            publish(server, row.file.name, row.file.read_bytes()),
            ("chr2",) * (row.assay == "CTCF"),
        )
        for row in rows
    ]
    sizes, hg38 = read_genome(test_data / "peaks" / "genome.sizes").sizes, sources.known_genome("hg38").sizes
    parts = [(chrom, 100_000 * (chrom == "chr1"), size, chrom, SHIFT) for chrom, size in sizes.items()]
    chain = "".join(
        f"chain 1 {chrom} {sizes[chrom]} + {start} {end} {to} {hg38[to]} + {start + by} {end + by}\n{end - start}\n\n"
        for chrom, start, end, to, by in [*parts, ("chr1", 0, 100_000, "chr2", 9_000_000)]
    )
    monkeypatch.setattr(sources, "encode_experiments", lambda: remote)
    monkeypatch.setattr(sources, "HG19_TO_HG38", publish(server, sources.HG19_TO_HG38.name, chain.encode()))
    blacklist = publish(server, sources.HG19_BLACKLIST.name, b"chr1\t90000\t103000\n")
    monkeypatch.setattr(sources, "HG19_BLACKLIST", blacklist)
    return rows


def test_first_use_says_the_size_and_later_uses_need_no_server(encode, server, cache, caplog, tmp_path):
    caplog.set_level("INFO")
    panel = open_panel("encode-hg19")
    size = readable_size(sum(row.file.stat().st_size for row in encode))
    assert f"Downloading 12 files, {size}" in caplog.text
    direct = build_panel(encode, sources.known_genome("hg19"), tmp_path / "direct.h5")
    assert panel.only_assays([]).checksum == direct.only_assays([]).checksum
    assert cached_files(cache) == [panel.path.name]
    server.files.clear()
    assert open_panel("ENCODE-hg19") == panel
    assert list_panels().set_index("name")["cached"].to_dict() == {
        "encode-hg19": str(panel.path),
        "encode-hg38": "",
        "roadmap-hg19": "",
        "encode-signal-hg38": "",
    }


def test_the_lifted_panel_keeps_what_was_not_measured(encode):
    hg19, hg38 = open_panel("encode-hg19"), open_panel("encode-hg38")
    assert hg38.genome.assembly == "hg38"
    before, after = (panel.track("blood1", ACCESSIBILITY).peaks["chr9"] for panel in (hg19, hg38))
    np.testing.assert_array_equal(after["summit"], before["summit"] + SHIFT)
    assert "chr2" not in hg38.track("blood1", "CTCF").peaks
    # The blacklisted region lies across a break in the chain.
    assert np.flatnonzero(hg38.read("chr1").blacklisted).tolist() == list(range(101_000 // 200, 104_000 // 200))


def test_an_experiment_on_hg38_fills_only_the_holes(encode, server, monkeypatch):
    on_hg38 = b"".join(b"%s\t%d\t%d\n" % (chrom, 501_000, 501_300) for chrom in (b"chr2", b"chr9"))
    filler = sources.RemoteExperiment("blood1", "CTCF", publish(server, "filler.bed", on_hg38), (), "hg38")
    remote = [*sources.encode_experiments(), filler]
    monkeypatch.setattr(sources, "encode_experiments", lambda: remote)
    peaks = open_panel("encode-hg19").track("blood1", "CTCF").peaks
    assert peaks["chr2"][["start", "end"]].tolist() == [(500_000, 500_300)] and 500_000 not in peaks["chr9"]["start"]


@pytest.mark.parametrize("fault", [404, "short", "corrupt"])
def test_a_failed_download_caches_nothing(encode, server, cache, fault):
    server.faults[f"/{encode[3].file.name}"] = [fault] * 4
    with pytest.raises(EpicastError, match=f"{encode[3].file.name}.*EPICAST_MIRROR"):
        open_panel("encode-hg19")
    assert cached_files(cache) == []


@pytest.mark.parametrize("kept", [0, 4000, -1])
def test_a_truncated_panel_in_the_cache_is_built_again(encode, cli, tmp_path, kept):
    panel = open_panel("encode-hg19")
    truncated = panel.path.read_bytes()[:kept]
    panel.path.write_bytes(truncated)
    cli("install", "encode-hg19", "-o", tmp_path / "copy.h5")
    cli("install", "encode-hg19")
    assert open_panel(tmp_path / "copy.h5").checksum == open_panel(panel.path).checksum == panel.checksum
    panel.path.write_bytes(truncated)
    assert open_panel("encode-hg19") == panel


def test_two_jobs_at_once_download_once(encode, server):
    with ThreadPoolExecutor(2) as jobs:
        first, second = jobs.map(open_panel, ["encode-hg19"] * 2)
    assert first == second
    assert len(server.requests) == len(encode) + 2


def test_mirrors(encode, server, cache, tmp_path, monkeypatch):
    peaks = shutil.copytree(encode[0].file.parent, tmp_path / "mirror" / "peaks")
    chain = tmp_path / "other" / "deep" / sources.HG19_TO_HG38.name
    chain.parent.mkdir(parents=True)
    chain.write_bytes(server.files[f"/{chain.name}"])
    chain.with_name(sources.HG19_BLACKLIST.name).write_bytes(server.files[f"/{sources.HG19_BLACKLIST.name}"])

    monkeypatch.setenv("EPICAST_MIRROR", str(peaks))
    with pytest.raises(EpicastError, match=f"needs {chain.name}.*Copy it there from {server.url}"):
        open_panel("encode-hg38")
    monkeypatch.setenv("EPICAST_MIRROR", f"{peaks}{os.pathsep}{tmp_path / 'other'}")
    assert len(open_panel("encode-hg38").tracks) == len(encode)

    shutil.rmtree(cache)
    chain.parent.rename(peaks.parent / "hg19")
    monkeypatch.setenv("EPICAST_MIRROR", str(peaks))
    assert len(open_panel("encode-hg38").tracks) == len(encode)

    (peaks / encode[0].file.name).write_bytes(bytes(encode[0].file.stat().st_size))
    with pytest.raises(EpicastError, match="sha256 checksum"):
        open_panel("encode-hg19")
    assert server.requests == []


def test_install_to_a_file_leaves_the_cache_alone(encode, cache, cli, tmp_path):
    cli("install", "encode-hg19", "-o", tmp_path / "dataset_1.dat")
    assert open_panel(tmp_path / "dataset_1.dat").targets == ["CTCF"]
    assert not cache.exists()
    (tmp_path / "notes.txt").write_text("mine")
    assert "not an Epitome panel" in cli("install", "encode-hg19", "-o", tmp_path / "notes.txt", fails=True)


@pytest.mark.parametrize(
    ("name", "message"), [("encode-hg18", "encode-hg19 or encode-hg38"), ("roadmap-hg19", "Ocelot")]
)
def test_wrong_names(name, message):
    with pytest.raises(EpicastError, match=message):
        open_panel(name)


def test_the_catalogue_matches_the_real_files(real_data, monkeypatch):
    monkeypatch.setenv("EPICAST_MIRROR", str(real_data / "peaks"))
    remote = sources.encode_experiments()
    sources.mirrored([*(row.file for row in remote), sources.HG19_TO_HG38, sources.HG19_BLACKLIST], "encode-hg38")
    sheets = (read_sheet(real_data / f"{name}.tsv") for name in ("peaks", "more-peaks", "hg38-peaks"))
    listed = {(row.cell, row.assay, row.file.name, row.missing_chroms) for sheet in sheets for row in sheet}
    assert {(row.cell, row.assay, row.file.name, row.missing_chroms) for row in remote} < listed
    assert (len({row.cell for row in remote}), len({row.assay for row in remote} - {"DNase"})) == (10, 135)
    assert readable_size(sum(row.file.size for row in remote)) == PANELS["encode-hg19"].download
    assert sources.known_genome("hg19").sizes.items() <= read_genome(real_data / "hg19/hg19.chrom.sizes").sizes.items()
