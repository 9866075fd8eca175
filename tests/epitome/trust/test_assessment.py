from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from epicast import EpicastError, epitome
from epicast.epitome.metrics import auprc_of_counts
from epicast.epitome.trust import grades
from epicast.epitome.trust.calibration import estimate_platt
from epicast.io.sheets import Experiment, read_sheet


@pytest.fixture(scope="module")
def sheet(simulated):
    return read_sheet(simulated / "sheet.tsv")


def summary_of(folder):
    return pd.read_csv(folder / "summary.tsv", sep="\t", index_col="target")


def test_auprc_of_counts_equals_scikit_learns():
    rng = np.random.default_rng(0)
    scores = rng.integers(9, size=500)
    labels = rng.random(500) < scores / 12
    counts = np.array([np.bincount(scores[labels == label], minlength=12) for label in (False, True)])
    assert auprc_of_counts(counts) == pytest.approx(average_precision_score(labels, scores))


def test_an_estimate_expects_as_many_bound_bins_as_the_reference_has():
    logits = np.linspace(-19.99, 19.99, 2000)
    histogram = 1e4 * np.exp(-(logits**2) / 18)
    calibration = estimate_platt(histogram, 90_000)
    assert histogram @ calibration.probabilities(logits) == pytest.approx(90_000, rel=1e-3) and not calibration.measured


def test_the_rule_finds_planted_quantiles():
    rng = np.random.default_rng(0)
    promised = rng.uniform(0.4, 1.0, 600)
    rule = grades.fit_rule(
        np.column_stack([np.ones(600), promised, promised]), np.sin(promised + rng.uniform(-0.25, 0.25, 600)) ** 2
    )
    assert grades.precision_range([1, 0.7, 0.1], rule).low <= round(np.sin(0.1) ** 2, 2)
    assert grades.precision_range([1, 0.7, 0.7], rule) == pytest.approx(np.sin([0.525, 0.7, 0.875]) ** 2, abs=0.03)


def test_one_reference_gives_no_validation_figure(cli, sheet, peak_panel, query_file, tmp_path):
    panel = epitome.build_panel([row for row in sheet if row.cell == "blood1"], peak_panel.genome, tmp_path / "panel")
    cli("epitome", "predict", query_file, "--panel", panel.path, "--target", "CTCF", "-o", tmp_path / "out")
    row = summary_of(tmp_path / "out").loc["CTCF"]
    assert np.isnan(row["validation_precision"]) and row["precision_basis"] == "estimated from like targets"
    assert row["peaks"] > 100 and 0 <= row["precision_low"] < row["precision_high"] <= 1
    asked = epitome.predict(query_file, panel, None, ["CTCF"], precision=0.5).summary.iloc[0]
    assert asked["peaks"] == 0 and "not measured" in asked["no_peaks_because"]


def test_a_panel_in_which_no_cell_is_a_reference_does_not_build(sheet, peak_panel, tmp_path):
    renamed = [replace(row, cell=f"{row.cell} open") if row.assay == "DNase" else row for row in sheet]
    with pytest.raises(EpicastError, match="none can be a reference"):
        epitome.build_panel(renamed, peak_panel.genome, tmp_path / "panel")
    assert not list(tmp_path.iterdir())


def test_a_precision_out_of_reach_costs_only_that_targets_peaks(peak_panel, query_file):
    summary = epitome.predict(query_file, peak_panel, None, ["CTCF", "MAX"], precision=0.999).summary
    highest = {
        target: max(epitome.load_model().calibrations_for(peak_panel, [target])[target].precision)
        for target in ("CTCF", "MAX")
    }
    assert min(highest.values()) < 0.999
    for row in summary.itertuples():
        assert (row.peaks == 0 and "not reached" in row.no_peaks_because) if highest[row.target] < 0.999 else row.peaks


def test_a_query_that_is_in_the_panel_is_recognised_first(cli, simulated, peak_panel, query_file, tmp_path):
    job = ["--panel", peak_panel.path, "--target", "CTCF", "-o", tmp_path]
    assert "own cell liver1" in cli("epitome", "predict", simulated / "liver1.DNase.narrowPeak.gz", *job)
    assert "own cell liver1" in (tmp_path / "report.html").read_text().split("</h1>")[1][:80]
    assert summary_of(tmp_path)["precision_low"].isna().all()
    assert "own cell" not in cli("epitome", "predict", query_file, *job)


@pytest.fixture(scope="module")
def with_lineage_factors(simulated, sheet, peak_panel, tmp_path_factory):
    """LIVERF and BLOODF bind what only one cell has open. NOISE is other noise in each cell."""
    folder, rows = tmp_path_factory.mktemp("lineage"), []
    opened = {cell: peak_panel.track(cell, "accessibility") for cell in peak_panel.cells}

    def write(cell, assay, peaks):
        table = pd.concat(pd.DataFrame(own[["start", "end"]]).assign(chrom=chrom) for chrom, own in peaks.items())
        table[["chrom", "start", "end"]].to_csv(folder / f"{cell}{assay}", sep="\t", header=False, index=False)
        rows.append(Experiment(cell, assay, folder / f"{cell}{assay}"))

    for cell, assay in {"liver1": "LIVERF", "blood1": "BLOODF"}.items():
        write(
            cell,
            assay,
            {chrom: peaks[~open_in_others(opened, cell, chrom)] for chrom, peaks in opened[cell].peaks.items()},
        )
    for number, cell in enumerate(["liver1", "liver2", "skin1"]):
        rng = np.random.default_rng(number)
        starts = {
            chrom: np.sort(rng.choice(size // 2000, size // 5000, False)) * 2000
            for chrom, size in peak_panel.genome.sizes.items()
        }
        write(
            cell,
            "H3K9me3",
            {chrom: np.rec.fromarrays([own, own + 1900], names="start,end") for chrom, own in starts.items()},
        )
    return epitome.build_panel(sheet + rows, peak_panel.genome, folder / "panel.h5")


def open_in_others(opened, cell, chrom):
    summits = opened[cell].peaks[chrom]["summit"][:, None]
    others = np.concatenate([track.peaks[chrom] for other, track in opened.items() if other != cell])
    return ((others["start"] - 100 <= summits) & (summits < others["end"] + 100)).any(axis=1)


def test_a_lacking_factor_and_a_useless_target_get_tracks_but_no_peaks(cli, simulated, with_lineage_factors, tmp_path):
    own = pd.read_csv(simulated / "blood1.DNase.narrowPeak.gz", sep="\t", header=None)
    own.assign(start=own[1] + 7, end=own[2] + 9)[[0, "start", "end"]].to_csv(
        tmp_path / "like-blood1.bed", sep="\t", header=False, index=False
    )
    targets = [f"--target={target}" for target in ("LIVERF", "BLOODF", "CTCF", "H3K9me3")]
    cli(
        "epitome",
        "predict",
        tmp_path / "like-blood1.bed",
        "--panel",
        with_lineage_factors.path,
        *targets,
        "-o",
        tmp_path / "out",
    )
    summary = summary_of(tmp_path / "out")
    assert summary["active"].to_dict() == {"LIVERF": "no", "BLOODF": "yes", "CTCF": "yes", "H3K9me3": "yes"}
    assert summary["grade"]["H3K9me3"] == "no better than average" != summary["grade"]["CTCF"]
    assert (summary["peaks"] > 0).tolist() == [False, True, True, False]
    assert (tmp_path / "out" / "LIVERF.bigWig").stat().st_size > 1000 and not (
        tmp_path / "out" / "LIVERF.bed"
    ).read_text()

    regions = pd.read_csv(with_lineage_factors.path.with_name("liver1LIVERF"), sep="\t", header=None)
    assert (
        not epitome.explain(tmp_path / "like-blood1.bed", with_lineage_factors, regions=regions, targets=["LIVERF"])
        .regions["called"]
        .any()
    )

    default = epitome.predict(tmp_path / "like-blood1.bed", with_lineage_factors, chroms=["chr9"])
    assert {"H3K9me3", "LIVERF"} <= set(default.left_out["target"])
    assert "H3K9me3" not in default.tracks and {"CTCF", "BLOODF"} <= set(default.tracks)


def test_a_range_says_when_its_rule_was_not_measured_for_this_run(peak_panel, peak_models, query_file, monkeypatch):
    def basis(model):
        return epitome.predict(query_file, peak_panel, model, ["CTCF"], chroms=["chr9"]).summary["precision_basis"][0]

    assert basis(None) == "validated on this panel"
    assert "default method's rule" in basis(peak_models["paper"])
    monkeypatch.setattr("epicast.epitome.trust.assessment.SHALLOW", 10**4)
    assert "deeper samples" in basis(None)


def test_references_are_named_by_chromosome(sheet, peak_panel, query_file, tmp_path):
    holes = [
        replace(row, missing_chroms=("chr2",) if row.cell == "skin1" else ("chr1", "chr2"))
        if row.assay == "MAX"
        else row
        for row in sheet
    ]
    panel = epitome.build_panel([row for row in holes if "blood" not in row.cell], peak_panel.genome, tmp_path / "p")
    row = epitome.predict(query_file, panel, None, ["MAX"]).summary.iloc[0]
    assert row["references_by_chromosome"] == "liver1, liver2, skin1; on chr1: skin1; on chr2: none"
    assert row["no_value"] == "no reference was measured on chr2"


def test_a_damaged_or_read_only_cache_does_not_matter(peak_panel, query_file, tmp_path, monkeypatch):
    def summary():
        return epitome.predict(query_file, peak_panel, None, ["CTCF"], chroms=["chr9"]).summary

    monkeypatch.setenv("EPICAST_CACHE", str(tmp_path))
    expected = summary()
    assert list(tmp_path.glob("calibration-*.json"))
    for file in tmp_path.glob("*.json"):
        file.write_text("")
    pd.testing.assert_frame_equal(summary(), expected)
    # Root may write to any folder, but not below a file.
    monkeypatch.setenv("EPICAST_CACHE", str(file / "cache"))
    pd.testing.assert_frame_equal(summary(), expected)
