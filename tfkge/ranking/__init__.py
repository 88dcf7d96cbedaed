"""Top K, filtered ranks and probabilities, over anything that gives scores."""

from typing import TYPE_CHECKING

from tfkge._support.lazy import lazy_names
from tfkge.ranking.ranker import Ranker, WeightedMean

if TYPE_CHECKING:
    from tfkge.ranking.scorer_ranker import ScorerRanker

__all__ = ["Ranker", "ScorerRanker", "WeightedMean"]
__getattr__ = lazy_names(__name__, {"ScorerRanker": "scorer_ranker"})
