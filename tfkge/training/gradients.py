"""Sparse gradients on their way to the optimiser."""

from typing import Any

import keras
import tensorflow as tf

from tfkge.optimizers import RowAdam

type Gradient = tf.Tensor | tf.IndexedSlices | None
_USUAL_SLICES = 1000


def compact(gradients: list[Gradient], weights: list[keras.Variable]) -> list[Gradient]:
    """Makes a sparse gradient dense where it has about as many slices as its weight has rows."""
    return [
        _dense(gradient, weight) if _is_crowded(gradient, weight) else gradient
        for gradient, weight in zip(gradients, weights, strict=True)
    ]


def add(*gradients: Any) -> Gradient:
    """The sum of several gradients of one weight."""
    if not isinstance(gradients[0], tf.IndexedSlices):
        return None if gradients[0] is None else tf.add_n(gradients)
    values = tf.concat([gradient.values for gradient in gradients], axis=0)
    indices = tf.concat([gradient.indices for gradient in gradients], axis=0)
    return tf.IndexedSlices(values, indices, gradients[0].dense_shape)


def apply(
    optimizer: keras.optimizers.Optimizer, gradients: list[Gradient], weights: list[keras.Variable]
) -> None:
    # Keras's optimisers square the slices of a repeated row before summing them, and its clipping
    # would measure them unsummed. Dense gradients are right for both.
    clips = optimizer.clipnorm or optimizer.clipvalue or optimizer.global_clipnorm
    if clips or not isinstance(optimizer, RowAdam):
        gradients = [_dense(*pair) for pair in zip(gradients, weights, strict=True)]
    optimizer.apply(gradients, weights)


def _is_crowded(gradient: Gradient, weight: keras.Variable) -> bool:
    if not isinstance(gradient, tf.IndexedSlices):
        return False
    # Replicas may have unequal shares of a batch, and must all choose alike.
    is_shared = tf.distribute.get_strategy().num_replicas_in_sync > 1
    return 3 * (_USUAL_SLICES if is_shared else gradient.indices.shape[0] or 0) > weight.shape[0]


def _dense(gradient: Gradient, weight: keras.Variable) -> Gradient:
    if not isinstance(gradient, tf.IndexedSlices):
        return gradient
    return tf.math.unsorted_segment_sum(gradient.values, gradient.indices, weight.shape[0])
