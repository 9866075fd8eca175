{% set labels = targets.split() if targets is string else targets -%}
defined_as: epicast_ocelot.Model
args:
  targets: {{ labels | tojson }}
  model_file: {{ model_file | default(none) | tojson }}
default_dataloader:
  defined_as: epicast_ocelot.Dataloader
  parse_dependencies: false
  default_args:
    targets: {{ labels | tojson }}
    model_file: {{ model_file | default(none) | tojson }}
info:
  authors: {{ authors | default([{"name": "The epicast developers"}]) | tojson }}
  version: "1.1.0"
  license: {{ license | default("MIT") | tojson }}
  doc: {{ doc | tojson }}
  cite_as: https://doi.org/10.1038/s42256-022-00455-x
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
    bounds:
      shape: "(2,)"
      doc: The interval's start and end.
    signature:
      shape: "()"
      doc: Which weights and targets the features are for.
  targets:
    name: signal
    shape: "({{ labels | length }},)"
    doc: The mean imputed signal over the interval's bases, in the panel's units. NaN is no value.
    column_labels: {{ labels | tojson }}
test:
  expect: expected/{{ model }}.h5
  precision_decimal: 3
