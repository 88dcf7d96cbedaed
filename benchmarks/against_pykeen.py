"""Times PyKEEN and tfkge in turn, and writes results/pykeen.csv and .png. It takes 45 minutes.

PyKEEN is installed in an environment of its own. docs/performance.md has the method.
"""

import itertools
import tempfile
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from absl import app, flags

import tfkge
from measuring import RESULTS, Row, in_new_process, write_csv
from pykeen_environment import install

NEGATIVES = 50
VALIDATION_TRIPLES = 200


class Rival(NamedTuple):
    """PyKEEN's settings. Each side's rate was the best of up to three in such short runs."""

    model: str
    loss: str
    loss_options: Row
    learning_rate: float
    our_rate: float


RIVALS = {
    "RotH": Rival("MuRE", "NSSALoss", {"margin": 0}, 0.03, 0.02),
    "TransEL1": Rival("TransE", "NSSALoss", {"margin": 3}, 0.01, 0.01),
    "DistMult": Rival("DistMult", "CrossEntropyLoss", {}, 0.01, 0.03),
    "ComplEx": Rival("ComplEx", "CrossEntropyLoss", {}, 0.01, 0.03),
    "RotatE": Rival("RotatE", "NSSALoss", {"margin": 3}, 0.1, 0.02),
}

FLAGS = flags.FLAGS
flags.DEFINE_list("datasets", "wn18rr,fb15k-237,family:20000", "The graphs.")
flags.DEFINE_list("scorers", list(RIVALS), "The scorers.")
flags.DEFINE_list("dims", "32,200", "The sizes of an embedding.")
flags.DEFINE_float("budget", 40, "The seconds for which PyKEEN trains.")
flags.DEFINE_string("output", str(RESULTS / "pykeen.csv"), "The CSV; the plot goes beside it.")


def compare(python: Path, data: str, dim: int, scorer: str, shared: bool) -> Row:
    graph = tfkge.datasets.load(data)
    job = RIVALS[scorer]._asdict() | {"dim": dim, "negatives": NEGATIVES, "budget": FLAGS.budget}
    job |= {"sizes": [graph.num_entities, graph.num_relations], "test_triples": len(graph.test)}
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        sample = graph.split("valid", sample=VALIDATION_TRIPLES)
        np.savez(file.name, train=graph.train, facts=graph.triples, sample=sample)
        theirs = in_new_process("pykeen_side.py", job | {"arrays": file.name}, python)
    job |= {"data": data, "scorer": scorer, "shared": shared, "sample": VALIDATION_TRIPLES}
    job |= {"mrr": theirs["mrr"], "epochs": FLAGS.budget / theirs["epoch_s"]}
    ours = in_new_process("tfkge_side.py", job)
    to_mrr = ours["to_mrr_s"]
    return {
        "dataset": data,
        "dim": dim,
        "scorer": scorer,
        "negatives": "shared" if shared else "per example",
        "epoch_ratio": theirs["epoch_s"] / ours["epoch_s"],
        "test_ratio": theirs["test_s"] / ours["test_s"],
        "goal_ratio": to_mrr and FLAGS.budget / to_mrr,
        "goal_ratio_compiled": to_mrr and FLAGS.budget / (to_mrr - ours["compile_s"]),
        **{f"pykeen_{key}": value for key, value in (theirs | {"to_mrr_s": FLAGS.budget}).items()},
        **{f"tfkge_{key}": value for key, value in ours.items()},
    }


def draw(rows: list[Row], path: Path) -> None:
    panels = {
        "An epoch": ["epoch_ratio"],
        "Ranking the test set": ["test_ratio"],
        "To equal MRR (pale: once compiled)": ["goal_ratio_compiled", "goal_ratio"],
    }
    size = (12, 1.2 + 0.24 * len(rows))
    figure, grid = plt.subplots(1, 3, figsize=size, sharey=True, sharex=True, layout="constrained")
    labels = ["{scorer} {dim}, {dataset}, {negatives}".format(**row) for row in rows]
    labels = [label.removesuffix(", shared") for label in labels]
    colours = [f"C{FLAGS.dims.index(str(row['dim']))}" for row in rows]
    for axes, (title, columns) in zip(grid, panels.items(), strict=True):
        for column in columns:
            ratios = [row[column] or np.nan for row in rows]
            bars = axes.barh(
                labels, ratios, color=colours, alpha=1 if column == columns[-1] else 0.35
            )
        axes.bar_label(bars, fmt="%.1f", fontsize=8, padding=2)
        axes.set(title=title, xscale="log", xlabel="times faster than PyKEEN", xlim=(1, 300))
        axes.margins(y=0.01)
    grid[0].invert_yaxis()
    figure.savefig(path, dpi=100)


def main(_: list[str]) -> None:
    python = install()
    cases = list(itertools.product(map(int, FLAGS.dims), FLAGS.datasets, FLAGS.scorers))
    rows: list[Row] = []
    for dim, data, scorer in [*cases, cases[0]]:
        rows.append(compare(python, data, dim, scorer, shared=len(rows) < len(cases)))
        write_csv(Path(FLAGS.output), rows)
    draw(rows, Path(FLAGS.output).with_suffix(".png"))


if __name__ == "__main__":
    app.run(main)
