"""Scores queries against every entity, a tile at a time, in bounded memory."""

import math

import tensorflow as tf

from tfkge.layers import Scorer
from tfkge.ops import ranks, top_k
from tfkge.ops.basics import Tensor
from tfkge.ops.compiling import Compiler, uncompiled, xla
from tfkge.ops.tiling import even_share, map_tiles, on_gpu, tile_rows
from tfkge.ranking.ranker import LAST

_TILE_SCORES = 3_000_000
_BLOCK_QUERIES = 1024
_BLOCK_ENTITIES, _GPU_BLOCK_ENTITIES = 2**10, 2**16
# A block is whole vectors wide, so that no column is left to scalar code, which rounds otherwise.
_LANES = 64


class TiledScorer:
    """TensorFlow functions, for use inside a step too.

    Scores are stored between stages, as XLA would otherwise recompute them in each use.
    """

    def __init__(self, scorer: Scorer, compiler: Compiler = xla) -> None:
        self._num_entities = scorer.num_entities
        self._table = compiler(scorer.table)
        self._prepare = compiler(scorer.prepare)
        self._scores = compiler(lambda query, *tails: scorer.score(query, scorer.view(*tails)))
        # One block is ranked sooner than it is compiled.
        is_small = scorer.num_entities <= _BLOCK_ENTITIES
        self._ranks = (uncompiled if is_small else compiler)(self._rank_tile)
        self._scorer = scorer
        self._shortlist = compiler(top_k.shortlist)

    def ranks(self, heads: Tensor, relations: Tensor, answers: Tensor, known: Tensor) -> Tensor:
        """`[B]` ranks of the answers, not counting the `[B, K]` entities in `known`."""
        entities = self._num_entities
        widest = _GPU_BLOCK_ENTITIES if on_gpu() else _BLOCK_ENTITIES
        width = _LANES * even_share(math.ceil(entities / _LANES), widest // _LANES)
        size = even_share(heads.shape[0] or _BLOCK_QUERIES, min(_BLOCK_QUERIES, width))

        def tile(heads: Tensor, relations: Tensor, answers: Tensor, known: Tensor) -> Tensor:
            masks = ranks.filter_masks(answers, known, entities, width)
            return self._ranks(heads, relations, answers, masks)

        return map_tiles(tile, (heads, relations, answers, known), size, tf.float32)

    def _rank_tile(
        self, heads: Tensor, relations: Tensor, answers: Tensor, masks: Tensor
    ) -> Tensor:
        """Each turn counts the block that the last one scored. Block -1 holds the answers.

        So one piece of code scores the answers and their rivals, and ties are exact.
        """
        scorer, entities, (_, size, width) = self._scorer, self._num_entities, masks.shape
        query = scorer.prepare(heads, relations)

        def turn(
            block: Tensor, scores: Tensor, targets: Tensor, total: Tensor
        ) -> tuple[Tensor, ...]:
            own = tf.gather(scores, tf.range(size), batch_dims=1)
            targets = tf.where(block == -1, own, targets)
            counted = tf.maximum(block, 0)
            mask, left = masks[counted // ranks.BLOCKS_PER_MASK], entities - counted * width
            lost = ranks.places_lost(scores, targets, mask, counted, left)
            total += tf.cast(tf.where(block < 0, 0.0, lost), tf.float64)
            ids = tf.minimum((block + 1) * width + tf.range(width), entities - 1)
            ids = tf.where(block == -2, tf.pad(answers, [[0, width - size]]), ids)
            return block + 1, scorer.score(query, scorer.view(ids[None])), targets, total

        start = (-2, tf.zeros([size, width]), tf.zeros([size]), tf.ones([size], tf.float64))
        *_, total = tf.while_loop(lambda block, *_: block * width < entities, turn, start)
        return tf.cast(total, tf.float32)

    def top_k(
        self,
        heads: Tensor,
        relations: Tensor,
        k: int,
        pool: Tensor = None,
        known: Tensor = None,
        in_order: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """The `[B, k]` scores and ids of the best of all entities, or of the `[C]` in `pool`.

        `known`, if given, is ragged: for each row, the columns that come after all others.
        """
        tails = (None, self._table()) if pool is None else (pool[None],)

        def tile(heads: Tensor, relations: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
            scores = self._scores(self._prepare(heads, relations), *tails)
            if known is not None:
                own = tf.gather(known, rows)
                places = tf.stack([own.value_rowids(), own.values], axis=1)
                scores = tf.tensor_scatter_nd_update(scores, places, tf.fill([tf.size(own)], LAST))
            return top_k.select(scores, self._shortlist(scores, k), k, in_order)

        width = self._num_entities if pool is None else pool.shape[0]
        size = tile_rows(width, _TILE_SCORES, heads.shape[0])
        queries = (heads, relations, tf.range(tf.size(heads)))
        scores, best = map_tiles(tile, queries, size, (tf.float32, tf.int32))
        best = best if pool is None else tf.gather(pool, best)
        return scores, tf.ensure_shape(best, [heads.shape[0], k])
