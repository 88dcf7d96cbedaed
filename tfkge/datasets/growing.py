"""Joins the facts that a model knows with a graph that has others."""

import numpy as np

from tfkge.datasets.graph import SPLITS, KnowledgeGraph
from tfkge.datasets.triples import Ids, keys
from tfkge.datasets.vocabulary import Vocabulary


def grown_graph(
    vocabulary: Vocabulary, trained_on: Ids, held_out: Ids, graph: KnowledgeGraph
) -> KnowledgeGraph:
    """Both sets of facts. Old labels keep their ids and old facts their splits, so nothing leaks.

    `graph` may be the whole of the new graph, or only the additions.
    """
    joined = vocabulary.extended(graph.vocabulary)
    valid, test = _valid_and_test(held_out, vocabulary)
    old = KnowledgeGraph(joined, trained_on, valid, test)
    splits = {}
    for split in SPLITS:
        triples = joined.translate(graph.split(split), graph.vocabulary)
        fresh = triples[~old.contains(old.facts, triples)]
        splits[split] = np.concatenate([old.split(split), fresh])
    return KnowledgeGraph(joined, name=graph.name, notes=graph.notes, **splits)


def _valid_and_test(held_out: Ids, vocabulary: Vocabulary) -> list[Ids]:
    """A recipe stores the sorted validation triples and then the sorted test triples."""
    sizes = (len(vocabulary.entities), len(vocabulary.relations))
    descents = np.flatnonzero(np.diff(keys(held_out, sizes)) <= 0) + 1
    return np.split(held_out, descents if len(descents) == 1 else [len(held_out) // 2])
