"""Several samples at once, such as a time course: the targets and regions that change (the paper's Figure 5)."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from epicast.epitome.differences.depth import comparable_peaks
from epicast.epitome.differences.effects import BY_MOTIF, SIGNIFICANT, between_groups, measure_activities
from epicast.epitome.differences.factors import choose_factors
from epicast.epitome.differences.regions import all_peaks, rank_regions, score_regions
from epicast.epitome.differences.report import comparison_report
from epicast.epitome.differences.sites import find_sites
from epicast.epitome.model import Model, load_model
from epicast.epitome.panel.peaks import Track
from epicast.epitome.panel.public import open_panel
from epicast.epitome.panel.view import ACCESSIBILITY, Panel
from epicast.epitome.predictor import create_predictor
from epicast.epitome.query import read_query, same_experiment
from epicast.epitome.scope import read_scope
from epicast.errors import EpicastError
from epicast.genome.intervals import Intervals, source_name
from epicast.genome.regions import PLACE_COLUMNS, result_table
from epicast.io.outputs import write_table
from epicast.io.sheets import read_groups, read_samples
from epicast.io.text import StrPath
from epicast.names import file_stem, listed, name_key
from epicast.peak_calling import CALLED_PEAKS, peaks_from
from epicast.reporting.results import job_results

log = logging.getLogger(__name__)

MOST_SCORES = 500_000_000
# Where no target is named, the tables of scores may take about 300 MB: this many numbers, coordinates included.
NUMBERS_BY_DEFAULT = 40_000_000
_MOTIFS_SCORED_BY_DEFAULT = 10
_OWN_COLUMNS = ("target", "chrom", "start", "end", "change", "higher_in", "name")


@dataclass(frozen=True)
class SampleComparison:
    """What `compare_samples` returns. A sample without a group is a group of its own.

    Attributes
    ----------
    scores
        By target, `chrom`, `start`, `end` and a column per sample, with regions in input order. Regions
        keep their index and, in a last column, their `name`.
    regions
        For each `target`, the same columns for the regions of largest `change`, which is the highest group's
        probability less the lowest's, and the group that they are `higher_in`.
    targets
        A row per target, clearest difference first. It is `higher_in` one group and `lower_in` another. The `effect`
        is log2 of the ratio of its open sites, later group over earlier, and has a `q_value`. Of its `sites`, known
        by the `evidence` of ChIP-seq or a motif, the later group has `gained` and `lost` some. With scores, it has a
        `turnover`: the sum of its regions' changes over that of their highest scores.
    samples
        A row per `sample`: its `peaks`, how many were `used` for the scores, and its `group`.
    activity
        Targets by samples: log2 of how many of a target's sites are open, over the number expected.
    """

    scores: dict[str, pd.DataFrame]
    regions: pd.DataFrame
    targets: pd.DataFrame
    samples: pd.DataFrame
    activity: pd.DataFrame


def compare_samples(
    samples: Mapping[str, Intervals] | StrPath,
    panel: Panel | StrPath,
    model: Model | StrPath | None = None,
    targets: Sequence[str] = (),
    *,
    groups: Mapping[str, str] | None = None,
    chroms: Sequence[str] = (),
    regions: Intervals | None = None,
    top: int = 200,
    normalise: bool = True,
    fasta: StrPath | None = None,
    motifs: StrPath | None = None,
    exclude_cells: Sequence[str] = (),
    liftover: StrPath | None = None,
    output: StrPath | None = None,
    report: bool = True,
) -> SampleComparison:
    """Test which targets differ between two or more `samples`, as `predict_samples` takes them, and find where.

    Parameters
    ----------
    targets
        The default is to test all, and to score regions for as many of the clearest as fit in about 300 MB.
    groups
        Each sample's group. The samples of a group are replicates. The default is the sheet's column `group`.
    regions
        Where to score; the test always uses all peaks. The default is the union of the samples' peaks. A region that
        lacks a value in any sample is not ranked.
    top
        How many regions to list for each target.
    normalise
        Score regions from the peaks at those sites alone that are strong in some sample, so that a deeper sample does
        not look more bound. The test allows for depth either way.
    fasta, motifs
        As for `predict`. Factors that have a motif and no ChIP-seq in the panel are then tested too.
    output
        A folder for `targets.tsv`, `activity.tsv`, `regions.tsv`, `scores/T.tsv` per target, `samples.tsv`, any
        `called_peaks/` and the `report`.
    """
    files = samples if isinstance(samples, Mapping) else read_samples(samples)
    if groups is None:
        groups = {} if isinstance(samples, Mapping) else read_groups(samples)
    members = _members(files, groups)
    if top < 1:
        raise EpicastError(f"The number of regions to list must be 1 or more, not {top}.")
    model = load_model(model)
    with job_results(output, report, [samples, regions, fasta, motifs, *files.values()]) as results:
        factors = choose_factors(open_panel(panel), model, exclude_cells, fasta, motifs, targets)
        panel = factors.panel
        scope = read_scope(panel, chroms, regions, liftover)
        tracks = {name: _read(name, file, panel, model, liftover, results.folder) for name, file in files.items()}
        used = comparable_peaks(tracks) if normalise else tracks
        if regions is None:
            scope = read_scope(panel, chroms, all_peaks(list(used.values()), scope.chroms))
        assert scope.regions is not None
        if len(files) * len(scope.regions) * len(targets) > MOST_SCORES:
            raise EpicastError(f"This would hold over {MOST_SCORES:,} scores. Compare fewer targets at a time.")

        activities = measure_activities(find_sites(tracks, factors, panel.genome.select(chroms)))
        tested = between_groups(activities, members)
        chosen = [*factors.targets, *factors.motifs]
        chosen = (
            chosen if targets else _affordable(tested, model.default_targets(panel), len(scope.regions), len(files))
        )
        scores = {}
        if chosen:
            predictor = create_predictor(panel, model, chosen, fasta=fasta, motifs=motifs)
            for target, values in score_regions(predictor, used, scope).items():
                scores[target] = result_table(scope.regions, dict(zip(used, values.T, strict=True)))
        in_order = {target: scores[target] for target in tested["target"] if target in scores}
        changed, turnover = rank_regions(in_order, members, top)
        tested = tested[["target"]].merge(turnover, how="left").astype({"regions": "Int64"}).merge(tested)
        activity = activities.values.loc[tested["target"]].rename_axis("target")
        counts = _count_peaks(tracks, used, members)

        results.write_tables(targets=tested, activity=activity.reset_index(), regions=changed, samples=counts)
        if results.folder:
            _write_scores(scores, results.folder / "scores")
        source = "the union of the samples' peaks" if regions is None else source_name(regions)
        facts = {
            "Panel": panel.label,
            "Sites tested": f"{len(activities.sites.kind):,}",
            "Regions scored": f"{len(scope.regions):,}, from {source}, for {len(scores)} target(s)",
            "Scores": "evened out for depth" if normalise else "as predicted: a deeper sample may look more bound",
        }
        results.write_report(lambda: comparison_report(tested, activity, changed, counts, facts, results.notes))
    return SampleComparison(scores, changed, tested, counts, activity)


def _members(samples: Collection[str], groups: Mapping[str, str]) -> dict[str, list[str]]:
    """The samples of each group, in the order given."""
    if len(samples) < 2:
        raise EpicastError(f"A comparison needs two or more samples with accessibility peaks, not {len(samples)}.")
    if clashes := [name for name in samples if name in _OWN_COLUMNS]:
        raise EpicastError(f"The tables have a column '{clashes[0]}' of their own. Give that sample another name.")
    if groups and (lacking := [name for name in samples if not groups.get(name)]):
        raise EpicastError(f"There is no group for {listed(lacking, 5)}. Give every sample a group, or none.")
    spellings: dict[str, str] = {}
    members: dict[str, list[str]] = {}
    for sample in samples:
        group = spellings.setdefault(name_key(str(groups[sample])), str(groups[sample])) if groups else sample
        members.setdefault(group, []).append(sample)
    if len(members) < 2:
        raise EpicastError(f"All samples are in the group '{listed(members)}'. A comparison needs two groups, or none.")
    return members


def _read(
    name: str, file: Intervals, panel: Panel, model: Model, liftover: StrPath | None, folder: Path | None
) -> Track:
    kept = folder / CALLED_PEAKS / f"{file_stem(name)}.narrowPeak" if folder else None
    peaks = peaks_from(file, None if liftover else panel.genome, kept)
    track = read_query(peaks, panel, model.method.similarity, liftover=liftover)[ACCESSIBILITY]
    if cell := same_experiment(track, panel):
        log.warning(
            "%s holds the peaks of the panel's own cell %s, so that cell's measured targets favour it more than they "
            "would a new sample. To compare without them, add --exclude-cell %s.",
            *(name, cell, cell),
        )
    return track


def _affordable(tested: pd.DataFrame, targets: list[str], regions: int, samples: int) -> list[str]:
    """The `targets` and the first few motifs that differ, or the clearest where all would be too many."""
    is_motif = tested["evidence"] == BY_MOTIF
    is_clear_motif = is_motif & (tested["q_value"] < SIGNIFICANT) & (is_motif.cumsum() <= _MOTIFS_SCORED_BY_DEFAULT)
    known = list(tested["target"][is_clear_motif | (~is_motif & tested["target"].isin(targets))])
    room = max(1, NUMBERS_BY_DEFAULT // (regions * (len(PLACE_COLUMNS) + samples)))
    if len(known) > room:
        log.warning(
            "All targets are tested, but regions are scored only for the clearest %d. For another, add --target.", room
        )
    return sorted(known[:room])


def _count_peaks(tracks: dict[str, Track], used: dict[str, Track], members: dict[str, list[str]]) -> pd.DataFrame:
    group_of = {sample: group for group, samples in members.items() for sample in samples}
    densities = pd.Series({name: track.peaks_per_megabase for name, track in tracks.items()})
    if densities.min() < densities.max() / 4:
        log.warning(
            "%s has only %s peaks, so only the other samples' strongest peaks are compared. Weaker changes are missed.",
            *(densities.idxmin(), f"{tracks[densities.idxmin()].count:,}"),
        )
    return pd.DataFrame(
        {"sample": name, "peaks": tracks[name].count, "used": used[name].count, "group": group_of[name]}
        for name in tracks
    )


def _write_scores(scores: Mapping[str, pd.DataFrame], folder: Path) -> None:
    folder.mkdir()
    for target, table in scores.items():
        write_table(table, folder / f"{file_stem(target)}.tsv", digits=4)
