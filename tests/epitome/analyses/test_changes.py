import numpy as np
import pandas as pd
import pytest

from epicast import epitome
from epicast.epitome.analyses.depth import drop_marginal_sites, match_peak_counts, match_quantiles
from epicast.epitome.panel.building import read_track
from epicast.errors import EpicastError

SIGNAL = 6


@pytest.fixture(scope="module")
def compare(peak_panel, peak_models):
    return lambda samples, **options: epitome.compare_samples(
        samples, peak_panel, peak_models["default"], ["H3K27ac"], **options
    )


@pytest.mark.parametrize("thinning", ["weakest", "random", "unscored"])
def test_a_sample_with_more_peaks_does_not_look_more_bound(compare, peaks_of, thinning):
    deep = peaks_of("query").sample(frac=1, random_state=0)
    if thinning == "weakest":
        deep = deep.sort_values(SIGNAL, ascending=False)
    elif thinning == "unscored":
        deep = deep[[0, 1]].assign(end=deep[1] + 300)
    samples = {"deep": deep, "middle": deep.head(len(deep) * 2 // 3), "shallow": deep.head(len(deep) // 3)}
    raw, normalised = (compare(samples, regions=deep, normalise=on).scores["H3K27ac"] for on in (False, True))
    assert raw["deep"].mean() > 1.1 * raw["shallow"].mean()
    for sample in ("middle", "shallow"):
        assert normalised["deep"].mean() == pytest.approx(normalised[sample].mean(), rel=0.05)
    if thinning != "random":
        assert (normalised["deep"] - normalised["shallow"]).abs().quantile(0.95) < 0.1


def test_regions_that_close_are_found_though_the_sample_is_shallower_too(compare, peaks_of, bins_of):
    before = peaks_of("query").sort_values(SIGNAL, ascending=False)
    # Enhancers of this cell: at a site that every reference has acetylated, closing says little.
    own = bins_of(peaks_of("query", "H3K27ac")) - bins_of(peaks_of("liver1", "H3K27ac"))
    strong = before.head(300)
    closed = strong[[bins_of([row]) <= own for row in strong.to_numpy()]]
    samples = {"before": before, "after": before.drop(closed.index).head(600)}
    top = compare(samples, top=10).regions
    assert [bool(bins_of([row]) & bins_of(closed)) for row in top[["chrom", "start", "end"]].to_numpy()] == [True] * 10
    assert list(top["change"]) == pytest.approx(list(top["before"] - top["after"]))
    # Asked only about regions that all close, normalising must not level them.
    only = compare(samples, regions=closed).scores["H3K27ac"]
    assert list(only["start"]) == list(closed[1])
    assert only["before"].mean() > only["after"].mean() + 0.15


def test_without_normalising_the_scores_are_those_of_predict(compare, peak_panel, peak_models, peaks_of, test_data):
    regions, samples = test_data / "peaks" / "regions.bed", {cell: peaks_of(cell) for cell in ("query", "blood1")}
    result = compare(samples, regions=regions, normalise=False)
    alone = [
        epitome.predict(peaks, peak_panel, peak_models["default"], ["H3K27ac"], regions=regions).scores["H3K27ac"]
        for peaks in samples.values()
    ]
    np.testing.assert_allclose(result.scores["H3K27ac"][list(samples)].T, alone, atol=1e-4)
    turnover = 1 - np.nansum(np.minimum(*alone)) / np.nansum(np.maximum(*alone))
    assert result.targets["turnover"].item() == pytest.approx(turnover, abs=1e-4)


def test_an_unmeasured_chromosome_is_neither_low_depth_nor_change(compare, peaks_of):
    whole = peaks_of("query")
    result = compare({"whole": whole, "part": whole[whole[0] != "chr1"]})
    scores = result.scores["H3K27ac"]
    assert scores["part"][scores["chrom"] == "chr1"].isna().all()
    assert "chr1" not in set(result.regions["chrom"])
    assert (result.samples["used"] > 0.9 * result.samples["peaks"]).all()


def test_the_strongest_peaks_stay(peak_panel):
    rows = pd.DataFrame({"chrom": "chr1", "start": [0, 1000, 2000], "end": [100, 1100, 2100], "strength": [5, 1, 9]})
    tracks = {"three": read_track(rows, peak_panel.genome), "two": read_track(rows[:2], peak_panel.genome)}
    kept = {name: list(track.peaks["chr1"]["start"]) for name, track in match_peak_counts(tracks).items()}
    assert kept == {"three": [0, 2000], "two": [0, 1000]}


def test_a_weak_peak_stays_if_all_samples_have_it_or_one_has_it_strongly(peak_panel):
    def track(kilobases_weakest_first):
        starts = 1000 * np.array(kilobases_weakest_first)
        rows = {"chrom": "chr1", "start": starts, "end": starts + 100, "strength": range(len(starts))}
        return read_track(pd.DataFrame(rows), peak_panel.genome)

    strong = [11, 12, 13, 14, 15]
    tracks = {"a": track([1, 2, 3, 4, *strong]), "b": track([1, 5, 6, 3, *strong]), "c": track([1, 5, 7, 8, *strong])}
    kept = {name: list(own.peaks["chr1"]["start"] // 1000) for name, own in drop_marginal_sites(tracks).items()}
    assert kept == {"a": [1, 3, 4, *strong], "b": [1, 3, *strong], "c": [1, 8, *strong]}


def test_quantile_matching_on_a_worked_case():
    background = np.array([[0.1, 0.1, 0.5, 0.9], [0.7, 0.3, 0.5, np.nan]])
    scores = np.array([[0.1, 0.5, 0.3, np.nan], [0.3, 0.5, 0.7, 1]])
    np.testing.assert_allclose(match_quantiles(scores, background), [[0.25, 0.6, 0.425, np.nan], [0.2, 0.3, 0.6, 1]])


def test_command_keeps_names_as_text(cli, peak_panel, peak_models, test_data, tmp_path):
    peak_models["default"].save(tmp_path / "dataset_1.dat")
    names = {"<b>$0 h$": "query", "=1+1": "blood1"}
    rows = [f"{name}\t{test_data}/peaks/{cell}.DNase.narrowPeak.gz\n" for name, cell in names.items()]
    (tmp_path / "dataset_2.dat").write_text("cell\tfile\n" + "".join(rows))
    options = ["--panel", peak_panel.path, "--model", tmp_path / "dataset_1.dat", "--chrom", "chr9", "--top", "5"]
    cli("epitome", "compare", tmp_path / "dataset_2.dat", *options, "-o", out := tmp_path / "out")
    files = {"regions.tsv", "targets.tsv", "samples.tsv", "scores", "CTCF.tsv", "H3K27ac.tsv", "heatmap.png"}
    assert {file.name for file in out.rglob("[!.]*")} == {*files, "report.html"}
    regions = pd.read_csv(out / "regions.tsv", sep="\t")
    assert list(regions) == ["target", "chrom", "start", "end", "change", "<b>$0 h$", "'=1+1"]
    assert list(regions["chrom"]) == ["chr9"] * 10
    assert "<b>" not in (out / "report.html").read_text()


def test_bad_samples_are_refused_and_nothing_is_written(compare, query_file, shifted_query, tmp_path):
    refusals = {
        "two or more samples": {"a": query_file},
        "Give that sample another name": {"start": query_file, "later": query_file},
        "shifted.bed does not fit this panel": {"a": query_file, "b": shifted_query},
    }
    for message, samples in refusals.items():
        with pytest.raises(EpicastError, match=message):
            compare(samples, output=tmp_path / "out")
    assert not list(tmp_path.iterdir())
