"""A student that learns from a teacher's soft labels, and from the facts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from keras import ops

from tfkge.datasets.triples import Ids
from tfkge.layers import Scorer
from tfkge.methods.tutoring.settings import TutoringSettings
from tfkge.models import LinkPredictor
from tfkge.ops.basics import TINY, Batch, Tensor, query_keys
from tfkge.ops.softmax import log_sum_exp, softplus
from tfkge.training import ScorerTrainer, Seeds
from tfkge.training.fact_filter import FactFilter
from tfkge.training.negative_sampling import IGNORED


class SoftLabels(NamedTuple):
    """Sorted `[Q, 2]` queries, the `[Q]` answers that they lack, and `[Q, K]` likely ones.

    A chance of zero marks a candidate that is to be ignored.
    """

    queries: Ids
    missing: np.ndarray
    candidates: Ids
    chances: np.ndarray


class Student(ScorerTrainer):
    """Trains `junior`, in place. It has its own losses, and does not use `compile`'s.

    Some of a batch's facts give way to queries, drawn by the answers that they probably lack. The
    others learn their own query's soft label, if it has one, and to put their tail above it.

    Args:
        emphasis: For each soft label, a factor on how often its query is drawn.
    """

    loss_names = ("loss", "soft_loss", "hard_loss")

    def __init__(
        self,
        junior: LinkPredictor,
        labels: SoftLabels,
        settings: TutoringSettings,
        emphasis: np.ndarray | float = 1.0,
    ) -> None:
        super().__init__()
        self.scorer = junior.scorer
        self.vocabulary = junior.vocabulary
        self.settings = settings
        self._facts = FactFilter(self.scorer)
        self._choose_labels = _choosing(labels, self.scorer, settings, emphasis)
        self.built = True

    def prepare_fit(self, examples: Callable[[], Ids]) -> None:
        self._facts.fill(examples())

    def complete_batch(self, batch: Batch, seeds: Seeds) -> Batch:
        return batch | self._choose_labels(batch, seeds.own("candidates"))

    def compute_losses(self, batch: Batch, seeds: Seeds) -> dict[str, Tensor]:
        """The soft loss is a cross-entropy over all the entities that are not known answers."""
        scorer, settings, chances = self.scorer, self.settings, batch["chances"]
        heads, relations = ops.unstack(batch["queries"], axis=1)
        query = scorer.prepare(heads, relations, training=True)
        listed = scorer.score(query, scorer.view(batch["candidates"]))

        others, log_sizes, is_listed = self._others(batch["candidates"], seeds.own("soft loss"))
        sampled = scorer.score(query, scorer.view(others[None])) + log_sizes
        is_listed &= batch["is_idle"][:, None] == 0
        is_counted = is_listed | self._facts.contains(heads, relations, others[None])
        parts = [ops.where(chances > 0, listed, IGNORED), ops.where(is_counted, IGNORED, sampled)]
        total = log_sum_exp(ops.concatenate([log_sum_exp(part) for part in parts], axis=1))
        drift = total - ops.log(batch["missing"])[:, None] - settings.level
        soft = ops.sum(chances * (total - listed + settings.level_weight * drift * drift), axis=1)

        known = scorer.score(query, scorer.view(batch["tails"][:, None]))
        hard = batch["is_own"] * softplus(total - known)[:, 0]
        excess = batch["is_idle"] * ops.relu(drift[:, 0])
        loss = (
            soft
            + settings.level_weight * excess * excess
            + (1 - settings.alpha) * (hard - batch["is_own"] * soft)
        )
        return {"loss": loss, "soft_loss": soft, "hard_loss": hard}

    def _others(self, candidates: Tensor, seed: Tensor) -> tuple[Tensor, np.ndarray, Tensor]:
        """One entity from each class of ids, the log of the class's size, and which are listed."""
        entities = self.scorer.num_entities
        classes = min(self.settings.sampled_entities, entities)
        sizes = np.bincount(np.arange(entities) % classes).astype(np.int32)
        offsets = tf.random.stateless_uniform([classes], seed, 0, 2**30, tf.int32)
        others = offsets % sizes * classes + tf.range(classes)
        count, columns = tf.shape(candidates)[0], candidates % classes
        hits = tf.cast(tf.gather(others, columns) == candidates, tf.float32)
        places = columns + classes * tf.range(count)[:, None]
        is_listed = tf.math.unsorted_segment_sum(hits, places, count * classes) > 0
        return others, np.log(sizes, dtype=np.float32), tf.reshape(is_listed, [count, classes])


def _choosing(
    labels: SoftLabels, scorer: Scorer, settings: TutoringSettings, emphasis: np.ndarray | float
) -> Callable[[Batch, Tensor], Batch]:
    """A closure, so that Keras does not take the tables for weights."""
    ends = np.cumsum(emphasis * labels.missing.astype(float) ** settings.query_power)
    share, taught = settings.fact_share, 1 - settings.idle_share
    edges = tf.constant(share + (taught - share) * ends[:-1] / ends[-1])
    num_relations, least = scorer.num_relations, settings.least_missing * settings.hidden_share
    keys = query_keys(labels.queries[:, 0], labels.queries[:, 1], num_relations)
    tables = {
        name: tf.constant(table) for name, table in labels._asdict().items() if name != "queries"
    }

    def choose(batch: Batch, seed: Tensor) -> Batch:
        own = query_keys(batch["heads"], batch["relations"], num_relations)
        spots, anywhere = tf.unstack(
            tf.random.stateless_uniform([2, tf.size(own)], seed, dtype=tf.float64), 2
        )
        spots = tf.ensure_shape(spots, batch["heads"].shape)
        uniform = tf.cast(anywhere * (2 * num_relations * scorer.num_entities), tf.int64)
        needy = tf.gather(keys, tf.searchsorted(edges, spots))
        asked = tf.where(spots < share, own, tf.where(spots < taught, needy, uniform))
        asked = tf.ensure_shape(asked, spots.shape)
        chosen = tf.minimum(tf.searchsorted(keys, asked), len(labels.queries) - 1)
        rows = {name: tf.gather(table, chosen) for name, table in tables.items()}
        is_idle = tf.gather(keys, chosen) != asked
        queries = tf.stack([asked // (2 * num_relations), asked % (2 * num_relations)], axis=1)
        at_most = tf.where(spots < share, float(labels.missing.min()), max(least, TINY))
        return rows | {
            "queries": tf.cast(queries, tf.int32),
            "missing": tf.where(is_idle, at_most, rows["missing"]),
            "chances": tf.where(is_idle[:, None], 0.0, rows["chances"]),
            "is_own": tf.cast(spots < share, tf.float32),
            "is_idle": tf.cast(is_idle, tf.float32),
        }

    return choose
