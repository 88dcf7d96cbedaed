"""A scorer's recorded formula as a `Ranker` that needs no TensorFlow. It suits a few queries."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfkge._support.errors import require_finite
from tfkge.datasets.triples import Ids
from tfkge.ops.replay import Recording, record, replay
from tfkge.ranking.ranker import Ranker

if TYPE_CHECKING:
    from tfkge.layers import Scorer

_TAILS_PER_CALL = 8192


def recording_of(scorer: Scorer) -> Recording | None:
    """How it scores a list of tails for one query. None for a scorer of the user's, which may
    change, and for one that holds other layers."""
    import tensorflow as tf

    weights: dict[str, Any] = {}
    scorer.save_own_variables(weights)
    if not type(scorer).__module__.startswith("tfkge.") or len(weights) < len(scorer.weights):
        return None

    def scores(heads: tf.Tensor, relations: tf.Tensor, tails: tf.Tensor) -> tf.Tensor:
        listed = scorer.listed(tails, tf.gather(scorer.entity.value, tails))
        return scorer.score(scorer.prepare(heads, relations), listed)

    specs = (tf.TensorSpec(shape, tf.int32) for shape in ([1], [1], [1, None]))
    traced = tf.function(scores, autograph=False).get_concrete_function(*specs)
    return record(traced, [weight.value for weight in weights.values()])


class RecordedRanker(Ranker):
    """`weights` are the scorer's, in the order in which Keras saves them."""

    def __init__(self, recording: Recording, weights: Sequence[np.ndarray], *sizes: int) -> None:
        super().__init__(*sizes)
        self._recording, self._weights = recording, weights

    def scores(self, heads: Ids, relations: Ids) -> np.ndarray:
        every = np.broadcast_to(np.arange(self.num_entities), (len(heads), self.num_entities))
        return self.candidate_scores(heads, relations, every)

    def candidate_scores(self, heads: Ids, relations: Ids, candidates: Ids) -> np.ndarray:
        found = np.empty(candidates.shape, np.float32)
        for row in range(len(heads)):
            for start in range(0, candidates.shape[1], _TAILS_PER_CALL):
                place = np.s_[row : row + 1, start : start + _TAILS_PER_CALL]
                ids = (heads[place[0]], relations[place[0]], candidates[place])
                with np.errstate(all="ignore"):
                    found[place] = replay(self._recording, *ids, *self._weights)
        return require_finite(found)
