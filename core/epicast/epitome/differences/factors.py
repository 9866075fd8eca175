"""Which factors to test: the panel's targets and, with DNA, those that have only a motif."""

from collections.abc import Sequence
from dataclasses import dataclass

from epicast.epitome.dna.opening import find_targets, motifs_for, open_genome
from epicast.epitome.model import Model
from epicast.epitome.panel.view import Panel
from epicast.genome.dna import Dna
from epicast.genome.motifs import Motif
from epicast.io.text import StrPath


@dataclass(frozen=True)
class Factors:
    """`targets` are judged by their peaks in `panel`, and the factors of `motifs` by their matches in `dna`."""

    panel: Panel
    targets: list[str]
    motifs: dict[str, Motif]
    dna: Dna | None


def choose_factors(
    panel: Panel,
    model: Model,
    exclude_cells: Sequence[str] = (),
    fasta: StrPath | None = None,
    motifs: StrPath | None = None,
    names: Sequence[str] = (),
) -> Factors:
    """Those that are named, or all. The cells that a prediction would hide are hidden here too."""
    panel, library = model.visible(panel, exclude_cells), motifs_for(fasta, motifs, model)
    chosen = find_targets(names, panel, library) or list(dict.fromkeys([*panel.targets, *library]))
    by_motif = {name: library[name] for name in chosen if name not in panel.targets}
    dna = open_genome(fasta, panel) if fasta and by_motif else None
    return Factors(panel, [name for name in chosen if name in panel.targets], by_motif, dna)
