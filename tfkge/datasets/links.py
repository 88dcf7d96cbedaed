"""Pairs of entities that facts link, and the slice of the training facts that a Tutor learns on."""

import dataclasses

import numpy as np

from tfkge.datasets.graph import KnowledgeGraph
from tfkge.datasets.triples import Ids

#: The share of the facts that is held back, up to `_MOST_HELD_BACK`.
HELD_BACK_SHARE = 0.07
_MOST_HELD_BACK = 15_000


def count_links(graph: KnowledgeGraph, triples: Ids) -> Ids:
    """For each triple, the training facts between its two entities, in either direction."""

    def pairs(rows: Ids) -> Ids:
        return np.sort(rows[:, ::2], axis=1) @ np.array([graph.num_entities, 1], np.int64)

    known, wanted = np.sort(pairs(graph.train)), pairs(triples)
    return np.searchsorted(known, wanted, "right") - np.searchsorted(known, wanted)


def eligible(graph: KnowledgeGraph, kind: str) -> np.ndarray:
    """Which training facts may be held back: `any`, or those that are their pair's `only` link."""
    if kind == "only":
        return count_links(graph, graph.train) == 1
    return np.ones(len(graph.train), bool)


def held_back_count(graph: KnowledgeGraph) -> int:
    return min(int(HELD_BACK_SHARE * len(graph.train)), _MOST_HELD_BACK)


def hold_back(graph: KnowledgeGraph, kind: str) -> tuple[KnowledgeGraph, Ids]:
    """The graph with a fixed random slice moved from train to test, and that slice."""
    shuffled = np.random.RandomState(0).permutation(np.flatnonzero(eligible(graph, kind)))
    rows = shuffled[: held_back_count(graph)]
    held, rest = graph.train[rows], np.delete(graph.train, rows, axis=0)
    return dataclasses.replace(graph, train=rest, test=np.concatenate([graph.test, held])), held
