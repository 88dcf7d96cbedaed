"""Scores queries against every entity, a tile at a time, in bounded memory."""

import math
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfkge import machine
from tfkge.layers import Scorer
from tfkge.ops import ranks, top_k
from tfkge.ops.basics import Tensor
from tfkge.ops.tiling import even_share, map_tiles, on_gpu, tile_rows

_TILE_SCORES = 3_000_000
_BLOCK_QUERIES = 512
_BLOCK_ENTITIES, _GPU_BLOCK_ENTITIES = 2**11, 2**17
# A block is whole vectors wide, so that no column is left to scalar code, which rounds otherwise.
_LANES = 64

Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]


def xla(function: Callable[..., Any]) -> Callable[..., Any]:
    machine.keep_freed_memory()
    return tf.function(function, jit_compile=True, autograph=False)


class Sweep:
    """Each stage is a program of its own, as XLA would otherwise recompute scores in each use.

    That is faster, and scores the answer by the very same instructions as its rivals.
    """

    def __init__(self, scorer: Scorer, compiler: Compiler = xla) -> None:
        self._num_entities = scorer.num_entities
        self._table = compiler(scorer.table)
        self._prepare = compiler(scorer.prepare)
        self._scores = compiler(lambda query, *tails: scorer.score(query, scorer.view(*tails)))
        self._places_lost = compiler(ranks.places_lost)
        self._shortlist = compiler(top_k.shortlist)

    def ranks(self, heads: Tensor, relations: Tensor, answers: Tensor, known: Tensor) -> Tensor:
        """`[B]` ranks of the answers, not counting the `[B, K]` entities in `known`."""
        entities = self._num_entities
        widest = _GPU_BLOCK_ENTITIES if on_gpu() else _BLOCK_ENTITIES
        width = _LANES * even_share(math.ceil(entities / _LANES), widest // _LANES)
        size = even_share(heads.shape[0] or _BLOCK_QUERIES, min(_BLOCK_QUERIES, width))

        def tile(heads: Tensor, relations: Tensor, answers: Tensor, known: Tensor) -> Tensor:
            query = self._prepare(heads, relations)
            own = self._scores(query, tf.pad(answers, [[0, width - size]])[None])
            targets = tf.linalg.diag_part(own)
            masks = ranks.filter_masks(answers, known, entities, width)

            def add_block(block: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
                ids = tf.minimum(block * width + tf.range(width), entities - 1)
                mask, left = masks[block // ranks.BLOCKS_PER_MASK], entities - block * width
                lost = self._places_lost(self._scores(query, ids[None]), targets, mask, block, left)
                return block + 1, total + tf.cast(lost, tf.float64)

            start = (tf.constant(0), tf.ones([size], tf.float64))
            _, total = tf.while_loop(
                lambda block, _: block * width < entities, add_block, start, parallel_iterations=1
            )
            return tf.cast(total, tf.float32)

        return map_tiles(tile, (heads, relations, answers, known), size, tf.float32)

    def top_k(self, heads: Tensor, relations: Tensor, k: int, pool: Tensor = None) -> Tensor:
        """The `[B, k]` best of all entities, or of the `[C]` in `pool`, in no particular order."""
        tails = (None, self._table()) if pool is None else (pool[None],)

        def tile(heads: Tensor, relations: Tensor) -> Tensor:
            scores = self._scores(self._prepare(heads, relations), *tails)
            return top_k.select(scores, self._shortlist(scores, k), k)

        width = self._num_entities if pool is None else pool.shape[0]
        size = tile_rows(width, _TILE_SCORES, heads.shape[0])
        best = map_tiles(tile, (heads, relations), size, tf.int32)
        return tf.ensure_shape(best if pool is None else tf.gather(pool, best), [heads.shape[0], k])
