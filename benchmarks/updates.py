"""An update with 5% new facts against a new run, for each method. Writes results/updates.csv."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from absl import app, flags

import tfkge
from measuring import RESULTS, ROOT, Row, replace_rows
from tfkge import recipes
from tfkge.datasets import KnowledgeGraph, Vocabulary
from tfkge.evaluation import measure

NEW_SHARE = 0.05
METHODS: dict[str, Callable[..., recipes.Recipe]] = {
    "train": recipes.default_recipe,
    "reason": recipes.default_reasoning,
    "distill": recipes.default_tutoring,
    "mulde": recipes.default_distillation,
}

FLAGS = flags.FLAGS
flags.DEFINE_string("data", "wn18rr", "The graph.")
flags.DEFINE_list("methods", list(METHODS), "The ways to train.")
flags.DEFINE_list("runs", "update,anew", "What to time.")
flags.DEFINE_string("split", "test", "The triples to measure on.")
flags.DEFINE_string("cache", str(ROOT / ".cache/runs"), "Where the old models are kept.")
flags.DEFINE_string("output", str(RESULTS / "updates.csv"), "The CSV.")


def before(graph: KnowledgeGraph) -> KnowledgeGraph:
    """Half of the triples that it lacks are those of new entities, and half are random."""
    random = np.random.RandomState(0)
    is_old = random.rand(graph.num_entities) > NEW_SHARE / 4
    labels = Vocabulary(
        np.array(graph.vocabulary.entities)[is_old].tolist(), graph.vocabulary.relations
    )
    train = graph.train[random.rand(len(graph.train)) > NEW_SHARE / 2]
    splits = (labels.translate(x, graph.vocabulary) for x in (train, graph.valid, graph.test))
    train, valid, test = (x[(x >= 0).all(axis=1)] for x in splits)
    return KnowledgeGraph(labels, train, valid, test, graph.name)


def main(_: list[str]) -> None:
    graph = tfkge.datasets.load(FLAGS.data)
    old = before(graph)
    for method in FLAGS.methods:
        make = METHODS[method]
        model = recipes.train(make(old), old, cache=FLAGS.cache).model
        # The old model cannot rank a triple with a new entity, so such a one counts as missed.
        stale = measure(model, graph, FLAGS.split)
        share = stale["triples"] / len(graph.split(FLAGS.split))
        rows: list[Row] = [{"method": method, "run": "before", "mrr": stale["mrr"] * share}]
        for name in FLAGS.runs:
            started = time.perf_counter()
            run = (
                recipes.update(model, graph)
                if name == "update"
                else recipes.train(make(graph), graph)
            )
            rows.append({"method": method, "run": name, "seconds": time.perf_counter() - started})
            rows[-1]["mrr"] = measure(run.model, graph, FLAGS.split)["mrr"]
        replace_rows(Path(FLAGS.output), rows, "method", "run")


if __name__ == "__main__":
    app.run(main)
