"""`epicast epitome variants`"""

from typing import Any

import click

from epicast.cli import options as common
from epicast.cli.epitome import liftover_option, motifs_option, tracks_option
from epicast.cli.options import INPUT_FILE, StrictCommand, option


@click.command(cls=StrictCommand)
@click.argument("vcf", type=INPUT_FILE)
@click.argument("peaks", type=INPUT_FILE)
@common.panel_option
@option(
    "--fasta",
    required=True,
    type=INPUT_FILE,
    metavar="GENOME",
    help="The sequence of the panel's assembly (FASTA, gzipped or not, or 2bit).",
)
@option(
    "--target",
    "targets",
    multiple=True,
    metavar="TARGET",
    help="A factor with a motif. Default: each variant's three most affected factors.",
)
@motifs_option
@common.model_option
@common.exclude_option
@tracks_option
@liftover_option
@common.result_options
def variants(**arguments: Any) -> None:
    """Rank the variants of a VCF by their effect on factor binding in a cell with these ATAC-seq or DNase-seq PEAKS.

    Writes variants.tsv, the highest priority first: how likely a factor binds at the variant in this cell (binding),
    and how much the alternative allele weakens (-1) or strengthens (+1) its motif (effect). factors.tsv says how far
    to trust each factor.

    \b
    Example:
      epicast epitome variants my.vcf.gz my_atac.bed --panel encode-hg38 --fasta hg38.2bit -o out
    """
    from epicast import epitome

    table = epitome.rank_variants(**arguments).variants
    alleles = len(table.drop_duplicates(["chrom", "pos", "ref", "alt"]))
    click.echo(f"Wrote {arguments['output']}: {len(table):,} row(s) for {alleles:,} allele(s).", err=True)
