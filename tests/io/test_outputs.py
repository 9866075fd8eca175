import pandas as pd
import pytest

from epicast import EpicastError
from epicast.io.outputs import atomic_file, atomic_folder, write_table
from epicast.names import file_stem
from epicast.reporting.report import Report


def test_a_failure_leaves_nothing_and_keeps_the_earlier_result(tmp_path):
    (tmp_path / "old").write_text("kept")
    with pytest.raises(ZeroDivisionError), atomic_file(tmp_path / "old") as staged:
        staged.write_text("half")
        raise ZeroDivisionError
    with pytest.raises(ZeroDivisionError), atomic_folder(tmp_path / "new" / "deeper") as staged:
        (staged / "a").write_text("half")
        raise ZeroDivisionError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "kept"}


def test_a_result_never_replaces_an_input(tmp_path):
    (tmp_path / "CTCF.bed").write_text("mine")
    with pytest.raises(EpicastError, match="would replace"), atomic_folder(tmp_path, [tmp_path / "CTCF.bed"]) as staged:
        (staged / "CTCF.bed").write_text("result")
    assert (tmp_path / "CTCF.bed").read_text() == "mine"


def test_names_stay_text_in_tables(tmp_path):
    write_table(pd.DataFrame({"cell": ["=1+1", "K562", "-"], "@x": [-1.5, None, 2]}), tmp_path / "t")
    assert (tmp_path / "t").read_text() == "cell\t'@x\n'=1+1\t-1.5\nK562\tNA\n-\t2\n"


def test_names_stay_text_in_file_names():
    stems = [file_stem(name) for name in ("../x", "a/b", "a b", "a_b", "..", "-rf", "x" * 400, "H2A.Z")]
    assert len(set(stems)) == len(stems) and stems[-1] == "H2A.Z"
    assert all("/" not in stem and stem[0] not in ".-" and len(stem) < 120 for stem in stems)


def test_names_stay_text_in_reports(tmp_path):
    name = "<script>$\\nonsense$"
    report = Report(name)
    report.facts({name: name})
    report.notes([name])
    report.table(pd.DataFrame({name: [name]}))
    with report.figure("plot", name) as figure:
        figure.subplots().set_title(name)
    report.write(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page and page.count("&lt;script&gt;") == 8
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def run_into(folder, *names, inputs=()):
    with atomic_folder(folder, inputs) as staged:
        for name in names:
            (staged / name).write_text("result")


def files_in(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("[!.]*") if file.is_file()}


def test_the_rest_of_a_replaced_run_moves_aside_and_all_else_stays(tmp_path):
    run_into(tmp_path, "summary.tsv", "MAX.bed", "edited.bed", "input.bed", "renamed.bed")
    run_into(tmp_path, "unrelated.tsv")
    (tmp_path / "edited.bed").write_text("now mine")
    (tmp_path / "renamed.bed").rename(tmp_path / "saved.bed")
    (tmp_path / "mine.bed").write_text("mine")
    staying = {"summary.tsv", "edited.bed", "input.bed", "saved.bed", "mine.bed", "unrelated.tsv"}
    run_into(tmp_path, "summary.tsv", "CTCF.bed", inputs=[tmp_path / "input.bed"])
    assert files_in(tmp_path) == staying | {"CTCF.bed", "earlier-run-1/MAX.bed"}
    run_into(tmp_path, "summary.tsv")
    assert files_in(tmp_path) == staying | {"earlier-run-1/MAX.bed", "earlier-run-2/CTCF.bed"}


@pytest.mark.parametrize("record", ["", "[1]", '[{"summary.tsv": 3}]'])
def test_without_a_usable_record_leftovers_are_named_and_not_touched(tmp_path, caplog, record):
    run_into(tmp_path, "summary.tsv", "MAX.bed")
    (tmp_path / ".epicast-runs.json").write_text(record)
    run_into(tmp_path, "summary.tsv")
    assert files_in(tmp_path) == {"summary.tsv", "MAX.bed"}
    assert "Also there, but not from this run: MAX.bed." in caplog.messages
