"""Small functions that the other ops and the layers share."""

from typing import Any, TypeAlias

from keras import ops

Tensor: TypeAlias = Any  # Keras has no common tensor type.

# Small enough to change no result, and large enough for 1 / sqrt(x)^3 to fit float32.
TINY = 1e-15


def dot(x: Tensor, y: Tensor) -> Tensor:
    """`x . y` over the last axis, which is kept with size 1."""
    return ops.sum(x * y, axis=-1, keepdims=True)


def sq_norm(x: Tensor) -> Tensor:
    """`|x|^2` over the last axis, which is kept with size 1."""
    return dot(x, x)


def safe_sqrt(x: Tensor) -> Tensor:
    """A square root whose gradient is finite at and below zero."""
    return ops.sqrt(ops.maximum(x, TINY))


def rows(table: Tensor, ids: Tensor) -> Tensor:
    """`table[ids]`."""
    return ops.take(table, ids, axis=0)
