"""The paper's ablations: what each part of its ensemble adds for one held-out track."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.ocelot.evaluation import Annotations, score_tracks
from epicast.ocelot.panel.public import Needs, panel_for
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.paper.features import shared_marks
from epicast.ocelot.paper.method import PaperModel, PaperSettings, Weights
from epicast.ocelot.predictor import Imputer
from epicast.ocelot.reports import evaluation_report
from epicast.ocelot.training import train
from epicast.reporting.results import job_results

_LEGEND = (
    "The ensemble is the paper's whole method, which blends decision trees, a neural network and the references' "
    "average after their scales are made equal (normalised). The other columns use one part alone, leave one out, or "
    "give more weight to similar cells. A part matters where the scores worsen without it."
)


def ablate(
    panel: Panel | StrPath,
    mark: str,
    cell: str,
    output: StrPath | None = None,
    feature_marks: Sequence[str] = (),
    paper: PaperSettings | None = None,
    fasta: StrPath | None = None,
    annotations: Annotations | None = None,
    seed: int = 0,
    report: bool = True,
) -> pd.DataFrame:
    """Train the paper's method without `cell`, and score its variants on that cell's `mark`.

    Returns
    -------
    `evaluate`'s table, with rows for the ensemble, each part alone, the ensemble without its trees or its
    network, the trees weighted by their training cell's similarity, the trees without quantile normalisation,
    and the references' average. Rows that need a part of weight 0 are left out.
    """
    panel = panel_for(panel, Needs([mark, *feature_marks], not feature_marks, [cell], only_windows=True))
    settings = paper or PaperSettings()
    mark, cell = panel.find_mark(mark), panel.find_cell(cell)
    if (cell, mark) not in panel.tracks:
        raise EpicastError(f"The panel has no {mark} of {cell} to compare the variants with.")
    references = panel.without([cell]).having(mark)
    features = feature_marks or shared_marks(references, mark, panel.marks_of(cell))
    measured = panel.measured(cell, mark).intersection(panel.loci.spans).as_regions()

    def trained(settings: PaperSettings) -> Imputer:
        model = train(
            references, mark, None, "paper", features, paper=settings, fasta=fasta, validation_cells=0, seed=seed
        )
        return Imputer(panel, mark, cell, model=model, regions=measured, fasta=fasta)

    with job_results(output, report) as results:
        imputer = trained(settings)
        assert isinstance(imputer.model, PaperModel)
        tracks, weights = _variants(imputer), imputer.model.weights
        if "trees" in tracks:
            raw = trained(replace(settings, weights="1:0:0", normalise=False))
            tracks["trees, no normalisation"] = raw.track()
        observed = panel.track(cell, mark, imputer.bins)
        table = score_tracks(observed, tracks, imputer.bins, annotations or Annotations(), references, mark)
        results.write_tables(metrics=table)
        facts = {"Panel": panel.name, "Hidden from training": f"{mark} of {cell}"}
        facts |= {"Predicted from": listed(imputer.inputs.query), "Shares of trees:network:average": str(weights)}
        shown = {"observed": observed, **tracks}
        results.write_report(
            lambda: evaluation_report(f"{mark} of {cell}", table, facts, imputer.bins, shown, results.notes, _LEGEND)
        )
    return table


def _variants(imputer: Imputer) -> dict[str, np.ndarray]:
    model = imputer.model
    assert isinstance(model, PaperModel)
    weights = model.weights
    even = np.full(len(model.rotations), 1 / len(model.rotations))
    similar = np.array([max(imputer.similarity[rotation.training_cell], 1e-6) for rotation in model.rotations])
    recipes = {"ensemble": (weights, even), "normalised average": (Weights(0, 0, 1), even)}
    if weights.trees:
        recipes["trees"] = Weights(1, 0, 0), even
        recipes["trees, similarity-weighted"] = Weights(1, 0, 0), similar / similar.sum()
    if weights.network:
        recipes["network"] = Weights(0, 1, 0), even
    if weights.trees and weights.network:
        recipes["no trees"] = weights._replace(trees=0), even
        recipes["no network"] = weights._replace(network=0), even
    tracks = {name: np.empty(imputer.bins.bins, np.float32) for name in recipes}
    for span in (piece for chunk in imputer.bins.split(model.chunk_bins) for piece in imputer.inputs.pieces(chunk)):
        parts = model.parts(imputer.inputs, span)
        for name, (blend, by_rotation) in recipes.items():
            tracks[name][imputer.bins.indices(span)] = blend.blend(np.tensordot(by_rotation, parts, 1))
    return tracks
