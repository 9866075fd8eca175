"""Accessibility peaks from aligned reads, single-cell fragments or a signal track, called by MACS3."""

from epicast.peak_calling.calling import CALLED_PEAKS, keep_peaks, needs_calling, peaks_from

__all__ = ["CALLED_PEAKS", "keep_peaks", "needs_calling", "peaks_from"]
