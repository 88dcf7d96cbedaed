"""Answers queries of ids outside `fit` and `evaluate`."""

import functools

import numpy as np
import tensorflow as tf

from tfkge.datasets.triples import AnswerIndex, Ids
from tfkge.errors import require_finite
from tfkge.layers import Scorer
from tfkge.models.sweep import Sweep, xla
from tfkge.ops.basics import Tensor


class Answerer:
    """Holds compiled programs and an index of known facts, each built at its first use."""

    def __init__(self, scorer: Scorer, facts: Ids) -> None:
        self._scorer = scorer
        self._facts = facts
        self._scores = xla(lambda query: scorer(query[:1], query[1:])[0])
        self._ranks = tf.function(Sweep(scorer).ranks, autograph=False)

    def best(self, query: Ids, k: int, include_known: bool) -> tuple[Ids, np.ndarray]:
        """Up to `k` entities and their scores, best first, for `[head, relation]`."""
        scores = require_finite(self._scores(query).numpy())
        if not include_known:
            (start,), (count,) = self._index.spans(query[:1], query[1:])
            scores[self._index.answers[start : start + count]] = -np.inf
        k = min(k, np.isfinite(scores).sum())
        best = np.sort(np.argpartition(-scores, k - 1)[:k])
        best = best[np.argsort(-scores[best], kind="stable")]
        return best, scores[best]

    def ranks(self, heads: Tensor, relations: Tensor, answers: Tensor, known: Tensor) -> np.ndarray:
        # One trace serves every width of `known`.
        ids, lists = (tf.TensorSpec(shape, tf.int32) for shape in (heads.shape, [len(heads), None]))
        traced = self._ranks.get_concrete_function(ids, ids, ids, lists)
        return require_finite(traced(heads, relations, answers, known).numpy())

    @functools.cached_property
    def _index(self) -> AnswerIndex:
        return AnswerIndex(self._facts, self._scorer.num_entities, self._scorer.num_relations)
