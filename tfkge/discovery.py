"""The likeliest missing facts of a whole graph."""

from collections.abc import Sequence

import numpy as np
import tqdm

from tfkge._support.errors import InputError, require
from tfkge._support.tables import Row
from tfkge.datasets import Names
from tfkge.datasets.companions import Companions
from tfkge.datasets.index import GraphIndex, expand_spans
from tfkge.datasets.triples import Ids, distinct, without_reciprocals
from tfkge.models import Predictor
from tfkge.models.predictor import NO_PROBABILITIES
from tfkge.prediction import Resolver, reason_rows, triple_rows
from tfkge.ranking.calibration import LOG_RATE_STEP, Calibration

# About 20 seconds on two cores.
_MOST_PAIRS, _MOST_COSTLY_QUERIES = 4 * 10**9, 15_000
_FEWEST_QUERIES, _QUERIES_PER_CALL = 2000, 8192
_FEWEST_ANSWERS, _USUAL_TRIPLES = 8, 500_000
# For each fact that is wanted, so many are scored from both ends; and at least so many in all.
_FINALISTS, _FEWEST_FINALISTS = 10, 3000
_CHEAPER = 50
_SHARE_SEARCHED = 0.995


def discover(
    model: Predictor,
    top: int = 100,
    *,
    relations: Sequence[str] | None = None,
    types: Sequence[str] | None = None,
    entities: Sequence[str] | None = None,
    unlinked: bool = False,
    explain: bool = True,
    names: Names | None = None,
    progress: bool = False,
) -> list[Row]:
    """The `top` likeliest triples that are not facts, each with its `probability`.

    The probabilities add up to the number of true facts to expect. Of a symmetric relation, a pair
    is listed once. On a large graph only the queries that lack the most answers are asked.

    Args:
        relations: Only triples of these.
        types, entities: Only triples with an end that has one of these types, or is one of these.
        unlinked: Leave out the pairs that any relation already links.
        explain: For a reasoner, add each triple's `reasons`.
        names: Lets a name stand for its entity, and adds `head_name` and `tail_name`.
    """
    require(top > 0, "top", "positive", top)
    if not len(model.graph().facts):
        raise InputError(
            "To tell what is missing, the model needs its facts. Put its .facts.parquet file "
            "beside it, or pass --facts."
        )
    names, ranker, index = names or model.names(), model.ranker().cheaper(), model.graph().index
    ends, asked = _ends(model, types, entities, names), _relations(model, relations)
    if not (calibration := model.calibrated()):
        raise InputError(NO_PROBABILITIES)
    affordable = _MOST_COSTLY_QUERIES if ranker.is_costly else _MOST_PAIRS // index.num_entities
    queries = _neediest(model, calibration, ends, asked, max(affordable, _FEWEST_QUERIES))
    finalists = max(_FINALISTS * top, _FEWEST_FINALISTS) * (1 if ranker.is_costly else _CHEAPER)
    companions, is_wanted = Companions(index), _Wanted(model, ends, asked, unlinked)

    k = max(_FINALISTS * top, _USUAL_TRIPLES) // len(queries)
    k = min(max(min(k, _FINALISTS * top), _FEWEST_ANSWERS), index.num_entities)
    found, hopes = [], []
    starts = range(0, len(queries), _QUERIES_PER_CALL)
    for start in tqdm.tqdm(starts, "Searching", unit="batch", disable=not progress):
        part = queries[start : start + _QUERIES_PER_CALL]
        best = ranker.top_k(part[:, 0], part[:, 1], k, is_wanted.exclude)
        triples = np.c_[np.repeat(part, k, axis=0), best.entities.ravel()]
        triples, scores = without_reciprocals(triples, index.num_relations), best.scores.ravel()
        is_kept = (scores > -np.inf) & is_wanted(triples)
        found.append(triples[is_kept])
        # Until it is scored from its other end, that score is taken to be the same.
        hopes.append(model.probabilities_ids(found[-1], scores=np.tile(scores[is_kept], (2, 1))))
    hopeful = np.concatenate(found)[np.argsort(-np.concatenate(hopes), kind="stable")[:finalists]]
    implied = companions.lacking()[0]
    triples = distinct(np.concatenate([hopeful, implied[is_wanted(implied)][:finalists]]))

    chances = model.probabilities_ids(triples)
    order = np.argsort(-chances, kind="stable")
    once = np.unique(companions.without_direction(triples[order]), axis=0, return_index=True)[1]
    chosen = order[np.sort(once)[:top]]
    rows = triple_rows(model.vocabulary, triples[chosen], chances[chosen], names)
    if explain and model.gives_reasons:
        for row in tqdm.tqdm(rows, "Explaining", unit="fact", disable=not progress):
            triple = (row["head"], row["relation"], row["tail"])
            row["reasons"] = reason_rows(model.explain(*triple, names=names))
    return rows


def _relations(model: Predictor, labels: Sequence[str] | None) -> Ids:
    require(not isinstance(labels, str), "relations", "a list of labels", labels)
    vocabulary = model.vocabulary
    return np.unique([vocabulary.relation_id(x) for x in labels or vocabulary.relations])


def _ends(
    model: Predictor, types: Sequence[str] | None, labels: Sequence[str] | None, names: Names | None
) -> Ids:
    for name, given in (("types", types), ("entities", labels)):
        require(not isinstance(given, str), name, "a list of labels", given)
    vocabulary = model.vocabulary
    chosen = [vocabulary.of_type(name) for name in types or ()]
    chosen += [np.array(list(map(Resolver(model, names).entity, labels)))] if labels else []
    return np.unique(np.concatenate(chosen)) if chosen else np.arange(len(vocabulary.entities))


def _neediest(model: Predictor, calibration: Calibration, ends: Ids, asked: Ids, count: int) -> Ids:
    """`[count, 2]` sorted queries, or all there are: those that usually lack the most answers."""
    index, odds = model.graph().index, calibration.missing
    asked = np.append(asked, asked + index.num_relations)
    if odds:
        roles, needs = (
            odds.roles[ends].astype(int),
            np.exp(LOG_RATE_STEP * odds.log_rates[:, asked]),
        )
    else:
        roles, needs = np.arange(len(ends)), index.counts[ends][:, asked].toarray()
    by_role = ends[np.lexsort((-index.degrees[ends], roles))]
    sizes = np.bincount(roles, minlength=len(needs))
    role, column = np.unravel_index(np.argsort(-needs, axis=None, kind="stable"), needs.shape)
    # Queries that make no sense are most of all queries, and lack next to nothing.
    lacking = np.cumsum(sizes[role] * needs[role, column])
    is_worthwhile = lacking <= _SHARE_SEARCHED * lacking[-1]
    worthwhile = role[: is_worthwhile.sum() + 1]
    count = min(count, max(int(sizes[worthwhile].sum()), _FEWEST_QUERIES))
    taken = np.clip(count - (np.cumsum(sizes[role]) - sizes[role]), 0, sizes[role])
    cells, places = expand_spans((np.cumsum(sizes) - sizes)[role], taken)
    return np.unique(np.c_[by_role[places], asked[column[cells]]], axis=0).astype(np.int32)


class _Wanted:
    """Tells the triples that were asked for and could be true."""

    def __init__(self, model: Predictor, ends: Ids, relations: Ids, unlinked: bool) -> None:
        self._model, self._ends, self._relations = model, ends, relations
        index = self._known = model.graph().index
        if unlinked:  # As if all relations were one, in both directions.
            pairs = np.c_[index.heads, 0 * index.heads, index.tails]
            self._known = GraphIndex(pairs, index.num_entities, 1)
        self._keeps_relation = not unlinked

    def exclude(self, heads: Ids, relations: Ids) -> tuple[Ids, Ids]:
        return self._known.answers(heads, relations * self._keeps_relation)

    def __call__(self, triples: Ids) -> np.ndarray:
        heads, relations, tails = triples.T
        is_new = ~self._known.contains(heads, relations * self._keeps_relation, tails)
        has_end = np.isin(triples[:, ::2], self._ends).any(axis=1)
        is_asked = has_end & np.isin(relations, self._relations)
        return is_new & is_asked & self._model.is_possible(triples)
