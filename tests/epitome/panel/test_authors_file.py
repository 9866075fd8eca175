import h5py
import numpy as np
import pytest

from epicast import EpicastError
from epicast.epitome import import_panel, open_panel
from epicast.epitome.panel import authors_file
from epicast.epitome.panel.peaks import marked_bins
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.genome.chromosomes import Genome


def write(path, data, rows, chroms, starts, assembly="hg38", **storage):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=np.array(data, "i1"), **storage)
        file["rows/celltypes"], file["rows/targets"] = np.array(rows, "S").T
        file["columns/chr"], file["columns/start"] = np.array(chroms, "S5"), np.array(starts, "i4")
        file["columns/binSize"], file["meta/assembly"] = [200], np.array([assembly], "S")
    return path


@pytest.fixture
def small(tmp_path):
    rows = [("K562", "DNase"), ("K562", "H2AFZ"), ("H1", "ATAC"), ("k562", "H2A.Z"), ("H1", "MAX")]
    data = [[1, 1, 1, 1, 1], [0, 1, 0, 0, 0], [1, 0, 0, 1, 0], [0, 0, 1, 0, 0], [0, 0, 0, 0, 0]]
    chroms, starts = ["chr1", "chr1", "chr1", "chr2", "chrUn_x"], [0, 200, 1000, 1200, 0]
    return write(tmp_path / "dataset_1.dat", data, rows, chroms, starts)


def spans(panel, cell, assay):
    return {chrom: peaks[["start", "end"]].tolist() for chrom, peaks in panel.track(cell, assay).peaks.items()}


def test_worked_case(small, tmp_path, cli):
    output = cli("epitome", "panel", small, "-o", tmp_path / "panel")
    panel = open_panel(tmp_path / "panel")
    assert (panel.genome.assembly, panel.cells, panel.targets) == ("hg38", ["H1", "K562"], ["H2A.Z"])
    assert spans(panel, "K562", ACCESSIBILITY) == {"chr1": [(0, 400), (1000, 1200)], "chr2": [(1200, 1400)]}
    assert spans(panel, "K562", "H2A.Z") == {"chr1": [(200, 400), (1000, 1200)], "chr2": []}
    assert "H1 MAX" in output and "chrUn" in output


@pytest.mark.parametrize("chunks", [None, (1, 1000), (3, 37), (7, 1)])
def test_every_bin_survives_whatever_the_chunks(tmp_path, monkeypatch, chunks):
    monkeypatch.setattr(authors_file, "_SLAB_BYTES", 100)
    rng = np.random.default_rng(0)
    data, bins = rng.random((7, 1000)) < 0.4, rng.permutation(1501)[:1000]
    rows = [(f"cell{row // 2}", "MAX" if row % 2 else "DNase") for row in range(7)]
    path = write(tmp_path / "data.h5", data, rows, ["chr1"] * 1000, bins * 200, "toy", chunks=chunks)
    chromosome = import_panel(path, tmp_path / "panel", Genome({"chr1": 300_010})).read("chr1")
    for (cell, assay), marked in zip(rows, data, strict=True):
        found = marked_bins([chromosome.of(ACCESSIBILITY if assay == "DNase" else assay)[cell]], chromosome.bins)
        assert np.flatnonzero(found).tolist() == sorted(bins[marked])


@pytest.mark.parametrize(
    ("part", "value", "message"),
    [
        ("data", h5py.ExternalLink("other.h5", "/data"), "not safe"),
        ("data", np.ones((5, 4), "i1"), "does not fit"),
        ("rows/targets", None, "no /rows/targets"),
        ("rows/targets", np.arange(5), "damaged"),
        ("meta/assembly", np.array([b"dm6"]), "--genome"),
        ("columns/start", [0, 200, 2_000_000_000, 0, 0], "outside the chromosomes"),
    ],
)
def test_bad_files_leave_nothing(small, tmp_path, part, value, message):
    with h5py.File(small, "a") as file:
        del file[part]
        if value is not None:
            file[part] = value
    with pytest.raises(EpicastError, match=message):
        import_panel(small, tmp_path / "panel")
    assert list(tmp_path.iterdir()) == [small]


def test_sizes_of_another_assembly(small, tmp_path):
    with pytest.raises(EpicastError, match="is on hg38, but the chromosome sizes are hg19's"):
        import_panel(small, tmp_path / "panel", Genome({"chr1": 249_250_621}))


def test_the_real_file(real_data, tmp_path):
    path = real_data / "epitome-16-cells" / "data.h5"
    panel = import_panel(path, tmp_path / "panel")
    with h5py.File(path) as file:
        row = (file["rows/celltypes"][()] == b"K562") & (file["rows/targets"][()] == b"CTCF")
        marked = (file["data"][row.argmax()] > 0) & (file["columns/chr"][()] == b"chr7")
        expected = file["columns/start"][()][marked] // 200
    chromosome = panel.only_assays(["CTCF"]).read("chr7")
    assert len(panel.cells) == 16 and len(expected) > 100
    assert np.flatnonzero(marked_bins([chromosome.of("CTCF")["K562"]], chromosome.bins)).tolist() == expected.tolist()
