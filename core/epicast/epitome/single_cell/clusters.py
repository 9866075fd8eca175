"""Clusters of single cells as queries: their summed accessibility, cut to peak sets that are comparable."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from epicast.epitome.single_cell.fragments import count_fragments
from epicast.epitome.single_cell.matrices import CellMatrix, read_cell_matrix
from epicast.errors import EpicastError
from epicast.genome.intervals import input_kind
from epicast.io.pipes import rereadable
from epicast.io.sheets import MAX_TABLE_MEGABYTES, column_name, read_table
from epicast.io.text import StrPath, read_lines
from epicast.names import find_name, listed, natural_order

log = logging.getLogger(__name__)

Labels: TypeAlias = StrPath | Mapping[str, object] | pd.Series

MAX_CLUSTERS = 500
MAX_CLUSTERS_TIMES_PEAKS = 200_000_000
# A peak counts as open from this share of the cluster's mean. Stray reads give a closed one about a twentieth.
_OPEN_FROM = 0.2
# One tiny cluster must not cost all the others their peaks.
_LEAST_SHARE_KEPT = 0.5
# With fewer of the others' peaks than this, a cluster would look less bound.
_LEAST_SHARE_FILLED = 0.8
_PLACE = r"^(?P<chrom>\S+?)[-:_](?P<start>\d{1,10})[-:_](?P<end>\d{1,10})$"
_BARCODE = re.compile(r"[ACGT]{14,}")
_NO_LABEL = ("", "na", "nan", "<na>")


def cluster_peaks(
    matrix: Any,
    clusters: Labels | None = None,
    *,
    column: str = "cluster",
    features: StrPath | None = None,
    barcodes: StrPath | None = None,
    peaks_per_cluster: int | None = None,
) -> dict[str, pd.DataFrame]:
    """Each cluster's most accessible peaks, as many for a shallow cluster as for a deep one.

    Parameters
    ----------
    matrix
        An AnnData object or file, 10x's .h5 or folder, or its matrix.mtx with `features` and `barcodes`. Values
        are binary, counts or continuous, and not negative. Features that are not places, such as genes, are skipped.
        It may also be a fragments file, on whose clusters MACS3 then calls peaks.
    clusters
        The name of a column of AnnData's `obs`, a table with the barcodes and `column`, or labels by barcode.
        The default is `column` of `obs`. Cells without a label are skipped.
    peaks_per_cluster
        The default is the clusters' usual number of open peaks, lowered by up to half for a shallow cluster.
        A cluster that has reads in far fewer peaks is left out.

    Returns
    -------
    By cluster, `chrom`, `start`, `end` and `strength`, a rank that is 1 for the most accessible peak.
    """
    if is_fragments(matrix):
        cells = count_fragments(matrix, _fragment_labels(matrix, clusters, column))
        clusters = {name: name for name in cells.barcodes}
    else:
        cells = read_cell_matrix(matrix, features, barcodes)
    peaks = _places(cells)
    codes, names = _label_cells(cells, clusters, column)
    sums = _sum_by_cluster(cells, codes, len(names))[:, peaks.index]
    depths = sums.sum(axis=1, dtype=np.float64)
    if not depths.any():
        raise EpicastError(f"{cells.source}: the labelled cells have no value in any peak.")
    sums /= np.maximum(depths, np.finfo("f4").tiny)[:, None]
    count = peaks_per_cluster or _common_count(sums, depths)
    # Small counts tie often. A peak that is open in other clusters is then the likelier one.
    pooled = sums.sum(axis=0)
    result = {}
    for name, shares in zip(names, sums, strict=True):
        best = np.lexsort((pooled, shares))[::-1][: min(count, np.count_nonzero(shares))]
        if len(best):
            table = peaks.iloc[best].assign(strength=1 - np.arange(len(best)) / len(best))
            result[name] = table.sort_index().reset_index(drop=True)
            result[name].attrs["source"] = f"cluster {name} of {cells.source}"
    if empty := [name for name in names if name not in result]:
        log.warning("Left out cluster %s, whose cells have no value in any peak.", listed(empty, 10))
    count = max(map(len, result.values()))
    for name in [name for name, table in result.items() if len(table) < _LEAST_SHARE_FILLED * count]:
        log.warning(
            "Left out cluster %s, which has reads in only %s peaks and would look less bound than those with %s. "
            "Merge it with another, or lower --peaks-per-cluster to its number.",
            *(name, f"{len(result.pop(name)):,}", f"{count:,}"),
        )
    log.info("Took up to %s of %s peaks for each of %d clusters.", f"{count:,}", f"{len(peaks):,}", len(result))
    return result


def is_fragments(matrix: Any) -> bool:
    is_file = isinstance(matrix, str | os.PathLike) and rereadable(matrix).is_file()
    return is_file and input_kind(matrix) == "fragments"


def _fragment_labels(path: StrPath, clusters: Labels | None, column: str) -> dict[str, str]:
    if clusters is None:
        raise EpicastError(f"{path} holds no cluster labels. Add --clusters, a table of barcode and cluster.")
    texts = {barcode: _label_text(label) for barcode, label in _by_barcode(clusters, column).items()}
    labels = {barcode: text for barcode, text in texts.items() if text.lower() not in _NO_LABEL}
    _check_cluster_count(len(set(labels.values())), column, features=1)
    return labels


def _common_count(shares: np.ndarray, depths: np.ndarray) -> int:
    """The clusters' usual number of open peaks, lowered to what the shallow ones can fill."""
    open_peaks = [np.count_nonzero(row >= _OPEN_FROM / len(row)) for row in shares]
    usual = round(float(np.average(open_peaks, weights=depths)))
    with_reads = (int(np.count_nonzero(row)) for row in shares)
    return min([usual, *(count for count in with_reads if count >= _LEAST_SHARE_KEPT * usual)])


def _places(cells: CellMatrix) -> pd.DataFrame:
    """The features that are named after a place, indexed by their number in the matrix."""
    peaks = pd.Series(cells.features, dtype=object).str.extract(_PLACE).dropna()
    peaks = peaks.astype({"chrom": "category", "start": np.int64, "end": np.int64})
    peaks = peaks[peaks["start"] < peaks["end"]]
    if peaks.empty:
        raise EpicastError(
            f"{cells.source}: its features ({listed(cells.features, 3)}) are not peaks. "
            "They must be named like chr1:100-600, chr1-100-600 or chr1_100_600."
        )
    if skipped := len(cells.features) - len(peaks):
        log.warning("%s: skipped %s feature(s) that are not peaks, such as genes.", cells.source, f"{skipped:,}")
    return peaks


def _label_cells(cells: CellMatrix, clusters: Labels | None, column: str) -> tuple[np.ndarray, list[str]]:
    """Each cell's index among the clusters' names, or -1."""
    names_a_column = isinstance(clusters, str) and cells.annotations and not Path(clusters).is_file()
    column = str(clusters) if names_a_column else column
    if clusters is not None and not names_a_column:
        by_barcode = _by_barcode(clusters, column, cells.barcodes)
        if by_barcode.keys().isdisjoint(cells.barcodes):
            raise EpicastError(
                f"None of the labelled barcodes ({listed(map(str, by_barcode), 2)}) is in {cells.source} "
                f"({listed(cells.barcodes, 2)}). Check their prefixes and suffixes."
            )
        labels = [by_barcode.get(barcode) for barcode in cells.barcodes]
    elif cells.annotations:
        labels = list(cells.annotations[column if column in cells.annotations else _find_column(cells, column)]())
    else:
        raise EpicastError(f"{cells.source} holds no cluster labels. Add --clusters, a table of barcode and cluster.")
    if len(labels) != len(cells.barcodes):
        raise EpicastError(f"{cells.source} is damaged: '{column}' does not have a value for each cell.")
    texts = list(map(_label_text, labels))
    names = sorted((text for text in dict.fromkeys(texts) if text.lower() not in _NO_LABEL), key=natural_order)
    _check_cluster_count(len(names), column, len(cells.features))
    codes = pd.Index(names).get_indexer(texts)
    if unlabelled := np.count_nonzero(codes < 0):
        log.warning(
            "%s: skipped %s of %s cells, which have no label.", cells.source, f"{unlabelled:,}", f"{len(codes):,}"
        )
    return codes, names


def _label_text(label: object) -> str:
    return "" if label is None else " ".join(str(label).split())


def _check_cluster_count(count: int, column: str, features: int) -> None:
    if not 0 < count <= min(MAX_CLUSTERS, MAX_CLUSTERS_TIMES_PEAKS // features):
        raise EpicastError(
            f"'{column}' has {count:,} different labels. Is it the column of clusters? The limits are "
            f"{MAX_CLUSTERS} clusters, and {MAX_CLUSTERS_TIMES_PEAKS:,} for clusters times features."
        )


def _by_barcode(clusters: Labels, column: str, barcodes: Sequence[str] = ()) -> dict[str, object]:
    return (
        dict(clusters.items())
        if isinstance(clusters, Mapping | pd.Series)
        else _read_labels(clusters, column, barcodes)
    )


def _find_column(cells: CellMatrix, column: str) -> str:
    return find_name(column, cells.annotations, "column", f"the obs table of {cells.source}")


def _label_rows(path: StrPath, column: str, barcodes: Sequence[str]) -> dict[int, dict[str, str]]:
    """A table of just barcodes and labels needs no header."""
    lines = read_lines(path, "cluster labels", MAX_TABLE_MEGABYTES)
    separator = "\t" if "\t" in lines[0] else "[,;]"
    rows = {number: re.split(separator, line) for number, line in enumerate(lines, 1) if line.strip()}
    first = next(iter(rows.values()))
    begins_with_barcode = first[0].strip('" ') in barcodes or _BARCODE.search(first[0])
    if not begins_with_barcode or any(len(row) != 2 for row in rows.values()):
        return read_table(path, (column,), "cluster labels", may_be_empty=(column,))
    return {number: {"barcode": row[0].strip('" '), column: row[1].strip('" ')} for number, row in rows.items()}


def _read_labels(path: StrPath, column: str, barcodes: Sequence[str]) -> dict[str, object]:
    """Barcodes are in the column `barcode` or else in the first, where Seurat and pandas write row names."""
    column = column_name(column)
    labels: dict[str, object] = {}
    for line, row in _label_rows(path, column, barcodes).items():
        barcode = row.get("barcode") or next(value for value in row.values() if value)
        if labels.setdefault(barcode, row[column]) != row[column]:
            raise EpicastError(f"{path}, line {line}: the barcode {barcode} is in two clusters.")
    return labels


def _sum_by_cluster(cells: CellMatrix, codes: np.ndarray, clusters: int) -> np.ndarray:
    """(clusters, features). A further row takes the cells without a label."""
    features = len(cells.features)
    sums, rows = np.zeros((clusters + 1) * features, np.float32), codes % (clusters + 1)
    for cell, feature, values in cells.entries():
        if ((cell < 0) | (cell >= len(codes)) | (feature < 0) | (feature >= features)).any():
            raise EpicastError(f"{cells.source} is damaged: it has values outside its rows and columns.")
        if not ((values >= 0) & (values < 1e25)).all():
            raise EpicastError(
                f"{cells.source} has negative or missing values. Give counts or other values of 0 and more, "
                "not a matrix that was centred or scaled."
            )
        np.add.at(sums, rows[cell] * features + feature, values.astype(np.float32))
    return sums.reshape(-1, features)[:-1]
