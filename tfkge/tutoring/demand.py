"""Which queries are likely to have a missing answer, judged by the kinds of fact an entity has."""

from typing import Any

import keras
import numpy as np
from keras import ops
from scipy import sparse

from tfkge.datasets import KnowledgeGraph
from tfkge.datasets.links import HELD_BACK_SHARE, eligible
from tfkge.datasets.triples import Ids, with_reciprocals
from tfkge.ops.basics import Tensor
from tfkge.tutoring.evidence import counted

_HIDDEN = 64
_ENTITIES_PER_STEP = 256
_STEPS = 800
_RATE = 1e-2
# An unanswered query gets a lesson if its demand is this share of a single fact's.
_LEAST_DEMAND = 0.05
_NO_DEMAND = 1e-6  # Its log is finite.


class MissingAnswers(keras.Model):
    """From an entity's count of facts for each relation, the log of how many more were hidden."""

    def __init__(self, usual: np.ndarray) -> None:
        super().__init__()
        self.hidden = keras.layers.Dense(_HIDDEN, "relu")
        self.out = keras.layers.Dense(len(usual), kernel_initializer="zeros")
        self.own = self.add_weight(shape=(2, len(usual)), initializer="zeros")
        self._usual = np.log(usual + _NO_DEMAND, dtype=np.float32)

    def call(self, counts: Tensor) -> Tensor:
        size, has = ops.log1p(counts), ops.minimum(counts, 1.0)
        by_kind = self.out(self.hidden(ops.concatenate([size, has], axis=1)))
        return self._usual + by_kind + size * (1 + self.own[0]) + has * self.own[1]


def likely_queries(
    graph: KnowledgeGraph, held_back: str, unanswered: bool, seed: int
) -> tuple[Ids, np.ndarray]:
    """Sorted `[Q, 2]` heads and relations, and the answers that each is expected to miss.

    Every query that has a training answer is among them.
    """
    counts = _counts(graph, graph.train)
    model = _fitted(counts, _counts(graph, graph.train[eligible(graph, held_back)]), seed)
    queries, demands = [], []
    for start in range(0, graph.num_entities, _ENTITIES_PER_STEP):
        rows = counts[start : start + _ENTITIES_PER_STEP].toarray()
        padded = np.resize(rows, (_ENTITIES_PER_STEP, rows.shape[1]))
        demand = np.exp(model.predict_on_batch(padded)[: len(rows)])
        is_likely = (rows > 0) | (unanswered & (demand >= _LEAST_DEMAND * HELD_BACK_SHARE))
        queries.append(np.argwhere(is_likely) + np.array([start, 0]))
        demands.append(np.maximum(demand[is_likely], _NO_DEMAND))
    return np.concatenate(queries, dtype=np.int32), np.concatenate(demands)


def _counts(graph: KnowledgeGraph, triples: Ids) -> sparse.csr_array:
    heads, relations, _ = with_reciprocals(triples, graph.num_relations).T
    return counted(heads, relations, (graph.num_entities, 2 * graph.num_relations))


def _fitted(counts: sparse.csr_array, hideable: sparse.csr_array, seed: int) -> Any:
    """Poisson regression, with other facts hidden at every step."""
    model = MissingAnswers(HELD_BACK_SHARE * hideable.mean(axis=0))
    model.compile(
        keras.optimizers.Adam(
            keras.optimizers.schedules.CosineDecay(_RATE, _STEPS), global_clipnorm=1.0
        ),
        lambda hidden, logs: ops.sum(ops.exp(logs) - hidden * logs, axis=1),
        jit_compile=True,
    )
    random = np.random.default_rng(seed)
    for entities in random.integers(counts.shape[0], size=(_STEPS, _ENTITIES_PER_STEP)):
        hidden = hideable[entities]
        hidden.data[:] = random.binomial(hidden.data.astype(int), HELD_BACK_SHARE)
        model.train_on_batch((counts[entities] - hidden).toarray(), hidden.toarray())
    return model
