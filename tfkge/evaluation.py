"""Measures a model on a graph."""

from typing import Any

from tfkge.datasets import KnowledgeGraph
from tfkge.errors import InputError
from tfkge.models import LinkPredictor


def measure(
    model: LinkPredictor, graph: KnowledgeGraph, split: str = "test", protocol: str = "full"
) -> dict[str, Any]:
    """MRR and Hits@k, the number of `triples`, and how many of them the model was `trained_on`."""
    if graph.vocabulary != model.vocabulary:
        difference = graph.vocabulary.difference(model.vocabulary)
        raise InputError(f"The model and {graph.name} have different labels: {difference}.")
    # Evaluating compiles a model, which would add an optimiser to the caller's saved files.
    twin = LinkPredictor(model.scorer, model.vocabulary)
    metrics = twin.evaluate(
        graph.batches(split, protocol=protocol, ranking=True), verbose=0, return_dict=True
    )
    triples = graph.split(split, protocol)
    return metrics | {
        "triples": len(triples),
        "trained_on": int(graph.contains(model.trained_on, triples).sum()),
    }
