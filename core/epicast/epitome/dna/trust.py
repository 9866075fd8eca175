"""What can be said of a factor that has only a motif: whether the cell has it, and the precision to expect."""

import numpy as np

from epicast.epitome.dna.enrichment import Enrichment
from epicast.epitome.dna.features import motif_traits
from epicast.epitome.dna.stage import DnaStage
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.epitome.trust.grades import PrecisionRange, precision_range, shallowness
from epicast.genome.motifs import Motif

# A motif is plainly enriched from this ratio to what is expected, and so many standard deviations above it.
_PRESENT_FROM, _LEAST_DEVIATIONS = 1.3, 4.0
# It marks a lineage where some reference cell reaches the first ratio. A query below the second then lacks it.
_TELLING_FROM, _ABSENT_BELOW = 1.6, 1.1
_FEWEST_PEAKS_TO_DENY = 500


def motif_activity(stage: DnaStage, target: str) -> str:
    """'yes', 'no' or 'unknown'. Many factors that a cell has leave no trace in its open chromatin, so 'no' needs a
    reference cell to show that this one would.
    """
    own = stage.in_query(target)
    if _is_enriched(own, _PRESENT_FROM):
        return "yes"
    if own.peaks < _FEWEST_PEAKS_TO_DENY or own.ratios(own.expected).max() >= _ABSENT_BELOW:
        return "unknown"
    elsewhere = (sample.enrichment(stage.known_motif(target)) for sample in stage.cell_samples)
    return "no" if any(_is_enriched(other, _TELLING_FROM) for other in elsewhere) else "unknown"


def _is_enriched(enrichment: Enrichment, ratio: float) -> bool:
    deviations = (enrichment.found - enrichment.expected) / np.sqrt(enrichment.expected + 1)
    return bool(((enrichment.ratios(enrichment.expected) >= ratio) & (deviations >= _LEAST_DEVIATIONS)).any())


def motif_range(stage: DnaStage, target: str) -> PrecisionRange:
    depth = stage.query[ACCESSIBILITY].peaks_per_megabase
    inputs = motif_range_inputs(stage.known_motif(target), stage.in_query(target), depth)
    return precision_range(inputs, stage.model.range_rule)


def motif_range_inputs(motif: Motif, enrichment: Enrichment, depth: float) -> list[float]:
    """What the rule for the range of precision knows, for a query with `depth` peaks per megabase."""
    strength = np.log(enrichment.ratios(enrichment.beside)).mean()
    return [1, *motif_traits(motif).tolist(), float(strength), shallowness(depth)]
