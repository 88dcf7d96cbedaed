"""Two real worker processes, on loopback."""

import contextlib
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tfkge
from tfkge import InputError, distribution
from tfkge.recipes import Distillation, Recipe

PLAIN = Recipe("TransE", 8, 2, 0.05, 100, negatives=tfkge.Negatives(16), validate_every=1)
RECIPE = PLAIN.replace(
    epochs=6, distillation=Distillation(10, refresh_every=2), teachers=(PLAIN.replace(dim=12),)
)

# Worker 1 dies after three epochs if it finds a file that says so.
PROGRAM = """
import json, os, pathlib, sys, keras, numpy as np, tfkge
epochs = []
def begin(epoch, _):
    epochs.append(epoch)
    if epoch == 3 and pathlib.Path("die").exists():
        os.kill(os.getpid(), 9)
run = tfkge.recipes.train(
    tfkge.recipes.Recipe.from_dict(json.loads(sys.argv[1])), tfkge.datasets.family(60),
    cache="cache", extra_callbacks=[keras.callbacks.LambdaCallback(on_epoch_begin=begin)],
)
weights = [w.tolist() for w in run.model.get_weights()]
print(json.dumps({"weights": weights, "epochs": epochs, "mrr": run.record["best"]["val_mrr"]}))
"""


@contextlib.contextmanager
def workers(*arguments):
    """Starts both, each in a folder of its own."""
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (a, b)]}
    processes = []
    for index in range(2):
        Path(str(index)).mkdir(exist_ok=True)
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        environment = {k: v for k, v in os.environ.items() if "proxy" not in k.lower()}
        processes.append(
            subprocess.Popen(
                [sys.executable, *arguments],
                cwd=str(index),
                env=environment | {"TF_CONFIG": config},
                stdout=subprocess.PIPE,
                text=True,
            )
        )
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def outputs(processes):
    printed = [process.communicate(timeout=300)[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0]
    return printed


def test_two_workers_resume_after_a_kill_and_end_as_one_worker_does(kg):
    arguments = ("-c", PROGRAM, json.dumps(RECIPE.to_dict()))
    Path("1").mkdir()
    Path("1/die").touch()
    with workers(*arguments) as (_, doomed):
        assert doomed.wait(timeout=300) == -9
    Path("1/die").unlink()
    with workers(*arguments) as processes:
        chief, other = map(json.loads, outputs(processes))

    assert chief == other
    assert chief["epochs"] == [2, 3, 4, 5]
    assert len(list(Path("0/cache").glob("*/model.keras"))) == 2
    assert not list(Path("1").iterdir())
    alone = tfkge.recipes.train(RECIPE, kg)
    assert chief["mrr"] == pytest.approx(alone.record["best"]["val_mrr"], abs=0.01)
    np.testing.assert_allclose(chief["weights"][0], alone.model.get_weights()[0], atol=0.02)


# Each worker lists the tasks that it does. Worker 1 dies in its second fold if a file says so.
DIVIDING = """
import json, os, pathlib, tfkge
from tfkge.methods.reasoning import training
from tfkge.methods.spaces import with_values
from tfkge.methods.tutoring import soft_labels
from tfkge.recipes.training import Runner
tasks = []
def listing(owner, name, describe):
    work = getattr(owner, name)
    def listed(*arguments):
        tasks.append(describe(*arguments))
        if tasks[-1] == "fold 3" and pathlib.Path("die").exists():
            os.kill(os.getpid(), 9)
        return work(*arguments)
    setattr(owner, name, listed)
listing(Runner, "_train", lambda _, job: job.recipe.label)
listing(training, "hidden_examples", lambda *arguments: f"fold {arguments[-1][1]}")
listing(soft_labels.Asking, "_task", lambda *_: "labels")
soft_labels._QUERIES_PER_CHUNK, soft_labels._CHUNKS_PER_TASK = 300, 1
graph, recipes = tfkge.datasets.family(40), tfkge.recipes
brief = {"epochs": 1, "batch_size": 100}
teacher = recipes.default_recipe(graph, "TransE", 4, **brief)
reasoner = recipes.default_reasoning(
    graph, teachers=[teacher], num_folds=4, network={"hops": 0}, **brief
)
recipe = recipes.default_tutoring(graph, dim=4, teachers=[reasoner], **brief)
recipe = with_values(recipe, {"missing_steps": 2, "evidence": ["counts", "links"]})
model = recipes.train(recipe, graph, cache="cache").model
print(json.dumps({"tasks": tasks, "weights": model.weights_hash()}))
"""


def test_teachers_folds_and_labels_are_divided_and_outlast_a_kill():
    Path("1").mkdir()
    Path("1/die").touch()
    with workers("-c", DIVIDING) as (survivor, doomed):
        assert doomed.wait(timeout=300) == -9
        assert survivor.wait(timeout=300) == 1
    assert len(list(Path("0/cache").glob("*-transe-*/model.keras"))) == 1
    Path("1/die").unlink()
    with workers("-c", DIVIDING) as processes:
        chief, other = map(json.loads, outputs(processes))
    assert chief["weights"] == other["weights"]
    assert chief["tasks"] == ["Tutored-AffE-4", "Reasoner", "fold 2", "labels"]
    assert other["tasks"] == ["Tutored-AffE-4", "Reasoner", "fold 3", "labels"]


def test_only_the_chief_of_a_command_writes_and_reports():
    command = "-m tfkge train family:40 --dim=4 --epochs=1 --batch_size=27"
    with workers(*command.split(), "--strategy=multi_worker", "--json") as processes:
        chief, other = outputs(processes)
    assert other == ""
    model = Path("0", json.loads(chief)["output"])
    assert set(Path().glob("*/*")) == {model, model.with_suffix(".facts.parquet")}


@pytest.mark.parametrize(
    ("config", "cause"), [("{}", "needs TF_CONFIG"), ("{", "TF_CONFIG is not")]
)
def test_a_missing_or_broken_cluster_is_named(config, cause, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", config)
    with pytest.raises(InputError, match=cause):
        distribution.strategy("multi_worker")
