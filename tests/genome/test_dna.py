import pickle
import random
import struct

import pytest

from epicast import EpicastError
from epicast.genome.chromosomes import Genome
from epicast.genome.dna import Dna
from epicast.genome.dna.fasta_index import fasta_index

GENOME = Genome({"chr1": 12})
EXPECTED = [4, 0, 1, 2, 3, 4, 4, 4, 4, 3, 2, 1, 0, 4]
# ACGT NNNN TGCA in UCSC's layout: the header, the index, and a record with one block of N. T, C, A, G are 0 to 3.
TWO_BIT = (
    struct.pack("<4I", 0x1A412743, 0, 1, 0)
    + struct.pack("<B4sI", 4, b"chr1", 25)
    + struct.pack("<6I", 12, 1, 4, 4, 0, 0)
    + bytes([0b10011100, 0, 0b00110110])
)
FASTA = b">1 a\nACGTN\nNNNtg\nca\n"


@pytest.mark.parametrize("files", [{"dna": TWO_BIT}, {"dna": FASTA}, {"dna": FASTA, "dna.fai": b"1\t12\t5\t5\t6\n"}])
def test_all_forms_give_the_same_bases_and_leave_no_file(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    dna = Dna(tmp_path / "dna", GENOME, ["chr1"])
    assert dna.codes("chr1", -1, 13).tolist() == EXPECTED
    assert pickle.loads(pickle.dumps(dna)).codes("chr1", 3, 10).tolist() == EXPECTED[4:11]
    packed = dna.packed("chr1")
    assert (packed.starts.tolist(), packed.ends.tolist()) == ([0, 8], [4, 12])
    assert packed.bytes[[0, 2]].tolist() == [0b10011100, 0b00110110]
    assert {file.name for file in tmp_path.iterdir()} == set(files)


@pytest.mark.parametrize("kept", [10, 30, -2])
def test_a_truncated_2bit_is_refused(tmp_path, kept):
    (tmp_path / "dna").write_bytes(TWO_BIT[:kept])
    with pytest.raises(EpicastError, match="truncated"):
        Dna(tmp_path / "dna", GENOME, ["chr1"]).codes("chr1", 0, 12)


@pytest.mark.parametrize("index", [b"1\t12\t5\t4\t5\n", b"1\t12\t11\t5\t6\n"])
def test_the_index_of_another_file_is_refused(tmp_path, index):
    (tmp_path / "dna").write_bytes(FASTA)
    (tmp_path / "dna.fai").write_bytes(index)
    with pytest.raises(EpicastError, match="another file"):
        Dna(tmp_path / "dna", GENOME, ["chr1"]).codes("chr1", 0, 12)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("flaw", [None, "short line", "blank line", "space", "no last newline", "empty record"])
def test_only_even_lines_are_read_in_place_and_all_give_the_same_bases(tmp_path, ending, flaw):
    rng = random.Random(0)
    records = {f"chr{size}": "".join(rng.choices("ACGT", k=size)) for size in (3, 60, 3840, 3841, 30_007)}
    lines = []
    for name, bases in records.items():
        lines += [f">{name} text", *(bases[start : start + 60] for start in range(0, len(bases), 60))]
    line = lines[-9]
    flawed = {"short line": [line[:7], line[7:]], "blank line": ["", line], "space": [f"{line[:7]} {line[7:]}"]}
    lines[-9:-8] = flawed.get(flaw, [line])
    text = ending.join([">empty"] * (flaw == "empty record") + lines + [""] * (flaw != "no last newline"))
    (tmp_path / "dna").write_bytes(text.encode())
    assert (fasta_index(tmp_path / "dna") is not None) == (flaw in (None, "no last newline"))
    dna = Dna(tmp_path / "dna", Genome({name: len(bases) for name, bases in records.items()}), records)
    for name, bases in records.items():
        assert dna.letters(name, 1, len(bases)).tobytes().decode() == bases[1:]
