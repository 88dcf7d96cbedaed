"""Runs a table's rows, and writes its CSV and the records of its runs."""

import csv
import dataclasses
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
from absl import app, flags

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))  # Records name this checkout's commit, so its code must be what runs.

from tfkge import InputError, cli, datasets, recipes  # noqa: E402
from tfkge.datasets.graph import PROTOCOLS  # noqa: E402
from tfkge.files import replacing, write_json  # noqa: E402
from tfkge.recipes import Recipe  # noqa: E402
from tfkge.recipes.cache import RunFolder  # noqa: E402
from tfkge.recipes.cost import estimated_seconds  # noqa: E402
from tfkge.settings import STRATEGIES  # noqa: E402

METRICS = ("mrr", "hits_at_1", "hits_at_10")
CELL_KEY = ("dataset", "method", "source", "dim", "protocol", "metric")
COLUMNS = (*CELL_KEY, "measured", "published", "seeds", "seconds", "run", "note")

FLAGS = flags.FLAGS
flags.DEFINE_list("datasets", None, "Only these data sets.")
flags.DEFINE_list("rows", None, "Only these methods, such as RotH,MulDE-RotH.")
flags.DEFINE_bool("from_records", False, "Take finished cells from the committed records.")
flags.DEFINE_string("cache", str(ROOT / ".cache/runs"), "Where runs and checkpoints are kept.")
flags.DEFINE_string("results", str(ROOT / "results"), "Where CSVs and records are written.")
flags.DEFINE_enum("strategy", "auto", STRATEGIES, "How to use several devices.")
flags.DEFINE_string("trial_data", None, "A trial: this DATA in place of every data set.")
flags.DEFINE_integer("trial_epochs", None, "A trial: this many epochs for every run.")

Record = dict[str, Any]
Cell = dict[str, str]


@dataclasses.dataclass(frozen=True)
class Row:
    """A method on a data set. `published` is in the order of `METRICS`, as `source` printed it."""

    dataset: str
    method: str
    recipe: Recipe
    source: str = ""
    published: Sequence[float | None] = (None, None, None)
    protocol: str = "full"
    seeds: int = 1
    note: str = ""


@dataclasses.dataclass(frozen=True)
class Job:
    recipe: Recipe
    graph: datasets.KnowledgeGraph

    @property
    def run_id(self) -> str:
        return self.recipe.run_id(self.graph)

    def with_prerequisites(self) -> Iterator["Job"]:
        for recipe in self.recipe.prerequisites:
            yield from Job(recipe, self.graph).with_prerequisites()
        yield self


def run(main: Callable[[], None]) -> None:
    """A script's entry point."""

    def guarded(arguments: list[str]) -> None:
        cli.silence_tensorflow()
        try:
            if arguments[1:]:
                raise InputError(f"Unexpected arguments: {arguments[1:]}")
            main()
        except InputError as error:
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


def reproduce(name: str, rows: Sequence[Row]) -> None:
    """Runs the rows that the flags choose, updates `<name>.csv` after each, and prints the table."""
    chosen = [
        row
        for row in _chosen(rows, "datasets", "dataset")
        if row in _chosen(rows, "rows", "method")
    ]
    graphs = {data: datasets.load(FLAGS.trial_data or data) for data in {r.dataset for r in chosen}}
    jobs = [
        [Job(_adjusted(r.recipe, s), graphs[r.dataset]) for s in range(r.seeds)] for r in chosen
    ]
    queue = _Queue([job for seeds in jobs for job in seeds])
    cells = []
    for row, seeds in zip(chosen, jobs, strict=True):
        finished = _cells(row, [queue.record(job) for job in seeds])
        _update_csv(results_folder() / f"{name}.csv", rows, finished)
        cells += finished
    _print_table(cells)


def _chosen(rows: Sequence[Row], flag: str, field: str) -> list[Row]:
    names = list(dict.fromkeys(getattr(row, field) for row in rows))
    wanted = {name.lower() for name in FLAGS[flag].value or names}
    if unknown := wanted - {name.lower() for name in names}:
        raise InputError(f"--{flag}: there is no {min(unknown)!r}. Choose from {', '.join(names)}.")
    return [row for row in rows if getattr(row, field).lower() in wanted]


def _adjusted(recipe: Recipe, seed: int) -> Recipe:
    """Seeds share their teachers, and not the runs that they start from."""
    return recipe.replace(
        seed=seed,
        epochs=FLAGS.trial_epochs or recipe.epochs,
        teachers=tuple(_adjusted(teacher, teacher.seed) for teacher in recipe.teachers),
        start=recipe.start and _adjusted(recipe.start, seed),
    )


class _Queue:
    """Trains jobs and their prerequisites one at a time, saying how long the rest should take."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._left = {
            step.run_id: estimated_seconds(step.recipe, step.graph)
            for job in jobs
            if not self._committed(job)
            for step in self._untrained(job)
        }
        self._spent = self._expected = 60.0  # The estimate's weight against the first runs' times.

    def record(self, job: Job) -> Record:
        if self._committed(job):
            return json.loads(self._path(job).read_text(encoding="utf-8"))
        for step in self._untrained(job):
            minutes = sum(self._left.values()) * self._spent / self._expected / 60
            print(
                f"{step.run_id}: {len(self._left)} runs, about {minutes:.0f} min left",
                file=sys.stderr,
            )
            started = time.perf_counter()
            self._train(step)
            self._spent += time.perf_counter() - started
            self._expected += self._left.pop(step.run_id, 0)
        for step in job.with_prerequisites():
            if step is job or RunFolder(Path(FLAGS.cache), step.run_id).is_finished:
                record = self._tested(step)
                write_json(self._path(step), record)
        return record

    def _untrained(self, job: Job) -> list[Job]:
        if RunFolder(Path(FLAGS.cache), job.run_id).is_finished:
            return []
        needed = (self._untrained(Job(recipe, job.graph)) for recipe in job.recipe.prerequisites)
        return [*(step for steps in needed for step in steps), job]

    def _train(self, job: Job) -> "recipes.Run":
        options = {"cache": FLAGS.cache, "strategy": FLAGS.strategy, "progress": True}
        return recipes.train(job.recipe, job.graph, **options)

    def _tested(self, job: Job) -> Record:
        folder = RunFolder(Path(FLAGS.cache), job.run_id)
        record = folder.read_record()
        if "test" not in record:
            from tfkge.evaluation import measure

            model = self._train(job).model
            record["test"] = {p: measure(model, job.graph, "test", p) for p in PROTOCOLS}
            write_json(folder.record, record)
        return record

    def _committed(self, job: Job) -> bool:
        return FLAGS.from_records and self._path(job).exists()

    def _path(self, job: Job) -> Path:
        return results_folder() / "runs" / f"{job.run_id}.json"


def _blank_cells(row: Row) -> list[Cell]:
    return [
        dict.fromkeys(COLUMNS, "")
        | {
            "dataset": row.dataset,
            "method": row.method,
            "source": row.source,
            "dim": str(row.recipe.dim),
            "protocol": row.protocol,
            "metric": metric,
            "published": "" if published is None else f"{published:.3f}",
            "note": "not run",
        }
        for metric, published in zip(METRICS, row.published, strict=True)
    ]


def _cells(row: Row, records: Sequence[Record]) -> list[Cell]:
    cells = _blank_cells(row)
    for cell in cells:
        values = [record["test"][row.protocol][cell["metric"]] for record in records]
        notes = [
            f"trial on {records[0]['data']['name']}" if FLAGS.trial_data else "",
            f"trial of {FLAGS.trial_epochs} epochs" if FLAGS.trial_epochs else "",
            f"seeds from {min(values):.4f} to {max(values):.4f}" if len(values) > 1 else "",
            row.note,
        ]
        cell.update(
            measured=f"{statistics.mean(values):.4f}",
            seeds=str(len(records)),
            seconds=f"{statistics.mean(record['seconds'] for record in records):.0f}",
            run=" ".join(record["run"] for record in records),
            note="; ".join(filter(None, notes)),
        )
    return cells


def _update_csv(path: Path, rows: Sequence[Row], finished: Sequence[Cell]) -> None:
    """Replaces the finished cells, and keeps the others as they were."""

    def key(cell: Cell) -> tuple[str, ...]:
        return tuple(cell[column] for column in CELL_KEY)

    with filelock.FileLock(Path(FLAGS.cache, "tables.lock")):
        earlier = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        known = {key(cell): cell for cell in (*csv.DictReader(earlier), *finished)}
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
            writer.writeheader()
            writer.writerows(known.get(key(c), c) for row in rows for c in _blank_cells(row))


def _print_table(cells: Sequence[Cell]) -> None:
    print(
        f"\n{'measured (published)':44}" + "".join(f"{metric:16}" for metric in METRICS) + "source"
    )
    for start in range(0, len(cells), len(METRICS)):
        row = cells[start : start + len(METRICS)]
        figures = "".join(f"{c['measured']} ({c['published'] or '-'})".ljust(16) for c in row)
        print(
            "{dataset:11}{method:18}{dim:>4}-d  {protocol:7}".format(**row[0])
            + figures
            + row[0]["source"]
        )
