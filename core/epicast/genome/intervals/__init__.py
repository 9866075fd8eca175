"""The one reader of intervals: the BED family, other tools' tables and Python's objects."""

from epicast.genome.intervals.kinds import NotPeaksError, input_kind
from epicast.genome.intervals.objects import Intervals, portable, source_name
from epicast.genome.intervals.reading import read_intervals

__all__ = ["Intervals", "NotPeaksError", "input_kind", "portable", "read_intervals", "source_name"]
