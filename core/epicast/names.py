"""Names of cells and assays: their spellings, looking them up, and using them in file names."""

import difflib
import hashlib
import re
import unicodedata
from collections.abc import Iterable

from epicast.errors import EpicastError

ACCESSIBILITY_ASSAYS = ("DNase", "ATAC", "FAIRE")
_SYNONYMS = {"h2afz": "H2A.Z", "h2az": "H2A.Z"}
# Matched without spaces and punctuation. DNASE1L3 and DNASE2 are genes, and stay targets.
_PROTOCOL = r"(10x|bulk|pseudobulk|sc|sn|sci|dsc|dsci|mtsc|singlecell|singlenucleus|omni|fast|multiome)*"
_ACCESSIBILITY_SPELLINGS = {
    "DNase": r"dnase[i1]?(hs|hss|hypersensitivity|hypersensitivesites?)?|dhs",
    "ATAC": "atac",
    "FAIRE": "faire",
}
_HISTONE_MARK = re.compile(r"(h[1-4][ab]?)([krst]\d+)(me[123]|ac|ph|ub)")
_LONGEST_FILE_NAME = 100
_MOST_NAMES_LISTED = 40


def name_key(name: str) -> str:
    """What two spellings of one name share: letter case, padding and the encoding of accents do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def canonical_assay(name: str) -> str:
    """The usual spelling of an assay: `h3k27AC` is `H3K27ac`, `scATAC-seq` is `ATAC` and `ctcf` is `CTCF`."""
    key = re.sub(r"[-_ ]?seq$|-human$|-mouse$", "", name_key(name))
    if mark := _HISTONE_MARK.fullmatch(key):
        return mark[1].upper() + mark[2].upper() + mark[3]
    letters = re.sub(r"[\W_]", "", key)
    for assay, spelling in _ACCESSIBILITY_SPELLINGS.items():
        if re.fullmatch(f"{_PROTOCOL}({spelling})(seq|sequencing)?{_PROTOCOL}(peaks)?", letters):
            return assay
    return _SYNONYMS.get(letters, key.upper())


def is_histone(assay: str) -> bool:
    """Whether a canonical assay name is a histone's mark or variant, and not a factor."""
    return bool(re.match(r"H[1-4][ABKRST.]", assay))


def find_name(name: str, known: Iterable[str], kind: str, where: str = "the panel") -> str:
    """The known spelling of `name`, or an error that suggests the nearest one."""
    by_key = {name_key(other): other for other in known}
    if name_key(name) in by_key:
        return by_key[name_key(name)]
    nearest = difflib.get_close_matches(name_key(name), by_key, n=1)
    hint = f" Did you mean '{by_key[nearest[0]]}'?" if nearest else ""
    raise EpicastError(f"There is no {kind} '{name}' in {where}.{hint} It has: {listed(by_key.values())}.")


def find_assay(name: str, known: Iterable[str], kind: str = "assay", where: str = "the panel") -> str:
    """`find_name` for any spelling of an assay."""
    return find_name(canonical_assay(name), known, kind, where)


def listed(names: Iterable[str], most: int = _MOST_NAMES_LISTED) -> str:
    """Names for a message, cut short where there are many."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + rest


def natural_order(name: str) -> str:
    """A sorting key by which 2 comes before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(10), name)


def file_stem(name: str) -> str:
    """A user's name as one harmless part of a file name. Different names give different stems."""
    stem = re.sub(r"[^\w.+-]+", "_", name).strip("._-").encode()[:_LONGEST_FILE_NAME].decode(errors="ignore")
    return stem if stem == name else f"{stem}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
