"""kipoi-veff2's table: `#CHROM POS ID REF ALT`, then a column `MODEL/LABEL/SCORE` for each label and score."""

import logging
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from epicast.chain.predictions import VARIANT_FIELDS, Columns, Predictions, Table, read_header, read_means
from epicast.errors import EpicastError
from epicast.genome.chromosomes import chrom_key
from epicast.genome.intervals import source_name

log = logging.getLogger(__name__)

# A column whose name repeats an earlier one's ends in .1, .2 and so on.
_COLUMN = re.compile(r".+/(?P<label>[^/]+)/(?P<score>\w+)(\.\d+)?")


class Effects(NamedTuple):
    """A row per variant in each. `effect` and `reference` have a column per target; the latter may be all NaN."""

    variants: pd.DataFrame
    effect: pd.DataFrame
    reference: pd.DataFrame


def is_variant_table(table: Table) -> bool:
    return set(VARIANT_FIELDS) <= set(read_header(table))


def effect_columns(table: Table) -> Columns:
    """The labels. A model without any gets numbers from kipoi-veff2."""
    labels = [name.split("/")[-2] for name in next(iter(_columns_by_score(table).values()))]
    return Columns(labels, not all(map(str.isdecimal, labels)))


def _columns_by_score(table: Table) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for match in map(_COLUMN.fullmatch, read_header(table)):
        if match and (score := match["score"].lower()) in ("diff", "ref", "alt"):
            found.setdefault(score, []).append(match[0])
    if "diff" not in found and len(found) < 2:
        raise EpicastError(
            f"{source_name(table)} lists variants, but has no columns MODEL/LABEL/diff. "
            "Run kipoi_veff2_predict with -s diff -s ref."
        )
    if len({tuple(name.split("/")[-2] for name in names) for names in found.values()}) > 1:
        raise EpicastError(f"{source_name(table)} must have the same labels, in one order, for each of its scores.")
    return found


def read_effects(table: Table, groups: Mapping[str, Sequence[int]]) -> Effects:
    """Each target's mean over its group of `effect_columns`, by number."""
    by_score = _columns_by_score(table)
    wanted = {
        (score, target): [names[number] for number in numbers]
        for score, names in by_score.items()
        for target, numbers in groups.items()
    }
    variants, means = read_means(table, VARIANT_FIELDS, wanted, signed=by_score.get("diff", ()))
    effect = means["diff"] if "diff" in by_score else means["alt"] - means["ref"]
    reference = means["ref"] if "ref" in by_score else effect * np.nan
    return Effects(_checked_variants(variants, source_name(table)), effect, reference)


def _checked_variants(variants: pd.DataFrame, source: str) -> pd.DataFrame:
    position = pd.to_numeric(variants["pos"], errors="coerce").to_numpy(float)
    if (bad := ~((position >= 1) & (position < 2**31) & (position == np.round(position)))).any():
        raise EpicastError(f"{source}: POS holds '{variants['pos'].iloc[bad.argmax()]}', which is no position.")
    texts = variants.fillna("").astype(str).map(str.strip)
    return texts.assign(pos=position.astype(np.int64), id=texts["id"].replace("", "."))


def regions_around(variants: pd.DataFrame, ours: Predictions) -> np.ndarray:
    """For each variant, the number of our region that holds its first base, or -1.

    Of several, it is the one with the nearest centre, and then the narrowest.
    """
    rows = np.full(len(variants), -1)
    bases = variants["pos"].to_numpy() - 1
    starts, ends = ours.ranges["start"].to_numpy(), ours.ranges["end"].to_numpy()
    regions_by_chrom = ours.ranges.groupby(ours.ranges["chrom"].map(chrom_key)).indices
    for chrom, own in variants.groupby(variants["chrom"].map(chrom_key)).indices.items():
        regions = np.asarray(regions_by_chrom.get(chrom, []), int)
        in_order = np.asarray(own)[np.argsort(bases[own])]
        first, stop = np.searchsorted(bases[in_order], [starts[regions], ends[regions]])
        # One entry for each pair of a region and a variant inside it.
        counts = stop - first
        region = np.repeat(regions, counts)
        variant = in_order[np.arange(counts.sum()) + np.repeat(stop - np.cumsum(counts), counts)]
        off_centre = np.abs(starts[region] + ends[region] - 1 - 2 * bases[variant])
        best_first = np.lexsort((ends[region] - starts[region], off_centre))
        matched, place = np.unique(variant[best_first], return_index=True)
        rows[matched] = region[best_first][place]
    if (rows < 0).all():
        raise EpicastError(
            f"No variant lies in a region of {ours.source}. Give Epitome the variants' positions as regions, "
            "on the same assembly."
        )
    if lacking := int((rows < 0).sum()):
        log.warning("%s of %s variants lie in no region of %s, and get NA.", lacking, len(rows), ours.source)
    return rows
