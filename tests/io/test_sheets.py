import pytest

from epicast import EpicastError
from epicast.io.sheets import Experiment, read_sheet

CLEAN = "cell\tassay\tfile\tmissing_chroms\nCélula 1, day 2\tDNase\ta.bed\t\nB\tH3K27ac\tb.bed\tchr1,chr8\n"
COMMAS = 'cell,assay,file,missing_chroms\n"Célula 1, day 2",DNase,a.bed,NA\nB,H3K27ac,b.bed,"chr1,chr8"\n'


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "a.bed").touch()
        (tmp_path / "b.bed").touch()
        (tmp_path / "sheet").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_sheet(tmp_path / "sheet")

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        COMMAS,
        COMMAS.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\t", ";").replace("\n", "\r\n"),
        CLEAN.replace("\t", " \t "),
        CLEAN.replace("cell", "CELL").replace("missing_chroms", "Missing chroms"),
        CLEAN.replace("DNase", "dnase-seq").replace("H3K27ac", "h3k27AC"),
        "Our samples\n\n" + CLEAN.replace("\n", "\n\t\t\t\n"),
        CLEAN + "b\tH3K27ac\tb.bed\tchr1,chr8\n",
    ],
)
def test_sheets_as_spreadsheets_save_them(read, tmp_path, content):
    assert read(content) == [
        Experiment("Célula 1, day 2", "DNase", tmp_path / "a.bed"),
        Experiment("B", "H3K27ac", tmp_path / "b.bed", ("chr1", "chr8")),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("cell\tfile\nA\ta.bed\n", "needs a header row with the columns cell, assay, file"),
        ("cell\tassay\tfile\n", "no rows"),
        (CLEAN + "C\t\ta.bed\n", "line 4: the column 'assay' is empty"),
        (CLEAN + "C\tCTCF\tc.bed\n", "line 4: there is no file"),
        (COMMAS.replace('"chr1,chr8"', "chr1,chr8"), "line 3: more fields"),
        (b"PK\x03\x04", "Excel"),
    ],
)
def test_bad_sheets(read, content, message):
    with pytest.raises(EpicastError, match=message):
        read(content)
