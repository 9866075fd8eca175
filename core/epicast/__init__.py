"""Predict the epigenome tracks that a lab did not measure.

The two methods are the packages `epicast.epitome` and `epicast.ocelot`. They are not imported here, so that
the command line starts at once.
"""

from epicast.errors import EpicastError

__version__ = "1.1.0"
__all__ = ["EpicastError", "__version__"]
