"""What the commands share: parsing, the flags for reading data, and printing."""

import argparse
import dataclasses
import importlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

import tfkge
from tfkge import datasets
from tfkge._support.errors import InputError
from tfkge._support.settings import STRATEGIES
from tfkge.cli.startup import import_keras
from tfkge.datasets.loading import Source, read_types
from tfkge.datasets.reading.layout import Layout
from tfkge.datasets.vocabulary import Labels

if TYPE_CHECKING:
    from tfkge.models.stored import StoredPredictor

type Flags = flags.FlagValues
_MOST_LISTED = 20


@dataclasses.dataclass(frozen=True)
class Command:
    """`usage` is the name and the positional arguments; `run` gets the flags and then those."""

    usage: str
    summary: str
    run: Callable[..., None]
    flag_groups: Sequence[Callable[[Flags], None]] = ()
    has_json: bool = True

    @property
    def name(self) -> str:
        return self.usage.split()[0]

    def execute(self, arguments: list[str]) -> None:
        values = flags.FlagValues()
        _import_modules(arguments)
        meaning = "Modules or .py files to import first, with scorers or methods of your own."
        flags.DEFINE_list("import", None, meaning, values)
        if self.has_json:
            flags.DEFINE_bool("json", False, "Print the result as JSON.", flag_values=values)
        for define in self.flag_groups:
            define(values)
        if {"-h", "--help"} & set(arguments):
            print(f"tfkge {self.usage}\n{self.summary}\n")
            for flag in (values[name] for name in values):
                default = "" if flag.default is None else f" (default: {flag.default})"
                print(flags.text_wrap(f"--{flag.name}: {flag.help}{default}", 100, "      ", "  "))
            return
        positional = values(["tfkge", *arguments])[1:]
        if len(positional) != len(self.usage.split()) - 1:
            raise InputError(f"Usage: tfkge {self.usage} [flags]. Received: {positional}")
        self.run(values, *positional)


def layout_flags(values: Flags) -> None:
    row_layout_flags(values)
    flags.DEFINE_string("truth_column", None, "A column where 0 or -1 marks a false row.", values)
    _types_flag(values)
    flags.DEFINE_string("weight_column", None, "A column of weights or confidences.", values)
    flags.DEFINE_string("time_column", None, "A column of times, by which to split.", values)


def _types_flag(values: Flags) -> None:
    if "types" not in values:  # It belongs both to a graph and to a model's facts.
        flags.DEFINE_string("types", None, "A table of entities' labels, types and names.", values)


def row_layout_flags(values: Flags) -> None:
    """For a file of which every row gets a result."""
    flags.DEFINE_list(
        "columns", None, "The head, relation and tail columns, by name or from 1.", values
    )
    flags.DEFINE_string("delimiter", None, 'One character, "tab" or "space".', values)
    flags.DEFINE_bool("header", None, "The first row names the columns (or --noheader).", values)
    flags.DEFINE_string("encoding", None, "The text's encoding, if it is not UTF-8.", values)
    flags.DEFINE_string("sheet", None, "The workbook's sheet that has the table.", values)
    meaning = "Heads and tails are numbered separately: user 1 is not item 1 (or --nobipartite)."
    flags.DEFINE_bool("bipartite", None, meaning, values)


def strategy_flag(values: Flags) -> None:
    flags.DEFINE_enum("strategy", "auto", STRATEGIES, "How to use several devices.", values)


def given(values: Flags, names: Iterable[str]) -> dict[str, Any]:
    """The flags among `names` that have a value."""
    return {n: values[n].value for n in names if n in values and values[n].value is not None}


def given_fields(values: Flags, settings: type) -> dict[str, Any]:
    return given(values, (field.name for field in dataclasses.fields(settings)))


def is_chief(values: Flags) -> bool:
    """Joins the other workers, if there are any. It must come before other uses of TensorFlow."""
    if values.strategy != "multi_worker" and "TF_CONFIG" not in os.environ:
        return True
    from tfkge import distribution

    return distribution.is_chief(distribution.strategy(values.strategy))


def load_graph(
    values: Flags, data: str, on_note: Callable[[str], object] | None = None
) -> datasets.KnowledgeGraph:
    if "strategy" in values:
        is_chief(values)  # Preparing a benchmark uses TensorFlow.
    return datasets.load(
        data, on_note=on_note or log, **given(values, ["types"]), **given_fields(values, Layout)
    )


def load_rows(values: Flags, source: Source) -> list[Labels]:
    layout = given_fields(values, Layout)
    for name in ("truth_column", "weight_column", "time_column"):  # They are the graph's.
        layout.pop(name, None)
    return datasets.read_rows(source, on_note=log, **layout)


def facts_flag(values: Flags) -> None:
    meaning = "DATA whose triples are the known facts; by default the model's .facts.parquet file."
    flags.DEFINE_string("facts", None, meaning, values)
    _types_flag(values)


def load_model(values: Flags, path: str) -> StoredPredictor:
    """Loads TensorFlow too, so call it once the other arguments are known to be sound."""
    facts = load_graph(values, values.facts) if values.facts else None
    import_keras()
    model = tfkge.load_model(path, facts)
    if values.types and not values.facts:
        model.use_types(
            read_types(values.types, model.vocabulary, **given(values, ["encoding"]), on_note=log)
        )
    return model


def _import_modules(arguments: Sequence[str]) -> None:
    """Before the flags are defined, since a method of the user's brings its own."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--import", dest="names", nargs="?", default="")
    for name in filter(None, (parser.parse_known_args(arguments)[0].names or "").split(",")):
        folder, module = (
            (Path(name).parent, Path(name).stem) if name.endswith(".py") else ("", name)
        )
        sys.path.insert(0, str(Path(folder).expanduser().absolute()))
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise InputError(f"Cannot import {name}: {error}.") from error


def log(message: object) -> None:
    print(message, file=sys.stderr)


def report(values: Flags, result: dict[str, Any]) -> None:
    if values.json:
        print(json.dumps(result))
        return
    for key, value in result.items():
        if isinstance(value, dict):
            value = ", ".join(f"{name.replace('_', ' ')} {x:.4f}" for name, x in value.items())
        if isinstance(value, list):
            more = len(value) - _MOST_LISTED
            value = (
                ", ".join([*value[:_MOST_LISTED], *[f"and {more:,} more"] * (more > 0)]) or "none"
            )
        print(f"{key:14} {round(value, 4) if isinstance(value, float) else value}")
