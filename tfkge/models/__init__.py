"""The Keras models."""

from tfkge.models.ensembles import Ensemble, ensemble
from tfkge.models.link_predictor import LinkPredictor, Prediction
from tfkge.models.mulde import MulDE

__all__ = ["Ensemble", "LinkPredictor", "MulDE", "Prediction", "ensemble"]
