"""Called peaks: from a track's segments to tables and files."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from epicast.epitome.panel.peaks import BIN_SIZE
from epicast.epitome.segments import Segments


class Calls(NamedTuple):
    """Runs of bins, each with its highest value, and the base in the middle of the first segment that has it."""

    peaks: Segments
    summits: np.ndarray


def call_peaks(segments: Segments, threshold: float) -> Calls:
    """The runs of bins at or above `threshold`."""
    called = np.flatnonzero(segments.values >= np.float32(threshold))
    first, stop, values = (column[called] for column in segments)
    is_opening = first != np.r_[-1, stop[:-1]]
    opens = np.flatnonzero(is_opening)
    highest = np.lexsort((-values, np.cumsum(is_opening)))[opens]
    summits = (first[highest] + stop[highest]) * BIN_SIZE // 2
    return Calls(Segments(first[opens], np.maximum.reduceat(stop, opens), values[highest]), summits)


def segment_table(by_chrom: Mapping[str, Segments], sizes: dict[str, int]) -> pd.DataFrame:
    first, stop, values = map(np.concatenate, zip(*by_chrom.values(), strict=True))
    codes = np.repeat(np.arange(len(by_chrom)), [len(segments.values) for segments in by_chrom.values()])
    lengths = np.array([sizes[chrom] for chrom in by_chrom])[codes]
    chroms = pd.Categorical.from_codes(codes, pd.Index(list(by_chrom)))
    return pd.DataFrame(
        {"chrom": chroms, "start": first * BIN_SIZE, "end": np.minimum(stop * BIN_SIZE, lengths), "probability": values}
    )


def peak_table(by_chrom: Mapping[str, Calls], sizes: dict[str, int]) -> pd.DataFrame:
    table = segment_table({chrom: calls.peaks for chrom, calls in by_chrom.items()}, sizes)
    summits = np.concatenate([calls.summits for calls in by_chrom.values()])
    return table.assign(summit=np.minimum(summits, table["end"] - 1))


def write_peaks(peaks: pd.DataFrame, stem: str, folder: Path) -> None:
    """Write `stem`.bed and `stem`.narrowPeak, whose signal is the probability. -1 is its word for no p or q."""
    scores = (peaks["probability"] * 1000).round().astype(int)
    columns = peaks["chrom"], peaks["start"], peaks["end"], scores, peaks["probability"], peaks["summit"]
    # Formatting the rows here is several times as fast as `write_rows`, which adds up over a hundred targets.
    with (
        (folder / f"{stem}.bed").open("w", encoding="utf-8") as bed,
        (folder / f"{stem}.narrowPeak").open("w", encoding="utf-8") as narrow,
    ):
        rows = zip(*(column.tolist() for column in columns), strict=True)
        for number, (chrom, start, end, score, probability, summit) in enumerate(rows, 1):
            place = f"{chrom}\t{start}\t{end}"
            bed.write(f"{place}\t{stem}\t{score}\t.\n")
            narrow.write(f"{place}\t{stem}_{number}\t{score}\t.\t{probability:.4f}\t-1\t-1\t{summit - start}\n")
