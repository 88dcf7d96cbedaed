"""What a practitioner gets: exports and probabilities. Writes results/practice.csv."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from absl import app, flags
from ai_edge_litert.interpreter import Interpreter

import tfkge
from measuring import RESULTS, seconds, write_csv
from tfkge.datasets import KnowledgeGraph
from tfkge.evaluation import calibrate, measure

FLAGS = flags.FLAGS
flags.DEFINE_list("parts", "exports,probabilities", "What to measure.")
flags.DEFINE_string("codex", None, "CoDEx-S's folder, with its valid and test negatives.")
flags.DEFINE_string("split", "test", "The triples to measure on.")
flags.DEFINE_string("output", str(RESULTS / "practice.csv"), "The CSV.")

BINS = 10

Figures = Iterator[tuple[str, str, float]]


def trained(graph: KnowledgeGraph) -> tfkge.LinkPredictor:
    return tfkge.recipes.train(tfkge.recipes.default_recipe(graph), graph).model


def exports() -> Figures:
    graph = tfkge.datasets.load("wn18rr")
    with tempfile.TemporaryDirectory() as folder:
        trained(graph).save(path := Path(folder, "m.keras"))
        model = tfkge.load_model(path)
        head, relation, _ = graph.vocabulary.labels(graph.test[:1])[0]
        yield "Keras", "megabytes", path.stat().st_size / 1e6
        yield "Keras", "mrr", measure(model, graph, FLAGS.split)["mrr"]
        yield "Keras", "query_ms", median_ms(lambda: model.top_k(head=head, relation=relation))
        for name, int8 in (("LiteRT float32", False), ("LiteRT int8", True)):
            path = Path(folder, f"{name}.tflite")
            tfkge.exporting.export_litert(model, path, int8=int8)
            yield name, "megabytes", path.stat().st_size / 1e6
            yield from ((name, *figure) for figure in on_device(path, graph))


def on_device(path: Path, graph: KnowledgeGraph) -> Iterator[tuple[str, float]]:
    """On one thread. An answer outside the first 1,000 counts as not found."""
    runner = Interpreter(str(path), num_threads=1).get_signature_runner()
    facts = set(graph.vocabulary.labels(graph.triples))

    def ask(k: int, *query: str) -> list[str]:
        head, relation, tail = (np.array([text.encode()]) for text in query)
        answer = runner(head=head, relation=relation, tail=tail, k=np.array(k, np.int32))
        return [label.decode() for label in answer["entities"][0]]

    reciprocals = []
    for triple in graph.vocabulary.labels(graph.split(FLAGS.split)):
        head, relation, tail = triple
        tails = [(head, relation, x) for x in ask(1000, head, relation, "")]
        heads = [(x, relation, tail) for x in ask(1000, "", relation, tail)]
        for found in (tails, heads):
            rivals = [x for x in found if x == triple or x not in facts]
            reciprocals.append(1 / (1 + rivals.index(triple)) if triple in rivals else 0)
    yield "mrr", float(np.mean(reciprocals))
    yield "query_ms", median_ms(lambda: ask(10, head, relation, ""))


def median_ms(work: Callable[[], object]) -> float:
    return 1e3 * float(np.median([seconds(work) for _ in range(200)]))


def probabilities() -> Figures:
    """Half of CoDEx-S's labelled triples are true, as the default base rate assumes."""
    graph = tfkge.datasets.load(FLAGS.codex)
    model = trained(graph)
    false = tfkge.datasets.read_rows(Path(FLAGS.codex, f"{FLAGS.split}_negatives.txt"))
    triples = [*graph.vocabulary.labels(graph.split(FLAGS.split)), *false]
    is_true = np.arange(len(triples)) < len(triples) - len(false)
    for name in ("drawn false triples", "verified false triples"):
        if name.startswith("verified"):
            calibrate(model, graph, Path(FLAGS.codex, "valid_negatives.txt"))
        chances = model.probabilities(triples, base_rate=0.5)
        gaps = np.bincount((chances * BINS).astype(int), chances - is_true)
        yield name, "calibration_error", np.abs(gaps).sum() / len(triples)
        yield name, "brier", np.mean((chances - is_true) ** 2)
        yield name, "accuracy", np.mean((chances > 0.5) == is_true)


def main(_: list[str]) -> None:
    if "probabilities" in FLAGS.parts and not FLAGS.codex:
        raise app.UsageError("The part `probabilities` needs --codex.")
    parts = {part.__name__: part for part in (exports, probabilities)}
    rows = []
    for part in FLAGS.parts:
        for case, quantity, value in parts[part]():
            rows.append({"part": part, "case": case, "quantity": quantity, "value": float(value)})
            write_csv(Path(FLAGS.output), rows)


if __name__ == "__main__":
    app.run(main)
