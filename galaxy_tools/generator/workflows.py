"""Completing the workflows' steps: Galaxy's run form refuses a step whose state lacks any of its tool's fields."""

from collections.abc import Collection, Mapping
from typing import Any

import yaml
from lxml import etree

_HEAD = "# 'python -m galaxy_tools generate' completes each step's state, version and place, and keeps all else.\n"
_ROW_HEIGHT, _COLUMN_WIDTH = 110, 320


def completed_workflow(text: str, tools: Mapping[str, str], version: str) -> str:
    """A workflow in Galaxy's YAML format, brought up to date with `tools`, their XML by id."""
    workflow = yaml.safe_load(text)
    for row, entry in enumerate(workflow["inputs"].values()):
        entry["position"] = {"left": 0, "top": row * _ROW_HEIGHT}
    for column, step in enumerate(workflow["steps"].values(), 1):
        step["position"] = {"left": column * _COLUMN_WIDTH, "top": (column - 1) * _ROW_HEIGHT}
        inputs = etree.fromstring(tools[step["tool_id"]]).find("inputs")
        step |= {"tool_version": version, "state": _state(inputs, step.get("state", {}), step["in"])}
    return _HEAD + yaml.safe_dump(workflow, sort_keys=False, width=120)


def _state(inputs: Any, given: dict[str, Any], connected: Collection[str], prefix: str = "") -> dict[str, Any]:
    state: dict[str, Any] = {}
    for node in inputs:
        name = node.get("name") or node.get("argument").lstrip("-").replace("-", "_")
        if prefix + name in connected:
            state[name] = {"__class__": "ConnectedValue"}
        elif node.tag == "section":
            state[name] = _state(node, given.get(name, {}), connected, f"{prefix}{name}|")
        elif node.tag == "repeat":
            rows = enumerate(given.get(name, []))
            state[name] = [_state(node, row, connected, f"{prefix}{name}_{number}|") for number, row in rows]
        elif node.tag == "conditional":
            source = given.get(name, {}).get("source", _default(node[0]))
            fields = [node[0], *node.find(f"when[@value='{source}']")]
            state[name] = _state(fields, given.get(name, {}), connected, f"{prefix}{name}|")
        else:
            state[name] = given.get(name, _default(node))
    return state


def _default(node: Any) -> Any:
    kind = node.get("type")
    if kind == "boolean":
        return node.get("checked") == "true"
    if kind == "select":
        selected = [str(value) for value in node.xpath("option[@selected]/@value")]
        return (selected or None) if node.get("multiple") else next(iter(selected), None)
    value = node.get("value") or None
    return {"integer": int, "float": float}.get(kind, str)(value) if value else None
