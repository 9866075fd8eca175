- doc: Four simulated cells, one of them with an awkward name.
  job:
    Reference peaks:
      class: Collection
      collection_type: list:list
      elements:
        - class: Collection
          type: list
          identifier: K562 (rep 1); it's "new"
          elements:
            - {class: File, identifier: DNase, path: ../../test-data/peaks/blood1.DNase.narrowPeak.gz, filetype: bed, decompress: true}
            - {class: File, identifier: MAX, path: ../../test-data/peaks/blood1.MAX.narrowPeak.gz, filetype: bed, decompress: true}
        - class: Collection
          type: list
          identifier: blood2
          elements:
            - {class: File, identifier: DNase, path: ../../test-data/peaks/blood2.DNase.narrowPeak.gz, filetype: bed, decompress: true}
            - {class: File, identifier: MAX, path: ../../test-data/peaks/blood2.MAX.narrowPeak.gz, filetype: bed, decompress: true}
        - class: Collection
          type: list
          identifier: liver1
          elements:
            - {class: File, identifier: DNase, path: ../../test-data/peaks/liver1.DNase.narrowPeak.gz, filetype: bed, decompress: true}
            - {class: File, identifier: MAX, path: ../../test-data/peaks/liver1.MAX.narrowPeak.gz, filetype: bed, decompress: true}
        - class: Collection
          type: list
          identifier: skin1
          elements:
            - {class: File, identifier: DNase, path: ../../test-data/peaks/skin1.DNase.narrowPeak.gz, filetype: bed, decompress: true}
            - {class: File, identifier: MAX, path: ../../test-data/peaks/skin1.MAX.narrowPeak.gz, filetype: bed, decompress: true}
    Chromosome lengths: {class: File, path: ../../test-data/peaks/genome.sizes, filetype: len}
    Target: MAX
    Cell to test on: K562 (rep 1); it's "new"
  outputs:
    Panel contents:
      asserts: [{that: has_text_matching, expression: 'new" +DNase +914 '}]
    Model card:
      asserts: [{that: has_line, line: 'targets: MAX'}]
    Metrics:
      asserts:
        - {that: has_n_lines, n: 4}
        - {that: has_text_matching, expression: 'default\tMAX\t"K562 \(rep 1\); it.*"\t0\.[6-9]'}
