import numpy as np
import pytest

import tfkge
from helpers import labelled_facts, numbered_graph
from tfkge import InputError
from tfkge.auditing import audit, duplicates
from tfkge.auditing.doubts import Doubts
from tfkge.auditing.suspects import judged
from tfkge.datasets import KnowledgeGraph, Vocabulary


@pytest.mark.parametrize("sample", [30_000, 600], ids=["whole", "screened"])
def test_facts_with_a_wrong_end_are_found_and_put_right(sample, monkeypatch):
    monkeypatch.setattr("tfkge.auditing.suspects._SAMPLE", sample)
    kg, random = tfkge.datasets.family(200), np.random.default_rng(0)
    right = random.permutation(
        kg.triples[kg.triples[:, 1] == kg.vocabulary.relation_id("child_of")]
    )[:15]
    wrong = np.c_[right[:, :2], (right[:, 2] + 100) % 200]
    rest = kg.triples[~tfkge.datasets.triples.is_among(kg.triples, right)]
    rows = audit(KnowledgeGraph(kg.vocabulary, rest, test=wrong), 15)
    corrections = dict(zip(*map(kg.vocabulary.labels, (wrong, right)), strict=True))
    found = [row for row in rows if tuple(row.values())[:3] in corrections]
    assert len(found) >= 13
    assert (
        sum(row["replacement"] == list(corrections[*list(row.values())[:3]]) for row in found) >= 10
    )
    assert all("would come with" in row["why"] for row in found)
    chances = [row["probability"] for row in rows]
    assert chances == sorted(chances)
    assert 0 < chances[0] < 0.5


def test_on_a_random_graph_a_fact_looks_no_better_than_a_made_up_triple():
    """It would, if it were evidence for itself or an example for its own judge."""
    graph = numbered_graph(
        150, 3, train=np.random.default_rng(0).integers([150, 3, 150], size=(2000, 3))
    )
    assert abs(np.median(judged(graph, 10, progress=False)[1])) < 0.4
    with pytest.raises(InputError, match="needs 100 facts"):
        audit(numbered_graph(3, train=[[0, 0, 1]]))


def test_doubts_have_exact_counts():
    born = [[person, 0, 20 + person % 2] for person in range(19)]
    graph = numbered_graph(23, 2, train=[*born, [0, 0, 22], [22, 1, 20]])
    assert Doubts(graph, {"e22": "Atlantis"}).about(0, 0, 22) == [
        "e0 is the head of 2 r0 facts, where 18 of 19 heads have one",
        "Atlantis is the tail of no other of the 20 r0 facts",
        "no other fact links the two, and they share 1 neighbour",
    ]


def test_duplicates_are_told_by_their_labels_or_their_facts():
    rows = [
        ("New York", "in", "USA"),
        ("new_york", "near", "Boston"),
        ("-5", "in", "Z"),
        ("5", "in", "N"),
    ]
    rows += [(name, "wrote", f"book {i}") for name in ("Twain", "Clemens") for i in range(6)]
    rows += [(name, "sang", f"song {i}") for name in ("Simon", "Garfunkel") for i in range(6)]
    rows += [
        ("Simon", "knows", "Garfunkel"),
        ("Tchaikovsky", "wrote", "x"),
        ("Tchaikowsky", "wrote", "x"),
    ]
    entities, relations = ({row[i] for row in rows for i in x} for x in ((0, 2), (1,)))
    vocabulary = Vocabulary(sorted(entities), sorted(relations))
    graph = KnowledgeGraph(vocabulary, vocabulary.ids(rows))
    assert labelled_facts(graph) == set(rows)
    assert [(row["entity"], row["other"]) for row in duplicates(graph)] == [
        ("New York", "new_york"),
        ("Tchaikovsky", "Tchaikowsky"),
        ("Clemens", "Twain"),
    ]
