"""`epicast epitome ...`"""

from pathlib import Path
from typing import Any

import click

from epicast.cli.options import (
    INPUT_FILE,
    AssayFile,
    StrictGroup,
    chrom_option,
    method_option,
    model_option,
    one_file_per_assay,
    output_file_option,
    output_folder_option,
    panel_option,
    report_option,
    scheduler_option,
    seed_option,
    threads_option,
)

targets_option = click.option(
    "--target", "targets", multiple=True, metavar="TARGET", help="A factor or mark. May be repeated. Default: all."
)
required_targets_option = click.option(
    "--target", "targets", multiple=True, required=True, metavar="TARGET", help="A factor or mark. May be repeated."
)
tracks_option = click.option(
    "--track",
    "tracks",
    multiple=True,
    type=AssayFile(),
    callback=one_file_per_assay,
    help="The cell's peaks for a similarity assay of the model. May be repeated.",
)
exclude_option = click.option(
    "--exclude-cell", "exclude_cells", multiple=True, metavar="CELL", help="Hide this panel cell. May be repeated."
)
similarity_option = click.option(
    "--similarity", multiple=True, metavar="ASSAY", help="Compare cells by this assay too. May be repeated."
)
regions_option = click.option("--regions", type=INPUT_FILE, help="Score only these regions (BED), into a table.")
liftover_option = click.option(
    "--liftover",
    type=INPUT_FILE,
    metavar="CHAIN",
    help="A UCSC chain from the peaks' assembly to the panel's. Regions and results are on the panel's.",
)
precision_option = click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Call peaks at this validation precision. Default: at the best F1.",
)


@click.group(cls=StrictGroup)
def epitome() -> None:
    """Predict ChIP-seq peaks from accessibility peaks."""


@epitome.command()
@click.argument("sheet", type=INPUT_FILE)
@click.option("--genome", type=INPUT_FILE, metavar="CHROM_SIZES", help="Chromosome names and lengths.")
@click.option("--blacklist", type=INPUT_FILE, help="Regions to leave out of training, scores and predictions.")
@click.option("--add-to", "base", metavar="PANEL", help="Keep this panel's cells too. It is not changed.")
@liftover_option
@output_file_option
@threads_option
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
@panel_option
@targets_option
@exclude_option
@similarity_option
@method_option
@seed_option
@output_file_option
@threads_option
def train(output: Path, **arguments: Any) -> None:
    """Train a model on a panel. chr7 sets its thresholds, and chr8 and chr9 are kept for testing."""
    from epicast import epitome

    model = epitome.train(output=output, **arguments)
    click.echo(f"Wrote {output}: a model for {', '.join(model.targets)}.", err=True)


@epitome.command()
@click.argument("peaks", type=INPUT_FILE)
@panel_option
@model_option
@targets_option
@chrom_option
@regions_option
@precision_option
@tracks_option
@exclude_option
@liftover_option
@report_option
@output_folder_option
@threads_option
def predict(**arguments: Any) -> None:
    """Predict where factors and marks lie in a cell, from its ATAC-seq or DNase-seq PEAKS.

    Writes T.bigWig (the probability of a peak per 200 bp) and T.bed (called peaks) for each target T, and with
    --regions also scores.tsv.

    \b
    Example:
      epicast epitome predict my_atac.bed --panel encode-hg38 --target CTCF -o out
    """
    from epicast import epitome

    summary = epitome.predict(**arguments).summary
    click.echo(f"Wrote {arguments['output']}: {summary['peaks'].sum():,} peaks of {len(summary)} target(s).", err=True)


@epitome.command()
@panel_option
@required_targets_option
@click.option("--cell", required=True, metavar="CELL", help="The panel cell to hide and then predict.")
@click.option(
    "--chrom", "chroms", multiple=True, metavar="CHROM", help="Score here. May be repeated. Default: chr8 and chr9."
)
@similarity_option
@method_option
@seed_option
@report_option
@output_folder_option
@threads_option
def evaluate(**arguments: Any) -> None:
    """Train without one cell and score its prediction, beside two baselines. Writes metrics.tsv."""
    from epicast import epitome

    click.echo(epitome.evaluate(**arguments).to_string(index=False, float_format="{:.3f}".format))


@epitome.command()
@click.argument("samples", metavar="SHEET", type=INPUT_FILE)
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
def complete(**arguments: Any) -> None:
    """Predict many targets in many samples. Run it again to go on after a kill.

    SHEET has the columns cell and file: a name and accessibility peaks for each sample.
    """
    from epicast import epitome

    result = epitome.predict_samples(**arguments)
    click.echo(f"Wrote {arguments['output']}: {len(result.samples)} samples, {len(result.targets)} targets.", err=True)
