"""`tfkge predict`, `score`, `neighbours` and `embedding`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

import tfkge
from tfkge._support.errors import InputError, require
from tfkge._support.tables import Row
from tfkge.cli.command import (
    Command,
    Flags,
    facts_flag,
    given,
    load_model,
    load_rows,
    log,
    row_layout_flags,
)
from tfkge.cli.outputs import show_table, table_flags, table_output
from tfkge.datasets import Names, Vocabulary
from tfkge.datasets.vocabulary import ROLES

_ANSWER_COLUMNS = ("entity", "name", "score", "probability", "reasons")
_FEW_ANSWERS, _FEW_PAIRS = 500, 5_000_000


def names_flag(values: Flags) -> None:
    flags.DEFINE_string("names", None, "A file of labels and readable names.", values)


def read_names(values: Flags, vocabulary: Vocabulary) -> Names | None:
    encoding = given(values, ["encoding"]).get("encoding", "utf-8")
    if values.names:
        return Names.read(values.names, vocabulary, encoding, log)
    return Names.of(vocabulary)


def _top_flag(values: Flags) -> None:
    flags.DEFINE_integer("top", 10, "How many entities.", lower_bound=1, flag_values=values)


def _base_rate_flag(values: Flags) -> None:
    meaning = "The share of these triples that is true, if you know it. Probabilities follow it."
    flags.DEFINE_float("base_rate", None, meaning, flag_values=values)


def _query_flags(values: Flags) -> None:
    flags.DEFINE_string("head", None, "Predict this entity's tails.", values)
    flags.DEFINE_string("relation", None, "The query's relation.", values)
    flags.DEFINE_string("tail", None, "Predict this entity's heads.", values)
    flags.DEFINE_string("queries", None, "A file of triples with one end empty or ?.", values)
    flags.DEFINE_bool("include_known", False, "Keep the answers that are known facts.", values)
    flags.DEFINE_bool("explain", False, "Give a reasoner's reasons for each answer.", values)
    flags.DEFINE_list("candidates", None, "Choose among these entities.", values)
    flags.DEFINE_string("candidates_file", None, "Or among these, one on each line.", values)


def _predict(values: Flags, model_path: str) -> None:
    output, asked = table_output(values), given(values, [*ROLES, "queries"])
    if set(asked) == {"head", "tail"}:
        return _predict_relations(values, model_path, output)
    if set(asked) not in ({"queries"}, {"head", "relation"}, {"relation", "tail"}):
        raise InputError(
            "Give --relation and either --head or --tail; --head and --tail; or --queries."
        )
    queries = load_rows(values, values.queries or [[asked.get(role) for role in ROLES]])
    choices = {"k": values.top, "include_known": values.include_known, "explain": values.explain}
    rows = _table(values, model_path, "predict", queries, candidates=_candidates(values), **choices)
    if values.queries:
        _show(values, rows, output)
    elif not rows[0]["problem"]:
        answers = [{key: row.get(key) for key in _ANSWER_COLUMNS} for row in rows]
        show_table(values, answers, output)
    elif rows[0]["problem"] == tfkge.prediction.ALL_KNOWN:
        log(rows[0]["problem"])
        show_table(values, [], output)
    else:
        raise InputError(rows[0]["problem"])


def _predict_relations(values: Flags, model_path: str, output: Path | None) -> None:
    if values.candidates or values.candidates_file or values.explain:
        raise InputError("--candidates and --explain are for a query with a --relation.")
    choices = {"tail": values.tail, "k": values.top, "include_known": values.include_known}
    rows = _table(values, model_path, "predict_relations", values.head, **choices)
    show_table(values, rows, output)


def _candidates(values: Flags) -> list[str] | None:
    if not values.candidates_file:
        return values.candidates
    from tfkge.datasets.reading.formats import read_columns

    path = Path(values.candidates_file).expanduser()
    return [
        *(values.candidates or ()),
        *read_columns(path, ["label"], values.encoding or "utf-8")[0],
    ]


def _score(values: Flags, model_path: str, file: str) -> None:
    output = table_output(values)
    triples = load_rows(values, file)
    _show(values, _table(values, model_path, "score", triples), output)


def _table(values: Flags, model_path: str, work: str, rows: Any, **options: Any) -> list[Row]:
    """The result of `tfkge.prediction`'s function of that name. Says what probabilities assume."""
    share = values.base_rate
    require(share is None or 0 < share < 1, "--base_rate", "between 0 and 1", share)
    model = _for_queries(values, model_path, 1 if isinstance(rows, str) else len(rows))
    options |= {"names": read_names(values, model.vocabulary), "base_rate": values.base_rate}
    table = getattr(tfkge.prediction, work)(model, rows, **options)
    if any(row["score"] is not None for row in table):
        absent = tfkge.models.predictor.NO_PROBABILITIES
        log(model.calibration.assumption(values.base_rate) if model.calibration else absent)
    return table


def _for_queries(values: Flags, model_path: str, count: int) -> tfkge.models.Predictor:
    """A few queries are answered sooner than TensorFlow is imported."""
    from tfkge.models.recorded import open_recorded

    answers = count * given(values, ["top"]).get("top", 1)
    is_plain = not given(values, ["facts", "types"])
    model = open_recorded(model_path) if is_plain and answers <= _FEW_ANSWERS else None
    if model and count * len(model.vocabulary.entities) <= _FEW_PAIRS:
        return model
    return load_model(values, model_path)


def _show(values: Flags, rows: Sequence[Row], output: Path | None) -> None:
    problems = [row["problem"] for row in rows if row["problem"]]
    if len(problems) == len(rows) and set(problems) != {tfkge.prediction.ALL_KNOWN}:
        raise InputError(f"No row can be answered. The first: {problems[0]}")
    if problems:
        log(f"{len(problems):,} rows have a problem in place of a result. The first: {problems[0]}")
    show_table(values, rows, output)


def _with_embeddings(model_path: str) -> tfkge.models.Predictor:
    from tfkge.models.recorded import open_recorded

    model = open_recorded(model_path) or tfkge.load_model(model_path)
    if model.reads_facts:
        raise InputError(f"{model_path} is no scorer. `tfkge distill` makes one, with embeddings.")
    return model


def _neighbours(values: Flags, model_path: str, entity: str) -> None:
    model = _with_embeddings(model_path)
    names = read_names(values, model.vocabulary)
    found = model.neighbours(names.label(entity) if names else entity, values.top)
    rows = [
        {"entity": x, "name": names[x] if names else None, "score": score} for x, score in found
    ]
    show_table(values, rows)


def _embedding(values: Flags, model_path: str, entity: str) -> None:
    model = _with_embeddings(model_path)
    names = read_names(values, model.vocabulary)
    numbers = model.embeddings([names.label(entity) if names else entity])[0].tolist()
    print(json.dumps(numbers) if values.json else "\t".join(f"{x:.9g}" for x in numbers))


_TABLE_FLAGS = [names_flag, facts_flag, _base_rate_flag, table_flags, row_layout_flags]
PREDICT = Command(
    "predict MODEL",
    "The best tails, heads or relations for a query, or a file of them.",
    _predict,
    [_query_flags, _top_flag, *_TABLE_FLAGS],
)
SCORE = Command("score MODEL FILE", "A score and a probability for each row.", _score, _TABLE_FLAGS)
NEIGHBOURS = Command(
    "neighbours MODEL ENTITY", "The entities most like one.", _neighbours, [_top_flag, names_flag]
)
EMBEDDING = Command("embedding MODEL ENTITY", "An entity's vector.", _embedding, [names_flag])
