"""Each cluster's marker factors: those whose sites it has more open than the other clusters."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from epicast.epitome.analyses.figures import close_report
from epicast.epitome.differences.effects import SIGNIFICANT, against_the_rest, measure_activities
from epicast.epitome.differences.factors import Factors
from epicast.epitome.differences.figures import MOST_FACTORS_DRAWN, TRUST, draw_activity, factor_table
from epicast.epitome.differences.sites import find_sites
from epicast.epitome.panel.peaks import Track
from epicast.names import listed
from epicast.reporting.report import Report
from epicast.reporting.results import Results

_LAYERS = ("effect", "q_value", "gained", "lost")
_MOST_NAMED, _MOST_LISTED, _MOST_CLUSTERS_NAMED = 3, 10, 12


def find_markers(tracks: Mapping[str, Track], factors: Factors, chroms: Sequence[str]) -> Any:
    """AnnData of clusters by factors. `uns['markers']` is the table of `against_the_rest`."""
    import anndata

    activities = measure_activities(find_sites(tracks, factors, chroms))
    table, activity = against_the_rest(activities), activities.values.T
    layers = {
        name: table.pivot(index="cluster", columns="target", values=name).reindex_like(activity).to_numpy()
        for name in _LAYERS
    }
    obs = pd.DataFrame({"peaks": [track.count for track in tracks.values()]}, list(tracks))
    var = table.groupby("target")[["sites", "evidence"]].first().reindex(activity.columns)
    return anndata.AnnData(activity.to_numpy(), obs, var, {"markers": table}, layers=layers)


def write_markers(markers: Any, results: Results, facts: Mapping[str, object]) -> None:
    results.write_tables(markers=markers.uns["markers"], activity=markers.to_df().T.reset_index(names="target"))
    if results.folder:
        markers.copy().write_h5ad(results.folder / "markers.h5ad")
    results.write_report(lambda: _report(markers, facts, results.notes))


def _report(markers: Any, facts: Mapping[str, object], notes: Sequence[str]) -> Report:
    table, clusters = markers.uns["markers"].dropna(subset="q_value"), list(markers.obs_names)
    raised = table[table["effect"] > 0]
    clear = raised[raised["q_value"] < SIGNIFICANT]
    named = {cluster: listed(own, _MOST_NAMED) for cluster, own in clear.groupby("cluster", sort=False)["target"]}
    report = Report(f"Marker factors of {len(clusters)} clusters")
    report.lead(
        f"{len(named)} of the {len(clusters)} clusters have marker factors, whose sites they have more open than the "
        f"other clusters do (q < {SIGNIFICANT}).",
        *[f"{cluster}: {names}." for cluster, names in named.items()][:_MOST_CLUSTERS_NAMED],
        TRUST,
        "Open markers.tsv for every cluster and factor.",
    )
    report.heading("Each cluster's most raised factors")
    if len(raised):
        best = raised.groupby("cluster").head(max(1, MOST_FACTORS_DRAWN // len(clusters)))
        draw_activity(report, markers.to_df().T.loc[best["target"].unique()[:MOST_FACTORS_DRAWN]], "cluster")
    meaning = (
        f"Each cluster is set against the mean of the others, and its {_MOST_LISTED} most raised factors are listed."
    )
    factor_table(report, raised.groupby("cluster").head(_MOST_LISTED).drop(columns="sites"), meaning)
    run = {**facts, "Clusters": listed(clusters), "Peaks per cluster": f"up to {markers.obs['peaks'].max():,}"}
    return close_report(report, run, notes)
