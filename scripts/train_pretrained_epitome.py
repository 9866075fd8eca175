"""Retrain the Epitome model that ships in the package, its card, and the rule for ranges of precision.

    python scripts/train_pretrained_epitome.py FOLDER

It trains on the public panel encode-hg19, and once more without each of five cells. FOLDER keeps these models for the
benchmarks; empty it to train them anew. The hidden cells' chr7 fits the rule, and their chr9 is scored for the card.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from epicast import epitome
from epicast.epitome.evaluation import bin_scores, metrics_table
from epicast.epitome.model import PRETRAINED
from epicast.epitome.panel.peaks import Track, marked_bins
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.epitome.predictor import Predictor, create_predictor
from epicast.epitome.query import panel_query
from epicast.epitome.trust import grades
from epicast.epitome.trust.activity import activity
from epicast.epitome.trust.assessment import references_by_chromosome
from epicast.epitome.trust.calibration import fit_calibrations
from epicast.epitome.trust.overlap import overlaps

# Between them, these have every target that two cells have.
HIDDEN_CELLS = ("GM12878", "K562", "IMR90", "MCF-7", "HepG2")
# The stage that reads DNA is tested on chr20.
TEST_CHROMS = ["chr20"]
SHARES_OF_PEAKS = (1, 0.4, 0.15)
PRECISIONS = (None, 0.5, 0.8)
FEWEST_CALLS = 20
STRENGTH_NOISE = 70
LIMITS = (
    "Trained on ten human cell lines and primary cells, on hg19, from DNase-seq peaks. It holds no coordinates, so it "
    "runs on panels of other assemblies; hg38 was tested with lifted peaks. The accuracy of a target with one "
    "reference cannot be measured, and is estimated from like targets. It misses sites that are closed in the query "
    "and bound in no reference."
)
HELD_OUT_METHOD = (
    f"auprc is the mean over those of {', '.join(HIDDEN_CELLS)} that have the target, each left out of training and "
    "of the references, over all bins of chr9 outside the blacklist. paper_auprc is over the paper's candidate bins. "
    "Grades and ranges of precision are for a query as deep as the panel's. Whether a cell has the factor depends "
    "on its peaks, and is the column active of each prediction's summary."
)


def model_without(cell: str | None, folder: Path) -> epitome.Model:
    path = folder / f"{cell or 'all'}.h5"
    if not path.exists():
        epitome.train("encode-hg19", exclude_cells=[cell] if cell else [], test_chroms=TEST_CHROMS, output=path)
    return epitome.load_model(path)


def hidden_predictor(cell: str, folder: Path, panel: epitome.Panel | str = "encode-hg19") -> Predictor:
    """For the cell's own targets that another cell has, with its DNase peaks as the query."""
    panel, model = epitome.open_panel(panel), model_without(cell, folder)
    targets = [target for target in model.targets if cell in panel.references(target)]
    return create_predictor(panel, model, targets).with_query(panel_query(panel, cell))


def thinned(track: Track, share: float) -> Track:
    """A simulated shallower experiment: about this share of the peaks, mostly the strongest, ranked anew."""
    rng, kept = np.random.default_rng(0), {}
    for chrom, peaks in track.peaks.items():
        ranks = pd.Series(peaks["strength"] + rng.normal(0, STRENGTH_NOISE, len(peaks))).rank(pct=True).to_numpy()
        kept[chrom] = peaks[ranks > 1 - share]
        kept[chrom]["strength"] = 255 * (ranks[ranks > 1 - share] - (1 - share)) / share
    return track if share == 1 else Track(kept, track.genome)


def precision_cases(cell: str, folder: Path, chrom: str, query: Track | None = None) -> Iterator[dict[str, object]]:
    """The precision that the hidden cell's called peaks have on `chrom`, with the rule's `inputs`, at three depths."""
    predictor, chromosome = hidden_predictor(cell, folder), epitome.open_panel("encode-hg19").read(chrom)
    overlap = overlaps(predictor.panel, predictor.targets)
    for share in (1,) if query else SHARES_OF_PEAKS:
        track = thinned(query or predictor.query[ACCESSIBILITY], share)
        depth = track.peaks_per_megabase
        active = activity(track, predictor.panel, predictor.targets)
        for target, segments in predictor.with_query({ACCESSIBILITY: track}).probabilities(chrom).items():
            calibration, references = predictor.calibrations[target], len(predictor.panel.references(target))
            observed = marked_bins([chromosome.of(target)[cell]], chromosome.bins)
            values = segments.per_bin(chromosome.bins)
            for asked in PRECISIONS if calibration.beats_average and active[target] != "no" else ():
                point = calibration.operating_point(asked) if share == 1 or not asked else None
                if point and np.count_nonzero(called := values >= np.float32(point.threshold)) >= FEWEST_CALLS:
                    inputs = grades.range_inputs(target, calibration, point, references, overlap[target], depth)
                    case = {"cell": cell, "target": target, "share": share, "asked": asked, "references": references}
                    yield case | {"inputs": inputs, "precision": observed[called].mean()}


def fit_rule(cases: pd.DataFrame) -> np.ndarray:
    return grades.fit_rule(np.array(cases["inputs"].tolist()), cases["precision"].to_numpy())


def target_rows(model: epitome.Model, panel: epitome.Panel, metrics: pd.DataFrame) -> Iterator[dict[str, object]]:
    """The card's row for each target, for a query as deep as the panel's."""
    means = metrics.pivot_table(["auprc", "paper_auprc"], "target", "method").round(3)
    overlap = overlaps(panel, model.targets)
    for target, calibration in model.calibrations[panel.fingerprint].items():
        references = len(panel.references(target))
        inputs = grades.range_inputs(
            target, calibration, calibration.best_point, references, overlap[target], grades.DEEP
        )
        expected, scores = grades.precision_range(inputs), means.loc[target] if target in means.index else {}
        yield {
            "target": target,
            "grade": grades.grade(calibration, expected),
            "precision_low": expected.low,
            "precision_high": expected.high,
            "range": "validated" if calibration.measured else "estimated",
            "auprc": scores.get(("auprc", "default")),
            "auprc_of_average": scores.get(("auprc", "average")),
            "paper_auprc": scores.get(("paper_auprc", "default")),
            "references": references_by_chromosome(panel, target),
        }


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    cases = pd.DataFrame(case for cell in HIDDEN_CELLS for case in precision_cases(cell, folder, "chr7"))
    cases.to_json(folder / "precision-cases.json")
    grades.RULE_FILE.write_text(json.dumps(fit_rule(cases).round(4).tolist()) + "\n")

    panel, lifted, model = (
        epitome.open_panel("encode-hg19"),
        epitome.open_panel("encode-hg38"),
        model_without(None, folder),
    )
    scores = {cell: bin_scores(hidden_predictor(cell, folder), panel, cell, ["chr9"]) for cell in HIDDEN_CELLS}
    metrics = pd.concat(metrics_table(own, cell) for cell, own in scores.items())
    model.calibrations[lifted.fingerprint] = fit_calibrations(model.method, lifted, model.targets, "chr7")
    model.card["training_data"] = "ENCODE peaks of the public panel encode-hg19"
    model.card["held_out_method"] = HELD_OUT_METHOD
    model.card["held_out"] = list(target_rows(model, panel, metrics))
    model.card["limits"] = LIMITS
    model.save(PRETRAINED)
    print(pd.DataFrame(model.card["held_out"]).drop(columns="references").to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
