"""What Kipoi is told about a model: one template for each method, filled from the model's card."""

from collections.abc import Sequence
from string import Template
from typing import Any

from epicast import __version__, epitome, ocelot
from epicast.names import is_histone

# `$` fields differ by method. Jinja's differ by entry, and Kipoi fills them from a group's models.tsv.
_TEMPLATE = Template("""\
{% set labels = targets.split() if targets is string else targets -%}
defined_as: $module.Model
args:
  targets: {{ labels | tojson }}
  model_file: {{ model_file | default(none) | tojson }}
default_dataloader:
  defined_as: $module.Dataloader
  parse_dependencies: false
  default_args:
    targets: {{ labels | tojson }}
    model_file: {{ model_file | default(none) | tojson }}
info:
  authors: {{ authors | default([{"name": "The epicast developers"}]) | tojson }}
  version: "$version"
  license: {{ license | default("MIT") | tojson }}
  doc: {{ doc | tojson }}
  cite_as: $citation
  trained_on: {{ trained_on | tojson }}
  training_procedure: {{ training_procedure | tojson }}
  tags: {{ tags.split(",") | tojson }}
# epicast is not on PyPI, where its name could be anyone's. Install it from its folder: pip install '.[kipoi]'
dependencies:
  conda: [python=3.12, pip]
  pip: []
schema:
  inputs:
    features:
      shape: "()"
      doc: For each interval, a flattened table with a row per stretch of bins and target.
    rows:
      shape: "()"
      doc: The number of rows in that table.
    $further_input
    signature:
      shape: "()"
      doc: Which weights and targets the features are for.
  targets:
    name: $output
    shape: "({{ labels | length }},)"
    doc: $output_doc NaN is no value.
    column_labels: {{ labels | tojson }}
test:
  expect: expected/{{ model }}.h5
  precision_decimal: 3
""")
_FIELDS = {
    "Epitome": {
        "citation": "https://doi.org/10.1093/nar/gkab676",
        "further_input": """calibration:
      shape: "({{ labels | length }}, 2)"
      doc: Each target's slope and intercept on the panel.""",
        "output": "probability",
        "output_doc": "The highest probability of a ChIP-seq peak among the interval's 200 bp bins.",
    },
    "Ocelot": {
        "citation": "https://doi.org/10.1038/s42256-022-00455-x",
        "further_input": """bounds:
      shape: "(2,)"
      doc: The interval's start and end.""",
        "output": "signal",
        "output_doc": "The mean imputed signal over the interval's bases, in the panel's units.",
    },
}
_METHODS = {"default": "epicast's default method, which differs from the paper's", "paper": "The paper's method"}


def template(method: str) -> str:
    """The `model-template.yaml` of 'Epitome' or 'Ocelot'."""
    return _TEMPLATE.substitute(_FIELDS[method], module=module_name(method), version=__version__)


def module_name(method: str) -> str:
    return f"epicast_{method.lower()}"


def module_text(method: str) -> str:
    return (
        '"""Kipoi imports only top-level modules, so this one names the classes in the epicast package."""\n\n'
        "from importlib.util import find_spec\n\n"
        'if not find_spec("epicast"):\n'
        "    raise ImportError(\"This entry needs epicast. In epicast's folder, run pip install '.[kipoi]'\")\n\n"
        f"from epicast.kipoi.{method.lower()} import Dataloader, Model\n\n"
        '__all__ = ["Dataloader", "Model"]\n'
    )


def epitome_row(model: epitome.Model, targets: Sequence[str], data: str = "ChIP-seq peaks") -> dict[str, Any]:
    """The template's fields for an entry that predicts `targets`."""
    card = model.card
    cells = sorted({cell for target in targets for cell in card["training_cells"][target]})
    what = targets[0] if len(targets) == 1 else f"{len(targets)} targets"
    procedure = f"{_METHODS[model.method.name]}; seed {card['seed']}."
    if len(targets) == 1 and (scores := card.get("validation", {}).get(targets[0])):
        procedure += (
            f" On {card['chromosomes']['validation']}, leaving out one reference cell at a time, a threshold of "
            f"{scores['threshold']:g} gave a precision of {scores['precision']:.2f} and a recall of "
            f"{scores['recall']:.2f}."
        )
    graded = [row for row in card.get("held_out", []) if [row["target"]] == list(targets) and "grade" in row]
    for row in graded:
        procedure += (
            f" Grade: {row['grade']}. Precision to expect in a new cell: {row['precision_low']:.2f} to "
            f"{row['precision_high']:.2f} ({row['range']})."
        )
    kinds = {"Histone modification" if is_histone(target) else "DNA binding" for target in targets}
    return {
        "doc": f"Predicts ChIP-seq peaks of {what} in a cell from its ATAC-seq or DNase-seq peaks.",
        "tags": ",".join(sorted(kinds)),
        "trained_on": f"{data} ({card['assembly']}) of {', '.join(cells)}, "
        f"on {', '.join(card['chromosomes']['training'])}.",
        "training_procedure": procedure,
    }


def ocelot_row(model: ocelot.Model, data: str = "Signal tracks") -> dict[str, Any]:
    """The template's fields for the entry of a model."""
    card = model.card
    needed = "all" if model.needs_all_marks else "any"
    return {
        "doc": f"Imputes a cell's {model.mark} signal from {needed} of its {', '.join(model.feature_marks)}.",
        "tags": "Histone modification",
        "trained_on": f"{data} ({card['assembly']}) of {', '.join(card['training_cells'])}, "
        f"over {card['training_bins']:,} bins of 25 bp.",
        "training_procedure": f"{_METHODS[model.method]}; seed {card['seed']}.",
    }
