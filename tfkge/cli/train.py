"""`tfkge train`, `reason`, `distill` and `update`."""

import time
from pathlib import Path
from typing import Any

from absl import flags

import tfkge
from tfkge import recipes
from tfkge._support.errors import InputError
from tfkge._support.files import check_output, facts_path
from tfkge._support.machine import release_memory
from tfkge.cli import recipe_flags
from tfkge.cli.command import (
    Command,
    Flags,
    facts_flag,
    given,
    is_chief,
    layout_flags,
    load_model,
    log,
    report,
    strategy_flag,
)
from tfkge.cli.evaluate import beside_baselines, protocol_flag
from tfkge.cli.outputs import IMAGE_SUFFIXES, checked, new_names, output_flags, work_folder
from tfkge.cli.startup import import_keras
from tfkge.datasets import KnowledgeGraph


def _training_flags(values: Flags) -> None:
    output_flags("The .keras file to write; by default a new name.", values)
    meaning = (
        "Once measured, learn the held-out facts too. By default the model learns those that tfkge "
        "held out of a file, and not those of a given split. --norefit learns none."
    )
    flags.DEFINE_bool("refit", None, meaning, values)
    flags.DEFINE_string("plot", None, "A .png, .svg or .pdf file for the curves.", values)
    flags.DEFINE_string("tensorboard", None, "A folder for TensorBoard logs.", values)


class _Training:
    """Checks the outputs at once, and then reads the data."""

    def __init__(self, values: Flags, data: str) -> None:
        self._started = time.perf_counter()
        self._values = values
        self._output = checked(values, "output", ".keras")
        self._plot = checked(values, "plot", *IMAGE_SUFFIXES)
        self._logs = values.tensorboard and Path(values.tensorboard).expanduser()
        self.teacher_paths = given(values, ["teachers"]).get("teachers", ())
        if self._output and self._output.resolve() in [
            Path(x).resolve() for x in self.teacher_paths
        ]:
            raise InputError(f"The output {self._output} is one of the teachers.")
        self.graph = recipe_flags.aimed_graph(values, data)
        if self._logs and is_chief(values):
            self._logs.mkdir(parents=True, exist_ok=True)

    def run(self, recipe: recipes.Recipe, graph: KnowledgeGraph, **options: Any) -> None:
        values, given_output = self._values, self._output
        outputs = (
            [given_output] if given_output else new_names(f"{graph.name}-{recipe.label}", ".keras")
        )
        options |= {"strategy": values.strategy, "progress": True, "tensorboard": self._logs}
        with work_folder(values, outputs, data=graph.fingerprint) as (output, work):
            run = self._fit(recipe, graph, work, options | {"cache": work, "refit": values.refit})
            if not is_chief(values):
                return
            check_output(output, values.overwrite, ".keras")  # It may have appeared meanwhile.
            run.model.save(output)
        release_memory(len(graph.train))
        log(f"Saved {output}, and its facts as {facts_path(output)} ({graph}).")
        if self._plot:
            tfkge.plotting.plot_curves(run.record, self._plot)
        for warning in graph.warnings():
            log(warning)
        if learned := len(run.model.trained_on) - len(graph.train):
            log(f"These figures are from before it learned the {learned:,} held-out facts.")
        metrics = {}
        if len(graph.split("test", relations=recipe.relations)):
            result = tfkge.evaluation.evaluate(
                run.model, graph, "test", values.protocol, relations=recipe.relations
            )
            metrics = beside_baselines(result)
        seconds = round(time.perf_counter() - self._started, 1)
        report(values, metrics | {"seconds": seconds, "output": str(output)})

    def _fit(
        self, recipe: recipes.Recipe, graph: KnowledgeGraph, work: Path, options: dict[str, Any]
    ) -> recipes.Run:
        import_keras()
        from tfkge.methods.job import Interrupted

        try:
            return recipes.train(recipe, graph, **options)
        except Interrupted as interrupt:
            if interrupt.recipe == recipe and interrupt.model and is_chief(self._values):
                interrupt.model.save(work / "best.keras")
                log(f"The best model so far is {work / 'best.keras'}.")
            raise


def training_command(name: str, summary: str) -> Command:
    """A command that trains by one of the methods that name it."""

    def run(values: Flags, data: str) -> None:
        training = _Training(values, data)
        teachers = [tfkge.load_model(path) for path in training.teacher_paths]
        methods = recipe_flags.methods_of(name)
        recipe = recipe_flags.recipe_from(values, training.graph, methods, teachers)
        training.run(recipe, training.graph, teachers=teachers)

    groups = [recipe_flags.model_flags, recipe_flags.method_flags(name), *_FLAGS]
    return Command(f"{name} DATA", summary, run, groups)


def _update(values: Flags, model_path: str, data: str) -> None:
    training = _Training(values, data)
    model = load_model(values, model_path)
    changes = given(values, recipe_flags.RECIPE_FLAGS)
    recipe, graph, start = recipes.plan_update(model, training.graph, **changes)
    old = model.graph()
    log(
        f"Adding {graph.num_entities - old.num_entities:,} entities, "
        f"{graph.num_relations - old.num_relations:,} relations and "
        f"{len(graph.facts) - len(old.facts):,} facts."
    )
    training.run(recipe, graph, start=start)


_FLAGS = [recipe_flags.schedule_flags, _training_flags, protocol_flag, strategy_flag, layout_flags]
TRAIN = training_command("train", "Trains one model.")
REASON = training_command(
    "reason", "Trains the most accurate model, which gives reasons and takes new entities."
)
DISTILL = training_command(
    "distill", "Trains teachers, and distils them into a small, accurate model."
)
UPDATE = Command(
    "update MODEL DATA", "Continues on a graph that has grown.", _update, [facts_flag, *_FLAGS]
)
