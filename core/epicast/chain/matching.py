"""Matching a sequence model's columns to our targets, and its rows to our regions."""

import logging
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from epicast.chain.predictions import Predictions
from epicast.errors import EpicastError
from epicast.genome.chromosomes import chrom_key
from epicast.io.text import StrPath, read_lines
from epicast.names import canonical_assay, name_key

log = logging.getLogger(__name__)

_FIELD_SEPARATOR = re.compile(r"[_|:\s]+")
_PROTEIN_TAG = re.compile(r"^(egfp|ha)-", re.IGNORECASE)
# DeepSEA's labels name ENCODE's antibodies of 2012, and panels name genes.
_GENE_BY_ANTIBODY = {
    **dict.fromkeys(("POL2", "POL2B", "POL24H8", "POL2PHOSPHOS2"), "POLR2A"),
    **{"CFOS": "FOS", "CJUN": "JUN", "CMYC": "MYC", "P300": "EP300", "NRSF": "REST", "GABP": "GABPA"},
    **{"BAF155": "SMARCC1", "BAF170": "SMARCC2", "BRG1": "SMARCA4", "INI1": "SMARCB1", "COREST": "RCOR1"},
    **{"ERALPHA": "ESR1", "ERRA": "ESRRA", "GR": "NR3C1", "TR4": "NR2C2", "PU1": "SPI1", "KAP1": "TRIM28"},
    **{"AP2ALPHA": "TFAP2A", "AP2GAMMA": "TFAP2C", "JARID1A": "KDM5A", "PLU1": "KDM5B", "TBLR1": "TBL1XR1"},
    **{"PAX5C20": "PAX5", "PAX5N19": "PAX5", "SIN3AK20": "SIN3A", "UBF": "UBTF", "TFIIIC110": "GTF3C2"},
}


def read_labels(path: StrPath) -> list[str]:
    """One label a line, in the order of the model's columns. Labels may repeat."""
    labels = (line.strip(' \t,;"\xa0') for line in read_lines(path, "column labels", 10))
    return [label for label in labels if label]


def match_labels(labels: Sequence[str], targets: Sequence[str]) -> dict[str, list[int]]:
    """The numbers of each target's columns. A target without any is left out.

    A label is a target's name, or has it as a field, as in `CELL_ASSAY_TREATMENT`.
    """
    keys = [{_gene(name) for name in (label, *_FIELD_SEPARATOR.split(label))} for label in labels]
    genes = {target: _gene(target) for target in targets}
    found = {target: [n for n, names in enumerate(keys) if gene in names] for target, gene in genes.items()}
    return {target: numbers for target, numbers in found.items() if numbers}


def columns_of_cells(labels: Sequence[str], cells: Sequence[str]) -> set[int]:
    """The numbers of the columns whose label begins with one of `cells`."""
    numbers = set()
    for cell in cells:
        pattern = re.compile(re.escape(name_key(cell)) + _FIELD_SEPARATOR.pattern)
        own = {number for number, label in enumerate(labels) if pattern.match(name_key(label))}
        if not own:
            raise EpicastError(f"No label begins with the cell '{cell}'. They look like '{labels[0]}'.")
        numbers |= own
    return numbers


def _gene(name: str) -> str:
    key = re.sub(r"\W", "", canonical_assay(_PROTEIN_TAG.sub("", name))).upper()
    return _GENE_BY_ANTIBODY.get(key, key)


def match_rows(theirs: Predictions, ours: Predictions) -> np.ndarray:
    """For each of our regions, their row with the same centre, or -1.

    Sequence models resize an interval about its centre. Some round a centre between two bases down and some
    up, so the way that matches more rows is taken. Files that agree row by row are matched in order, which
    keeps apart two alleles of one site.
    """
    their_centres = _centres(theirs.ranges, round_up=False)
    roundings = [_centres(ours.ranges, round_up) for round_up in (False, True)]
    if any(their_centres.equals(centres) for centres in roundings):
        return np.arange(len(their_centres))

    distinct = np.flatnonzero(~their_centres.duplicated())
    found = max((their_centres[distinct].get_indexer(centres) for centres in roundings), key=lambda n: (n >= 0).sum())
    rows = np.where(found >= 0, distinct[found], -1)
    if (rows < 0).all():
        raise EpicastError(
            f"No interval of {theirs.source} has the centre of one in {ours.source}. Give both models the same "
            "intervals file."
        )
    _refuse_rivals(theirs, distinct[their_centres[distinct].get_indexer(their_centres)], rows, ours.source)
    if lacking := int((rows < 0).sum()):
        log.warning("%s of %s regions are not in %s, and get NA.", f"{lacking:,}", f"{len(rows):,}", theirs.source)
    return rows


def _centres(ranges: pd.DataFrame, round_up: bool) -> pd.MultiIndex:
    codes, chroms = pd.factorize(ranges["chrom"])
    keys = np.array([chrom_key(chrom) for chrom in chroms], object)[codes]
    return pd.MultiIndex.from_arrays([keys, (ranges["start"] + ranges["end"] + round_up) // 2])


def _refuse_rivals(theirs: Predictions, first_with_centre: np.ndarray, used: np.ndarray, our_source: str) -> None:
    values = theirs.values.to_numpy()
    differs = ~np.isclose(values, values[first_with_centre], atol=1e-6, equal_nan=True).all(axis=1)
    if (rivals := differs & np.isin(first_with_centre, used)).any():
        chrom, start, end = theirs.ranges.iloc[rivals.argmax(), :3]
        raise EpicastError(
            f"{theirs.source} has different predictions for one centre ({chrom}:{start}-{end}). To tell them apart, "
            f"{our_source} must have the same intervals in the same order."
        )
