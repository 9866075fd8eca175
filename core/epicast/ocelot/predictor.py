"""One cell's missing mark, ready to be imputed anywhere in the panel."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.genome.bins import BinSet, Span, region_score
from epicast.genome.intervals import Intervals
from epicast.genome.regions import read_regions, result_table
from epicast.genome.signal import SignalFile
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.ocelot.accuracy import Accuracy, gains, marks_to_test, measure_accuracy
from epicast.ocelot.default.any_mark import ANY_MARK
from epicast.ocelot.default.method import DefaultModel, agreement, usable_marks
from epicast.ocelot.inputs import Inputs, open_dna
from epicast.ocelot.model import Model
from epicast.ocelot.panel.public import Needs, panel_for
from epicast.ocelot.panel.view import Panel, stand_in
from epicast.ocelot.query import Query, by_mark, cell_query, check_track, file_query, recognise, similarity
from epicast.ocelot.training import any_mark_model, load_model, pretrained_marks, pretrained_path, train

log = logging.getLogger(__name__)

_CHUNKS_PER_TASK = 8
_FEWEST_TASKS_FOR_PROCESSES = 4
# Imputing a gap this short costs less than reading its context twice.
_GAP_SHARE_OF_CHUNK = 1 / 64
# Where references agree this well, as on H3K4me3, a model trained on the spot beats the one for any mark.
_TOO_SHARP_FOR_ANY_MARK = 0.5


class Imputer:
    """The references, the query and the model for one track.

    Parameters
    ----------
    panel, mark
        The reference cells, and the mark to impute.
    cell, tracks
        The query: either a cell of the panel, which is then hidden from the references, or a bigWig or
        bedGraph file for each of a new cell's other marks, in any units.
    model
        A model or its file. The default is the mark's pretrained model if that reads all of the query's marks,
        and else the one for any mark, or one trained on the panel now.
    regions, chroms
        Impute only here. Values do not depend on this choice.
    fasta
        The genome, for a model that was trained with DNA.
    exclude_cells
        Further cells to hide.

    Attributes
    ----------
    bins
        Where there will be a value: in the panel's regions, where both a reference and the query were measured.
    similarity
        Each reference cell's correlation with the query, nearest first.
    recognised
        The panel's cells that the query's files turned out to be. They are hidden from the references.
    stand_ins
        The query's own name for each assay of the references that stands in for it, such as {'DNase': 'ATAC'}.
    """

    def __init__(
        self,
        panel: Panel | StrPath,
        mark: str,
        cell: str | None = None,
        tracks: Mapping[str, StrPath] | None = None,
        model: Model | StrPath | None = None,
        regions: Intervals | None = None,
        chroms: Iterable[str] = (),
        fasta: StrPath | None = None,
        exclude_cells: Iterable[str] = (),
        check_assembly: bool = True,
    ) -> None:
        if (cell is None) == (not tracks):
            raise EpicastError("Give the query either as a panel's cell (--cell) or as its tracks (--track MARK=FILE).")
        files = {other: SignalFile(path) for other, path in by_mark(tracks or {}).items()}
        chroms, cells = [chroms] if isinstance(chroms, str) else list(chroms), [cell] if cell else []
        self.panel = panel = panel_for(panel, Needs([mark], bool(cell), cells, regions, chroms, query=files))
        self.mark = mark = panel.find_mark(mark)
        self.cell = cell = None if cell is None else panel.find_cell(cell)
        excluded = [exclude_cells] if isinstance(exclude_cells, str) else exclude_cells
        references = _references(panel, mark, [*excluded, *cells])
        chroms = panel.genome.select(chroms)
        self.requested = (panel.bins if regions is None else BinSet.read(regions, panel.genome)).on(chroms)
        given, files = files, _with_stand_ins(files, references, mark)
        self.stand_ins = {theirs: own for theirs, own in zip(files, given, strict=True) if theirs != own}
        offered = [other for other in panel.marks_of(cell) if other != mark] if cell else list(files)
        available = _available(references, mark, offered)
        if cell:
            query, self.recognised = cell_query(panel, cell, available), []
        else:
            query = file_query(panel, {other: files[other] for other in available}, check_assembly)
            self.recognised = recognise(references, query)
            references = self._without_itself(references)
            available = _available(references, mark, available)
            if check_assembly:
                for other in available:
                    check_track(references, query[other], files[other].name, other)
        self.model, self.model_origin = choose_model(model, references, mark, available)
        used = _marks_read(self.model, available, fasta)
        if unused := [self.own_name(other) for other in offered if other not in used]:
            log.warning("The query's %s was not used: the model reads %s.", listed(unused), listed(used))
        own = (panel.tracks.get((name, mark)) for name in ([cell] if cell else self.recognised))
        if any(track and track.checksum in self.model.card["training_tracks"] for track in own):
            log.warning("The model was trained on this very track, so a comparison with it will flatter the model.")
        self._prepare(references, {other: query[other] for other in used}, fasta)

    def own_name(self, mark: str) -> str:
        """What the query calls one of the marks in `inputs.query`."""
        return self.stand_ins.get(mark, mark)

    def _without_itself(self, references: Panel) -> Panel:
        if self.recognised:
            log.warning(
                "The query is the panel's %s, whose %s was measured. That cell is hidden from the references.",
                *(listed(self.recognised), self.mark),
            )
        return _references(references, self.mark, self.recognised)

    def _prepare(self, references: Panel, query: Query, fasta: StrPath | None) -> None:
        inside = self.panel.bins.intersection(self.requested.spans)
        dna = open_dna(fasta, self.panel, inside.spans) if fasta else None
        self._references, self.similarity = references, similarity(references, query)
        self.inputs = self.model.inputs(references, query, list(self.similarity), dna)
        self._imputable = self.inputs.imputable(self.mark)
        self.bins = self._imputable.intersection(inside.spans)
        if lacking := self.requested.bins - self.bins.bins:
            log.warning(
                "%s of %s bins get no value: they lie outside the panel's regions, or where no reference or no "
                "query track was measured.",
                *(f"{lacking:,}", f"{self.requested.bins:,}"),
            )

    @cached_property
    def accuracy(self) -> Accuracy | None:
        """The scores of references that are hidden and imputed from the query's marks. None if none can be.

        A model of the paper's method reads its training cells by name, so none of them can be hidden.
        """
        references, query = self._references, self.inputs.query
        marks = marks_to_test(references, list(query), list(self.similarity))
        if not (marks and isinstance(self.model, DefaultModel)):
            return None
        by_those = similarity(references, {mark: query[mark] for mark in marks})
        return measure_accuracy(self.model, references, marks, {cell: by_those[cell] for cell in self.similarity})

    def further_marks(self) -> dict[str, float]:
        """What each mark that the references have and the query lacks would add to the Pearson correlation."""
        model, references, own = self.model, self._references, list(self.inputs.query)
        offered = usable_marks(references, self.mark, references.marks)
        if not self.accuracy or set(offered) <= set(own):
            return {}
        if not set(offered) <= set(model.feature_marks):
            model = any_mark_model(references, self.mark, sorted({*offered, *own}))
        found = gains(model, references, self.accuracy.marks, list(self.similarity))
        return {mark: gain for mark, gain in found.items() if mark not in own}

    def values(self, chrom: str, start: int, end: int) -> np.ndarray:
        """The imputed signal, (bins,), of the 25 bp bins that an interval touches. NaN where there is no value."""
        span = Span.covering(self.panel.genome.find(chrom) or chrom, start, end)
        values = np.full(span.bins, np.nan, np.float32)
        for part in self.bins.intersection([span]).split(self.model.chunk_bins):
            values[part.first - span.first : part.stop - span.first] = self.model.impute(self.inputs, part)
        return values

    def feature_blocks(
        self, chrom: str, first: np.ndarray, stop: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Sorted bins that cover these spans of bins, with the rows that `model.from_features` turns into values."""
        asked = (Span(chrom, *span) for span in zip(first.tolist(), stop.tolist(), strict=True))
        for spans in self.bins.intersection(self._bridged(asked)).batches(self.model.chunk_bins):
            bins = np.concatenate([np.arange(span.first, span.stop) for span in spans])
            yield bins, np.concatenate([self.model.features_of(self.inputs, span) for span in spans])

    def _bridged(self, spans: Iterable[Span]) -> tuple[Span, ...]:
        return BinSet.of(self.bins.genome, spans, int(self.model.chunk_bins * _GAP_SHARE_OF_CHUNK)).spans

    def chunks(self) -> Iterator[tuple[Span, np.ndarray]]:
        """All of `bins` in genome order, a span and its values at a time, on all allowed cores."""
        tasks = self._imputable.intersection(self._bridged(self.bins.spans)).batches(
            self.model.chunk_bins * _CHUNKS_PER_TASK
        )
        run = partial(_impute_spans, self.model, self.inputs)
        in_processes = len(tasks) >= _FEWEST_TASKS_FOR_PROCESSES
        results = map_tasks(run, tasks, f"Imputing {self.mark}", processes=True) if in_processes else map(run, tasks)
        for spans, tracks in zip(tasks, results, strict=True):
            for span, values in zip(spans, tracks, strict=True):
                for part in self.bins.parts_of(span):
                    yield part, values[part.first - span.first : part.stop - span.first]

    def track(self) -> np.ndarray:
        """The values of all of `bins`, in one array."""
        return np.concatenate([np.empty(0, np.float32), *(values for _, values in self.chunks())])

    def score_regions(self, regions: Intervals, track: np.ndarray | None = None) -> pd.DataFrame:
        """`chrom`, `start`, `end` and the `region_score` of each row, in order. `track` saves computing `track()`."""
        rows, track = read_regions(regions, self.panel.genome), self.track() if track is None else track
        scores = []
        for chrom, start, end in zip(rows["placed"], rows["start"], rows["end"], strict=True):
            span = Span.covering(chrom, start, end)
            values = np.full(span.bins, np.nan, np.float32)
            for part in self.bins.parts_of(span):
                values[part.first - span.first : part.stop - span.first] = track[self.bins.indices(part)]
            scores.append(region_score(values, start, end))
        if lacking := int(np.isnan(scores).sum()):
            log.warning("%s of %s regions have no imputed bin, and score NA.", f"{lacking:,}", f"{len(rows):,}")
        return result_table(rows, {self.mark: scores})


def _references(panel: Panel, mark: str, hidden: list[str]) -> Panel:
    references = panel.without(hidden).having(mark)
    if not references.cells:
        raise EpicastError(f"No other cell of the panel has {mark}, so there is no reference to impute it from.")
    return references


def _with_stand_ins(files: dict[str, SignalFile], references: Panel, mark: str) -> dict[str, SignalFile]:
    counts = {other: len(references.cells_with(other)) for other in references.marks if other != mark}
    for own in list(files):
        if own != mark and (theirs := stand_in(own, counts)) not in files:
            log.warning("Few or no references have %s, so the query's %s is compared with their %s.", own, own, theirs)
            files = {theirs if other == own else other: file for other, file in files.items()}
    return files


def _available(references: Panel, mark: str, offered: list[str]) -> list[str]:
    others = [other for other in references.marks if other != mark]
    if available := [other for other in offered if other in others]:
        return available
    raise EpicastError(
        f"The query has {listed(offered)}, but imputing {mark} needs another mark that the references have: "
        f"{listed(others)}."
    )


def _impute_spans(model: Model, inputs: Inputs, spans: list[Span]) -> list[np.ndarray]:
    with inputs.opened() as opened:
        return [np.concatenate([model.impute(opened, part) for part in span.split(model.chunk_bins)]) for span in spans]


def pretrained_for(references: Panel, mark: str, available: list[str]) -> Model | None:
    """The pretrained model of `mark`, if it reads one of these marks, and all that a trained model could."""
    model = load_model(pretrained_path(mark)) if mark in pretrained_marks() else None
    read = set(model.feature_marks if model else ())
    return model if read & set(available) and read >= set(usable_marks(references, mark, available)) else None


def suits_any_mark_model(references: Panel, mark: str) -> bool:
    return agreement(references, mark, references.loci) < _TOO_SHARP_FOR_ANY_MARK


def choose_model(
    model: Model | StrPath | None, references: Panel, mark: str, available: list[str]
) -> tuple[Model, str]:
    """The model to use, and a few words on where it came from."""
    loaded = None if model is None else load_model(model)
    if loaded and loaded.mark != ANY_MARK:
        if loaded.mark != mark:
            raise EpicastError(f"The model imputes {loaded.mark}, not {mark}.")
        return loaded, "given" if isinstance(model, Model) else Path(str(model)).name
    features = usable_marks(references, mark, available)
    if not loaded and (pretrained := pretrained_for(references, mark, available)):
        return pretrained, "pretrained"
    if not features:
        raise EpicastError(
            f"No pretrained model imputes {mark} from {listed(available)}, and learning how needs two cells that "
            f"have {mark} and one of those. Add such cells to the panel."
        )
    if loaded or suits_any_mark_model(references, mark):
        return any_mark_model(references, mark, features, loaded), "pretrained for any mark, and fitted to the panel"
    log.info("Training a model of %s from %s on the panel.", mark, listed(features))
    return train(references, mark, feature_marks=features, validation_cells=0), "trained on the panel for this run"


def _marks_read(model: Model, available: list[str], fasta: StrPath | None) -> list[str]:
    used = [mark for mark in model.feature_marks if mark in available]
    if not used or (model.needs_all_marks and len(used) < len(model.feature_marks)):
        options = " ".join(f"--feature-mark {mark}" for mark in available)
        raise EpicastError(
            f"The model needs {'all' if model.needs_all_marks else 'one'} of {listed(model.feature_marks)}, but the "
            f"query has {listed(available)}. Train a model with {options}."
        )
    if model.uses_dna and not fasta:
        raise EpicastError("The model was trained with DNA. Give the genome with --fasta.")
    if fasta and not model.uses_dna:
        raise EpicastError("The model was trained without DNA. Leave out --fasta.")
    return used
