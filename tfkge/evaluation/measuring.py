"""Measures a model on a graph."""

from collections.abc import Sequence

import numpy as np

from tfkge._support.errors import InputError, require
from tfkge._support.machine import release_memory
from tfkge._support.tables import Row
from tfkge.datasets import KnowledgeGraph
from tfkge.datasets.companions import Companions
from tfkge.datasets.graph import PROTOCOLS
from tfkge.datasets.triples import Ids, distinct, is_among
from tfkge.evaluation.report import Counts, Report
from tfkge.models import LabelledRanker, Predictor
from tfkge.ranking import Ranker
from tfkge.ranking.ranker import Among


def evaluate(
    model: Predictor | Ranker,
    graph: KnowledgeGraph,
    split: str = "test",
    protocol: str = "full",
    include_trained: bool = False,
    *,
    relations: Sequence[str] | None = None,
    typed: bool = False,
) -> Report:
    """Ranks a split, or "all" triples, by label. The model's own facts filter the ranks too.

    Triples with an unknown label are left out. Unless `include_trained`, no triple that `graph`
    holds out is ranked by weights that have learned it: the model is taken as it was measured,
    and what it had learned even then is left out.

    Args:
        relations: Rank only the triples of these.
        typed: Rank among the entities of the right type only: those of a type that answers the
            relation in train, or without types, those that do so themselves.
    """
    require(protocol in PROTOCOLS, "protocol", f"one of {PROTOCOLS}", protocol)
    model = LabelledRanker(model, graph) if isinstance(model, Ranker) else model
    graph = _as_split_for(model, graph)
    whole = graph.unsplit() if split == "all" else graph
    asked = whole.split("train" if split == "all" else split, relations=relations)
    if not len(asked):
        of = f" of {', '.join(relations)}" if relations else ""
        raise InputError(f"{graph.name} has no {split} triples{of}.")
    known = _in_model(asked, graph, model)
    if not include_trained and split != "train" and is_among(known, model.trained_on).any():
        model = model.measured()
    is_needed = bool(len(known)) and not include_trained and split != "train"
    learned, labels = learned_by(model, graph, is_needed), model.vocabulary
    if split != "all":  # Or the evidence would hold the answers.
        model = model.reading(graph)
        learned = model.vocabulary.translate(learned, labels)
        learned = learned[(learned >= 0).all(axis=1)]
    elif model.reads_facts:
        learned = np.concatenate([learned, model.trained_on])
    known, given = _in_model(asked, graph, model), graph.facts_in(model.vocabulary)
    if not len(known):
        raise InputError(f"Every {split} triple of {graph.name} has a label that the model lacks.")
    train = model.trained_on if len(model.trained_on) else given.of_split("train").triples
    others = np.concatenate([given.triples[~is_among(given.triples, train)], model.held_out])
    vocabulary = model.vocabulary.described_by(graph.vocabulary)
    aligned = KnowledgeGraph(vocabulary, train, others, known, graph.name)
    known = aligned.test
    is_trained = is_among(known, learned)
    counts = Counts(
        trained_on=int(is_trained.sum()),
        unseen=len(asked) - len(aligned.split("test", "seen")),
        unknown=len(asked) - len(known),
    )
    # A triple that the user's own split has on both sides is ranked, and counts as given away.
    leaked = is_trained & (split == "all" or ~is_among(known, given.of_split("train").triples))
    if leaked.any() and not include_trained:
        if leaked.all():
            raise InputError(
                f"The model was trained on all {len(known):,} of these triples, so they cannot "
                "measure it. To rank them anyway, pass --include_trained."
            )
        aligned = KnowledgeGraph(vocabulary, train, others, known[~leaked], graph.name)
    del given
    release_memory(len(train))
    ranker = Among(model.ranker(), aligned.right_types) if typed else model.ranker()
    found, triples = ranker.ranks_of(aligned, "test", protocol), aligned.split("test", protocol)
    release_memory(len(train))
    given_away = float(Companions(aligned.train_index).give_away(triples).mean())
    return Report(vocabulary, triples, found, counts, given_away, aligned, protocol, typed)


def _as_split_for(model: Predictor, graph: KnowledgeGraph) -> KnowledgeGraph:
    """A file that tfkge splits is split as it was for the model, which may have had an aim."""
    own = model.graph()
    if not graph.facts.borrowed.any() or own.vocabulary != graph.vocabulary:
        return graph
    if not np.array_equal(distinct(own.facts.triples), distinct(graph.facts.triples)):
        return graph
    facts = model.measured_facts()
    return graph.with_facts(facts) if facts.borrowed.any() else graph


def measure(
    model: Predictor | Ranker, graph: KnowledgeGraph, split: str = "test", protocol: str = "full"
) -> Row:
    """The `summary` of `evaluate`."""
    return evaluate(model, graph, split, protocol).summary()


def ranks(
    model: Predictor, graph: KnowledgeGraph, split: str = "test", protocol: str = "full"
) -> np.ndarray:
    """`[2, n]` filtered ranks of the tails, and of the heads, of `graph.split(split, protocol)`."""
    if graph.vocabulary != model.vocabulary:
        difference = graph.vocabulary.difference(model.vocabulary)
        raise InputError(f"The model and {graph.name} have different labels: {difference}.")
    return model.ranker().ranks_of(graph, split, protocol)


def learned_by(model: Predictor, graph: KnowledgeGraph, is_needed: bool) -> Ids:
    """What it was trained on. Without its facts, that may be found in the graph by their hash."""
    if model.knows_what_it_learned():
        return model.trained_on
    given = graph.facts_in(model.vocabulary)
    for facts in (given, given.unsplit()):
        if facts.train_hash() == model.train_hash:
            return facts.of_split("train").triples
    if is_needed:
        raise InputError(
            f"The model may have learned these triples of {graph.name}, which would inflate its "
            "figures. Put its .facts.parquet file beside it, or pass --include_trained."
        )
    return model.trained_on


def _in_model(triples: Ids, graph: KnowledgeGraph, model: Predictor) -> Ids:
    """The model's ids of those triples whose labels it has."""
    translated = model.vocabulary.translate(triples, graph.vocabulary)
    return translated[(translated >= 0).all(axis=1)]
