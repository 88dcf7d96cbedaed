"""Filtered ranks, with ties at their mean rank, counted one block of entities at a time."""

import math

import tensorflow as tf

from tfkge.ops.basics import Tensor

BLOCKS_PER_MASK = 8


def filter_masks(answers: Tensor, known: Tensor, entities: int, width: int) -> Tensor:
    """`[masks, B, width]` bytes with a bit set for each entity that is no rival of a row's answer.

    Entity `e` is in block `e // width`, and each mask has the bits of eight blocks. `known` is
    `[B, K]`, without repeats but for the answer itself, which is the padding.
    """
    shape = [math.ceil(entities / width / BLOCKS_PER_MASK), answers.shape[0], width]
    ids = tf.concat([answers[:, None], known], axis=1)
    is_new = (ids != answers[:, None]) | (tf.range(tf.shape(ids)[1]) == 0)
    blocks = tf.truncatediv(ids, width)
    bits = tf.bitwise.left_shift(tf.cast(is_new, tf.int32), blocks & (BLOCKS_PER_MASK - 1))
    rows = tf.truncatediv(blocks, BLOCKS_PER_MASK) * shape[1] + tf.range(shape[1])[:, None]
    spots = tf.cast(rows - blocks, tf.int64) * width + tf.cast(ids, tf.int64)
    flat = tf.scatter_nd(spots[..., None], tf.cast(bits, tf.uint8), [math.prod(shape)])
    return tf.reshape(flat, shape)


def places_lost(
    scores: Tensor, targets: Tensor, mask: Tensor, block: Tensor, count: Tensor
) -> Tensor:
    """How many rivals in the first `count` columns beat each target; NaN if one is not finite.

    `scores` are those of `block`, and `mask` is its one of the `filter_masks`.
    """
    bit = tf.cast(tf.bitwise.left_shift(1, block % BLOCKS_PER_MASK), tf.uint8)
    is_rival = (tf.bitwise.bitwise_and(mask, bit) == 0) & (tf.range(scores.shape[1]) < count)
    lost = tf.where(scores > targets[:, None], 1.0, tf.where(scores == targets[:, None], 0.5, 0.0))
    is_finite = tf.abs(scores) < math.inf
    return tf.reduce_sum(tf.where(is_finite, tf.where(is_rival, lost, 0.0), math.nan), axis=1)
