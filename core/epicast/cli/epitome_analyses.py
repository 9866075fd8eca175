"""`epicast epitome reach`, `references`, `width`, `shapley`, `compare` and `explain`."""

from typing import Any

import click

from epicast.cli import options as common
from epicast.cli.epitome import (
    fasta_option,
    liftover_option,
    motifs_option,
    required_targets_option,
    targets_option,
    tracks_option,
)
from epicast.cli.options import INPUT_FILE, StrictCommand, option, show, together

held_out_option = option(
    "--cell",
    "cells",
    multiple=True,
    metavar="CELL",
    help="A panel cell to hide and then predict. Default: up to four.",
)
_TARGETS_SHOWN = 20
fold_options = together(held_out_option, common.method_option, common.seed_option, common.result_options)


@click.command(cls=StrictCommand)
@common.panel_option
@targets_option
@common.chrom_option
@common.result_options
def reach(**arguments: Any) -> None:
    """Count the share of a new cell's peaks that no reference has.

    Writes reach.tsv (that share against the number of references) and summary.tsv.
    """
    from epicast import epitome

    show(epitome.panel_reach(**arguments).summary)


@click.command(cls=StrictCommand)
@common.panel_option
@required_targets_option
@fold_options
def references(**arguments: Any) -> None:
    """Find how many of the nearest reference cells predict best.

    Trains a model for each held-out cell, and scores it on chr7. Writes accuracy.tsv and best.tsv.
    """
    from epicast import epitome

    show(epitome.compare_references(**arguments).best)


@click.command(cls=StrictCommand)
@common.panel_option
@required_targets_option
@option(
    "--width",
    "widths",
    multiple=True,
    type=click.IntRange(0),
    metavar="BP",
    help="A width to try, in bp; 0 is no CASV. Default: 0, 200, 1000, 3800 and 11800.",
)
@fold_options
def width(**arguments: Any) -> None:
    """Find the best width over which to compare cells (the CASV).

    Trains a model for each width and held-out cell, and scores it on chr7. Writes accuracy.tsv and best.tsv.
    """
    from epicast import epitome

    show(epitome.compare_widths(**arguments).best)


@click.command(cls=StrictCommand)
@common.panel_option
@required_targets_option
@option(
    "--assay",
    "assays",
    multiple=True,
    required=True,
    metavar="ASSAY",
    help="An assay that you could measure besides accessibility. Up to 7; each doubles the time.",
)
@fold_options
def shapley(**arguments: Any) -> None:
    """Find which assay to measure next, by Shapley values.

    Trains a model for each subset of the assays and each held-out cell, and scores it on chr7. Writes ranking.tsv,
    shapley.tsv and accuracy.tsv.
    """
    from epicast import epitome

    show(epitome.assay_shapley(**arguments).ranking)


@click.command(cls=StrictCommand)
@click.argument("samples", metavar="SHEET", type=INPUT_FILE)
@common.panel_option
@common.model_option
@targets_option
@common.chrom_option
@option("--regions", type=INPUT_FILE, help="Regions to compare (BED). Default: the union of the samples' peaks.")
@option(
    "--top", type=click.IntRange(1), default=200, show_default=True, help="Most changed regions to list per target."
)
@option(
    "--normalise/--no-normalise",
    default=True,
    show_default=True,
    help="Keep a sample with more called peaks from looking more bound everywhere.",
)
@fasta_option
@motifs_option
@common.exclude_option
@liftover_option
@common.result_options
def compare(**arguments: Any) -> None:
    """Find which factors differ between samples, and where.

    SHEET has the columns cell and file: a name for each sample, and its accessibility as peaks, a BAM, fragments, a
    bigWig or a bedGraph. Samples with one value in a column group are replicates. Writes targets.tsv (each factor's
    effect and q-value), activity.tsv (factors by samples), regions.tsv (the sites that change most), scores/T.tsv
    (regions by samples) and samples.tsv.

    \b
    Example:
      epicast epitome compare samples.csv --panel encode-hg38 -o differences
    """
    from epicast import epitome

    targets = epitome.compare_samples(**arguments).targets
    clearest = targets[["target", "higher_in", "lower_in", "effect", "q_value", "gained", "lost"]].head(_TARGETS_SHOWN)
    show(clearest.assign(q_value=clearest["q_value"].map("{:.2g}".format, na_action="ignore")))
    click.echo(f"Wrote {arguments['output']}: all {len(targets)} target(s) are in targets.tsv.", err=True)


@click.command(cls=StrictCommand)
@click.argument("peaks", type=INPUT_FILE)
@common.panel_option
@common.model_option
@required_targets_option
@option("--regions", required=True, type=INPUT_FILE, help="Regions to explain (BED).")
@tracks_option
@common.exclude_option
@liftover_option
@common.result_options
def explain(**arguments: Any) -> None:
    """Show why regions got their scores in a cell with these PEAKS.

    Writes regions.tsv (each score) and evidence.tsv (each reference's peaks, similarity and effect there).
    """
    from epicast import epitome

    regions = epitome.explain(**arguments).regions
    click.echo(f"Wrote {arguments['output']}: the evidence at {regions['region'].max():,} region(s).", err=True)


ANALYSES = (reach, references, width, shapley, compare, explain)
