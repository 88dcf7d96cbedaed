"""Time and memory of whole commands on generated graphs of rising size. Writes results/scale.csv.

The largest graphs take hours. Files stay in `--folder`, and rows that are not run are kept.
"""

import json
from pathlib import Path

import numpy as np
from absl import app, flags

import graphs
import tfkge
from measuring import RESULTS, ROOT, Row, replace_rows, seconds, timed_python
from tfkge._support.machine import cores
from tfkge.datasets.triples import with_reciprocals

QUERIES = 300
#: Without --teachers, `distill` would first repeat `reason`.
COMMANDS = {
    "train": "train facts.tsv --output=scorer.keras --overwrite",
    "reason": "reason facts.tsv --output=reasoner.keras --overwrite",
    "distill": "distill facts.tsv --teachers=reasoner.keras --output=student.keras --overwrite",
    "discover": "discover reasoner.keras",
    "audit": "audit facts.tsv",
}
MODELS = {"train": "scorer.keras", "distill": "student.keras"}

FLAGS = flags.FLAGS
flags.DEFINE_list("graphs", list(graphs.GENERATORS), "The kinds of graph.")
flags.DEFINE_list("entities", "10000,100000,1000000", "Their sizes.")
flags.DEFINE_list("commands", list(COMMANDS), "`distill` and `discover` need `reason`'s model.")
flags.DEFINE_string("folder", str(ROOT / ".cache/scale"), "For the graphs and the models.")
flags.DEFINE_string("output", str(RESULTS / "scale.csv"), "The CSV.")


def single_queries(path: Path) -> Row:
    """The median time of `top_k`, and its share of the exact top 10, for queries of facts."""
    model = tfkge.load_model(path)
    graph, random = model.graph(), np.random.default_rng(1)
    facts = graph.train[random.integers(len(graph.train), size=QUERIES // 2)]
    heads, relations, _ = with_reciprocals(facts, graph.num_relations).T
    exact = model.top_k_ids(heads, relations, 10).entities
    labels = graph.vocabulary.labels(facts)
    queries = [(h, r, None) for h, r, _ in labels] + [(None, r, t) for _, r, t in labels]
    times, found = [], 0
    for query, best in zip(queries, exact, strict=True):
        answers: list[list[tfkge.models.Prediction]] = []
        times.append(seconds(lambda: answers.extend(model.top_k_many([query]))))  # noqa: B023
        found += len({x.entity for x in answers[0]} & {graph.vocabulary.entities[i] for i in best})
    return {
        "first_query_s": times[0],
        "query_ms": 1e3 * float(np.median(times)),
        "mean_query_ms": 1e3 * float(np.mean(times[1:])),
        "recall": found / exact.size,
    }


def main(_: list[str]) -> None:
    for entities in map(int, FLAGS.entities):
        for kind in FLAGS.graphs:
            (folder := Path(FLAGS.folder, f"{kind}-{entities}")).mkdir(parents=True, exist_ok=True)
            if not (folder / "facts.tsv").exists():
                graphs.write(kind, entities, folder / "facts.tsv")
            for name in FLAGS.commands:
                command = ["-m", "tfkge", *COMMANDS[name].split(), "--json"]
                costs, printed = timed_python(*command, folder=folder)
                row = {"graph": kind, "entities": entities, "command": name, "cores": cores()}
                row |= costs | {"mrr": json.loads(printed)["mrr"] if '"mrr"' in printed else None}
                row |= single_queries(folder / MODELS[name]) if name in MODELS else {}
                replace_rows(Path(FLAGS.output), [row], "graph", "entities", "command")


if __name__ == "__main__":
    app.run(main)
