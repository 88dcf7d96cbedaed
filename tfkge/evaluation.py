"""Measures a model on a graph."""

from typing import Any

import numpy as np

from tfkge.datasets import KnowledgeGraph
from tfkge.errors import InputError
from tfkge.metrics import standard_metrics
from tfkge.models import LinkPredictor


def ranks(
    model: LinkPredictor, graph: KnowledgeGraph, split: str = "test", protocol: str = "full"
) -> np.ndarray:
    """`[2, n]` filtered ranks of the tails, and of the heads, of `graph.split(split, protocol)`."""
    if graph.vocabulary != model.vocabulary:
        difference = graph.vocabulary.difference(model.vocabulary)
        raise InputError(f"The model and {graph.name} have different labels: {difference}.")
    found = np.empty(2 * len(graph.split(split, protocol)), np.float32)
    for batch in graph.batches(split, protocol=protocol, ranking=True):
        found[batch["positions"].numpy()] = model.ranks(batch)
    return found.reshape(2, -1)


def measure(
    model: LinkPredictor, graph: KnowledgeGraph, split: str = "test", protocol: str = "full"
) -> dict[str, Any]:
    """MRR and Hits@k, the number of `triples`, and how many of them the model was `trained_on`."""
    found, triples = ranks(model, graph, split, protocol).ravel(), graph.split(split, protocol)
    return {metric.name: float(metric(found)) for metric in standard_metrics()} | {
        "triples": len(triples),
        "trained_on": int(graph.contains(model.trained_on, triples).sum()),
    }
