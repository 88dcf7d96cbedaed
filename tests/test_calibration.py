import numpy as np
import pytest

import tfkge
from helpers import numbered_graph, predictor
from tfkge import prediction
from tfkge.datasets.splitting import with_held_out
from tfkge.datasets.triples import is_among
from tfkge.evaluation import calibrate, reliability
from tfkge.models import LabelledRanker
from tfkge.ranking import Ranker
from tfkge.ranking.calibrating import fit_calibration

DRUGS, DISEASES, GENES = np.split(np.arange(600), [150, 250])


class Table(Ranker):
    """Scores from a `[2 relations, entities, entities]` table."""

    def __init__(self, table):
        super().__init__(table.shape[1], len(table) // 2)
        self.table = table.astype("f")

    def scores(self, heads, relations):
        return self.table[relations, heads]


@pytest.fixture(scope="module")
def world():
    """Facts drawn with known chances, and scores that only order each query's answers."""
    random, chances = np.random.default_rng(0), np.zeros((2, 600, 600))
    for relation, ends in enumerate([(DRUGS, DISEASES), (DRUGS, GENES)]):
        chances[relation][np.ix_(*ends)] = random.random(tuple(map(len, ends))) ** 8
    relations, heads, tails = np.nonzero(random.random(chances.shape) < chances)
    graph = with_held_out(numbered_graph(600, 2, train=np.c_[heads, relations, tails]))
    weights = (
        np.concatenate([chances, chances.transpose(0, 2, 1)]) + 1e-9 * np.eye(600)[::-1] + 1e-15
    )
    shares = weights / weights.sum(axis=2, keepdims=True)
    return graph, LabelledRanker(Table(np.log(shares + 1e-12)), graph)


def unknown_triples(graph, relation):
    heads, tails = np.indices((600, 600)).reshape(2, -1)
    triples = np.c_[heads, np.full_like(heads, relation), tails]
    return triples[~is_among(triples, graph.train)]


@pytest.mark.parametrize("relation", [0, 1])
def test_probabilities_add_up_to_the_hits_and_the_surest_are_well_typed(world, relation):
    graph, model = world
    triples = unknown_triples(graph, relation)
    chances, is_hit = model.probabilities_ids(triples), is_among(triples, model.held_out)
    surest = np.argsort(-chances)
    for rows in (surest[:1000], surest):
        assert chances[rows].sum() == pytest.approx(is_hit[rows].sum(), rel=0.25)
    # A query without sense, such as what a gene treats, has the highest scores of all.
    assert not np.isin(triples[model.score_ids(triples).argmax(), 0], DRUGS)
    assert np.isin(triples[surest[:200], 0], DRUGS).all()
    assert np.isin(triples[surest[:200], 2], [DISEASES, GENES][relation]).all()


def test_a_triple_has_one_probability_from_either_end_and_from_score(world):
    _, model = world
    (tail,) = prediction.predict(model, [("e3", "r0", "")], k=1)
    (head,) = prediction.predict(model, [("", "r0", tail["entity"])], candidates=["e3"])
    (scored,) = prediction.score(model, [("e3", "r0", tail["entity"])])
    assert tail["score"] != head["score"]
    assert tail["probability"] == head["probability"] == scored["probability"] > 0.01


def test_the_reliability_table_counts_held_out_facts(world):
    graph, model = world
    rows = reliability(model, graph)
    expected, found = (sum(row[key] for row in rows) for key in ("expected", "found"))
    assert found > 300
    assert expected == pytest.approx(found, rel=0.15)
    assert all(row["from"] <= row["expected"] / row["answers"] <= row["to"] for row in rows)


def test_the_missing_mirror_of_a_one_sided_fact_is_likely():
    pairs = np.random.default_rng(0).integers(300, size=(1500, 2))
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    facts = np.insert(np.concatenate([pairs, pairs[40:, ::-1]]), 1, 0, axis=1)
    graph = with_held_out(numbered_graph(300, train=facts))
    recipe = tfkge.recipes.default_recipe(graph, "DistMult", epochs=30, batch_size=200)
    model = tfkge.recipes.train(recipe, graph).model
    mirrors = facts[:40, ::-1][~is_among(facts[:40, ::-1], facts)]
    best = model.top_k_ids(mirrors[:, 0], mirrors[:, 1], 1).entities[:, 0]
    assert np.mean(best == mirrors[:, 2]) > 0.8
    assert np.median(model.probabilities_ids(mirrors)) > 0.1


def graph_and_false_triples(count):
    ends = np.random.default_rng(0).integers(0, 1000, (2 * count, 2))
    triples = np.insert(ends, 1, np.repeat([0, 1], count), axis=1)
    train = [[i, 0, i] for i in range(1000)]
    return numbered_graph(1000, 2, train=train, valid=triples[:count]), triples[count:]


def test_two_normal_classes_give_their_exact_log_odds_for_a_list():
    """N(m, 1) against N(0, 1) has log odds `m s - m^2 / 2`, whatever the classes' sizes."""
    graph, false = graph_and_false_triples(8000)
    noise = np.random.default_rng(1).normal(size=(4, 1000, 1000))
    ranker = Table(noise + np.array([1, 0, 2, 0])[:, None, None])
    fitted = fit_calibration(ranker, graph, np.ones(2, bool), false[:4000])
    assert fitted.listed == pytest.approx([1, 2, -0.5 - 2], abs=0.15)
    chance = fitted.probabilities(false[:1], np.float32([[0.5], [1]]), base_rate=0.1)
    assert chance == pytest.approx([0.1], abs=0.01)


@pytest.mark.parametrize(("gap", "least"), [(0.0, 0.49), (1e4, 0.95)])
def test_constant_and_separable_scores_stay_finite(gap, least):
    graph, false = graph_and_false_triples(30)
    ranker = Table(np.zeros((4, 1000, 1000)) - gap * (np.arange(4) % 2)[:, None, None])
    fitted, zeros = fit_calibration(ranker, graph, np.ones(2, bool), false), np.zeros((2, 1), "f")
    assert least < fitted.probabilities(graph.valid[:1], zeros)[0] < 1
    assert np.isfinite(fitted.missing.log_odds(graph.valid[:1], zeros))


def test_calibrating_refuses_facts_and_triples_that_were_trained_on(kg):
    model = predictor(kg)
    with pytest.raises(tfkge.InputError, match="is a fact"):
        calibrate(model, kg, kg.vocabulary.labels(kg.test))
    calibrate(model, kg)
    assert not model.calibration.verified
    with pytest.raises(tfkge.InputError, match="was not trained on"):
        calibrate(predictor(kg.unsplit()), kg)
