# 'python -m galaxy_tools generate' completes each step's state, version and place, and keeps all else.
class: GalaxyWorkflow
label: Compare two groups of samples
doc: From the ATAC-seq or DNase-seq of two groups of replicates to the factors and sites that differ.
license: MIT
creator:
- class: Organization
  name: The epicast developers
tags:
- epicast
- epitome
inputs:
  First group:
    type: collection
    collection_type: list
    format:
    - bed
    - encodepeak
    - interval
    - bigbed
    - bam
    - bigwig
    doc: A list of its replicates' peaks, BAM files or signal tracks. The list's name becomes the group's name.
    position:
      left: 0
      top: 0
  Second group:
    type: collection
    collection_type: list
    format:
    - bed
    - encodepeak
    - interval
    - bigbed
    - bam
    - bigwig
    doc: Another such list. Effects are positive where this group has more.
    position:
      left: 0
      top: 110
  Reference panel:
    type: string
    restrictOnConnections: true
    doc: A panel of your data's genome build.
    position:
      left: 0
      top: 220
  Panel from my history:
    type: data
    format:
    - h5
    optional: true
    doc: From the tool 'Epitome panel'. It replaces the choice above.
    position:
      left: 0
      top: 330
  Targets:
    type:
    - string
    restrictOnConnections: true
    optional: true
    doc: Choose none to get all. Type to search. The grades are those of the ENCODE panel.
    position:
      left: 0
      top: 440
  Targets that are not in the list:
    type: string
    optional: true
    doc: Separate with commas.
    position:
      left: 0
      top: 550
outputs:
  Factors:
    outputSource: Compare/turnover
  Activity:
    outputSource: Compare/activity
  Most changed regions:
    outputSource: Compare/changed
  Samples:
    outputSource: Compare/used
  Figures:
    outputSource: Compare/figures
  Report:
    outputSource: Compare/report
steps:
  Compare:
    doc: Tests each factor, and ranks its sites.
    tool_id: epicast_epitome_compare
    in:
      samples: First group
      groups_0|samples: Second group
      panel|installed: Reference panel
      panel|dataset: Panel from my history
      target: Targets
      other_targets: Targets that are not in the list
    state:
      samples:
        __class__: ConnectedValue
      groups:
      - samples:
          __class__: ConnectedValue
      panel:
        source: either
        installed:
          __class__: ConnectedValue
        dataset:
          __class__: ConnectedValue
      target:
        __class__: ConnectedValue
      other_targets:
        __class__: ConnectedValue
      model:
        source: pretrained
      regions: null
      advanced:
        chrom: null
        top: 200
        normalise: true
        fasta:
          source: none
        motifs: null
        exclude_cell: null
        liftover: null
    position:
      left: 320
      top: 0
    tool_version: 1.1.0+galaxy0
