"""SpeedE's seven rules: the theorem's check, and then how well trained scorers infer each."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import harness
import jobs
import speede_theorem
import tfkge
from tfkge.datasets.triples import Ids, is_among
from tfkge.evaluation import ranks
from tfkge.rules import PARALLELOGRAMS, RULES, Parallelogram, RuleGraph, rule_graph

# In theory TransE cannot be symmetric, DistMult cannot be anything else, and RotatE can be either.
SCORERS = ("SpeedE", "TransE", "DistMult", "RotatE")
SETTINGS: dict[str, Any] = {
    "epochs": 150,
    "batch_size": 250,
    "validate_every": 25,
    "patience": None,
}


def main() -> None:
    speede_theorem.main()
    generated = rule_graph()
    graph = generated.graph
    rows = []
    for scorer in SCORERS:
        run = jobs.train(tfkge.recipes.default_recipe(graph, scorer, **SETTINGS), graph)
        test_ranks = ranks(run.model, graph)
        for name in RULES:
            metric, value = inference(run.model, test_ranks, generated, name)
            cell = {"rule": name, "scorer": scorer, "metric": metric, "measured": f"{value:.3f}"}
            rows.append(cell | {"triples": len(generated.probes[name]), "run": run.record["run"]})
            print("{scorer:10}{rule:18}{metric:5}{measured}".format(**cell))
        if scorer == "SpeedE":
            draw(run.model.scorer, generated)
    harness.write_csv("speede_rules", rows)


def inference(
    model: tfkge.LinkPredictor, test_ranks: np.ndarray, generated: RuleGraph, name: str
) -> tuple[str, float]:
    """The filtered MRR of what follows, or how often a fact outscores a forbidden triple."""
    graph, probes = generated.graph, generated.probes[name]
    if RULES[name].forbids:
        facts = graph.train[graph.train[:, 1] == probes[0, 1]]
        margins = model(facts).numpy()[:, None] - model(probes).numpy()
        return "auc", float(np.mean(np.sign(margins) + 1) / 2)
    return "mrr", float(np.mean(1 / test_ranks[:, is_among(graph.test, probes)]))


def draw(scorer: tfkge.layers.SpeedE, generated: RuleGraph) -> None:
    figure, grid = plt.subplots(2, len(RULES), figsize=(17, 5.4), layout="constrained")
    for name, (built, learned) in zip(RULES, grid.T, strict=True):
        built.set(title=name, xlim=(-5, 5), ylim=(-5, 5))
        for i, shape in enumerate(PARALLELOGRAMS[name]):
            built.fill(*shape.corners().T, color=f"C{i}", alpha=0.45, label=f"$r_{i + 1}$")
        built.legend(loc="upper left", fontsize=8)
        draw_learned(learned, scorer, generated.graph.train, generated.relations[name])
    for axes in grid.ravel():
        axes.axline((0, 0), slope=1, color="grey", linewidth=0.5)
        axes.set(xlabel="head", box_aspect=1)
    grid[0, 0].set_ylabel("constructed\ntail")
    grid[1, 0].set_ylabel("learned: one dimension, and its facts\ntail")
    figure.savefig(harness.results_folder() / "speede_rules.png", dpi=100)


def draw_learned(axes: plt.Axes, scorer: tfkge.layers.SpeedE, facts: Ids, ids: range) -> None:
    """Shows the dimension in which the rule's entities vary the most."""
    facts = facts[np.isin(facts[:, 1], ids)]
    points = scorer.entity.numpy()[facts[:, ::2]]
    dimension = points.std(axis=(0, 1)).argmax()
    for i, relation in enumerate(ids):
        pairs = (
            w.numpy()[relation, dimension :: scorer.dim] for w in (scorer.center, scorer.slope)
        )
        corners = Parallelogram(*np.concatenate(list(pairs))).corners(scorer.band_width)
        axes.fill(*corners.T, color=f"C{i}", alpha=0.35)
        axes.plot(
            *points[facts[:, 1] == relation, :, dimension].T, ".", color=f"C{i}", markersize=1
        )
    limits = np.quantile(points[..., dimension], [0, 1])
    axes.set(xlim=limits, ylim=limits)


if __name__ == "__main__":
    harness.run(main)
