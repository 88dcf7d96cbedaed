"""Scorers, and the layers of MulDE's Senior."""

from tfkge.layers.affine import AffE
from tfkge.layers.bilinear import ComplEx, DistMult, DotScorer, QuatE
from tfkge.layers.cone import ConE
from tfkge.layers.coordinatewise import RotatE, TransEL1
from tfkge.layers.euclidean import AttE, DistE, EuclideanScorer, RefE, RotE, TransE
from tfkge.layers.hyperbolic import AttH, DistH, HyperbolicScorer, RefH, RotH, TransH
from tfkge.layers.neural import ConvE, TuckER
from tfkge.layers.scorer import Scorer
from tfkge.layers.senior import ContrastAttention, RelationScaling, Senior
from tfkge.layers.speede import ExpressivE, MinSpeedE, SpeedE
from tfkge.layers.tails import Tails

__all__ = [
    "AffE",
    "AttE",
    "AttH",
    "ComplEx",
    "ConE",
    "ContrastAttention",
    "ConvE",
    "DistE",
    "DistH",
    "DistMult",
    "DotScorer",
    "EuclideanScorer",
    "ExpressivE",
    "HyperbolicScorer",
    "MinSpeedE",
    "QuatE",
    "RefE",
    "RefH",
    "RelationScaling",
    "RotE",
    "RotH",
    "RotatE",
    "Scorer",
    "Senior",
    "SpeedE",
    "Tails",
    "TransE",
    "TransEL1",
    "TransH",
    "TuckER",
]
