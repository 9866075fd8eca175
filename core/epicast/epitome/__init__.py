"""Epitome: where factors and marks lie in a cell, from its accessibility peaks and a panel of reference cells."""

from epicast.epitome.analyses.changes import SampleComparison, compare_samples
from epicast.epitome.analyses.explanation import explain
from epicast.epitome.analyses.reach import panel_reach
from epicast.epitome.analyses.references import compare_references
from epicast.epitome.analyses.shapley import assay_shapley
from epicast.epitome.analyses.width import compare_widths
from epicast.epitome.completion import SamplePredictions, predict_samples
from epicast.epitome.evaluation import evaluate
from epicast.epitome.model import Model, load_model
from epicast.epitome.panel.authors_file import import_panel
from epicast.epitome.panel.building import build_panel
from epicast.epitome.panel.public import open_panel
from epicast.epitome.panel.view import Panel
from epicast.epitome.prediction import Prediction, predict
from epicast.epitome.single_cell.clusters import cluster_peaks
from epicast.epitome.single_cell.prediction import ClusterPredictions, predict_clusters
from epicast.epitome.training import train
from epicast.epitome.variants.ranking import RankedVariants, rank_variants

__all__ = [
    "ClusterPredictions",
    "Model",
    "Panel",
    "Prediction",
    "RankedVariants",
    "SampleComparison",
    "SamplePredictions",
    "assay_shapley",
    "build_panel",
    "cluster_peaks",
    "compare_references",
    "compare_samples",
    "compare_widths",
    "evaluate",
    "explain",
    "import_panel",
    "load_model",
    "open_panel",
    "panel_reach",
    "predict",
    "predict_clusters",
    "predict_samples",
    "rank_variants",
    "train",
]
