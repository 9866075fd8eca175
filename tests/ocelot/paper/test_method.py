"""The published method: partition, features, trees, network and ensemble."""

import gzip
from dataclasses import replace

import h5py
import lightgbm
import numpy as np
import pandas as pd
import pytest
from signal_files import read_bases, slow_mmmn

from epicast import EpicastError, ocelot
from epicast.genome.bins import Span
from epicast.ocelot.inputs import Inputs, open_dna
from epicast.ocelot.paper.features import FLANK, PaperTracks, partition, shared_marks, tree_columns, tree_features
from epicast.ocelot.paper.forest import Forest
from epicast.ocelot.paper.method import PAPER_WEIGHTINGS, Weights, fit_paper
from epicast.ocelot.paper.network import build_network
from epicast.ocelot.training import most_wins

MARK = "H3K4me1"
TREES = ocelot.PaperSettings("4:0:1", training_bins=1000)


@pytest.fixture(scope="module")
def trees(signal_panel, tmp_path_factory):
    path = tmp_path_factory.mktemp("paper") / "model.h5"
    ocelot.train(signal_panel, MARK, path, "paper", paper=TREES, validation_cells=0)
    return path


@pytest.mark.parametrize("seed", range(10))
def test_partition_of_any_pattern_of_missing_tracks(signal_panel, seed):
    rng = np.random.default_rng(seed)
    present = [(f"c{cell}", mark) for cell in range(9) for mark in "TABC" if rng.random() < 0.7]
    panel = replace(signal_panel, tracks=dict.fromkeys(present)).having("T")
    marks = shared_marks(panel, "T", list("ABC"))
    rotations = partition(panel, "T", marks, rng)
    complete = sorted(cell for cell in panel.cells if all((cell, mark) in present for mark in marks))
    assert marks and sorted(rotation.training_cell for rotation in rotations) == complete
    assert sorted(rotation.validation_cell for rotation in rotations) == complete
    for rotation in rotations:
        assert sorted([rotation.training_cell, rotation.validation_cell, *rotation.feature_cells]) == panel.cells


def test_features_equal_the_slow_version(signal, signal_panel):
    dna = open_dna(signal / "genome.fa.gz", signal_panel, signal_panel.bins.spans)
    inputs = Inputs.prepare(signal_panel, [MARK, "H3K4me3"], normalise=False, dna=dna)
    tracks, span = [("liver", MARK), ("lung", "H3K4me3")], Span("chr1", 120, 180)
    with inputs.window(span, FLANK) as window:
        found = tree_features(PaperTracks(window, "mmmn").channels(tracks), tree_columns(2, True), np.arange(60))
        sequences = PaperTracks(window, "bases").sequences(tracks)[25 * FLANK : -25 * FLANK]

    bases = {(cell, mark): read_bases(signal / f"{cell}.{mark}.bigWig", "chr1", 0, 5000) for cell, mark in inputs.maps}
    text = gzip.decompress((signal / "genome.fa.gz").read_bytes()).decode()
    one_hot = np.array([[base == letter for letter in "ACGT"] for base in "".join(text.split("\n")[1:70])], float)
    channels, per_base = [], []
    for cell, mark in tracks:
        others = [bases[other, mark] for other in signal_panel.cells_with(mark)]
        own = slow_mmmn(bases[cell, mark])
        channels += [*own, *(own - np.mean([slow_mmmn(values) for values in others], axis=0))]
        per_base += [bases[cell, mark], bases[cell, mark] - np.mean(others, axis=0)]
    for row, centre in zip(found, range(120, 180), strict=True):
        expected = [channel[centre + offset] for channel in channels for offset in range(-5, 6)]
        expected += one_hot[25 * (centre - 1) : 25 * (centre + 2)].reshape(3, 100).T.ravel().tolist()
        np.testing.assert_allclose(row, expected, atol=1e-4)
    assert found.shape[1] == 11 * 8 * 2 + 300
    np.testing.assert_allclose(sequences, np.column_stack([*per_base, one_hot[:5000]])[3000:4500], atol=1e-4)


@pytest.mark.parametrize("rows", [30, 300, 3000])
def test_the_forest_predicts_as_lightgbm_does(rows):
    rng, columns = np.random.default_rng(rows), tree_columns(1, False)
    channels = np.round(rng.normal(size=(8, rows + 2 * FLANK)), 1).astype(np.float32)
    features = tree_features(channels, columns, np.arange(rows))
    labels = features[:, 3] * features[:, 40] + rng.normal(3, size=rows)
    settings = {"num_leaves": 50, "verbose": -1, "num_threads": 1}
    boosters = [lightgbm.train(settings, lightgbm.Dataset(features, labels), rounds) for rounds in (5, 12)]
    expected = np.mean([booster.predict(features, num_threads=1) for booster in boosters], axis=0)
    np.testing.assert_allclose(Forest.from_boosters(boosters, columns).predict(channels, FLANK), expected, rtol=1e-5)


def test_trees_beat_the_average_whatever_the_chunk(signal, signal_panel, query_tracks, trees, monkeypatch):
    imputer = ocelot.Imputer(signal_panel, MARK, tracks=query_tracks, model=trees)
    assert len(imputer.model.forests) == 3 and not imputer.model.networks
    observed, whole = read_bases(signal / f"query.{MARK}.bigWig", "chr1")[12::25], imputer.track()
    average = signal_panel.moments(MARK, signal_panel.bins)[0]
    assert np.corrcoef(observed, whole[:6400])[0, 1] > np.corrcoef(observed, average[:6400])[0, 1]
    monkeypatch.setattr(ocelot.PaperModel, "chunk_bins", 1234)
    np.testing.assert_allclose(imputer.track(), whole, rtol=1e-6)


def test_a_paper_model_names_what_it_lacks(signal, signal_panel, query_tracks, trees):
    with pytest.raises(EpicastError, match="needs all of .* --feature-mark H3K4me3"):
        ocelot.Imputer(signal_panel, MARK, tracks={"H3K4me3": query_tracks["H3K4me3"]}, model=trees)
    with pytest.raises(EpicastError, match="--exclude-cell"):
        ocelot.Imputer(signal_panel, MARK, cell="lung", model=trees)
    with pytest.raises(EpicastError, match="trained without DNA"):
        ocelot.Imputer(signal_panel, MARK, cell="kidney", model=trees, fasta=signal / "genome.fa.gz")


@pytest.mark.parametrize(("name", "value"), [("channel", -1), ("channel", 10**6), ("offset", 99), ("left", 0)])
def test_malformed_trees_never_reach_the_kernel(signal_panel, trees, tmp_path, name, value):
    (tmp_path / "model").write_bytes(trees.read_bytes())
    with h5py.File(tmp_path / "model", "r+") as file:
        file[f"forests/0/{name}"][0, 0] = value
    with pytest.raises(EpicastError, match="damaged"):
        ocelot.Imputer(signal_panel, MARK, cell="kidney", model=tmp_path / "model").track()


def test_a_fasta_of_other_regions_is_refused(signal_panel, tmp_path):
    (tmp_path / "dna").write_text(">chr1:0-4\nACGT\n")
    with pytest.raises(EpicastError, match="holds only 0%"):
        ocelot.train(signal_panel, MARK, tmp_path / "model", "paper", fasta=tmp_path / "dna")
    assert not (tmp_path / "model").exists()


def test_the_networks_shape_and_size_are_the_papers():
    network = build_network(channels=12, width=24)
    assert (network.input_shape, network.output_shape) == ((None, 3200, 12), (None, 128))
    assert network.count_params() == pytest.approx(25_000 * 12**2, rel=0.05)


def test_the_full_ensemble_with_dna_has_no_seams(signal, signal_panel, query_tracks, tmp_path):
    fasta, references = signal / "genome.fa.gz", signal_panel.having(MARK)
    settings = ocelot.PaperSettings(network_width=1, network_steps=4, training_bins=200)
    dna = open_dna(fasta, references, references.bins.spans)
    trained = fit_paper(references, references.bins, MARK, ["H3K4me3"], Weights(2, 1, 1), settings, 0, dna, 1)
    trained.save(tmp_path / "model")
    imputer = ocelot.Imputer(signal_panel, MARK, tracks=query_tracks, model=tmp_path / "model", fasta=fasta)
    (parts,) = trained.parts(imputer.inputs, Span("chr1", 0, 3136))
    assert parts[1].std() > 0
    np.testing.assert_allclose(imputer.values("chr1", 0, 78_400), np.maximum([2, 1, 1] @ parts / 4, 0), atol=1e-5)
    np.testing.assert_allclose(imputer.model.parts(imputer.inputs, Span("chr1", 37, 99))[0], parts[:, 37:99], atol=1e-4)
    steps = np.abs(np.diff(parts[1]))
    assert steps[63::64].mean() < 2 * steps.mean()


@pytest.mark.parametrize("text", ["4:1", "a:b:c", "0:0:0", "-1:2:2", "nan:1:1", "1:1:1:1"])
def test_bad_weights(text):
    with pytest.raises(EpicastError, match="TREES:NETWORK:AVERAGE"):
        Weights.parse(text)


def test_the_weighting_with_most_best_scores_wins():
    rows = [
        ("a", "4:1:1", 0.5, 0.1, 2),
        ("a", "1:0:0", 0.4, 0.2, 1),
        ("b", "4:1:1", 0.5, 0.1, 2),
        ("b", "1:0:0", 0.4, 0.2, 1),
    ]
    assert most_wins(pd.DataFrame(rows, columns=["cell", "method", "pearson", "spearman", "mse"])) == "1:0:0"


def test_cross_validation_drops_a_useless_network(signal_panel, monkeypatch):
    class Noise:
        detail = "mean"

        def predict(self, sequences):
            return np.random.default_rng(0).exponential(50, len(sequences) // 25 - 128)

    monkeypatch.setattr("epicast.ocelot.paper.method.fit_unet", lambda *_: Noise())
    settings = ocelot.PaperSettings("auto", training_bins=300)
    model = ocelot.train(signal_panel, MARK, method="paper", feature_marks=["H3K4me3"], paper=settings)
    assert model.weights.network == 0 and not model.networks
    assert set(model.validation["method"]) == {"average", *map(str, PAPER_WEIGHTINGS)}
    assert model.validation["cell"].nunique() == 3


def test_ablations_score_each_variant(cli, signal_panel, tmp_path):
    options = ["--weights", "4:0:1", "--training-bins", 300, "--feature-mark", "H3K4me3", "-o", tmp_path]
    cli("ocelot", "ablate", "--panel", signal_panel.path, "--mark", MARK, "--cell", "lung", *options)
    errors = pd.read_csv(tmp_path / "metrics.tsv", sep="\t", index_col="method")["mse"]
    assert {"ensemble", "trees", "trees, similarity-weighted", "trees, no normalisation", "average"} < set(errors.index)
    assert errors.is_unique
    assert errors["ensemble"] <= 0.8 * errors["trees"] + 0.2 * errors["normalised average"]
