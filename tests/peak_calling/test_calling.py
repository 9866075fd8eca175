import gzip

import numpy as np
import pandas as pd
import pyBigWig
import pysam
import pytest

from epicast.errors import EpicastError
from epicast.genome.chromosomes import Genome
from epicast.peak_calling import peaks_from
from epicast.peak_calling.cuts import alignment_cuts, fragment_cuts
from epicast.simulation import reads

GENOME = Genome({"chr1": 1_000_000})
SUMMITS = np.arange(20_000, 1_000_000, 20_000)
HEADER = "@HD\tVN:1.6\n@SQ\tSN:chr1\tLN:1000000\n@SQ\tSN:chrM\tLN:16571\n"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Under the names that Galaxy gives them."""
    folder = tmp_path_factory.mktemp("reads")
    peaks = pd.DataFrame({"chrom": "chr1", "start": SUMMITS - 100, "end": SUMMITS + 100})
    fragments = reads.simulate_fragments(peaks, GENOME, 12_000)
    files = {kind: folder / f"dataset_{number}.dat" for number, kind in enumerate(("BAM", "fragments", "bigWig"))}
    reads.write_bam(fragments, GENOME, files["BAM"])
    reads.write_fragments(fragments, files["fragments"])
    reads.write_coverage(fragments, GENOME, files["bigWig"])
    return files


@pytest.mark.parametrize("kind", ["BAM", "fragments", "bigWig"])
def test_planted_peaks_are_found_and_few_others(files, kind, caplog):
    peaks = peaks_from(files[kind], GENOME)
    distances = np.abs(np.subtract.outer(SUMMITS, (peaks["start"] + peaks["peak"]).to_numpy()))
    assert distances.min(axis=1).max() < 100
    assert len(peaks) <= 1.05 * len(SUMMITS)
    assert f"MACS3 called {len(peaks)} peaks" in caplog.text


def test_a_bedgraph_in_other_units_gives_the_peaks_of_the_bigwig(files, tmp_path):
    with pyBigWig.open(str(files["bigWig"])) as file:
        rows = (f"1\t{start}\t{end}\t{value / 1024}\n" for start, end, value in file.intervals("chr1") if value)
        (tmp_path / "scaled.bdg").write_text("".join(rows))
    scaled, original = (peaks_from(path, GENOME) for path in (tmp_path / "scaled.bdg", files["bigWig"]))
    np.testing.assert_allclose(scaled[["start", "end"]], original[["start", "end"]], atol=25)


def test_each_good_molecule_counts_once(tmp_path):
    rows = [
        (99, "chr1", 101, 60, 200),
        (147, "chr1", 251, 60, -200),
        (99, "chr1", 101, 60, 200),  # a copy that is not marked
        (99, "chr1", 101, 60, 300),  # another molecule with the same first end
        (1024, "chr1", 501, 60, 0),
        (256, "chr1", 601, 60, 0),
        (0, "chr1", 701, 3, 0),
        (0, "chrM", 801, 60, 0),
    ]
    lines = (
        f"r\t{flag}\t{chrom}\t{at}\t{quality}\t50M\t=\t1\t{size}\t*\t*\n" for flag, chrom, at, quality, size in rows
    )
    (tmp_path / "reads.sam").write_text(HEADER + "".join(lines))
    cuts = alignment_cuts(tmp_path / "reads.sam", GENOME)
    assert {chrom: sorted(sites) for chrom, sites in cuts.items()} == {"chr1": [104, 104, 295]}


def test_cuts_of_tagalign_and_of_fragments_by_cluster(tmp_path):
    (tmp_path / "tags").write_text("chr1\t10\t60\tN\t1000\t+\nchr1\t100\t150\tN\t1000\t-\n")
    assert list(alignment_cuts(tmp_path / "tags", None)["chr1"]) == [10, 149]
    (tmp_path / "fragments").write_text("# a\r\n1\t10\t90\ts#A\t7\r\n1\t20\t80\ts#C\t1\r\n1\t30\t70\ts#G\t1\r\n")
    cuts = fragment_cuts(tmp_path / "fragments", {"s#A": "one", "s#C": "two"})
    assert {cluster: list(own["1"]) for cluster, own in cuts.items()} == {"one": [10, 89], "two": [20, 79]}
    (tmp_path / "commas").write_text("1,10,90,A,7\n1,20,80,C,1\n")
    assert list(fragment_cuts(tmp_path / "commas")[""]["1"]) == [10, 20, 89, 79]


def test_files_that_give_no_peaks_are_refused_with_the_cause(files, tmp_path):
    for kind in ("BAM", "bigWig"):
        with pytest.raises(EpicastError, match="another assembly"):
            peaks_from(files[kind], Genome({"chr1": 1_200_000}))
    for kind, path in files.items():
        (tmp_path / kind).write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
        with pytest.raises(EpicastError, match="truncated"):
            peaks_from(tmp_path / kind)
    lines = gzip.decompress(files["fragments"].read_bytes()).splitlines(keepends=True)
    (tmp_path / "shallow").write_bytes(b"".join(lines[::300]))
    (tmp_path / "broken").write_bytes(b"".join(lines) + b"chr1\tx\t5\tA\t1\n")
    (tmp_path / "flat").write_text("".join(f"chr1\t{at}\t{at + 9000}\t2\n" for at in range(0, 900_000, 9000)))
    pysam.AlignmentFile(
        str(tmp_path / "empty"), "wb", text=HEADER, reference_names=["chr1"], reference_lengths=[9]
    ).close()
    causes = {"shallow": "found no peak", "broken": "cannot be read", "flat": "is flat", "empty": "has no read"}
    for name, cause in causes.items():
        with pytest.raises(EpicastError, match=cause):
            peaks_from(tmp_path / name)


def test_without_macs3_the_message_names_the_extra(files, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *arguments, **options: None)
    with pytest.raises(EpicastError, match=r"pip install '\.\[reads\]'"):
        peaks_from(files["BAM"])


def test_complete_keeps_the_called_peaks_and_resumes_from_them(cli, peak_panel, test_data, tmp_path):
    (tmp_path / "sheet.csv").write_text(f"cell,file\nreads,{test_data}/reads/query.bam\n")
    command = ["epitome", "complete", tmp_path / "sheet.csv", "--panel", peak_panel.path, "--target", "CTCF"]
    assert "MACS3 called" in cli(*command, "-o", out := tmp_path / "out")
    assert "MACS3" not in cli(*command, "-o", out)
    (tmp_path / "sheet.csv").write_text(f"cell,file\nreads,{out}/called_peaks/reads.narrowPeak\n")
    cli(*command, "-o", tmp_path / "again")
    assert (out / "reads" / "CTCF.bed").read_text() == (tmp_path / "again" / "reads" / "CTCF.bed").read_text() != ""
