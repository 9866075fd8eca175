"""A genome's sequence, by range or packed for scanning."""

from epicast.genome.dna.packing import PackedDna, pack
from epicast.genome.dna.sequence import UNKNOWN_BASE, Dna

__all__ = ["UNKNOWN_BASE", "Dna", "PackedDna", "pack"]
