"""`epicast chain`"""

from typing import Any

import click

from epicast.cli import options as common
from epicast.cli.options import INPUT_FILE, AssayFile, StrictCommand, one_file_per_assay, option, show


@click.command(cls=StrictCommand)
@click.argument("sequence", type=INPUT_FILE)
@click.argument("scores", type=INPUT_FILE)
@option(
    "--labels",
    type=INPUT_FILE,
    help="The sequence model's column labels, one a line, such as DeepSEA's predictor_names.txt.",
)
@option(
    "--target",
    "targets",
    multiple=True,
    metavar="TARGET",
    help="A factor or mark. Default: all that both models predict.",
)
@option(
    "--known",
    multiple=True,
    type=AssayFile(),
    callback=one_file_per_assay,
    help="A target's known peaks in this cell, to fit the combination on.",
)
@option(
    "--alt",
    type=INPUT_FILE,
    help="The sequence model's predictions for the alternative alleles, to rank variants.",
)
@option(
    "--cell",
    "cells",
    multiple=True,
    metavar="CELL",
    help="Use only the sequence model's columns for this cell. Default: the mean over all its cells.",
)
@option(
    "--exclude-cell",
    "exclude_cells",
    multiple=True,
    metavar="CELL",
    help="Leave out the sequence model's columns for this cell.",
)
@option(
    "--scores-labels",
    type=INPUT_FILE,
    help="Column labels of SCORES, if 'kipoi predict' wrote it.",
    form="Column labels of the scores, if Kipoi wrote them.",
)
@common.output_folder_option
def chain(**arguments: Any) -> None:
    """Combine a sequence model, such as DeepSEA, with Epitome's prediction for your cell.

    SEQUENCE is the sequence model's output from 'kipoi predict -m' (tsv, h5 or parquet), or kipoi-veff2's table of
    variants. SCORES is the scores.tsv of 'epicast epitome predict --regions' for the same places, or an Epitome
    entry's output from Kipoi.

    Writes chain.tsv (the sequence, cell and combined score of each region and target, ranked) and columns.tsv (the
    columns that were used), with --known also gain.tsv, and for variants also variants.tsv.

    \b
    Example:
      epicast chain deepsea.tsv out/scores.tsv --labels predictor_names.txt -o chained
    """
    from epicast.chain import chain

    result = chain(**arguments)
    if result.gain is not None:
        show(result.gain)
    click.echo(f"Wrote {arguments['output']}: {result.table['target'].nunique()} target(s).", err=True)
