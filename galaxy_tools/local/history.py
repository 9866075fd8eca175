"""The workflows and the example history of a local server."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

import requests
import yaml
from bioblend.galaxy import GalaxyInstance

from galaxy_tools.local.examples import BUILD, TEST_DATA, WORKFLOWS
from galaxy_tools.local.server import Server

NAME = "epicast examples (simulated)"
Element = dict[str, Any]


def _file(name: str, path: str, datatype: str = "bed") -> Element:
    return {"src": "files", "name": name, "path": path, "ext": datatype, "dbkey": BUILD, "auto_decompress": True}


def _peaks(name: str, cell: str, assay: str = "DNase") -> Element:
    return _file(name, f"peaks/{cell}.{assay}.narrowPeak.gz")


def _collection(name: str, kind: str, elements: list[Element]) -> Element:
    return {"destination": {"type": "hdca"}, "name": name, "collection_type": kind, "elements": elements}


def _contents() -> list[Element]:
    """Forms preselect the last dataset that they can take."""
    cells = [
        {"name": cell, "elements": [_peaks(assay, cell, assay) for assay in ("DNase", "CTCF")]}
        for cell in ("blood1", "blood2", "liver1", "skin1")
    ]
    marks = [_file(mark, f"signal/query.{mark}.bigWig", "bigwig") for mark in ("H3K4me3", "H3K27me3", "H3K36me3")]
    groups = {"Control": ("control1", "control2"), "Treated": ("treated1", "treated2")}
    datasets = [
        _file("Chromosome lengths", "peaks/genome.sizes", "len"),
        _file("Measured H3K4me1 of the query", "signal/query.H3K4me1.bigWig", "bigwig"),
        _file("Variants", "dna/variants.vcf", "vcf"),
        _file("Regions", "peaks/regions.bed"),
        _peaks("DNase-seq peaks of the query", "query"),
    ]
    return [
        _collection("Peaks of four reference cells", "list:list", cells),
        *(_collection(name, "list", [_peaks(cell, cell, "ATAC") for cell in group]) for name, group in groups.items()),
        _collection("Three marks of the query", "list", marks),
        _collection("DNase-seq peaks of two samples", "list", [_peaks(cell, cell) for cell in ("query", "liver2")]),
        {"destination": {"type": "hdas"}, "elements": datasets},
    ]


def add_examples(server: Server) -> str:
    """Add whichever of the workflows and the example history the user does not have, and return that history's id."""
    galaxy = GalaxyInstance(server.url, server.key)
    for file in sorted(WORKFLOWS.glob("*.gxwf.yml")):
        workflow = yaml.safe_load(file.read_text())
        tag, found = _edition(workflow), galaxy.workflows.get_workflows(name=workflow["label"])
        if not _current(found, tag, galaxy.workflows.update_workflow):
            galaxy.workflows.import_workflow_dict(workflow | {"tags": [*workflow["tags"], tag]})

    tag = _edition(_contents())
    if not (history := _current(galaxy.histories.get_histories(name=NAME), tag, galaxy.histories.update_history)):
        history = galaxy.histories.create_history(NAME)["id"]
        _upload(server, history, _contents())
        galaxy.histories.update_history(history, tags=[tag])
    return history


def _edition(contents: object) -> str:
    return f"edition:{hashlib.sha256(json.dumps(contents).encode()).hexdigest()[:8]}"


def _current(found: list[dict[str, Any]], tag: str, update: Callable[..., object]) -> str | None:
    """The id of the one with this tag. Other editions may hold the user's work, so they are only renamed."""
    for older in (one for one in found if tag not in one["tags"]):
        update(older["id"], name=f"{older['name']}, earlier edition")
    return next((one["id"] for one in found if tag in one["tags"]), None)


def _upload(server: Server, history: str, targets: list[Element]) -> None:
    """One request is one job. Galaxy pairs the files with the elements by their order in `targets`."""
    files: dict[str, tuple[str, bytes]] = {}

    def attach(element: Element) -> None:
        if path := element.pop("path", None):
            files[f"files_{len(files)}|file_data"] = (element["name"], (TEST_DATA / path).read_bytes())
        for inner in element.get("elements", ()):
            attach(inner)

    attach({"elements": targets})
    data = {"history_id": history, "targets": json.dumps(targets)}
    headers = {"x-api-key": server.key}
    requests.post(f"{server.url}/api/tools/fetch", data, files=files, headers=headers, timeout=300).raise_for_status()
