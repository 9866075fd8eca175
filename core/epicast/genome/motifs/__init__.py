"""Binding motifs: JASPAR's and the user's own, and where they match DNA."""

from epicast.genome.motifs.library import CREDIT, MotifLibrary, load_motifs
from epicast.genome.motifs.motif import Motif
from epicast.genome.motifs.scanning import WEAKEST, Matches, best_scores, find_matches

__all__ = ["CREDIT", "WEAKEST", "Matches", "Motif", "MotifLibrary", "best_scores", "find_matches", "load_motifs"]
