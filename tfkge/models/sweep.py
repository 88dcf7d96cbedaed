"""Scores queries against every entity, a tile at a time, in bounded memory."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfkge import machine
from tfkge.layers import Scorer
from tfkge.ops import ranks, top_k
from tfkge.ops.basics import Tensor
from tfkge.ops.tiling import map_tiles, tile_rows

_TILE_SCORES = 3_000_000

Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]


def xla(function: Callable[..., Any]) -> Callable[..., Any]:
    machine.keep_freed_memory()
    return tf.function(function, jit_compile=True, autograph=False)


class Sweep:
    """Each stage is a program of its own, as XLA would otherwise recompute scores in each use.

    That is faster, and gives the answer and its rivals the very same row of scores.
    """

    def __init__(self, scorer: Scorer, compiler: Compiler = xla) -> None:
        self._num_entities = scorer.num_entities
        self._table = compiler(scorer.table)
        self._scores = compiler(
            lambda table, heads, relations: scorer.score(
                scorer.prepare(heads, relations), scorer.view(None, table)
            )
        )
        self._raw_ranks = compiler(ranks.raw_ranks)
        self._shortlist = compiler(top_k.shortlist)

    def ranks(self, heads: Tensor, relations: Tensor, answers: Tensor, known: Tensor) -> Tensor:
        """`[B]` ranks of the answers, not counting the `[B, K]` entities in `known`."""

        def filtered(scores: Tensor, answers: Tensor, known: Tensor) -> Tensor:
            return self._raw_ranks(scores, answers) - ranks.places_lost_to(scores, answers, known)

        return self._map(filtered, tf.float32, heads, relations, answers, known)

    def top_k(self, heads: Tensor, relations: Tensor, k: int) -> Tensor:
        """The `[B, k]` best entities, in no particular order."""

        def best(scores: Tensor) -> Tensor:
            return top_k.select(scores, self._shortlist(scores, k), k)

        return tf.ensure_shape(self._map(best, tf.int32, heads, relations), [heads.shape[0], k])

    def _map(self, reduce: Callable[..., Tensor], dtype: tf.DType, *per_query: Tensor) -> Tensor:
        table = self._table()

        def tile(heads: Tensor, relations: Tensor, *others: Tensor) -> Tensor:
            return reduce(self._scores(table, heads, relations), *others)

        size = tile_rows(self._num_entities, _TILE_SCORES, per_query[0].shape[0])
        return map_tiles(tile, per_query, size, dtype)
