"""Times every command and its Python twin, from start to end. Writes results/commands.csv."""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

from absl import app, flags

import graphs
from measuring import RESULTS, Row, replace_rows, timed_python

OLD_SHARE = 0.95
SCORED_ROWS = 10_000


class Twins(NamedTuple):
    """Arguments of `tfkge`, and a program that does the same. They share a folder of files."""

    arguments: str
    program: str


_START = """
import tfkge
from tfkge import recipes
load, open_model = tfkge.datasets.load, tfkge.load_model
def finish(run, graph):
    run.model.save("python.keras")
    tfkge.evaluation.evaluate(run.model, graph).baselines
def train(make, teachers=(), **changes):
    graph = load("old.tsv")
    finish(recipes.train(make(graph, **changes), graph, teachers=teachers), graph)
def update(path):
    recipe, graph, start = recipes.plan_update(open_model(path), load("all.tsv"))
    finish(recipes.train(recipe, graph, start=start), graph)
"""
_QUERY = "--head={0} --relation={1}"
_MODELS = ("scorer", "reasoner", "student")
COMMANDS = {
    "inspect": Twins("inspect old.tsv", "load('old.tsv').warnings()"),
    "train": Twins("train old.tsv --output=scorer.keras", "train(recipes.default_recipe)"),
    "reason": Twins("reason old.tsv --output=reasoner.keras", "train(recipes.default_reasoning)"),
    "distill, given the reasoner": Twins(
        "distill old.tsv --teachers=reasoner.keras --output=student.keras",
        "train(recipes.default_tutoring, [open_model('reasoner.keras')], num_teachers=1)",
    ),
    **{
        f"update a {x}": Twins(f"update {x}.keras all.tsv", f"update('{x}.keras')") for x in _MODELS
    },
    "tune, 2 trials": Twins(
        "tune old.tsv --trials=2",
        "g = load('old.tsv'); tuning = tfkge.tuning\n"
        "tuning.search(tuning.RecipeHyperModel(recipes.default_recipe(g), g), trials=2)",
    ),
    **{
        f"predict, by a {x}": Twins(
            f"predict {x}.keras {_QUERY}",
            f"tfkge.prediction.predict(open_model('{x}.keras'), [('{{0}}', '{{1}}', None)])",
        )
        for x in _MODELS[:2]
    },
    "explain": Twins(
        f"explain reasoner.keras {_QUERY} --tail={{2}}",
        "tfkge.prediction.explain(open_model('reasoner.keras'), '{0}', '{1}', '{2}')",
    ),
    "score": Twins(
        "score scorer.keras rows.tsv",
        "tfkge.prediction.score(open_model('scorer.keras'), 'rows.tsv')",
    ),
    "neighbours": Twins(
        "neighbours scorer.keras {0}", "open_model('scorer.keras').neighbours('{0}')"
    ),
    "embedding": Twins(
        "embedding scorer.keras {0}", "open_model('scorer.keras').embeddings(['{0}'])"
    ),
    "evaluate": Twins(
        "evaluate scorer.keras old.tsv",
        "tfkge.evaluation.evaluate(open_model('scorer.keras'), load('old.tsv')).baselines",
    ),
    "calibrate": Twins(
        "calibrate scorer.keras old.tsv",
        "m = open_model('scorer.keras'); tfkge.evaluation.calibrate(m, load('old.tsv'))\n"
        "m.save('python.keras')",
    ),
    **{
        f"discover, by a {x}": Twins(
            f"discover {x}.keras", f"tfkge.discovery.discover(open_model('{x}.keras'))"
        )
        for x in _MODELS[:2]
    },
    "audit": Twins(
        "audit old.tsv", "tfkge.auditing.duplicates(g := load('old.tsv')); tfkge.auditing.audit(g)"
    ),
    "report": Twins(
        "report scorer.keras old.tsv",
        "tfkge.reporting.write_report(open_model('scorer.keras'), load('old.tsv'), 'python.html')",
    ),
    "export": Twins(
        "export scorer.keras --format=litert",
        "tfkge.exporting.export_litert(open_model('scorer.keras'), 'python.tflite')",
    ),
}

FLAGS = flags.FLAGS
flags.DEFINE_enum("graph", "power_law", list(graphs.GENERATORS), "The kind of generated graph.")
flags.DEFINE_list("entities", "500,20000", "The sizes of the graphs.")
flags.DEFINE_list("commands", None, "Only these, such as train,predict. They may need a model.")
flags.DEFINE_string("output", str(RESULTS / "commands.csv"), "The CSV.")


def write_files(folder: Path, entities: int) -> list[str]:
    """Returns a fact that old.tsv lacks, of labels that it has."""
    graphs.write(FLAGS.graph, entities, folder / "all.tsv")
    lines = (folder / "all.tsv").read_text(encoding="utf-8").splitlines()
    count = round(OLD_SHARE * len(lines))
    for name, rows in (("old.tsv", lines[:count]), ("rows.tsv", lines[:SCORED_ROWS])):
        (folder / name).write_text("\n".join(rows), encoding="utf-8")
    labels = set("\t".join(lines[:count]).split())
    return next(x for x in map(str.split, lines[count:]) if labels.issuperset(x))


def main(_: list[str]) -> None:
    for entities in map(int, FLAGS.entities):
        with tempfile.TemporaryDirectory() as folder:
            fact = write_files(Path(folder), entities)
            for command, twins in COMMANDS.items():
                arguments, program = (text.format(*fact) for text in twins)
                if FLAGS.commands and arguments.split()[0] not in FLAGS.commands:
                    continue
                words = ["-m", "tfkge", *arguments.split(), "--json"]
                by_command, printed = timed_python(*words, folder=folder)
                in_python = timed_python("-c", _START + program, folder=folder)[0]
                row: Row = {"entities": entities, "command": command, **by_command}
                row |= {f"python_{key}": value for key, value in in_python.items()}
                row["mrr"] = json.loads(printed)["mrr"] if '"mrr"' in printed else None
                replace_rows(Path(FLAGS.output), [row], "entities", "command")


if __name__ == "__main__":
    app.run(main)
