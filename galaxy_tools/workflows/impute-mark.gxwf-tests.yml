- doc: A simulated cell. The bound on the imputed track's Pearson correlation rests on the pretrained weights.
  job:
    Other marks:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: query.H3K4me3, path: ../../test-data/signal/query.H3K4me3.bigWig, filetype: bigwig}
    Measured track: {class: File, path: ../../test-data/signal/query.H3K4me1.bigWig, filetype: bigwig}
    Reference panel: history
    Panel from my history: {class: File, path: ../../test-data/galaxy/simulated-signal.h5, filetype: h5}
    Mark: H3K4me1
  outputs:
    Metrics:
      asserts:
        - {that: has_text_matching, expression: 'imputed\t[0-9.]+\t0\.[4-9]'}
        - {that: has_text_matching, expression: 'average\t2\.962\d*\t0\.56[45]'}
