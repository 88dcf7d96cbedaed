"""The default recipe of each built-in method."""

from typing import Any

from tfkge.datasets import KnowledgeGraph
from tfkge.methods import Distillation, Plain, Reasoning, Recipe, Tutoring
from tfkge.methods.spaces import with_values


def default_recipe(
    graph: KnowledgeGraph, scorer: str | type = "RotH", dim: int = 32, **changes: Any
) -> Recipe:
    """The recipe of `tfkge train`.

    Args:
        scorer: A name in `tfkge.layers`, or a class of your own.
        **changes: Replace fields of the `Recipe`, but add to its `scorer_options`.
    """
    return Plain.default_recipe(graph, scorer=scorer, dim=dim, **changes)


def default_reasoning(graph: KnowledgeGraph, **changes: Any) -> Recipe:
    """The recipe of `tfkge reason`.

    Args:
        **changes: Replace fields of the `Recipe`, or settings of `Reasoning`. `scorer` and `dim`
            are those of the embeddings.
    """
    settings = {name: changes.pop(name) for name in changes.keys() & Reasoning.field_names()}
    return with_values(Reasoning.default_recipe(graph, **changes), settings)


def default_tutoring(
    graph: KnowledgeGraph, scorer: str | type = "AffE", dim: int = 32, **changes: Any
) -> Recipe:
    """The recipe of `tfkge distill`.

    Args:
        **changes: As for `default_recipe`. Of them, only `epochs` and `seed` reach the teacher.
    """
    return Tutoring.default_recipe(graph, scorer=scorer, dim=dim, **changes)


def default_distillation(
    graph: KnowledgeGraph,
    scorer: str | type = "RotH",
    dim: int = 32,
    num_teachers: int | None = None,
    **changes: Any,
) -> Recipe:
    """MulDE's recipe: the Junior trains alone, and then with its teachers.

    Args:
        num_teachers: How many trained teachers `train` will be given. By default it trains its own.
        **changes: As for `default_recipe`. Of them, only `epochs` and `seed` reach the teachers.
    """
    changes |= {"scorer": scorer, "dim": dim, "num_teachers": num_teachers}
    return Distillation.default_recipe(graph, **changes)
