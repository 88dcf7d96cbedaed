"""The contract by which every model is asked, evaluated and taught from."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from tfkge._support.errors import require_finite
from tfkge.datasets import GraphIndex, KnowledgeGraph
from tfkge.datasets.triples import Ids, with_reciprocals

if TYPE_CHECKING:
    from tfkge.ops.basics import Batch

#: From `[B]` heads and relations to the answers to leave out: each one's row, and its entity.
#: `GraphIndex.answers` is such a function.
Exclusion = Callable[[Ids, Ids], tuple[Ids, Ids]]

#: The score of an entity that is to come after all others.
LAST = -1e30
_SCORES_PER_CALL, _FEWEST_QUERIES = 2**22, 16


class Best(NamedTuple):
    """`[B, K]` entities and their scores, best first. An excluded one has a score of `-inf`."""

    entities: Ids
    scores: np.ndarray


def highest(scores: np.ndarray, k: int) -> Best:
    """The columns of each row's `k` highest scores. Of equal ones, the earlier is first."""
    rows, columns = np.nonzero(scores >= np.partition(scores, -k, axis=1)[:, -k, None])
    order = np.lexsort((-scores[rows, columns], rows))
    chosen = order[np.searchsorted(rows, np.arange(len(scores)))[:, None] + np.arange(k)]
    return Best(columns[chosen], scores[rows[chosen], columns[chosen]])


class Ranker:
    """Scores the answers to queries of ids; higher is more plausible.

    A subclass implements `scores`. It may override the other methods with faster equals.
    A query is a head and a relation. Relation `r + num_relations` asks for the heads of `r`.
    """

    #: Whether a query takes about a millisecond, however few of its answers are wanted.
    is_costly = False

    def __init__(self, num_entities: int, num_relations: int) -> None:
        self.num_entities = num_entities
        self.num_relations = num_relations

    def scores(self, heads: Ids, relations: Ids) -> np.ndarray:
        """`[B, num_entities]` finite scores for `[B]` queries."""
        raise NotImplementedError(f"{type(self).__name__} must implement `scores`.")

    def with_facts(self, index: GraphIndex) -> Self:
        """A ranker that reads the graph returns one that reads these facts."""
        return self

    def cheaper(self) -> Self:
        """A costly ranker may return one that is nearly as good, for very many queries."""
        return self

    def candidate_scores(self, heads: Ids, relations: Ids, candidates: Ids) -> np.ndarray:
        """`[B, K]` scores of each query's own `[B, K]` candidates."""
        found = np.empty(candidates.shape, np.float32)
        for rows in self._chunks(len(heads)):
            scores = self._checked_scores(heads[rows], relations[rows])
            found[rows] = np.take_along_axis(scores, candidates[rows], axis=1)
        return found

    def triple_scores(self, triples: Ids) -> np.ndarray:
        """`[n]` scores of the tails of `[n, 3]` triples."""
        return self.candidate_scores(triples[:, 0], triples[:, 1], triples[:, 2:])[:, 0]

    def scores_both_ways(self, triples: Ids) -> np.ndarray:
        """`[2, n]`: each triple's score as the answer for its tail, and for its head."""
        return self.triple_scores(with_reciprocals(triples, self.num_relations)).reshape(2, -1)

    def is_implied(self, triples: Ids) -> np.ndarray:
        """A ranker that reads the graph tells which triples have a companion among the facts."""
        return np.zeros(len(triples), bool)

    def top_k(
        self,
        heads: Ids,
        relations: Ids,
        k: int,
        exclude: Exclusion | None = None,
        among: Ids | None = None,
    ) -> Best:
        """Each query's `k` best of all entities, or of the `[C]` in `among`; all, if fewer."""
        k = min(k, self.num_entities if among is None else len(among))
        best = Best(np.empty((len(heads), k), np.int32), np.empty((len(heads), k), np.float32))
        for rows in self._chunks(len(heads) if k else 0):
            scores = self._checked_scores(heads[rows], relations[rows])
            if exclude:
                scores[exclude(heads[rows], relations[rows])] = -np.inf
            columns, best.scores[rows] = highest(scores if among is None else scores[:, among], k)
            best.entities[rows] = columns if among is None else among[columns]
        return best

    def ranks(self, batch: Batch) -> np.ndarray:
        """The filtered rank of each answer in one of `kg.batches(split, ranking=True)`."""
        heads, relations, answers, known = (
            np.asarray(batch[name]) for name in ("heads", "relations", "tails", "known")
        )
        found = np.empty(len(heads), np.float32)
        for rows in self._chunks(len(heads)):
            scores = self._checked_scores(heads[rows], relations[rows])
            own = np.take_along_axis(scores, answers[rows, None], axis=1)
            np.put_along_axis(scores, np.c_[known[rows], answers[rows]], -np.inf, axis=1)
            ahead, level = (np.count_nonzero(x, axis=1) for x in (scores > own, scores == own))
            found[rows] = 1 + ahead + level / 2
        return found

    def ranks_of(self, graph: KnowledgeGraph, split: str, protocol: str = "full") -> np.ndarray:
        """`[2, n]` filtered ranks of the tails, and of the heads, of a split's triples."""
        found = np.empty(2 * len(graph.split(split, protocol)), np.float32)
        for batch in graph.batches(split, protocol=protocol, ranking=True):
            found[batch["positions"].numpy()] = self.ranks(batch)
        return found.reshape(2, -1)

    def _checked_scores(self, heads: Ids, relations: Ids) -> np.ndarray:
        return require_finite(np.array(self.scores(heads, relations), np.float32))

    def _chunks(self, count: int) -> list[slice]:
        size = max(_SCORES_PER_CALL // self.num_entities, _FEWEST_QUERIES)
        return [slice(start, start + size) for start in range(0, count, size)]


class Among(Ranker):
    """A ranker that puts last all but the entities which `allowed(relations)` marks, `[B, N]`."""

    def __init__(self, ranker: Ranker, allowed: Callable[[Ids], np.ndarray]) -> None:
        super().__init__(ranker.num_entities, ranker.num_relations)
        self._ranker, self._allowed = ranker, allowed

    def scores(self, heads: Ids, relations: Ids) -> np.ndarray:
        return np.where(self._allowed(relations), self._ranker.scores(heads, relations), LAST)


class WeightedMean(Ranker):
    """Several rankers as one. The `shares` add up to 1."""

    def __init__(self, members: Sequence[Ranker], shares: Sequence[float] | None = None) -> None:
        super().__init__(members[0].num_entities, members[0].num_relations)
        self._members = members
        self.is_costly = any(member.is_costly for member in members)
        self._shares = shares or [1 / len(members)] * len(members)

    def scores(self, heads: Ids, relations: Ids) -> np.ndarray:
        return self._mean([member.scores(heads, relations) for member in self._members])

    def candidate_scores(self, heads: Ids, relations: Ids, candidates: Ids) -> np.ndarray:
        return self._mean([m.candidate_scores(heads, relations, candidates) for m in self._members])

    def with_facts(self, index: GraphIndex) -> Self:
        return type(self)([member.with_facts(index) for member in self._members], self._shares)

    def cheaper(self) -> Self:
        return type(self)([member.cheaper() for member in self._members], self._shares)

    def _mean(self, scores: list[np.ndarray]) -> np.ndarray:
        return np.tensordot(np.array(self._shares, np.float32), scores, 1)
