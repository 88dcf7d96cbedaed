"""The loss on true triples: each is scored against negative tails."""

import dataclasses
from typing import Any

import tensorflow as tf

from tfkge.layers import Scorer
from tfkge.losses import RankingLoss
from tfkge.ops.basics import Tensor, rows
from tfkge.settings import Negatives

# A score that adds nothing to any loss, and stays finite when a loss scales it.
_IGNORED = -1e9


@dataclasses.dataclass(frozen=True)
class Contrast:
    scorer: Scorer
    loss: RankingLoss
    negatives: Negatives

    def __call__(self, query: Any, batch: dict[str, Tensor], seed: Tensor) -> Tensor:
        """`[B]` losses. A batch's own `[B, C]` `negatives` take the place of drawn ones."""
        scorer, answers = self.scorer, batch["tails"][:, None]
        ids = batch["negatives"] if "negatives" in batch else self._draw(answers, seed)
        positive = scorer.score(query, scorer.view(answers))[:, 0]
        negative = scorer.score(query, scorer.view(ids))
        is_answer = answers == (tf.range(scorer.num_entities) if ids is None else ids)
        losses = self.loss.call(positive, tf.where(is_answer, _IGNORED, negative))

        heads, tails = (rows(scorer.entity, batch[side]) for side in ("heads", "tails"))
        penalty = scorer.penalty(heads, batch["relations"], tails)
        return losses if penalty is None else losses + penalty

    def _draw(self, answers: Tensor, seed: Tensor) -> Tensor | None:
        if self.negatives.count == "all":
            return None
        shape = [1 if self.negatives.shared else tf.shape(answers)[0], self.negatives.count]
        return tf.random.stateless_uniform(shape, seed, 0, self.scorer.num_entities, tf.int32)
