# 'python -m galaxy_tools generate' completes each step's state, version and place, and keeps all else.
class: GalaxyWorkflow
label: Rank variants by their effect on factor binding
doc: From a VCF and the ATAC-seq or DNase-seq of one or more samples to a ranking of the variants in each sample.
license: MIT
creator:
- class: Organization
  name: The epicast developers
tags:
- epicast
- epitome
inputs:
  Variants:
    type: data
    format:
    - vcf
    - vcf_bgzip
    doc: On the panel's genome build.
    position:
      left: 0
      top: 0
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
  Genome:
    type: string
    restrictOnConnections: true
    doc: That of the panel's genome build.
    position:
      left: 0
      top: 440
  Genome from my history:
    type: data
    format:
    - fasta
    - fasta.gz
    - twobit
    optional: true
    doc: It replaces the choice above.
    position:
      left: 0
      top: 550
  Targets:
    type:
    - string
    restrictOnConnections: true
    optional: true
    doc: Factors with a known motif. Choose none to get each variant's three most affected.
    position:
      left: 0
      top: 660
  Targets that are not in the list:
    type: string
    optional: true
    doc: Separate with commas.
    position:
      left: 0
      top: 770
outputs:
  Ranked variants:
    outputSource: Rank/variants
  Factors:
    outputSource: Rank/factors
  Figures:
    outputSource: Rank/figures
  Report:
    outputSource: Rank/report
steps:
  Rank:
    doc: Ranks the variants, once for each sample.
    tool_id: epicast_epitome_variants
    in:
      vcf: Variants
      peaks: Samples
      panel|installed: Reference panel
      panel|dataset: Panel from my history
      target: Targets
      other_targets: Targets that are not in the list
      fasta|installed: Genome
      fasta|dataset: Genome from my history
    state:
      vcf:
        __class__: ConnectedValue
      peaks:
        __class__: ConnectedValue
      panel:
        source: either
        installed:
          __class__: ConnectedValue
        dataset:
          __class__: ConnectedValue
      fasta:
        source: either
        installed:
          __class__: ConnectedValue
        dataset:
          __class__: ConnectedValue
      target:
        __class__: ConnectedValue
      other_targets:
        __class__: ConnectedValue
      advanced:
        motifs: null
        model:
          source: pretrained
        exclude_cell: null
        track: []
        liftover: null
    position:
      left: 320
      top: 0
    tool_version: 1.1.0+galaxy0
