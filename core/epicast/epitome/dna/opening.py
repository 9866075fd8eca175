"""From a user's genome, motifs and names of targets to the second stage."""

import logging
from collections.abc import Sequence

from epicast.epitome.default.method import DefaultMethod
from epicast.epitome.dna.model import pretrained_dna_model
from epicast.epitome.dna.stage import DnaStage
from epicast.epitome.model import Model, load_model
from epicast.epitome.panel.view import Panel
from epicast.errors import EpicastError
from epicast.genome.chromosomes import chrom_key
from epicast.genome.dna import Dna
from epicast.genome.motifs import MotifLibrary, load_motifs
from epicast.io.text import StrPath
from epicast.names import canonical_assay, find_assay, listed

log = logging.getLogger(__name__)


def motifs_for(fasta: StrPath | None, motifs: StrPath | None, model: Model) -> MotifLibrary:
    """None can be used without a genome."""
    if fasta is None and motifs is not None:
        raise EpicastError("Motifs need the genome's sequence. Add --fasta GENOME.")
    if fasta is not None and not isinstance(model.method, DefaultMethod):
        raise EpicastError("The paper's method reads no DNA. Leave out --fasta, or use a model of the default method.")
    return MotifLibrary({}) if fasta is None else load_motifs(motifs)


def find_targets(names: Sequence[str], panel: Panel, library: MotifLibrary) -> list[str]:
    names = [names] if isinstance(names, str) else names
    if library:
        known, where = dict.fromkeys([*panel.targets, *library]), "the panel or among the motifs"
        return list(
            dict.fromkeys(name if name in known else find_assay(name, known, "target", where) for name in names)
        )
    for name in map(canonical_assay, names):
        if name not in panel.targets and name in load_motifs():
            raise EpicastError(
                f"There is no target '{name}' in the panel, but it has a known motif. To predict it from that, add the "
                f"genome's sequence with --fasta GENOME. The panel has: {listed(panel.targets)}."
            )
    return panel.find_targets(names)


def open_genome(fasta: StrPath, panel: Panel) -> Dna:
    sizes, dna = panel.genome.sizes, Dna(fasta, panel.genome, panel.genome.names)
    if not any(dna.bases_given(chrom, 0, size) for chrom, size in sizes.items()):
        raise EpicastError(f"{fasta} has none of the panel's chromosomes ({listed(sizes, 5)}).")
    return dna


def open_stage(fasta: StrPath, library: MotifLibrary, panel: Panel) -> DnaStage:
    """A stage that still lacks its query."""
    sizes, dna = panel.genome.sizes, open_genome(fasta, panel)
    given = {chrom: dna.bases_given(chrom, 0, size) for chrom, size in sizes.items()}
    if lacking := [chrom for chrom, size in sizes.items() if given[chrom] < size and chrom_key(chrom) != "m"]:
        log.warning(
            "%s lacks all or part of %s. There, results are those without DNA, and a motif alone gives no value.",
            *(fasta, listed(lacking, 5)),
        )
    method = load_model().method
    assert isinstance(method, DefaultMethod)
    return DnaStage(dna, library, pretrained_dna_model(), method, panel, {})
