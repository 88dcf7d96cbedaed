"""Roughly how much time and memory a recipe takes."""

from collections.abc import Sequence

from tfkge.datasets import KnowledgeGraph
from tfkge.datasets.links import held_back_count
from tfkge.datasets.triples import distinct_queries
from tfkge.recipes.recipe import Recipe

# Seconds on two cores, at 32 dimensions.
_COMPILING = 12
_PER_EXAMPLE = 2e-6
_PER_SHARED_PAIR = 8e-9
_PER_LISTED_PAIR = 6e-8
_PER_MINED_PAIR = 3e-9

_RUNTIME_BYTES = 1.3e9
_BYTES_PER_TRIPLE = 130
_BYTES_PER_LABEL = 200
_BYTES_PER_PAIR = 40
_BYTES_PER_ANSWER, _BYTES_PER_EXERCISE_ANSWER = 24, 400
# The weights, their moments, the best epoch's, a checkpoint's, and the finished model's.
_COPIES = 5


def estimated_seconds(recipe: Recipe, graph: KnowledgeGraph) -> float:
    """Training time, without the recipe's prerequisites."""
    negatives = recipe.negatives
    count = graph.num_entities if negatives.count == "all" else negatives.count
    per_example = _PER_EXAMPLE + count * (
        _PER_SHARED_PAIR if negatives.shared else _PER_LISTED_PAIR
    )
    if distillation := recipe.distillation:
        per_example += distillation.top_k * _PER_LISTED_PAIR
        if not distillation.random_candidates:
            # About half of the examples repeat another's query, and are not mined again.
            share = 0.5 / distillation.refresh_every if distillation.refresh_every else 1
            pool = distillation.pool_size(graph.num_entities)
            per_example += (pool or share * graph.num_entities) * _PER_MINED_PAIR
    examples, preparing = 2 * len(graph.train), float(_COMPILING)
    if tutoring := recipe.tutoring:
        per_example += tutoring.top_k * _PER_LISTED_PAIR
        preparing += _COMPILING + examples * graph.num_entities * _PER_MINED_PAIR
    return preparing + recipe.epochs * examples * per_example * (0.5 + recipe.dim / 64)


def estimated_bytes(recipe: Recipe, graph: KnowledgeGraph, given_dims: Sequence[int] = ()) -> float:
    """The peak of the recipe and its prerequisites. `given_dims` are those of trained teachers."""
    entities, negatives = graph.num_entities, recipe.negatives
    data = _BYTES_PER_TRIPLE * len(graph.train) + _BYTES_PER_LABEL * entities
    width = recipe.dim * (2 if recipe.scorer == "ConE" else 1)
    core = width**2 * recipe.scorer_options.get("relation_dim", width) * (recipe.scorer == "TuckER")
    maps = 3 + recipe.scorer_options.get("block", 0)
    weights = 4 * ((entities + 2 * maps * graph.num_relations) * (width + 2) + core)
    count = entities if negatives.count == "all" else negatives.count
    teacher_dims = [*given_dims, *(teacher.dim for teacher in recipe.teachers)]
    taught = 2 * 4 * entities * sum(teacher_dims)
    if settings := recipe.distillation:
        count += min(settings.top_k, entities)
        queries = distinct_queries(graph.train)
        taught += settings.kept_bytes(entities, queries, len(teacher_dims))
    if tutoring := recipe.tutoring:
        listed = min(tutoring.top_k, entities)
        count += listed
        exercises = 2 * held_back_count(graph) * _BYTES_PER_EXERCISE_ANSWER
        taught += listed * (exercises + 2 * distinct_queries(graph.train) * _BYTES_PER_ANSWER)
    step = min(recipe.batch_size, 2 * len(graph.train)) * count * _BYTES_PER_PAIR
    own = _RUNTIME_BYTES + data + _COPIES * weights + taught + step
    return max([own, *(estimated_bytes(other, graph) for other in recipe.prerequisites)])
