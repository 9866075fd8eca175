import numpy as np
import pandas as pd
import pytest

from epicast import epitome
from epicast.errors import EpicastError


@pytest.fixture(scope="module")
def regions(peaks_of):
    some = peaks_of("liver1", "CTCF").sample(20, random_state=0)[[0, 1, 2]]
    return pd.concat([some, pd.DataFrame([("chrEBV", 0, 100)])], ignore_index=True)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_probabilities_are_those_of_predict(query_file, peak_panel, peak_models, regions, method):
    arguments = query_file, peak_panel, peak_models[method]
    explained = epitome.explain(*arguments, regions=regions).regions
    predicted = epitome.predict(*arguments, regions=regions)
    for target, threshold in predicted.summary[["target", "threshold"]].to_numpy():
        own, scores = explained[explained["target"] == target], predicted.scores[target]
        np.testing.assert_allclose(own["probability"], scores, atol=2e-4)
        np.testing.assert_array_equal(own["called"], (scores >= threshold).astype(float).where(scores.notna()))
        assert np.isnan(own["probability"].iloc[20])


def test_evidence_equals_counting_bins(query_file, peak_panel, peak_models, regions, peaks_of, bins_of):
    result = epitome.explain(query_file, peak_panel, peak_models["default"], ["CTCF"], regions=regions[:20])
    assert set(result.evidence["reference"]) == set(peak_panel.cells) - {"blood1"}
    query = bins_of(peaks_of("query"))
    for cell, rows in result.evidence.groupby("reference"):
        opened, bound = bins_of(peaks_of(cell)), bins_of(peaks_of(cell, "CTCF"))
        for row in rows.itertuples():
            here, near = (bins_of([(row.chrom, row.start - margin, row.end + margin)]) for margin in (0, 5800))
            either = len(near & (query | opened))
            local = len(near & query & opened) / either if either else np.nan
            assert (row.bound, row.accessible) == (bool(here & bound), bool(here & opened))
            assert row.local_similarity == pytest.approx(local, nan_ok=True)
            assert row.similarity == pytest.approx(len(query & opened) / len(query | opened))
            assert result.regions["accessible"][row.region - 1] == bool(here & query)
    assert list(result.regions["bound"]) == list(result.evidence.groupby("region")["bound"].sum())
    effects = result.evidence.groupby("bound")["effect"].mean()
    assert effects[0] < 0 < effects[1]


def test_a_reference_that_was_not_measured_is_not_unbound(query_file, peak_panel, peak_models, panel_of, peaks_of):
    tables = {(cell, assay): peaks_of(cell, assay) for cell in ("liver1", "skin1") for assay in ("DNase", "CTCF")}
    panel = panel_of(tables, missing={("skin1", "CTCF"): ("chr1",)})
    result = epitome.explain(query_file, panel, peak_models["default"], ["CTCF"], regions=tables["liver1", "CTCF"][:1])
    evidence = result.evidence.set_index("reference")
    assert np.isnan(evidence["bound"]["skin1"])
    assert np.isnan(evidence["effect"]["liver1"])
    assert result.regions[["bound", "references"]].to_numpy().tolist() == [[1, 1]]


def test_regions_without_any_value_are_refused(peak_panel, peak_models, peaks_of):
    query = peaks_of("query")
    with pytest.raises(EpicastError, match="No region .* can be predicted"):
        epitome.explain(query[query[0] != "chr1"], peak_panel, peak_models["default"], regions=query[:1])


def test_command_takes_a_browser_position(cli, query_file, peak_panel, peak_models, tmp_path):
    peak_models["default"].save(tmp_path / "model")
    (tmp_path / "dataset_1.dat").write_text("chr2:10,001-12,000\n")
    options = ["--panel", peak_panel.path, "--model", tmp_path / "model", "--regions", tmp_path / "dataset_1.dat"]
    cli("epitome", "explain", query_file, *options, "--target", "ctcf", "-o", out := tmp_path / "out")
    assert {file.name for file in out.glob("[!.]*")} == {"regions.tsv", "evidence.tsv", "evidence.png", "report.html"}
    assert "CTCF at chr2:10,001-12,000 has a probability of" in (out / "report.html").read_text()


def test_the_report_opens_with_the_calls_and_names_the_regions(query_file, peak_panel, peak_models, peaks_of, tmp_path):
    regions = (
        peaks_of("query", "CTCF").iloc[:2, :3].set_axis(["chrom", "start", "end"], axis=1).assign(name=["rs1", "<b>"])
    )
    result = epitome.explain(query_file, peak_panel, peak_models["default"], ["CTCF"], regions=regions, output=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert f"calls CTCF in {result.regions['called'].sum():.0f} of 2." in page
    assert "CTCF at rs1 (chr1:" in page and "&lt;b&gt; (chr1:" in page
