"""The loss on true triples: each is scored against negative tails."""

from typing import Any

import numpy as np
import tensorflow as tf

from tfkge.layers import Scorer
from tfkge.losses import RankingLoss
from tfkge.models.draws import Draws
from tfkge.models.fact_filter import FactFilter
from tfkge.ops.basics import Tensor, rows
from tfkge.settings import Negatives

# A score that adds nothing to any loss, and stays finite when a loss scales it.
_IGNORED = -1e9


class Contrast:
    def __init__(self, scorer: Scorer, loss: RankingLoss, negatives: Negatives) -> None:
        self.scorer = scorer
        self.loss = loss
        self.negatives = negatives
        self.facts = FactFilter(scorer) if negatives.filtered else None

    def __call__(self, query: Any, batch: dict[str, Tensor], draws: Draws) -> Tensor:
        """`[B]` losses. A batch's own `[B, C]` `negatives` take the place of drawn ones."""
        scorer, answers = self.scorer, batch["tails"][:, None]
        ids = batch["negatives"] if "negatives" in batch else self._draw(answers, draws)
        positive = scorer.score(query, scorer.view(answers))[:, 0]
        negative = scorer.score(query, scorer.view(ids))
        tail_ids = tf.range(scorer.num_entities) if ids is None else ids
        is_answer = answers == tail_ids
        if self.facts:
            is_answer |= self.facts.contains(batch["heads"], batch["relations"], tail_ids)
        negative = tf.where(is_answer, _IGNORED, negative)
        if self.negatives.resampled and "negatives" not in batch:
            losses = self._resampled(query, positive, tf.stop_gradient(negative), ids, draws)
        else:
            losses = self.loss.call(positive, negative)

        heads, tails = (rows(scorer.entity, batch[side]) for side in ("heads", "tails"))
        penalty = scorer.penalty(heads, batch["relations"], tails)
        return losses if penalty is None else losses + penalty

    def _resampled(
        self, query: Any, positive: Tensor, negative: Tensor, ids: Tensor, draws: Draws
    ) -> Tensor:
        """The same losses, whose gradient reaches only one negative of each of a few groups."""
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(negative)
            losses = self.loss.call(positive, negative)
        groups = self.negatives.resampled or 1
        size = negative.shape[1] // groups
        shares = tf.reshape(tape.gradient(losses, negative), [-1, size])
        # A running sum as a matmul: XLA's cumsum is slower.
        running = tf.matmul(shares, np.tri(size, dtype=np.float32).T)
        total = running[:, -1:]
        threshold = total * tf.random.stateless_uniform(tf.shape(total), draws.own("resampling"))
        passed = tf.reduce_sum(tf.cast(running[:, :-1] < threshold, tf.float32), axis=1)
        columns = tf.reshape(tf.cast(passed, tf.int32), [-1, groups]) + size * tf.range(groups)
        chosen = (
            tf.gather(ids[0], columns)
            if self.negatives.shared
            else tf.gather(ids, columns, batch_dims=1)
        )
        scores = self.scorer.score(query, self.scorer.view(chosen))
        weights = tf.stop_gradient(tf.reshape(total, [-1, groups]))
        return losses + tf.reduce_sum(weights * (scores - tf.stop_gradient(scores)), axis=1)

    def _draw(self, answers: Tensor, draws: Draws) -> Tensor | None:
        if self.negatives.count == "all":
            return None
        seed = draws.shared() if self.negatives.shared else draws.own("negatives")
        shape = [1 if self.negatives.shared else tf.shape(answers)[0], self.negatives.count]
        return tf.random.stateless_uniform(shape, seed, 0, self.scorer.num_entities, tf.int32)
