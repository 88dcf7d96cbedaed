"""Test MRR against wall time, for tfkge's commands and for PyKEEN trained until it converges.

Writes results/convergence.csv and .png. `--data` is a folder with codex-s/ and inductive/.
"""

import csv
import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from absl import app, flags
from matplotlib.figure import Figure

from measuring import RESULTS, Row, in_new_process, replace_rows
from pykeen_environment import install
from tfkge_converged import INDUCTIVE, OURS, graphs_of

_SAMPLED: Row = {"loss": "NSSALoss", "negatives": 50, "batch": 1024, "ranking_batch": 16}
_MURE = _SAMPLED | {"model": "MuRE", "loss_options": {"margin": 0}, "learning_rate": 0.03}
#: PyKEEN's settings, by graph and name. Those of `train` have its scorer's size.
RIVALS: dict[str, dict[str, Row]] = {
    "wn18rr": {
        "MuRE-32": _MURE | {"options": {"embedding_dim": 32}, "validate_every": 5},
    },
    "codex-s": {
        "MuRE-32": _MURE | {"options": {"embedding_dim": 32}, "validate_every": 5},
        "ComplEx-512": {
            "model": "ComplEx",
            "options": {"embedding_dim": 256, "n3": 1.0},
            "loss": "CrossEntropyLoss",
            "loss_options": {},
            "negatives": None,
            "learning_rate": 0.003,
            "batch": 512,
            "ranking_batch": 256,
            "validate_every": 5,
        },
    },
    INDUCTIVE: {
        "NodePiece": _SAMPLED
        | {
            "model": "InductiveNodePiece",
            "options": {"embedding_dim": 100, "num_tokens": 12, "aggregation": "mlp"},
            "loss_options": {"margin": 15},
            "negatives": 16,
            "learning_rate": 1e-3,
            "batch": 256,
            "validate_every": 5,
        }
    },
}

FLAGS = flags.FLAGS
flags.DEFINE_list("graphs", list(RIVALS), "The graphs.")
flags.DEFINE_list("models", None, "Only these of PyKEEN's models and of our commands.")
flags.DEFINE_string("data", "data", "The folder of data sets.")
flags.DEFINE_string("output", str(RESULTS / "convergence.csv"), "The CSV; the plot goes beside it.")


def theirs(name: str, settings: Row) -> list[Row]:
    graph, tested = graphs_of(name, FLAGS.data)
    job = settings | {"is_inductive": name == INDUCTIVE}
    for key, own in (("sizes", graph), ("test_sizes", tested)):
        job[key] = [own.num_entities, own.num_relations]
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        splits = {"train": graph.train, "valid": graph.valid, "valid_facts": graph.triples}
        splits |= {"given": tested.train, "test": tested.test, "test_facts": tested.triples}
        np.savez(file.name, allow_pickle=False, **splits)
        job["arrays"] = file.name
        return in_new_process("pykeen_converged.py", job, install())["curve"]


def curves(name: str) -> Iterator[tuple[str, list[Row]]]:
    for model in [*RIVALS[name], *(["reason"] if name == INDUCTIVE else OURS)]:
        if model not in (FLAGS.models or [model]):
            continue
        if model in RIVALS[name]:
            yield model, theirs(name, RIVALS[name][model])
            continue
        job = {"graph": name, "folder": FLAGS.data, "model": model}
        jobs = (job | {"changes": changes} for changes in OURS[model][1])
        yield (
            model,
            [in_new_process("tfkge_converged.py", x) | {"changes": x["changes"]} for x in jobs],
        )


def draw(path: Path) -> None:
    rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
    names = [name for name in RIVALS if any(row["graph"] == name for row in rows)]
    figure = Figure(figsize=(4.5 * len(names), 4), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        own = (row for row in rows if row["graph"] == name)
        for model, points in itertools.groupby(own, lambda row: row["model"]):
            times, mrrs = np.array([[x["seconds"], x["test_mrr"]] for x in points], float).T
            if model in OURS:
                axes.plot(times, mrrs, f"C{list(OURS).index(model)}o-", label=f"tfkge {model}")
            else:
                style = ["--", ":"][list(RIVALS[name]).index(model)]
                axes.plot(times, mrrs, f"k{style}", label=f"PyKEEN {model}")
        axes.set(title=name, xscale="log", xlabel="seconds", ylabel="test MRR")
        axes.legend()
    figure.savefig(path.with_suffix(".png"), dpi=100)


def main(_: list[str]) -> None:
    for name in FLAGS.graphs:
        for model, points in curves(name):
            rows = [{"graph": name, "model": model, **point} for point in points]
            replace_rows(Path(FLAGS.output), rows, "graph", "model")
    draw(Path(FLAGS.output))


if __name__ == "__main__":
    app.run(main)
