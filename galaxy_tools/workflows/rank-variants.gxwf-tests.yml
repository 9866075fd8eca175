- doc: Simulated variants, of which some break a planted motif in the sample's open chromatin.
  job:
    Variants: {class: File, path: ../../test-data/dna/variants.vcf, filetype: vcf}
    Samples:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: query, path: ../../test-data/peaks/query.DNase.narrowPeak.gz, filetype: bed, decompress: true}
    Reference panel: simulated-peaks
    Genome: history
    Genome from my history: {class: File, path: ../../test-data/dna/genome.fa.gz, filetype: fasta.gz}
    Targets that are not in the list: CTCF
  outputs:
    Ranked variants:
      element_tests:
        query:
          asserts: [{that: has_text_matching, expression: 'priority\n[^\n]*breaks_CTCF'}]
