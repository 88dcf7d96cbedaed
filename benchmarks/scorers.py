"""Times every scorer's default training and its evaluation, and writes results/scorers.csv.

Run it on an idle machine: `python benchmarks/scorers.py [--data=wn18rr] [--scorers=RotH,SpeedE]`.
"""

import csv
import sys
import time
from collections.abc import Callable
from pathlib import Path

from absl import app, flags

import tfkge
from tfkge import cli
from tfkge.defaults import SCORERS

FLAGS = flags.FLAGS
flags.DEFINE_string("data", "wn18rr", "The graph.")
flags.DEFINE_integer("dim", 32, "The size of an embedding.")
flags.DEFINE_list("scorers", list(SCORERS), "The scorers to time.")
flags.DEFINE_integer("repeats", 2, "Timed repeats, of which the fastest counts.")
flags.DEFINE_string("output", str(Path(__file__).parent.parent / "results/scorers.csv"), "The CSV.")


def fastest(work: Callable[[], object]) -> str:
    times = []
    for _ in range(FLAGS.repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return f"{min(times):.2f}"


def timings(name: str, graph: tfkge.datasets.KnowledgeGraph) -> dict[str, object]:
    from tfkge.recipes.building import build_model

    recipe = tfkge.recipes.default_recipe(graph, name, FLAGS.dim)
    model = build_model(recipe, graph)
    train, test = graph.batches("train", recipe.batch_size), graph.batches("test")
    # One step of each compiles it.
    model.fit(train.take(1), verbose=0)
    model.evaluate(test.take(1), verbose=0)
    tables = (w for w in model.scorer.weights if w.shape[0] == graph.num_entities)
    return {
        "scorer": name,
        "dataset": graph.name,
        "dim": FLAGS.dim,
        "parameters_per_entity": sum(table[0].numpy().size for table in tables),
        "epoch_seconds": fastest(lambda: model.fit(train, verbose=0)),
        "test_seconds": fastest(lambda: model.evaluate(test, verbose=0)),
    }


def main(_: list[str]) -> None:
    cli.silence_tensorflow()
    graph = tfkge.datasets.load(FLAGS.data)
    rows = []
    for name in FLAGS.scorers:
        rows.append(timings(name, graph))
        print(*rows[-1].values(), file=sys.stderr)
    with Path(FLAGS.output).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    app.run(main)
