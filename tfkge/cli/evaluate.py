"""`tfkge evaluate` and `calibrate`."""

import sys
from pathlib import Path

from absl import flags

import tfkge
from tfkge._support.errors import InputError
from tfkge._support.tables import TABLE_SUFFIXES, Row, print_table, write_table
from tfkge.cli.command import (
    Command,
    Flags,
    facts_flag,
    layout_flags,
    load_graph,
    load_model,
    load_rows,
    log,
    report,
)
from tfkge.cli.outputs import IMAGE_SUFFIXES, checked, new_names, output_flags, overwrite_flag
from tfkge.datasets.facts import SPLITS
from tfkge.datasets.graph import PROTOCOLS


def protocol_flag(values: Flags) -> None:
    help_text = "`seen` leaves out the entities that are not in train, and their triples."
    flags.DEFINE_enum("protocol", "full", PROTOCOLS, help_text, values)


def beside_baselines(result: tfkge.evaluation.Report) -> Row:
    """The summary with the baselines' MRRs. Says so if the model does not beat one."""
    for verdict in result.baselines.verdicts():
        log(verdict)
    is_best = not result.baselines.unbeaten()
    return result.summary() | {"baselines": result.baselines.mrr(), "beats_baselines": is_best}


def _evaluation_flags(values: Flags) -> None:
    flags.DEFINE_list("relations", None, "Rank only the triples of these relations.", values)
    flags.DEFINE_bool("typed", False, "Rank among the entities of the right type only.", values)
    flags.DEFINE_enum("split", "test", [*SPLITS, "all"], "The triples to rank.", values)
    flags.DEFINE_bool("include_trained", False, "Rank those that it was trained on too.", values)
    flags.DEFINE_list("weights", None, "For MODEL=A.keras,B.keras: each one's weight.", values)
    flags.DEFINE_string(
        "ranks", None, "A .csv, .tsv or .parquet file for each query's rank.", values
    )
    meaning = "A .png, .svg or .pdf file that shows whether the probabilities come true."
    flags.DEFINE_string("plot", None, meaning, values)
    overwrite_flag(values)


def _evaluate(values: Flags, models: str, data: str) -> None:
    ranks_path = checked(values, "ranks", *TABLE_SUFFIXES)
    plot = checked(values, "plot", *IMAGE_SUFFIXES)
    graph, model = load_graph(values, data), _one_model(values, models)
    choices = (values.split, values.protocol, values.include_trained)
    result = tfkge.evaluation.evaluate(
        model, graph, *choices, relations=values.relations, typed=values.typed
    )
    if plot:
        tfkge.plotting.plot_reliability(tfkge.evaluation.reliability(model, graph), plot)
    if ranks_path:
        write_table(result.by_query(), ranks_path)
    if (count := result.counts["trained_on"]) and values.split != "train":
        log(f"The model was trained on {count:,} of the {values.split} triples.")
    if count := result.counts["unknown"]:
        log(f"{count:,} triples have a label that the model lacks, and are left out.")
    baselines = result.baselines
    tables = {
        "by_direction": [
            row | baselines.mrr(side=i) for i, row in enumerate(result.by_direction())
        ],
        "by_relation": [row | baselines.mrr(row["relation"]) for row in result.by_relation()],
    }
    report(values, beside_baselines(result) | (tables if values.json else {}))
    for rows in () if values.json else tables.values():
        print()
        rounded = [
            {k: round(x, 4) if isinstance(x, float) else x for k, x in r.items()} for r in rows
        ]
        print_table(rounded, sys.stdout, delimiter="\t")


def _one_model(values: Flags, models: str) -> tfkge.models.Predictor:
    paths = [models] if Path(models).expanduser().exists() else models.split(",")
    weights = values.weights
    try:
        shares = list(map(float, weights or ()))
    except ValueError as error:
        raise InputError(f"--weights must be numbers. Received: {weights}") from error
    return tfkge.ensemble([load_model(values, path) for path in paths], shares or None)


def _calibration_flags(values: Flags) -> None:
    flags.DEFINE_string("false_triples", None, "A file of triples known to be false.", values)
    output_flags("The .keras file to write; by default a new name.", values)


def _calibrate(values: Flags, model_path: str, data: str) -> None:
    name = f"{Path(model_path).stem}-calibrated"
    output = checked(values, "output", ".keras") or next(new_names(name, ".keras"))
    graph = load_graph(values, data)
    false = values.false_triples and load_rows(values, values.false_triples)
    model = load_model(values, model_path)
    tfkge.evaluation.calibrate(model, graph, false)
    model.save(output)
    report(values, {"output": str(output)})


EVALUATE = Command(
    "evaluate MODEL DATA",
    "Filtered ranking, of one model or of A.keras,B.keras as one.",
    _evaluate,
    [_evaluation_flags, protocol_flag, facts_flag, layout_flags],
)
CALIBRATE = Command(
    "calibrate MODEL DATA",
    "Fits the probabilities anew, to your own false triples.",
    _calibrate,
    [_calibration_flags, facts_flag, layout_flags],
)
