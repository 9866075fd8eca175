"""The accuracy tables of docs/benchmarks-dna.md.

    python benchmarks/dna_accuracy.py FOLDER [TABLE...]

FOLDER is that of scripts/train_pretrained_dna.py, and EPICAST_DATA names the folder of real data.
"""

import os
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from epicast import epitome
from epicast.epitome.default.kernels import COVERED, NEAR, STRENGTH, Rows, local_profile, strength_scale
from epicast.epitome.dna.features import match_features
from epicast.epitome.dna.opening import open_stage
from epicast.epitome.dna.trust import motif_activity
from epicast.epitome.metrics import auprc
from epicast.epitome.panel.peaks import marked_bins
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.epitome.query import panel_query
from epicast.epitome.trust.activity import activity
from epicast.epitome.trust.assessment import assess
from epicast.epitome.variants.effects import effect, read_alleles
from epicast.genome.chromosomes import Genome
from epicast.genome.dna import Dna
from epicast.genome.motifs import load_motifs

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "scripts"))
from train_pretrained_dna import (  # noqa: E402
    FOLDS,
    PANEL,
    factor_folds,
    factors_of,
    fit_correction,
    training_cases,
    without_references,
)
from train_pretrained_epitome import FEWEST_CALLS, HIDDEN_CELLS, hidden_predictor  # noqa: E402

DATA = Path(os.environ.get("EPICAST_DATA", ROOT.parent / "shared" / "data"))
FOLDER = Path(sys.argv[1])
GENOME, CHROM, VARIANTS = DATA / "hg19" / "chr20-chr22.2bit", "chr20", DATA / "ctcf-variants"
# The rule for variants was chosen on these, and is reported on the others.
CHOSEN_ON = ("chr2", "chr6", "chr10", "chr14", "chr18", "chr22")
LINEAGE_FACTORS = ["GATA1", "SPI1", "IRF4", "EBF1", "HNF4A", "HNF1A", "FOXA1", "TP63", "POU5F1", "GRHL2"]


def motif_times_accessibility(place, target: str) -> dict[str, np.ndarray]:
    """Several ways to multiply the two, of which the table shows the best on average."""
    query, bins = place.stage.query[ACCESSIBILITY], np.flatnonzero(place.has_dna)
    peaks, motif = query.peaks[CHROM], place.stage.known_motif(target)
    profile = local_profile(peaks, strength_scale(query.peaks_per_megabase), Rows(bins, len(place.has_dna)))
    matches, scores = match_features(place.packed, motif, peaks["summit"], bins), {}
    for channel in (COVERED, STRENGTH, NEAR):
        for reach in (0, 2):
            for floor in (0.5, 2.5):
                scores[f"product {channel} {reach} {floor}"] = own = np.zeros(len(place.has_dna))
                own[bins] = (profile[channel] + 0.01) * (matches[reach] + floor)
    return scores


def scored_rows(predictor, cell: str, rivals) -> list[dict[str, object]]:
    chromosome, rows = PANEL.only_assays(predictor.targets).read(CHROM), []
    summary, usable = assess(predictor).set_index("target"), ~chromosome.blacklisted
    for target, segments in predictor.probabilities(CHROM).items():
        observed, said = marked_bins([chromosome.of(target)[cell]], chromosome.bins)[usable], summary.loc[target]
        tracks = {"with DNA": segments.per_bin(chromosome.bins), **rivals(target)}
        tracks = {name: np.nan_to_num(values[usable]) for name, values in tracks.items()}
        row = {"cell": cell, "target": target, **said[["references", "active", "precision_low", "precision_high"]]}
        for name in tracks.keys() & {"with DNA", "without DNA"}:
            called = tracks[name] >= np.float32(said["threshold"])
            row[f"precision {name}"] = observed[called].mean() if called.sum() >= FEWEST_CALLS else np.nan
            row[f"recall {name}"] = called[observed].mean()
        rows.append(row | {name: auprc(observed, values) for name, values in tracks.items()})
    return rows


def cell_rows(cell: str) -> list[dict[str, object]]:
    """Neither stage has seen the cell. For a motif alone, the second has seen no factor with a like motif either."""
    cases = [case for case in training_cases(FOLDER, None) if case.cell != cell]
    plain, others, folds = hidden_predictor(cell, FOLDER), PANEL.without([cell]), factor_folds()
    stage = replace(open_stage(GENOME, load_motifs(), others), method=plain.model.method, query=plain.query)
    plain = plain.with_targets(list(filter(stage.motif, plain.targets)))
    model = replace(stage.model, with_references=fit_correction([case for case in cases if case.references]))
    before, bins = plain.probabilities(CHROM), len(PANEL.only_assays([]).read(CHROM).blacklisted)
    with_dna = replace(plain, dna=replace(stage, model=model))
    rows = scored_rows(with_dna, cell, lambda target: {"without DNA": before[target].per_bin(bins)})
    for fold in range(FOLDS):
        network = fit_correction([case for case in cases if not case.references and folds[case.target] != fold])
        for target in (target for target in factors_of(cell) if folds[target] == fold):
            panel = without_references(others, target)
            own = replace(stage, model=replace(model, motif_only=network), panel=panel)
            own.__dict__.update(query_sample=stage.query_sample, cell_samples=stage.cell_samples)
            alone = replace(plain, panel=panel.only_assays([]), calibrations={target: model.calibration}, dna=own)
            rows += scored_rows(
                alone, cell, lambda target, own=own: motif_times_accessibility(own.on(CHROM, []), target)
            )
    return rows


@cache
def chr20_cases() -> pd.DataFrame:
    if not (path := FOLDER / "dna-chr20.tsv").exists():
        pd.DataFrame([row for cell in HIDDEN_CELLS for row in cell_rows(cell)]).to_csv(path, sep="\t", index=False)
    cases = pd.read_csv(path, sep="\t")
    products = cases.filter(like="product")
    cases = cases.drop(columns=products.columns).assign(**{"motif x accessibility": products[products.mean().idxmax()]})
    return cases.assign(references=pd.cut(cases["references"], [-1, 0, 2, 99], labels=["none", "1 or 2", "3 or more"]))


def accuracy() -> pd.DataFrame:
    cases = chr20_cases()
    gain = cases["with DNA"] - cases["without DNA"].fillna(cases["motif x accessibility"])
    groups = cases.assign(gain=gain, loses=gain < -0.01).groupby("references", observed=True)
    means = groups[["motif x accessibility", "without DNA", "with DNA", "gain", "loses"]].mean()
    return means.assign(worst=groups["gain"].min(), cases=groups.size(), factors=groups["target"].nunique())


def ranges() -> pd.DataFrame:
    cases = chr20_cases().dropna(subset="precision with DNA")
    above, below = (cases["precision with DNA"] - cases[f"precision_{end}"] for end in ("low", "high"))
    groups = cases.assign(at_least_low=above >= 0, within=(above >= 0) & (below <= 0)).groupby(
        "references", observed=True
    )
    shown = [f"{figure} {kind} DNA" for figure in ("precision", "recall") for kind in ("without", "with")]
    return groups[[*shown, "at_least_low", "within"]].mean().assign(cases=groups.size())


def active() -> pd.DataFrame:
    """From motifs alone, with each cell hidden. `wrongly no` are among the factors that were measured in it."""
    rows = {}
    for cell in PANEL.cells:
        stage = open_stage(GENOME, load_motifs(), PANEL.without([cell])).with_query(panel_query(PANEL, cell))
        # Without any references, this knows only the factors that every cell has.
        answers = activity(stage.query[ACCESSIBILITY], PANEL.only_assays([]), [*LINEAGE_FACTORS, *factors_of(cell)])
        answers |= {factor: motif_activity(stage, factor) for factor, word in answers.items() if word != "yes"}
        wrong = [factor for factor in factors_of(cell) if answers[factor] == "no"]
        rows[cell] = {name: answers[name] for name in LINEAGE_FACTORS}
        rows[cell] |= {"measured": len(factors_of(cell)), "wrongly no": ", ".join(wrong)}
    return pd.DataFrame(rows).T


def gm12878_variants() -> pd.DataFrame:
    """From its DNase peaks, with the first stage that has not seen it."""
    by_chrom = PANEL.track("GM12878", ACCESSIBILITY).peaks.items()
    peaks = pd.concat(pd.DataFrame(own).assign(chrom=chrom) for chrom, own in by_chrom)
    peaks = peaks[["chrom", "start", "end"]].assign(strength=peaks["strength"], summit=peaks["summit"])
    arguments = VARIANTS / "variants.vcf", peaks, PANEL, VARIANTS / "flanks.fa", ["CTCF"]
    ranked = epitome.rank_variants(*arguments, model=FOLDER / "GM12878.h5").variants
    truth = pd.read_csv(VARIANTS / "variants.vcf", sep="\t", comment="#", header=None, index_col=2)[7]
    truth = truth.str.extract(r"ASB=(?P<positive>\d);DELTASVM=(?P<deltaSVM>.+)").astype(float)
    return ranked.join(truth, on="id").fillna(0)


def variants() -> pd.DataFrame:
    table, rows = gm12878_variants(), {}
    is_chosen, is_bound = table["chrom"].isin(CHOSEN_ON), table["binding"] > 0.3
    halves = {"where the rule was chosen": is_chosen, "other half": ~is_chosen, "all": is_chosen | True}
    for name, chosen in (halves | {f"{name}, bound sites": own & is_bound for name, own in halves.items()}).items():
        own, positive = table[chosen], table["positive"][chosen].to_numpy() > 0
        scores = {
            column: auprc(positive, own[column].abs()) for column in ("deltaSVM", "binding", "effect", "priority")
        }
        rows[name] = {"variants": len(own), "positive": positive.mean(), **scores}
    return pd.DataFrame(rows).T


def signs() -> pd.DataFrame:
    """Each pair becomes a variant from the more bound allele to the less bound, whose effect should be negative."""
    pairs, rows = pd.read_csv(VARIANTS / "allele-pairs.tsv", sep="\t"), []
    for number, (bound, less) in enumerate(pairs.itertuples(index=False)):
        rows.append({"placed": f"pair{number}", "pos": 1, "ref": bound, "alt": less})
    with tempfile.NamedTemporaryFile("w") as fasta:
        fasta.writelines(f">{row['placed']}\n{row['ref']}\n" for row in rows)
        fasta.flush()
        genome = Genome({row["placed"]: len(row["ref"]) for row in rows})
        alleles = read_alleles(pd.DataFrame(rows), Dna(fasta.name, genome, genome.names), "pairs")
    motif = load_motifs()["CTCF"]
    effects = np.concatenate([effect(motif, own.change(motif, np.array([0]))) for own in alleles.values()])
    chosen = {f"effect of at least {least}": effects[np.abs(effects) >= least] for least in (0, 0.1, 0.25)}
    return pd.DataFrame({name: {"pairs": len(own), "right": np.mean(own < 0)} for name, own in chosen.items()}).T


if __name__ == "__main__":
    tables = {table.__name__: table for table in (accuracy, ranges, active, variants, signs)}
    for name in sys.argv[2:] or tables:
        print(f"{name}\n{tables[name]().round(3).to_string()}\n", flush=True)
