"""Beyond the papers: what `tfkge reason` trains by default, beside the best published figures."""

import dataclasses
import functools
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil
from absl import flags

import harness
import reasoner_trials as trials
from harness import FLAGS
from jobs import Record, read_record, record_path
from tfkge import InputError, datasets, recipes
from tfkge._support.files import write_json
from tfkge._support.settings import EVIDENCE
from tfkge.datasets import KnowledgeGraph
from tfkge.recipes import Recipe
from tfkge.recipes.cache import RunFolder

TABLES = ("accuracy", "students", "inductive", "mixed", "faithfulness", "ablation")
flags.DEFINE_list("reasoner_tables", ",".join(TABLES), "The reasoner's tables to run.")
flags.DEFINE_list("graphs", None, "The reasoner's rows to run, by data set. Default: all.")
flags.DEFINE_list("models", None, "The reasoner's rows to run, by model. Default: all.")
flags.DEFINE_integer("seeds", 3, "The most seeds of a row of the reasoner's.", lower_bound=0)
flags.DEFINE_string("data", "data", "A folder that holds codex-s/ and inductive/.")

BEST = {
    "wn18rr": (0.579, "KnowFormer"),
    "fb15k-237": (0.430, "KnowFormer"),
    "codex-s": (0.490, "ULTRA, fine-tuned"),
    "umls": (0.971, "ComplEx with relation prediction"),
}
#: KG-ICL, fine-tuned.
INDUCTIVE = {
    "WN18RR_v1": 0.762,
    "WN18RR_v2": 0.721,
    "fb237_v1": 0.531,
    "fb237_v2": 0.568,
    "nell_v1": 0.841,
    "nell_v2": 0.641,
    "ilpc_small": 0.316,
}
ABLATED_ON = ("codex-s", "wn18rr")
#: An ablation learns from fewer queries, and is measured on validation triples.
BRIEF = {"num_queries": 24_000, "validation_triples": 3000, "validate_every": 99}


@dataclasses.dataclass(frozen=True)
class Row:
    """`measure` adds its figures to a run's record, under `key`, once."""

    table: str
    dataset: str
    model: str
    recipe: Callable[..., Recipe]
    key: str = "test"
    measure: Callable[[Any, KnowledgeGraph], Record] = trials.on_test_triples
    prepare: Callable[[KnowledgeGraph], KnowledgeGraph] = lambda graph: graph
    published: tuple[float | None, str] = (None, "")
    seeds: int = 1


def reasoner(**changes: Any) -> Callable[..., Recipe]:
    return functools.partial(recipes.default_reasoning, **changes)


def rows() -> Iterator[Row]:
    for name, best in BEST.items():
        yield Row("accuracy", name, "reasoner", reasoner(), published=best, seeds=3)
    unhidden = reasoner(held_back="any")
    rival = (0.388, "ComplEx with relation prediction")
    yield Row("accuracy", "fb15k-237", "w/o hiding direct links", unhidden, published=rival)
    for name, dim in [*((name, 32) for name in BEST), ("wn18rr", 8)]:
        student = functools.partial(recipes.default_tutoring, dim=dim)
        yield Row("students", name, f"{dim}-d Junior", student, seeds=3 if dim == 32 else 1)
    for name, figure in INDUCTIVE.items():
        measure = functools.partial(_on_new_graph, name)
        published = (figure, "KG-ICL, fine-tuned")
        yield Row("inductive", name, "reasoner", reasoner(), "new", measure, published=published)
    trial = (trials.with_entities_back("fb15k-237", load), trials.without_some_entities)
    yield Row("mixed", "fb15k-237", "5% of entities new", unhidden, "mixed", *trial)
    explained = ("reasons", trials.faithfulness)
    yield from (Row("faithfulness", x, "reasoner", reasoner(), *explained) for x in ABLATED_ON)
    yield Row("faithfulness", "fb15k-237", "w/o hiding direct links", unhidden, *explained)
    for name in ABLATED_ON:
        changes: dict[str, Any] = {"all": {}, "w/o embeddings": {"embeddings": False}}
        changes["w/o messages"] = {"network": {"hops": 0}}
        changes |= {f"w/o {x}": {"evidence": [y for y in EVIDENCE if y != x]} for x in EVIDENCE}
        for model, change in changes.items():
            yield Row("ablation", name, model, reasoner(**BRIEF | change), "best")


@functools.cache
def load(name: str) -> KnowledgeGraph:
    if FLAGS.trial_data or name in datasets.BENCHMARKS:
        return datasets.load(FLAGS.trial_data or name)
    folder = Path(FLAGS.data, name if name in BEST else f"inductive/{name}")
    if not folder.is_dir():
        raise InputError(f"There is no {folder}. Pass --data, or leave {name} out of --graphs.")
    return datasets.load(folder)


def _on_new_graph(name: str, model: Any, graph: KnowledgeGraph) -> Record:
    return trials.on_new_graph(model, load(f"{name}_ind"))


def record_of(row: Row, seed: int) -> Record:
    """From the published records; or else the run is trained, or taken from the cache."""
    graph = row.prepare(load(row.dataset))
    recipe = row.recipe(graph, seed=seed)
    recipe = _with_epochs(recipe, FLAGS.trial_epochs) if FLAGS.trial_epochs else recipe
    run_id = recipe.run_id(graph)
    record = read_record(run_id) if record_path(run_id).exists() else {}
    if row.key in record:
        return record
    from tfkge.recipes.training import Runner

    print(f"{row.table}: {run_id}", file=sys.stderr)
    runner, started = Runner(FLAGS.cache, FLAGS.strategy, progress=True), time.perf_counter()
    was_cached = RunFolder(Path(FLAGS.cache), run_id).is_finished
    run = runner.finish(runner.job(recipe, graph))
    costs = {"whole_seconds": round(time.perf_counter() - started), "gigabytes": _peak_gigabytes()}
    record = ({} if was_cached else costs) | dict(run.record) | record
    if row.key not in record:
        record[row.key] = row.measure(run.model, graph)
    write_json(record_path(run_id), record)
    return record


def _with_epochs(recipe: Recipe, epochs: int) -> Recipe:
    teachers = [_with_epochs(teacher, epochs) for teacher in recipe.teachers]
    return recipe.replace(epochs=epochs, teachers=teachers)


def _peak_gigabytes() -> float:
    """Of the whole process so far."""
    if sys.platform == "win32":
        return round(psutil.Process().memory_info().peak_wset / 1e9, 1)
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9, 1)


def figures(row: Row, record: Record) -> dict[str, float]:
    found = record[row.key]
    if row.key == "best":
        return {"validation mrr": found["val_mrr"]}
    if row.key == "test":
        return {metric: found["full"][metric] for metric in harness.METRIC_NAMES}
    return found


def cells(row: Row, records: list[Record]) -> Iterator[dict[str, str]]:
    blank = {"table": row.table, "dataset": row.dataset, "model": row.model}
    for metric in figures(row, records[0]) if records else ["mrr"]:
        values = [figures(row, record)[metric] for record in records]
        figure, source = row.published if metric == "mrr" else (None, "")
        yield blank | {
            "metric": metric,
            "measured": f"{statistics.mean(values):.4f}" if values else "",
            "published": f"{figure:.3f}" if figure else "",
            "source": source,
            "seeds": str(len(values)),
            "range": f"{min(values):.4f} to {max(values):.4f}" if len(values) > 1 else "",
            "run": " ".join(record["run"] for record in records),
        }


def _is_chosen(row: Row) -> bool:
    wanted = zip((FLAGS.graphs, FLAGS.models), (row.dataset, row.model), strict=True)
    return row.table in FLAGS.reasoner_tables and all(x in (names or [x]) for names, x in wanted)


def main() -> None:
    """Rows that are not chosen stay as they are in reasoner.csv."""
    if unknown := set(FLAGS.reasoner_tables) - set(TABLES):
        raise InputError(f"There is no table {min(unknown)!r}. Choose from {', '.join(TABLES)}.")
    every = list(rows())
    for row in filter(_is_chosen, every):
        records = [record_of(row, seed) for seed in range(min(row.seeds, FLAGS.seeds))]
        kept, table = harness.read_csv("reasoner"), list[dict[str, str]]()
        for other in every:
            name = (other.table, other.dataset, other.model)
            old = [x for x in kept if (x["table"], x["dataset"], x["model"]) == name]
            table += cells(row, records) if other is row else old or cells(other, [])
        harness.write_csv("reasoner", table)
        for cell in cells(row, records):
            beside = f" ({cell['published']}, {cell['source']})" * bool(cell["published"])
            print("{table:13}{dataset:12}{model:25}{metric:28}{measured}".format(**cell) + beside)


if __name__ == "__main__":
    harness.run(main)
