"""The Ocelot tools."""

from galaxy_tools.generator import naming, pickers
from galaxy_tools.generator.tool import REPORT, Output, Tool
from galaxy_tools.generator.vocabulary import CELL_TO_TEST_ON, SIGNAL

_PANEL = pickers.panel("Ocelot")
_MARK = {"label": "Mark to impute", "help": "The panel's cells must have it."}
_FEATURES = {"feature_mark": {"help": "Default: those that the cells share."}}
_UNMEASURED = "Empty with one reference cell, or a model of the published method."
_METRICS = "a row per method. Correlations and overlaps are better when higher, squared errors (mse) when lower."

TOOLS = (
    Tool(
        "ocelot impute",
        "a histone mark from your other marks or accessibility",
        subject=naming.QUERY,
        topic=naming.MARK,
        form=("track", "panel", "mark", "model", "regions"),
        pickers={
            "track": pickers.query_tracks,
            "panel": pickers.panel("Ocelot", "tracks"),
            "mark": pickers.mark,
            "model": pickers.model("Ocelot"),
            "name": pickers.sample_name,
            "fasta": pickers.dna("tracks"),
        },
        wording={
            "track": {"label": "Single track", "help": "A measured mark, in any units.", "formats": SIGNAL},
            "mark": _MARK | {"help": "Any mark that the panel has."},
            "regions": {"label": "Regions to impute", "help": "Leave empty to impute all that the panel covers."},
            "cell": {"label": "Impute a cell of the panel", "help": "Its name, in place of tracks of your own."},
            "name": {
                "label": "Name of your cells",
                "help": "For the outputs and the report. Default: that of your data.",
            },
        },
        outputs=(
            Output("imputed", "out/*.bigWig", "imputed track", "the signal in each 25 bp, in the panel's units."),
            Output("called", "out/*.bed", "peaks", f"the stretches above the threshold, as BED. {_UNMEASURED}"),
            Output("accuracy", "out/accuracy.tsv", "accuracy", f"in hidden cells of the panel. {_UNMEASURED}"),
            Output("scores", "out/scores.tsv", "region scores", "the signal at each of your regions.", when="regions"),
            *REPORT,
        ),
        about="""
            Ocelot combines your cells' other marks with the missing mark in reference cells (the *panel*).
            Your tracks are mapped to the panel's units, which also erases a genome-wide rise or fall of a mark.
        """,
        example="""
            Add your H3K4me3 and H3K27me3 bigWigs as single tracks, choose the Roadmap panel and the mark H3K4me1,
            and run. Then open the imputed track in a genome browser.
        """,
    ),
    Tool(
        "ocelot panel",
        "from the signal tracks of your own reference cells",
        subject=naming.REFERENCES,
        form=("sheet", "regions", "add_to"),
        pickers={"sheet": pickers.experiments, "add_to": _PANEL},
        wording={
            "sheet": {
                "label": "How are your signal tracks arranged?",
                "formats": SIGNAL,
                "assays": "A histone mark, such as H3K4me3.",
            }
        },
        output="--output panel.h5",
        after=("&& epicast info panel.h5 > contents.txt",),
        genome_of="panel.h5",
        outputs=(
            Output("panel", "panel.h5", "panel", "one file, for the other Ocelot tools."),
            Output("contents", "contents.txt", "contents", "the panel's cells, marks and tracks."),
        ),
        about="""
            A panel is what Ocelot learns from. Give bigWig or bedGraph tracks in one unit, best -log10 p.
            A cell may lack some marks. Replicates are averaged.
        """,
        example="""
            Make one list collection of H3K4me3 tracks and one of H3K4me1 tracks, each with the elements liver,
            lung and heart. Give each collection its mark as the assay.
        """,
    ),
    Tool(
        "ocelot train",
        "a model of one mark on a panel",
        subject=naming.PANEL,
        topic=naming.MARK,
        form=("panel", "mark"),
        pickers={"panel": _PANEL, "mark": pickers.mark, "fasta": pickers.dna()},
        wording={"mark": _MARK, **_FEATURES},
        output="--output model.h5",
        after=("&& epicast info model.h5 > card.txt",),
        outputs=(
            Output("model", "model.h5", "model", "one file, for 'Ocelot impute'."),
            Output("card", "card.txt", "model card", "what it was trained on, its settings and validation scores."),
        ),
        about="The pretrained models serve any mark. Train to fit your own panel, or to use the published method.",
        example="Choose your panel and the mark H3K27ac. In 'Ocelot impute', pick the model from your history.",
    ),
    Tool(
        "ocelot evaluate",
        "an imputed track against the measured one",
        subject=naming.dataset("observed"),
        topic=naming.MARK,
        form=("observed", "predicted", "mark", "panel", "cell"),
        pickers={"panel": pickers.panel("Ocelot", "observed", needed=True), "mark": pickers.mark_of_average},
        wording={
            "observed": {"label": "Measured track", "help": "In the same units as the imputed one."},
            "predicted": {"label": "Imputed track"},
            "panel": {"label": "Also score the average of a panel's cells"},
            "mark": {"help": "The mark of both tracks."},
            "cell": {"help": "With a panel that holds the measured cell: its name, to leave it out of the average."},
        },
        outputs=(Output("metrics", "out/metrics.tsv", "metrics", _METRICS), *REPORT),
        about="""
            The average of other cells is a hard baseline: an imputation is worth having where it beats that.
            The metrics on genes, promoters and enhancers need those regions, under 'Advanced options'.
        """,
        example="Impute a mark that you did measure, from your other marks, and choose both tracks here.",
    ),
    Tool(
        "ocelot complete",
        "every missing track of a panel",
        subject=naming.PANEL,
        topic=naming.text("mark"),
        form=("panel", "mark", "cell", "regions", "chromhmm"),
        pickers={"panel": _PANEL},
        wording={"mark": {"label": "Marks"}, "cell": {"label": "Cells"}},
        outputs=(
            Output("tracks", "out/{cell}.{mark}.bigWig", "imputed tracks", "by cell and mark.", "out/matrix.tsv"),
            Output("binarised", "out/chromhmm/*", "ChromHMM input", "its binarised files.", when="chromhmm"),
            Output("matrix", "out/matrix.tsv", "matrix", "whether each track is measured, imputed or not imputable."),
            *REPORT,
        ),
        about="Each cell's missing marks are imputed from its measured ones.",
        example="Build a panel of all your cells with 'Ocelot panel', and choose it here.",
    ),
    Tool(
        "ocelot explain",
        "which mark predicts which",
        subject=naming.PANEL,
        topic=naming.text("mark"),
        form=("panel", "mark"),
        pickers={"panel": _PANEL, "fasta": pickers.dna()},
        wording={
            "mark": {"label": "Marks"},
            "test_cell": {"help": "Cells to hide from training and explain. Default: five at random, in turn."},
        },
        outputs=(
            Output("ppi", "out/ppi.tsv", "Predictive Power Index", "above 1, a mark tells more than it is told."),
            Output("matrix", "out/matrix.tsv", "matrix", "each pair's summed SHAP value, and plain correlation."),
            Output("shap", "out/shap.tsv", "SHAP values", "for each pair of marks and offset in bp."),
            Output("asymmetry", "out/asymmetry.tsv", "asymmetry", "each pair's stronger predictor, and its offset."),
            Output("sources", "out/sources.tsv", "sources", "the shares of other marks, other cells and DNA."),
            *REPORT,
        ),
        about="A SHAP value is one input's share of a prediction. It shows what predicts, not what causes.",
        example="Choose a panel and leave the marks empty, to get the heatmaps of all pairs.",
    ),
    Tool(
        "ocelot compare",
        "imputation methods over many tracks",
        subject=naming.collection("layout.tables"),
        form=("table",),
        left_out=("tables",),
        pickers={"table": pickers.score_tables},
        wording={"table": {"label": "Tables of metrics"}},
        outputs=(
            Output("ranking", "out/ranking.tsv", "ranking", "each method's rank, its range, and median metrics."),
            Output("tests", "out/tests.tsv", "tests", "the wins and p-value of each pair of methods on each metric."),
            *REPORT,
        ),
        about="The ranking is that of the ENCODE Imputation Challenge, and the tests are paired Wilcoxon tests.",
        example="Run 'Ocelot evaluate' with a panel on ten tracks, and choose the collection of its metrics.",
    ),
    Tool(
        "ocelot ablate",
        "the parts of the published method",
        subject=naming.PANEL,
        topic=naming.in_cell(naming.MARK),
        form=("panel", "mark", "cell"),
        pickers={"panel": _PANEL, "mark": pickers.mark, "fasta": pickers.dna()},
        wording={"mark": _MARK, "cell": {"label": "Cell to test on", "help": CELL_TO_TEST_ON}, **_FEATURES},
        outputs=(Output("metrics", "out/metrics.tsv", "metrics", _METRICS), *REPORT),
        about="It shows what the trees, the network, the average and the normalisation each add.",
        example="Choose a panel, the mark H3K4me1 and a cell that has it.",
    ),
)
