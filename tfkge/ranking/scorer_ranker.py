"""A scorer as a `Ranker`."""

import threading

import numpy as np
import tensorflow as tf

from tfkge._support.errors import require_finite
from tfkge.datasets.triples import Ids
from tfkge.layers import Scorer
from tfkge.ops.basics import Batch, Tensor
from tfkge.ops.compiling import xla
from tfkge.ranking.ranker import LAST, Best, Exclusion, Ranker
from tfkge.ranking.tiled import TiledScorer

_CANDIDATES_PER_CALL = 2**15
_CANDIDATES_WORTH_COMPILING = 2**17
_QUERIES_PER_CALL = 2048
_LIST_WORTH_COMPILING = 128
# Fewer pairs of a query and an entity are scored sooner than a program for them is compiled.
_PAIRS_WORTH_COMPILING = 2**24


class ScorerRanker(Ranker):
    """Holds compiled programs, each built at its first use. Threads may share it."""

    def __init__(self, scorer: Scorer) -> None:
        super().__init__(scorer.num_entities, scorer.num_relations)
        self._scorer = scorer
        self._tiled = TiledScorer(scorer)
        self._one_query = xla(scorer.call)
        self._compiled_lists = xla(self._lists)
        self._ranks = tf.function(self._tiled.ranks, autograph=False)
        self._top_k = tf.function(self._tiled_top_k, autograph=False)
        self._tracing = threading.Lock()

    def scores(self, heads: Ids, relations: Ids) -> np.ndarray:
        # A service asks one query at a time, and so repays compiling.
        score = self._one_query if len(heads) == 1 else self._scorer.call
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
        if among is not None or len(heads) * self.num_entities < _PAIRS_WORTH_COMPILING:
            return super().top_k(heads, relations, k, exclude, among)
        for weights in self._scorer.get_weights():
            require_finite(weights)
        size = min(_QUERIES_PER_CALL, 1 << (len(heads) - 1).bit_length())
        specs = (tf.TensorSpec(shape, tf.int32) for shape in ([size], [size], [None], [None]))
        with self._tracing:
            program = self._top_k.get_concrete_function(*specs, min(k, self.num_entities))
        parts = []
        for start in range(0, len(heads), size):
            queries = [np.resize(x[start : start + size], size) for x in (heads, relations)]
            rows, entities = exclude(*queries) if exclude else np.zeros((2, 0), np.int32)
            by_row = np.argsort(rows, kind="stable")
            parts.append(program(*_tensors(*queries, rows[by_row], entities[by_row])))
        scores, best = (np.concatenate(x)[: len(heads)] for x in zip(*parts, strict=True))
        scores[scores == LAST] = -np.inf
        return Best(best, scores)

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
