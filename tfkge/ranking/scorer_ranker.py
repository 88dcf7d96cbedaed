"""A scorer as a `Ranker`."""

import threading

import numpy as np
import tensorflow as tf

from tfkge._support.errors import require_finite
from tfkge._support.machine import side_by_side
from tfkge.datasets.triples import NO_TRIPLES, Ids, with_reciprocals
from tfkge.layers import Scorer
from tfkge.ops.basics import Batch, Tensor
from tfkge.ops.compiling import xla
from tfkge.ops.tiling import on_gpu
from tfkge.ranking.cells import Cells
from tfkge.ranking.ranker import LAST, Best, Exclusion, Ranker, highest
from tfkge.ranking.streaming import streamed_top_k
from tfkge.ranking.tiled import TiledScorer

_CANDIDATES_PER_CALL = 2**15
_CANDIDATES_WORTH_COMPILING = 2**17
_QUERIES_PER_CALL = 2048
_LIST_WORTH_COMPILING = 128
# Fewer pairs of a query and an entity are scored sooner than a program for them is compiled.
_PAIRS_WORTH_COMPILING = 2**24
_MOST_ENTITIES_IN_A_TILE, _QUERIES_PER_STREAM = 2**16, 512
#: From so many entities, one query's first answers are found by an index.
INDEXED_ENTITIES = 200_000
# The index is tried on so many queries, to that depth. It is not used to go far deeper.
_SAMPLE_QUERIES, _SAMPLE_DEPTH, _DEEPEST_INDEXED = 256, 20, 50


class ScorerRanker(Ranker):
    """Holds compiled programs, each built at its first use. Threads may share it.

    Args:
        facts: Optional: triples whose queries are typical, on which an index is tried.
    """

    def __init__(self, scorer: Scorer, facts: Ids = NO_TRIPLES) -> None:
        super().__init__(scorer.num_entities, scorer.num_relations)
        self._scorer, self._facts = scorer, facts
        self._cells: Cells | None = None
        self._tiled = TiledScorer(scorer)
        self._one_query = xla(scorer.call)
        self._compiled_lists = xla(self._lists)
        self._prepare = xla(scorer.prepare)
        self._shared_list = xla(lambda query, ids: scorer.score(query, scorer.view(ids[None])))
        self._ranks = tf.function(self._tiled.ranks, autograph=False)
        self._top_k = tf.function(self._tiled_top_k, autograph=False)
        self._tracing, self._indexing = threading.Lock(), threading.Lock()

    def scores(self, heads: Ids, relations: Ids) -> np.ndarray:
        # A service asks one query at a time, and so repays compiling.
        is_compiled = (
            len(heads) == 1 or len(heads) * self.num_entities > _PAIRS_WORTH_COMPILING // 2
        )
        score = self._one_query if is_compiled else self._scorer.call
        return np.asarray(score(*_tensors(heads, relations)))

    def candidate_scores(self, heads: Ids, relations: Ids, candidates: Ids) -> np.ndarray:
        if len(heads) == 1 and candidates.size >= _LIST_WORTH_COMPILING:  # A reasoner's service.
            return require_finite(self._one_query(*_tensors(heads, relations, candidates)).numpy())
        found = np.empty(candidates.shape, np.float32)
        size = max(
            _CANDIDATES_PER_CALL * 32 // self._scorer.width // max(candidates.shape[1], 8), 1
        )
        is_long = len(heads) * max(candidates.shape[1], 2) > _CANDIDATES_WORTH_COMPILING
        score = self._compiled_lists if is_long else self._lists
        for start in range(0, len(heads), size):
            # A compiled program takes one shape, so its last call repeats a row.
            rows = np.arange(start, start + size if is_long else min(start + size, len(heads)))
            rows = np.minimum(rows, len(heads) - 1)
            found[rows] = score(*_tensors(heads[rows], relations[rows], candidates[rows]))
        return require_finite(found)

    def _lists(self, heads: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        scorer = self._scorer
        return scorer.score(scorer.prepare(heads, relations), scorer.view(candidates))

    def top_k(
        self,
        heads: Ids,
        relations: Ids,
        k: int,
        exclude: Exclusion | None = None,
        among: Ids | None = None,
    ) -> Best:
        is_indexed = self.num_entities >= INDEXED_ENTITIES and hasattr(self._scorer, "tail_bias")
        if is_indexed and len(heads) == 1 and among is None:
            excluded = exclude(heads, relations)[1] if exclude else heads[:0]
            if best := self._by_index(heads, relations, k, excluded):
                return best
        if among is not None or len(heads) * self.num_entities < _PAIRS_WORTH_COMPILING:
            return super().top_k(heads, relations, k, exclude, among)
        for weights in self._scorer.get_weights():
            require_finite(weights)
        is_streamed = self.num_entities > _MOST_ENTITIES_IN_A_TILE and not on_gpu()
        most = _QUERIES_PER_STREAM if is_streamed else _QUERIES_PER_CALL
        size, k = min(most, 1 << (len(heads) - 1).bit_length()), min(k, self.num_entities)

        def part(start: int) -> Best:
            queries = [np.resize(x[start : start + size], size) for x in (heads, relations)]
            rows, entities = exclude(*queries) if exclude else np.zeros((2, 0), np.int32)
            return (self._streamed if is_streamed else self._in_tiles)(queries, k, rows, entities)

        starts = range(0, len(heads), size)
        parts = side_by_side(part, starts) if is_streamed else list(map(part, starts))
        return Best(*(np.concatenate(x)[: len(heads)] for x in zip(*parts, strict=True)))

    def _in_tiles(self, queries: list[Ids], k: int, rows: Ids, excluded: Ids) -> Best:
        size, by_row = len(queries[0]), np.argsort(rows, kind="stable")
        specs = (tf.TensorSpec(shape, tf.int32) for shape in ([size], [size], [None], [None]))
        with self._tracing:
            program = self._top_k.get_concrete_function(*specs, k)
        scores, best = map(np.array, program(*_tensors(*queries, rows[by_row], excluded[by_row])))
        return Best(best, np.where(scores == LAST, -np.inf, scores))

    def _streamed(self, queries: list[Ids], k: int, rows: Ids, excluded: Ids) -> Best:
        query = self._prepare(*_tensors(*queries))
        return streamed_top_k(
            lambda ids: np.asarray(memoryview(self._shared_list(query, *_tensors(ids)))),
            (len(queries[0]), self.num_entities),
            k,
            rows.astype(np.int64) * self.num_entities + excluded,
        )

    def _by_index(self, heads: Ids, relations: Ids, k: int, excluded: Ids) -> Best | None:
        if k + len(excluded) > _DEEPEST_INDEXED:
            return None
        with self._indexing:
            cells = self._cells = self._cells or self._new_cells()
        if not cells.saves_time:
            return None
        if not (searched := cells.search(heads[0], relations[0])):
            self._cells = None
            return None
        found, scores = searched
        places, scores = highest(require_finite(scores)[None], k + len(excluded))
        is_kept = ~np.isin(found[places], excluded)
        return Best(found[places][is_kept][None, :k], scores[is_kept][None, :k])

    def _new_cells(self) -> Cells:
        """Half of the sample's queries are those of facts, and the others may make no sense."""
        random, sizes = np.random.default_rng(0), (self.num_entities, 2 * self.num_relations)
        queries = random.integers(sizes, size=(_SAMPLE_QUERIES, 2), dtype=np.int32)
        if len(self._facts):
            facts = self._facts[random.integers(len(self._facts), size=_SAMPLE_QUERIES // 4)]
            queries[::2] = with_reciprocals(facts, self.num_relations)[:, :2]
        heads, relations = queries.T
        return Cells(self._scorer, heads, relations, self.top_k(heads, relations, _SAMPLE_DEPTH))

    def _tiled_top_k(
        self, heads: Tensor, relations: Tensor, rows: Tensor, entities: Tensor, k: int
    ) -> tuple[Tensor, Tensor]:
        known = tf.RaggedTensor.from_value_rowids(entities, rows, heads.shape[0], validate=False)
        return self._tiled.top_k(heads, relations, k, known=known, in_order=True)

    def ranks(self, batch: Batch) -> np.ndarray:
        if len(batch["heads"]) * self.num_entities < _PAIRS_WORTH_COMPILING // 16:
            return super().ranks(batch)
        heads, *others = (batch[name] for name in ("heads", "relations", "tails", "known"))
        # One trace serves every width of `known`.
        ids, lists = (tf.TensorSpec(shape, tf.int32) for shape in (heads.shape, [len(heads), None]))
        program = self._ranks.get_concrete_function(ids, ids, ids, lists)
        return require_finite(program(heads, *others).numpy())


def _tensors(*ids: Ids) -> list[Tensor]:
    return [tf.constant(x, tf.int32) for x in ids]
