"""A table of a paper: runs its rows, and writes and prints measured beside published."""

import csv
import dataclasses
import statistics
from collections.abc import Sequence
from pathlib import Path

import filelock
from absl import flags

from harness import FLAGS, Job, Queue, Record, adjusted, results_folder, write_csv
from tfkge import InputError, datasets
from tfkge.recipes import Recipe

METRICS = ("mrr", "hits_at_1", "hits_at_10")
CELL_KEY = ("dataset", "method", "source", "dim", "protocol", "metric")
COLUMNS = (*CELL_KEY, "measured", "published", "seeds", "seconds", "run", "note")

flags.DEFINE_list("datasets", None, "Only these data sets.")
flags.DEFINE_list("rows", None, "Only these methods, such as RotH,MulDE-RotH.")
flags.DEFINE_bool("from_records", False, "Take finished cells from the committed records.")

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


def reproduce(name: str, rows: Sequence[Row]) -> None:
    """Runs the rows that the flags choose, updates `<name>.csv` after each, and prints them."""
    chosen = [
        row
        for row in _chosen(rows, "datasets", "dataset")
        if row in _chosen(rows, "rows", "method")
    ]
    graphs = {data: datasets.load(FLAGS.trial_data or data) for data in {r.dataset for r in chosen}}
    jobs = [[Job(adjusted(r.recipe, s), graphs[r.dataset]) for s in range(r.seeds)] for r in chosen]
    queue = Queue([job for seeds in jobs for job in seeds], FLAGS.from_records)
    cells = []
    for row, seeds in zip(chosen, jobs, strict=True):
        finished = _cells(row, [queue.record(job) for job in seeds])
        _update_csv(name, rows, finished)
        cells += finished
    _print_table(cells)


def _chosen(rows: Sequence[Row], flag: str, field: str) -> list[Row]:
    names = list(dict.fromkeys(getattr(row, field) for row in rows))
    wanted = {name.lower() for name in FLAGS[flag].value or names}
    if unknown := wanted - {name.lower() for name in names}:
        raise InputError(f"--{flag}: there is no {min(unknown)!r}. Choose from {', '.join(names)}.")
    return [row for row in rows if getattr(row, field).lower() in wanted]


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


def _update_csv(name: str, rows: Sequence[Row], finished: Sequence[Cell]) -> None:
    """Replaces the finished cells, and keeps the others as they were."""

    def key(cell: Cell) -> tuple[str, ...]:
        return tuple(cell[column] for column in CELL_KEY)

    path = results_folder() / f"{name}.csv"
    with filelock.FileLock(Path(FLAGS.cache, "tables.lock")):
        earlier = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        known = {key(cell): cell for cell in (*csv.DictReader(earlier), *finished)}
        write_csv(name, [known.get(key(cell), cell) for row in rows for cell in _blank_cells(row)])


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
