"""Retrain the second stage of Epitome, which reads DNA.

    python scripts/train_pretrained_dna.py FOLDER GENOME

FOLDER is that of train_pretrained_epitome.py: each query is a cell that the first stage has never seen. GENOME is
hg19 without chr20, which is kept for testing. The shipped weights saw 21.6 Mb of chr22 and the first 70 Mb of chrX.
FOLDER also keeps the training rows, for benchmarks/dna_accuracy.py.
"""

import pickle
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import brentq
from scipy.sparse.csgraph import connected_components
from scipy.special import expit
from train_pretrained_epitome import FEWEST_CALLS, HIDDEN_CELLS, hidden_predictor, thinned

from epicast import epitome
from epicast.epitome.dna import features
from epicast.epitome.dna.enrichment import Enrichment
from epicast.epitome.dna.model import PRETRAINED, DnaModel
from epicast.epitome.dna.stage import DnaChromosome, DnaStage
from epicast.epitome.dna.trust import motif_range_inputs
from epicast.epitome.panel.peaks import marked_bins
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.epitome.segments import Segments
from epicast.epitome.trust import grades
from epicast.epitome.trust.calibration import Calibration, _histogram, _with_curves
from epicast.genome.dna import Dna
from epicast.genome.motifs import CREDIT, load_motifs
from epicast.network import DenseNetwork, Standardiser, dense_layers, fit_model, import_keras

PANEL = epitome.open_panel("encode-hg19")
SHARES_OF_PEAKS = (1, 0.2)
FOLDS = 3
FEWEST_BOUND_BINS = 50
WIDTHS, STEPS, BATCH, LEARNING_RATE, WEIGHT_DECAY = (32, 16, 1), 3000, 1024, 5e-3, 0.3
BLUR = 1.0
# The first stage's logit for any factor, plus this, is about the log odds of the median experiment.
MOTIF_ONLY_SHIFT = -1.6
LIMITS = (
    "The second stage of 'epitome predict --fasta' and 'epitome variants'. It was trained on the listed targets, and "
    "serves any factor with a motif. It cannot tell apart factors that share one, and was tested on human cells only."
)


@dataclass(frozen=True)
class Case:
    """One experiment. Each row stands for `weight` bins, and `bound` counts also the bound bins that have no row.

    `shift` makes the first stage expect as many bound bins as there are, since labs differ in that.
    """

    cell: str
    target: str
    references: int
    depth: float
    enrichment: Enrichment
    table: np.ndarray
    first: np.ndarray
    label: np.ndarray
    weight: np.ndarray
    bound: int
    shift: float


def without_references(panel: epitome.Panel, target: str) -> epitome.Panel:
    return replace(panel, tracks={key: track for key, track in panel.tracks.items() if key[1] != target})


def factors_of(cell: str) -> list[str]:
    return [target for target in PANEL.targets if (cell, target) in PANEL.tracks and target in load_motifs()]


def cases_of(cell: str, share: float, folder: Path, dna: Dna) -> Iterator[Case]:
    """Each of the cell's factors with its references, if it has any, and without them."""
    predictor, others = hidden_predictor(cell, folder), PANEL.without([cell])
    query = {ACCESSIBILITY: thinned(predictor.query[ACCESSIBILITY], share)}
    blank = DnaModel(None, None, MOTIF_ONLY_SHIFT, None, None)
    stage = DnaStage(dna, load_motifs(), blank, predictor.model.method, others, query)
    predictor = predictor.with_query(query).with_targets(list(filter(stage.motif, predictor.targets)))
    chroms = [chrom for chrom, size in PANEL.genome.sizes.items() if dna.bases_given(chrom, 0, size)]
    assert "chr20" not in chroms
    places = [stage.on(chrom, others.targets) for chrom in chroms]
    firsts = [predictor.log_odds_without_dna(place.chromosome.name, place.has_dna) for place in places]
    for target in predictor.targets:
        yield from one_case(cell, target, places, [own[target] for own in firsts])
    for target in factors_of(cell):
        unaware = replace(stage, panel=without_references(others, target))
        hidden = [unaware.on(chrom, []) for chrom in chroms]
        # The first stage sees only the panel's commoner assays, so hiding another changes nothing there.
        is_seen = target in stage.method.recipe.context
        yield from one_case(cell, target, hidden, [place.any_factor for place in (hidden if is_seen else places)])


def one_case(cell: str, target: str, places: list[DnaChromosome], firsts: list[Segments]) -> Iterator[Case]:
    rng, parts, bound, stage = np.random.default_rng(0), [], 0, places[0].stage
    for place, first in zip(places, firsts, strict=True):
        measured = PANEL.only_assays([target]).read(place.chromosome.name).of(target)
        if cell in measured and len(bins := place.candidates(target, first)):
            observed = marked_bins([measured[cell]], place.chromosome.bins)
            bound += np.count_nonzero(~np.isnan(first.at(np.flatnonzero(observed))))
            counts, table = place.table(target, bins, first.at(bins))
            parts.append((table[counts], first.at(bins)[counts], observed[bins][counts]))
    if not parts or sum(label.sum() for *_, label in parts) < FEWEST_BOUND_BINS:
        return
    table, first, label = map(np.concatenate, zip(*parts, strict=True))
    shift = brentq(lambda shift: expit(first + shift).sum() - label.sum(), -20, 20)
    # Few of the many dull bins are needed.
    chance = np.where(label | features.has_strong_match(table.T[1:]), 1, np.clip(10 * expit(first), 0.1, 1))
    kept = rng.random(len(chance)) < chance
    rows = table[kept].astype(np.float16), first[kept], label[kept], (1 / chance[kept]).astype(np.float32)
    references, depth = len(places[0].chromosome.of(target)), stage.query[ACCESSIBILITY].peaks_per_megabase
    yield Case(cell, target, references, depth, stage.in_query(target), *rows, bound, shift)


def training_cases(folder: Path, genome: Path) -> list[Case]:
    if not (path := folder / "dna-cases.pickle").exists():
        dna = Dna(genome, PANEL.genome, PANEL.genome.names)
        drawn = (cases_of(cell, share, folder, dna) for cell in HIDDEN_CELLS for share in SHARES_OF_PEAKS)
        path.write_bytes(pickle.dumps([vars(case) for cases in drawn for case in cases]))
    return [Case(**fields) for fields in pickle.loads(path.read_bytes())]


def fit_correction(cases: list[Case]) -> DenseNetwork:
    """What to add to the first stage's logit. An experiment with many peaks counts only somewhat more than another."""
    keras, rng = import_keras(), np.random.default_rng(0)
    table = np.concatenate([case.table for case in cases])
    # The features that are the same all over an experiment would name it, and be learnt by heart. So they are blurred.
    constant = np.flatnonzero(np.all([np.ptp(case.table, axis=0) == 0 for case in cases], axis=0))
    spread = np.std([case.table[0, constant] for case in cases], axis=0, dtype=np.float32)
    table[:, constant] += BLUR * spread * rng.standard_normal((len(table), len(constant)), np.float32)
    offset = np.concatenate([case.first + case.shift for case in cases], dtype=np.float32)
    label = np.concatenate([case.label for case in cases], dtype=np.float32)
    weight = np.concatenate([case.weight / np.sqrt(case.label.sum()) for case in cases], dtype=np.float32)
    standardiser, dense = Standardiser(table), dense_layers(WIDTHS, rng)
    inputs = keras.Input(table.shape[1:]), keras.Input((1,))
    model = keras.Model(inputs, keras.Sequential([standardiser.layer(), *dense])(inputs[0]) + inputs[1])
    arrays = (table, offset[:, None]), label[:, None], weight / weight.mean()
    loss = keras.losses.BinaryCrossentropy(from_logits=True)
    fit_model(model, arrays, loss, STEPS, rng, BATCH, LEARNING_RATE, WEIGHT_DECAY)
    return standardiser.folded_into(dense)


def factor_folds() -> dict[str, int]:
    """Factors that share a motif, even through others, are held out together."""
    library = load_motifs()
    factors = [target for target in PANEL.targets if target in library]
    alike = [[other in library.relatives(factor) for other in factors] for factor in factors]
    groups, folds = connected_components(np.array(alike))[1], dict[str, int]()
    for group in np.argsort(-np.bincount(groups), kind="stable"):
        emptiest = np.bincount([*folds.values()], minlength=FOLDS).argmin() if folds else 0
        folds |= {factor: int(emptiest) for factor, own in zip(factors, groups, strict=True) if own == group}
    return folds


def held_out_log_odds(cases: list[Case]) -> list[np.ndarray]:
    """For cases without references, each from a network that saw neither its factor nor any with a like motif."""
    folds = factor_folds()
    networks = [fit_correction([case for case in cases if folds[case.target] != fold]) for fold in range(FOLDS)]
    return [case.first + networks[folds[case.target]](case.table.astype(np.float32))[:, 0] for case in cases]


def fit_trust(cases: list[Case], log_odds: list[np.ndarray]) -> tuple[Calibration, np.ndarray]:
    """The curves of precision and recall, in which all experiments count alike, and the rule for ranges."""
    histograms, usual = [], np.median([case.bound for case in cases])
    for case, own in zip(cases, log_odds, strict=True):
        histogram = np.array([_histogram(own, case.weight * (case.label == label)) for label in (False, True)], float)
        histogram[1, 0] += case.bound - case.label.sum()
        histograms.append(histogram * usual / case.bound)
    calibration = replace(_with_curves(1.0, 0.0, np.sum(histograms, axis=0)), measured=False)
    inputs, precisions = [], []
    for case, own in zip(cases, log_odds, strict=True):
        if np.count_nonzero(called := expit(own) >= calibration.best_point.threshold) >= FEWEST_CALLS:
            inputs.append(motif_range_inputs(load_motifs()[case.target], case.enrichment, case.depth))
            precisions.append(np.average(case.label[called], weights=case.weight[called]))
    return calibration, grades.fit_rule(np.array(inputs), np.array(precisions))


def main(folder: Path, genome: Path) -> None:
    cases = training_cases(folder, genome)
    motif_only = [case for case in cases if not case.references]
    networks = fit_correction([case for case in cases if case.references]), fit_correction(motif_only)
    card = {
        "targets": sorted({case.target for case in cases}),
        "training_data": f"ENCODE peaks of {', '.join(HIDDEN_CELLS)}, on parts of chr22 and chrX of hg19",
        "motifs": CREDIT,
        "limits": LIMITS,
    }
    DnaModel(*networks, MOTIF_ONLY_SHIFT, *fit_trust(motif_only, held_out_log_odds(motif_only))).save(PRETRAINED, card)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
