"""tfkge's half of `convergence.py`."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import tfkge
from measuring import Row, serve
from tfkge import datasets, recipes
from tfkge.datasets import KnowledgeGraph, Vocabulary

INDUCTIVE = "inductive/fb237_v1"
#: For each of our commands, its recipe, and the changes that make shorter runs. The last is none.
OURS: dict[str, tuple[Callable[..., recipes.Recipe], list[Row]]] = {
    "train": (recipes.default_recipe, [{"epochs": 10}, {"epochs": 20}, {}]),
    "reason": (
        recipes.default_reasoning,
        [*({"num_queries": x, "embeddings": False} for x in (1000, 10_000)), {}],
    ),
    "distill": (recipes.default_tutoring, [{}]),
}


def graphs_of(name: str, folder: str) -> tuple[KnowledgeGraph, KnowledgeGraph]:
    """The graph to learn, and the one to test on: itself, or one whose entities are all new."""
    graph = datasets.load(name if name in datasets.BENCHMARKS else Path(folder, name))
    if name != INDUCTIVE:
        return graph, graph
    new = datasets.load(Path(folder, f"{name}_ind"))
    labels = Vocabulary(new.vocabulary.entities, graph.vocabulary.relations)
    splits = (new.train, np.concatenate([new.valid, new.test]))
    given, asked = (labels.translate(x, new.vocabulary) for x in splits)
    return graph, KnowledgeGraph(labels, given, test=asked)


def ours(job: Row) -> Row:
    """Its seconds hold building, compiling, teachers and evidence; and validating, too."""
    from tfkge.recipes.training import Runner

    graph, tested = graphs_of(job["graph"], job["folder"])
    runner, started = Runner(), time.perf_counter()
    run = runner.finish(runner.job(OURS[job["model"]][0](graph, **job["changes"]), graph))
    found = {"seconds": time.perf_counter() - started}
    found["val_mrr"] = tfkge.evaluation.measure(run.model, graph, "valid")["mrr"]
    return found | {"test_mrr": tfkge.evaluation.measure(run.model, tested)["mrr"]}


if __name__ == "__main__":
    serve(ours)
