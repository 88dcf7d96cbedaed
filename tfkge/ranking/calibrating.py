"""Fits a `Calibration` to the validation triples. No test triple is read."""

import dataclasses

import numpy as np

from tfkge.datasets import KnowledgeGraph
from tfkge.datasets.companions import Companions
from tfkge.datasets.triples import Ids, fair_sample, is_among, without_reciprocals
from tfkge.ranking.calibration import LOG_RATE_STEP, Calibration, MissingFactOdds
from tfkge.ranking.ranker import Ranker
from tfkge.ranking.regression import Outcomes, fitted_odds, list_weights
from tfkge.ranking.roles import roles_and_rates

#: The validation triples, and the false ones, without which there is no calibration.
FEWEST_TRIPLES = 10
_MOST_TRIPLES = 20_000
_FALSE_PER_TRUE = 4
_FEWEST_QUERIES, _MOST_QUERIES, _MOST_PAIRS = 1000, 32_000, 4 * 10**8
# Of a query's best answers the first few are all sampled, and then fewer and fewer. Those past
# `_SHORTLIST` vary little between queries, so they are taken from only a share of them.
_ALL_SAMPLED, _SHORTLIST, _LISTED, _UNLISTED = 3, 6, 256, 6
_SHARE_LISTED = 0.2
_CEILING_QUANTILE = 0.995
# A count that is further off, in standard deviations, was held out so on purpose.
_LUCK = 5
# A costly ranker pays for each triple as for a whole query, so its samples are so much smaller.
_THINNING = 8


def fit_calibration(
    ranker: Ranker, graph: KnowledgeGraph, loops: np.ndarray, false_triples: Ids | None = None
) -> Calibration | None:
    """None if the validation triples are too few.

    Args:
        loops: For each relation, whether an entity may be its own answer.
        false_triples: Verified ones, for lists. By default some are drawn.
    """
    if len(graph.valid) < FEWEST_TRIPLES:
        return None
    random = np.random.default_rng(0)
    true = graph.valid[~graph.train_index.contains(*graph.valid.T)]
    thinning = _THINNING if ranker.is_costly else 1
    true = random.permutation(true)
    false = (
        _drawn_false(true[: _MOST_TRIPLES // thinning], graph, random)
        if false_triples is None
        else false_triples
    )
    if min(len(true), len(false)) < FEWEST_TRIPLES:
        return None
    samples = (true[: 5000 // thinning], false[: 10_000 // thinning])
    listed = list_weights(*map(ranker.scores_both_ways, samples))
    missing = _missing_fact_odds(ranker, graph, true, loops, random)
    return Calibration(missing, listed, verified=false_triples is not None)


def for_other_facts(calibration: Calibration, graph: KnowledgeGraph) -> Calibration:
    """For a ranker that now reads another graph: what each entity lacks is judged anew."""
    if not calibration.missing:
        return calibration
    roles, rates = roles_and_rates(graph.train_index, np.random.default_rng(0))
    judged = {"roles": roles.astype(np.uint8), "log_rates": _in_steps(rates)}
    return dataclasses.replace(
        calibration, missing=dataclasses.replace(calibration.missing, **judged)
    )


def _in_steps(rates: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(np.log(rates) / LOG_RATE_STEP), -127, 127).astype(np.int8)


def _missing_fact_odds(
    ranker: Ranker, graph: KnowledgeGraph, true: Ids, loops: np.ndarray, random: np.random.Generator
) -> MissingFactOdds:
    """A logistic regression over every triple that is not in train, from a weighted sample.

    A sample of `true` is a known share of each relation's missing facts. The rest of those are
    hidden among the others.
    """
    size = _MOST_TRIPLES // (_THINNING if ranker.is_costly else 1)
    rows, taken = fair_sample(true, size, random)
    taken = np.pad(taken, (0, graph.num_relations - len(taken)), constant_values=1)
    share = taken * len(true) / (len(graph.valid) + len(graph.test))
    true, steadying = true[rows], _steadying_weights(true, graph)[rows]
    roles, rates = roles_and_rates(graph.train_index, random)
    count = min(_MOST_QUERIES, _MOST_PAIRS // graph.num_entities, 8 * len(graph.valid))
    fewest = _FEWEST_QUERIES
    if ranker.is_costly:
        count, fewest = min(2 * _FEWEST_QUERIES, 8 * len(graph.valid)), fewest // _THINNING
    parts = [
        _sampled_triples(ranker, graph, _sampled_queries(roles, rates, size, random), ranks, random)
        for size, ranks in (
            (max(count, fewest), range(_SHORTLIST)),
            (max(int(_SHARE_LISTED * count), fewest), range(_SHORTLIST, _LISTED)),
        )
    ]
    others, stand_for = map(np.concatenate, zip(*parts, strict=True))
    implied, confidences = _lacking_companions(graph)
    triples = np.concatenate([true, implied, others], dtype=np.int32)
    is_other = ~is_among(others, triples[: -len(others)])
    trust = share[implied[:, 1]]
    hits = np.concatenate([steadying, trust * confidences, 0 * stand_for])
    misses = np.concatenate([0 * steadying, trust * (1 - confidences), is_other * stand_for])
    shares = np.concatenate([share[true[:, 1]], np.ones(len(implied)), share[others[:, 1]]])
    possible = loops[triples[:, 1]] | (triples[:, 0] != triples[:, 2])
    triples, outcomes = (
        triples[possible],
        Outcomes(hits[possible], misses[possible], shares[possible]),
    )

    scores = ranker.scores_both_ways(triples)
    ceilings = np.quantile(scores[:, outcomes.hits > 0], _CEILING_QUANTILE, axis=1).astype("f")
    blank = MissingFactOdds(roles.astype(np.uint8), _in_steps(rates), ceilings, *[np.zeros(0)] * 6)
    inputs = blank.inputs(triples, scores, ranker.is_implied(triples))
    return fitted_odds(blank, inputs, triples, outcomes)


def _steadying_weights(true: Ids, graph: KnowledgeGraph) -> np.ndarray:
    """A small relation has more or fewer validation facts by luck, which a weight on each undoes.

    Its count is drawn towards its share of train, as far as the other relations follow theirs.
    """
    found, trained = (
        np.bincount(x[:, 1], minlength=graph.num_relations) for x in (true, graph.train)
    )
    due = trained * len(true) / max(len(graph.train), 1) + 1e-9
    looseness = max(((found - due) ** 2 - due).sum() / (due**2).sum(), 0)
    likeliest = due * (1 + looseness * found) / (1 + looseness * due)
    is_luck = abs(found - due) < _LUCK * np.sqrt(due + 1)
    return np.where(is_luck, likeliest / np.maximum(found, 1), 1)[true[:, 1]]


def _lacking_companions(graph: KnowledgeGraph) -> tuple[Ids, np.ndarray]:
    """Our splits keep companions together, so no held-out fact shows that a lone one is missing."""
    if not graph.facts.borrowed.any():
        return graph.train[:0], np.zeros(0)
    triples, confidences = Companions(graph.train_index).lacking()
    stride = len(triples) // _MOST_TRIPLES + 1
    return triples[::stride], confidences[::stride]


def _sampled_triples(
    ranker: Ranker,
    graph: KnowledgeGraph,
    queries: tuple[Ids, Ids, np.ndarray],
    ranks: range,
    random: np.random.Generator,
) -> tuple[Ids, np.ndarray]:
    """Answers of these `ranks` that are not in train, and how many triples each stands for."""
    entities, index = graph.num_entities, graph.train_index
    heads, relations, query_weights = queries
    best = ranker.top_k(heads, relations, ranks.stop, index.answers).entities
    chances = np.minimum(_ALL_SAMPLED / np.arange(1, best.shape[1] + 1), 1)
    is_drawn = (random.random(best.shape) < chances) & (np.arange(best.shape[1]) >= ranks.start)
    uniform = random.integers(entities, size=(len(heads), _UNLISTED * (ranks.stop == _LISTED)))
    is_unlisted = (uniform[:, :, None] != best[:, None]).all(axis=2)
    rows, columns = np.nonzero(np.hstack([is_drawn, is_unlisted]))
    stand_for = np.append(1 / chances, [entities / _UNLISTED] * _UNLISTED)[columns]

    triples = np.stack([heads[rows], relations[rows], np.hstack([best, uniform])[rows, columns]], 1)
    is_new = ~index.contains(*triples.T)
    triples = without_reciprocals(triples, graph.num_relations)
    # Every triple answers two queries.
    return triples[is_new], (stand_for * query_weights[rows] / 2)[is_new]


def _sampled_queries(
    roles: Ids, rates: np.ndarray, count: int, random: np.random.Generator
) -> tuple[Ids, Ids, np.ndarray]:
    """Heads, relations and weights. Most are drawn by what they lack, and some by chance alone."""
    sizes = np.bincount(roles, minlength=len(rates))
    masses = [sizes[:, None] * rates**power for power in (0, 0.5, 1)]
    masses.append(masses[-1] / masses[-1].sum(axis=0))  # As much for each relation.
    chances = np.dot([0.1, 0.2, 0.35, 0.35], [mass.ravel() / mass.sum() for mass in masses])
    spots = (np.arange(count) + random.random()) / count * chances.sum()
    cells = np.searchsorted(np.cumsum(chances), spots, "right").clip(max=len(chances) - 1)
    role, relations = np.divmod(cells, rates.shape[1])
    # A cell's draws take its entities in turn, so that none repeats before all have been taken.
    by_role = np.lexsort((random.random(len(roles)), roles))
    turns = np.arange(count) + random.integers(len(roles), size=len(chances))[cells]
    heads = by_role[(np.cumsum(sizes) - sizes)[role] + turns % sizes[role]]
    queries, positions = np.unique(np.stack([heads, relations], 1), axis=0, return_inverse=True)
    weights = np.bincount(positions, sizes[role] / (count * chances[cells]))
    return queries[:, 0], queries[:, 1], weights


def _drawn_false(true: Ids, graph: KnowledgeGraph, random: np.random.Generator) -> Ids:
    """Each with one end from a training triple of the same relation: uniform ones are too easy."""
    pool = graph.split("train", sample=10**6)
    pool = pool[np.argsort(pool[:, 1], kind="stable")]
    edges = np.searchsorted(pool[:, 1], np.arange(graph.num_relations + 1))
    false = np.tile(true[np.diff(edges)[true[:, 1]] > 0], (_FALSE_PER_TRUE, 1))
    donors = random.integers(edges[false[:, 1]], edges[false[:, 1] + 1])
    ends = 2 * random.integers(2, size=len(false))
    false[np.arange(len(false)), ends] = pool[donors, ends]
    return false[~graph.index.contains(*false.T)]
