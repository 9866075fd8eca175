"""The known formats: by column name where there is a header, and by their layout where there is none."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from epicast.genome.intervals.fields import CHROM_NAMES, END_NAMES, NAME_NAMES, PLACE, START_NAMES, Fields, to_numbers


@dataclass(frozen=True)
class Layout:
    """Which columns, counted from 0, hold what.

    `place` is chromosome, start and end; or chromosome and position; or one column such as chr1:101-200. The first
    of `strengths` that varies is used. `not_peaks` says why the rows can serve as regions only.
    """

    format: str
    place: tuple[int, ...] = (0, 1, 2)
    origin: int = 0
    name: int | None = None
    strand: int | None = None
    strengths: tuple[int, ...] = ()
    summit: int | None = None
    open_part: tuple[int, int] | None = None
    not_peaks: str = ""


GFF = Layout("GFF or GTF", (0, 3, 4), 1, name=8, strand=6, strengths=(5,))
_BED = Layout("BED", name=3, strand=5, strengths=(4,))
_STRAND = r"[-+.*]"
_ONE_SAMPLE = (
    "Which sample is the query? Keep the rows in which that sample has a peak, with a header of chrom, start, end "
    "and, for its column, score. Better still, give that sample's own peak file."
)
_SUMMITS_ONLY = "holds MACS's summits, each one base wide, and not its peaks. Give the narrowPeak file of the same run."


def _is_serial(fields: Fields, number: int) -> bool:
    values = to_numbers(fields.cells[number])
    return bool((values % 1 == 0).all()) and len(np.unique(values)) == len(values)


def _is_granges(fields: Fields) -> bool:
    if not (fields.matches(4, _STRAND) and fields.are_numbers(1, 2, 3)):
        return False
    return bool((fields.sampled(3) == fields.sampled(2) - fields.sampled(1) + 1).all())


def _is_saf(fields: Fields) -> bool:
    if not (fields.matches(4, _STRAND) and fields.are_numbers(2, 3) and fields.matches(1, r"\D.*|\d\d?")):
        return False
    return bool((fields.sampled(2) <= fields.sampled(3)).all())


def _has_signal(fields: Fields, number: int) -> bool:
    """Whether BED's six columns are followed by numbers in this one, which are not positions as thickStart is."""
    if not (fields.matches(5, _STRAND) and fields.are_numbers(number)):
        return False
    values = fields.sampled(number)
    return not ((values >= fields.sampled(1)) & (values <= fields.sampled(2))).all()


def _is_broad_peak(fields: Fields) -> bool:
    """Its p and q are -log10, or -1 if unused. A fold change in their place would often be negative."""
    if fields.width != 9 or not _has_signal(fields, 6):
        return False
    logs = np.r_[fields.sampled(6), fields.sampled(7), fields.sampled(8)]
    return bool(((logs < 0) & (logs != -1)).mean() < 0.05)


def _is_gapped_peak(fields: Fields) -> bool:
    return fields.width == 15 and fields.matches(9, r"[1-9]\d*") and _has_signal(fields, 12)


def _is_hmmratac(fields: Fields) -> bool:
    return _is_gapped_peak(fields) and fields.matches(8, "255,0,0") and bool((fields.sampled(13) == -1).all())


def _is_narrow_peak(fields: Fields) -> bool:
    """Further columns may follow, as from IDR or bedtools. BED12 has a colour and a count of blocks instead."""
    if fields.width < 10 or not _has_signal(fields, 6):
        return False
    is_bed12 = fields.width >= 12 and fields.matches(11, r"0(,.*|\.0)?") and not fields.sampled(6).any()
    return not is_bed12 and bool((fields.sampled(9) % 1 > 0).mean() < 0.5)


def _is_summits(fields: Fields) -> bool:
    is_named_by_macs = fields.width == 5 and fields.matches(3, r".*peak_\d+[a-z]*")
    return is_named_by_macs and bool((fields.sampled(2) - fields.sampled(1) == 1).all())


def _is_unnamed_counts(fields: Fields) -> bool:
    return fields.width >= 5 and fields.are_numbers(*range(3, fields.width)) and not _is_serial(fields, 3)


# The first layout whose test a table passes is its own.
_WITHOUT_HEADER: tuple[tuple[Callable[[Fields], bool], Layout], ...] = (
    (
        lambda fields: fields.matches(0, PLACE) and not fields.are_numbers(2, 3),
        Layout("a list of places", (0,), name=0),
    ),
    (lambda fields: fields.width == 9 and not fields.are_numbers(1) and fields.are_numbers(3, 4), GFF),
    (_is_granges, Layout("a GRanges table", origin=1, strand=4)),
    (_is_saf, Layout("SAF or HOMER's peaks", (1, 2, 3), 1, name=0, strand=4)),
    (_is_hmmratac, replace(_BED, format="HMMRATAC's gappedPeak", strengths=(12,), open_part=(6, 7))),
    (_is_gapped_peak, replace(_BED, format="gappedPeak", strengths=(12, 4))),
    (_is_narrow_peak, replace(_BED, format="narrowPeak", strengths=(6, 4), summit=9)),
    (_is_broad_peak, replace(_BED, format="broadPeak", strengths=(6, 4))),
    (
        lambda fields: fields.width == 6 and fields.matches(5, PLACE) and fields.are_numbers(3, 4),
        Layout("SEACR's peaks", strengths=(4,), summit=5),
    ),
    (_is_summits, replace(_BED, not_peaks=_SUMMITS_ONLY)),
    (_is_unnamed_counts, Layout("BED", not_peaks=f"has several columns of numbers and no header. {_ONE_SAMPLE}")),
    (
        lambda fields: fields.width == 4 and fields.are_numbers(3) and not _is_serial(fields, 3),
        Layout("BED with a value", strengths=(3,)),
    ),
    (
        lambda fields: fields.matches(0, PLACE) and not fields.matches(4, _STRAND),
        Layout("a list of places", (0,), name=0),
    ),
)

# A column that gives the format away, the format, what it counts from, and its own columns of strength.
_WITH_HEADER = (
    ("seqnames", "a GRanges table", 1, ()),
    ("abssummit", "MACS's table", 1, ()),
    ("peakid", "HOMER's table", 1, ("normalizedtagcount", "findpeaksscore")),
    ("geneid", "SAF", 1, ()),
    ("startposition", "BioMart's table", 1, ()),
    ("log10p", "bioframe's peaks", 0, ("fc",)),
)
# These name a format only as its first column: many tables have such a column further on.
_FIRST_COLUMN_ONLY = ("peakid", "geneid")
_STRENGTH_NAMES = ("strength", "signalvalue", "signal", "foldenrichment", "peakscore", "score", "pileup", "value")
_SUMMIT_NAMES = ("abssummit", "summit", "relsummit", "summitoffset", "peak")
_STATISTIC = re.compile(r"p(adj|val)|qval|fdr|fold|log|mean|^conc|^gene|dist|^gc|idx|^line$|^[pq]$|^v\d+$")
_BED_NAMES = ["name", "score", "strand", "thickstart", "thickend", "itemrgb", "blockcount", "blocksizes"]


def find_layout(fields: Fields) -> Layout:
    if _header_says_nothing(fields.keys):
        layout = next((layout for fits, layout in _WITHOUT_HEADER if fits(fields)), _BED)
        return replace(layout, strengths=tuple(number for number in layout.strengths if number < fields.width))
    return _by_name(fields)


def _header_says_nothing(keys: list[str]) -> bool:
    """Numbered columns, or the names of BED12, which pybedtools and PyRanges also give to a narrowPeak file."""
    if all(re.fullmatch(rf"[vx]?({number}|{number + 1})|", key) for number, key in enumerate(keys)):
        return True
    begins_as_bed = len(keys) > 3 and keys[0] in ("chrom", "chr", "chromosome") and keys[2] in END_NAMES
    rest_is_bed = all(key in ("", name) for key, name in zip(keys[3:], _BED_NAMES, strict=False))
    return begins_as_bed and rest_is_bed and (len(keys) > 6 or not keys[3])


def _by_name(fields: Fields) -> Layout:
    def first(*keys: str) -> int | None:
        return next(iter(fields.named(*keys)), None)

    telling = {key for number, key in enumerate(fields.keys) if number == 0 or key not in _FIRST_COLUMN_ONLY}
    generic = ("", "a table with a header", 0, ())
    _, known_as, origin, own_strengths = next((row for row in _WITH_HEADER if row[0] in telling), generic)
    place = _named_place(fields)
    widths = fields.named("width", "length")
    if len(place) == 2:
        known_as, origin = "a table of single positions", 1
    elif len(place) == 3 and widths and max(place) < fields.width:
        # A column of widths shows what the table counts from, whoever wrote it.
        surplus = fields.sampled(widths[0]) - (fields.sampled(place[2]) - fields.sampled(place[1]))
        origin = next((value for value in (0, 1) if (surplus == value).all()), origin)
    names = [*fields.named(*NAME_NAMES), *(place if len(place) == 1 else ())]
    if not fields.keys[0] and 0 not in place and not fields.are_numbers(0):
        names.append(0)
    strengths = tuple(fields.named(*own_strengths, *_STRENGTH_NAMES))
    summits = [number for number in fields.named(*_SUMMIT_NAMES) if fields.are_numbers(number)]
    layout = Layout(
        known_as, place, origin, next(iter(names), None), first("strand"), strengths, next(iter(summits), None)
    )
    if samples := _sample_columns(fields, {*place, *names, *widths, *summits, *fields.named("strand", "")}, strengths):
        return replace(layout, not_peaks=f"has a column for each of several samples ({samples}). {_ONE_SAMPLE}")
    return layout


def _named_place(fields: Fields) -> tuple[int, ...]:
    chrom, start, end = (fields.named(*names)[:1] for names in (CHROM_NAMES, START_NAMES, END_NAMES))
    if chrom and start and (end or fields.keys[start[0]] in ("pos", "position", "bp")):
        return (*chrom, *start, *end)
    places = [number for number in range(min(fields.width, 2)) if fields.matches(number, PLACE)]
    if places:
        return (places[0],)
    first = 0 if fields.keys[0] else 1
    if start == [first] and not chrom:
        # There is no column of chromosomes, which the check of the rows will say.
        chrom = [fields.width]
    return (*(chrom or [first]), *(start or [first + 1]), *(end or [start[0] + 1 if start else first + 2]))


def _sample_columns(fields: Fields, known: set[int], strengths: tuple[int, ...]) -> str:
    """The names of the samples in a table of counts, or in nf-core's table of which sample has which peak."""
    samples = [number for number, key in enumerate(fields.keys) if key.endswith("bool")]
    others = [number for number in range(fields.width) if number not in known and fields.are_numbers(number)]
    if not samples and not strengths and not any(_STATISTIC.search(fields.keys[number]) for number in others):
        samples = others
    return ", ".join(fields.label(number) for number in samples[:4]) if len(samples) > 1 else ""
