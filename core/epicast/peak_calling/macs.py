"""Running MACS3."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from epicast.errors import EpicastError
from epicast.peak_calling.cuts import Cuts

NARROW_PEAK = ["chrom", "start", "end", "name", "score", "strand", "signalValue", "pValue", "qValue", "peak"]
# ENCODE's ATAC-seq pipeline and ArchR count cut sites in this window. The q-value is MACS3's default.
WINDOW = 150
CUT_SETTINGS = ("--nomodel", "--shift", str(-WINDOW // 2), "--extsize", str(WINDOW), "--keep-dup", "all", "-q", "0.05")
_RESULT = "called_peaks.narrowPeak"
_MAPPABLE_SHARE = 0.9
_CUTS_PER_WRITE = 1 << 20


def find_macs(source: object) -> str:
    """The program, also where epicast's environment is not activated."""
    folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if program := shutil.which("macs3", path=folders):
        return program
    raise EpicastError(
        f"{source} holds no peaks yet, and calling them needs MACS3. In epicast's folder, run: pip install '.[reads]'"
    )


def call_on_cuts(cuts: Cuts, source: object) -> pd.DataFrame:
    """narrowPeak rows. The background is that of the span with reads, so one chromosome alone is called rightly."""
    mappable = _MAPPABLE_SHARE * sum(int(sites.max()) - int(sites.min()) + WINDOW for sites in cuts.values())
    arguments = ["callpeak", "-t", "input", "-f", "BED", "-g", f"{mappable:.0f}", "-n", "called", "--tempdir", "."]
    return _run([*arguments, *CUT_SETTINGS], _cut_lines(cuts), source)


def call_on_scores(bedgraph: Iterable[str], cutoff: float, source: object) -> pd.DataFrame:
    """narrowPeak rows for the stretches that reach `cutoff`, from the text of a bedGraph without gaps."""
    settings = ["--cutoff", str(cutoff), "--min-length", str(WINDOW * 2 // 3), "--max-gap", str(WINDOW // 3)]
    peaks = _run(["bdgpeakcall", "-i", "input", "-o", _RESULT, "--no-trackline", *settings], bedgraph, source)
    return peaks.assign(name=[f"called_peak_{number + 1}" for number in peaks.index])


def _cut_lines(cuts: Cuts) -> Iterator[str]:
    for chrom, sites in cuts.items():
        for first in range(0, len(sites), _CUTS_PER_WRITE):
            block = sites[first : first + _CUTS_PER_WRITE].tolist()
            yield "".join(f"{chrom}\t{site}\t{site + WINDOW // 3}\n" for site in block)


def _run(arguments: Sequence[str], text: Iterable[str], source: object) -> pd.DataFrame:
    with tempfile.TemporaryDirectory(prefix="epicast-") as folder:
        with Path(folder, "input").open("w") as file:
            file.writelines(text)
        done = subprocess.run([find_macs(source), *arguments], cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            last_words = done.stderr.strip().rpartition("\n")[2] if done.returncode > 0 else "it was killed"
            raise EpicastError(f"MACS3 failed on {source}: {last_words}. It may have run out of memory or disk space.")
        return read_called(Path(folder, _RESULT))


def read_called(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", names=NARROW_PEAK, dtype={"chrom": str}, keep_default_na=False)
