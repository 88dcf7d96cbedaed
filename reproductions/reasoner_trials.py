"""What is measured of a reasoner: accuracy, new entities, and whether its reasons are its own."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import tfkge
from tfkge._support.settings import Json
from tfkge.datasets import GraphIndex, KnowledgeGraph, Vocabulary
from tfkge.datasets.triples import Ids, is_among

_TIMED_QUERIES = 100
_NEW_SHARE, _MOST_ASKED = 0.05, 4000
_TRIED, _EXPLAINED, _REASONS, _LIKELY = 1000, 50, 3, 0.1


def on_test_triples(model: Any, graph: KnowledgeGraph) -> Json:
    """Also the median time of a single query's top 10."""
    seconds = []
    for head, relation, _ in graph.vocabulary.labels(graph.split("test", sample=_TIMED_QUERIES)):
        started = time.perf_counter()
        model.top_k(head=head, relation=relation)
        seconds.append(time.perf_counter() - started)
    milliseconds = round(1000 * float(np.median(seconds)), 1)
    return {"full": tfkge.evaluation.measure(model, graph), "milliseconds": milliseconds}


def on_new_graph(model: Any, graph: KnowledgeGraph) -> Json:
    """Its valid and test triples are ranked together, against all of its entities."""
    asked = np.concatenate([graph.valid, graph.test])
    found = tfkge.evaluation.measure(
        model, KnowledgeGraph(graph.vocabulary, graph.train, test=asked)
    )
    return {metric: found[metric] for metric in ("mrr", "hits_at_10")}


def _is_new(graph: KnowledgeGraph) -> np.ndarray:
    order = np.random.RandomState(0).permutation(graph.num_entities)
    return order < _NEW_SHARE * graph.num_entities


def without_some_entities(graph: KnowledgeGraph) -> KnowledgeGraph:
    """Neither their labels nor their facts are in it."""
    labels = graph.vocabulary
    old = Vocabulary(np.array(labels.entities)[~_is_new(graph)].tolist(), labels.relations)
    return KnowledgeGraph(old, graph.facts_in(old), name=graph.name)


def with_entities_back(
    name: str, load: Callable[[str], KnowledgeGraph]
) -> Callable[[Any, KnowledgeGraph], Json]:
    """Supplies a random half of the new entities' training facts, and asks for the others."""

    def measure(model: Any, _: KnowledgeGraph) -> Json:
        whole = load(name)
        is_new = _is_new(whole)
        theirs = np.flatnonzero(is_new[whole.train[:, ::2]].any(axis=1))
        withheld = np.random.RandomState(0).permutation(theirs)[: len(theirs) // 2]
        unasked = withheld[_MOST_ASKED:]
        parts = [whole.valid, whole.test, whole.train[unasked]]
        known = np.concatenate(parts)
        splits = (np.delete(whole.train, withheld, 0), known, whole.train[withheld[:_MOST_ASKED]])
        report = tfkge.evaluation.evaluate(model, KnowledgeGraph(whole.vocabulary, *splits))
        asked = whole.vocabulary.translate(report.triples, report.vocabulary)
        is_from_new = is_new[asked[:, ::2].T]
        return {
            "mrr": float(np.mean(1 / report.ranks)),
            "mrr from a new entity": float(np.mean(1 / report.ranks[is_from_new])),
            "mrr from an old entity": float(np.mean(1 / report.ranks[~is_from_new])),
        }

    return measure


def faithfulness(model: Any, graph: KnowledgeGraph) -> Json:
    """The mean probability of some likely test triples: as it is, without the facts that their
    reasons cite, and without as many other facts of their heads and tails.

    The facts of all the triples are removed at once. The embeddings stay as they are.
    """
    tried, random = graph.split("test", sample=_TRIED), np.random.default_rng(0)
    likely = tried[model.probabilities_ids(tried) >= _LIKELY]
    triples = likely[:: -(-len(likely) // _EXPLAINED)]
    cited = []
    for labels in graph.vocabulary.labels(triples):
        named = {fact for reason in model.explain(*labels, _REASONS) for fact in reason.facts}
        cited.append(graph.vocabulary.ids(sorted(named)))
    others, nearby = graph.train[~is_among(graph.train, np.concatenate(cited))], []
    for triple, facts in zip(triples, cited, strict=True):
        near = others[np.isin(others[:, ::2], triple[::2]).any(axis=1)]
        nearby.append(random.permutation(near)[: len(facts)])

    def chance(removed: Ids) -> float:
        rest = graph.train[~is_among(graph.train, removed)]
        index = GraphIndex(rest, graph.num_entities, graph.num_relations)
        ranker = model.ranker().with_facts(index)
        scores, is_implied = ranker.scores_both_ways(triples), ranker.is_implied(triples)
        return float(model.calibration.probabilities(triples, scores, None, is_implied).mean())

    return {
        "probability": float(model.probabilities_ids(triples).mean()),
        "without the facts cited": chance(np.concatenate(cited)),
        "without other facts nearby": chance(np.concatenate(nearby)),
        "facts cited": float(np.mean([len(facts) for facts in cited])),
        "other facts removed": float(np.mean([len(facts) for facts in nearby])),
    }
