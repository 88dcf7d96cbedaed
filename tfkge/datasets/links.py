"""Pairs of entities that facts link."""

import numpy as np

from tfkge.datasets.graph import KnowledgeGraph
from tfkge.datasets.triples import Ids

HELD_BACK = ("any", "only")
# If so many validation triples should have been linked and none is, it is no accident.
_TELLING_LINKS = 30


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


def kind_of_missing_facts(graph: KnowledgeGraph) -> str:
    """Some graphs, such as FB15k-237, hold out no fact whose entities training links."""
    if graph.facts.of_split("valid").borrowed.any():  # We chose them, and not in that way.
        return "any"
    expected = np.mean(count_links(graph, graph.train) > 1) * len(graph.valid)
    is_never_linked = expected >= _TELLING_LINKS and not count_links(graph, graph.valid).any()
    return "only" if is_never_linked else "any"
