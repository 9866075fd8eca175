# 'python -m galaxy_tools generate' completes each step's state, version and place, and keeps all else.
class: GalaxyWorkflow
label: Predict ChIP-seq peaks from accessibility peaks
doc: From the ATAC-seq or DNase-seq peaks of one or more samples to each one's probability tracks, peaks and report.
license: MIT
creator:
- class: Organization
  name: The epicast developers
tags:
- epicast
- epitome
inputs:
  Samples:
    type: collection
    collection_type: list
    format:
    - bed
    - encodepeak
    - interval
    - bigbed
    - bam
    - bigwig
    doc: A list of ATAC-seq or DNase-seq peaks, BAM files or signal tracks, each named by its sample. A list of one will do.
    position:
      left: 0
      top: 0
  Reference panel:
    type: string
    restrictOnConnections: true
    doc: A panel of your data's genome build.
    position:
      left: 0
      top: 110
  Panel from my history:
    type: data
    format:
    - h5
    optional: true
    doc: From the tool 'Epitome panel'. It replaces the choice above.
    position:
      left: 0
      top: 220
  Targets:
    type:
    - string
    restrictOnConnections: true
    optional: true
    doc: Choose none to get all. Type to search. The grades are those of the ENCODE panel.
    position:
      left: 0
      top: 330
  Targets that are not in the list:
    type: string
    optional: true
    doc: Separate with commas.
    position:
      left: 0
      top: 440
outputs:
  Probability tracks:
    outputSource: Predict/tracks
  Called peaks:
    outputSource: Predict/called
  Summary:
    outputSource: Predict/summary
  Figures:
    outputSource: Predict/figures
  Report:
    outputSource: Predict/report
steps:
  Predict:
    doc: Predicts the whole genome, once for each sample.
    tool_id: epicast_epitome_predict
    tool_version: 1.1.0+galaxy0
    in:
      peaks: Samples
      panel|installed: Reference panel
      panel|dataset: Panel from my history
      target: Targets
      other_targets: Targets that are not in the list
    state:
      peaks:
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
      fasta:
        source: none
      model:
        source: pretrained
      regions: null
      advanced:
        chrom: null
        precision: null
        exclude_cell: null
        motifs: null
        track: []
        liftover: null
    position:
      left: 320
      top: 0
