"""Trains reasoners, on odd graphs too."""

import keras
import numpy as np
import pytest

import tfkge
from helpers import numbered_graph, same_weights
from tfkge import InputError, recipes
from tfkge._support.settings import EVIDENCE
from tfkge.evaluation import measure
from tfkge.methods.reasoning.training import training_examples
from tfkge.reasoning import FEATURES, Feature, Reason, register_feature
from tfkge.reasoning.evidence import Evidence, Plan
from tfkge.reasoning.examples import Examples
from tfkge.recipes.training import Runner

SMALL = {"candidates": {"num_candidates": 16, "num_known": 2, "num_edges": 16, "factor": 1}}


def quick(graph, **changes):
    settings = {"embeddings": False, "evidence_options": SMALL, "network": {"hops": 0}}
    return recipes.default_reasoning(graph, **settings | changes)


def trained(recipe, graph, **options):
    """Without probabilities, which take as long again."""
    runner = Runner(**options)
    return runner.finish(runner.job(recipe, graph)).model


def random_graph(entities=300, facts=3000):
    random = np.random.default_rng(0)
    triples = np.unique(random.integers((entities, 3, entities), size=(facts, 3)), axis=0)
    train, test = np.split(random.permutation(triples), [int(0.9 * facts)])
    return numbered_graph(entities, 3, train=train, test=test)


@pytest.mark.parametrize("on_disk", [False, True])
def test_an_epoch_has_each_example_once(on_disk):
    examples, heads = Examples(on_disk), np.arange(10, dtype=np.int32)
    for part in np.split(heads, [3, 3]):
        columns = np.multiply.outer(part, np.ones((2, 4)), dtype=np.float16)
        examples.add({"heads": part, "columns": columns, "weights": np.ones(len(part), "f")})
    (batch,) = examples.batches(12).as_numpy_iterator()
    assert sorted(batch["heads"][batch["weights"] > 0]) == heads.tolist()
    assert (batch["columns"] == batch["heads"][:, None, None]).all()


def test_nothing_is_predicted_on_a_random_graph():
    """A leak in testing would show as a high MRR, and one in training as answers found there."""
    graph = random_graph()
    teacher = recipes.default_recipe(
        graph, "ComplEx", 64, epochs=8, batch_size=500, validate_every=8
    )
    recipe = quick(
        graph, embeddings=True, teachers=[teacher], epochs=1, missed_share=1.0, num_folds=5
    )
    model = trained(recipe, graph, cache="runs")
    memory = tfkge.LinkPredictor.of_graph(model.teacher.scorer, graph)
    assert measure(memory, graph, "train")["mrr"] > 0.3
    assert measure(model, graph)["mrr"] < 1.6 * np.mean(1 / np.arange(1, 301))

    examples = training_examples(Runner("runs").job(recipe, graph))
    (batch,) = examples.batches(len(examples)).as_numpy_iterator()
    is_taught = batch["columns"][:, 0, 0] > 0
    assert 300 < is_taught.sum() < len(is_taught) / 2
    for rows in (is_taught, ~is_taught):
        assert batch["share_found"][rows].mean() < 1.6 * 16 / 300


def test_no_held_out_fact_reaches_the_examples(kg):
    blind = tfkge.datasets.KnowledgeGraph(kg.vocabulary, kg.train)
    recipe = quick(blind, num_folds=3)
    first, second = (
        training_examples(Runner().job(recipe, graph)).sample_of_columns() for graph in (kg, blind)
    )
    np.testing.assert_array_equal(first, second)


@pytest.fixture
def partners():
    @register_feature
    class Partners(Feature):
        """What a user knows from elsewhere: here, which entities belong together."""

        name = "pairs"
        column_names = ("is_partner",)

        def columns(self, heads, relations, candidates):
            return (candidates == heads[:, None] ^ 1)[..., None]

        def propose(self, heads, relations, count):
            return heads[:, None] ^ 1

        def reasons(self, head, relation, tail):
            return [Reason(f"{{e[{head}]}} and {{e[{tail}]}} are listed together")]

    yield
    del FEATURES["pairs"]


def test_new_evidence_is_one_class_and_explains_itself(partners):
    facts = np.array([[i, 0, i + 1] for i in range(0, 600, 2)])
    graph = numbered_graph(600, train=facts[20:], test=facts[:20])
    recipe = quick(graph, evidence=["pairs"], epochs=10)
    recipes.train(recipes.Recipe.from_dict(recipe.to_dict()), graph).model.save("pairs.keras")
    model = tfkge.load_model("pairs.keras")
    assert measure(model, graph)["mrr"] == 1
    assert model.explain("e0", "r0", "e1")[0].text == "e0 and e1 are listed together"


def test_a_stopped_run_continues_to_the_same_model(eager):
    graph = tfkge.datasets.family(20)
    recipe = quick(graph, epochs=2, num_folds=3)

    def interrupt(epoch, logs):
        if epoch == 1:
            raise KeyboardInterrupt

    unbroken, begun = recipes.train(recipe, graph), []
    with pytest.raises(KeyboardInterrupt):
        stop = keras.callbacks.LambdaCallback(on_epoch_begin=interrupt)
        recipes.train(recipe, graph, cache="runs", extra_callbacks=[stop])
    watch = keras.callbacks.LambdaCallback(on_epoch_begin=lambda epoch, _: begun.append(epoch))
    continued = recipes.train(recipe, graph, cache="runs", extra_callbacks=[watch])
    assert begun == [1] and same_weights(continued.model, unbroken.model, atol=1e-6)


def test_two_devices_train_the_same_model_as_one():
    graph = tfkge.datasets.family(20)
    recipe = quick(graph, epochs=1, num_folds=6, network={"hops": 1})
    one, two = (trained(recipe, graph, strategy=x) for x in ("single", "mirrored"))
    assert np.abs(one.reranker.last.numpy()).max() > 0.005
    assert same_weights(one, two, atol=1e-3)


def test_it_is_tuned(eager):
    graph = tfkge.datasets.family(20)
    recipe = quick(graph, epochs=1, num_folds=2)
    hypermodel = tfkge.tuning.RecipeHyperModel(recipe, graph, {"learning_rate": [1e-9, 0.03]})
    assert len({row["val_mrr"] for row in tfkge.tuning.search(hypermodel, "random").trials}) > 1


@pytest.mark.parametrize("train", [[[0, 0, 1]], [[0, 0, 0]], [[0, 0, 1], [1, 0, 0], [0, 0, 0]]])
def test_a_tiny_graph_with_one_relation_and_an_entity_without_facts(train, eager):
    graph = numbered_graph(3, train=train)
    model = trained(quick(graph, epochs=1, num_folds=2), graph)
    assert {x.entity for x in model.top_k(head="e2", relation="r0")} >= {"e0", "e1"}
    assert np.isfinite(model.score([("e2", "r0", "e2"), ("e0", "r0", "e1")])).all()
    assert all(
        set(x.facts) <= {("e0", "r0", "e0"), ("e0", "r0", "e1"), ("e1", "r0", "e0")}
        for x in model.explain("e2", "r0", "e1")
    )


def test_the_work_at_a_hub_is_capped():
    """Pairs of the hub's neighbours are ten billion: no feature or reason could visit them all."""
    spokes = np.arange(1, 100_001)
    facts = [np.c_[spokes, 0 * spokes, 0 * spokes], np.c_[spokes[:99], [1] * 99, spokes[1:100]]]
    index = tfkge.datasets.GraphIndex(np.concatenate(facts), 100_001, 2)
    evidence = Evidence(index, Plan.of(EVIDENCE, {"paths": {"most_heads": 500}}))
    cases = evidence.cases(np.array([0, 0, 5, 5]), np.array([2, 1, 0, 1]))
    assert np.isfinite(cases.columns).all() and cases.is_open.any(axis=1)[1:].all()
    for feature in evidence.features:
        for triple in ((5, 1, 900), (0, 1, 5)):
            assert sum(len(reason.facts) for reason in feature.reasons(*triple)) < 20


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"evidence": ["tea leaves"]}, "There is no evidence 'tea leaves'"),
        ({"evidence_options": {"walks": {"pace": 2}}}, "walks has no option 'pace'"),
        ({"evidence_options": {"walks": {"budgets": []}}}, "budgets"),
        ({"evidence_options": {"candidates": {"num_candidates": 0}}}, "num_candidates"),
        ({"network": {"width": 0}}, "`width` must be positive"),
        ({"num_queries": 0}, "`num_queries` must be positive"),
    ],
)
def test_a_mistaken_setting_is_named(kg, change, message):
    with pytest.raises(InputError, match=message):
        recipes.train(quick(kg, **change), kg)
