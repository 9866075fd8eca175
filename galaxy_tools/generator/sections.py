"""The tool list: first what most people need, and last the analyses that repeat the papers'."""

from epicast.cli.options import PAPERS_ANALYSES, PAPERS_HEADING

SECTIONS = {
    "Predict and impute": (
        "epitome predict",
        "ocelot impute",
        "epitome compare",
        "epitome variants",
        "epitome clusters",
    ),
    "More predictions, and checks": (
        *("epitome complete", "epitome explain", "chain", "ocelot complete"),
        *("epitome evaluate", "ocelot evaluate", "info"),
    ),
    "Your own panels and models": ("fetch", "epitome panel", "epitome train", "ocelot panel", "ocelot train"),
    PAPERS_HEADING: tuple(f"{method} {name}" for method, names in PAPERS_ANALYSES.items() for name in names),
}
