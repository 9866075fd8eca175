import pandas as pd


def test_the_demo_beats_the_average_and_writes_its_reports(cli, tmp_path):
    cli("demo", "-o", tmp_path)
    scores = pd.read_csv(tmp_path / "scores.tsv", sep="\t")
    assert len(scores) == 5 and (scores["epicast"] > scores["average of references"]).all()
    assert len(list(tmp_path.rglob("report.html"))) == 3
    assert "references on 5 of them" in (tmp_path / "report.html").read_text().split('class="lead"')[1]


def test_info_lists_what_is_built_in_and_shows_a_card(cli):
    overview = cli("info")
    assert all(name in overview for name in ("encode-hg38", "roadmap-hg19", "CTCF", "ocelot-H3K4me1"))
    assert "held out:" in cli("info", "epitome") and "kind: Ocelot model" in cli("info", "ocelot-h3k4me1")
