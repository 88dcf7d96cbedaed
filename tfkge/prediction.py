"""Tables of predictions and scores, with a row for every input row, even one that is flawed."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfkge._support.errors import InputError, require
from tfkge._support.tables import Row
from tfkge.datasets import Names, Vocabulary, read_rows
from tfkge.datasets.loading import Source
from tfkge.datasets.triples import Ids, without_reciprocals
from tfkge.datasets.vocabulary import ROLES, Labels
from tfkge.models import Predictor
from tfkge.models.predictor import WordedReason

ALL_KNOWN = "Every candidate is a known answer."
_ASKED = ("", "?")
# Near matches cost a pass over all labels, so only the first few unknown ones get them.
_MOST_HINTS = 10


def score(
    model: Predictor,
    triples: Source,
    *,
    names: Names | None = None,
    base_rate: float | None = None,
    **layout: Any,
) -> list[Row]:
    """Each triple's `score`, `probability` and whether it is `known`, or else its `problem`.

    Args:
        triples: A file, a DataFrame, or rows of head, relation and tail labels.
        names: Lets a name stand for its entity, and adds `head_name` and `tail_name`.
        base_rate: The share of these triples that is true, if you know it.
        **layout: As for `tfkge.datasets.load`.
    """
    names = names or model.names()
    rows, resolver = read_rows(triples, **layout), Resolver(model, names)
    resolved = [resolver.triple(row) for row in rows]
    ids = np.array([x for x in resolved if not isinstance(x, str)], np.int32).reshape(-1, 3)
    scores, graph = model.ranker().scores_both_ways(ids), model.graph()
    known = graph.index.contains(*ids.T).tolist() if len(graph.facts) else [None] * len(ids)
    chances = probability_cells(model, ids, base_rate, scores)
    columns: dict[str, list[Any]] = {
        "score": scores[0].tolist(),
        "probability": chances,
        "known": known,
    }
    if names:
        labels = model.vocabulary.entities
        named = ([names[labels[i]] for i in ids[:, end].tolist()] for end in (0, 2))
        columns = dict(zip(("head_name", "tail_name"), named, strict=True)) | columns
    keys, results = (*ROLES, *columns, "problem"), zip(*columns.values(), strict=True)
    table = []
    for row, found in zip(rows, resolved, strict=True):
        cells = (
            (*[None] * len(columns), found) if isinstance(found, str) else (*next(results), None)
        )
        table.append(dict(zip(keys, (*row, *cells), strict=True)))
    return table


def predict(
    model: Predictor,
    queries: Source,
    *,
    k: int = 10,
    include_known: bool = False,
    candidates: Sequence[str] | None = None,
    explain: bool = False,
    names: Names | None = None,
    base_rate: float | None = None,
    **layout: Any,
) -> list[Row]:
    """Each query's best `k` entities, a row for each; or one row with the query's `problem`.

    Args:
        queries: As for `score`, with each head or tail to predict empty or "?".
        include_known: Keep the answers that are among the model's facts.
        candidates: Choose among these entities only. Those that the model lacks are left out.
        explain: For a reasoner, add each prediction's `reasons`, as `explain` gives them.
        names: Lets a name stand for its entity, and adds each prediction's `name`.
    """
    names = names or model.names()
    rows, resolver = read_rows(queries, **layout), Resolver(model, names)
    resolved = [resolver.query(row) for row in rows]
    among = None if candidates is None else resolver.entities(candidates)
    ids = np.array([x for x in resolved if not isinstance(x, str)], np.int32).reshape(-1, 2)
    best = model.top_k_ids(ids[:, 0], ids[:, 1], k, include_known, among)
    is_answer = best.scores > -np.inf
    counts, entities = is_answer.sum(axis=1), best.entities[is_answer]
    triples = np.c_[np.repeat(ids, counts, axis=0), entities]
    triples = without_reciprocals(triples, len(model.vocabulary.relations))
    chances = probability_cells(model, triples, base_rate)
    answers = zip(entities.tolist(), best.scores[is_answer].tolist(), chances, strict=True)

    columns = ("rank", "entity", *(["name"] if names else []), "score", "probability")
    columns += (*(["reasons"] if explain else []), "problem")
    labelled = iter(model.vocabulary.labels(triples) if explain else ())
    table, sizes = [], iter(counts.tolist())
    for number, (row, found) in enumerate(zip(rows, resolved, strict=True), 1):
        blank = {"query": number, **dict(zip(ROLES, row, strict=True)), **dict.fromkeys(columns)}
        size = 0 if isinstance(found, str) else next(sizes)
        if not size:
            table.append(blank | {"problem": found if isinstance(found, str) else ALL_KNOWN})
        for rank, (entity, value, chance) in zip(range(1, size + 1), answers, strict=False):
            label = model.vocabulary.entities[entity]
            cells = {"rank": rank, "entity": label, "score": value, "probability": chance}
            if explain:
                cells["reasons"] = reason_rows(model.explain(*next(labelled), names=names))
            table.append(blank | cells | ({"name": names[label]} if names else {}))
    return table


def predict_relations(
    model: Predictor,
    head: str,
    tail: str,
    *,
    k: int = 10,
    include_known: bool = False,
    names: Names | None = None,
    base_rate: float | None = None,
) -> list[Row]:
    """The `k` likeliest relations from `head` to `tail`, each with its `score` and `probability`.

    Args:
        include_known: Keep the relations that the model's facts have between the two.
    """
    require(k > 0, "k", "positive", k)
    resolver, labels = Resolver(model, names or model.names()), model.vocabulary.relations
    columns = (resolver.entity(head), np.arange(len(labels)), resolver.entity(tail))
    triples = np.stack(np.broadcast_arrays(*columns), axis=1, dtype=np.int32)
    triples = triples[include_known | ~model.graph().index.contains(*triples.T)]
    scores = model.ranker().scores_both_ways(triples)
    chances = probability_cells(model, triples, base_rate, scores)
    order = np.lexsort((-scores.sum(axis=0), -np.array([chance or 0 for chance in chances])))
    return [
        {"relation": labels[triples[i, 1]], "score": float(scores[0, i]), "probability": chances[i]}
        for i in order[:k]
    ]


def explain(
    model: Predictor, head: str, relation: str, tail: str, *, k: int = 3, names: Names | None = None
) -> list[Row]:
    """A reasoner's reasons for a triple: each one's `text`, `facts`, `evidence` and `effect`.

    Args:
        k: The most reasons. Those that moved the answer most come first.
        names: Lets a name stand for its entity, and is used in the text.
    """
    names = names or model.names()
    ends = [names.label(end) if names else end for end in (head, tail)]
    return reason_rows(model.explain(ends[0], relation, ends[1], k, names))


def reason_rows(reasons: Sequence[WordedReason]) -> list[Row]:
    return [reason._asdict() | {"facts": list(map(list, reason.facts))} for reason in reasons]


def triple_rows(
    vocabulary: Vocabulary, triples: Ids, chances: np.ndarray, names: Names | None
) -> list[Row]:
    """Each triple's labels, its ends' names if there are any, and its `probability`."""
    return [
        {"head": head, "relation": relation, "tail": tail}
        | ({"head_name": names[head], "tail_name": names[tail]} if names else {})
        | {"probability": chance}
        for (head, relation, tail), chance in zip(
            vocabulary.labels(triples), chances.tolist(), strict=True
        )
    ]


def probability_cells(
    model: Predictor, triples: Ids, base_rate: float | None = None, scores: np.ndarray | None = None
) -> list[float] | list[None]:
    """Empty cells, if the model has no probabilities."""
    if not model.calibrated():
        return [None] * len(triples)
    return model.probabilities_ids(triples, base_rate, scores).tolist()


class Resolver:
    """Turns a row into the model's ids, or into a sentence that says why it cannot."""

    def __init__(self, model: Predictor, names: Names | None) -> None:
        self._vocabulary = model.vocabulary
        self._names = names
        self._hints_left = _MOST_HINTS

    def triple(self, row: Labels) -> tuple[int, int, int] | str:
        if "" in row:
            return f"The {ROLES[row.index('')]} is missing."
        try:
            return self.entity(row[0]), self._relation(row[1]), self.entity(row[2])
        except InputError as error:
            return self._problem(error)

    def query(self, row: Labels) -> tuple[int, int] | str:
        head, relation, tail = row
        entities = self._vocabulary.entity_ids
        head, tail = ("" if end in _ASKED and end not in entities else end for end in (head, tail))
        if bool(head) == bool(tail):
            return "Give either the head or the tail, and leave the other empty."
        direction = 0 if head else len(self._vocabulary.relations)
        try:
            return self.entity(head or tail), self._relation(relation) + direction
        except InputError as error:
            return self._problem(error)

    def entities(self, texts: Sequence[str]) -> Ids:
        """The sorted ids of those that the model has. Says how many it lacks."""
        ids, problems = set(), []
        for text in texts:
            try:
                ids.add(self.entity(text))
            except InputError as error:
                problems.append(self._problem(error))
        if problems and not ids:
            raise InputError(f"The model has none of the candidates. The first: {problems[0]}")
        if problems:
            message = f"{len(problems):,} candidates are left out. The first: {problems[0]}"
            logging.getLogger("tfkge").warning(message)
        return np.array(sorted(ids), np.int32)

    def entity(self, text: str) -> int:
        hint = self._hints_left > 0
        label = self._names.label(text, hint) if self._names else text
        return self._vocabulary.entity_id(label, hint)

    def _relation(self, text: str) -> int:
        return self._vocabulary.relation_id(text, hint=self._hints_left > 0)

    def _problem(self, error: InputError) -> str:
        self._hints_left -= 1
        return str(error)
