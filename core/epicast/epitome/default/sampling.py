"""Drawing the default method's training rows. Each row sees only the other cells' peaks, as a new cell will."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from epicast.epitome.default.augmentation import recall_peaks
from epicast.epitome.default.evidence import EXTRA_ASSAYS, Evidence, Weighted
from epicast.epitome.default.features import ChromosomeFeatures, Recipe
from epicast.epitome.default.kernels import strength_scale
from epicast.epitome.panel.peaks import marked_bins
from epicast.epitome.panel.view import ACCESSIBILITY, Chromosome, Panel

_MOST_REFERENCES = 16
_NEGATIVES_PER_POSITIVE = 6
# Negatives on a peak of the query or of a reference are the hard ones, and are drawn this much more often.
_HARD_NEGATIVE_WEIGHT = 8
# Chances that a draw changes the query's peak calls, hides further cells, hides context assays, or adds extras.
_RECALLED, _FEWER_CELLS, _FEWER_ASSAYS, _WITH_EXTRAS = 0.7, 0.3, 0.1, 0.25
_EACH_EXTRA, _ONE_REFERENCE = 0.6, 0.2


class Drawn(NamedTuple):
    """Rows whose labels are one experiment's. `offset` is the log odds that their sampling adds."""

    target: str
    cell: str
    shared: np.ndarray
    own: np.ndarray
    offset: np.ndarray
    label: np.ndarray


@dataclass(frozen=True)
class Sampler:
    panel: Panel
    recipe: Recipe
    seed: int

    def draw(self, plan: tuple[str, dict[tuple[str, str], int]]) -> list[Drawn]:
        """On one chromosome, about so many rows for each (cell, target), with that cell as the query."""
        chrom, wanted = plan
        rng = np.random.default_rng([self.seed, self.panel.genome.names.index(chrom)])
        chromosome, by_cell = self.panel.read(chrom), dict[str, dict[str, int]]()
        for (cell, target), rows in wanted.items():
            if all(cell in chromosome.of(assay) for assay in (target, ACCESSIBILITY, *self.recipe.similarity)):
                by_cell.setdefault(cell, {})[target] = rows
        return [part for cell, rows in by_cell.items() for part in self._draw_cell(chromosome, cell, rows, rng)]

    def _draw_cell(
        self, chromosome: Chromosome, cell: str, wanted: dict[str, int], rng: np.random.Generator
    ) -> list[Drawn]:
        query = {assay: self._track(chromosome, cell, assay, rng) for assay in (ACCESSIBILITY, *self.recipe.similarity)}
        offered = [assay for assay in EXTRA_ASSAYS if cell in chromosome.of(assay) and assay not in query]
        chosen = [assay for assay in offered if rng.random() < _EACH_EXTRA] if rng.random() < _WITH_EXTRAS else []
        extras = {assay: self._track(chromosome, cell, assay, rng) for assay in chosen}
        others = self._references(chromosome, cell, list(wanted), rng)
        evidence = Evidence(self.panel, others, query, extras, self.recipe.context, self.recipe.radii)
        source = ChromosomeFeatures(evidence, self.recipe)
        drawn = {}
        for target in (target for target in wanted if target not in extras):
            observed = marked_bins([chromosome.of(target)[cell]], chromosome.bins)
            usable = np.flatnonzero(source.segment_starts(target) & ~chromosome.blacklisted)
            is_hard = marked_bins([query[ACCESSIBILITY][0], *others.of(target).values()], chromosome.bins)
            if observed[usable].any() and not observed[usable].all():
                rows, offset = _draw_rows(observed[usable], is_hard[usable], wanted[target], rng)
                bins, repeats = np.unique(usable[rows], return_inverse=True)
                drawn[target] = bins, repeats, offset, observed[usable[rows]]
        if not drawn:
            return []
        shared, by_target = source.features({target: bins for target, (bins, *_) in drawn.items()})
        shared, parts = shared.astype(np.float16, order="C"), []
        for target, index, own in by_target:
            _, repeats, offset, label = drawn[target]
            parts.append(Drawn(target, cell, shared[index[repeats]], own.astype(np.float16)[repeats], offset, label))
        return parts

    def _track(self, chromosome: Chromosome, cell: str, assay: str, rng: np.random.Generator) -> Weighted:
        own = peaks = chromosome.of(assay)[cell]
        if assay == ACCESSIBILITY and rng.random() < _RECALLED:
            peaks = recall_peaks(own, self.panel.genome.sizes[chromosome.name], rng)
        density = self.panel.tracks[cell, assay].peaks_per_megabase * len(peaks) / max(len(own), 1)
        return peaks, strength_scale(density)

    def _references(
        self, chromosome: Chromosome, cell: str, targets: list[str], rng: np.random.Generator
    ) -> Chromosome:
        """The chromosome without the label cell, and at random without more, as other panels will be."""
        others = [other for other in self.panel.cells if other != cell]
        rng.shuffle(others)
        share = rng.random() if rng.random() < _FEWER_CELLS else 1.0
        kept = set(others[: min(round(share * len(others)), _MOST_REFERENCES)])
        having = {target: [other for other in others if other in chromosome.of(target)] for target in targets}
        for cells in having.values():
            kept.update(cells[: np.clip(round(share * len(cells)), 1, _MOST_REFERENCES)])
        view = chromosome.without(set(self.panel.cells) - kept)
        # Most factors have one reference, which few of the well-measured ones would otherwise ever show.
        for target, cells in having.items():
            if cells and rng.random() < _ONE_REFERENCE:
                only = cells[rng.integers(len(cells))]
                view.tracks[target] = {only: chromosome.of(target)[only]}
        if rng.random() < _FEWER_ASSAYS:
            share = rng.random()
            for assay in self.recipe.context:
                if assay not in (*targets, *self.recipe.similarity) and rng.random() < share:
                    view.tracks.pop(assay, None)
        return view


def _draw_rows(
    observed: np.ndarray, is_hard: np.ndarray, rows: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Indices of positives and negatives in a fixed ratio, and the log odds that favouring hard negatives adds."""
    positive, negative = np.flatnonzero(observed), np.flatnonzero(~observed)
    weights = np.where(is_hard, _HARD_NEGATIVE_WEIGHT, 1)
    count = min(rows // (1 + _NEGATIVES_PER_POSITIVE) + 1, 3 * len(positive))
    chances = weights[negative] / weights[negative].sum()
    drawn = np.r_[rng.choice(positive, count), rng.choice(negative, _NEGATIVES_PER_POSITIVE * count, p=chances)]
    return drawn, np.log(weights[negative].mean() / weights[drawn]).astype(np.float32)
