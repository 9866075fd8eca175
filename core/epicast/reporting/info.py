"""What a panel or model holds, as text for people."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from epicast.catalogue import list_panels
from epicast.io import containers
from epicast.io.pipes import rereadable
from epicast.io.text import StrPath
from epicast.names import listed

_FOR_PROGRAMS_ONLY = ("calibrations", "checksum", "panel_checksum", "training_tracks")
_FIRST = ("kind", "method", "assembly", "bin_size", "cells", "assays", "targets", "mark", "marks")
_LINE_WIDTH, _MOST_NAMES = 110, 200


def pretrained_models() -> dict[str, Path]:
    return {file.stem: file for file in sorted(containers.PRETRAINED_FOLDER.glob("*.h5"))}


def overview() -> str:
    """The public panels and pretrained models."""
    models = []
    for name, file in pretrained_models().items():
        card = containers.describe(file)
        models += [f"{name}: {_subject(card)}", *_targets_by_grade(card)]
    panels = list_panels().to_string(index=False)
    return "\n".join(["Public panels", panels, "", "Pretrained models ('epicast info NAME' shows a card)", *models])


def _subject(card: dict[str, Any]) -> str:
    if targets := card.get("targets"):
        return f"{len(targets)} factors and marks"
    return card.get("subject") or card.get("mark") or card["kind"]


def _targets_by_grade(card: dict[str, Any]) -> Iterator[str]:
    """The best grade comes first."""
    graded = [row for row in card.get("held_out", []) if "grade" in row]
    for grade in dict.fromkeys(row["grade"] for row in sorted(graded, key=lambda row: -row["precision_low"])):
        names = ", ".join(sorted(row["target"] for row in graded if row["grade"] == grade))
        yield textwrap.fill(f"{grade}: {names}", _LINE_WIDTH, initial_indent="  ", subsequent_indent="    ")


def describe(file_or_name: StrPath) -> str:
    """A panel or model file, or a pretrained model or public panel by name."""
    path: StrPath = file_or_name
    if not Path(path).is_file():
        panels = list_panels()
        if (public := panels[panels["name"] == str(path).lower()]).size:
            return "\n".join(_lines(public.iloc[0].to_dict()))
        path = {name.lower(): file for name, file in pretrained_models().items()}.get(str(path).lower(), path)
    description = containers.describe(path := rereadable(path))
    with containers.reading(path):
        if any("references" in row for row in description.get("held_out", [])):
            del description["training_cells"]  # Each target's row names them.
        if sizes := description.pop("chrom_sizes", None):
            description["genome"] = f"{len(sizes):,} sequences, {sum(sizes.values()):,} bases"
        return "\n".join(_lines({key: description[key] for key in _FIRST if key in description} | description))


def _lines(facts: dict[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in facts.items():
        if key in _FOR_PROGRAMS_ONLY:
            continue
        label = indent + (key if indent else key.replace("_", " ")) + ":"
        rows = list(value.values()) if isinstance(value, dict) else value
        if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows):
            table = pd.DataFrame(rows, index=list(value) if isinstance(value, dict) else None)
            table = table.drop(columns=list(_FOR_PROGRAMS_ONLY), errors="ignore").map(_text)
            yield label
            text = table.to_string(index=isinstance(value, dict), formatters=_left_aligned(table), justify="left")
            yield from (f"{indent}  {line}".rstrip() for line in text.split("\n"))
        elif isinstance(value, dict):
            yield label
            yield from _lines(value, indent + "  ")
        else:
            yield f"{label} {_text(value)}"


def _left_aligned(table: pd.DataFrame) -> dict[str, Any]:
    return {name: f"{{:<{column.str.len().max()}}}".format for name, column in table.items()}


def _text(value: object) -> str:
    if isinstance(value, list):
        return listed(map(_text, value), _MOST_NAMES)
    if pd.isna(value):
        return "NA"
    return f"{value:.3g}" if isinstance(value, float) else str(value)
