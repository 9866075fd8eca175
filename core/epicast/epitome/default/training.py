"""Training the default method: how many rows each experiment gives, and fitting the network to them."""

from collections.abc import Sequence

import numpy as np

from epicast.epitome.default.blocks import SHARED_BLOCKS, TARGET_BLOCKS
from epicast.epitome.default.evidence import EXTRA_ASSAYS
from epicast.epitome.default.features import Recipe
from epicast.epitome.default.method import DefaultMethod
from epicast.epitome.default.network import BATCH, Examples, fit_target_network
from epicast.epitome.default.sampling import Drawn, Sampler
from epicast.epitome.panel.view import ACCESSIBILITY, Panel
from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.names import is_histone, listed

MOST_CONTEXT_ASSAYS = 32
_ROWS_FOR_ONE_TARGET, _MOST_ROWS = 300_000, 2_800_000
_PASSES, _FEWEST_STEPS = 2.5, 400
_MOST_LABEL_CELLS = 10
_DEEP_EXPERIMENT = 5  # Peaks per megabase.
# An experiment that is its target's only one can teach the target's vector, but not how to read references.
_WEIGHT_IF_ALONE = 0.3
_HELPERS_SHARE, _CHROMS_PER_HELPER = 0.5, 2
# Rows that do not name their target teach the network to serve targets that it never saw.
_UNNAMED = 0.15

Plan = dict[str, dict[tuple[str, str], int]]


def train_default(
    panel: Panel, targets: list[str], similarity: Sequence[str], radii: Sequence[int], chroms: list[str], seed: int
) -> DefaultMethod:
    references = {target: panel.references(target, similarity) for target in panel.targets}
    context = sorted(sorted(references, key=lambda assay: -len(references[assay]))[:MOST_CONTEXT_ASSAYS])
    recipe = Recipe((*SHARED_BLOCKS, *TARGET_BLOCKS), tuple(context), tuple(similarity), tuple(radii))
    # Two or three cells are too few to tell a factor from one lab's habits, so targets of its kind train along.
    kinds = {is_histone(target) for target in targets}
    helpers = [
        assay
        for assay in context
        if assay not in (*targets, *similarity) and len(references[assay]) > 1 and is_histone(assay) in kinds
    ]
    rng, plan = np.random.default_rng(seed), Plan({chrom: {} for chrom in chroms})
    rows = min(_ROWS_FOR_ONE_TARGET * len(targets) ** 0.5, _MOST_ROWS)
    _add_to_plan(plan, panel, {target: references[target] for target in targets}, rows, len(chroms), rng)
    helping = {helper: references[helper] for helper in helpers}
    _add_to_plan(plan, panel, helping, _HELPERS_SHARE * rows, _CHROMS_PER_HELPER, rng)

    sampler = Sampler(
        panel.having(ACCESSIBILITY).only_assays([*targets, *context, *similarity, *EXTRA_ASSAYS]), recipe, seed
    )
    parts = [part for drawn in map_tasks(sampler.draw, list(plan.items()), "Sampling") for part in drawn]
    if unseen := sorted(set(targets) - {part.target for part in parts}):
        raise EpicastError(f"Too few references: no training chromosome has {listed(unseen)} peaks.")
    examples = _stack(parts, targets, rng)
    steps = max(int(_PASSES * len(examples.label) / BATCH), _FEWEST_STEPS)
    return DefaultMethod(targets, recipe, fit_target_network(examples, len(targets), steps, rng))


def _add_to_plan(
    plan: Plan, panel: Panel, cells: dict[str, list[str]], rows: float, chroms_each: int, rng: np.random.Generator
) -> None:
    """Share `rows` among the experiments of these targets' `cells`, and each one's among some chromosomes."""
    weights = {}
    for target, having in cells.items():
        chosen = [str(cell) for cell in rng.permutation(having)[:_MOST_LABEL_CELLS]]
        for cell in chosen:
            # An experiment that found few peaks was probably shallow, and has less to teach.
            depth = min(panel.tracks[cell, target].peaks_per_megabase / _DEEP_EXPERIMENT, 1) ** 0.5
            weights[cell, target] = depth * (len(chosen) ** -0.3 if len(chosen) > 1 else _WEIGHT_IF_ALONE)
    for experiment, weight in weights.items():
        sizes = {str(chrom): panel.genome.sizes[chrom] for chrom in rng.permutation(list(plan))[:chroms_each]}
        per_base = rows * weight / sum(weights.values()) / sum(sizes.values())
        for chrom, size in sizes.items():
            plan[chrom][experiment] = int(per_base * size)


def _stack(parts: list[Drawn], targets: list[str], rng: np.random.Generator) -> Examples:
    counts, unnamed = [len(part.label) for part in parts], len(targets)
    target = np.repeat([targets.index(part.target) if part.target in targets else unnamed for part in parts], counts)
    target[rng.random(len(target)) < _UNNAMED] = unnamed
    numbers: dict[tuple[str, str], int] = {}
    track = np.repeat([numbers.setdefault((part.cell, part.target), len(numbers)) for part in parts], counts)
    shared, own, offset, label = (
        np.concatenate([getattr(part, column) for part in parts]) for column in ("shared", "own", "offset", "label")
    )
    parts.clear()
    return Examples(shared, own, target.astype(np.int32), track.astype(np.int32), offset, label.astype(np.float32))
