from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from helpers import predictor
from tfkge import InputError
from tfkge.datasets import KnowledgeGraph, Vocabulary
from tfkge.exporting import export_litert, export_savedmodel, export_tsv

ROLES = ("head", "relation", "tail")


def queries_of(kg):
    facts = kg.vocabulary.labels(kg.train[::90])
    return [query for h, r, t in facts for query in ((h, r, ""), ("", r, t))]


def litert_answers(path, queries):
    runner = Interpreter(str(path)).get_signature_runner()
    for query in queries:
        labels = {role: np.array([text.encode()]) for role, text in zip(ROLES, query, strict=True)}
        yield {key: value[0] for key, value in runner(**labels, k=np.array(10, np.int32)).items()}


def assert_same_top_10(answers, model, queries, include_known):
    for answer, expected in zip(answers, model.top_k_many(queries, 10, include_known), strict=True):
        assert [label.decode() for label in answer["entities"]] == [p.entity for p in expected]
        np.testing.assert_allclose(answer["scores"], [p.score for p in expected], 1e-3, 1e-3)


@pytest.mark.parametrize(("scorer", "leave_out_known"), [("AffE", True), ("TuckER", False)])
def test_a_saved_model_answers_by_label(kg, scorer, leave_out_known):
    model, queries = predictor(kg, scorer), queries_of(kg)
    export_savedmodel(model, "served", leave_out_known=leave_out_known)
    columns = zip(*queries, ("nobody", "child_of", ""), strict=True)
    inputs = dict(zip(ROLES, map(tf.constant, columns), strict=True))
    loaded = tf.saved_model.load("served")
    found = {
        k: x.numpy() for k, x in loaded.signatures["top_k"](**inputs, k=tf.constant(10)).items()
    }
    answers = [{key: rows[i] for key, rows in found.items()} for i in range(len(queries))]
    assert_same_top_10(answers, model, queries, not leave_out_known)
    assert found["known"].tolist() == [True] * len(queries) + [False]
    assert set(found["entities"][-1]) == {b""}


@pytest.mark.parametrize("scorer", ["RotH", "AffE", "AttE", "SpeedE", "ConvE", "ConE"])
def test_litert_runs_with_built_in_ops_alone(kg, scorer):
    model = predictor(kg, scorer, **({"parent_is_head": [1]} if scorer == "ConE" else {}))
    queries, leave_out_known = queries_of(kg), scorer == "RotH"
    export_litert(model, "m.tflite", leave_out_known=leave_out_known)
    flawed = [("nobody", "child_of", ""), ("", "child_of", ""), (queries[0][0], "", "")]
    answers = list(litert_answers("m.tflite", queries + flawed))
    assert_same_top_10(answers[:-3], model, queries, not leave_out_known)
    assert [answer["known"] for answer in answers] == [True] * len(queries) + [False] * 3


def test_int8_takes_a_byte_for_each_number_and_keeps_nearly_the_same_top_10():
    labels = [f"é{i}" for i in range(5000)]
    model = predictor(KnowledgeGraph(Vocabulary(labels, ["r"]), np.array([[0, 0, 1]])), "RotH", 32)
    export_litert(model, "m.tflite", int8=True)
    assert Path("m.tflite").stat().st_size < 5000 * (34 + 10) + 50_000
    queries = [(label, "r", "") for label in labels[:20]]
    pairs = zip(
        litert_answers("m.tflite", queries), model.top_k_many(queries, 10, True), strict=True
    )
    shared = [len(set(a["entities"]) & {p.entity.encode() for p in b}) for a, b in pairs]
    assert np.mean(shared) > 9


def test_the_projectors_files_have_a_row_for_each_entity():
    vocabulary = Vocabulary(["007", "=cmd()", "two\nlines"], ["r"])
    model = predictor(KnowledgeGraph(vocabulary, np.array([[0, 0, 1]])))
    export_tsv(model, "out")
    assert Path("out/metadata.tsv").read_text() == "007\n'=cmd()\ntwo lines\n"
    vectors = np.loadtxt("out/vectors.tsv", np.float32, delimiter="\t")
    np.testing.assert_array_equal(vectors, model.embeddings())

    with pytest.raises(InputError, match="exists"):
        export_tsv(model, "out")
    export_tsv(model, "out", names={"007": "Bond"}, overwrite=True)
    assert Path("out/metadata.tsv").read_text().startswith("label\tname\n007\tBond\n")
    Path("out/thesis.txt").write_text("precious")
    with pytest.raises(InputError, match=r"holds thesis\.txt"):
        export_tsv(model, "out", overwrite=True)


def test_a_weight_that_is_not_finite_is_not_exported(kg):
    model = predictor(kg)
    model.scorer.tail_bias.assign(np.full(kg.num_entities, np.nan))
    with pytest.raises(InputError, match="not finite"):
        export_litert(model, "m.tflite")
