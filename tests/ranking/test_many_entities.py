import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfkge
from helpers import numbered_graph, predictor
from tfkge.ranking import Ranker, scorer_ranker, streaming


@given(st.integers(1, 300), st.integers(1, 40), st.sampled_from([1, 3, 10**6]), st.booleans())
def test_a_streamed_top_k_is_that_of_a_sort(entities, k, levels, is_sorted):
    random, k = np.random.default_rng(entities), min(k, entities)
    scores = random.integers(levels, size=(3, entities)).astype(np.float32) - levels // 2
    scores = np.sort(scores) if is_sorted else scores
    is_excluded = random.random(scores.shape) < 0.3
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streaming, "_BLOCK_ENTITIES", 16)
        excluded = np.flatnonzero(is_excluded)
        best = streaming.streamed_top_k(lambda ids: scores[:, ids], scores.shape, k, excluded)
    allowed = np.where(is_excluded, -np.inf, scores)
    np.testing.assert_array_equal(best.scores, -np.sort(-allowed)[:, :k])
    for row, (found, own) in enumerate(zip(*best, strict=True)):
        found, own = found[own > -np.inf], own[own > -np.inf]
        assert len(set(found)) == len(found)
        np.testing.assert_array_equal(allowed[row, found], own)


@pytest.fixture
def clustered(monkeypatch):
    """A model that counts as large, whose embeddings lie in clusters, as trained ones do."""
    monkeypatch.setattr(scorer_ranker, "INDEXED_ENTITIES", 20_000)
    monkeypatch.setattr(scorer_ranker, "_MOST_ENTITIES_IN_A_TILE", 10_000)
    monkeypatch.setattr(scorer_ranker, "_PAIRS_WORTH_COMPILING", 10**5)
    random = np.random.default_rng(0)
    graph = numbered_graph(20_000, 2, train=random.integers([20_000, 2, 20_000], size=(40_000, 3)))
    model = predictor(graph, "RotE")
    centres = random.standard_normal((200, 8))
    model.scorer.entity.assign(np.tile(centres, (100, 1)) + random.normal(0, 0.2, (20_000, 8)))
    return model


def recall(model, queries):
    ranker, known = model.ranker(), model.graph().index.answers
    exact = Ranker.top_k(ranker, *queries.T, 10, known)
    np.testing.assert_allclose(ranker.top_k(*queries.T, 10, known).scores, exact.scores, atol=1e-4)
    alone = [ranker.top_k(*query[:, None], 10, known).entities[0] for query in queries]
    return np.mean([np.isin(*pair) for pair in zip(exact.entities, alone, strict=True)])


def test_one_query_scores_few_entities_and_follows_the_weights(clustered):
    queries = clustered.trained_on[::400, :2]
    assert recall(clustered, queries) >= 0.99
    assert clustered.ranker()._cells.searched < 5000
    clustered.scorer.entity.assign(np.roll(clustered.embeddings(), 77, axis=0))
    assert recall(clustered, queries) >= 0.99


def test_embeddings_without_clusters_are_searched_whole(clustered):
    model = tfkge.LinkPredictor.of_graph(
        predictor(clustered.graph(), dim=64).scorer, clustered.graph()
    )
    assert recall(model, model.trained_on[::2000, :2]) == 1
    assert not model.ranker()._cells.saves_time
