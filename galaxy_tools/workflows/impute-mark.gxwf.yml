# 'python -m galaxy_tools generate' completes each step's state, version and place, and keeps all else.
class: GalaxyWorkflow
label: Impute a histone mark and score it
doc: From a cell's other marks to an imputed track, scored against the measured one and beside the panel's average.
license: MIT
creator:
- class: Organization
  name: The epicast developers
tags:
- epicast
- ocelot
inputs:
  Other marks:
    type: collection
    collection_type: list
    format:
    - bigwig
    - bedgraph
    - bed
    - wig
    - interval
    doc: Your cells' tracks, each with its mark in its name, without the one to impute.
    position:
      left: 0
      top: 0
  Measured track:
    type: data
    format:
    - bigwig
    - bedgraph
    - bed
    - wig
    - interval
    doc: The mark to impute, in the panel's units. It is used for the scores alone.
    position:
      left: 0
      top: 110
  Mark:
    type: string
    doc: The mark of the measured track, such as H3K4me1. It is the one to impute.
    position:
      left: 0
      top: 220
  Reference panel:
    type: string
    restrictOnConnections: true
    doc: A panel of your data's genome build.
    position:
      left: 0
      top: 330
  Panel from my history:
    type: data
    format:
    - h5
    optional: true
    doc: From the tool 'Ocelot panel'. It replaces the choice above.
    position:
      left: 0
      top: 440
outputs:
  Imputed track:
    outputSource: Impute/imputed
  Imputation report:
    outputSource: Impute/report
  Metrics:
    outputSource: Score/metrics
  Figures:
    outputSource: Score/figures
  Evaluation report:
    outputSource: Score/report
steps:
  Impute:
    doc: Imputes all that the panel covers.
    tool_id: epicast_ocelot_impute
    tool_version: 1.1.0+galaxy0
    in:
      tracks: Other marks
      panel|installed: Reference panel
      other_mark: Mark
      panel|dataset: Panel from my history
    state:
      tracks:
        __class__: ConnectedValue
      track: []
      panel:
        source: either
        installed:
          __class__: ConnectedValue
        dataset:
          __class__: ConnectedValue
      mark: other
      other_mark:
        __class__: ConnectedValue
      model:
        source: pretrained
      regions: null
      advanced:
        cell: null
        name: null
        chrom: null
        exclude_cell: null
        fasta:
          source: none
        assembly_check: true
    position:
      left: 320
      top: 0
  Score:
    doc: Scores the imputed track and the panel's average.
    tool_id: epicast_ocelot_evaluate
    tool_version: 1.1.0+galaxy0
    in:
      observed: Measured track
      predicted: Impute/imputed
      panel|installed: Reference panel
      panel|dataset: Panel from my history
      other_mark: Mark
    state:
      observed:
        __class__: ConnectedValue
      predicted:
        __class__: ConnectedValue
      mark: other
      other_mark:
        __class__: ConnectedValue
      panel:
        source: either
        installed:
          __class__: ConnectedValue
        dataset:
          __class__: ConnectedValue
      cell: null
      advanced:
        regions: null
        chrom: null
        genes: null
        promoters: null
        enhancers: null
        blacklist: null
        name: imputed
        assembly_check: true
    position:
      left: 640
      top: 110
