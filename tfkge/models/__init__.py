"""The Keras models."""

from tfkge.models.link_predictor import LinkPredictor, Prediction
from tfkge.models.mulde import MulDE

__all__ = ["LinkPredictor", "MulDE", "Prediction"]
