"""Scorers, and the layers of MulDE's Senior."""

from tfkge.layers.euclidean import AttE, DistE, EuclideanScorer, RefE, RotE, TransE
from tfkge.layers.hyperbolic import AttH, DistH, HyperbolicScorer, RefH, RotH, TransH
from tfkge.layers.scorer import Scorer
from tfkge.layers.senior import ContrastAttention, RelationScaling, Senior
from tfkge.layers.tails import Tails
