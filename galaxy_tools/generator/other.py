"""The tools that belong to neither method, and the commands that have no tool."""

from galaxy_tools.generator import naming, pickers
from galaxy_tools.generator.tool import Output, Tool

WITHOUT_A_TOOL = {
    "demo": "The local server starts with the example data in its history.",
    "install": "It is for administrators, who reach it through the data manager.",
    "kipoi export": "It writes a folder for Kipoi's command line, which nothing in Galaxy reads.",
}

TOOLS = (
    Tool(
        "chain",
        "a sequence model's predictions with Epitome's",
        subject=naming.dataset("sequence"),
        topic=naming.TARGETS,
        form=("sequence", "labels", "scores", "target", "known", "alt"),
        pickers={"target": pickers.targets(), "labels": pickers.sequence_labels},
        wording={
            "sequence": {"label": "Predictions of the sequence model", "help": "As Kipoi writes them, with positions."},
            "scores": {"label": "Epitome's region scores", "help": "From 'Epitome predict', for the same regions."},
            "cell": {"label": "Cells of the sequence model", "help": "Use only their columns. Default: all."},
            "exclude_cell": {"help": "Leave out the sequence model's columns for these cells."},
        },
        outputs=(
            Output(
                "chained",
                "out/chain.tsv",
                "scores",
                "the sequence, cell and combined score of each region, best first.",
            ),
            Output("columns", "out/columns.tsv", "columns", "which columns of the sequence model were used."),
            Output("gain", "out/gain.tsv", "gain", "with known peaks, each score's auPRC.", when="known"),
            Output(
                "variants",
                "out/variants.tsv",
                "variants",
                "with alternative alleles or kipoi-veff2's table, the variants' ranking.",
                when="alt or labels['source'] == 'variants'",
            ),
        ),
        about="""
            A sequence model knows which DNA a factor can bind, and Epitome knows what is open in your cells.
            The combined score asks for both. Known peaks of a target let the tool fit the two weights.
        """,
        example="""
            Score your regions with DeepSEA and with 'Epitome predict'. Choose both tables here, with DeepSEA's
            predictor_names.txt as the labels.
        """,
    ),
    Tool(
        "fetch",
        "reference experiments from ENCODE or ChIP-Atlas",
        subject=naming.text("assembly"),
        topic=naming.TARGETS,
        form=("source", "assembly", "signal", "target", "cell", "list_only"),
        pickers={"target": pickers.targets()},
        wording={"cell": {"label": "Cell types", "help": "As the source names them. Default: all."}},
        after=(
            "## Galaxy's BED datatype is not compressed.",
            "&& find out -name '*.gz' -exec gunzip {} +",
        ),
        genome_of="out/genome.sizes",
        outputs=(
            Output("files", "out/files/*", "files", "the peaks or signal tracks.", when="not list_only"),
            Output("sheet", "out/sheet.tsv", "sample sheet", "each file's cell and assay.", when="not list_only"),
            Output("selection", "out/selection.tsv", "selection", "what would be fetched.", when="list_only"),
        ),
        about="""
            The server must reach the internet. Asking for all cells and targets downloads thousands of files,
            so list the experiments first.
        """,
        example="""
            Fetch the target CTCF on hg38. In 'Epitome panel', choose 'A sample sheet and one collection', and
            give it the two outputs.
        """,
    ),
    Tool(
        "info",
        "what a panel or model holds",
        subject=naming.stored("file_or_name"),
        form=("file_or_name",),
        pickers={"file_or_name": pickers.panel_or_model},
        output="> contents.txt",
        outputs=(Output("contents", "contents.txt", "contents", "the genome build, cells, assays and settings."),),
        about="Use it to find the names of a panel's cells and targets, or how a model was trained and scored.",
        example="Choose the ENCODE panel, and look up a cell to give to 'Epitome evaluate'.",
    ),
)
