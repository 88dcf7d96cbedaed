"""A Junior that learns from a Tutor's lessons, and from the facts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from keras import ops

from tfkge.datasets.triples import Ids
from tfkge.models.draws import Draws
from tfkge.models.fact_filter import FactFilter
from tfkge.models.link_predictor import LinkPredictor
from tfkge.models.ranking_model import Batch, RankingModel
from tfkge.ops.basics import Tensor
from tfkge.ops.softmax import log_sum_exp

_IGNORED = -1e9
_OTHERS = 512
# A softmax leaves each query's level free. Tying it to the demand lets all scores be compared.
_LEVEL_OVER_DEMAND, _LEVEL_WEIGHT = 3.0, 0.03
# Below 1, rare queries get more than their share of the lessons.
_DEMAND_POWER = 0.75


class Lessons(NamedTuple):
    """`[Q, 2]` queries, the `[Q]` demand for them, and `[Q, K]` answers with their chances.

    A chance of zero marks a candidate that is to be ignored.
    """

    queries: Ids
    demand: np.ndarray
    candidates: Ids
    chances: np.ndarray


class Pupil(RankingModel):
    """Trains `junior`, in place, on one drawn lesson for each example of a batch.

    Args:
        alpha: The weight of the lessons; `compile`'s loss on the facts gets `1 - alpha`.
    """

    loss_names = ("loss", "soft_loss", "hard_loss")

    def __init__(self, junior: LinkPredictor, lessons: Lessons, alpha: float) -> None:
        super().__init__()
        self.scorer = junior.scorer
        self.vocabulary = junior.vocabulary
        self.alpha = alpha
        self._facts = FactFilter(self.scorer)
        self._draw_lessons = _drawing(lessons)
        self.built = True

    def study(self, examples: Callable[[], Ids]) -> None:
        super().study(examples)
        self._facts.fill(examples())

    def complete_batch(self, batch: Batch, draws: Draws) -> Batch:
        return batch | self._draw_lessons(batch["heads"], draws.own("candidates"))

    def compute_losses(self, batch: Batch, draws: Draws) -> dict[str, Tensor]:
        """The soft loss is a cross-entropy over all the entities that are not known answers."""
        scorer, chances = self.scorer, batch["chances"]
        heads, relations = ops.unstack(batch["queries"], axis=1)
        query = scorer.prepare(heads, relations, training=True)
        listed = scorer.score(query, scorer.view(batch["candidates"]))

        others, log_shares, is_listed = self._others(batch["candidates"], draws.own("soft loss"))
        sampled = scorer.score(query, scorer.view(others[None])) + log_shares
        is_counted = is_listed | self._facts.contains(heads, relations, others[None])
        parts = [ops.where(chances > 0, listed, _IGNORED), ops.where(is_counted, _IGNORED, sampled)]
        total = log_sum_exp(ops.concatenate([log_sum_exp(part) for part in parts], axis=1))
        drift = total - ops.log(batch["demand"])[:, None] - _LEVEL_OVER_DEMAND
        soft = ops.sum(chances * (total - listed + _LEVEL_WEIGHT * drift * drift), axis=1)

        hard = super().compute_losses(batch, draws)["loss"]
        loss = self.alpha * soft + (1 - self.alpha) * hard
        return {"loss": loss, "soft_loss": soft, "hard_loss": hard}

    def _others(self, candidates: Tensor, seed: Tensor) -> tuple[Tensor, np.ndarray, Tensor]:
        """One entity from each class of ids, the log of the class's size, and which are listed."""
        entities = self.scorer.num_entities
        classes = min(_OTHERS, entities)
        sizes = np.bincount(np.arange(entities) % classes).astype(np.int32)
        draws = tf.random.stateless_uniform([classes], seed, 0, 2**30, tf.int32)
        others = draws % sizes * classes + tf.range(classes)
        count, columns = tf.shape(candidates)[0], candidates % classes
        hits = tf.cast(tf.gather(others, columns) == candidates, tf.float32)
        places = columns + classes * tf.range(count)[:, None]
        is_listed = tf.math.unsorted_segment_sum(hits, places, count * classes) > 0
        return others, np.log(sizes, dtype=np.float32), tf.reshape(is_listed, [count, classes])


def _drawing(lessons: Lessons) -> Callable[[Tensor, Tensor], dict[str, Any]]:
    """A closure, so that Keras does not take the tables for weights."""
    ends = np.cumsum(lessons.demand.astype(float) ** _DEMAND_POWER)
    edges = tf.constant(ends[:-1] / ends[-1])
    tables = {name: tf.constant(table) for name, table in lessons._asdict().items()}

    def draw(like: Tensor, seed: Tensor) -> dict[str, Any]:
        spots = tf.random.stateless_uniform(tf.shape(like), seed, dtype=tf.float64)
        chosen = tf.ensure_shape(tf.searchsorted(edges, spots), like.shape)
        return {name: tf.gather(table, chosen) for name, table in tables.items()}

    return draw
