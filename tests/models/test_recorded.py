"""Answers from a saved scorer without TensorFlow."""

import json

import numpy as np
import pytest

import tfkge
from helpers import predictor, run_python
from tfkge._support.scorer_defaults import SCORERS
from tfkge.models.recorded import open_recorded

OPTIONS = [("AttH", {"curvature_per_relation": True}), ("ConE", {"parent_is_head": [0]})]


@pytest.mark.parametrize(("name", "options"), [(name, {}) for name in SCORERS] + OPTIONS)
def test_a_recording_gives_the_layers_scores(kg, name, options):
    model = predictor(kg, name, **options)
    model.save("m.keras")
    recorded = open_recorded("m.keras")
    assert (recorded is None) == (name in ("ConvE", "TuckER"))
    if recorded:
        queries = np.int32([[0, 5, 7], [0, 3, kg.num_relations]])
        found = recorded.ranker().scores(*queries)
        np.testing.assert_allclose(found, model.ranker().scores(*queries), rtol=1e-3, atol=1e-4)
        np.testing.assert_array_equal(recorded.embeddings(), model.scorer.entity)


def test_predict_imports_no_tensorflow_and_answers_as_the_model_does(kg):
    model = tfkge.LinkPredictor.of_graph(predictor(kg, "RotH").scorer, kg)
    model.save("m.keras")
    head, relation, _ = kg.vocabulary.labels(kg.train[:1])[0]
    program = "import sys; sys.modules['tensorflow'] = None; import tfkge.cli; tfkge.cli.main()"
    query = (f"--head={head}", f"--relation={relation}", "--json")
    found = json.loads(run_python("-c", program, "predict", "m.keras", *query).stdout)
    expected = tfkge.prediction.predict(model, [(head, relation, None)])
    assert [row["entity"] for row in found] == [row["entity"] for row in expected]
    for key in ("score", "probability"):
        assert [x[key] for x in found] == pytest.approx([x[key] for x in expected], rel=1e-3)
