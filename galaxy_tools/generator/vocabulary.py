"""What forms call each option, and which datatypes it takes. Help and defaults come from the command line."""

PEAKS = "bed,encodepeak,interval,bigbed"
# Fragments and bedGraphs are of the datatypes of peaks.
ACCESSIBILITY = f"{PEAKS},bam,sam,bigwig,wig"
# Auto-detect takes a bedGraph for BED. The macro `only_signal` keeps peaks out.
SIGNAL = "bigwig,bedgraph,wig,bed,interval"
TABLE = "tabular,tsv,csv"
REGIONS = f"{PEAKS},gff,gff3,gtf,vcf,{TABLE},txt"
PREDICTIONS = "tabular,tsv,h5,parquet"
CELL_TO_TEST_ON = "The panel cell to hide and then predict. The tool 'epicast info' lists a panel's cells."

LABELS = {
    "add_to": "Add to an existing panel",
    "alt": "Predictions for the alternative alleles",
    "assay": "Assays to compare",
    "assembly": "Genome build",
    "assembly_check": "Check the tracks",
    "barcodes": "Cell barcodes",
    "blacklist": "Blacklist",
    "chrom": "Chromosomes",
    "chromhmm": "Also write files for ChromHMM",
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
    "markers_only": "Only find the marker factors",
    "max_replicates": "Most replicates",
    "min_cells": "Fewest cells per target",
    "motifs": "Your own motifs",
    "normalise": "Even out the number of peaks",
    "panel": "Reference panel",
    "peaks": "ATAC-seq or DNase-seq of your cells",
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
    "vcf": "Variants",
    "weights": "Ensemble weights",
    "width": "Widths",
}
FORMATS = {
    **dict.fromkeys(("peaks", "samples"), ACCESSIBILITY),
    **dict.fromkeys(("track", "known"), PEAKS),
    **dict.fromkeys(("regions", "blacklist", "genes", "promoters", "enhancers"), REGIONS),
    **dict.fromkeys(("observed", "predicted"), SIGNAL),
    **dict.fromkeys(("sequence", "scores", "alt"), PREDICTIONS),
    **dict.fromkeys(("labels", "scores_labels", "barcodes"), "txt"),
    **dict.fromkeys(("clusters", "table"), TABLE),
    "fasta": "fasta,fasta.gz,twobit",
    "features": "bed,tabular",
    "genome": "len,tabular",
    "liftover": "chain",
    "matrix": "h5ad,h5,mtx,bed,interval",
    "motifs": "txt",
    "vcf": "vcf,vcf_bgzip",
}
# Galaxy preselects the newest dataset, which is often a result of epicast.
MEASURED = ("peaks", "samples", "matrix", "track", "observed")
CHOICES = {
    "default": "epicast's own (recommended)",
    "paper": "As published",
    "encode": "ENCODE",
    "chip-atlas": "ChIP-Atlas",
}


def label(name: str) -> str:
    return LABELS.get(name, name.replace("_", " ").capitalize())
