"""Reading Kipoi's output, matching, combining and ranking variants."""

import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from epicast import EpicastError, epitome
from epicast.chain import chain
from epicast.chain.combining import peak_labels
from epicast.chain.matching import match_labels


@pytest.fixture(scope="module")
def files(test_data):
    return test_data / "chain"


def table(rows, *targets):
    return pd.DataFrame(rows, columns=["chrom", "start", "end", *(targets or ["CTCF"])])


def test_worked_case():
    """Resized, reordered, renamed and missing rows; columns sorted as text; repeated labels."""
    labels = ["a_DNase_None", "a_CTCFL_None", "b_Pol2(b)_None", *["a_Max_None"] * 7, "c_d_CTCF_None", "c_d_CTCF_None"]
    sequence = pd.DataFrame({"metadata/ranges/chr": ["2", "1"], "metadata/ranges/end": [7651, 5600]})
    sequence["metadata/ranges/start"] = [6651, 4600]
    for name in sorted(map(str, range(12))):
        sequence[f"preds/{name}"] = {"2": [0.01, 0.04], "10": [0.8, 0.1], "11": [1.0, 0.4]}.get(name, [0.5, 0.5])
    rows = [("chr1", 5000, 5200, 0.64, 1), ("chr1", 0, 10, 0.5, 1), ("chr2", 7001, 7302, 0.1, np.nan)]
    result = chain(sequence, table(rows, "CTCF", "POLR2A"), labels)
    assert result.columns[["target", "column"]].to_numpy().tolist() == [["CTCF", 10], ["CTCF", 11], ["POLR2A", 2]]
    assert result.table["start"].tolist() == [5000, 0, 7001] * 2
    np.testing.assert_allclose(result.table["sequence"], [0.25, np.nan, 0.9, 0.04, np.nan, 0.01])
    np.testing.assert_allclose(result.table["combined"], [0.4, np.nan, 0.3, 0.2, np.nan, np.nan])


@pytest.mark.parametrize("suffix", ["tsv", "h5"])
def test_deepsea_output(real_data, suffix):
    folder = real_data / "deepsea-format"
    labels = (folder / "predictor_names.txt").read_text().splitlines()
    regions = pd.read_csv(folder / "intervals.bed", sep="\t", names=["chrom", "start", "end"])
    scores = regions[::-1].join(pd.DataFrame(0.5, regions.index, epitome.load_model().targets))
    result = chain(folder / f"predict.{suffix}", scores, folder / "predictor_names.txt")
    lacking = {"ATF7", "CUX1", "HCFC1", "NFKB1", "NR4A1", "SREBF1", "ZNF384"}
    assert set(scores.columns[3:]) - set(result.table["target"]) == lacking
    with h5py.File(folder / "predict.h5") as file:
        stored = file["preds"][()][::-1]
    for target, text in {"CTCF": "_CTCF_", "MYC": "_c-Myc_", "REST": "_NRSF_", "POLR2A": "_Pol2"}.items():
        expected = stored[:, [text in label for label in labels]].mean(axis=1)
        np.testing.assert_allclose(result.table.set_index("target").loc[target, "sequence"], expected, atol=1e-6)


def test_labels_match_whole_fields():
    labels = ["HFF-Myc_CTCF_None", "K562|c-Myc|None", "K562_eGFP-JunD_None", "H1_H2AZ_None", "ctcf", "x_H3K4me3_None"]
    found = match_labels(labels, ["CTCF", "MYC", "JUND", "JUN", "H2A.Z", "H3K4me1"])
    assert found == {"CTCF": [0, 4], "MYC": [1], "JUND": [2], "H2A.Z": [3]}


def test_excluded_cell(files):
    result = chain(files / "ref.tsv", files / "scores.tsv", files / "labels.txt", ["ctcf"], exclude_cells=["Skin_RA"])
    assert result.columns["label"].tolist() == ["blood1_CTCF_None"]


@pytest.mark.parametrize("round_up", [0, 1])
def test_neighbouring_bases_keep_their_own_rows(round_up):
    sites = [1000, 1001, 1002, 2000]
    sequence = table([("chr1", site + round_up - 500, site + round_up + 500, site / 1e4) for site in sites[::-1]])
    scores = table([("chr1", site, site + 1, 1) for site in [*sites, 3000]])
    np.testing.assert_allclose(chain(sequence, scores).table["sequence"], [0.1, 0.1001, 0.1002, 0.2, np.nan])


def test_variants_are_ranked_by_effect_where_the_factor_binds():
    def predictions(*values):
        return table([("chr1", start, start + 1, value) for start, value in zip((9, 9, 50, 70), values, strict=True)])

    reference, cell = predictions(0.9, 0.9, 0.9, 0.2), predictions(0.5, 0.5, 0.01, 1)
    variants = chain(reference, cell, alt=predictions(0.8, 0.1, 0.0, 0.5)).variants
    assert variants["id"].tolist() == ["1", "3", "0", "2"] and variants["rank"].tolist() == [1, 2, 3, 4]
    np.testing.assert_allclose(variants["effect"], [-0.8, 0.3, -0.1, -0.9])
    np.testing.assert_allclose(variants["priority"], [0.41, 0.32, 0.06, 0.0092])
    with pytest.raises(EpicastError, match="different predictions for one centre"):
        chain(reference, cell, alt=predictions(0.8, 0.1, 0.0, 0.5)[::-1])


@pytest.mark.parametrize("seed", range(5))
def test_peak_labels_equal_the_slow_version(seed):
    rng = np.random.default_rng(seed)

    def intervals(chroms, count):
        start = rng.integers(0, 300, count)
        return table(zip(rng.choice(chroms, count), start, start + rng.integers(1, 30, count), start, strict=True))

    regions, peaks = intervals(["chr1", "chr2", "chr3"], 200), intervals(["1", "2"], 20)
    expected = [
        np.nan if chrom == "chr3" else any(c == chrom[3:] and s < end and e > start for c, s, e, _ in peaks.to_numpy())
        for chrom, start, end, _ in regions.to_numpy()
    ]
    np.testing.assert_array_equal(peak_labels(regions, peaks), expected)


@pytest.mark.parametrize(("sequence_weight", "least_gain", "most_gain"), [(1.5, 0.05, 1), (0, -0.01, 0.005)])
def test_fit_finds_the_weights_and_reports_held_out_gain(sequence_weight, least_gain, most_gain):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(size=(5000, 2))
    bound = rng.logistic(size=5000) < log_odds @ [sequence_weight, 2] - 1
    regions = pd.DataFrame({"chrom": np.repeat(list("12345"), 1000), "start": 100 * np.arange(5000)})
    regions["end"] = regions["start"] + 50
    sequence, cell = (regions.assign(CTCF=1 / (1 + np.exp(-column))) for column in log_odds.T)
    result = chain(sequence, cell, known={"ctcf": regions[bound]})

    held_out = np.empty(5000)
    for chrom in "12345":
        test = (regions["chrom"] == chrom).to_numpy()
        held_out[test] = LogisticRegression().fit(log_odds[~test], bound[~test]).decision_function(log_odds[test])
    gain = result.gain.iloc[0]
    assert gain["auprc_fitted"] == pytest.approx(average_precision_score(bound, held_out), abs=1e-6)
    assert least_gain < gain["gain"] < most_gain
    np.testing.assert_allclose(gain[["sequence_weight", "cell_weight"]].tolist(), [sequence_weight, 2], atol=0.15)
    assert result.table["combined"].mean() == pytest.approx(bound.mean(), abs=0.002)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: ("My scores\n\n" + text.replace("\t", ";").replace(".", ",") + ";;;\n").encode(),
        lambda text: text.replace("\t", ",").replace("chrom", "Chrom").replace("CTCF", "ctcf").encode(),
    ],
)
def test_scores_as_people_save_them(files, tmp_path, resave):
    (tmp_path / "dataset_1.dat").write_bytes(resave((files / "scores.tsv").read_text()))
    clean, saved = (
        chain(files / "ref.tsv", scores, files / "labels.txt").table
        for scores in (files / "scores.tsv", tmp_path / "dataset_1.dat")
    )
    pd.testing.assert_frame_equal(saved, clean)


def test_command_writes_every_table(cli, files, simulated, tmp_path):
    options = ["--labels", files / "labels.txt", "--alt", files / "alt.tsv"]
    options += ["--known", f"CTCF={simulated}/query.CTCF.narrowPeak.gz"]
    printed = cli("chain", files / "ref.tsv", files / "scores.tsv", *options, "-o", tmp_path)
    assert "no column for H3K27ac, H3K4me3" in printed
    tables = {file.stem: pd.read_csv(file, sep="\t") for file in tmp_path.glob("*.tsv")}
    assert {name: len(rows) for name, rows in tables.items()} == {
        "chain": 200,
        "columns": 4,
        "gain": 1,
        "variants": 200,
    }
    # Only the CTCF motifs were planted across the changed base.
    assert (tables["variants"][:10]["target"] == "CTCF").all() and (tables["variants"][:10]["effect"] < 0).all()


def without_columns(text, part):
    rows = [line.split("\t") for line in text.splitlines()]
    return "".join(
        "\t".join(f for f, name in zip(row, rows[0], strict=True) if part not in name) + "\n" for row in rows
    )


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("ref.tsv", lambda text: "", "has no coordinates"),
        ("ref.tsv", lambda text: without_columns(text, "metadata"), "--keep_metadata"),
        ("ref.tsv", lambda text: without_columns(text, "preds/3"), "none left out"),
        ("ref.tsv", lambda text: text[:-60], "truncated"),
        ("ref.tsv", lambda text: text.partition("\n")[0], "no rows"),
        ("ref.tsv", lambda text: text.replace("chr9", "chr8"), "same intervals file"),
        ("alt.tsv", lambda text: without_columns(text, "preds/11"), "the same columns"),
        ("labels.txt", lambda text: "label\n" + text, "12 column(s) of predictions, but --labels gives 13"),
        ("labels.txt", lambda text: "a_b_c\n" * 12, "no column for CTCF"),
        ("scores.tsv", lambda text: text.replace("\t0.", "\t7."), "probabilities from 0 to 1"),
        ("scores.tsv", lambda text: text.replace("\t0.", "\tx"), "holds 'x"),
        ("scores.tsv", lambda text: text.replace("MAX", "CTCF"), "two columns called 'CTCF'"),
        ("intervals.bed", lambda text: text, "at least 10 regions with a peak and 10 without"),
    ],
)
def test_bad_files_get_one_message_and_no_output(cli, files, tmp_path, name, change, message):
    paths = {file.name: file for file in files.iterdir()} | {name: tmp_path / name}
    paths[name].write_text(change((files / name).read_text()))
    options = ["--labels", paths["labels.txt"], "--alt", paths["alt.tsv"]]
    options += ["--known", f"CTCF={paths[name]}"] if name == "intervals.bed" else []
    assert message in cli("chain", paths["ref.tsv"], paths["scores.tsv"], *options, "-o", tmp_path / "out", fails=True)
    assert list(tmp_path.iterdir()) == [paths[name]]


def test_missing_labels_and_unchanged_alleles_are_refused(files):
    with pytest.raises(EpicastError, match="Give the model's labels with --labels"):
        chain(files / "ref.tsv", files / "scores.tsv")
    with pytest.raises(EpicastError, match="has the reference's predictions"):
        chain(files / "ref.tsv", files / "scores.tsv", files / "labels.txt", alt=files / "ref.tsv")
