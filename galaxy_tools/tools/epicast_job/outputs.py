"""The files that make up each output, under the names that the user gave."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from epicast.names import file_stem

_DATATYPES = {".bed": "bed", ".bigWig": "bigwig", ".txt": "txt"}


class Element(NamedTuple):
    """A file with its name at each level of a collection. A single dataset has none."""

    path: Path
    identifiers: tuple[str, ...] = ()


def elements(output: Mapping[str, Any]) -> list[Element]:
    if output["rows"]:
        return list(_listed_files(output["path"], output["rows"]))
    found = sorted(path for path in Path().glob(output["path"]) if not path.name.startswith("."))
    if not output["depth"]:
        return [Element(path) for path in found]
    return [Element(path, (path.stem if path.suffix == ".png" else path.name,)) for path in found]


def _listed_files(template: str, table: str) -> Iterator[Element]:
    """A file for each row of `table`, under the names that its own name holds only as stems."""
    if not Path(table).exists():
        return
    columns = re.findall(r"\{(\w+)\}", template)
    with Path(table).open(newline="", encoding="utf-8") as file:
        rows = [tuple(_unguarded(row[column]) for column in columns) for row in csv.DictReader(file, delimiter="\t")]
    for names in dict.fromkeys(rows):
        path = Path(template.format(**dict(zip(columns, map(file_stem, names), strict=True))))
        if path.exists():
            yield Element(path, names)


def _unguarded(text: str) -> str:
    """Without the quote that keeps a spreadsheet from running a name such as '-DOX'."""
    return re.sub(r"^'(?=[=+@-].)", "", text)


def described(element: Element, output: Mapping[str, Any], subject: str) -> dict[str, str]:
    """A collection's element as Galaxy's galaxy.json wants it. Its name is also that of its download."""
    facts = {f"identifier_{level}": name for level, name in enumerate(element.identifiers)}
    name = f"{subject}: {' '.join(element.identifiers)} {output['label'] if output['rows'] else ''}".strip()
    datatype = {"ext": _DATATYPES[element.path.suffix]} if output["path"].endswith("*") else {}
    return facts | datatype | {"filename": str(element.path), "name": name}


def in_words(output: Mapping[str, Any], found: Sequence[Element]) -> dict[str, str]:
    """What to say for each name by which a report may speak of an output, such as CTCF.bed or TARGET.bed."""
    whole = f"the output '{output['label']}'"
    words = {str(one.path): f"{' '.join(one.identifiers)} of {whole}" for one in found if one.identifiers}
    words |= {str(one.path): whole for one in found if not one.identifiers}
    words[re.sub(r"\{(\w+)\}", lambda field: field[1].upper(), output["path"])] = whole
    return {path.removeprefix("out/"): text for path, text in words.items()}
