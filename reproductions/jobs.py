"""Runs and ensembles of runs: their cache, their published records, and a queue of them."""

import dataclasses
import hashlib
import json
import os
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import tfkge
from harness import FLAGS, results_folder
from tfkge import recipes
from tfkge._support.files import write_json
from tfkge.datasets.graph import PROTOCOLS, KnowledgeGraph
from tfkge.recipes import Recipe
from tfkge.recipes.cache import RunFolder

Record = dict[str, Any]


def record_path(run_id: str) -> Path:
    return results_folder() / "runs" / f"{run_id}.json"


def read_record(run_id: str) -> Record:
    return json.loads(record_path(run_id).read_text(encoding="utf-8"))


def adjusted(recipe: Recipe, seed: int) -> Recipe:
    """Applies a seed and a trial's epochs. Seeds share their teachers, but not their starts."""
    return recipe.replace(
        seed=seed,
        epochs=FLAGS.trial_epochs or recipe.epochs,
        teachers=tuple(adjusted(teacher, teacher.seed) for teacher in recipe.teachers),
        start=recipe.start and adjusted(recipe.start, seed),
    )


def train(recipe: Recipe, graph: KnowledgeGraph) -> recipes.Run:
    """Trains one run, or takes it from the cache, and publishes its record."""
    job = Job(adjusted(recipe, recipe.seed), graph)
    trained = job.train()
    job.publish(trained)
    return trained


@dataclasses.dataclass(frozen=True)
class Job:
    recipe: Recipe
    graph: KnowledgeGraph

    @property
    def run_id(self) -> str:
        return self.recipe.run_id(self.graph)

    @property
    def folder(self) -> RunFolder:
        return RunFolder(Path(FLAGS.cache), self.run_id)

    @property
    def prerequisites(self) -> list[Job]:
        return [Job(recipe, self.graph) for recipe in self.recipe.prerequisites]

    def untrained(self) -> Iterator[Job]:
        """What must be trained for this job, in order."""
        if not self.folder.is_finished:
            for job in self.prerequisites:
                yield from job.untrained()
            yield self

    def train(self) -> recipes.Run:
        options = {"cache": FLAGS.cache, "strategy": FLAGS.strategy, "progress": True}
        return recipes.train(self.recipe, self.graph, **options)

    def publish(self, trained: recipes.Run | None = None) -> Record:
        """Tests a finished run, once, and publishes its record and its prerequisites'."""
        for job in self.prerequisites:
            if job.folder.is_finished:
                job.publish()
        record: Record = dict(trained.record if trained else self.folder.read_record())
        if "test" not in record:
            model = trained.model if trained else tfkge.load_model(self.folder.model, self.graph)
            record |= _tested(model, self.graph)
            record["prerequisites"] = [job.run_id for job in self.prerequisites]
            if self.folder.is_finished:
                write_json(self.folder.record, record)
        write_json(record_path(self.run_id), record)
        return record


@dataclasses.dataclass(frozen=True)
class EnsembleJob:
    """The plain sum of its members' scores."""

    members: Sequence[Job]

    @property
    def run_id(self) -> str:
        first = self.members[0]
        digest = hashlib.sha256(" ".join(job.run_id for job in self.members).encode()).hexdigest()
        stem = first.run_id.partition(f"-{first.recipe.label.lower()}-")[0]
        return f"{stem}-ensemble-{first.recipe.dim}-{digest[:10]}"

    def untrained(self) -> Iterator[Job]:
        return (step for job in self.members for step in job.untrained())

    def train(self) -> list[recipes.Run]:
        return [job.train() for job in self.members]

    def publish(self, trained: Sequence[recipes.Run] = ()) -> Record:
        from tfkge.recipes import provenance

        runs = trained or self.train()
        records = [job.publish(run) for job, run in zip(self.members, runs, strict=True)]
        record = {
            "run": self.run_id,
            "members": [member["run"] for member in records],
            "data": records[0]["data"],
            **provenance.describe(),
            "seconds": round(sum(member["seconds"] for member in records), 1),
            **_tested(tfkge.ensemble([run.model for run in runs]), self.members[0].graph),
        }
        write_json(record_path(self.run_id), record)
        return record


def _tested(model: Any, graph: KnowledgeGraph) -> Record:
    return {
        "parameters": getattr(model, "scorer", model).count_params(),
        "test": {p: tfkge.evaluation.measure(model, graph, "test", p) for p in PROTOCOLS},
    }


class Queue:
    """Trains jobs and their prerequisites one at a time, saying how long the rest should take."""

    def __init__(self, jobs: Sequence[Job | EnsembleJob], from_records: bool) -> None:
        self._recorded = {j.run_id for j in jobs if from_records and record_path(j.run_id).exists()}
        self._left = {
            step.run_id: step.recipe.method.cost(step.recipe, step.graph).seconds
            for job in jobs
            if job.run_id not in self._recorded
            for step in job.untrained()
        }
        self._spent = self._expected = 60.0  # The estimate's weight against the first runs' times.

    def record(self, job: Any) -> Record:
        if job.run_id in self._recorded:
            return read_record(job.run_id)
        if "TF_CONFIG" in os.environ:  # Workers must ask for the same runs, and see other caches.
            return job.publish(job.train())
        for step in job.untrained():
            minutes = sum(self._left.values()) * self._spent / self._expected / 60
            print(
                f"{len(self._left)} runs, about {minutes:.0f} min left: {step.run_id}",
                file=sys.stderr,
            )
            started = time.perf_counter()
            step.train()
            self._spent += time.perf_counter() - started
            self._expected += self._left.pop(step.run_id, 0)
        return job.publish()
