"""Whether a track lines up with the references, which tells another assembly even within bounds.

Real tracks of one mark share fine detail (nucleosomes, mappability) in any two cells. On Roadmap tracks that
correlation is 0.06 to 0.23, and at most 0.01 once a track is moved by 5 kb.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from epicast.errors import EpicastError
from epicast.genome.bins import SAMPLE_WINDOW
from epicast.ocelot.metrics import pearson
from epicast.ocelot.panel.checks import OVERRIDE

_FEWEST_WINDOWS = 4096
MOST_JUDGES = 8
_CHANCE_DETAIL, _CLEAR_DETAIL = 0.02, 0.05
# A smoothed track has no fine detail, so it passes on its domains.
_CHANCE_DOMAINS = 0.25
# Of 25 real tracks, none fits another mark's references better than its own by more than 0.04.
_POOR_FIT, _CLEARLY_BETTER_FIT = 0.1, 0.1


class Agreement(NamedTuple):
    """Correlations within 400 bp windows, and between their means."""

    detail: float
    domains: float


def log_windows(sample: np.ndarray) -> np.ndarray:
    """A sample as (windows, 16) logarithms that do not depend on its units."""
    windows = np.maximum(sample[: len(sample) // SAMPLE_WINDOW * SAMPLE_WINDOW], 0).reshape(-1, SAMPLE_WINDOW)
    level = np.nansum(windows) / max(1, np.isfinite(windows).sum())
    return np.log(windows / (level or 1) + 0.2)


def agreement(windows: np.ndarray, others: Sequence[np.ndarray]) -> Agreement | None:
    """How `log_windows` agree with the mean of others', or None with under 1.6 Mb to judge by."""
    consensus = np.mean(others, axis=0)
    known = ~np.isnan(windows + consensus).any(axis=1)
    if known.sum() < _FEWEST_WINDOWS:
        return None
    pair = windows[known], consensus[known]
    means = [values.mean(axis=1, keepdims=True) for values in pair]
    detail = pearson(pair[0] - means[0], pair[1] - means[1], if_constant=0)
    return Agreement(detail, pearson(means[0], means[1], if_constant=0))


def check_lines_up(sample: np.ndarray, references: Sequence[np.ndarray], name: str, mark: str) -> None:
    """Refuse a track that agrees with the references by chance alone, if they clearly agree with each other."""
    if len(references) < 2:
        return
    others = [log_windows(reference) for reference in references[:MOST_JUDGES]]
    found = agreement(log_windows(sample), others)
    if found is None or found.detail > _CHANCE_DETAIL or found.domains > _CHANCE_DOMAINS:
        return
    among = (agreement(own, others[:index] + others[index + 1 :]) for index, own in enumerate(others))
    expected = float(np.median([result.detail if result else 0 for result in among]))
    if expected > _CLEAR_DETAIL:
        raise EpicastError(
            f"{name} does not line up with the other cells' {mark}: its fine detail correlates {found.detail:.3f} "
            f"with theirs, and theirs {expected:.3f} with each other. It is probably from another assembly, such as "
            "hg19 for hg38. Use a track of the panel's assembly, or, if you are sure, --no-assembly-check."
        )


def check_mark(
    sample: np.ndarray, references: Callable[[str], Sequence[np.ndarray]], marks: Iterable[str], name: str, mark: str
) -> None:
    """Refuse a track that is unlike the `references` of its `mark`, and clearly like those of another of `marks`."""
    windows = log_windows(sample)

    def fit(other: str) -> float | None:
        found = [agreement(windows, [log_windows(reference)]) for reference in references(other)]
        domains = [result.domains for result in found if result]
        return float(np.mean(domains)) if len(domains) > 1 else None

    if (own := fit(mark)) is None or own > _POOR_FIT:
        return
    best, likeliest = max((fit(other) or 0, other) for other in marks)
    if best > max(own, 0) + _CLEARLY_BETTER_FIT:
        raise EpicastError(
            f"{name} is given as {mark}, but looks like {likeliest}: it correlates {own:.2f} with the other cells' "
            f"{mark}, and {best:.2f} with their {likeliest}. Check the names, {OVERRIDE}."
        )
