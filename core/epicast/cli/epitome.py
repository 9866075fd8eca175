"""`epicast epitome ...`"""

from pathlib import Path
from typing import Any

import click

from epicast.cli import options as common
from epicast.cli.options import INPUT_FILE, AssayFile, StrictGroup, one_file_per_assay, option, show, together

targets_option = option("--target", "targets", multiple=True, metavar="TARGET", help="A factor or mark. Default: all.")
required_targets_option = option(
    "--target", "targets", multiple=True, required=True, metavar="TARGET", help="A factor or mark."
)
tracks_option = option(
    "--track",
    "tracks",
    multiple=True,
    type=AssayFile(),
    callback=one_file_per_assay,
    help="The cell's own peaks of H3K27ac, H3K4me3, H3K4me1 or CTCF, or of a similarity assay of the model.",
)
similarity_option = option("--similarity", multiple=True, metavar="ASSAY", help="Compare cells by this assay too.")
regions_option = option("--regions", type=INPUT_FILE, help="Score only these regions (BED), into a table.")
liftover_option = option(
    "--liftover",
    type=INPUT_FILE,
    metavar="CHAIN",
    help="A UCSC chain from the peaks' assembly to the panel's. Regions and results are on the panel's.",
)
precision_option = option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Call peaks at this validation precision. Default: at the best F1.",
)
fasta_option = option(
    "--fasta",
    type=INPUT_FILE,
    metavar="GENOME",
    help="The sequence of the panel's assembly (FASTA, gzipped or not, or 2bit). With it, any factor that has a motif "
    "can be a target.",
)
motifs_option = option(
    "--motifs", type=INPUT_FILE, help="Your own motifs, in JASPAR or MEME format. Each is a target by its name."
)
prediction_options = together(
    common.panel_option,
    common.model_option,
    targets_option,
    common.chrom_option,
    regions_option,
    precision_option,
    common.exclude_option,
)


@click.group(cls=StrictGroup)
def epitome() -> None:
    """Predict ChIP-seq peaks from accessibility peaks."""


@epitome.command()
@click.argument("sheet", type=INPUT_FILE)
@option("--genome", type=INPUT_FILE, metavar="CHROM_SIZES", help="Chromosome names and lengths.")
@option("--blacklist", type=INPUT_FILE, help="Regions to leave out of training, scores and predictions.")
@option("--add-to", "base", metavar="PANEL", help="Keep this panel's cells too. It is not changed.")
@liftover_option
@common.output_file_option
@common.threads_option
def panel(sheet: Path, base: str | None, **arguments: Any) -> None:
    """Gather reference cells' peaks in a panel.

    SHEET has the columns cell, assay and file (BED, narrowPeak, broadPeak or bigBed), and optionally missing_chroms.
    Rows of one cell and assay are replicates. SHEET may also be the data.h5 of the Epitome authors.
    """
    from epicast import epitome
    from epicast.io.text import binary_format

    if binary_format(sheet) != "HDF5":
        built = epitome.build_panel(sheet, base=epitome.open_panel(base) if base else None, **arguments)
    elif base or arguments["blacklist"] or arguments["liftover"]:
        raise click.UsageError("--add-to, --blacklist and --liftover need a sample sheet, not a data.h5.")
    else:
        built = epitome.import_panel(sheet, arguments["output"], arguments["genome"])
    click.echo(f"Wrote {arguments['output']}: {len(built.cells)} cells, {len(built.targets)} targets.", err=True)


@epitome.command()
@common.panel_option
@targets_option
@common.exclude_option
@similarity_option
@common.method_option
@common.seed_option
@common.output_file_option
@common.threads_option
def train(output: Path, **arguments: Any) -> None:
    """Train a model on a panel. chr7 sets its thresholds, and chr8 and chr9 are kept for testing."""
    from epicast import epitome

    model = epitome.train(output=output, **arguments)
    click.echo(f"Wrote {output}: a model for {', '.join(model.targets)}.", err=True)


@epitome.command()
@click.argument("peaks", type=INPUT_FILE)
@prediction_options
@fasta_option
@motifs_option
@tracks_option
@liftover_option
@common.result_options
def predict(**arguments: Any) -> None:
    """Predict where factors and marks lie in a cell, from its ATAC-seq or DNase-seq PEAKS.

    Writes T.bigWig (the probability of a peak per 200 bp), T.bed and T.narrowPeak (called peaks) for each target T,
    summary.tsv (how far to trust each), and with --regions also scores.tsv. Without --target, factors that the cell
    seems to lack, and targets that are predicted no better than by the references' average, are left out. PEAKS may
    also be a BAM, fragments, bigWig or bedGraph file: its peaks are then called, and kept as called_peaks.narrowPeak.

    \b
    Example:
      epicast epitome predict my_atac.bed --panel encode-hg38 --target CTCF -o out
    """
    from epicast import epitome

    summary = epitome.predict(**arguments).summary
    click.echo(f"Wrote {arguments['output']}: {summary['peaks'].sum():,} peaks of {len(summary)} target(s).", err=True)


@epitome.command()
@common.panel_option
@required_targets_option
@option("--cell", required=True, metavar="CELL", help="The panel cell to hide and then predict.")
@option("--chrom", "chroms", multiple=True, metavar="CHROM", help="Score here. Default: chr8 and chr9.")
@similarity_option
@common.method_option
@common.seed_option
@common.result_options
def evaluate(**arguments: Any) -> None:
    """Train without one cell and score its prediction, beside two baselines. Writes metrics.tsv.

    auprc is over all bins, and paper_auprc over the paper's candidate bins.
    """
    from epicast import epitome

    metrics = epitome.evaluate(**arguments)
    show(metrics[["method", "target", "cell", "auprc", "paper_auprc", "positives", "chromosomes"]])
