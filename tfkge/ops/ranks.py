"""Filtered ranks, with ties at their mean rank."""

from keras import ops

from tfkge.ops.basics import Tensor


def _places_lost(scores: Tensor, target: Tensor) -> Tensor:
    lost = ops.where(scores > target, 1.0, ops.where(scores == target, 0.5, 0.0))
    return ops.where(ops.abs(scores) < float("inf"), lost, float("nan"))


def raw_ranks(scores: Tensor, answers: Tensor) -> Tensor:
    """The rank of column `answers[b]` in each row; NaN if the row has a score that is not finite.

    >>> raw_ranks(ops.array([[1.0, 3.0, 3.0, 9.0]]), ops.array([1])).numpy()
    array([2.5], dtype=float32)
    """
    target = ops.take_along_axis(scores, answers[:, None], axis=1)
    return 0.5 + ops.sum(_places_lost(scores, target), axis=1)


def places_lost_to(scores: Tensor, answers: Tensor, others: Tensor) -> Tensor:
    """How much of each raw rank is due to the columns `others`, which filtering takes off.

    `others` is `[B, K]`, without repeats but for the answer itself, which is the padding.
    """
    target = ops.take_along_axis(scores, answers[:, None], axis=1)
    lost = _places_lost(ops.take_along_axis(scores, others, axis=1), target)
    return ops.sum(ops.where(others == answers[:, None], 0.0, lost), axis=1)
