"""What the generator knows of each tool: the labels of its fields, and its outputs."""

import json
from functools import cache
from pathlib import Path
from typing import Any


@cache
def forms() -> dict[str, dict[str, Any]]:
    """By command: the tool's `name`, its `fields` (a label for each flag), `outputs` and `genome_of`."""
    return dict(json.loads(Path(__file__).with_name("forms.json").read_text(encoding="utf-8")))
