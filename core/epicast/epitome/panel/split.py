"""Which chromosomes train, stop, validate and test a model."""

from collections.abc import Iterable
from typing import NamedTuple

from epicast.epitome.panel.view import Panel
from epicast.errors import EpicastError
from epicast.genome.chromosomes import chrom_key


class Split(NamedTuple):
    training: list[str]
    stopping: str
    validation: str
    test: list[str]


def split_chromosomes(panel: Panel, held_out: Iterable[str] = ()) -> Split:
    """The paper's split: chr8 and chr9 test, chr7 validates, chr22 stops, and the other autosomes train.

    `held_out` chromosomes are kept for testing too. Where the panel lacks a named chromosome, the smallest that
    is left stands in, and with too few one chromosome serves twice. A test chromosome never does.
    """
    sizes = panel.genome.sizes
    usable = sorted(panel.chroms_with_peaks, key=lambda chrom: -sizes[chrom])
    usable = [chrom for chrom in usable if sizes[chrom] >= sizes[usable[0]] / 20]
    usable = [chrom for chrom in usable if chrom_key(chrom) not in ("x", "y", "m")] or usable
    free = [chrom for chrom in usable if chrom not in set(held_out)]
    if not free:
        raise EpicastError("No chromosome is left to train on. Test on fewer chromosomes.")
    free = [chrom for chrom in free if chrom_key(chrom) not in ("8", "9")] or free
    test = [chrom for chrom in panel.genome.names if chrom in usable and chrom not in free]

    validation = next((chrom for chrom in free if chrom_key(chrom) == "7"), free[-1])
    training = [chrom for chrom in free if chrom != validation] or free
    stopping = next((chrom for chrom in training if chrom_key(chrom) == "22"), validation)
    return Split([chrom for chrom in training if chrom != stopping] or training, stopping, validation, test)
