"""Recipes that suit a graph's size and density."""

from typing import Any

import numpy as np

from tfkge import defaults
from tfkge.datasets import KnowledgeGraph
from tfkge.recipes.recipe import Recipe
from tfkge.settings import Distillation

_VALIDATIONS = 8


def default_recipe(
    graph: KnowledgeGraph, scorer: str = "RotH", dim: int = 32, **changes: Any
) -> Recipe:
    """The recipe of `tfkge train`. `changes` replace its fields."""
    scorer = defaults.scorer_name(scorer)
    training = defaults.SCORERS.get(scorer, defaults.Training())
    examples = 2 * len(graph.train)
    epochs = changes.pop(
        "epochs", int(np.clip(round(training.steps * training.batch_size / examples), 10, 100))
    )
    loss_options = dict(training.loss_options)
    if training.loss == "Sigmoid":
        loss_options["negative_weight"] = float(
            round(np.clip(2.5 * examples / graph.num_entities, 10, 100))
        )
    return Recipe(
        scorer=scorer,
        dim=dim,
        epochs=epochs,
        learning_rate=training.learning_rate,
        batch_size=training.batch_size,
        loss=training.loss,
        loss_options=loss_options,
        negatives=training.negatives,
        validate_every=max(1, -(-epochs // _VALIDATIONS)),
        patience=4,
    ).replace(**changes)


def default_distillation(
    graph: KnowledgeGraph, scorer: str = "RotH", dim: int = 32, **changes: Any
) -> Recipe:
    junior = default_recipe(graph, scorer, dim, **changes)
    teachers = tuple(
        default_recipe(graph, name, 64, seed=junior.seed)
        for name in ("TransH", "DistH", "RefH", "RotH")
    )
    return junior.replace(distillation=Distillation(), teachers=teachers)
