"""What every script shares: flags, the cache of runs, their records, and CSV files.

Import it before `tfkge`.
"""

import csv
import dataclasses
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from absl import app, flags

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))  # Records name this checkout's commit, so its code must be what runs.

import tfkge  # noqa: E402
from tfkge import InputError, cli, recipes  # noqa: E402
from tfkge.cli.command import is_chief  # noqa: E402
from tfkge.datasets.graph import PROTOCOLS, KnowledgeGraph  # noqa: E402
from tfkge.files import replacing, write_json  # noqa: E402
from tfkge.recipes import Recipe  # noqa: E402
from tfkge.recipes.cache import RunFolder  # noqa: E402
from tfkge.recipes.cost import estimated_seconds  # noqa: E402
from tfkge.settings import STRATEGIES  # noqa: E402

cli.silence_tensorflow()

FLAGS = flags.FLAGS
flags.DEFINE_string("cache", str(ROOT / ".cache/runs"), "Where runs and checkpoints are kept.")
flags.DEFINE_string("results", str(ROOT / "results"), "Where CSVs and records are written.")
flags.DEFINE_enum("strategy", "auto", STRATEGIES, "How to use several devices.")
flags.DEFINE_string("trial_data", None, "A trial: this DATA in place of a table's data sets.")
flags.DEFINE_integer("trial_epochs", None, "A trial: this many epochs for every run.")

Record = dict[str, Any]


def run(main: Callable[[], None]) -> None:
    """A script's entry point."""

    def guarded(arguments: list[str]) -> None:
        try:
            if arguments[1:]:
                raise InputError(f"Unexpected arguments: {arguments[1:]}")
            if is_chief(FLAGS):
                main()
                return
            with tempfile.TemporaryDirectory() as FLAGS.cache:
                FLAGS.results = FLAGS.cache
                main()
        except (InputError, ConnectionError) as error:
            sys.exit(str(error))
        except KeyboardInterrupt:
            sys.exit("Run the same command again to continue.")

    app.run(guarded)


def results_folder() -> Path:
    """A trial has a folder of its own, so it never overwrites real results."""
    is_trial = FLAGS.trial_data or FLAGS.trial_epochs
    folder = Path(FLAGS.results, "trials" if is_trial else "")
    (folder / "runs").mkdir(parents=True, exist_ok=True)
    return folder


def write_csv(name: str, rows: Sequence[dict[str, Any]]) -> None:
    path = results_folder() / f"{name}.csv"
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def adjusted(recipe: Recipe, seed: int) -> Recipe:
    """Applies a seed and a trial's epochs. Seeds share their teachers, but not their starts."""
    return recipe.replace(
        seed=seed,
        epochs=FLAGS.trial_epochs or recipe.epochs,
        teachers=tuple(adjusted(teacher, teacher.seed) for teacher in recipe.teachers),
        start=recipe.start and adjusted(recipe.start, seed),
    )


def train(recipe: Recipe, graph: KnowledgeGraph) -> "recipes.Run":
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
    def published(self) -> Path:
        return results_folder() / "runs" / f"{self.run_id}.json"

    @property
    def prerequisites(self) -> list["Job"]:
        return [Job(recipe, self.graph) for recipe in self.recipe.prerequisites]

    def untrained(self) -> Iterator["Job"]:
        """What must be trained for this job, in order."""
        if not self.folder.is_finished:
            for job in self.prerequisites:
                yield from job.untrained()
            yield self

    def train(self) -> "recipes.Run":
        options = {"cache": FLAGS.cache, "strategy": FLAGS.strategy, "progress": True}
        return recipes.train(self.recipe, self.graph, **options)

    def publish(self, trained: "recipes.Run | None" = None) -> Record:
        """Tests a finished run, once, and publishes its record and its prerequisites'."""
        for job in self.prerequisites:
            if job.folder.is_finished:
                job.publish()
        record = trained.record if trained else self.folder.read_record()
        if "test" not in record:
            model = trained.model if trained else tfkge.load_model(self.folder.model)
            measure = tfkge.evaluation.measure
            record["test"] = {p: measure(model, self.graph, "test", p) for p in PROTOCOLS}
            if self.folder.is_finished:
                write_json(self.folder.record, record)
        write_json(self.published, record)
        return record


class Queue:
    """Trains jobs and their prerequisites one at a time, saying how long the rest should take."""

    def __init__(self, jobs: Sequence[Job], from_records: bool) -> None:
        self._recorded = {job.run_id for job in jobs if from_records and job.published.exists()}
        self._left = {
            step.run_id: estimated_seconds(step.recipe, step.graph)
            for job in jobs
            if job.run_id not in self._recorded
            for step in job.untrained()
        }
        self._spent = self._expected = 60.0  # The estimate's weight against the first runs' times.

    def record(self, job: Job) -> Record:
        if job.run_id in self._recorded:
            return json.loads(job.published.read_text(encoding="utf-8"))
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
