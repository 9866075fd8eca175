"""The windows in which a public panel's tracks are compared: the same few, whatever regions a job asks for."""

from epicast.genome.binning import covered
from epicast.genome.bins import BinSet
from epicast.genome.chromosomes import Genome, chrom_key
from epicast.genome.signal import SignalFile

# 32 windows of 205 kb, or 0.2% of a human genome. Each costs at least one whole block of a remote bigWig.
_BINS, _WINDOW_BINS = 1 << 18, 1 << 13


def fixed_windows(genome: Genome) -> BinSet:
    """Spread evenly over the autosomes."""
    return _spread(BinSet.whole(genome, [chrom for chrom in genome.names if chrom_key(chrom).isdecimal()]))


def windows_of(file: SignalFile, usual: BinSet) -> BinSet:
    """The `usual` windows or, for a file that was cut so that it lacks half of them, windows over what it has."""
    with_data = sum(file.has_data(span.chrom, span.start, span.end) for span in usual.spans)
    return usual if 2 * with_data > len(usual.spans) else _spread(covered(file, BinSet.whole(usual.genome)))


def _spread(bins: BinSet) -> BinSet:
    return BinSet.of(bins.genome, bins.spread(_BINS, _WINDOW_BINS))
