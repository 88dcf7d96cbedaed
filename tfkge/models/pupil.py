"""A Junior that learns from a Tutor's lessons, and from the facts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from keras import ops

from tfkge.datasets.triples import Ids
from tfkge.models.contrast import IGNORED
from tfkge.models.draws import Draws
from tfkge.models.fact_filter import FactFilter
from tfkge.models.link_predictor import LinkPredictor
from tfkge.models.ranking_model import Batch, RankingModel
from tfkge.ops.basics import Tensor, query_keys
from tfkge.ops.softmax import log_sum_exp, softplus

_OTHERS = 512
_OWN_SHARE = 0.5
# Below 1, rare queries get more than their share of the lessons.
_DEMAND_POWER = 0.75
# A softmax leaves each query's level free. Tying it to the demand lets all scores be compared.
_LEVEL_OVER_DEMAND, _LEVEL_WEIGHT = 3.0, 0.03


class Lessons(NamedTuple):
    """Sorted `[Q, 2]` queries, the `[Q]` demand for them, and `[Q, K]` answers with their chances.

    Every training query has one. A chance of zero marks a candidate that is to be ignored.
    """

    queries: Ids
    demand: np.ndarray
    candidates: Ids
    chances: np.ndarray


class Pupil(RankingModel):
    """Trains `junior`, in place. It has its own losses, and does not use `compile`'s.

    Half of a batch's examples give way to a lesson drawn by demand. The others take their own
    query's lesson, with weight `alpha`, and with the rest learn to put their tail above it.
    """

    loss_names = ("loss", "soft_loss", "hard_loss")

    def __init__(self, junior: LinkPredictor, lessons: Lessons, alpha: float) -> None:
        super().__init__()
        self.scorer = junior.scorer
        self.vocabulary = junior.vocabulary
        self.alpha = alpha
        self._facts = FactFilter(self.scorer)
        self._choose_lessons = _choosing(lessons, self.scorer.num_relations)
        self.built = True

    def study(self, examples: Callable[[], Ids]) -> None:
        self._facts.fill(examples())

    def complete_batch(self, batch: Batch, draws: Draws) -> Batch:
        return batch | self._choose_lessons(batch, draws.own("candidates"))

    def compute_losses(self, batch: Batch, draws: Draws) -> dict[str, Tensor]:
        """The soft loss is a cross-entropy over all the entities that are not known answers."""
        scorer, chances = self.scorer, batch["chances"]
        heads, relations = ops.unstack(batch["queries"], axis=1)
        query = scorer.prepare(heads, relations, training=True)
        listed = scorer.score(query, scorer.view(batch["candidates"]))

        others, log_sizes, is_listed = self._others(batch["candidates"], draws.own("soft loss"))
        sampled = scorer.score(query, scorer.view(others[None])) + log_sizes
        is_counted = is_listed | self._facts.contains(heads, relations, others[None])
        parts = [ops.where(chances > 0, listed, IGNORED), ops.where(is_counted, IGNORED, sampled)]
        total = log_sum_exp(ops.concatenate([log_sum_exp(part) for part in parts], axis=1))
        drift = total - ops.log(batch["demand"])[:, None] - _LEVEL_OVER_DEMAND
        soft = ops.sum(chances * (total - listed + _LEVEL_WEIGHT * drift * drift), axis=1)

        known = scorer.score(query, scorer.view(batch["tails"][:, None]))
        hard = batch["is_own"] * softplus(total - known)[:, 0]
        loss = soft + (1 - self.alpha) * (hard - batch["is_own"] * soft)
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


def _choosing(lessons: Lessons, num_relations: int) -> Callable[[Batch, Tensor], Batch]:
    """A closure, so that Keras does not take the tables for weights."""
    ends = np.cumsum(lessons.demand.astype(float) ** _DEMAND_POWER)
    edges = tf.constant(_OWN_SHARE + (1 - _OWN_SHARE) * ends[:-1] / ends[-1])
    keys = query_keys(lessons.queries[:, 0], lessons.queries[:, 1], num_relations)
    tables = {name: tf.constant(table) for name, table in lessons._asdict().items()}

    def choose(batch: Batch, seed: Tensor) -> Batch:
        own = tf.searchsorted(keys, query_keys(batch["heads"], batch["relations"], num_relations))
        spots = tf.random.stateless_uniform(tf.shape(own), seed, dtype=tf.float64)
        is_own = tf.ensure_shape(spots < _OWN_SHARE, batch["heads"].shape)
        chosen = tf.where(is_own, own, tf.searchsorted(edges, spots))
        rows = {name: tf.gather(table, chosen) for name, table in tables.items()}
        return rows | {"is_own": tf.cast(is_own, tf.float32)}

    return choose
