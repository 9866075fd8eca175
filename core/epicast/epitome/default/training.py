"""Training the default method. Each row sees only the other cells' peaks, as a new cell will."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from epicast.epitome.default.augmentation import recall_peaks
from epicast.epitome.default.blocks import FORMAT_1_BLOCKS
from epicast.epitome.default.evidence import Evidence
from epicast.epitome.default.features import ChromosomeFeatures
from epicast.epitome.default.kernels import strength_scale
from epicast.epitome.default.method import DefaultMethod
from epicast.epitome.panel.peaks import marked_bins
from epicast.epitome.panel.split import Split
from epicast.epitome.panel.view import ACCESSIBILITY, Chromosome, Panel
from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.names import is_histone, listed
from epicast.network import fit_network, import_keras

HIDDEN = (96, 48)
MOST_CONTEXT_ASSAYS = 48
_MOST_LABEL_CELLS, _MOST_REFERENCES = 8, 16
_NEGATIVES_PER_POSITIVE = 8
_DEEP_EXPERIMENT = 10  # Peaks per megabase.
# Chances that a draw changes the query's peak calls, hides further cells, or hides context assays.
_RECALLED, _FEWER_CELLS, _FEWER_ASSAYS = 0.5, 0.25, 0.1
# Rows that do not name their target teach the network to serve targets that it never saw.
_UNNAMED = 0.1


class _Rows(NamedTuple):
    target: str
    features: np.ndarray
    labels: np.ndarray


def train_default(
    panel: Panel, targets: list[str], similarity: Sequence[str], radii: Sequence[int], split: Split, seed: int
) -> DefaultMethod:
    references = {target: panel.references(target, similarity) for target in panel.targets}
    common = sorted(references, key=lambda assay: -len(references[assay]))
    context = sorted(common[:MOST_CONTEXT_ASSAYS])
    # Two or three cells are too few to tell a factor from one lab's habits, so targets of its kind train along.
    kinds = {is_histone(target) for target in targets}
    helpers = [
        assay
        for assay in context
        if assay not in (*targets, *similarity) and len(references[assay]) > 1 and is_histone(assay) in kinds
    ]
    chroms = list(dict.fromkeys([*split.training, split.stopping]))
    chroms = [chrom for chrom in chroms if chrom != split.validation] or chroms
    rows = int(min(400_000 * len(targets) ** 0.5, 2_000_000))
    plans = _plan(chroms, targets, helpers, rows, np.random.default_rng(seed))
    sampler = _Sampler(panel.only_assays([*targets, *context, *similarity]), context, tuple(similarity), radii, seed)
    parts = [part for drawn in map_tasks(sampler.draw, plans, "Sampling") for part in drawn]
    if unseen := [target for target in targets if target not in {part.target for part in parts}]:
        raise EpicastError(f"Too few references: no training chromosome has {listed(unseen)} peaks in two cells.")

    inputs, labels = _stack(parts, targets, np.random.default_rng(seed))
    steps = int(np.clip(2.5 * len(labels) / 1024, 300, None))
    loss = import_keras().losses.BinaryCrossentropy(from_logits=True)
    network = fit_network(inputs, labels, np.ones(len(labels), np.float32), HIDDEN, loss, steps, seed)
    return DefaultMethod(targets, context, tuple(similarity), tuple(radii), FORMAT_1_BLOCKS, network)


def _plan(
    chroms: list[str], targets: list[str], helpers: list[str], rows: int, rng: np.random.Generator
) -> list[tuple[str, dict[str, int]]]:
    """For each chromosome, how many rows each target is to give. Helpers take turns, a few to a chromosome."""
    per_chrom = rows // len(chroms)
    turns = np.array_split(rng.permutation(np.repeat(helpers, 2)), len(chroms))
    plans = []
    for chrom, turn in zip(chroms, turns, strict=True):
        share = min(0.4, len(turn) / (len(turn) + len(targets)))
        wanted = {str(helper): int(share * per_chrom / len(turn)) for helper in turn}
        plans.append((chrom, wanted | dict.fromkeys(targets, int((1 - share) * per_chrom / len(targets)))))
    return plans


@dataclass(frozen=True)
class _Sampler:
    panel: Panel
    context: list[str]
    similarity: tuple[str, ...]
    radii: Sequence[int]
    seed: int

    def draw(self, plan: tuple[str, dict[str, int]]) -> list[_Rows]:
        """Rows of one chromosome, with each of some cells in turn as the query."""
        chrom, wanted = plan
        rng = np.random.default_rng([self.seed, self.panel.genome.names.index(chrom)])
        chromosome, by_cell = self.panel.read(chrom), dict[str, dict[str, int]]()
        # One order for all targets lets them share their label cells, and so most of their features.
        assays = (ACCESSIBILITY, *self.similarity)
        order = [cell for cell in self.panel.cells if all(cell in chromosome.of(assay) for assay in assays)]
        rng.shuffle(order)
        for target, rows in wanted.items():
            cells = [cell for cell in order if cell in chromosome.of(target)][:_MOST_LABEL_CELLS]
            # An experiment that found few peaks was probably shallow, and has less to teach.
            depths = {cell: min(self.panel.tracks[cell, target].peaks_per_megabase, _DEEP_EXPERIMENT) for cell in cells}
            for cell in cells if len(chromosome.of(target)) > 1 else ():
                by_cell.setdefault(cell, {})[target] = int(rows * depths[cell] / (sum(depths.values()) + 1e-9))
        return [part for cell, rows in by_cell.items() for part in self._draw_cell(chromosome, cell, rows, rng)]

    def _draw_cell(
        self, chromosome: Chromosome, cell: str, wanted: dict[str, int], rng: np.random.Generator
    ) -> list[_Rows]:
        query = {}
        for assay in (ACCESSIBILITY, *self.similarity):
            own = peaks = chromosome.of(assay)[cell]
            if assay == ACCESSIBILITY and rng.random() < _RECALLED:
                peaks = recall_peaks(own, self.panel.genome.sizes[chromosome.name], rng)
            density = self.panel.tracks[cell, assay].peaks_per_megabase * len(peaks) / max(len(own), 1)
            query[assay] = peaks, strength_scale(density)
        others = self._references(chromosome, cell, list(wanted), rng)
        source = ChromosomeFeatures(Evidence(self.panel, others, query, self.context, self.radii), FORMAT_1_BLOCKS)
        bins, labels = {}, {}
        for target, rows in wanted.items():
            observed = marked_bins([chromosome.of(target)[cell]], chromosome.bins)
            usable = source.segment_starts(target) & ~chromosome.blacklisted
            positive, negative = np.flatnonzero(usable & observed), np.flatnonzero(usable & ~observed)
            if len(positive) and len(negative):
                # Every track gives the same share of positives: how many peaks a lab called is not to be learnt.
                count = min(rows // (1 + _NEGATIVES_PER_POSITIVE) + 1, 3 * len(positive))
                drawn = np.r_[rng.choice(positive, count), rng.choice(negative, _NEGATIVES_PER_POSITIVE * count)]
                bins[target], repeats = np.unique(drawn, return_counts=True)
                labels[target] = observed[bins[target]], repeats
        parts = []
        for target, features in source.features(bins):
            observed, repeats = labels[target]
            parts.append(_Rows(target, features.astype("f2").repeat(repeats, axis=0), observed.repeat(repeats)))
        return parts

    def _references(
        self, chromosome: Chromosome, cell: str, targets: list[str], rng: np.random.Generator
    ) -> Chromosome:
        """The chromosome without the label cell, and at random without more, as other panels will be."""
        others = [other for other in self.panel.cells if other != cell]
        rng.shuffle(others)
        share = rng.random() if rng.random() < _FEWER_CELLS else 1.0
        kept = set(others[: min(round(share * len(others)), _MOST_REFERENCES)])
        for target in targets:
            having = [other for other in others if other in chromosome.of(target)]
            kept.update(having[: np.clip(round(share * len(having)), 1, _MOST_REFERENCES)])
        view = chromosome.without(set(self.panel.cells) - kept)
        if rng.random() < _FEWER_ASSAYS:
            share = rng.random()
            for assay in self.context:
                if assay not in (*targets, *self.similarity) and rng.random() < share:
                    view.tracks.pop(assay, None)
        return view


def _stack(parts: list[_Rows], targets: list[str], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """One matrix of all rows, with a last column per target that names it. Empties `parts` to save memory."""
    total, width = sum(len(part.labels) for part in parts), parts[0].features.shape[1]
    inputs, labels = np.zeros((total, width + len(targets)), np.float16), np.empty(total, np.float32)
    while parts:
        part = parts.pop()
        rows = slice(total - len(part.labels), total)
        inputs[rows, :width], labels[rows], total = part.features, part.labels, rows.start
        if part.target in targets:
            inputs[rows, width + targets.index(part.target)] = rng.random(len(part.labels)) >= _UNNAMED
    return inputs, labels
