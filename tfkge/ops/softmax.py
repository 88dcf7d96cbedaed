"""Softplus and softmax terms, written for XLA's CPU back end."""

from keras import ops

from tfkge.ops.basics import Tensor


@ops.custom_gradient
def softplus(x: Tensor) -> tuple[Tensor, object]:
    """`log(1 + e^x)`, with one exponential for both the value and the gradient."""
    decay = ops.exp(-ops.abs(x))
    return (
        ops.maximum(x, 0.0) + ops.log(1 + decay),
        lambda upstream: upstream * ops.where(x > 0, 1.0, decay) / (1 + decay),
    )


def log_sum_exp(x: Tensor) -> Tensor:
    """`log sum e^x` over the last axis, which is kept with size 1."""
    peak = ops.stop_gradient(ops.max(x, axis=-1, keepdims=True))
    return peak + ops.log(ops.sum(ops.exp(x - peak), axis=-1, keepdims=True))


def softmax_divergence(p_logits: Tensor, q_logits: Tensor) -> Tensor:
    """`KL(softmax(p) || softmax(q))` over the last axis, which is dropped."""
    shifted = p_logits - ops.stop_gradient(ops.max(p_logits, axis=-1, keepdims=True))
    mass = ops.exp(shifted)
    total = ops.sum(mass, axis=-1)
    expected_gap = ops.sum(mass * (shifted - q_logits), axis=-1) / total
    return expected_gap - ops.log(total) + log_sum_exp(q_logits)[..., 0]
