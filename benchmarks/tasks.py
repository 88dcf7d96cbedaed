"""Discovering, auditing, predicting relations, and what types and weights give.

Writes results/tasks.csv, and keeps the rows of the parts that it does not run. `--data` is a folder
with codex-s/, ppi5k/ and hetionet/ (edges.tsv.gz and nodes.tsv.gz).
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

import tfkge
from measuring import RESULTS, replace_rows
from tfkge import datasets, recipes
from tfkge.datasets import KnowledgeGraph
from tfkge.datasets.triples import Ids, is_among
from tfkge.evaluation import evaluate
from tfkge.ranking.ranker import Ranker

FLAGS = flags.FLAGS
flags.DEFINE_list("parts", None, "What to measure; by default all.")
flags.DEFINE_string("data", None, "The folder of data sets.", required=True)
flags.DEFINE_string("cache", ".cache/runs", "Where trained models are kept.")
flags.DEFINE_string("output", str(RESULTS / "tasks.csv"), "The CSV.")

PLANTED_SHARE = 0.01
SURE = 0.7

Figures = Iterator[tuple[str, str, float]]


def loaded(name: str, **options: Any) -> KnowledgeGraph:
    return datasets.load(name if name in datasets.BENCHMARKS else Path(FLAGS.data, name), **options)


def trained(graph: KnowledgeGraph, method: str, **changes: Any) -> Any:
    make = recipes.default_reasoning if method == "reason" else recipes.default_recipe
    return recipes.train(make(graph, **changes), graph, cache=FLAGS.cache, progress=True).model


def discover() -> Figures:
    """From CoDEx-S's train file alone. A hit is in its valid or test file."""
    whole = loaded("codex-s")
    hidden = set(whole.vocabulary.labels(np.concatenate([whole.valid, whole.test])))
    for method in ("train", "reason"):
        rows = tfkge.discovery.discover(
            trained(loaded("codex-s/train.txt"), method), 200, explain=False
        )
        yield method, "hits_of_200", sum(tuple(row.values())[:3] in hidden for row in rows)
        yield method, "expected", sum(row["probability"] for row in rows)


def planted(graph: KnowledgeGraph, by_frequency: bool) -> tuple[Ids, Ids]:
    """Facts with one end swapped: for one that the relation has there, and for any entity."""
    random, facts = np.random.default_rng(0), graph.triples
    false: list[Ids] = []
    while len(false) < PLANTED_SHARE * len(facts):
        triple, end = facts[random.integers(len(facts))].copy(), 2 * int(random.integers(2))
        pool = facts[facts[:, 1] == triple[1], end]
        typed = pool if by_frequency else np.unique(pool)
        triple[end] = random.choice(typed if len(false) % 2 else graph.num_entities)
        false += [] if graph.index.contains(*triple[:, None])[0] else [triple]
    return np.array(false[1::2]), np.array(false[::2])


def audited(case: str, graph: KnowledgeGraph, **false: Ids) -> Figures:
    every, started = np.concatenate(list(false.values())), time.perf_counter()
    spoiled = KnowledgeGraph(graph.vocabulary, np.concatenate([graph.triples, every]))
    rows = tfkge.auditing.audit(spoiled, len(every), progress=True)
    yield case, "seconds", time.perf_counter() - started
    suspects = graph.vocabulary.ids(list(row.values())[:3] for row in rows)
    yield case, "planted_share", float(is_among(suspects, every).mean())
    yield case, "expected_share", 1 - float(np.mean([row["probability"] for row in rows]))
    yield from ((case, f"{x}_found", float(is_among(false[x], suspects).mean())) for x in false)


def audit() -> Figures:
    graph = loaded("codex-s")
    for case, by_frequency in (("uniform ends", False), ("ends by frequency", True)):
        typed, others = planted(graph, by_frequency)
        yield from audited(f"CoDEx-S, {case}", graph, typed=typed, others=others)
    false = datasets.read_rows(Path(FLAGS.data, "codex-s/test_negatives.txt"))
    count = round(PLANTED_SHARE * len(graph.triples))
    verified = np.random.default_rng(0).permutation(graph.vocabulary.ids(false))[:count]
    yield from audited("CoDEx-S, verified false triples", graph, verified=verified)


def audit_large() -> Figures:
    typed, others = planted(graph := loaded("fb15k-237"), by_frequency=False)
    yield from audited("FB15k-237, uniform ends", graph, typed=typed, others=others)


def relations() -> Figures:
    """The filtered MRR of the relation of 1,000 test facts. Ties take their mean rank."""
    for name, method in (("codex-s", "train"), ("codex-s", "reason"), ("fb15k-237", "train")):
        graph = loaded(name)
        model, count, test = (
            trained(graph, method),
            graph.num_relations,
            graph.split("test", sample=1000),
        )
        triples = np.repeat(test, count, axis=0)
        triples[:, 1] = np.tile(np.arange(count), len(test))
        is_rival = ~graph.index.contains(*triples.T).reshape(-1, count)
        ranker: Ranker = model.ranker()
        scores, usual = ranker.scores_both_ways(triples), graph.train_index.counts
        as_head, as_tail = (
            usual[test[:, 0]].toarray()[:, :count],
            usual[test[:, 2]].toarray()[:, count:],
        )
        for case, values in {
            "the two ends' usual relations": (as_head + 0.1) * (as_tail + 0.1),
            f"{method}, by score": scores[0],
            f"{method}, by probability": model.probabilities_ids(triples, scores=scores),
        }.items():
            table = values.reshape(-1, count)
            own = np.take_along_axis(table, test[:, 1:2], axis=1)
            lost = (((table > own) + 0.5 * (table == own)) * is_rival).sum(axis=1)
            yield f"{name}: {case}", "mrr", float(np.mean(1 / (1 + lost)))


def aim() -> Figures:
    """Hetionet's "compound treats disease", on five splits, among entities of the right type."""
    graph = loaded("hetionet/edges.tsv.gz", types=Path(FLAGS.data, "hetionet/nodes.tsv.gz"))
    for seed in range(5):
        split = datasets.resplit(graph, ["CtD"], seed)
        model = trained(split, "reason", relations=["CtD"], embeddings=False, num_queries=20_000)
        report = evaluate(model, split, relations=["CtD"], typed=True)
        for side, row in enumerate(report.by_direction()):
            for name, mrr in ({"reasoner": row["mrr"]} | report.baselines.mrr(side=side)).items():
                yield f"split {seed}, {row['predicted']}", name, mrr


def types() -> Figures:
    for case, table in (("without", None), ("with", Path(FLAGS.data, "hetionet/nodes.tsv.gz"))):
        graph = datasets.resplit(loaded("hetionet/edges.tsv.gz", types=table), ["CtD"])
        model = trained(graph, "train")
        yield f"train, {case} types", "mrr", evaluate(model, graph).summary()["mrr"]
        yield (
            f"train, {case} types",
            "CtD_mrr",
            evaluate(model, graph, relations=["CtD"]).summary()["mrr"],
        )


def weights() -> Figures:
    """PPI5k: the MRR of 3,000 test facts, and of those with a confidence over `SURE`."""
    weighted = loaded("ppi5k")
    test = weighted.facts.of_split("test")
    assert test.weight is not None
    plain = weighted.with_facts(weighted.facts.replace(weight=None))
    samples = {
        "mrr": weighted.split("test", sample=3000),
        "sure_mrr": test.triples[test.weight > SURE],
    }
    for method, changes in (
        ("train", {}),
        ("reason", {"embeddings": False, "num_queries": 20_000}),
    ):
        for case, graph in (("without", plain), ("with", weighted)):
            ranker = trained(graph, method, **changes).ranker()
            for name, triples in samples.items():
                asked = KnowledgeGraph(graph.vocabulary, graph.triples, test=triples)
                yield (
                    f"{method}, {case} weights",
                    name,
                    float(np.mean(1 / ranker.ranks_of(asked, "test"))),
                )


def main(_: list[str]) -> None:
    parts = {x.__name__: x for x in (discover, audit, audit_large, relations, aim, types, weights)}
    for part in FLAGS.parts or parts:
        rows = [
            {"part": part, "case": case, "quantity": quantity, "value": float(value)}
            for case, quantity, value in parts[part]()
        ]
        replace_rows(Path(FLAGS.output), rows, "part")


if __name__ == "__main__":
    app.run(main)
