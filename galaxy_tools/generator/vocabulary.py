"""What forms call each option, and which datatypes it takes. Help and defaults come from the command line."""

PEAKS = "bed,encodepeak,interval,bigbed"
SIGNAL = "bigwig,bedgraph"
TABLE = "tabular,tsv,csv"
PREDICTIONS = "tabular,tsv,h5,parquet"
CELL_TO_TEST_ON = "The panel cell to hide and then predict. The tool 'epicast info' lists a panel's cells."

LABELS = {
    "add_to": "Add to an existing panel",
    "alt": "Predictions for the alternative alleles",
    "assay": "Assays to compare",
    "assembly": "Genome build",
    "assembly_check": "Check that the tracks are on the panel's genome build",
    "barcodes": "Cell barcodes",
    "blacklist": "Blacklist",
    "chrom": "Chromosomes",
    "clusters": "Cluster of each cell",
    "column": "Name of the cluster column",
    "exclude_cell": "Cells to leave out",
    "explained_bins": "Bins to explain",
    "fasta": "Genome sequence",
    "feature_mark": "Marks to predict from",
    "features": "Peaks of the matrix",
    "genome": "Chromosome lengths",
    "keep_bases": "Keep the value of each base",
    "known": "Known peaks",
    "labels": "Column labels of the sequence model",
    "liftover": "Liftover chain",
    "list_only": "Only list the experiments",
    "max_replicates": "Most replicates",
    "min_cells": "Fewest cells per target",
    "normalise": "Even out the number of peaks",
    "panel": "Reference panel",
    "peaks": "ATAC-seq or DNase-seq peaks of your cells",
    "retrain": "Always train on the panel",
    "scores_labels": "Column labels of the Epitome scores",
    "seed": "Random seed",
    "signal": "Fetch signal tracks",
    "similarity": "Further similarity assays",
    "target": "Targets",
    "test_cell": "Cells to explain",
    "top": "Regions to list",
    "track": "Further assay",
    "training_bins": "Bins to train on",
    "weights": "Ensemble weights",
    "width": "Widths",
}
FORMATS = {
    **dict.fromkeys(("peaks", "regions", "blacklist", "track", "known", "genes", "promoters", "enhancers"), PEAKS),
    **dict.fromkeys(("observed", "predicted"), SIGNAL),
    **dict.fromkeys(("sequence", "scores", "alt"), PREDICTIONS),
    **dict.fromkeys(("labels", "scores_labels", "barcodes"), "txt"),
    "clusters": TABLE,
    "fasta": "fasta,fasta.gz",
    "features": "bed,tabular",
    "genome": "len,tabular",
    "liftover": "chain",
    "matrix": "h5ad,h5,mtx",
}
CHOICES = {
    "default": "epicast's own (recommended)",
    "paper": "As published",
    "encode": "ENCODE",
    "chip-atlas": "ChIP-Atlas",
}


def label(name: str) -> str:
    return LABELS.get(name, name.replace("_", " ").capitalize())
