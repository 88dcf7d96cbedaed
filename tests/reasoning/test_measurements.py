"""What reproductions/reasoner.py measures, and the table that it has written."""

import csv
import json

import numpy as np
import pytest

import reasoner_trials as trials
from helpers import ROOT
from tfkge.datasets import KnowledgeGraph


def test_removing_the_cited_facts_lowers_the_probability_more_than_removing_others(
    model, graph, monkeypatch
):
    monkeypatch.setattr(trials, "_EXPLAINED", 4)  # On so small a graph, more would overlap.
    parts = (KnowledgeGraph(graph.vocabulary, graph.train, test=graph.test[i::8]) for i in range(8))
    rounds = [trials.faithfulness(model, part) for part in parts]
    found = {key: np.mean([x[key] for x in rounds]) for key in rounds[0]}
    of_cited = found["probability"] - found["without the facts cited"]
    assert of_cited > max(2 * (found["probability"] - found["without other facts nearby"]), 0.05)
    assert found["facts cited"] == found["other facts removed"] > 1


def test_hidden_entities_come_back_with_half_of_their_facts(model, graph):
    old = trials.without_some_entities(graph)
    assert old.num_entities == 190 and len(old.train) < len(graph.train)
    unaware = model.of_graph(old)
    found = trials.with_entities_back("family", lambda name: graph)(unaware, old)
    assert min(found.values()) > 0.5


def test_each_committed_cell_is_the_mean_of_its_records():
    text = (ROOT / "results/reasoner.csv").read_text(encoding="utf-8")
    cells = [cell for cell in csv.DictReader(text.splitlines()) if cell["run"]]
    assert cells
    keys = {"inductive": "new", "mixed": "mixed", "faithfulness": "reasons"}
    for cell in cells:
        paths = (ROOT / f"results/runs/{run}.json" for run in cell["run"].split())
        records = [json.loads(path.read_text(encoding="utf-8")) for path in paths]
        if cell["table"] == "ablation":
            values = [record["best"]["val_mrr"] for record in records]
        else:
            key = keys.get(cell["table"])
            values = [(x[key] if key else x["test"]["full"])[cell["metric"]] for x in records]
        assert float(cell["measured"]) == pytest.approx(np.mean(values), abs=1e-4)
        assert not any(record["commit"].endswith("dirty") for record in records)
