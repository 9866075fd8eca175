"""Ranking a VCF file's variants for one cell."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from epicast.epitome.dna.features import Match
from epicast.epitome.model import Model, load_model
from epicast.epitome.panel.peaks import BIN_SIZE, bin_count
from epicast.epitome.panel.public import open_panel
from epicast.epitome.panel.view import Panel
from epicast.epitome.predictor import LOG_ODDS, Predictor, create_predictor
from epicast.epitome.trust.assessment import assess
from epicast.epitome.variants.effects import Alleles, effect, read_alleles
from epicast.epitome.variants.report import variants_report
from epicast.epitome.variants.vcf import COLUMNS, read_vcf
from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.genome.intervals import Intervals, source_name
from epicast.genome.motifs import load_motifs
from epicast.genome.variant_priority import priority
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.reporting.results import job_results

log = logging.getLogger(__name__)

FACTORS_PER_VARIANT = 3
LEAST_EFFECT = 0.1
_FACTOR_COLUMNS = ["target", "references", "active", "grade", "motif", "shares_motif_with"]


@dataclass(frozen=True)
class RankedVariants:
    """What `rank_variants` returns.

    Attributes
    ----------
    variants
        `chrom`, `pos`, `id`, `ref`, `alt`, `target`, `binding`, `effect` and `priority`, the highest priority first.
    factors
        A row per factor: its references, whether it is `active` in this cell, the `grade` of its predicted binding,
        its `motif`, and the factors that it `shares_motif_with`.
    """

    variants: pd.DataFrame
    factors: pd.DataFrame


def rank_variants(
    vcf: StrPath,
    peaks: Intervals,
    panel: Panel | StrPath,
    fasta: StrPath,
    targets: Sequence[str] = (),
    *,
    model: Model | StrPath | None = None,
    motifs: StrPath | None = None,
    tracks: Mapping[str, Intervals] | None = None,
    exclude_cells: Sequence[str] = (),
    liftover: StrPath | None = None,
    output: StrPath | None = None,
    report: bool = True,
) -> RankedVariants:
    """Rank variants by how much they change the motif of a factor that is predicted to bind there in this cell.

    Parameters
    ----------
    vcf, fasta
        The variants and the genome's sequence, both on the panel's assembly.
    targets
        With these, each allele has a row for each. Without, it has rows for its three most affected factors, among
        all that have a motif and that the cell does not seem to lack.
    output
        A folder for `variants.tsv`, `factors.tsv` and the `report`.
    peaks, panel, model, motifs, tracks, exclude_cells, liftover
        As for `predict`.
    """
    with job_results(output, report, [vcf, peaks, fasta, motifs, *(tracks or {}).values()]) as results:
        model = load_model(model)
        panel = model.visible(open_panel(panel), exclude_cells)
        with_motif = [name for name in load_motifs(motifs) if name not in panel.targets or panel.references(name)]
        predictor = create_predictor(panel, model, targets or with_motif, fasta=fasta, motifs=motifs)
        assert predictor.dna is not None
        if lacking := [target for target in predictor.targets if not predictor.dna.motif(target)]:
            raise EpicastError(f"No motif is known for {listed(lacking)}. Give your own with --motifs.")
        variants = read_vcf(vcf, predictor.panel.genome)
        alleles = read_alleles(variants, predictor.dna.dna, vcf)
        predictor = predictor.with_sample(peaks, tracks, liftover, results.folder).without_given_targets(bool(targets))
        factors = assess(predictor)[_FACTOR_COLUMNS]
        absent = factors["target"][factors["active"] == "no"]
        if targets and len(absent):
            log.warning("The cell seems to lack %s. Its variants are ranked all the same.", listed(absent))
        elif len(absent):
            log.warning("Left out %s factors that the cell seems to lack: %s.", len(absent), listed(absent, 5))
            predictor = predictor.with_targets(list(factors["target"].drop(absent.index)))
        score = partial(_scores, predictor, every_pair=bool(targets))
        ranked = _ranked(variants, pd.concat(map_tasks(score, list(alleles.items()), "Scoring")), predictor, targets)
        if unbound := int((ranked["effect"].notna() & ranked["binding"].isna()).sum()):
            log.warning(
                "%s row(s) have no binding, and so no priority: they are blacklisted, or the cell's peaks or the "
                "sequence around them are missing.",
                f"{unbound:,}",
            )
        table = ranked[[*COLUMNS, "target", "binding", "effect", "priority"]].reset_index(drop=True)
        results.write_tables(variants=table, factors=factors)
        names = source_name(vcf), source_name(peaks)
        results.write_report(lambda: variants_report(*names, predictor, ranked, alleles, factors, results.notes))
    return RankedVariants(table, factors)


def _scores(predictor: Predictor, task: tuple[str, Alleles], every_pair: bool) -> pd.DataFrame:
    """One chromosome's `target`, `binding` and `effect`, indexed by the variants' rows."""
    assert predictor.dna is not None
    chrom, alleles = task
    bins = alleles.places // BIN_SIZE
    wanted = np.zeros(bin_count(predictor.panel.genome.sizes[chrom]), bool)
    wanted[bins] = True
    firsts, place = predictor.log_odds_without_dna(chrom, wanted), predictor.dna.on(chrom, predictor.targets, wanted)
    parts = []
    for target in predictor.targets:
        motif = predictor.dna.known_motif(target)
        chosen = np.arange(len(bins)) if every_pair else alleles.affecting(motif, LEAST_EFFECT)
        change = alleles.change(motif, chosen)
        effects = effect(motif, change)
        # A site that only the alternative allele has is as worth knowing as one that it destroys.
        gained = Match(alleles.places[chosen] + change.start[1] + len(motif) // 2, change.score[1] * (effects > 0))
        first = place.starting_point(target, firsts[target]).at(bins[chosen])
        binding = LOG_ODDS.probabilities(place.log_odds_at(target, bins[chosen], first, gained))
        parts.append((alleles.rows[chosen], np.full(len(chosen), target, object), binding, effects))
    rows, *columns = map(np.concatenate, zip(*parts, strict=True))
    return pd.DataFrame(dict(zip(("target", "binding", "effect"), columns, strict=True)), rows)


def _ranked(variants: pd.DataFrame, scores: pd.DataFrame, predictor: Predictor, named: Sequence[str]) -> pd.DataFrame:
    """Indexed by the variants' rows. One without a score still has its rows, which come last."""
    scores = scores.assign(priority=priority(scores["binding"].to_numpy(), scores["effect"].to_numpy()))
    unscored = variants.index.difference(scores.index)
    blanks = [pd.DataFrame({"target": target}, unscored) for target in (predictor.targets if named else [None])]
    ranked = pd.concat([scores, *blanks]).sort_index(kind="stable")
    ranked = ranked.iloc[np.lexsort((-ranked["effect"].abs(), -ranked["priority"]))]
    if not named:
        ranked = ranked.groupby(level=0).head(FACTORS_PER_VARIANT)
    return variants.loc[ranked.index].assign(**{name: ranked[name].to_numpy() for name in ranked})
