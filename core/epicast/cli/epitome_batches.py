"""`epicast epitome complete` and `clusters`."""

from pathlib import Path
from typing import Any

import click

from epicast.cli import options as common
from epicast.cli.epitome import fasta_option, liftover_option, motifs_option, prediction_options
from epicast.cli.options import INPUT_FILE, StrictCommand, option


@click.command(cls=StrictCommand)
@click.argument("samples", metavar="SHEET", type=INPUT_FILE)
@prediction_options
@fasta_option
@motifs_option
@liftover_option
@common.batch_options
def complete(**arguments: Any) -> None:
    """Predict many targets in many samples. Run it again to go on after a kill.

    SHEET has the columns cell and file: a name for each sample, and its accessibility as peaks, a BAM, fragments, a
    bigWig or a bedGraph.
    """
    from epicast import epitome

    result = epitome.predict_samples(**arguments)
    click.echo(f"Wrote {arguments['output']}: {len(result.samples)} samples, {len(result.targets)} targets.", err=True)


@click.command(cls=StrictCommand)
@click.argument("matrix", type=click.Path(exists=True, path_type=Path))
@option("--clusters", type=INPUT_FILE, help="A table of barcodes and labels. Default: AnnData's obs.")
@option("--column", default="cluster", show_default=True, help="The column that holds the labels.")
@option("--features", type=INPUT_FILE, help="With a matrix.mtx: its peaks.bed or features.tsv.")
@option("--barcodes", type=INPUT_FILE, help="With a matrix.mtx: its barcodes.tsv.")
@option("--peaks-per-cluster", type=click.IntRange(1), help="Peaks taken from each cluster. Default: from the matrix.")
@option("--markers-only", is_flag=True, help="Find the marker factors and predict no tracks, which is much quicker.")
@prediction_options
@fasta_option
@motifs_option
@liftover_option
@common.report_option
@common.batch_options
def clusters(**arguments: Any) -> None:
    """Find marker factors and predict for each cluster of a single-cell ATAC-seq MATRIX.

    MATRIX holds peaks by cells: an .h5ad file, or 10x's .h5, folder or matrix.mtx. It may also be a fragments file.
    Writes markers.tsv and markers.h5ad (each cluster against the others), activity.tsv (factors by clusters), a folder
    of tracks and peaks per cluster, and with --regions a region-by-cluster table T.tsv for each target T.

    \b
    Example:
      epicast epitome clusters cells.h5ad --column leiden --panel encode-hg38 --target CTCF -o out
    """
    from epicast import epitome

    result = epitome.predict_clusters(**arguments)
    counts = f"{len(result.samples)} clusters" + (f", {len(result.targets)} targets" if result.targets else "")
    click.echo(f"Wrote {arguments['output']}: {counts}.", err=True)


BATCHES = (complete, clusters)
