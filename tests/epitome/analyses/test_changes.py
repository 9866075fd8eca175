import gzip

import numpy as np
import pandas as pd
import pytest

from epicast import epitome
from epicast.epitome.analyses import changes
from epicast.errors import EpicastError
from epicast.genome.motifs import load_motifs

SIGNAL = 6


@pytest.fixture(scope="module")
def compare(peak_panel, peak_models):
    return lambda samples, targets=("H3K27ac",), **options: epitome.compare_samples(
        samples, peak_panel, peak_models["default"], targets, **options
    )


@pytest.fixture(scope="module")
def without_ctcf(peaks_of, bins_of):
    """A cell's peaks without a share of those on CTCF's sites."""
    sites = bins_of(pd.concat(peaks_of(cell, "CTCF") for cell in ("blood2", "liver1", "liver2", "skin1")))

    def remove(peaks, share):
        is_bound = np.array([bool(bins_of([row]) & sites) for row in peaks.to_numpy()])
        return peaks[~is_bound | (np.random.default_rng(0).random(len(peaks)) > share)]

    return remove


@pytest.mark.parametrize("thinning", ["weakest", "unscored"])
def test_a_sample_with_more_peaks_does_not_look_more_bound(compare, peaks_of, thinning):
    deep = peaks_of("query").sample(frac=1, random_state=0)
    if thinning == "weakest":
        deep = deep.sort_values(SIGNAL, ascending=False)
    else:
        deep = deep[[0, 1]].assign(end=deep[1] + 300)
    samples = {"deep": deep, "middle": deep.head(len(deep) * 2 // 3), "shallow": deep.head(len(deep) // 3)}
    raw, normalised = (compare(samples, regions=deep, normalise=on).scores["H3K27ac"] for on in (False, True))
    assert raw["deep"].mean() > 1.1 * raw["shallow"].mean()
    for sample in ("middle", "shallow"):
        assert normalised["deep"].mean() == pytest.approx(normalised[sample].mean(), rel=0.05)
    assert (normalised["deep"] - normalised["shallow"]).abs().quantile(0.95) < 0.1


def test_a_loss_over_the_whole_genome_is_not_turned_into_gains(compare, peaks_of):
    before = peaks_of("query")
    scores = compare({"before": before, "after": before.sample(frac=0.5, random_state=0)}).scores["H3K27ac"]
    change = scores["after"] - scores["before"]
    assert (change > 0.15).sum() < 0.05 * (change < -0.15).sum()


def test_the_factor_whose_sites_close_is_named_with_its_sign(compare, peaks_of, without_ctcf):
    samples = {"before": peaks_of("query"), "after": without_ctcf(peaks_of("query"), 0.7)}
    forward, backward = (compare(order, ()).targets for order in (samples, dict(reversed(samples.items()))))
    first = forward.iloc[0]
    assert list(forward)[:4] == ["target", "turnover", "mean_change", "regions"]
    assert (first["target"], first["higher_in"], first["lower_in"]) == ("CTCF", "before", "after")
    assert first["effect"] < -0.5 and first["q_value"] < 0.05 and first["lost"] > 200 and first["gained"] == 0
    assert backward["effect"][0] == pytest.approx(-first["effect"], abs=0.05)
    assert backward["higher_in"][0] == "before"


def test_a_thinned_copy_differs_in_no_factor(compare, peaks_of):
    whole = peaks_of("query")
    for copy in (whole.sample(frac=0.6, random_state=0), whole.nlargest(len(whole) // 2, SIGNAL), whole):
        assert compare({"whole": whole, "copy": copy}, (), top=1).targets["q_value"].min() > 0.05


def test_replicates_that_disagree_weaken_the_finding(compare, peaks_of, without_ctcf):
    whole = peaks_of("query")

    def ctcf(*shares):
        samples = {"a1": whole, "a2": whole} | {f"b{share}": without_ctcf(whole, share) for share in shares}
        result = compare(samples, ["CTCF"], groups={name: name[0] for name in samples}, chroms=["chr1", "chr2"])
        top = result.regions.iloc[0]
        assert top["change"] == pytest.approx(top[["a1", "a2"]].mean() - top[list(samples)[2:]].mean())
        assert top["higher_in"] == result.targets["higher_in"].item() == "a"
        return result.targets["q_value"].item()

    assert ctcf(0.6, 0.65) < 0.05 < ctcf(0, 0.9)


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


@pytest.mark.parametrize("from_base", [0, 1_000_000])
def test_an_unmeasured_chromosome_or_stretch_is_neither_low_depth_nor_change(compare, peaks_of, from_base):
    whole = peaks_of("query")
    result = compare({"whole": whole, "part": whole[(whole[0] != "chr1") | (whole[1] < from_base)]})
    scores = result.scores["H3K27ac"].query("chrom == 'chr1' and start > @from_base + 1000")
    assert len(scores) and scores["part"].isna().all()
    assert (result.samples["used"] > 0.9 * result.samples["peaks"]).all()
    assert result.targets["lost"].item() < 0.03 * result.targets["sites"].item()


def test_a_hole_in_the_panel_is_not_counted(panel_of, peaks_of, without_ctcf):
    cells = ("blood1", "liver1", "skin1")
    tables = {(cell, assay): peaks_of(cell, assay) for cell in cells for assay in ("DNase", "CTCF")}
    panel = panel_of(tables, missing={(cell, "CTCF"): ("chr1",) for cell in cells})
    whole = peaks_of("query")
    samples = {"before": whole, "after": without_ctcf(whole, 0.5)}
    everywhere, measured = (
        epitome.compare_samples(samples, panel, chroms=chroms) for chroms in ((), ("chr2", "chr7", "chr9", "chr22"))
    )
    pd.testing.assert_frame_equal(everywhere.activity, measured.activity)
    assert "chr1" not in set(everywhere.regions["chrom"])


def test_all_targets_are_tested_where_only_some_can_be_scored(compare, peaks_of, without_ctcf, monkeypatch, caplog):
    monkeypatch.setattr(changes, "NUMBERS_BY_DEFAULT", 1)
    result = compare({"before": peaks_of("query"), "after": without_ctcf(peaks_of("query"), 0.7)}, ())
    assert list(result.scores) == ["CTCF"] and result.targets["q_value"].count() == 4
    assert "only for the clearest 1" in caplog.text


def test_with_dna_a_factor_without_chip_seq_is_found_by_its_motif(compare, peak_panel, peaks_of, tmp_path):
    rng, size = np.random.default_rng(0), peak_panel.genome.sizes["chr1"]
    bases, peaks = rng.integers(4, size=size), peaks_of("query")
    planted = peaks[peaks[0] == "chr1"].sample(frac=0.25, random_state=0)
    consensus = load_motifs()["GATA1"].frequencies.argmax(axis=1)
    for summit in planted[1] + planted[9]:
        bases[summit : summit + len(consensus)] = consensus
    sequence = np.frombuffer(b"ACGT", "u1")[bases].tobytes()
    (tmp_path / "dna.fa.gz").write_bytes(gzip.compress(b">chr1\n" + sequence + b"\n", 1))
    samples = {"with": peaks, "without": peaks.drop(planted.index)}
    result = compare(samples, ["gata1", "SOX2", "HNF4A", "CTCF"], fasta=tmp_path / "dna.fa.gz", output=tmp_path / "out")
    found = result.targets[result.targets["q_value"] < 0.05]
    assert found[["target", "higher_in", "evidence"]].to_numpy().tolist() == [["GATA1", "with", "motif"]]
    assert set(result.regions.query("target == 'GATA1'")["higher_in"].head(10)) == {"with"}
    assert "JASPAR" in (tmp_path / "out" / "report.html").read_text()


def test_command_keeps_names_as_text(cli, peak_panel, peak_models, test_data, tmp_path):
    peak_models["default"].save(tmp_path / "dataset_1.dat")
    names = {"<b>$0 h$": "query", "=1+1": "blood1"}
    rows = [f"{name}\t{test_data}/peaks/{cell}.DNase.narrowPeak.gz\n" for name, cell in names.items()]
    (tmp_path / "dataset_2.dat").write_text("cell\tfile\n" + "".join(rows))
    options = ["--panel", peak_panel.path, "--model", tmp_path / "dataset_1.dat", "--chrom", "chr9", "--top", "5"]
    cli("epitome", "compare", tmp_path / "dataset_2.dat", *options, "-o", out := tmp_path / "out")
    files = {"regions.tsv", "targets.tsv", "samples.tsv", "activity.tsv", "scores", "CTCF.tsv", "H3K27ac.tsv"}
    assert {file.name for file in out.rglob("[!.]*")} == {*files, "heatmap.png", "volcano.png", "report.html"}
    regions = pd.read_csv(out / "regions.tsv", sep="\t")
    assert list(regions) == ["target", "chrom", "start", "end", "change", "<b>$0 h$", "'=1+1", "higher_in"]
    assert list(regions["chrom"]) == ["chr9"] * 10
    assert "<b>" not in (out / "report.html").read_text()


def test_a_sheet_with_groups_reads_and_named_regions(cli, peak_panel, peaks_of, test_data, tmp_path):
    files = ["reads/query.bam", "peaks/query.DNase.narrowPeak.gz", "peaks/liver1.DNase.narrowPeak.gz"]
    rows = zip(("a", "b", "c"), files, ("Blood", "blood ", "liver"), strict=True)
    (tmp_path / "sheet.csv").write_text("Cell;File;Group\n" + "".join(f"{a};{test_data}/{b};{c}\n" for a, b, c in rows))
    regions = peaks_of("query").iloc[:, :3]
    regions.assign(name="enhancer_" + regions.index.astype(str)).to_csv(
        tmp_path / "named.bed", sep="\t", header=False, index=False
    )
    options = ["--panel", peak_panel.path, "--target", "MAX", "--regions", tmp_path / "named.bed"]
    cli("epitome", "compare", tmp_path / "sheet.csv", *options, "-o", out := tmp_path / "out")
    assert list(pd.read_csv(out / "samples.tsv", sep="\t")["group"]) == ["Blood", "Blood", "liver"]
    assert (out / "called_peaks" / "a.narrowPeak").exists() and (out / "factors.png").exists()
    page = (out / "report.html").read_text()
    assert "MACS3 called" in page
    assert f"{pd.read_csv(out / 'regions.tsv', sep=chr(9))['name'][0]} (chr9:" in page


def test_bad_samples_are_refused_and_nothing_is_written(compare, query_file, shifted_query, tmp_path):
    two = {"a": query_file, "b": query_file}
    refusals = {
        "two or more samples": ({"a": query_file}, None),
        "Give that sample another name": ({"start": query_file, "later": query_file}, None),
        "shifted.bed does not fit this panel": ({"a": query_file, "b": shifted_query}, None),
        "no group for b": (two, {"a": "x"}),
        "needs two groups": (two, {"a": "x", "b": "X"}),
    }
    for message, (samples, groups) in refusals.items():
        with pytest.raises(EpicastError, match=message):
            compare(samples, groups=groups, output=tmp_path / "out")
    assert not list(tmp_path.iterdir())
