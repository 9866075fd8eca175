- doc: Two simulated groups of two replicates. The treated cells lose CTCF sites.
  job:
    First group:
      class: Collection
      collection_type: list
      name: control
      elements:
        - {class: File, identifier: control1, path: ../../test-data/peaks/control1.ATAC.narrowPeak.gz, filetype: bed, decompress: true}
        - {class: File, identifier: control2, path: ../../test-data/peaks/control2.ATAC.narrowPeak.gz, filetype: bed, decompress: true}
    Second group:
      class: Collection
      collection_type: list
      name: treated
      elements:
        - {class: File, identifier: treated1, path: ../../test-data/peaks/treated1.ATAC.narrowPeak.gz, filetype: bed, decompress: true}
        - {class: File, identifier: treated2, path: ../../test-data/peaks/treated2.ATAC.narrowPeak.gz, filetype: bed, decompress: true}
    Reference panel: simulated-peaks
  outputs:
    Factors:
      asserts: [{that: has_text_matching, expression: 'evidence\nCTCF\t[^\n]*\tcontrol\t-'}]
