"""Roughly how long a recipe takes."""

from tfkge.datasets import KnowledgeGraph
from tfkge.recipes.recipe import Recipe

# Seconds on two cores, at 32 dimensions.
_COMPILING = 12
_PER_EXAMPLE = 2e-6
_PER_SHARED_PAIR = 8e-9
_PER_LISTED_PAIR = 1e-7
_PER_MINED_PAIR = 3e-9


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
            per_example += share * graph.num_entities * _PER_MINED_PAIR
    return _COMPILING + recipe.epochs * 2 * len(graph.train) * per_example * (0.5 + recipe.dim / 64)
