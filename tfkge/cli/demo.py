"""`tfkge demo`."""

from typing import TYPE_CHECKING

from absl import flags

import tfkge
from tfkge import datasets, recipes
from tfkge.cli.command import Command, Flags, given, log, strategy_flag

if TYPE_CHECKING:
    from tfkge.models import Predictor

_JUNIOR_DIM = 8
_QUERIES = 3


def _demo_flags(values: Flags) -> None:
    flags.DEFINE_integer("people", 1000, "The size of the family graph.", flag_values=values)
    flags.DEFINE_integer("epochs", None, "Epochs for each model.", flag_values=values)


def _demo(values: Flags) -> None:
    graph, changes = datasets.family(values.people), given(values, ["epochs"])
    log(graph)
    options = {"strategy": values.strategy, "progress": True, "refit": False}
    recipe = recipes.default_reasoning(graph, **changes)
    reasoner = recipes.train(recipe, graph, **options).model
    print("\nThe reasoner's best new answers (* is a true fact that it has not seen):")
    _show_answers(reasoner, graph)

    small = {"scorer": "AffE", "dim": _JUNIOR_DIM, **changes}
    alone = recipes.default_recipe(graph, **small)
    taught = recipes.default_tutoring(graph, num_teachers=1, **small)
    models = {
        "the reasoner": reasoner,
        f"{_JUNIOR_DIM}-d AffE, without teachers": recipes.train(alone, graph, **options).model,
        f"{_JUNIOR_DIM}-d AffE, taught by it": recipes.train(
            taught, graph, teachers=[reasoner], **options
        ).model,
    }
    print(f"\n{'On the test triples':33} MRR  Hits@1  Hits@10")
    for name, model in models.items():
        result = tfkge.evaluation.measure(model, graph)
        print("  {:29} {mrr:.3f} {hits_at_1:7.3f} {hits_at_10:8.3f}".format(name, **result))


def _show_answers(reasoner: Predictor, graph: datasets.KnowledgeGraph) -> None:
    """It leaves out only the training facts, so that a held-out one can be its answer."""
    entities, relations = graph.vocabulary.entities, graph.vocabulary.relations
    for head, relation, _ in graph.test[:: -(-len(graph.test) // _QUERIES), :, None]:
        tail = reasoner.ranker().top_k(head, relation, 1, graph.train_index.answers).entities[0]
        triple = (entities[head[0]], relations[relation[0]], entities[tail[0]])
        mark = "*" * bool(graph.index.contains(head, relation, tail)[0])
        print(f"\n  {triple[0]} {triple[1]} whom?  {triple[2]}{mark}")
        for reason in reasoner.explain(*triple, k=2):
            print(f"    because {reason.text}")


DEMO = Command(
    "demo",
    "Runs the whole pipeline on a generated family graph, offline.",
    _demo,
    [_demo_flags, strategy_flag],
    has_json=False,
)
