"""The trained models, and their files."""

from typing import TYPE_CHECKING

from tfkge._support.lazy import lazy_names
from tfkge.models.predictor import LabelledRanker, Prediction, Predictor

if TYPE_CHECKING:
    from tfkge.models.ensembles import Ensemble, ensemble
    from tfkge.models.link_predictor import LinkPredictor

__all__ = ["Ensemble", "LabelledRanker", "LinkPredictor", "Prediction", "Predictor", "ensemble"]
__getattr__ = lazy_names(
    __name__, {"Ensemble": "ensembles", "ensemble": "ensembles", "LinkPredictor": "link_predictor"}
)
