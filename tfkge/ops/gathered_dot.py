"""Dot products with gathered rows, without ever holding `[B, C, d]`."""

import tensorflow as tf

from tfkge.ops.basics import Tensor
from tfkge.ops.tiling import from_tiles, map_tiles, tile_rows, to_tiles

_TILE_ELEMENTS = 2**16


def gathered_dot(table: Tensor, ids: Tensor, x: Tensor) -> Tensor:
    """`result[b, c] = table[ids[b, c]] . x[b]`. The gradient of `table` is dense.

    Shapes: `table` `[N, d]`, `ids` `[B, C]`, `x` `[B, d]`.
    """
    return _gathered_dot(*map(tf.convert_to_tensor, (table, ids, x)))


@tf.custom_gradient
def _gathered_dot(table: Tensor, ids: Tensor, x: Tensor) -> tuple[Tensor, object]:
    size = tile_rows((ids.shape[1] or 256) * table.shape[1], _TILE_ELEMENTS, ids.shape[0])

    def forward(tile_ids: Tensor, tile_x: Tensor) -> Tensor:
        return tf.einsum("bcd,bd->bc", tf.gather(table, tile_ids), tile_x)

    def backward(upstream: Tensor) -> tuple[Tensor, None, Tensor]:
        tiles = tuple(to_tiles(tensor, size) for tensor in (ids, x, upstream))
        count = tf.shape(tiles[0])[0]

        def step(i: Tensor, d_table: Tensor, d_x: tf.TensorArray) -> tuple[Tensor, ...]:
            tile_ids, tile_x, weights = (tf.gather(tensor, i) for tensor in tiles)
            updates = weights[:, :, None] * tile_x[:, None, :]
            return (
                i + 1,
                tf.tensor_scatter_nd_add(d_table, tile_ids[:, :, None], updates),
                d_x.write(i, tf.einsum("bcd,bc->bd", tf.gather(table, tile_ids), weights)),
            )

        start = (0, tf.zeros_like(table), tf.TensorArray(x.dtype, count))
        _, d_table, d_x = tf.while_loop(
            lambda i, *_: i < count, step, start, maximum_iterations=count
        )
        return d_table, None, from_tiles(d_x.stack(), x)

    # The tape would otherwise record the loop, and keep every tile for a gradient never asked for.
    table, x = tf.stop_gradient(table), tf.stop_gradient(x)
    return map_tiles(forward, (ids, x), size, x.dtype), backward
