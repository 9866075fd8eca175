"""The report of `variants`: the top of the ranking, with each variant drawn under the motif that it changes."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from epicast.epitome.predictor import Predictor
from epicast.epitome.reports.run import describe_run, likeness
from epicast.epitome.variants.effects import Alleles
from epicast.genome.motifs import CREDIT, Motif
from epicast.reporting.report import Report

_ROWS_SHOWN, _VARIANTS_DRAWN, _BASES_SHOWN = 50, 6, 12
_LIKELY_BOUND, _CLEAR_EFFECT = 0.3, 0.25
_BASE_COLOURS = {"A": "#1b7f4b", "C": "#1f6f9f", "G": "#d99400", "T": "#c2452d"}
_COMPLEMENTS = bytes.maketrans(b"ACGT", b"TGCA")


def variants_report(
    vcf: str,
    peaks: str,
    predictor: Predictor,
    ranked: pd.DataFrame,
    alleles: Mapping[str, Alleles],
    factors: pd.DataFrame,
    notes: Sequence[str],
) -> Report:
    """`ranked` is indexed by the `rows` of `alleles`."""
    assert predictor.dna is not None
    sample, scored = PurePath(peaks).name, ranked.dropna(subset="priority")
    top = scored.head(_ROWS_SHOWN).join(factors.set_index("target"), on="target")
    report = Report(f"Variants of {PurePath(vcf).name} in {sample}")
    report.lead(*_opening(ranked, top))

    report.heading("The variants most likely to change binding")
    report.paragraph(
        "Binding is the probability that a ChIP-seq of the factor has a peak at the variant in this cell. The effect "
        "runs from -1, where the alternative allele destroys a strong match of the factor's motif, to +1, where it "
        "makes one. The priority joins the two, and serves only for ranking. Its accuracy was measured for CTCF alone. "
        "Among hundreds of motifs, most variants change some by chance, so trust the factors that are graded best. "
        "Factors that share a motif cannot be told apart, so any of them may be the one that binds."
    )
    report.table(_top_table(top), sortable=True)
    if len(drawn := top[~top.index.duplicated()].head(_VARIANTS_DRAWN)):
        report.heading("What the top variants do to their motifs")
        caption = (
            "In each motif, a taller letter matters more to the factor. Below it are both alleles, on the strand of "
            "the better match, with the changed bases shaded."
        )
        rows = -(-len(drawn) // 2)
        with report.figure("motifs", caption, (9, 2.1 * rows)) as figure:
            for number, (row, variant) in enumerate(drawn.iterrows(), 1):
                axes, motif = figure.add_subplot(rows, 2, number), predictor.dna.known_motif(variant["target"])
                _draw_variant(axes, motif, alleles[variant["placed"]], row)
                axes.set_title(f"{_label(variant)[:40]}: {variant['target']}, effect {variant['effect']:+.2f}")
    describe_run(report, sample, predictor, likeness(predictor), notes)
    report.paragraph(CREDIT)
    return report


def _label(variant: pd.Series) -> str:
    return f"{variant['chrom']}:{variant['pos']}" if variant["id"] == "." else str(variant["id"])


def _opening(ranked: pd.DataFrame, top: pd.DataFrame) -> list[str]:
    is_clear = (ranked["binding"] >= _LIKELY_BOUND) & (ranked["effect"].abs() >= _CLEAR_EFFECT)
    clear = ranked.index[is_clear].nunique()
    found = f"{clear:,} clearly change" if clear > 1 else f"{'one' if clear else 'none'} clearly changes"
    sentences = [
        f"Of {ranked.index.nunique():,} alleles, {found} the motif of a factor that may well bind there in this cell "
        f"(a probability of at least {_LIKELY_BOUND}, and an effect of at least ±{_CLEAR_EFFECT})."
    ]
    if len(top):
        best = top.iloc[0]
        verb = "hardly changes" if abs(best["effect"]) < 0.1 else "weakens" if best["effect"] < 0 else "strengthens"
        family = "" if pd.isna(best["shares_motif_with"]) else " or a factor like it"
        sentences.append(
            f"The top of the ranking, {_label(best)}, {verb} a site of {best['target']}{family}, whose predicted "
            f"binding is graded {best['grade']}."
        )
    return [
        *sentences,
        "The whole ranking is in variants.tsv: take its top as candidates to test, and not as findings.",
    ]


def _top_table(top: pd.DataFrame) -> pd.DataFrame:
    def short(allele: str) -> str:
        return allele if len(allele) <= _BASES_SHOWN else f"{allele[:_BASES_SHOWN]}… ({len(allele)} bases)"

    columns = {
        "Variant": top["id"],
        "Place": top["chrom"] + ":" + top["pos"].astype(str),
        "Change": top["ref"].map(short) + " to " + top["alt"].map(short),
        "Factor": top["target"],
        "Binding": top["binding"].round(2),
        "Effect": top["effect"].round(2),
        "Priority": top["priority"].round(3),
        "Grade of the binding": top["grade"],
        "Shares its motif with": top["shares_motif_with"].fillna(""),
    }
    return pd.DataFrame({name: column.to_numpy() for name, column in columns.items()})


def _draw_variant(axes: Any, motif: Motif, alleles: Alleles, row: Any) -> None:
    chosen = np.flatnonzero(alleles.rows == row)
    change = alleles.change(motif, chosen)
    better = int(change.score[:, 0].argmax())
    offset, is_reverse = int(change.start[better, 0]), change.reverse[better, 0]
    _draw_logo(axes, motif)
    for line, (start, end) in enumerate(zip(alleles.starts[:, chosen[0]], alleles.ends[:, chosen[0]], strict=True)):
        places = np.arange(len(motif)) + start + offset
        letters = alleles.letters[places[0] : places[-1] + 1]
        if is_reverse:
            places, letters = places[::-1], letters[::-1].translate(_COMPLEMENTS)
        for position, (place, letter) in enumerate(zip(places, letters.decode("latin1"), strict=True)):
            shade = {"facecolor": "#ffe08a", "edgecolor": "none", "pad": 1.5} if start <= place < end else None
            axes.text(position + 0.5, -0.35 - 0.45 * line, letter, ha="center", va="center", bbox=shade)
    axes.set_yticks([-0.8, -0.35, 1], ["Alternative", "Reference", "Motif"])
    axes.set(xlim=(0, max(len(motif), 12)), ylim=(-1.05, 2), xticks=[])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _draw_logo(axes: Any, motif: Motif) -> None:
    from matplotlib.font_manager import FontProperties
    from matplotlib.patches import PathPatch
    from matplotlib.textpath import TextPath
    from matplotlib.transforms import Bbox, BboxTransform

    shapes = [TextPath((0, 0), base, prop=FontProperties(weight="bold")) for base in _BASE_COLOURS]
    for position, heights in enumerate(motif.frequencies * motif.information[:, None]):
        bottom = 0.0
        for base in np.argsort(heights):
            place = BboxTransform(
                shapes[base].get_extents(), Bbox.from_bounds(position + 0.05, bottom, 0.9, heights[base])
            )
            axes.add_artist(
                PathPatch(place.transform_path(shapes[base]), color=_BASE_COLOURS["ACGT"[base]], linewidth=0)
            )
            bottom += heights[base]
