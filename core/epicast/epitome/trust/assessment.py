"""What is said of each target before it is predicted: its references, its grade, and whether to call its peaks."""

import math

import numpy as np
import pandas as pd

from epicast.epitome.dna.stage import DnaStage
from epicast.epitome.dna.trust import motif_activity, motif_range
from epicast.epitome.panel.view import ACCESSIBILITY, Panel
from epicast.epitome.predictor import Predictor
from epicast.epitome.trust.activity import activity
from epicast.epitome.trust.calibration import Calibration
from epicast.epitome.trust.grades import NO_BETTER, SHALLOW, grade, precision_range, range_inputs
from epicast.epitome.trust.overlap import Overlap, overlaps
from epicast.names import listed

VALIDATED, ESTIMATED = "validated on this panel", "estimated from like targets"
WITHOUT_DNA, FROM_OTHER_MOTIFS = "estimated from validation without DNA", "estimated from other factors' motifs"
FROM_DEEPER, FROM_OTHER_METHOD = "that of deeper samples, and may be too high", "estimated by the default method's rule"
INACTIVE = "the cell seems to lack this factor"
LOSES = "it is predicted no better than by the references' average"


def assess(predictor: Predictor, precision: float | None = None) -> pd.DataFrame:
    """A row per target. It gets called peaks, at `precision` or else at the best F1, unless `no_peaks_because`."""
    accessibility, stage = predictor.query[ACCESSIBILITY], predictor.dna
    measured = [target for target in predictor.targets if target in predictor.panel.targets]
    active, overlap = activity(accessibility, predictor.panel, predictor.targets), overlaps(predictor.panel, measured)
    rows = {name: _assess(predictor, name, active[name], overlap[name], precision) for name in measured}
    if stage is None:
        return pd.DataFrame(rows.values())
    for name in predictor.targets:
        rows[name] = rows.get(name) or _assess_by_motif(predictor, stage, name, active[name], precision)
    return pd.DataFrame(_with_motif(rows[name], stage, name) for name in predictor.targets)


def _assess(
    predictor: Predictor, target: str, active: str, overlap: Overlap, precision: float | None
) -> dict[str, object]:
    calibration, references = predictor.calibrations[target], predictor.panel.references(target)
    asked = calibration.operating_point(precision)
    point, depth = asked or calibration.best_point, predictor.query[ACCESSIBILITY].peaks_per_megabase
    expected = precision_range(range_inputs(target, calibration, point, len(references), overlap, depth))
    usual = precision_range(range_inputs(target, calibration, calibration.best_point, len(references), overlap, depth))
    word = grade(calibration, usual)
    out_of_reach = _out_of_reach(precision, calibration)
    reasons = {INACTIVE: active == "no", LOSES: word == NO_BETTER, out_of_reach: asked is None}
    is_measured, is_own_reference = calibration.measured and asked is not None, predictor.same_as in references
    has_range = asked is not None and not is_own_reference
    basis = _basis(predictor, VALIDATED if calibration.measured else ESTIMATED)
    return {
        "target": target,
        "references": len(references),
        "model": "trained on this target" if target in predictor.model.targets else "learnt from other targets",
        "threshold": asked.threshold if asked else np.nan,
        "validation_precision": point.precision if is_measured else np.nan,
        "validation_recall": point.recall if is_measured else np.nan,
        "active": active,
        "grade": word,
        "precision_low": expected.low if has_range else np.nan,
        "precision_high": expected.high if has_range else np.nan,
        "precision_basis": f"none: the query is the reference {predictor.same_as}" if is_own_reference else basis,
        "no_peaks_because": next((reason for reason, holds in reasons.items() if holds), None),
        "references_by_chromosome": references_by_chromosome(predictor.panel, target),
        "no_value": _places_without_value(predictor, target),
    }


def _basis(predictor: Predictor, usual: str) -> str:
    """The rule of the ranges was fitted for one method, and down to one depth."""
    if predictor.query[ACCESSIBILITY].peaks_per_megabase < SHALLOW:
        return FROM_DEEPER
    return usual if predictor.model.method.name == "default" else FROM_OTHER_METHOD


def _out_of_reach(precision: float | None, calibration: Calibration | None = None) -> str:
    if calibration is None or not calibration.measured:
        return f"a precision of {precision} was not measured on this panel"
    highest = math.floor(100 * max(calibration.precision)) / 100
    return f"a precision of {precision} was not reached on this panel, where the highest is {highest}"


def _assess_by_motif(
    predictor: Predictor, stage: DnaStage, target: str, active: str, precision: float | None
) -> dict[str, object]:
    active, expected = active if active == "yes" else motif_activity(stage, target), motif_range(stage, target)
    reasons = {INACTIVE: active == "no", _out_of_reach(precision): precision is not None}
    return {
        "target": target,
        "references": 0,
        "model": "its motif alone",
        "threshold": np.nan if precision else stage.model.calibration.best_point.threshold,
        "validation_precision": np.nan,
        "validation_recall": np.nan,
        "active": active,
        "grade": grade(stage.model.calibration, expected),
        "precision_low": np.nan if precision else expected.low,
        "precision_high": np.nan if precision else expected.high,
        "precision_basis": _basis(predictor, FROM_OTHER_MOTIFS),
        "no_peaks_because": next((reason for reason, holds in reasons.items() if holds), None),
        "references_by_chromosome": "none",
        "no_value": _places_without_value(predictor, target),
    }


def _with_motif(row: dict[str, object], stage: DnaStage, target: str) -> dict[str, object]:
    """DNA corrects the probabilities and keeps the threshold, so what was validated without it is now an estimate."""
    row = row | dict.fromkeys(("motif", "shares_motif_with", "motif_alone_on"))
    if not (motif := stage.motif(target)):
        return row
    relatives = stage.library.relatives(target) if target in stage.library else []
    row |= {"motif": f"{motif.id} ({motif.name})", "shares_motif_with": listed(relatives, 10) if relatives else None}
    row |= {"validation_precision": np.nan, "validation_recall": np.nan}
    if row["precision_basis"] == VALIDATED:
        row["precision_basis"] = WITHOUT_DNA
    if target in stage.panel.targets and (unmeasured := _unmeasured(stage.panel, target)):
        word = grade(stage.model.calibration, motif_range(stage, target))
        row["motif_alone_on"] = f"{listed(unmeasured, 25)} (graded {word})"
    return row


def _unmeasured(panel: Panel, target: str) -> list[str]:
    return [chrom for chrom in panel.genome.names if not panel.measured_in(target, chrom)]


def references_by_chromosome(panel: Panel, target: str) -> str:
    """Such as 'HepG2, K562; on chr1, chr8: K562': the usual cells, and then the chromosomes that have others."""
    chroms_of: dict[str, list[str]] = {}
    for chrom in panel.genome.names:
        chroms_of.setdefault(listed(panel.measured_in(target, chrom)), []).append(chrom)
    usual, *others = sorted(chroms_of, key=lambda cells: -len(chroms_of[cells]))
    return "; ".join([usual, *(f"on {listed(chroms_of[cells], 25)}: {cells}" for cells in others)])


def _places_without_value(predictor: Predictor, target: str) -> str | None:
    panel, query = predictor.panel, predictor.query[ACCESSIBILITY]
    causes = {
        "the query has no peaks on": [chrom for chrom in panel.genome.names if chrom not in query.peaks],
        "the query has no peaks in": query.gap_names,
        "no reference was measured on": _unmeasured(panel, target),
    }
    if predictor.dna and predictor.dna.motif(target) and causes.pop("no reference was measured on"):
        causes["a motif alone gives none where the sequence is"] = ["N or absent"]
    return "; ".join(f"{cause} {listed(places, 25)}" for cause, places in causes.items() if places) or None
