"""Carries out a recipe. The command line and the reproductions all train through `train`."""

import dataclasses
import functools
import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from tfkge import distribution
from tfkge._support.errors import InputError, require
from tfkge._support.files import write_json
from tfkge._support.machine import release_memory, require_memory
from tfkge.datasets import KnowledgeGraph
from tfkge.datasets.facts import TRAIN
from tfkge.methods.job import Interrupted, Job, Record, Runs
from tfkge.methods.recipe import METHOD_VERSION, Recipe
from tfkge.models import Predictor
from tfkge.models.storage import load_model
from tfkge.models.stored import StoredPredictor
from tfkge.ranking import Ranker
from tfkge.recipes import provenance
from tfkge.recipes.cache import opened
from tfkge.recipes.teachers import checked_teachers


@dataclasses.dataclass(frozen=True)
class Run:
    """A trained model, and the record of the run that was measured."""

    model: StoredPredictor
    record: Record

    @property
    def val_mrr(self) -> float:
        """The validation MRR of the epoch that was kept."""
        if not (best := self.record["best"]):
            raise InputError("The run had no validation triples.")
        return best["val_mrr"]


def train(
    recipe: Recipe,
    graph: KnowledgeGraph,
    *,
    teachers: Sequence[Predictor | Ranker] = (),
    start: StoredPredictor | None = None,
    refit: bool | None = None,
    cache: str | os.PathLike[str] | None = None,
    strategy: str = "auto",
    progress: bool = False,
    tensorboard: str | os.PathLike[str] | None = None,
    extra_callbacks: Sequence[keras.callbacks.Callback] = (),
) -> Run:
    """Trains the recipe's prerequisites and then the recipe, and keeps its best epoch.

    The test triples only filter the validation ranks. Python's, NumPy's and Keras's global random
    generators are seeded with the recipe's seed.

    Args:
        teachers: Trained models or rankers, for a recipe that takes teachers and has none.
        start: A model to copy the first weights from, for a recipe that has no `start`.
        refit: Once measured, the model continues on the facts that tfkge held out of a file. True
            does so on a given split's too, and False never. `model.measured()` is the model before.
        cache: A folder for checkpoints and finished runs. A run that is there is continued or
            reused.
        strategy: See `tfkge.distribution.strategy`.
        progress: Show progress bars on standard error.
        tensorboard: A folder in which each run that trains gets TensorBoard logs.
        extra_callbacks: For the measured run, and not for its prerequisites.
    """
    runner = Runner(cache, strategy, progress, tensorboard)
    if refit:
        graph = graph.with_facts(graph.facts.replace(borrowed=graph.facts.split != TRAIN))
    job = runner.job(recipe, graph, teachers, start, extra_callbacks)
    run = runner.finish(job)
    if not run.model.calibrated() and start:  # Too few facts are held out for a new one.
        run.model.calibration = start.calibration and dataclasses.replace(
            start.calibration, missing=None
        )
    if refit is False or not graph.facts.borrowed.any():
        return run
    run.model.release_ranker()
    release_memory(len(graph.train))
    run = Run(runner.learn_borrowed(job, run.model), run.record)
    del job
    release_memory(len(graph.train))
    return run


def refit(run: Run, graph: KnowledgeGraph, **options: Any) -> StoredPredictor:
    """Continues a run's model on all of the graph's held-out facts.

    Args:
        **options: The `teachers` that `train` was given, and the keywords of `Runner`.
    """
    graph = graph.with_facts(graph.facts.replace(borrowed=graph.facts.split != TRAIN))
    teachers, measured = options.pop("teachers", ()), run.model.measured().copy()
    measured.set_learned_facts(graph.facts)
    runner = Runner(**options)
    job = runner.job(Recipe.from_dict(run.record["recipe"]), graph, teachers)
    return runner.learn_borrowed(job, measured)


@dataclasses.dataclass(frozen=True)
class Runner:
    """Runs jobs, or takes them from its cache. The arguments are those of `train`."""

    cache: str | os.PathLike[str] | None = None
    strategy: str = "auto"
    progress: bool = False
    tensorboard: str | os.PathLike[str] | None = None

    def job(
        self,
        recipe: Recipe,
        graph: KnowledgeGraph,
        teachers: Sequence[Predictor | Ranker] = (),
        start: StoredPredictor | None = None,
        extra_callbacks: Sequence[keras.callbacks.Callback] = (),
    ) -> Job:
        """Refuses now what could not be finished."""
        takes = recipe.method.takes_teachers
        expected = "given either here or in the recipe" if takes else "empty"
        require(bool(teachers) == (takes and not recipe.teachers), "teachers", expected, teachers)
        require(not (start and recipe.start), "start", "given either here or in the recipe", start)
        if (
            recipe.relations
            and len(graph.valid)
            and not len(graph.split("valid", relations=recipe.relations))
        ):
            raise InputError(f"{graph.name} has no valid triples of {', '.join(recipe.relations)}.")
        devices, models = distribution.strategy(self.strategy), checked_teachers(teachers, graph)
        given = "".join(model.weights_hash() for model in [*models, *filter(None, [start])])
        run_id = recipe.run_id(graph, given)
        if not distribution.all_agree(devices, run_id[-10:]):
            raise InputError("The workers were given different data, settings or teachers.")
        require_memory(estimated_bytes(recipe, graph), recipe.label)
        hooks = list(extra_callbacks)
        if self.tensorboard and distribution.is_chief(devices):
            logs = Path(self.tensorboard, run_id)
            hooks.append(keras.callbacks.TensorBoard(logs, write_graph=False))
        record = Record(run=run_id, method_version=METHOD_VERSION, recipe=recipe.to_dict())
        record["data"] = {"name": graph.name, "hash": graph.fingerprint}
        means: dict[str, Any] = {"strategy": devices, "progress": self.progress, "record": record}
        return Job(recipe, graph, self._models, models, start, extra_callbacks=hooks, **means)

    def finish(self, job: Job) -> Run:
        if self.cache is None:
            return self._train(job)
        with opened(Path(self.cache), job.record["run"], job.strategy) as folder:
            if folder.is_finished:
                return Run(_restored(folder.model, job.graph), folder.read_record())
            job.checkpoint = folder.checkpoint
            run = self._train(job)
            if distribution.is_chief(job.strategy):
                run.model.save_without_facts(folder.model)
                write_json(folder.record, run.record)
                folder.checkpoint.unlink(missing_ok=True)
                shutil.rmtree(folder.checkpoint.with_suffix(""), ignore_errors=True)
            return run

    def learn_borrowed(self, job: Job, measured: StoredPredictor) -> StoredPredictor:
        """Continues the job's model, for a share of its epochs, on the borrowed facts too."""
        whole = job.graph.with_facts(job.graph.facts.returned())
        recipe = job.recipe.method.continuation(
            job.recipe, 1 - len(job.graph.train) / len(whole.train)
        )
        onward = self.job(recipe, whole, job.given_teachers, measured)
        onward.previous = job
        try:
            model = self.finish(onward).model
        except KeyboardInterrupt as interrupt:
            raise Interrupted(job.recipe, measured) from interrupt
        model.succeed(measured)
        return model

    def _models(self, job: Job, runs: Runs) -> list[StoredPredictor]:
        if len(runs) < 2 or not distribution.has_workers(job.strategy):
            return [self.finish(self.job(*run)).model for run in runs]
        is_chief = distribution.is_chief(job.strategy)
        alone = dataclasses.replace(self if is_chief else Runner(), strategy="single")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.keras")

            def saved(recipe: Recipe, graph: KnowledgeGraph) -> distribution.Arrays:
                alone.finish(alone.job(recipe, graph)).model.save_without_facts(path)
                return {"model": np.fromfile(path, np.uint8)}

            name, models = runs[0][0].run_id(runs[0][1]), []
            files = job.divided(name, [functools.partial(saved, *run) for run in runs])
            for arrays, (_, graph) in zip(files, runs, strict=True):
                arrays["model"].tofile(path)
                models.append(_restored(path, graph))
        return models

    def _train(self, job: Job) -> Run:
        job.record.update(provenance.describe())
        model = job.recipe.method.train(job)
        model.recipe_json = json.dumps(job.recipe.to_dict())
        release_memory(len(job.graph.train))
        return Run(model, job.record)


def _restored(path: Path, graph: KnowledgeGraph) -> StoredPredictor:
    model = load_model(path)
    model.vocabulary = graph.vocabulary
    model.set_learned_facts(graph.facts)
    return model


def estimated_bytes(recipe: Recipe, graph: KnowledgeGraph) -> float:
    """The peak of the recipe and its prerequisites."""
    others = (estimated_bytes(other, graph) for other in recipe.prerequisites)
    return max([recipe.method.cost(recipe, graph).bytes, *others])
