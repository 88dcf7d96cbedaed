"""The one index of a graph: known answers, neighbours and degrees."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from tfkge.datasets.triples import NO_TRIPLES, Ids, keys, with_reciprocals

if TYPE_CHECKING:
    from scipy import sparse

_EXPECTED_TO_TELL, _FACTS_TO_TELL = 3, 100


class GraphIndex:
    """Each fact as two edges, `(h, r, t)` and `(t, r + num_relations, h)`, distinct and sorted.

    A query is a head and a relation, which may be such a reciprocal one. Its answers are a stretch
    of `tails`, and so are all the neighbours of an entity.

    Args:
        strengths: Optional: for each triple, how far it is trusted, from 0 to 1.
        kinds: Optional: each entity's `Vocabulary.kinds`.
    """

    def __init__(
        self,
        triples: Ids,
        num_entities: int,
        num_relations: int,
        strengths: np.ndarray | None = None,
        kinds: Ids | None = None,
    ) -> None:
        self.kinds = np.zeros(num_entities, np.int32) if kinds is None else kinds
        self._weighted = None if strengths is None else (triples, strengths)
        self.num_entities = num_entities
        self.num_relations = num_relations
        self._sizes = (num_entities, 2 * num_relations)
        ordered = np.sort(keys(with_reciprocals(triples, num_relations), self._sizes))
        self._keys = ordered[np.diff(ordered, prepend=-1) != 0]
        self.tails = (self._keys % num_entities).astype(np.int32)

    @functools.cached_property
    def heads(self) -> Ids:
        return (self._keys // (self.num_entities * self._sizes[1])).astype(np.int32)

    @functools.cached_property
    def relations(self) -> Ids:
        return (self._keys // self.num_entities % self._sizes[1]).astype(np.int32)

    @functools.cached_property
    def starts(self) -> Ids:
        """Entity `e`'s edges are those from `starts[e]` to `starts[e + 1]`."""
        return np.searchsorted(self.heads, np.arange(self.num_entities + 1))

    @functools.cached_property
    def degrees(self) -> Ids:
        return np.diff(self.starts)

    @functools.cached_property
    def counts(self) -> sparse.csr_array:
        """`[entities, 2 relations]`: how many answers each query has."""
        return counted(self.heads, self.relations, self._sizes)

    @functools.cached_property
    def strengths(self) -> np.ndarray:
        """Each edge's; 1 if the facts have no weights."""
        found = np.ones(len(self.tails), np.float32)
        if self._weighted:
            triples, strengths = self._weighted
            edges = keys(with_reciprocals(triples, self.num_relations), self._sizes)
            found[np.searchsorted(self._keys, edges)] = np.tile(strengths, 2)
        return found

    @functools.cached_property
    def answers_by_kind(self) -> np.ndarray:
        """`[2 relations, kinds]`: how many of a relation's answers are of each kind."""
        shape = (self._sizes[1], int(self.kinds.max()) + 1)
        places = self.relations.astype(np.int64) * shape[1] + self.kinds[self.tails]
        return np.bincount(places, minlength=shape[0] * shape[1]).reshape(shape)

    @functools.cached_property
    def admits(self) -> np.ndarray:
        """`[2 relations, kinds]`: False if a kind never answers a relation, and by chance would."""
        if not self.kinds.any():
            return np.ones((self._sizes[1], 1), bool)
        counts, shares = self.answers_by_kind, np.bincount(self.kinds) / self.num_entities
        is_telling = counts.sum(axis=1, keepdims=True) * shares >= _EXPECTED_TO_TELL
        is_telling |= counts.sum(axis=1, keepdims=True) >= _FACTS_TO_TELL
        is_telling[:, 0] = False
        return (counts > 0) | ~is_telling

    def without(self, triples: Ids) -> GraphIndex:
        """The index of the other facts."""
        removed = keys(with_reciprocals(triples, self.num_relations), self._sizes)
        is_kept = np.ones(len(self._keys), bool)
        removed = np.sort(removed[np.tile(self.contains(*triples.T), 2)])
        is_kept[np.searchsorted(self._keys, removed)] = False
        rest = GraphIndex(NO_TRIPLES, self.num_entities, self.num_relations, None, self.kinds)
        rest._keys, rest.tails = self._keys[is_kept], self.tails[is_kept]
        rest.heads, rest.relations = self.heads[is_kept], self.relations[is_kept]
        if self._weighted:
            rest._weighted = self._weighted
            rest.strengths = self.strengths[is_kept]
        return rest

    def reciprocal(self, relations: Ids) -> Ids:
        return (relations + self.num_relations) % (2 * self.num_relations)

    def spans(self, heads: Ids, relations: Ids) -> tuple[Ids, Ids]:
        """Where each query's answers start in `tails`, and how many it has."""
        first = (heads.astype(np.int64) * self._sizes[1] + relations) * self.num_entities
        starts = np.searchsorted(self._keys, first)
        return starts, np.searchsorted(self._keys, first + self.num_entities) - starts

    def answers(self, heads: Ids, relations: Ids) -> tuple[Ids, Ids]:
        """All the answers of `[B]` queries: each one's query, from 0 to B - 1, and its entity."""
        rows, edges = expand_spans(*self.spans(heads, relations))
        return rows, self.tails[edges]

    def contains(self, heads: Ids, relations: Ids, tails: Ids) -> np.ndarray:
        """Whether each triple is a fact. The arguments broadcast."""
        wanted = (heads.astype(np.int64) * self._sizes[1] + relations) * self.num_entities + tails
        if not len(self._keys):
            return np.zeros(wanted.shape, bool)
        return self._keys.take(np.searchsorted(self._keys, wanted), mode="clip") == wanted


def expand_spans(starts: Ids, counts: Ids) -> tuple[Ids, Ids]:
    """For each position in any of the spans, the number of its span, and the position."""
    spans = np.repeat(np.arange(len(starts)), counts)
    return spans, np.arange(len(spans)) + (starts - (np.cumsum(counts) - counts))[spans]


def counted(rows: Ids, columns: Ids, shape: tuple[int, ...]) -> sparse.csr_array:
    """How often each place occurs."""
    from scipy import sparse  # Most commands do without it.

    places = (rows.astype(np.int32), columns.astype(np.int32))
    return sparse.csr_array((np.ones(len(rows), np.float32), places), shape)
