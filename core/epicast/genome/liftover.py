"""Moving intervals to another assembly with a UCSC chain file."""

import logging
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.chromosomes import Genome
from epicast.io.text import StrPath, read_lines
from epicast.names import natural_order

log = logging.getLogger(__name__)

MAX_CHAIN_MEGABYTES = 500
# The default of UCSC's liftOver.
MIN_ALIGNED = 0.95
# A peak that straddles a large insertion would claim all of it.
MAX_STRETCH = 2
_SAME_SPECIES = 0.9
_HEADER = re.compile(r"chain\s+\S+" + r"\s+(\S+)\s+(\d{1,10})\s+([+-])\s+(\d{1,10})\s+(\d{1,10})" * 2 + r"(\s+\S+)?\s*")
_BLOCK = re.compile(r"(\d{1,10})(?:\s+(\d{1,10})\s+(\d{1,10}))?\s*")


@dataclass(frozen=True)
class Chain:
    """The alignments of a chain file. See `read_chain`.

    `alignments` has a row per chain in the file: `source` and `target` (indices of chromosomes), `reverse`
    and `target_size`. `blocks` has a row per ungapped block, in the file's order: `alignment`, `start`,
    `length` and `target_start` (counted from the far end where the alignment is reversed).
    """

    source: Genome
    target: Genome
    alignments: pd.DataFrame
    blocks: pd.DataFrame

    @cached_property
    def _by_place(self) -> tuple[np.ndarray, np.ndarray]:
        """The blocks' starts along the source genome, and the alignment that reaches furthest from each."""
        alignment = self.blocks["alignment"].to_numpy()
        starts = _key(self.alignments["source"].to_numpy()[alignment], self.blocks["start"].to_numpy())
        order = np.argsort(starts, kind="stable")
        ends = (starts + self.blocks["length"].to_numpy())[order]
        furthest = np.maximum.accumulate(np.where(ends == np.maximum.accumulate(ends), np.arange(len(ends)), 0))
        return starts[order], alignment[order][furthest]

    @cached_property
    def _by_alignment(self) -> tuple[np.ndarray, np.ndarray]:
        """The blocks' starts within their alignments, and the number of aligned bases before each block."""
        lengths = self.blocks["length"].to_numpy()
        return _key(self.blocks["alignment"].to_numpy(), self.blocks["start"].to_numpy()), lengths.cumsum() - lengths

    def alignment_near(self, chrom: np.ndarray, position: np.ndarray) -> np.ndarray:
        """The alignment that covers each position or, in a gap, the one before it."""
        starts, alignment = self._by_place
        return alignment[np.maximum(np.searchsorted(starts, _key(chrom, position), "right") - 1, 0)]

    def rank(self, alignment: np.ndarray, position: np.ndarray) -> np.ndarray:
        """How many aligned bases of the file come before each position of an alignment."""
        starts, before = self._by_alignment
        keys = _key(alignment, position)
        block = np.maximum(np.searchsorted(starts, keys, "right") - 1, 0)
        return before[block] + np.clip(keys - starts[block], 0, self.blocks["length"].to_numpy()[block])

    def place(self, rank: np.ndarray) -> np.ndarray:
        """Where the aligned base of each rank lies in the target."""
        before = self._by_alignment[1]
        block = np.searchsorted(before, rank, "right") - 1
        alignment = self.blocks["alignment"].to_numpy()[block]
        position = self.blocks["target_start"].to_numpy()[block] + rank - before[block]
        mirrored = self.alignments["target_size"].to_numpy()[alignment] - 1 - position
        return np.where(self.alignments["reverse"].to_numpy()[alignment], mirrored, position)


def _key(group: np.ndarray, position: np.ndarray) -> np.ndarray:
    return (group.astype(np.int64) << 32) + position


def read_chain(chain: StrPath | Chain) -> Chain:
    """A chain file, plain or gzipped. `.source` and `.target` are the genomes that it names."""
    if isinstance(chain, Chain):
        return chain
    # A panel lifts hundreds of files with one chain.
    return _parse_chain(str(chain), tuple(read_lines(chain, "a chain", MAX_CHAIN_MEGABYTES)))


@lru_cache(maxsize=1)
def _parse_chain(chain: str, lines: tuple[str, ...]) -> Chain:
    source_sizes: dict[str, int] = {}
    target_sizes: dict[str, int] = {}
    alignments: list[tuple[str, str, bool, int]] = []
    blocks = []
    at = to = end = target_end = 0
    is_open = False
    for number, line in enumerate(lines, 1):
        line = line.strip()
        if not line or line.startswith("#"):
            continue
        if is_open and (block := _BLOCK.fullmatch(line)):
            length, gap, target_gap = (int(field or 0) for field in block.groups())
            blocks.append((len(alignments) - 1, at, length, to))
            at, to, is_open = at + length + gap, to + length + target_gap, block[2] is not None
            valid = at <= end and to <= target_end if is_open else (at, to) == (end, target_end)
        elif not is_open and (header := _HEADER.fullmatch(line)):
            size, at, end, target_size, to, target_end = (int(header[field]) for field in (2, 4, 5, 7, 9, 10))
            alignments.append((header[1], header[6], header[8] == "-", target_size))
            is_open = True
            valid = (
                header[3] == "+"
                and end <= size == source_sizes.setdefault(header[1], size)
                and target_end <= target_size == target_sizes.setdefault(header[6], target_size)
            )
        else:
            valid = False
        if not valid:
            raise EpicastError(
                f"{chain}, line {number}: {line[:60]!r} does not fit UCSC's chain format. "
                "Give a whole file such as hg19ToHg38.over.chain.gz."
            )
    if is_open or not blocks:
        raise EpicastError(f"{chain} ends before its chain does. It is truncated: copy or download it again.")
    source, target = _in_natural_order(source_sizes), _in_natural_order(target_sizes)
    table = pd.DataFrame(alignments, columns=["source", "target", "reverse", "target_size"])
    table["source"] = pd.Index(source.names).get_indexer(table["source"])
    table["target"] = pd.Index(target.names).get_indexer(table["target"])
    return Chain(source, target, table, pd.DataFrame(blocks, columns=["alignment", "start", "length", "target_start"]))


def _in_natural_order(sizes: dict[str, int]) -> Genome:
    return Genome({name: sizes[name] for name in sorted(sizes, key=lambda name: ("_" in name, natural_order(name)))})


def lift_intervals(intervals: pd.DataFrame, chain: StrPath | Chain, source: object) -> pd.DataFrame:
    """Move the rows of `read_intervals` to the chain's target assembly.

    A row is kept if one alignment holds 95% of its bases and it grows at most twofold. It then runs from its
    first aligned base to its last. Lost rows are counted in a note, and it is an error if all are lost.

    Parameters
    ----------
    chain
        A chain file, or the result of `read_chain`.
    source
        What to call the intervals in messages.

    Returns
    -------
    The kept rows in their order, with `chrom`, `start`, `end`, `summit` and `strand` moved.
    """
    chain = read_chain(chain)
    chrom = chain.source.locate(intervals, f"{source} (before the liftover)")
    start, end, summit = (intervals[column].to_numpy(np.int64) for column in ("start", "end", "summit"))
    alignment = _find_alignments(chain, chrom, start, end)
    rows = np.flatnonzero(alignment >= 0)
    alignment, start, end, summit = alignment[rows], start[rows], end[rows], summit[rows]

    first, last = chain.rank(alignment, start), chain.rank(alignment, end) - 1
    edges = chain.place(first), chain.place(last)
    target = chain.alignments["target"].to_numpy()[alignment]
    flipped = chain.alignments["reverse"].to_numpy()[alignment] != (intervals["strand"].to_numpy()[rows] == "-")
    lifted = intervals.iloc[rows].assign(
        chrom=np.array(chain.target.names, object)[target],
        start=np.minimum(*edges),
        end=np.maximum(*edges) + 1,
        summit=chain.place(np.minimum(chain.rank(alignment, summit), last)),
        strand=np.where(flipped, "-", "+"),
    )
    kept = (lifted["end"] - lifted["start"] <= MAX_STRETCH * (end - start)) & ~_strays(chain, chrom[rows], target)
    lifted = lifted[kept].reset_index(drop=True)
    if lifted.empty:
        raise EpicastError(f"{source}: the chain moves none of its intervals. Does it start from their assembly?")
    log.log(
        logging.WARNING if len(lifted) < len(intervals) else logging.INFO,
        "%s: lifted %s of %s intervals from %s to %s; %s were lost.",
        *(source, f"{len(lifted):,}", f"{len(intervals):,}", chain.source.assembly, chain.target.assembly),
        f"{len(intervals) - len(lifted):,}",
    )
    return lifted


def _find_alignments(chain: Chain, chrom: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The alignment that holds nearly all of each interval, or -1."""
    found = np.full(len(start), -1)
    for fraction in (0.5, 0.25, 0.75, 0):
        rows = np.flatnonzero((found < 0) & (chrom >= 0))
        width = end[rows] - start[rows]
        tried = chain.alignment_near(chrom[rows], start[rows] + (fraction * width).astype(np.int64))
        aligned = chain.rank(tried, end[rows]) - chain.rank(tried, start[rows])
        fits = (aligned >= MIN_ALIGNED * width) & (chain.alignments["source"].to_numpy()[tried] == chrom[rows])
        found[rows[fits]] = tried[fits]
    return found


def _strays(chain: Chain, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Rows that land on a chromosome which the file does not cover, and which would then look measured."""
    namesakes = pd.Index(chain.target.names).get_indexer([chain.target.find(name) for name in chain.source.names])
    stays = namesakes[source] == target
    if stays.sum() < _SAME_SPECIES * len(stays):
        return np.zeros(len(stays), bool)
    return ~np.isin(target, target[stays])
