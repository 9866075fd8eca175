"""Ocelot: a cell's missing histone mark at 25 bp, from its other marks and from reference cells."""

from epicast.genome.bins import BIN_SIZE, region_score
from epicast.ocelot.accuracy import Accuracy
from epicast.ocelot.analyses.ablation import ablate
from epicast.ocelot.analyses.comparison import Comparison, compare
from epicast.ocelot.analyses.explanation import Explanation, explain
from epicast.ocelot.completion import complete
from epicast.ocelot.default.method import DefaultModel
from epicast.ocelot.evaluation import Annotations, evaluate
from epicast.ocelot.metrics import METRICS, score
from epicast.ocelot.model import Model
from epicast.ocelot.panel.public import build_panel, open_panel
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.paper.method import PaperModel, PaperSettings
from epicast.ocelot.prediction import Imputation, impute
from epicast.ocelot.predictor import Imputer
from epicast.ocelot.training import load_model, pretrained_marks, pretrained_path, train

__all__ = [
    "BIN_SIZE",
    "METRICS",
    "Accuracy",
    "Annotations",
    "Comparison",
    "DefaultModel",
    "Explanation",
    "Imputation",
    "Imputer",
    "Model",
    "Panel",
    "PaperModel",
    "PaperSettings",
    "ablate",
    "build_panel",
    "compare",
    "complete",
    "evaluate",
    "explain",
    "impute",
    "load_model",
    "open_panel",
    "pretrained_marks",
    "pretrained_path",
    "region_score",
    "score",
    "train",
]
