"""The candidates that MulDE's Junior asks its teachers about, and the teachers' scores."""

from collections.abc import Sequence

import tensorflow as tf

from tfkge.datasets.triples import Ids
from tfkge.layers import Scorer
from tfkge.models.sweep import Compiler, Sweep
from tfkge.ops.basics import Tensor, query_keys

_QUERIES_PER_CHUNK = 4096


class Miner:
    """Mines now, or serves what `refresh` has kept."""

    def __init__(
        self, junior: Scorer, teachers: Sequence[Scorer], k: int, sweep: Sweep, compiler: Compiler
    ) -> None:
        self._k = k
        self._sweep = sweep
        self._num_relations = junior.num_relations
        self._teachers = [compiler(teacher.call) for teacher in teachers]
        self._keys: Tensor = None
        self._kept: list[tf.Variable] = []

    def ask(self, heads: Tensor, relations: Tensor, candidates: Tensor) -> list[Tensor]:
        """Each teacher's `[B, K]` scores."""
        return [teacher(heads, relations, candidates) for teacher in self._teachers]

    def mine(self, heads: Tensor, relations: Tensor) -> list[Tensor]:
        """The Junior's `[B, K]` best entities, followed by each teacher's scores of them."""
        candidates = self._sweep.top_k(heads, relations, self._k)
        return [candidates, *self.ask(heads, relations, candidates)]

    @property
    def keeps(self) -> bool:
        return bool(self._kept)

    def track(self, keys: Ids | None) -> None:
        """Makes room for the queries with these sorted `query_keys`, or for none."""
        self._kept = []
        if keys is None:
            return
        self._keys = tf.constant(keys)
        shape = (len(self._keys), self._k)
        dtypes = [tf.int32] + [tf.float32] * len(self._teachers)
        self._kept = [tf.Variable(tf.zeros(shape, dtype), trainable=False) for dtype in dtypes]
        self._refresh_rows = tf.function(self._mine_rows, autograph=False)

    def refresh(self) -> None:
        queries = len(self._keys)
        chunks = -(-queries // _QUERIES_PER_CHUNK)
        size = -(-queries // chunks)
        for start in range(0, queries, size):
            self._refresh_rows(tf.minimum(tf.range(start, start + size), queries - 1))

    def kept_or_mined(self, heads: Tensor, relations: Tensor) -> list[Tensor]:
        """What `mine` gave at the last refresh, unless `track` did not see all these queries."""
        if not self._kept:
            return self.mine(heads, relations)
        keys = query_keys(heads, relations, self._num_relations)
        positions = tf.minimum(tf.searchsorted(self._keys, keys), len(self._keys) - 1)
        return tf.cond(
            tf.reduce_all(tf.gather(self._keys, positions) == keys),
            lambda: [tf.gather(table, positions) for table in self._kept],
            lambda: self.mine(heads, relations),
        )

    def _mine_rows(self, positions: Tensor) -> None:
        keys = tf.gather(self._keys, positions)
        query = (keys // (2 * self._num_relations), keys % (2 * self._num_relations))
        mined = self.mine(*(tf.cast(ids, tf.int32) for ids in query))
        for table, values in zip(self._kept, mined, strict=True):
            table.scatter_update(tf.IndexedSlices(values, positions))
