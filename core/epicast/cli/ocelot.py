"""`epicast ocelot ...`"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from epicast.cli import options as common
from epicast.cli.options import INPUT_FILE, AssayFile, StrictGroup, one_file_per_assay, option, show

Command = Callable[..., None]

mark_option = option("--mark", required=True, metavar="MARK", help="The mark to impute, such as H3K4me1.")
marks_option = option(
    "--mark", "marks", multiple=True, metavar="MARK", help="Only this mark.", form="Only these marks. Default: all."
)
feature_marks_option = option(
    "--feature-mark",
    "feature_marks",
    multiple=True,
    metavar="MARK",
    help="A mark to predict from. Default: those that the cells share.",
)
fasta_option = option("--fasta", type=INPUT_FILE, help="The genome's DNA, as a further input of the paper's method.")
assembly_option = option(
    "--assembly-check/--no-assembly-check",
    "check_assembly",
    default=True,
    show_default=True,
    help="Refuse a track that seems to be of another assembly or mark, given twice, or cut to its peaks.",
)


def _bundled(argument: str, class_name: str, options: dict[str, dict[str, Any]]) -> Callable[[Command], Command]:
    """Options that reach the library as one object, or as None if none is given."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            from epicast import ocelot

            given = {name: value for name in options if (value := arguments.pop(name)) is not None}
            command(**arguments, **{argument: getattr(ocelot, class_name)(**given) if given else None})

        for name, details in reversed(options.items()):
            option(f"--{name.replace('_', '-')}", **details)(run)
        return run

    return decorate


paper_options = _bundled(
    "paper",
    "PaperSettings",
    {
        "weights": {
            "metavar": "TREES:NETWORK:AVERAGE",
            "help": "Paper's method: the ensemble's weights, or 'auto' to cross-validate the paper's six. "
            "A part of weight 0 is not trained. Default: 4:1:1.",
        },
        "network_width": {
            "type": click.IntRange(1, 512),
            "help": "Paper's method: filters in the network's first block. Default: 4. The paper's is 4 a track.",
        },
        "network_steps": {
            "type": click.IntRange(1),
            "help": "Paper's method: batches in each of the network's three epochs. Default: 200.",
        },
        "training_bins": {"type": click.IntRange(100), "help": "Paper's method: rows for the trees. Default: 50000."},
    },
)
annotation_options = _bundled(
    "annotations",
    "Annotations",
    {
        "genes": {"type": INPUT_FILE, "help": "Genes with their strand (BED), for mse_genes and mse_promoters."},
        "promoters": {"type": INPUT_FILE, "help": "Promoters (BED). Default: the 2 kb upstream of the genes."},
        "enhancers": {"type": INPUT_FILE, "help": "Enhancers (BED), for mse_enhancers."},
        "blacklist": {"type": INPUT_FILE, "help": "Regions to leave out of all metrics (BED)."},
    },
)


@click.group(cls=StrictGroup)
def ocelot() -> None:
    """Impute a histone mark's signal from a cell's other marks or its accessibility."""


@ocelot.command()
@click.argument("sheet", type=INPUT_FILE)
@option("--regions", type=INPUT_FILE, help="Keep only these regions (BED). Default: wherever a track has values.")
@option("--genome", type=INPUT_FILE, metavar="CHROM_SIZES", help="Chromosome lengths. Default: the bigWigs' own.")
@option("--add-to", metavar="PANEL", help="Keep this panel's cells too, and use its regions.")
@option("--keep-bases", is_flag=True, help="Also store each base's value, for the paper's network.")
@assembly_option
@common.output_file_option
@common.threads_option
def panel(**arguments: Any) -> None:
    """Gather reference cells' signal tracks in a panel.

    SHEET has the columns cell, assay and file (bigWig or bedGraph), and optionally missing_chroms. Rows of one cell
    and assay are replicates, which are averaged.
    """
    from epicast.ocelot import build_panel

    built = build_panel(**arguments)
    counts = f"{len(built.tracks)} tracks of {len(built.cells)} cells, {built.bins.bins:,} bins"
    click.echo(f"Wrote {arguments['output']}: {counts}.", err=True)


@ocelot.command()
@common.panel_option
@mark_option
@feature_marks_option
@common.exclude_option
@common.chrom_option
@common.method_option
@paper_options
@fasta_option
@option(
    "--validation-cells",
    type=click.IntRange(0),
    default=1,
    show_default=True,
    help="Cells to score for the model's card. Each costs one more training.",
)
@common.seed_option
@common.output_file_option
@common.threads_option
def train(**arguments: Any) -> None:
    """Train a model of one mark on a panel."""
    from epicast import ocelot

    model = ocelot.train(**arguments)
    if not model.validation.empty:
        show(model.validation)
    click.echo(f"Wrote {arguments['output']}: {model.mark} from {', '.join(model.feature_marks)}.", err=True)


@ocelot.command()
@common.panel_option
@common.model_option
@mark_option
@option("--cell", metavar="CELL", help="The query, if it is a cell of the panel.")
@option(
    "--track",
    "tracks",
    multiple=True,
    type=AssayFile(),
    metavar="MARK=FILE",
    callback=one_file_per_assay,
    help="Another mark of a new cell: bigWig or bedGraph, in any units.",
)
@option("--name", metavar="NAME", help="What to call the query in the results. Default: the cell, or 'query'.")
@option(
    "--regions",
    type=INPUT_FILE,
    help="Impute only these regions (BED), and score them into scores.tsv.",
    form="Impute only these regions (BED), and score them into a table.",
)
@common.chrom_option
@common.exclude_option
@fasta_option
@assembly_option
@common.result_options
def impute(**arguments: Any) -> None:
    """Impute one mark of one cell, per 25 bp. Writes NAME.MARK.bigWig, and its peaks as NAME.MARK.bed.

    \b
    Example:
      epicast ocelot impute --panel encode-signal-hg38 --mark H3K27ac --track ATAC=mine.bigWig \\
          --regions loci.bed -o out
    """
    from epicast import ocelot

    result = ocelot.impute(**arguments)
    peaks = "" if result.peaks is None else f", with {len(result.peaks):,} peaks"
    click.echo(f"Wrote {result.bigwig}: {result.bins:,} bins{peaks}.", err=True)


@ocelot.command()
@click.argument("observed", type=INPUT_FILE)
@click.argument("predicted", type=INPUT_FILE)
@option("--regions", type=INPUT_FILE, help="Score here (BED). Default: where both tracks have values.")
@common.chrom_option
@annotation_options
@option(
    "--panel",
    metavar="PANEL",
    help="Also score the average of this panel's cells. Needs --mark.",
    form="Also score the average of this panel's cells. Needs 'Mark'.",
)
@option(
    "--mark", metavar="MARK", help="The tracks' mark, for --panel.", form="The tracks' mark, for 'Reference panel'."
)
@option("--cell", metavar="CELL", help="The observed cell, to leave out of the average.")
@option("--name", default="imputed", show_default=True, metavar="NAME", help="The prediction's row name.")
@assembly_option
@common.result_options
def evaluate(**arguments: Any) -> None:
    """Score a PREDICTED track against the OBSERVED one on 12 metrics. Writes metrics.tsv."""
    from epicast import ocelot

    show(ocelot.evaluate(**arguments).set_index("method").T.reset_index(names="metric").rename_axis(columns=None))


@ocelot.command()
@common.panel_option
@mark_option
@option("--cell", required=True, metavar="CELL", help="The panel cell to hide and then impute.")
@feature_marks_option
@paper_options
@fasta_option
@annotation_options
@common.seed_option
@common.result_options
def ablate(**arguments: Any) -> None:
    """Score each part of the paper's ensemble, and its ablations, on one held-out track. Writes metrics.tsv."""
    from epicast import ocelot

    show(ocelot.ablate(**arguments)[["method", "pearson", "spearman", "mse"]])


@ocelot.command()
@common.panel_option
@marks_option
@option(
    "--test-cell",
    "test_cells",
    multiple=True,
    metavar="CELL",
    help="A cell to hide from training and explain. Default: five at random, in turn.",
)
@fasta_option
@option("--training-bins", type=click.IntRange(100), help="Rows to train each model on. Default: 8000.")
@option("--explained-bins", type=click.IntRange(10), help="Rows to explain. Default: 2000.")
@common.seed_option
@common.result_options
def explain(**arguments: Any) -> None:
    """Find which mark predicts which, and from what offset, by SHAP values. Writes ppi.tsv and more tables."""
    from epicast import ocelot

    show(ocelot.explain(**{name: value for name, value in arguments.items() if value is not None}).ppi)


@ocelot.command()
@common.panel_option
@option(
    "--cell", "cells", multiple=True, metavar="CELL", help="Only this cell.", form="Only these cells. Default: all."
)
@marks_option
@option("--regions", type=INPUT_FILE, help="Impute only these regions (BED).")
@common.chrom_option
@option("--retrain", is_flag=True, help="Train on the panel even where there is a pretrained model.")
@option("--chromhmm", is_flag=True, help="Also write all marks, measured and imputed, as ChromHMM's binarised files.")
@common.method_option
@paper_options
@common.seed_option
@common.scheduler_option
@common.result_options
def complete(**arguments: Any) -> None:
    """Impute every missing track of the panel's cell-by-mark matrix. Run it again to go on after a kill."""
    from epicast import ocelot

    counts = ocelot.complete(**arguments)["status"].value_counts()
    click.echo(f"Wrote {arguments['output']}: {', '.join(f'{n} {status}' for status, n in counts.items())}.", err=True)


class NamedFile(AssayFile):
    name = "NAME=FILE"


@ocelot.command()
@click.argument("tables", nargs=-1, type=INPUT_FILE)
@option(
    "--table",
    "named_tables",
    multiple=True,
    type=NamedFile(),
    help="A table with the name of its track, or of its method if it has a row per track.",
)
@common.seed_option
@common.report_option
@common.output_folder_option
def compare(tables: tuple[Path, ...], named_tables: tuple[tuple[str, Path], ...], **arguments: Any) -> None:
    """Rank methods over many tracks, and test each pair on each metric.

    TABLES are metrics.tsv files from 'evaluate', one per track, or tables with a row per track (column id or
    track), one per method. Writes ranking.tsv and tests.tsv.
    """
    from epicast.ocelot.analyses.comparison import compare

    ranking = compare([*tables, *named_tables], **arguments).ranking
    click.echo(ranking.loc[:, :"tracks"].to_string(index=False, float_format="{:.3g}".format))
