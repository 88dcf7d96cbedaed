"""Recipes that suit a graph's size and density."""

import dataclasses
from typing import Any

import numpy as np

from tfkge import defaults
from tfkge.datasets import KnowledgeGraph
from tfkge.datasets.hierarchy import infer_hierarchy
from tfkge.datasets.triples import AnswerIndex, with_reciprocals
from tfkge.recipes.recipe import Recipe
from tfkge.settings import Distillation

TEACHERS = ("TransH", "DistH", "RefH", "RotH")
_TEACHER_DIM = 64
_REFERENCE_TRIPLES = 87_000  # WN18RR's, for which `defaults.SCORERS` gives the epochs.
_FEWEST_EPOCHS = 10
_MOST_EPOCHS_FACTOR = 1.5
_FEWEST_STEPS = 2000
_VALIDATIONS = 5
_FEWEST_VALIDATION_TRIPLES = 3000
_PAIRS_PER_TRIPLE = 300  # Ranked in a fifth of the time that training takes on a triple.
# If a larger share of uniform negatives are true, filtering them out is worth its time.
_DENSE_SHARE = 0.001


def default_recipe(
    graph: KnowledgeGraph, scorer: str = "RotH", dim: int = 32, **changes: Any
) -> Recipe:
    """The recipe of `tfkge train`. `changes` replace its fields, but add to its options."""
    scorer = defaults.scorer_name(scorer)
    training = defaults.SCORERS.get(scorer, defaults.Training())
    if _true_negative_share(graph) > _DENSE_SHARE:
        training = _for_dense_graph(training)
    factor = min(_REFERENCE_TRIPLES / len(graph.train), _MOST_EPOCHS_FACTOR)
    usual_epochs = max(round(training.epochs * factor), _FEWEST_EPOCHS)
    epochs = changes.get("epochs", usual_epochs)
    validate_every = max(1, -(-epochs // _VALIDATIONS))
    given_options = changes.pop("scorer_options", {})
    recipe = Recipe(
        scorer=scorer,
        dim=dim,
        epochs=epochs,
        learning_rate=training.learning_rate,
        batch_size=int(np.clip(2 * len(graph.train) * usual_epochs // _FEWEST_STEPS, 16, 1000)),
        scorer_options=training.scorer_options | given_options,
        loss=training.loss,
        loss_options=training.loss_options,
        negatives=training.negatives,
        validate_every=validate_every,
        patience=3,
        validation_triples=_validation_sample(graph, validate_every),
    ).replace(**changes)
    return with_cones(recipe, graph)


def default_distillation(
    graph: KnowledgeGraph,
    scorer: str = "RotH",
    dim: int = 32,
    num_teachers: int | None = None,
    **changes: Any,
) -> Recipe:
    """The recipe of `tfkge distill`: the Junior trains alone, and then with its teachers.

    Args:
        num_teachers: How many trained teachers `train` will be given. By default it trains its own.
        **changes: As for `default_recipe`. Of them, only `epochs` and `seed` reach the teachers.
    """
    start = default_recipe(graph, scorer, dim, **changes)
    shared = {key: changes[key] for key in ("epochs", "seed") if key in changes}
    return distillation_of(start, graph, num_teachers, **shared)


def distillation_of(
    start: Recipe, graph: KnowledgeGraph, num_teachers: int | None = None, **shared: Any
) -> Recipe:
    """Distils into the result of `start`. `shared` may give every run's `epochs` and `seed`."""
    names = () if num_teachers else TEACHERS
    # Labels are a sum over the teachers. Where queries have few answers, the Senior keeps it sharp.
    sparse = Distillation(100, alpha=0.1, temperature=max(1.0, (num_teachers or len(names)) / 2))
    is_dense = start.negatives.filtered
    settings = Distillation(100, alpha=0.5) if is_dense else sparse
    return start.replace(
        epochs=shared.get("epochs", max(start.epochs // 2, _FEWEST_EPOCHS)),
        learning_rate=(0.4 if is_dense else 0.7) * start.learning_rate,
        validate_every=settings.refresh_every,
        distillation=settings,
        teachers=tuple(default_recipe(graph, name, _TEACHER_DIM, **shared) for name in names),
        start=start,
    )


def _validation_sample(graph: KnowledgeGraph, epochs: int) -> int | None:
    """As many triples as can be ranked in a fifth of the time of `epochs`; None if all can."""
    affordable = _PAIRS_PER_TRIPLE * epochs * len(graph.train) // graph.num_entities
    size = max(affordable, _FEWEST_VALIDATION_TRIPLES)
    return size if size < len(graph.valid) else None


def _true_negative_share(graph: KnowledgeGraph) -> float:
    """The chance that a uniform negative is another training answer of its query."""
    index = AnswerIndex(graph.train, graph.num_entities, graph.num_relations)
    sample = graph.train[:: max(1, len(graph.train) // 10_000)]
    heads, relations, _ = with_reciprocals(sample, graph.num_relations).T
    return float(index.spans(heads, relations)[1].mean() - 1) / graph.num_entities


def _for_dense_graph(training: defaults.Training) -> defaults.Training:
    filtered = dataclasses.replace(training.negatives, filtered=True)
    training = dataclasses.replace(training, negatives=filtered)
    if training.loss != "Sigmoid":
        return training
    options = {"margin": 0.0, "temperature": 1.0}
    return dataclasses.replace(training, loss="SelfAdversarial", loss_options=options)


def with_cones(recipe: Recipe, graph: KnowledgeGraph) -> Recipe:
    """ConE trains with rotations only, and then with cones for the given or inferred hierarchy."""
    if recipe.scorer != "ConE":
        return recipe
    inferred = infer_hierarchy(graph)
    plain = {key: value for key, value in recipe.scorer_options.items() if key not in inferred}
    options = inferred | plain if plain == recipe.scorer_options else recipe.scorer_options
    if not any(options.get(key) for key in inferred):
        return recipe
    return recipe.replace(
        scorer_options=options,
        learning_rate=recipe.learning_rate / 2,
        start=recipe.replace(scorer_options=plain),
    )
