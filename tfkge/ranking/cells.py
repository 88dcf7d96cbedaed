"""An index of a large scorer's entities, by which one query scores only a few of them."""

import math
import warnings

import numpy as np
import tensorflow as tf
from scipy import sparse

from tfkge.datasets.index import counted, expand_spans
from tfkge.datasets.triples import Ids
from tfkge.layers import Scorer
from tfkge.layers.tails import SharedTails
from tfkge.ops.basics import Tensor, rows
from tfkge.ops.compiling import xla
from tfkge.ranking.ranker import Best

#: The share of the sample's exact answers that a search is made to find.
RECALL = 0.995
_CELL_SIZE, _ITERATIONS, _SAMPLE_PER_CENTRE = 64, 6, 500
_LEAST_SEARCHED, _MOST_SHARE_SEARCHED = 4096, 0.25
_WATCHED = 64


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
        centres = tf.constant(members @ points / self._sizes[:, None], tf.float32)
        watched = np.linspace(0, count - 1, _WATCHED, dtype=np.int32)
        self._built_from = points[watched, :-1]

        def scores(heads: Tensor, relations: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
            nobody = -tf.ones([1, centres.shape[0]], tf.int32)
            tails = SharedTails(scorer.tail_features(centres[:, :-1]), centres[None, :, -1], nobody)
            found = scorer.score(scorer.prepare(heads, relations), tails)
            return found[0], rows(scorer.entity, watched)

        self._scores, self._centres = xla(scores), centres
        depths = [
            self._depths(*query)[cells[best]]
            for *query, best in zip(heads, relations, exact.entities, strict=True)
        ]
        #: How many entities a search gives.
        self.searched = max(math.ceil(np.quantile(depths, RECALL)), min(_LEAST_SEARCHED, count))
        self.saves_time = self.searched <= _MOST_SHARE_SEARCHED * count

    def search(self, head: int, relation: int) -> Ids | None:
        """The entities of the best cells. None if the embeddings have changed since it was made."""
        order, is_current = self._order(head, relation)
        sizes = self._sizes[order]
        last = np.searchsorted(np.cumsum(sizes), self.searched) + 1
        _, places = expand_spans(self._starts[order[:last]], sizes[:last])
        return self._members[places[: self.searched]] if is_current else None

    def _order(self, head: int, relation: int) -> tuple[Ids, bool]:
        query = (tf.constant([x], tf.int32) for x in (head, relation))
        scores, watched = self._scores(*query, self._centres)
        return np.argsort(-scores.numpy()), np.array_equal(watched, self._built_from)

    def _depths(self, head: int, relation: int) -> Ids:
        """For each cell, how many entities a search must give to include it."""
        order, depths = self._order(head, relation)[0], np.empty_like(self._sizes)
        depths[order] = np.cumsum(self._sizes[order])
        return depths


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
