- doc: A simulated cell with about 500 true CTCF peaks. The bounds rest on the pretrained weights.
  job:
    Samples:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: query, path: ../../test-data/peaks/query.DNase.narrowPeak.gz, filetype: bed, decompress: true}
    Reference panel: simulated-peaks
    Targets that are not in the list: CTCF
  outputs:
    Called peaks:
      element_tests:
        query:
          elements:
            CTCF:
              asserts:
                - {that: has_n_lines, min: 250, max: 900}
                - {that: has_text_matching, expression: 'chr9\t836[0-9]00\t837[0-9]00\tCTCF'}
    Report:
      element_tests:
        query:
          asserts: [{that: has_text, text: simulated-peaks}, {that: not_has_text, text: .dat}]
