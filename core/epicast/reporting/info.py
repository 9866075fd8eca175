"""What a panel or model holds, as text for people."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from epicast.catalogue import list_panels
from epicast.io import containers
from epicast.io.text import StrPath
from epicast.names import listed

_FOR_PROGRAMS_ONLY = ("calibrations", "checksum", "panel_checksum", "training_tracks")
_FIRST = ("kind", "method", "assembly", "bin_size", "cells", "assays", "targets", "mark", "marks")


def pretrained_models() -> dict[str, Path]:
    return {file.stem: file for file in sorted(containers.PRETRAINED_FOLDER.glob("*.h5"))}


def overview() -> str:
    """The public panels and pretrained models."""
    models = []
    for name, file in pretrained_models().items():
        card = containers.describe(file)
        models.append(f"{name}: {listed(card.get('targets') or [card['mark']])}")
    panels = list_panels().to_string(index=False)
    return "\n".join(["Public panels", panels, "", "Pretrained models ('epicast info NAME' shows a card)", *models])


def describe(file_or_name: StrPath) -> str:
    """A panel or model file, or a pretrained model or public panel by name."""
    path: StrPath = file_or_name
    if not Path(path).is_file():
        panels = list_panels()
        if (public := panels[panels["name"] == str(path).lower()]).size:
            return "\n".join(_lines(public.iloc[0].to_dict()))
        path = {name.lower(): file for name, file in pretrained_models().items()}.get(str(path).lower(), path)
    description = containers.describe(path)
    with containers.reading(path):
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
            yield from (f"{indent}  {line}" for line in table.to_string(index=isinstance(value, dict)).split("\n"))
        elif isinstance(value, dict):
            yield label
            yield from _lines(value, indent + "  ")
        else:
            yield f"{label} {_text(value)}"


def _text(value: object) -> str:
    if isinstance(value, list):
        return listed(map(_text, value), 100)
    return f"{value:.3g}" if isinstance(value, float) else str(value)
