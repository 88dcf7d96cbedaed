import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import logsumexp, softmax

import tfkge
from helpers import ROOT, numbered_graph, predictor, same_weights
from tfkge import recipes
from tfkge.datasets import KnowledgeGraph
from tfkge.datasets.links import count_links
from tfkge.datasets.triples import with_reciprocals
from tfkge.methods.spaces import with_values
from tfkge.methods.tutoring import soft_labels
from tfkge.methods.tutoring.missing_answers import likely_queries
from tfkge.methods.tutoring.student import SoftLabels, Student
from tfkge.recipes import Tutoring
from tfkge.training.seeds import Seeds


def seeds_at(step):
    return Seeds(tf.constant(0, tf.int64), tf.cast(step, tf.int64), tf.constant(0, tf.int64))


def test_soft_labels_are_the_teachers_softmax_over_the_answers_that_are_not_known():
    graph = numbered_graph(3, train=[[0, 0, 0], [0, 0, 1], [0, 0, 2], [1, 0, 2]], test=[[1, 0, 0]])
    teacher, settings = predictor(graph), Tutoring(temperature=2.0, missing_steps=2)
    labels = soft_labels.from_teacher(soft_labels.Asking(graph, teacher.ranker(), settings), 0)
    triples = np.c_[np.repeat(labels.queries, 3, axis=0), labels.candidates.ravel()]
    known = set(map(tuple, with_reciprocals(graph.train, 1)))
    is_new = np.reshape([tuple(triple) not in known for triple in triples], (-1, 3))
    scores = teacher.score_ids(triples).reshape(-1, 3)
    expected = softmax(np.where(is_new, scores / 2, -1e9), axis=1) * is_new
    assert not is_new.any(axis=1).all()
    np.testing.assert_allclose(labels.chances, expected, rtol=1e-4)


def test_in_an_update_the_teacher_labels_the_queries_near_new_facts(kg):
    settings = Tutoring(missing_steps=2, asked_share=0.1, top_k=3)
    askings = [soft_labels.Asking(kg, predictor(kg, seed=i).ranker(), settings) for i in (0, 1)]
    is_near = np.arange(kg.num_entities) % 3 == 0
    labels = soft_labels.from_both(*askings, is_near, 0)
    taught, own = ((x.answers(labels.queries)[0] == labels.candidates).all(1) for x in askings)
    assert (taught | own).all()
    assert (taught & ~own).mean() == pytest.approx(0.1, abs=0.01)
    assert is_near[labels.queries[taught & ~own, 0]].all()


def test_most_is_missed_where_an_entity_alone_lacks_a_kind_of_fact():
    """People have a town and a job, but person 0 has no job. Entities 200 to 209 are those."""
    facts = [(p, r, 200 + 5 * r + p % 5) for p in range(200) for r in (0, 1) if (p, r) != (0, 1)]
    graph = numbered_graph(210, 2, train=facts)
    queries, missing = likely_queries(graph, Tutoring(missing_steps=300), 0)
    by_query = dict(zip(map(tuple, queries), missing, strict=True))
    assert by_query[0, 1] > 10 * by_query.get((1, 1), 0.01)
    assert (0, 3) not in by_query


@pytest.mark.parametrize(("others", "tolerance"), [(512, 1e-4), (7, 0.05)])
def test_the_soft_loss_is_a_softmax_over_all_unknown_entities(kg, others, tolerance):
    """Exact when the sample is every entity; otherwise its estimate of the total is unbiased."""
    junior, (head, relation, _) = predictor(kg, "AffE"), kg.train[0]
    known = kg.train[(kg.train[:, :2] == (head, relation)).all(axis=1), 2]
    unknown = np.setdiff1d(np.arange(kg.num_entities), known)
    candidates, chances = np.int32([[*unknown[:2], known[0]]]), np.float32([[0.7, 0.3, 0]])
    settings = Tutoring(sampled_entities=others, level_weight=0.0, fact_share=0.0, idle_share=0.0)
    labels = SoftLabels(kg.train[:1, :2], np.float32([1]), candidates, chances)
    model, batch = Student(junior, labels, settings), next(iter(kg.batches("train", 2)))
    model.prepare_fit(lambda: with_reciprocals(kg.train, kg.num_relations))

    @tf.function
    def soft_loss(step):
        seeds = seeds_at(step)
        return model.compute_losses(model.complete_batch(batch, seeds), seeds)["soft_loss"][0]

    scores = junior.scorer(head[None], relation[None]).numpy()[0]
    losses = np.array([soft_loss(tf.constant(step)) for step in range(200)])
    totals = np.exp(losses + chances[0] @ scores[candidates[0]])
    assert totals.mean() == pytest.approx(np.exp(logsumexp(scores[unknown])), rel=tolerance)


def test_a_query_without_a_soft_label_teaches_only_that_its_level_is_low(kg):
    labels = SoftLabels(kg.train[:1, :2], np.float32([1]), np.int32([[0, 1]]), np.float32([[1, 0]]))
    junior, settings = predictor(kg, "AffE"), Tutoring(fact_share=0.0, idle_share=0.5, level=-9.0)
    model = Student(junior, labels, settings)
    model.prepare_fit(lambda: with_reciprocals(kg.train, kg.num_relations))
    batch = model.complete_batch(next(iter(kg.batches("train", 200))), seeds_at(0))
    is_idle = (batch["queries"].numpy() != labels.queries).any(axis=1)
    assert 70 < is_idle.sum() < 130
    heads, relations = batch["queries"].numpy()[is_idle].T
    scores = junior.ranker().scores(heads, relations).copy()
    scores[kg.train_index.answers(heads, relations)] = -np.inf
    excess = logsumexp(scores, axis=1) - np.log(0.05 * 0.07) + 9
    losses = model.compute_losses(batch, seeds_at(0))["loss"].numpy()[is_idle]
    np.testing.assert_allclose(losses, 0.03 * excess.clip(0) ** 2, rtol=1e-3)


def test_distill_is_taught_by_the_reasoner_of_tfkge_reason(kg):
    assert recipes.default_tutoring(kg).teachers == (recipes.default_reasoning(kg),)


def test_a_recipe_whose_teacher_is_a_scorer_gets_a_reasoner_and_continues(
    eager, tmp_path, monkeypatch
):
    graph = tfkge.datasets.family(20)
    teacher = recipes.default_recipe(graph, "TransE", 4, epochs=1, batch_size=200)
    recipe = recipes.default_tutoring(graph, dim=4, epochs=2, batch_size=200, teachers=[teacher])
    recipe = with_values(recipe, {"missing_steps": 2, "evidence": ["counts", "links"]})
    monkeypatch.setattr("tfkge.methods.reasoning.method._FEWEST_EXAMPLES", 0)
    monkeypatch.setattr("tfkge.methods.reasoning.method._EPOCHS", 1)

    def interrupt(epoch, logs):
        if epoch == 1:
            raise KeyboardInterrupt

    unbroken = recipes.train(recipe.replace(patience=9), graph, cache="runs")
    with pytest.raises(KeyboardInterrupt):
        stop = keras.callbacks.LambdaCallback(on_epoch_begin=interrupt)
        recipes.train(recipe, graph, cache="runs", extra_callbacks=[stop])
    assert same_weights(recipes.train(recipe, graph, cache="runs").model, unbroken.model, atol=1e-6)
    (path,) = tmp_path.glob("runs/*-reasoner-*/model.keras")
    assert list(tfkge.load_model(path).plan.features) == ["counts", "links"]


def test_recorded_recipes_are_still_read():
    paths = sorted((ROOT / "results/runs").glob("*-tutored-*.json"))
    assert paths
    for stored in (json.loads(path.read_text("utf-8"))["recipe"] for path in paths):
        written = recipes.Recipe.from_dict(stored).to_dict()["tutoring"]
        assert stored["tutoring"].items() <= written.items()


def test_the_folds_match_how_the_validation_triples_were_chosen():
    graph = tfkge.datasets.family(300)
    assert recipes.default_tutoring(graph).tutoring.held_back == "any"
    is_linked = count_links(graph, graph.valid) > 0
    for count, kind in ((None, "only"), (10, "any")):
        unlinked = KnowledgeGraph(graph.vocabulary, graph.train, graph.valid[~is_linked][:count])
        assert recipes.default_tutoring(unlinked).tutoring.held_back == kind
        assert recipes.default_reasoning(unlinked).reasoning.held_back == kind
