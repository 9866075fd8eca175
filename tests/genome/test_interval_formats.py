"""Other tools' files and Python's objects. All hold the same three simulated peaks."""

import bz2
import io
import pickle
import shutil
import tarfile

import numpy as np
import pandas as pd
import pytest

from epicast import EpicastError
from epicast.genome.chromosomes import Genome
from epicast.genome.intervals import NotPeaksError, input_kind, read_intervals
from epicast.genome.liftover import lift_intervals
from epicast.genome.regions import read_regions, result_table

HG19 = Genome({"chr1": 249_250_621, "chr2": 243_199_373, "chrX": 155_270_560})
PEAKS = [("chr1", 1000, 1300, 7.5, 1040), ("chr1", 5000, 5200, 2.5, 5150), ("chrX", 700, 950, 4.5, 710)]
PLACES, STRENGTHS, SUMMITS = [peak[:3] for peak in PEAKS], [peak[3] for peak in PEAKS], [peak[4] for peak in PEAKS]
NARROW = "{c} {s} {e} p{n} 0 . {v} -1 -0.1 {offset}"
needs_bedtools = pytest.mark.skipif(not shutil.which("bedtools"), reason="bedtools is not installed")


def text(row, header=""):
    """Spaces become tabs, and ~ a space."""
    lines = [header] if header else []
    for n, (c, s, e, v, top) in enumerate(PEAKS, 1):
        values = {"c": c, "s": s, "e": e, "v": v, "top": top, "n": n, "s1": s + 1, "top1": top + 1, "w": e - s}
        lines.append(
            row.format(
                **values, offset=top - s, bare=c[3:].replace("X", "23"), left=s - 300, right=e + 300, other=9 - v
            )
        )
    return "\n".join(lines).replace(" ", "\t").replace("~", " ") + "\n"


@pytest.fixture
def save(tmp_path):
    def save(content):
        (tmp_path / "a.dat").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "a.dat"

    return save


def places(intervals):
    table = read_regions(intervals, HG19)
    return list(zip(table["placed"], table["start"], table["end"], strict=True))


# By format: a row, the header, and whether it holds the strengths and the summits.
FORMS = {
    "narrowPeak": (NARROW, "", True, True),
    "IDR": (NARROW + " 1.2 3.4 {s} {e} 5 {offset}", "", True, True),
    "bytes": (NARROW.replace("{c}", "b'{c}'"), "", True, True),
    "two species": ("GRCh37_{c} {s} {e}", "", False, False),
    "MACS": (
        "{c} {s1} {e} {w} {top1} {other} {v}",
        "#~d\n\nchr start end length abs_summit pileup fold_enrichment",
        1,
        1,
    ),
    "gappedPeak": ("{c} {s} {e} p {n} . 0 0 0 1 {w} 0 {v} 3 2", "", True, False),
    "HMMRATAC": ("{c} {left} {right} p . . {s} {e} 255,0,0 3 1,{w},1 0,300,849 {v} -1 -1", "", True, False),
    "SEACR": ("{c} {s} {e} {other} {v} {c}:{top}-{top1}", "", True, True),
    "HOMER": ("{c}-{n} {c} {s1} {e} + {v}", "#~HOMER\n#PeakID chr start end strand Normalized~Tag~Count", True, False),
    "SAF": ("p{n} {c} {s1} {e} +", "GeneID Chr Start End Strand", False, False),
    "bare SAF": ("{n} {bare} {s1} {e} +", "", False, False),
    "GFF": ("{c} MACS2 peak {s1} {e} {v} . . ID=p{n}", "##gff-version~3", True, False),
    "Signac": ("{c}-{s}-{e}", "", False, False),
    "Signac's markers": ("{c}-{s}-{e} 0.0{n} {other}", "p_val avg_log2FC", False, False),
    "write.table": ('"{n}"~"{c}"~{s1}~{e}~"a~b"~{v}', '"seqnames"~"start"~"end"~"note"~"score"', True, False),
    "write.csv": ('"{n}","{c}",{s1},{e},{w}', '"","chr","start","end","width"', False, False),
    "row names": ("{n} {bare} {s1} {e}", "seqnames start end", False, False),
    "ArchR": ("{c} {n} {s1} {e} {other} 0.0{n}", "seqnames idx start end Log2FC FDR", False, False),
    "ChIPseeker": (
        "{c} {s1} {e} {w} * Intron {bare} {e}",
        "seqnames start end width strand note geneChr geneEnd",
        0,
        0,
    ),
    "DESeq2": ("{c} {s} {e} {other} -{n} 0.{n} 0.{n}", "chr start end baseMean log2FoldChange pvalue padj", 0, 0),
    "BED6 and a distance": ("{c} {s} {e} p 0 + {n}", "", False, False),
    "offset as summit": ("{offset} {c} {s} {e}", "summit chrom start end", False, True),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_tools_files_give_the_same_peaks(save, form):
    row, header, has_strengths, has_summits = FORMS[form]
    path = save(text(row, header))
    table = read_intervals(path)
    assert places(path) == PLACES
    np.testing.assert_array_equal(table["strength"], STRENGTHS if has_strengths else [np.nan] * 3)
    assert table["summit"].tolist() == (SUMMITS if has_summits else [1150, 5100, 825])


def test_the_format_is_told(save):
    assert read_intervals(save(bz2.compress(text(NARROW).encode()))).attrs["format"] == (
        "Read as narrowPeak: places from columns 1, 2, 3, counted from 0; strength from column 7; "
        "summits from column 10."
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text("{c} {s} {e} {v} {other}", "CHR START END A B"), r"samples \('A', 'B'\). Which sample"),
        (text("{c} {s} {e} TRUE FALSE {v}", "chr start end A.bool B.bool A.fc"), "Which sample"),
        (text("{c} {s} {e} {v} {other}"), "no header. Which sample"),
        (text("{c} {top} {top1} x_peak_{n} {v}"), "summits.*narrowPeak"),
        (text("{c} {s} {e} 99999", "chrom start end summit"), "'summit' holds neither"),
    ],
)
def test_what_is_no_samples_peaks_can_still_be_regions(save, content, message):
    with pytest.raises(EpicastError, match=message):
        read_intervals(save(content))
    assert len(places(save(content))) == 3


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("".join(f"chr1\t{10 * n}\t{10 * n + 10}\t{n % 3}\n" for n in range(30)), "signal"),
        ("track type=wiggle_0\nfixedStep chrom=chr1 start=1 step=25\n1\n", "signal"),
        (text("{c} {s} {e} AAACGAAAGACTCGGA-1 {n}"), "fragments"),
        (text("{c} {s} {e} N 1000 +"), "alignments"),
        ("@HD\tVN:1.6\n", "alignments"),
        (b"BAM\x01" + bytes(9), "alignments"),
    ],
)
def test_what_peaks_are_called_from_is_known(save, content, kind):
    assert input_kind(save(content)) == kind
    with pytest.raises(NotPeaksError) as raised:
        read_intervals(save(content))
    assert pickle.loads(pickle.dumps(raised.value)).kind == kind


def test_guides_and_variants_are_regions(save):
    assert places(save("chr1\t100\t120\tACGTACGTACGTACGTACGT\t55\t+\n")) == [("chr1", 100, 120)]
    variants = read_regions(save("##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\n1\t101\trs7\tA\tC\n"), HG19)
    assert variants[["start", "end", "name"]].to_numpy().tolist() == [[100, 101, "rs7"]]


def test_a_table_without_chromosomes_is_refused(save):
    with pytest.raises(EpicastError, match="expected a chromosome.*add a header"):
        read_intervals(save(text("{s} {e} {w}", "start end width")))


def test_an_archive_is_named(save):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.add(save(text(NARROW)), "peaks")
    with pytest.raises(EpicastError, match="tar format.*Unpack"):
        read_intervals(save(packed.getvalue()))


def test_a_small_overhang_is_clipped(save, caplog):
    assert places(save("chrX\t155270260\t155270581\n")) == [("chrX", 155_270_260, 155_270_560)]
    assert "clipped 1 row(s)" in caplog.text


def test_refseq_names_must_be_of_this_assembly(save):
    assert places(save("NC_000023.10\t1\t5\n")) == [("chrX", 1, 5)]
    with pytest.raises(EpicastError, match="belongs to hg38, not to hg19"):
        places(save("NC_000023.11\t1\t5\n"))


def test_a_mostly_skipped_file_is_refused_unless_the_genome_is_a_part(save):
    with pytest.raises(EpicastError, match="2 of its 3 rows"):
        places(save("1\t1\t5\n77\t1\t5\n78\t1\t5\n"))
    assert len(places(save("chr1\t1\t5\nchr7\t1\t5\nchr8\t1\t5\n"))) == 3


@needs_bedtools
@pytest.mark.parametrize("form", ["narrowPeak", "GFF"])
def test_places_agree_with_bedtools(save, form):
    import pybedtools

    path = save(text(*FORMS[form][:2]))
    merged = pybedtools.BedTool(str(path)).merge()
    assert places(path) == [(row.chrom, row.start, row.end) for row in merged]


@needs_bedtools
def test_the_ecosystems_objects(save):
    import anndata
    import bioframe
    import pybedtools
    import pyranges

    path = str(save(text(NARROW)))
    stream = pybedtools.BedTool(path).filter(lambda row: True)
    whole = [stream, pybedtools.BedTool(path).to_dataframe(), pyranges.read_bed(path)]
    for peaks in [*whole, bioframe.read_table(path, schema="narrowPeak")]:
        table = read_intervals(peaks)
        assert (table["strength"].tolist(), table["summit"].tolist()) == (STRENGTHS, SUMMITS)
        assert places(peaks) == PLACES and table["name"].tolist() == ["p1", "p2", "p3"]
    cells = anndata.AnnData(var=pd.DataFrame(index=text("{c}:{s}-{e}").split()))
    for regions in (cells, cells.var_names, cells.var, text("{c}:{s1}-{e}").split(), PLACES):
        assert places(regions) == PLACES
    assert result_table(read_regions(cells, HG19), {}).index.equals(cells.var_names)
    with pytest.raises(EpicastError, match="from a dict"):
        read_intervals({})


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([2, 0, 1]),
        pd.Index([7, 7, 9], name="row"),
        pd.Index(["a", "b", "c"]),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["gene", "site"]),
    ],
)
def test_results_have_the_users_index_and_names(index):
    frame = pd.DataFrame(PLACES, index, ["chrom", "start", "end"])
    pd.testing.assert_frame_equal(result_table(read_regions(frame, HG19), {"T": [1, 2, 3]}), frame.assign(T=[1, 2, 3]))
    named = read_regions(frame.assign(name=["007", ".", "MYC"]), HG19)
    assert named.index.equals(pd.RangeIndex(3))
    assert result_table(named, {"T": [1, 2, 3]}).iloc[:, -1].fillna("").tolist() == ["007", "", "MYC"]


def test_names_and_format_survive_a_liftover(save, tmp_path):
    (tmp_path / "chain").write_text("chain 1 chr1 9000 + 0 2000 chr1 9000 + 10 2010 1\n2000\n")
    peaks = read_intervals(save(text(NARROW)))
    lifted = lift_intervals(peaks, tmp_path / "chain", "peaks")
    assert lifted[["start", "name"]].to_numpy().tolist() == [[1010, "p1"]]
    assert lifted.attrs["format"].startswith("Read as narrowPeak")
