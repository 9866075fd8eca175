"""Motifs from the JASPAR database, and from files in JASPAR's or MEME's text format."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from importlib.metadata import distribution
from itertools import groupby

import numpy as np

from epicast.errors import EpicastError
from epicast.genome.motifs.motif import Motif
from epicast.io.text import StrPath, read_lines

SHORTEST, LONGEST, MOST_MOTIFS = 4, 40, 10_000
_MOST_MEGABYTES = 50
# pyjaspar's own calls ask the database several times for each motif, which takes seconds for all of them.
_DATABASE = "pyjaspar/data/JASPAR2026.sqlite"
_CORE_VERTEBRATES = """
    SELECT ID, BASE_ID || '.' || MAX(VERSION), NAME FROM MATRIX
    WHERE COLLECTION = 'CORE'
    AND ID IN (SELECT ID FROM MATRIX_ANNOTATION WHERE TAG = 'tax_group' AND VAL = 'vertebrates')
    GROUP BY BASE_ID ORDER BY BASE_ID
"""
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_MOST_ROUNDING = 0.05


def jaspar_motifs() -> list[Motif]:
    """The newest version of each motif of JASPAR's CORE collection for vertebrates, in the order of their ids."""
    address = f"file:{distribution('pyjaspar').locate_file(_DATABASE)}?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as database:
        families = dict(database.execute("SELECT ID, VAL FROM MATRIX_ANNOTATION WHERE TAG = 'family'"))
        motifs = []
        for key, accession, name in database.execute(_CORE_VERTEBRATES).fetchall():
            counts = database.execute("SELECT val FROM MATRIX_DATA WHERE ID = ? ORDER BY row, col", [key]).fetchall()
            motifs.append(_motif(accession, name, np.reshape(counts, (4, -1)).T, families.get(key) or ""))
    return motifs


def read_motifs(path: StrPath) -> list[Motif]:
    """The motifs of a user's file. One without a name is called by its id."""
    lines = [line.strip() for line in read_lines(path, "motifs", _MOST_MEGABYTES)]
    lines = [line for line in lines if line and not line.startswith("#")]
    is_meme = any(line.startswith("letter-probability matrix") for line in lines)
    motifs = []
    for header, body in _records(lines, "MOTIF" if is_meme else ">"):
        accession, name = (header.split() * 2 or ["", ""])[:2]
        try:
            counts = _meme_rows(body) if is_meme else _jaspar_rows(body)
            _check(counts, name)
        except ValueError as error:
            raise EpicastError(f"{path}: the motif '{header}' cannot be used: {error}.") from None
        motifs.append(_motif(accession, name, counts))
    if not motifs:
        raise EpicastError(f"{path} holds no motif in JASPAR's format ('>ID NAME') or MEME's ('MOTIF ID NAME').")
    if len(motifs) > MOST_MOTIFS:
        raise EpicastError(f"{path} holds {len(motifs):,} motifs. The limit is {MOST_MOTIFS:,}.")
    return motifs


def _motif(accession: str, name: str, counts: np.ndarray, family: str = "") -> Motif:
    return Motif(accession, name, counts / counts.sum(axis=1, keepdims=True), family)


def _records(lines: list[str], opening: str) -> Iterator[tuple[str, list[str]]]:
    starts = [number for number, line in enumerate(lines) if line.startswith(opening)]
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield lines[start].removeprefix(opening).strip(), lines[start + 1 : stop]


def _jaspar_rows(body: list[str]) -> np.ndarray:
    labels = [line[0].upper() for line in body if line[0].isalpha()]
    rows = [re.sub(r"^[ACGTacgt]|[\[\]|:]", " ", line).split() for line in body]
    if len(rows) != 4 or len({len(row) for row in rows}) > 1 or sorted(labels) not in ([], list("ACGT")):
        raise ValueError("JASPAR's format has four rows of equal length, for A, C, G and T")
    counts = np.array(rows, float)
    return (counts[np.argsort(labels)] if labels else counts).T


def _meme_rows(body: list[str]) -> np.ndarray:
    start = next((number for number, line in enumerate(body) if line.startswith("letter-probability")), len(body))
    is_row, lines = next(groupby(body[start + 1 :], lambda line: bool(_NUMBER.match(line))), (False, iter([])))
    rows = [line.split() for line in lines]
    if not is_row or {len(row) for row in rows} != {4}:
        raise ValueError("it needs a letter-probability matrix with four columns, for A, C, G and T")
    if (width := re.search(r"\bw=\s*(\d+)", body[start])) and int(width[1]) != len(rows):
        raise ValueError(f"it has {len(rows)} rows, but says w= {width[1]}")
    shares = np.array(rows, float)
    if (np.abs(shares.sum(axis=1) - 1) > _MOST_ROUNDING).any():
        raise ValueError("its rows do not sum to 1")
    return shares


def _check(counts: np.ndarray, name: str) -> None:
    if not name:
        raise ValueError("it has no name")
    if not SHORTEST <= len(counts) <= LONGEST:
        raise ValueError(f"it has {len(counts)} positions, and must have {SHORTEST} to {LONGEST}")
    if not (np.isfinite(counts).all() and (counts >= 0).all() and counts.any(axis=1).all()):
        raise ValueError("it must hold counts or frequencies, and not weights or empty positions")
