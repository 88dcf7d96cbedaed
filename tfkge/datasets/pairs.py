"""A graph's edges by their two ends."""

from typing import TYPE_CHECKING

import numpy as np

from tfkge.datasets.index import GraphIndex, counted, expand_spans
from tfkge.datasets.triples import Ids

if TYPE_CHECKING:
    from scipy import sparse


class Pairs:
    """Tells which relations link two entities, and which relations come together."""

    def __init__(self, index: GraphIndex) -> None:
        self._entities, self._relations = index.num_entities, 2 * index.num_relations
        self._keys = self._first_key(index.heads, index.tails)
        self._keys += index.relations
        self._keys.sort()

    def links(self, heads: Ids, tails: Ids) -> tuple[Ids, Ids]:
        """For each edge between any of the pairs, the pair's flat position, and the relation."""
        first = self._first_key(heads, tails).ravel()
        starts, stops = (np.searchsorted(self._keys, first + x) for x in (0, self._relations))
        pairs, edges = expand_spans(starts, stops - starts)
        return pairs, (self._keys[edges] % self._relations).astype(np.int32)

    def together(self, with_loops: bool = True) -> sparse.csr_array:
        """`[2 relations, 2 relations]`: the pairs that have both, of those with several edges."""
        pairs = self._keys // self._relations
        is_repeat = pairs[1:] == pairs[:-1]
        edges = np.flatnonzero(np.append(is_repeat, False) | np.append(False, is_repeat))
        edges = edges[with_loops | (pairs[edges] % (self._entities + 1) != 0)]
        rows = np.cumsum(np.diff(pairs[edges], prepend=-1) != 0)
        shape = (len(rows) + 1, self._relations)
        by_pair = counted(rows, self._keys[edges] % self._relations, shape)
        return (by_pair.T.astype(np.float64) @ by_pair).tocsr()

    def _first_key(self, heads: Ids, tails: Ids) -> Ids:
        return (heads.astype(np.int64) * self._entities + tails) * self._relations
