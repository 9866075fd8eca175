# 'python -m galaxy_tools generate' completes each step's state and version, and keeps all else.
class: GalaxyWorkflow
label: Predict ChIP-seq peaks from accessibility peaks
doc: From ATAC-seq or DNase-seq peaks to a probability track and called peaks of one target, with the pretrained model.
license: MIT
creator:
- class: Organization
  name: The epicast developers
tags:
- epicast
- epitome
inputs:
  Accessibility peaks:
    type: data
    format:
    - bed
    - encodepeak
    - interval
    - bigbed
    doc: ATAC-seq or DNase-seq peaks of your cells.
  Reference panel:
    type: string
    restrictOnConnections: true
    doc: A panel of your peaks' genome build.
  Target:
    type: string
    default: CTCF
    doc: A factor or mark of the panel.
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
    doc: Predicts the whole genome.
    tool_id: epicast_epitome_predict
    tool_version: 1.0.0+galaxy0
    in:
      peaks: Accessibility peaks
      panel|installed: Reference panel
      other_targets: Target
    state:
      peaks:
        __class__: ConnectedValue
      panel:
        source: server
        installed:
          __class__: ConnectedValue
      target: null
      other_targets:
        __class__: ConnectedValue
      model:
        source: pretrained
      regions: null
      advanced:
        chrom: null
        precision: null
        exclude_cell: null
        track: []
        liftover: null
