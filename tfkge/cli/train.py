"""`tfkge train` and `tfkge distill`."""

import itertools
import re
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from tfkge import recipes
from tfkge.cli.command import (
    Command,
    Flags,
    given,
    given_fields,
    is_chief,
    layout_flags,
    load_graph,
    log,
    report,
    strategy_flag,
)
from tfkge.cli.evaluate import protocol_flag
from tfkge.datasets import KnowledgeGraph
from tfkge.defaults import SCORERS, scorer_name
from tfkge.errors import InputError
from tfkge.files import check_output
from tfkge.settings import Distillation

_RECIPE_FLAGS = ("scorer", "dim", "epochs", "learning_rate", "batch_size", "patience", "seed")
_HIERARCHY_FLAGS = ("parent_is_head", "parent_is_tail")


def _training_flags(values: Flags) -> None:
    flags.DEFINE_string("output", None, "The .keras file to write; by default a new name.", values)
    flags.DEFINE_bool("overwrite", False, "Replace the output if it exists.", values)
    flags.DEFINE_string("scorer", None, f"One of {', '.join(SCORERS)}. Default: RotH.", values)
    for name, meaning in {
        "dim": "The size of an embedding. Default: 32.",
        "epochs": "The most epochs to train. The default suits the data.",
        "batch_size": "Examples in a step.",
        "patience": "Validations without a gain before training stops.",
        "seed": "Fixes the result. Default: 0.",
    }.items():
        flags.DEFINE_integer(name, None, meaning, flag_values=values)
    flags.DEFINE_float("learning_rate", None, "The peak rate.", flag_values=values)
    for name in _HIERARCHY_FLAGS:
        flags.DEFINE_list(name, None, "ConE's hierarchical relations; by default inferred.", values)


def _distillation_flags(values: Flags) -> None:
    flags.DEFINE_list(
        "teachers", None, "Teachers' .keras files; by default they are trained.", values
    )
    for define, name, meaning in (
        (flags.DEFINE_integer, "top_k", "Candidates for each query."),
        (flags.DEFINE_integer, "refresh_every", "Epochs that they are kept; 0 is every step."),
        (flags.DEFINE_integer, "resampled", "How many of them are differentiated; 0 is all."),
        (flags.DEFINE_integer, "pool", "Take them from this many random entities; 0 never does."),
        (flags.DEFINE_float, "alpha", "The weight of the soft loss, from 0 to 1."),
        (flags.DEFINE_float, "temperature", "Divides the soft labels."),
        (flags.DEFINE_float, "l2", "The weight of the L2 loss."),
        (flags.DEFINE_bool, "random_candidates", "Ablation: random candidates, not the top K."),
        (flags.DEFINE_bool, "relation_scaling", "Ablation: --norelation_scaling."),
        (flags.DEFINE_bool, "contrast_attention", "Ablation: --nocontrast_attention."),
    ):
        define(name, None, meaning, flag_values=values)


def _recipe_changes(values: Flags, graph: KnowledgeGraph) -> dict[str, Any]:
    hierarchy = {
        name: [graph.vocabulary.relation_id(label) for label in labels]
        for name, labels in given(values, _HIERARCHY_FLAGS).items()
    }
    if hierarchy and scorer_name(values.scorer or "RotH") != "ConE":
        raise InputError(f"--{min(hierarchy)} is for --scorer=ConE.")
    return given(values, _RECIPE_FLAGS) | {"scorer_options": hierarchy}


def _train(values: Flags, data: str) -> None:
    started = time.perf_counter()
    graph = load_graph(values, data)
    _run(values, recipes.default_recipe(graph, **_recipe_changes(values, graph)), graph, started)


def _distill(values: Flags, data: str) -> None:
    started = time.perf_counter()
    graph = load_graph(values, data)
    count = len(values.teachers or ())
    recipe = recipes.default_distillation(
        graph, num_teachers=count, **_recipe_changes(values, graph)
    )
    settings = recipe.to_dict()["distillation"] | given_fields(values, Distillation)
    settings["resampled"] = settings["resampled"] or None
    recipe = recipe.replace(distillation=Distillation(**settings))
    _run(values, recipe, graph, started, [Path(path) for path in values.teachers or ()])


def _run(
    values: Flags,
    recipe: recipes.Recipe,
    graph: KnowledgeGraph,
    started: float,
    teacher_paths: Sequence[Path] = (),
) -> None:
    output = Path(values.output).expanduser() if values.output else _new_name(recipe, graph)
    if is_chief(values):
        check_output(output, values.overwrite, ".keras")
    if output.resolve() in [path.resolve() for path in teacher_paths]:
        raise InputError(f"The output {output} is one of the teachers.")

    from tfkge.evaluation import measure
    from tfkge.models.storage import load_model
    from tfkge.recipes.training import Interrupted

    teachers = [load_model(path) for path in teacher_paths]
    work = output.with_name(f"{output.name}.work")
    try:
        run = recipes.train(
            recipe, graph, teachers=teachers, cache=work, strategy=values.strategy, progress=True
        )
    except Interrupted as interrupt:
        if interrupt.recipe == recipe and interrupt.model and is_chief(values):
            interrupt.model.save(work / "best.keras")
            log(f"The best model so far is {work / 'best.keras'}.")
        log("Run the same command again to continue.")
        raise
    finally:
        # A run that was refused has left only empty folders and locks.
        if is_chief(values) and work.exists() and not any(work.glob("**/*.*")):
            shutil.rmtree(work)
    if not is_chief(values):
        return
    run.model.save(output)
    shutil.rmtree(work)
    log(f"Saved {output} ({graph}).")
    for warning in graph.warnings():
        log(warning)
    metrics = measure(run.model, graph, "test", values.protocol) if len(graph.test) else {}
    seconds = round(time.perf_counter() - started, 1)
    report(values, metrics | {"seconds": seconds, "output": str(output)})


def _new_name(recipe: recipes.Recipe, graph: KnowledgeGraph) -> Path:
    stem = re.sub(r"[^\w-]+", "-", f"{graph.name}-{recipe.label}".lower())
    names = (Path(f"{stem}{f'-{n}' if n > 1 else ''}.keras") for n in itertools.count(1))
    return next(name for name in names if not name.exists())


_FLAGS = [_training_flags, protocol_flag, strategy_flag, layout_flags]
TRAIN = Command("train DATA", "Trains one model.", _train, _FLAGS)
DISTILL = Command(
    "distill DATA",
    "Distils teachers into a small model, with MulDE.",
    _distill,
    [*_FLAGS, _distillation_flags],
)
