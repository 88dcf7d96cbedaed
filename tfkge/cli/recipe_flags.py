"""From flags to a recipe. The methods declare their own flags, and say which requests they suit."""

import dataclasses
import functools
import typing
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from absl import flags

from tfkge._support.errors import InputError
from tfkge._support.scorer_defaults import SCORERS, scorer_name
from tfkge.cli.command import Flags, given, load_graph
from tfkge.datasets import KnowledgeGraph, resplit
from tfkge.methods import METHODS, Method, Recipe
from tfkge.methods.spaces import with_values

if TYPE_CHECKING:
    from tfkge.models import Predictor

RECIPE_FLAGS = (
    "scorer",
    "dim",
    "epochs",
    "learning_rate",
    "batch_size",
    "patience",
    "seed",
    "relations",
)
_HIERARCHY_FLAGS = ("parent_is_head", "parent_is_tail")
_DEFINE = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
}


def schedule_flags(values: Flags) -> None:
    for name, meaning in {
        "epochs": "The most epochs to train. The default suits the data.",
        "batch_size": "Examples in a step.",
        "patience": "Validations without a gain before the rate falls and training ends.",
        "seed": "Fixes the result. Default: 0.",
    }.items():
        flags.DEFINE_integer(name, None, meaning, flag_values=values)
    flags.DEFINE_float("learning_rate", None, "The peak rate.", flag_values=values)
    meaning = "Aim at these relations: hold out enough of them, and choose and measure by them."
    flags.DEFINE_list("relations", None, meaning, values)


def aimed_graph(values: Flags, data: str) -> KnowledgeGraph:
    """The graph, with enough held out of the relations that training is to aim at."""
    graph, path = load_graph(values, data), given(values, ["recipe"]).get("recipe")
    if path and given(values, ["method"]):
        raise InputError("--method cannot be combined with --recipe.")
    relations = values.relations or (path and Recipe.load(path).relations)
    return resplit(graph, relations) if relations else graph


def model_flags(values: Flags) -> None:
    flags.DEFINE_string("recipe", None, "A recipe from `tfkge tune`; flags override it.", values)
    scorers = f"One of {', '.join(SCORERS)}, or your own. Default: RotH, or AffE for tutoring."
    flags.DEFINE_string("scorer", None, scorers, values)
    flags.DEFINE_integer("dim", None, "The size of an embedding. Default: 32.", flag_values=values)
    for name in _HIERARCHY_FLAGS:
        flags.DEFINE_list(name, None, "ConE's hierarchical relations; by default inferred.", values)


def methods_of(*commands: str) -> list[type[Method]]:
    return [method for c in commands for method in METHODS.values() if method.command == c]


def method_flags(*commands: str) -> Callable[[Flags], None]:
    """Defines the flags of these commands' methods."""
    return functools.partial(_define_method_flags, commands)


def _define_method_flags(commands: Sequence[str], values: Flags) -> None:
    methods = methods_of(*commands)
    if len(methods) > 1:
        meaning = "How to train. By default, the first that suits the data and the other flags."
        flags.DEFINE_enum("method", None, [method.name for method in methods], meaning, values)
    if any(method.takes_teachers for method in methods):
        meaning = "Teachers' .keras files; by default they are trained."
        flags.DEFINE_list("teachers", None, meaning, values)
    for name, field in _flag_fields(methods).items():
        kind: Any = (typing.get_args(field.type) or [field.type])[0]
        owners = ", ".join(method.name for method in methods if name in method.field_names())
        _DEFINE[kind](name, None, f"{field.metadata['help']} For {owners}.", flag_values=values)


def _flag_fields(methods: Sequence[type[Method]]) -> dict[str, dataclasses.Field[Any]]:
    fields = (field for method in methods for field in dataclasses.fields(method))
    return {field.name: field for field in fields if "help" in field.metadata}


def recipe_from(
    values: Flags,
    graph: KnowledgeGraph,
    methods: Sequence[type[Method]],
    teachers: Sequence[Predictor] = (),
) -> Recipe:
    """The recipe of one of `methods`, or the stored one. If that is plain, they start from it."""
    settings = given(values, _flag_fields(list(METHODS.values())))
    named = given(values, ["method"]).get("method")
    changes = _changes(values, graph) | ({"num_teachers": len(teachers)} if teachers else {})
    if values.recipe:
        stored = _stored_recipe(values, bool(teachers))
        if stored.method.takes_teachers or not all(method.takes_teachers for method in methods):
            return with_values(stored.replace(teachers=()) if teachers else stored, settings)
        changes["start"] = stored

    def takes_the_flags(method: type[Method]) -> bool:
        space = given(values, ["space"]).get("space", method.spaces[0])
        has_all = settings.keys() <= method.field_names() and space in method.spaces
        return has_all and (method.takes_teachers or not teachers)

    able = [METHODS[named]] if named else list(filter(takes_the_flags, methods)) or methods
    method = next((m for m in able if not m.objection(graph, changes, teachers)), able[0])
    return with_values(method.default_recipe(graph, **changes), settings)


def _stored_recipe(values: Flags, has_teachers: bool) -> Recipe:
    recipe = Recipe.load(values.recipe)
    if scorer_name(values.scorer or recipe.scorer) != recipe.scorer:
        raise InputError(f"{values.recipe} is a recipe for {recipe.scorer}, not {values.scorer}.")
    if hierarchy := given(values, _HIERARCHY_FLAGS):
        raise InputError(f"--{min(hierarchy)} cannot be combined with --recipe.")
    if recipe.method.takes_teachers and not recipe.teachers and not has_teachers:
        raise InputError(f"{values.recipe} has no teachers. Pass --teachers to `tfkge distill`.")
    return with_values(recipe, given(values, RECIPE_FLAGS))


def _changes(values: Flags, graph: KnowledgeGraph) -> dict[str, Any]:
    hierarchy = {
        name: [graph.vocabulary.relation_id(label) for label in labels]
        for name, labels in given(values, _HIERARCHY_FLAGS).items()
    }
    if hierarchy and not values.recipe and scorer_name(values.scorer or "RotH") != "ConE":
        raise InputError(f"--{min(hierarchy)} is for --scorer=ConE.")
    return given(values, RECIPE_FLAGS) | ({"scorer_options": hierarchy} if hierarchy else {})
