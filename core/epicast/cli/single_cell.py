"""`epicast epitome clusters`"""

from pathlib import Path
from typing import Any

import click

from epicast.cli.epitome import exclude_option, liftover_option, precision_option, regions_option, targets_option
from epicast.cli.options import (
    INPUT_FILE,
    StrictCommand,
    chrom_option,
    model_option,
    output_folder_option,
    panel_option,
    scheduler_option,
    threads_option,
)


@click.command(cls=StrictCommand)
@click.argument("matrix", type=click.Path(exists=True, path_type=Path))
@click.option("--clusters", type=INPUT_FILE, help="A table of barcodes and labels. Default: AnnData's obs.")
@click.option("--column", default="cluster", show_default=True, help="The column that holds the labels.")
@click.option("--features", type=INPUT_FILE, help="With a matrix.mtx: its peaks.bed or features.tsv.")
@click.option("--barcodes", type=INPUT_FILE, help="With a matrix.mtx: its barcodes.tsv.")
@click.option(
    "--peaks-per-cluster", type=click.IntRange(1), help="Peaks taken from each cluster. Default: from the matrix."
)
@panel_option
@model_option
@targets_option
@chrom_option
@regions_option
@precision_option
@exclude_option
@liftover_option
@scheduler_option
@output_folder_option
@threads_option
def clusters(**arguments: Any) -> None:
    """Predict for each cluster of a single-cell ATAC-seq MATRIX.

    MATRIX holds peaks by cells: an .h5ad file, or 10x's .h5, folder or matrix.mtx. Writes a folder of tracks and
    peaks per cluster, and with --regions a region-by-cluster table T.tsv for each target T.

    \b
    Example:
      epicast epitome clusters cells.h5ad --column leiden --panel encode-hg38 --target CTCF -o out
    """
    from epicast.epitome.single_cell.clusters import predict_clusters

    result = predict_clusters(**arguments)
    click.echo(f"Wrote {arguments['output']}: {len(result.samples)} clusters, {len(result.targets)} targets.", err=True)
