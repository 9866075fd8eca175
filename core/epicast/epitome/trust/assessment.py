"""What is said of each target before it is predicted: its references, its grade, and whether to call its peaks."""

import numpy as np
import pandas as pd

from epicast.epitome.panel.view import ACCESSIBILITY, Panel
from epicast.epitome.predictor import Predictor
from epicast.epitome.trust.activity import activity
from epicast.epitome.trust.grades import NO_BETTER, grade, precision_range, range_inputs
from epicast.epitome.trust.overlap import Overlap, overlaps
from epicast.names import listed

VALIDATED, ESTIMATED = "validated on this panel", "estimated from like targets"
INACTIVE = "the cell seems to lack this factor"
LOSES = "it is predicted no better than by the references' average"


def assess(predictor: Predictor, precision: float | None = None) -> pd.DataFrame:
    """A row per target. It gets called peaks, at `precision` or else at the best F1, unless `no_peaks_because`."""
    accessibility = predictor.query[ACCESSIBILITY]
    active = activity(accessibility, predictor.panel, predictor.targets)
    overlap = overlaps(predictor.panel, predictor.targets)
    return pd.DataFrame(
        [_assess(predictor, name, active[name], overlap[name], precision) for name in predictor.targets]
    )


def _assess(
    predictor: Predictor, target: str, active: str, overlap: Overlap, precision: float | None
) -> dict[str, object]:
    calibration, references = predictor.calibrations[target], predictor.panel.references(target)
    asked = calibration.operating_point(precision)
    point, depth = asked or calibration.best_point, predictor.query[ACCESSIBILITY].peaks_per_megabase
    expected = precision_range(range_inputs(target, calibration, point, len(references), overlap, depth))
    usual = precision_range(range_inputs(target, calibration, calibration.best_point, len(references), overlap, depth))
    word = grade(calibration, usual)
    out_of_reach = (
        f"a precision of {precision} was not {'reached' if calibration.measured else 'measured'} on this panel"
    )
    reasons = {INACTIVE: active == "no", LOSES: word == NO_BETTER, out_of_reach: asked is None}
    is_measured, is_own_reference = calibration.measured and asked is not None, predictor.same_as in references
    has_range = asked is not None and not is_own_reference
    basis = VALIDATED if calibration.measured else ESTIMATED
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
        "no reference was measured on": [chrom for chrom in panel.genome.names if not panel.measured_in(target, chrom)],
    }
    return "; ".join(f"{cause} {listed(places, 25)}" for cause, places in causes.items() if places) or None
