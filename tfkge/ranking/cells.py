"""An index of a large scorer's entities, by which one query scores only a few of them."""

import math
import warnings

import numpy as np
import tensorflow as tf
from scipy import sparse

from tfkge.datasets.index import counted, expand_spans
from tfkge.datasets.triples import Ids
from tfkge.layers import Scorer
from tfkge.layers.scorer import Prepared
from tfkge.layers.tails import SharedTails
from tfkge.ops.basics import Tensor, rows
from tfkge.ops.compiling import xla
from tfkge.ranking.ranker import Best

#: The share of the sample's exact answers that a search is made to find.
RECALL = 0.995
_CELL_SIZE, _ITERATIONS, _SAMPLE_PER_CENTRE = 64, 6, 500
_LEAST_SEARCHED, _MOST_SHARE_SEARCHED = 4096, 0.25
_WATCHED, _TILE = 64, 1024

#: The features, biases and ids of some tails.
type _Table = tuple[Tensor, Tensor, Tensor]


class Cells:
    """K-means puts alike entities in a cell. The scorer's own formula ranks the cells' centres.

    Args:
        heads, relations, exact: Sample queries with their best answers. They decide how many
            entities a search takes.
    """

    def __init__(self, scorer: Scorer, heads: Ids, relations: Ids, exact: Best) -> None:
        count, bias = scorer.num_entities, scorer.tail_bias
        points = np.c_[scorer.entity.numpy(), np.zeros(count, "f") if bias is None else bias]
        cells = _cells_of(points)
        members: sparse.csr_array = counted(cells, np.arange(count), (cells.max() + 1, count))
        self._members, self._starts = members.indices, members.indptr[:-1]
        self._sizes = np.diff(members.indptr)
        watched = np.linspace(0, count - 1, _WATCHED, dtype=np.int32)
        self._built_from = points[watched, :-1]

        # The features are kept in the order of the cells, so that a search reads whole stretches.
        def table(points: np.ndarray, ids: Ids) -> _Table:
            features = xla(scorer.tail_features)(tf.constant(points[:, :-1], tf.float32))
            return features, tf.constant(points[:, -1], tf.float32), tf.constant(ids, tf.int32)

        def scores(query: Prepared, features: Tensor, biases: Tensor, ids: Tensor) -> Tensor:
            return scorer.score(query, SharedTails(features, biases[None], ids[None]))[0]

        def of_centres(heads: Tensor, relations: Tensor, centres: _Table) -> tuple[Tensor, Tensor]:
            return scores(scorer.prepare(heads, relations), *centres), rows(scorer.entity, watched)

        def of_members(heads: Tensor, relations: Tensor, members: _Table, places: Tensor) -> Tensor:
            query = scorer.prepare(heads, relations)

            def tile(own: Tensor) -> Tensor:
                return scores(query, *(rows(x, own) for x in members))

            return tf.map_fn(tile, places, fn_output_signature=tf.float32)

        self._of_centres, self._of_members = xla(of_centres), xla(of_members)
        self._centres = table(members @ points / self._sizes[:, None], 0 * self._sizes - 1)
        self._table = table(points[self._members], self._members)
        depths = [
            self._depths(*query)[cells[best]]
            for *query, best in zip(heads, relations, exact.entities, strict=True)
        ]
        #: How many entities a search gives.
        self.searched = max(math.ceil(np.quantile(depths, RECALL)), min(_LEAST_SEARCHED, count))
        self.saves_time = self.searched <= _MOST_SHARE_SEARCHED * count

    def search(self, head: int, relation: int) -> tuple[Ids, np.ndarray] | None:
        """The entities of the best cells, and their scores. None if the embeddings have changed."""
        order, is_current = self._order(head, relation)
        if not is_current:
            return None
        sizes = self._sizes[order]
        last = np.searchsorted(np.cumsum(sizes), self.searched) + 1
        places = expand_spans(self._starts[order[:last]], sizes[:last])[1][: self.searched]
        tiles = np.resize(places.astype(np.int32), (-(-self.searched // _TILE), _TILE))
        scores = self._of_members(*_query(head, relation), self._table, tiles)
        return self._members[places], scores.numpy().ravel()[: self.searched]

    def _order(self, head: int, relation: int) -> tuple[Ids, bool]:
        scores, watched = self._of_centres(*_query(head, relation), self._centres)
        return np.argsort(-scores.numpy()), np.array_equal(watched, self._built_from)

    def _depths(self, head: int, relation: int) -> Ids:
        """For each cell, how many entities a search must give to include it."""
        order, depths = self._order(head, relation)[0], np.empty_like(self._sizes)
        depths[order] = np.cumsum(self._sizes[order])
        return depths


def _query(head: int, relation: int) -> list[Tensor]:
    return [tf.constant([x], tf.int32) for x in (head, relation)]


def _cells_of(points: np.ndarray) -> Ids:
    """Clusters of clusters, which cost far less than as many clusters at once."""
    coarse = _k_means(points, math.isqrt(len(points) // _CELL_SIZE))
    order, cells = np.argsort(coarse, kind="stable"), np.empty(len(points), np.int64)
    for own in np.split(order, np.flatnonzero(np.diff(coarse[order])) + 1):
        cells[own] = own[0] * len(points) + _k_means(points[own], -(-len(own) // _CELL_SIZE))
    return np.unique(cells, return_inverse=True)[1]


def _k_means(points: np.ndarray, count: int) -> Ids:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    sample = points[:: len(points) // (count * _SAMPLE_PER_CENTRE) + 1]
    model = KMeans(count, init="random", n_init=1, max_iter=_ITERATIONS, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Of equal points.
        return model.fit(sample).predict(points).astype(np.int64)
