"""The Epitome tools."""

from galaxy_tools.generator import naming, pickers
from galaxy_tools.generator.tool import REPORT, Output, Tool
from galaxy_tools.generator.vocabulary import CELL_TO_TEST_ON, PEAKS

_ON_A_PANEL = {"panel": pickers.panel("Epitome"), "target": pickers.targets()}
_HELD_OUT = {
    "cell": {"label": "Cells to test on", "help": "Panel cells to hide and then predict. Default: up to four."}
}
_SIMILARITY = {"similarity": {"help": "Compare cells by these assays too, such as H3K27ac, besides accessibility."}}
_TRACK = "the probability of a ChIP-seq peak in each 200 bp, from 0 to 1, as bigWig."
_PEAKS = "the stretches above the model's threshold, as BED. The score is 1,000 times the highest probability."
_PEAKS_HELP = (
    "Peaks from any caller, or a BAM file, fragments or a signal track, whose peaks are then called. If a table of "
    "peaks is not listed, click its pencil and set its datatype to interval."
)
_SUMMITS = "the same peaks as narrowPeak, for tools that want a summit."
_SUMMARY = "each target's grade, the share of its peaks that should be real, its references and its number of peaks."
_ACCURACY = Output("accuracy", "out/accuracy.tsv", "accuracy", "the auPRC of each trial, on chr7. Higher is better.")
_PER_SAMPLE = (
    Output("tracks", "out/{sample}/{target}.bigWig", "probability tracks", _TRACK, "out/summary.tsv"),
    Output("called", "out/{sample}/{target}.bed", "peaks", _PEAKS, "out/summary.tsv"),
    Output(
        "scores",
        "out/{target}.tsv",
        "region scores",
        "with regions, a table of regions by samples for each target.",
        "out/summary.tsv",
        "regions",
    ),
    Output("summary", "out/summary.tsv", "summary", _SUMMARY),
)


def _on_a_query(build_of: str) -> dict[str, pickers.Builder]:
    panel = pickers.panel("Epitome", build_of, liftable=True)
    return {"panel": panel, "model": pickers.model("Epitome"), "target": pickers.targets(graded=True)}


TOOLS = (
    Tool(
        "epitome predict",
        "ChIP-seq peaks from ATAC-seq or DNase-seq peaks",
        subject=naming.dataset("peaks"),
        topic=naming.TARGETS,
        form=("peaks", "panel", "target", "fasta", "model", "regions"),
        pickers=_on_a_query("peaks") | {"fasta": pickers.dna("peaks")},
        wording={
            "fasta": {"help": "It sharpens the prediction, and any factor with a known motif can then be a target."},
            "peaks": {"help": _PEAKS_HELP},
            "regions": {"label": "Regions to score", "help": "Leave empty to predict the whole genome."},
        },
        outputs=(
            Output("tracks", "out/{target}.bigWig", "probability tracks", _TRACK, "out/summary.tsv"),
            Output("called", "out/{target}.bed", "peaks", _PEAKS, "out/summary.tsv"),
            Output("summits", "out/{target}.narrowPeak", "peaks with summits", _SUMMITS, "out/summary.tsv"),
            Output("scores", "out/scores.tsv", "region scores", "each region's highest probability.", when="regions"),
            Output("summary", "out/summary.tsv", "summary", _SUMMARY),
            Output(
                "left_out",
                "out/left_out.tsv",
                "targets left out",
                "if you chose none: those that seem inactive in your cells or cannot be predicted, with the reason.",
                when="not target and not other_targets",
            ),
            *REPORT,
        ),
        about="""
            Epitome looks for places where your cells' open chromatin resembles that of well-measured reference
            cells (the *panel*), and carries their ChIP-seq peaks over. It cannot find a site that is closed in
            your cells and bound in no reference. Your peaks must be on the panel's genome build.
        """,
        example="""
            Choose your MACS2 narrowPeak file, the ENCODE panel of your genome build and the target CTCF, and run.
            Then open the CTCF track and peaks in a genome browser.
        """,
    ),
    Tool(
        "epitome variants",
        "ranked by their effect on factor binding",
        subject=naming.dataset("peaks"),
        topic=naming.TARGETS,
        form=("vcf", "peaks", "panel", "fasta", "target"),
        pickers=_on_a_query("peaks") | {"fasta": pickers.dna("vcf"), "target": pickers.targets()},
        wording={
            "peaks": {"help": _PEAKS_HELP},
            "fasta": {"help": "That of the variants' and the panel's genome build."},
            "target": {"help": "Factors with a known motif. Choose none to get each variant's three most affected."},
        },
        outputs=(
            Output(
                "variants",
                "out/variants.tsv",
                "ranked variants",
                "how likely the factor binds, and how much the allele weakens (-1) or strengthens (+1) its motif.",
            ),
            Output("factors", "out/factors.tsv", "factors", "how far to trust each factor."),
            *REPORT,
        ),
        about="A variant ranks high where it changes the motif of a factor that should bind there in your cells.",
        example="Choose a VCF of your GWAS hits, the ATAC-seq peaks of a relevant cell type, and the genome.",
    ),
    Tool(
        "epitome panel",
        "from the peaks of your own reference cells",
        subject=naming.REFERENCES,
        form=("sheet", "genome", "add_to"),
        pickers={"sheet": pickers.experiments, "genome": pickers.genome, "add_to": pickers.panel("Epitome")},
        wording={
            "sheet": {
                "label": "How are your peak files arranged?",
                "formats": PEAKS,
                "assays": "ATAC or DNase for accessibility, or a factor or mark such as CTCF or H3K27ac.",
            }
        },
        output="--output panel.h5",
        after=("&& epicast info panel.h5 > contents.txt",),
        genome_of="panel.h5",
        outputs=(
            Output("panel", "panel.h5", "panel", "one file, for the other Epitome tools."),
            Output("contents", "contents.txt", "contents", "the panel's cells and assays, and each track's peaks."),
        ),
        about="""
            A panel is what Epitome learns from. Each cell type needs accessibility peaks (ATAC-seq or DNase-seq)
            and ChIP-seq peaks of one or more targets. Replicates are joined by consensus.
        """,
        example="""
            Make one list collection of DNase-seq peaks and one of CTCF peaks, each with the elements K562, HepG2
            and GM12878. Give the first the assay DNase and the second CTCF, and choose the genome build.
        """,
    ),
    Tool(
        "epitome train",
        "a model on a panel",
        subject=naming.PANEL,
        topic=naming.TARGETS,
        form=("panel", "target"),
        pickers=_ON_A_PANEL,
        wording=_SIMILARITY,
        output="--output model.h5",
        after=("&& epicast info model.h5 > card.txt",),
        outputs=(
            Output("model", "model.h5", "model", "one file, for 'Epitome predict'."),
            Output("card", "card.txt", "model card", "what it was trained on, its settings and validation scores."),
        ),
        about="""
            The pretrained model works with any panel, so training is optional. Train to fit a panel of your own,
            to compare cells by further assays, or to use the published method.
        """,
        example="Choose your panel and the target CTCF. In 'Epitome predict', pick the model from your history.",
    ),
    Tool(
        "epitome evaluate",
        "accuracy on a held-out cell",
        subject=naming.PANEL,
        topic=naming.in_cell(naming.TARGETS),
        form=("panel", "target", "cell"),
        pickers=_ON_A_PANEL,
        wording=_SIMILARITY | {"cell": {"label": "Cell to test on", "help": CELL_TO_TEST_ON}},
        outputs=(
            Output(
                "metrics",
                "out/metrics.tsv",
                "metrics",
                "a row per target and method. auPRC is the area under the precision-recall curve, and 1 is perfect.",
            ),
            *REPORT,
        ),
        about="""
            This tells you how far to trust a prediction for a new cell. The cell must have accessibility and the
            target in the panel. 'epicast info' lists a panel's cells.
        """,
        example="Choose the ENCODE panel, the target CTCF and the cell K562. A useful model beats both baselines.",
    ),
    Tool(
        "epitome complete",
        "predictions for many samples",
        subject=naming.collection("samples"),
        topic=naming.TARGETS,
        form=("samples", "panel", "target", "model", "regions"),
        pickers={"samples": pickers.samples, "fasta": pickers.dna("samples"), **_on_a_query("samples")},
        outputs=_PER_SAMPLE,
        about="This is 'Epitome predict' for each sample, with the results in collections by sample and target.",
        example="Choose a collection of ATAC-seq peaks from 20 patients, the targets CTCF and MYC, and your enhancers.",
    ),
    Tool(
        "epitome compare",
        "samples or groups: which factors differ, and where",
        subject=naming.GROUPS,
        topic=naming.TARGETS,
        form=("samples", "panel", "target", "model", "regions"),
        pickers={"samples": pickers.grouped_samples, "fasta": pickers.dna("samples"), **_on_a_query("samples")},
        outputs=(
            Output("turnover", "out/targets.tsv", "factors", "each one's effect and q-value, the clearest first."),
            Output("activity", "out/activity.tsv", "activity", "a table of factors by samples."),
            Output("changed", "out/regions.tsv", "most changed regions", "for each target."),
            Output("used", "out/samples.tsv", "samples", "each sample's group and peaks, and how many were used."),
            Output(
                "scores",
                "out/scores/{target}.tsv",
                "region scores",
                "a table of regions by samples for each target.",
                "out/targets.tsv",
            ),
            *REPORT,
        ),
        about="It tests whether each factor's sites are more open in some samples, and ranks the sites that change.",
        example="""
            Choose a list called 'untreated' with two replicates, and add the list 'treated' as a further group. For a
            time course without replicates, choose one list with the elements day0, day2 and day6.
        """,
    ),
    Tool(
        "epitome clusters",
        "of single-cell ATAC-seq: marker factors and predictions",
        subject=naming.dataset("matrix"),
        topic=naming.TARGETS,
        form=(
            *("matrix", "clusters", "column", "features", "barcodes"),
            *("panel", "markers_only", "target", "model", "regions"),
        ),
        pickers=_on_a_query("matrix") | {"clusters": pickers.cluster_labels, "fasta": pickers.dna("matrix")},
        wording={
            "matrix": {
                "label": "Peak-by-cell matrix or fragments",
                "help": "AnnData, or 10x's h5, matrix.mtx or fragments.",
            }
        },
        outputs=(
            Output("markers", "out/markers.tsv", "marker factors", "each cluster against the others."),
            Output("activity", "out/activity.tsv", "activity", "a table of factors by clusters."),
            Output("anndata", "out/markers.h5ad", "markers as AnnData", "the same, for Scanpy."),
            *(output._replace(when=output.when or "not markers_only") for output in _PER_SAMPLE),
            *REPORT,
        ),
        about="It takes each cluster's most accessible peaks, equally many for each, and works from those.",
        example="Choose an h5ad file, give leiden as the name of the cluster column, and choose the target CTCF.",
    ),
    Tool(
        "epitome explain",
        "why regions got their scores",
        subject=naming.dataset("peaks"),
        topic=naming.TARGETS,
        form=("peaks", "regions", "panel", "target", "model"),
        pickers=_on_a_query("peaks"),
        outputs=(
            Output(
                "scores", "out/regions.tsv", "region scores", "each probability, and how many references are bound."
            ),
            Output(
                "evidence",
                "out/evidence.tsv",
                "evidence",
                "each reference's peaks and similarity there. Its effect is what the score loses when it is hidden.",
            ),
            *REPORT,
        ),
        about="Use it on a few regions that matter to you, to see which reference cells a prediction rests on.",
        example="Choose the peaks, panel and target of your prediction, and a BED file with a gene's promoter.",
    ),
    Tool(
        "epitome reach",
        "of a panel: the peaks that no reference has",
        subject=naming.PANEL,
        topic=naming.TARGETS,
        form=("panel", "target"),
        pickers=_ON_A_PANEL,
        outputs=(
            Output("summary", "out/summary.tsv", "summary", "the unseen share with one reference and with all."),
            Output("reach", "out/reach.tsv", "reach", "the unseen share for each cell and number of references."),
            *REPORT,
        ),
        about="Each cell in turn stands for a new one. A curve that still falls means that more references would help.",
        example="Choose a panel and leave the targets empty, to see which targets it covers well.",
    ),
    Tool(
        "epitome references",
        "and how many of them predict best",
        subject=naming.PANEL,
        topic=naming.TARGETS,
        form=("panel", "target", "cell"),
        pickers=_ON_A_PANEL,
        wording=_HELD_OUT,
        outputs=(Output("best", "out/best.tsv", "best number", "for each target."), _ACCURACY, *REPORT),
        about="It trains a model for each held-out cell, and predicts with more and more of that cell's references.",
        example="Choose your panel and the target CTCF.",
    ),
    Tool(
        "epitome width",
        "that suits the comparison of cells",
        subject=naming.PANEL,
        topic=naming.TARGETS,
        form=("panel", "target", "cell", "width"),
        pickers=_ON_A_PANEL,
        wording=_HELD_OUT | {"width": {"help": "In bp, where 0 is no comparison. Default: 0, 200, 1000, 3800, 11800."}},
        outputs=(Output("best", "out/best.tsv", "best width", "for each target."), _ACCURACY, *REPORT),
        about="""
            The CASV is Epitome's measure of how alike two cells' open chromatin is around a place. A model is
            trained for each width and held-out cell.
        """,
        example="Choose your panel and the target CTCF, and give the widths 0, 1000, 11800.",
    ),
    Tool(
        "epitome shapley",
        "values: which assay to measure next",
        subject=naming.PANEL,
        topic=naming.TARGETS,
        form=("panel", "target", "assay", "cell"),
        pickers=_ON_A_PANEL,
        wording=_HELD_OUT | {"assay": {"help": "Up to 7 that you could measure. Each doubles the time."}},
        outputs=(
            Output("ranking", "out/ranking.tsv", "ranking", "the assays, best first, by their mean gain in auPRC."),
            Output("values", "out/shapley.tsv", "Shapley values", "for each target, held-out cell and assay."),
            _ACCURACY,
            *REPORT,
        ),
        about="An assay's Shapley value is what it adds to the accuracy, averaged over all sets of the other assays.",
        example="Choose the target EP300, and give the assays H3K27ac, H3K4me3.",
    ),
)
