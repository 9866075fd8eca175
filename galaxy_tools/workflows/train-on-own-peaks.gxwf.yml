# 'python -m galaxy_tools generate' completes each step's state, version and place, and keeps all else.
class: GalaxyWorkflow
label: Train and evaluate Epitome on your own peaks
doc: From your reference cells' peaks to a panel, a model of one target, and the accuracy on a held-out cell.
license: MIT
creator:
- class: Organization
  name: The epicast developers
tags:
- epicast
- epitome
inputs:
  Reference peaks:
    type: collection
    collection_type: list:list
    format:
    - bed
    - encodepeak
    - interval
    - bigbed
    doc: Outer names are cell types, and inner names are assays, such as DNase and CTCF.
    position:
      left: 0
      top: 0
  Target:
    type: string
    doc: The factor or mark to learn, such as CTCF.
    position:
      left: 0
      top: 110
  Cell to test on:
    type: string
    doc: A cell type that has the target. The evaluation trains a second model without it.
    position:
      left: 0
      top: 220
  Genome build:
    type: string
    restrictOnConnections: true
    default: inputs
    doc: That of your peaks.
    position:
      left: 0
      top: 330
  Chromosome lengths:
    type: data
    format:
    - len
    - tabular
    doc: 'Only for a build that is not in the list: two columns, the name and the length.'
    optional: true
    position:
      left: 0
      top: 440
  Panel to add to:
    type: string
    restrictOnConnections: true
    default: none
    doc: Its cells become references too.
    position:
      left: 0
      top: 550
  Panel from my history:
    type: data
    format:
    - h5
    optional: true
    doc: From the tool 'Epitome panel'. It replaces the choice above.
    position:
      left: 0
      top: 660
outputs:
  Panel:
    outputSource: Build the panel/panel
  Panel contents:
    outputSource: Build the panel/contents
  Model:
    outputSource: Train/model
  Model card:
    outputSource: Train/card
  Metrics:
    outputSource: Evaluate/metrics
  Figures:
    outputSource: Evaluate/figures
  Report:
    outputSource: Evaluate/report
steps:
  Build the panel:
    doc: Gathers the peaks in one file.
    tool_id: epicast_epitome_panel
    tool_version: 1.1.0+galaxy0
    in:
      layout|cells: Reference peaks
      genome: Genome build
      lengths: Chromosome lengths
      add_to|installed: Panel to add to
      add_to|dataset: Panel from my history
    state:
      layout:
        source: nested
        cells:
          __class__: ConnectedValue
      genome:
        __class__: ConnectedValue
      lengths:
        __class__: ConnectedValue
      add_to:
        source: either
        installed:
          __class__: ConnectedValue
        dataset:
          __class__: ConnectedValue
      advanced:
        blacklist: null
        liftover: null
    position:
      left: 320
      top: 0
  Train:
    doc: Trains on all cells.
    tool_id: epicast_epitome_train
    tool_version: 1.1.0+galaxy0
    in:
      panel|dataset: Build the panel/panel
      other_targets: Target
    state:
      panel:
        source: history
        dataset:
          __class__: ConnectedValue
      target: null
      other_targets:
        __class__: ConnectedValue
      advanced:
        exclude_cell: null
        similarity: null
        method: default
        seed: 0
    position:
      left: 640
      top: 110
  Evaluate:
    doc: Trains without one cell, and scores the prediction for it.
    tool_id: epicast_epitome_evaluate
    tool_version: 1.1.0+galaxy0
    in:
      panel|dataset: Build the panel/panel
      other_targets: Target
      cell: Cell to test on
    state:
      panel:
        source: history
        dataset:
          __class__: ConnectedValue
      target: other
      other_targets:
        __class__: ConnectedValue
      cell:
        __class__: ConnectedValue
      advanced:
        chrom: null
        similarity: null
        method: default
        seed: 0
    position:
      left: 960
      top: 220
