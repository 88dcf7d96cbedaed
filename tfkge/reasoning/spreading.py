"""The base class of evidence that spreads through the graph from the query."""

import threading
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tfkge.datasets.index import GraphIndex
from tfkge.datasets.triples import Ids
from tfkge.reasoning.feature import NOBODY, Feature
from tfkge.reasoning.groups import Groups, blanks, compact, erase, find_group, groups_of, kernel
from tfkge.reasoning.priors import Priors, prior, raised_priors_of
from tfkge.reasoning.tally import strongest


class Reach(NamedTuple):
    """Query `b` reaches the entities from `offsets[b]` to `offsets[b + 1]`, each with values."""

    offsets: Ids
    entities: Ids
    values: np.ndarray


class SpreadingFeature(Feature):
    """Evidence that spreads from the query to some entities, and is zero for the rest.

    It is spread once, for both `propose` and `columns`. The first value orders the proposals,
    times the option `prior_power`'s power of how likely each entity is to lack such a fact.
    """

    #: If it does not, the queries of one head share the work.
    reads_the_relation: ClassVar[bool] = True

    def __init__(self, index: GraphIndex, options: Any = None) -> None:
        super().__init__(index, options)
        self.groups = groups_of(index)
        self._priors = raised_priors_of(index)(self.options.prior_power)
        self._last = threading.local()

    def spread(self, heads: Ids, relations: Ids) -> Reach:
        raise NotImplementedError(f"{type(self).__name__} must implement `spread`.")

    def blanks(self, rows: int = 1) -> Ids:
        """Rows of a zero for each entity, which a loop must leave so."""
        return blanks(rows, self.index.num_entities)

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """The columns, from `[B, K, V]` values."""
        return values

    def columns(self, heads: Ids, relations: Ids, candidates: Ids) -> np.ndarray:
        reach = self.reach(heads, relations)
        return self.scaled(_read(*reach, compact(candidates), *self.blanks()))

    def propose(self, heads: Ids, relations: Ids, count: int) -> Ids | None:
        queries = np.array([heads, relations, self.index.reciprocal(relations)], np.int32)
        reach = self.reach(heads, relations)
        found = _strengths(self.groups, self._priors, *reach, queries, *self.blanks())
        return strongest(found[0], found[1], count)

    def reach(self, heads: Ids, relations: Ids) -> tuple[Ids, Ids, np.ndarray]:
        """Each query's first and last row, `[B, 2]`, and the rows' entities and values."""
        queries = np.array([heads, relations], np.int32)
        if not np.array_equal(getattr(self._last, "queries", ()), queries):
            is_new = self.reads_the_relation | (np.diff(heads, prepend=NOBODY) != 0)
            offsets, entities, values = self.spread(*compact(queries[:, is_new]))
            spans = compact(offsets[np.cumsum(is_new)[:, None] - [1, 0]])
            self._last.queries, self._last.reach = queries, (spans, entities, values)
        return self._last.reach


@kernel
def _read(spans: Ids, entities: Ids, values: np.ndarray, candidates: Ids, rows: Ids) -> np.ndarray:
    count, width = candidates.shape
    found = np.zeros((count, width, values.shape[1]), np.float32)
    marked = 0
    for query in range(count):
        for row in range(marked, spans[query, 1]):
            rows[entities[row]] = row + 1
        marked = spans[query, 1]
        for place in range(width):
            row = rows[candidates[query, place]] - 1
            for column in range(values.shape[1] if row >= spans[query, 0] else 0):
                found[query, place, column] = values[row, column]
    erase(rows, entities[:marked])
    return found


@kernel
def _strengths(
    groups: Groups,
    priors: Priors,
    spans: Ids,
    entities: Ids,
    values: np.ndarray,
    queries: Ids,
    is_known: Ids,
) -> tuple[Ids, np.ndarray]:
    """What each query reaches, in rows of one length. A known answer has no strength."""
    shape = (len(spans), (spans[:, 1] - spans[:, 0]).max())
    reached, strengths = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    for query in range(len(spans)):
        own = find_group(groups.firsts, groups.relations, queries[0, query], queries[1, query])
        answers = groups.tails[groups.starts[max(own, 0)] : groups.starts[own + 1]]
        for answer in answers:
            is_known[answer] = 1
        for place, row in enumerate(range(spans[query, 0], spans[query, 1])):
            entity = reached[query, place] = entities[row]
            if not is_known[entity]:
                lack = prior(groups, priors, entity, queries[2, query])
                strengths[query, place] = values[row, 0] * lack
        erase(is_known, answers)
    return reached, strengths
