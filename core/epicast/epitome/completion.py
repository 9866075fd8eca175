"""Many samples by many targets, as a job that resumes after a kill."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from epicast.epitome.model import Model
from epicast.epitome.panel.view import Panel
from epicast.epitome.prediction import run_prediction
from epicast.epitome.predictor import Predictor, create_predictor
from epicast.epitome.scope import Scope, read_scope
from epicast.epitome.trust.assessment import LOSES, assess
from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.genome.intervals import Intervals, portable, read_intervals
from epicast.genome.regions import result_table
from epicast.io.outputs import atomic_file, atomic_folder, write_table
from epicast.io.pipes import rereadable
from epicast.io.resuming import fingerprint, resumable_folder
from epicast.io.sheets import read_samples
from epicast.io.text import StrPath
from epicast.names import file_stem, find_name, listed
from epicast.peak_calling import CALLED_PEAKS, keep_peaks, needs_calling, peaks_from

log = logging.getLogger(__name__)

_SUFFIXES = ("bigWig", "bed", "narrowPeak")


@dataclass(frozen=True)
class SamplePredictions:
    """What `predict_samples` returns. With regions, `scores` has the shape (samples, regions, targets).

    `samples`, `regions` and `targets` label its axes, and `table` and `to_anndata` give it with those labels.
    """

    samples: list[str]
    targets: list[str]
    regions: pd.DataFrame | None
    scores: np.ndarray | None
    summary: pd.DataFrame

    def table(self, target: str) -> pd.DataFrame:
        """`chrom`, `start`, `end`, one target's score in each sample, and the regions' `name` if they have one."""
        regions, scores = self._scored()
        by_sample = scores[:, :, self.targets.index(find_name(target, self.targets, "target", "this result"))]
        return result_table(regions, dict(zip(self.samples, by_sample, strict=True)))

    def to_anndata(self) -> Any:
        """An AnnData object of samples by regions, with a layer for each target. `X` is the first target's.

        Regions are named by their own index if it is text, else by their names if those differ, else by place.
        """
        import anndata

        regions, scores = self._scored()
        if pd.api.types.is_string_dtype(regions.index):
            labels = regions.index
        elif "name" in regions and regions["name"].notna().all() and regions["name"].is_unique:
            labels = regions["name"]
        else:
            labels = regions["chrom"] + ":" + regions["start"].astype(str) + "-" + regions["end"].astype(str)
        layers = {target: scores[:, :, number].copy() for number, target in enumerate(self.targets)}
        obs, var = pd.DataFrame(index=self.samples), regions.set_axis(list(labels))
        return anndata.AnnData(scores[:, :, 0].copy(), obs, var, layers=layers)

    def _scored(self) -> tuple[pd.DataFrame, np.ndarray]:
        if self.regions is None or self.scores is None:
            raise EpicastError("Only a prediction for regions has a table of scores.")
        return self.regions, self.scores


def predict_samples(
    samples: Mapping[str, Intervals] | StrPath,
    panel: Panel | StrPath,
    model: Model | StrPath | None = None,
    targets: Sequence[str] = (),
    *,
    chroms: Sequence[str] = (),
    regions: Intervals | None = None,
    output: StrPath | None = None,
    precision: float | None = None,
    exclude_cells: Sequence[str] = (),
    liftover: StrPath | None = None,
    fasta: StrPath | None = None,
    motifs: StrPath | None = None,
) -> SamplePredictions:
    """`predict` for each of `samples`: accessibility peaks by name, or a sheet with `cell` and `file`.

    A sample may also be a BAM, fragments, bigWig or bedGraph file, whose peaks are called and kept in `called_peaks/`.
    `output` gets a folder per sample with the files of `predict`, `summary.tsv`, and with regions a region-by-sample
    table `T.tsv` per target. Run again with the same settings, the job skips the samples that are finished.
    """
    samples = samples if isinstance(samples, Mapping) else read_samples(samples)
    if not samples:
        raise EpicastError("There is no sample with accessibility peaks.")
    if output is None and regions is None:
        raise EpicastError("Give regions to score, or an output folder for whole tracks.")
    predictor = create_predictor(panel, model, targets, exclude_cells, fasta, motifs)
    predictor = predictor if targets else _without_losers(predictor)
    scope = read_scope(predictor.panel, chroms, regions, liftover)
    job = _Job(predictor, scope, precision, rereadable(liftover).resolve() if liftover else None)
    given = {name: portable(peaks) for name, peaks in samples.items()}
    kept = {name: Path(output or "", CALLED_PEAKS, f"{file_stem(name)}.narrowPeak") for name in given}
    genome = None if liftover else predictor.panel.genome
    # Until every input has passed its checks, nothing is written.
    inputs = {
        name: peaks_from(source, genome, kept[name] if output and kept[name].exists() else None)
        for name, source in given.items()
    }
    if output is None:
        return _gather(job, dict(zip(inputs, map_tasks(job.run, list(inputs.values()), "Samples"), strict=True)))

    job.check(inputs)
    settings = {
        "samples": {name: _content(source) for name, source in given.items()},
        "panel": predictor.panel.fingerprint,
        "model": predictor.model.checksum,
        "targets": predictor.targets,
        "chroms": scope.chroms,
        "regions": None if scope.regions is None else _checksum(result_table(scope.regions, {})),
        "precision": precision,
        "liftover": job.liftover and fingerprint(job.liftover),
        "fasta": fasta and fingerprint(rereadable(fasta)),
        "motifs": motifs and fingerprint(rereadable(motifs)),
    }
    with resumable_folder(output, settings) as folder:
        for name in (name for name, source in given.items() if needs_calling(source)):
            keep_peaks(inputs[name], kept[name])
        folders = {name: folder / file_stem(name) for name in inputs}
        tasks = [(inputs[name], path) for name, path in folders.items() if not job.is_finished(path)]
        log.info("%d of %d samples are left to predict.", len(tasks), len(folders))
        list(map_tasks(job.write, tasks, "Samples", processes=True))
        result = _gather(job, {name: job.read(path) for name, path in folders.items()})
        if regions is not None:
            for target in result.targets:
                with atomic_file(folder / f"{file_stem(target)}.tsv") as staged:
                    write_table(result.table(target), staged)
        with atomic_file(folder / "summary.tsv") as staged:
            write_table(result.summary, staged)
    return result


def _without_losers(predictor: Predictor) -> Predictor:
    """All samples get the same targets, so one that a sample lacks stays, and only gets no called peaks there."""
    kept = [target for target, calibration in predictor.calibrations.items() if calibration.beats_average]
    if not kept:
        raise EpicastError(f"No target is left to predict: for each, {LOSES}. Name one with --target.")
    if losers := [target for target in predictor.targets if target not in kept]:
        log.warning("Left out %s: %s.", listed(losers), LOSES)
    return predictor.with_targets(kept)


_SampleResult = tuple[pd.DataFrame, pd.DataFrame | None]


@dataclass(frozen=True)
class _Job:
    predictor: Predictor
    scope: Scope
    precision: float | None
    liftover: Path | None

    def check(self, inputs: Mapping[str, Intervals]) -> None:
        """Meet bad input now, and not hours in, with a folder that the mended input may not resume."""
        for peaks in inputs.values():
            self.predictor.with_files(peaks, liftover=self.liftover)

    def run(self, peaks: Intervals, folder: Path | None = None) -> _SampleResult:
        predictor = self.predictor.with_files(peaks, liftover=self.liftover)
        prediction = run_prediction(predictor, self.scope, assess(predictor, self.precision), folder)
        return prediction.summary, prediction.scores

    def write(self, task: tuple[Intervals, Path]) -> None:
        with atomic_folder(task[1]) as staged:
            self.run(task[0], staged)

    def is_finished(self, folder: Path) -> bool:
        files = [f"{file_stem(target)}.{suffix}" for target in self.predictor.targets for suffix in _SUFFIXES]
        files += ["summary.tsv"] if self.scope.regions is None else ["summary.tsv", "scores.tsv"]
        return all((folder / file).exists() for file in files)

    def read(self, folder: Path) -> _SampleResult:
        scores = None
        if self.scope.regions is not None:
            scores = pd.read_csv(folder / "scores.tsv", sep="\t", low_memory=False)
            # A name that would run as a formula was written with a leading quote.
            scores = scores.rename(columns=lambda name: name.removeprefix("'"))
        return pd.read_csv(folder / "summary.tsv", sep="\t"), scores


def _gather(job: _Job, results: dict[str, _SampleResult]) -> SamplePredictions:
    summary = pd.concat({name: summary for name, (summary, _) in results.items()}, names=["sample"])
    tables = [scores[job.predictor.targets].to_numpy("f4") for _, scores in results.values() if scores is not None]
    return SamplePredictions(
        list(results),
        job.predictor.targets,
        None if job.scope.regions is None else result_table(job.scope.regions, {}),
        np.stack(tables) if tables else None,
        summary.reset_index("sample").reset_index(drop=True),
    )


def _content(intervals: Path | pd.DataFrame) -> str:
    return _checksum(read_intervals(intervals)) if isinstance(intervals, pd.DataFrame) else fingerprint(intervals)


def _checksum(table: pd.DataFrame) -> str:
    return hashlib.sha256(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes()).hexdigest()
