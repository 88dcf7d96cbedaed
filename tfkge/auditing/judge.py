"""Learns to tell a graph's facts from made-up triples, by the evidence that the others give."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from tfkge._support.machine import side_by_side
from tfkge.datasets.index import GraphIndex
from tfkge.datasets.triples import Ids, with_reciprocals, without_reciprocals
from tfkge.reasoning.evidence import chunks
from tfkge.reasoning.feature import Feature

_MOST_EXAMPLES = 60_000
_TREES = 100


def columns_of(features: Sequence[Feature], triples: Ids, queries_per_call: int = 32) -> np.ndarray:
    """`[n, 2 F]`: what the evidence says about each triple, as asked from each end."""
    edges = with_reciprocals(triples, features[0].index.num_relations).astype(np.int32)
    order = np.lexsort((edges[:, 1], edges[:, 0]))  # Queries of one head share their work.

    def gathered(rows: slice) -> np.ndarray:
        heads, relations, tails = edges[order[rows]].T
        ends = np.stack([heads, tails], axis=1)
        parts = [feature.columns(heads, relations, ends)[:, 1] for feature in features]
        return np.hstack(parts, dtype=np.float16)

    found = np.concatenate(side_by_side(gathered, chunks(len(edges), queries_per_call)))
    return np.hstack(np.split(found[np.argsort(order)], 2))


def made_up(facts: Ids, index: GraphIndex, random: np.random.Generator) -> Ids:
    """Each of `facts` with one end swapped: for any entity, or for one that the relation has."""
    edges = with_reciprocals(facts, index.num_relations)
    edges = edges[np.arange(len(facts)) + len(facts) * random.integers(2, size=len(facts))]
    slots = index.counts.tocsc()
    asked = index.reciprocal(edges[:, 1])
    usual = slots.indices[random.integers(slots.indptr[asked], slots.indptr[asked + 1])]
    ends = np.cumsum(slots.data, dtype=np.int64)
    bounds = np.append(0, ends)[slots.indptr[[asked, asked + 1]]]
    frequent = slots.indices[np.searchsorted(ends, random.integers(*bounds), "right")]
    anyone = random.integers(index.num_entities, size=len(edges))
    edges[:, 2] = np.choose(random.integers(3, size=len(edges)), [usual, frequent, anyone])
    return without_reciprocals(edges[~index.contains(*edges.T)], index.num_relations)


class Judge:
    """Boosted trees over `columns_of`."""

    def __init__(self, facts: np.ndarray, false: np.ndarray) -> None:
        facts, false = (x[:: len(x) // _MOST_EXAMPLES + 1] for x in (facts, false))
        leaf = int(np.clip(len(facts) // 200, 2, 40))
        self._prior = np.log(len(facts) / len(false))
        self._trees = HistGradientBoostingClassifier(
            max_iter=_TREES,
            min_samples_leaf=leaf,
            l2_regularization=3.0,
            max_features=0.3,
            max_bins=63,
            early_stopping=False,
            random_state=0,
        ).fit(np.concatenate([facts, false]), np.arange(len(facts) + len(false)) < len(facts))

    def log_ratios(self, columns: np.ndarray) -> np.ndarray:
        """How much likelier each row's evidence is for a fact than for a made-up triple."""
        parts = (
            self._trees.decision_function(columns[rows]) for rows in chunks(len(columns), 2**16)
        )
        return np.concatenate([np.zeros(0), *parts]) - self._prior
