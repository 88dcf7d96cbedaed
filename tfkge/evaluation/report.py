"""The ranks of a split's triples, and the figures that sum them up."""

import dataclasses
import functools
from typing import TypedDict

import numpy as np

from tfkge._support.tables import Row
from tfkge.datasets import KnowledgeGraph, Vocabulary
from tfkge.datasets.triples import Ids
from tfkge.evaluation.baselines import Comparison, compare

SIDES = ("tail", "head")
_NORMAL_95 = 1.96


class Counts(TypedDict):
    """Of a split's triples: those that the model learned, and those with an entity or label new."""

    trained_on: int
    unseen: int
    unknown: int


@dataclasses.dataclass(frozen=True)
class Report:
    """`ranks[0]` are the filtered ranks of the `triples`' tails, and `ranks[1]` of their heads.

    `given_away` is the share of the triples that are in train, or have a companion there: a
    mirror, an inverse, or the same link under another name.
    """

    vocabulary: Vocabulary
    triples: Ids
    ranks: np.ndarray
    counts: Counts
    given_away: float
    #: The facts that filtered the ranks, with those that the model learned in train.
    graph: KnowledgeGraph | None = None
    protocol: str = "full"
    typed: bool = False

    @functools.cached_property
    def baselines(self) -> Comparison:
        """The same queries, answered by counting. It is worked out at first use."""
        assert self.graph
        return compare(self.graph, self.triples, self.ranks, self.protocol, self.typed)

    def summary(self) -> Row:
        low, high = self.interval()
        figures = {"mrr": 0, "mrr_low": low, "mrr_high": high, "given_away": self.given_away}
        uncovered = {"uncovered_relations": self.uncovered_relations()}
        return figures | _metrics(self.ranks) | dict(self.counts) | uncovered

    def interval(self) -> tuple[float, float]:
        """A 95% interval of the MRR. The triples between two entities count as one observation.

        Two imagined hits and two misses keep a few triples from looking certain.
        """
        pairs = np.unique(np.sort(self.triples[:, ::2], axis=1), axis=0, return_inverse=True)[1]
        totals = np.append(np.bincount(pairs, (1 / self.ranks).mean(axis=0)), [1, 1, 0, 0])
        sizes = np.append(np.bincount(pairs), [1, 1, 1, 1])
        centre, mrr = totals.sum() / sizes.sum(), np.mean(1 / self.ranks, dtype=float)
        reach = _NORMAL_95 * np.linalg.norm(totals - centre * sizes) / sizes.sum()
        return float(np.clip(centre - reach, 0, mrr)), float(np.clip(centre + reach, mrr, 1))

    def uncovered_relations(self) -> list[str]:
        """Those of which no triple was ranked. The figures say nothing about them."""
        labels = self.vocabulary.relations
        return [labels[i] for i in np.setdiff1d(np.arange(len(labels)), self.triples[:, 1])]

    def by_direction(self) -> list[Row]:
        return [{"predicted": s} | _metrics(self.ranks[i : i + 1]) for i, s in enumerate(SIDES)]

    def by_relation(self) -> list[Row]:
        relations, labels = self.triples[:, 1], self.vocabulary.relations
        return [
            {"relation": labels[relation]} | _metrics(self.ranks[:, relations == relation])
            for relation in np.unique(relations).tolist()
        ]

    def by_query(self) -> list[Row]:
        labelled = zip(self.vocabulary.labels(self.triples), self.ranks.T.tolist(), strict=True)
        return [
            {"head": head, "relation": relation, "tail": tail, "predicted": side, "rank": rank}
            for (head, relation, tail), both in labelled
            for side, rank in zip(SIDES, both, strict=True)
        ]


def _metrics(ranks: np.ndarray) -> Row:
    return {
        "mrr": float(np.mean(1 / ranks, dtype=float)),
        **{f"hits_at_{k}": float(np.mean(ranks <= k)) for k in (1, 3, 10)},
        "mean_rank": float(np.mean(ranks, dtype=float)),
        "triples": ranks.shape[1],
    }
