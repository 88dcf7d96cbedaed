"""`tfkge evaluate`."""

from absl import flags

from tfkge.cli.command import Command, Flags, layout_flags, load_graph, log, report
from tfkge.datasets.graph import PROTOCOLS, SPLITS


def protocol_flag(values: Flags) -> None:
    help_text = "`seen` leaves out the entities that are not in train, and their triples."
    flags.DEFINE_enum("protocol", "full", PROTOCOLS, help_text, values)


def _split_flag(values: Flags) -> None:
    flags.DEFINE_enum("split", "test", SPLITS, "The triples to rank.", values)


def _evaluate(values: Flags, model_path: str, data: str) -> None:
    graph = load_graph(values, data)
    from tfkge.evaluation import measure
    from tfkge.models.storage import load_model

    result = measure(load_model(model_path), graph, values.split, values.protocol)
    if result["trained_on"] and values.split != "train":
        log(f"The model was trained on {result['trained_on']:,} of these triples.")
    report(values, result)


EVALUATE = Command(
    "evaluate MODEL DATA",
    "Filtered MRR and Hits@1, 3 and 10.",
    _evaluate,
    [_split_flag, protocol_flag, layout_flags],
)
