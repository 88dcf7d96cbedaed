"""Trains a re-ranker on batches of `Examples`."""

from keras import ops

from tfkge.ops.basics import Batch, Tensor
from tfkge.ops.softmax import softplus
from tfkge.reasoning.reranker import Reranker, ranking_loss
from tfkge.training import Seeds, Trainer

_UNRANKED = 1e9  # Validation does not look past the candidates.


class RerankerTrainer(Trainer):
    """Trains `reranker`, in place.

    Args:
        outside_weight: That of the loss by which it learns whether the candidates miss the answer.
        leniency: As for `ranking_loss`.
    """

    loss_names = ("loss", "ranking_loss", "outside_loss")

    def __init__(self, reranker: Reranker, outside_weight: float, leniency: float) -> None:
        super().__init__()
        self.reranker = reranker
        self.outside_weight = outside_weight
        self.leniency = leniency
        self.built = True

    def compute_losses(self, batch: Batch, seeds: Seeds) -> dict[str, Tensor]:
        logits, outside = self._outputs(batch)
        logits += ops.cast(batch["log_sizes"], "float32")
        ranking = ranking_loss(ops.cast(batch["is_answer"], "float32"), logits, self.leniency)
        missed = softplus(outside) - (1 - batch["share_found"]) * outside
        loss = ranking + self.outside_weight * missed
        return {"loss": loss, "ranking_loss": ranking, "outside_loss": missed}

    def compute_ranks(self, batch: Batch) -> Tensor:
        return self._compiled.compiler(self._ranks)(batch)

    def _ranks(self, batch: Batch) -> Tensor:
        logits, is_answer = self._outputs(batch)[0], batch["is_answer"] > 0
        own = ops.sum(ops.where(is_answer, logits, 0.0), axis=1, keepdims=True)
        lost = ops.where(batch["is_rival"] > 0, (ops.sign(logits - own) + 1) / 2, 0.0)
        return ops.where(ops.any(is_answer, axis=1), 1 + ops.sum(lost, axis=1), _UNRANKED)

    def _outputs(self, batch: Batch) -> tuple[Tensor, Tensor]:
        inputs = (batch["relations"], batch["columns"], batch["is_open"] > 0, batch["edges"])
        return self.reranker.call(*inputs)
