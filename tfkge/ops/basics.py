"""Small functions that the other ops and the layers share."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

type Tensor = Any  # Keras has no common tensor type.
#: Tensors with a row for each example, by name. `tfkge.datasets.batches` lists the names.
type Batch = dict[str, Tensor]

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
    """`table[ids]`. `ops.take` would spend time on wrapping negative ids."""
    return tf.gather(table.value if isinstance(table, keras.Variable) else table, ids)


def query_keys(heads: Tensor, relations: Tensor, num_relations: int) -> Tensor:
    """One int64 for each query, in the order of heads and then of relations and reciprocals."""
    return tf.cast(heads, tf.int64) * (2 * num_relations) + tf.cast(relations, tf.int64)


def use_full_precision() -> None:
    """Turns a GPU's TF32 off. Distances are differences of products, and its 10 bits lose them."""
    tf.config.experimental.enable_tensor_float_32_execution(False)
