"""Which motif each factor has, and which factors share one."""

import logging
from collections.abc import Iterator, Mapping
from functools import cache, cached_property

import numpy as np

from epicast.genome.motifs.formats import jaspar_motifs, read_motifs
from epicast.genome.motifs.motif import Motif
from epicast.io.text import StrPath
from epicast.names import canonical_assay, listed

log = logging.getLogger(__name__)

CREDIT = "Motifs: JASPAR 2026 CORE vertebrates (jaspar.elixir.no, CC BY 4.0), through the package pyjaspar."
# The cosine between two motifs at their best alignment, from which they match mostly the same sites.
_ALIKE_FROM = 0.85


class MotifLibrary(Mapping[str, Motif]):
    """One motif for each factor, by its `canonical_assay` name. `own` are the factors from the user's file."""

    def __init__(self, motifs: Mapping[str, Motif], own: tuple[str, ...] = ()) -> None:
        self._motifs, self.own = dict(sorted(motifs.items())), own

    def __getitem__(self, factor: str) -> Motif:
        return self._motifs[factor]

    def __iter__(self) -> Iterator[str]:
        return iter(self._motifs)

    def __len__(self) -> int:
        return len(self._motifs)

    def relatives(self, factor: str) -> list[str]:
        """The other factors whose motif is so like this one's that DNA cannot tell them apart, most alike first."""
        names, shapes = list(self), self._shapes
        shape = shapes[names.index(factor), : len(self[factor])]
        longest = shapes.shape[1]
        padded = np.pad([shape, shape[::-1, ::-1]], [(0, 0), (longest, longest), (0, 0)])
        shifted = np.lib.stride_tricks.sliding_window_view(padded, (longest, 4), (1, 2)).reshape(-1, 4 * longest)
        likeness = (shapes.reshape(len(names), -1) @ shifted.T).max(axis=1)
        alike = np.argsort(-likeness, kind="stable")[: np.count_nonzero(likeness >= _ALIKE_FROM)]
        return [names[index] for index in alike if names[index] != factor]

    @cached_property
    def _shapes(self) -> np.ndarray:
        """(factors, positions, ACGT): each motif's departure from equal frequencies, scaled to a length of 1."""
        shapes = np.zeros((len(self), max(map(len, self.values())), 4), np.float32)
        for shape, motif in zip(shapes, self.values(), strict=True):
            shape[: len(motif)] = motif.frequencies - 0.25
            shape /= max(float(np.linalg.norm(shape)), 1e-6)
        return shapes


def load_motifs(file: StrPath | None = None) -> MotifLibrary:
    """JASPAR's motifs. Those of a `file` in JASPAR or MEME format are added, and replace any of the same factor."""
    if file is None:
        return _jaspar_library()
    motifs = read_motifs(file)
    own = _by_factor(motifs)
    if unused := [motif.id for motif in motifs if motif not in own.values()]:
        log.warning("%s: a factor has one motif, its first. Not used: %s.", file, listed(unused, 5))
    return MotifLibrary({**_jaspar_library(), **own}, tuple(own))


@cache
def _jaspar_library() -> MotifLibrary:
    return MotifLibrary(_by_factor(jaspar_motifs()))


def _by_factor(motifs: list[Motif]) -> dict[str, Motif]:
    """A factor's first motif. One without any of its own takes that of a pair, such as GATA1::TAL1."""
    chosen: dict[str, Motif] = {}
    for motif in sorted(motifs, key=lambda motif: "::" in motif.name):
        for factor in motif.name.split("::"):
            chosen.setdefault(canonical_assay(factor), motif)
    return chosen
