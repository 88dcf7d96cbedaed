"""The recipe for one scorer that suits a graph's size and density."""

import dataclasses
from typing import Any

import numpy as np

from tfkge._support import scorer_defaults
from tfkge.datasets import KnowledgeGraph
from tfkge.datasets.hierarchy import infer_hierarchy
from tfkge.datasets.triples import with_reciprocals
from tfkge.methods.recipe import Recipe

#: Validation triples for a run that has no epoch to choose.
GLANCE = 500
TEACHER_DIM = 64
FEWEST_EPOCHS = 10
_REFERENCE_TRIPLES = 87_000  # WN18RR's, for which `scorer_defaults.SCORERS` gives the epochs.
_MOST_EPOCHS_FACTOR = 1.5
_FEWEST_STEPS = 2000
_VALIDATIONS = 5
_FEWEST_VALIDATION_TRIPLES = 3000
_PAIRS_PER_TRIPLE = 300  # Ranked in a fifth of the time that training takes on a triple.
# If a larger share of uniform negatives are true, filtering them out is worth its time.
_DENSE_SHARE = 0.001
_WIDEST_BLOCK = 32
_TYPED_NEGATIVES = 2


def scorer_recipe(
    graph: KnowledgeGraph, scorer: str | type = "RotH", dim: int = 32, **changes: Any
) -> Recipe:
    """The recipe of `tfkge train`.

    Args:
        scorer: A name in `tfkge.layers`, or a class of your own.
        **changes: Replace fields of the `Recipe`, but add to its `scorer_options`.
    """
    scorer = scorer_defaults.scorer_name(scorer)
    training = scorer_defaults.for_name(scorer)
    if _true_negative_share(graph) > _DENSE_SHARE:
        training = _for_dense_graph(training)
    if not training.negatives.resampled and graph.num_entities <= int(training.negatives.count):
        negatives = dataclasses.replace(training.negatives, count="all")
        training = dataclasses.replace(training, negatives=negatives)
    if graph.vocabulary.types:
        negatives = dataclasses.replace(training.negatives, typed=_TYPED_NEGATIVES)
        training = dataclasses.replace(training, negatives=negatives)
    usual_epochs = max(round(training.epochs * epochs_factor(graph)), FEWEST_EPOCHS)
    epochs = changes.get("epochs", usual_epochs)
    validate_every = max(1, -(-epochs // _VALIDATIONS))
    fitted_options = {"block": _affordable_block(graph, dim)} if scorer == "AffE" else {}
    given_options = changes.pop("scorer_options", {})
    recipe = Recipe(
        scorer=scorer,
        dim=dim,
        epochs=epochs,
        learning_rate=training.learning_rate,
        batch_size=batch_size_for(graph, usual_epochs),
        scorer_options=training.scorer_options | fitted_options | given_options,
        loss=training.loss,
        loss_options=training.loss_options,
        negatives=training.negatives,
        validate_every=validate_every,
        patience=3,
        validation_triples=_validation_sample(graph, validate_every),
    ).replace(**changes)
    return with_cones(recipe, graph)


def epochs_factor(graph: KnowledgeGraph) -> float:
    """A larger graph needs fewer passes."""
    return min(_REFERENCE_TRIPLES / len(graph.train), _MOST_EPOCHS_FACTOR)


def shared_with_teachers(changes: dict[str, Any]) -> dict[str, Any]:
    return {key: changes[key] for key in ("epochs", "seed") if key in changes}


def batch_size_for(graph: KnowledgeGraph, epochs: int) -> int:
    return int(np.clip(2 * len(graph.train) * epochs // _FEWEST_STEPS, 16, 1000))


def _affordable_block(graph: KnowledgeGraph, dim: int) -> int:
    """The widest with which AffE has at most twice RotH's parameters."""
    for_each_relation = graph.num_entities * (dim + 2) // (2 * graph.num_relations) + 5 * dim - 1
    return int(np.clip(for_each_relation // max(dim, 1), 1, _WIDEST_BLOCK))


def _validation_sample(graph: KnowledgeGraph, epochs: int) -> int | None:
    """As many triples as can be ranked in a fifth of the time of `epochs`; None if all can."""
    affordable = _PAIRS_PER_TRIPLE * epochs * len(graph.train) // graph.num_entities
    size = max(affordable, _FEWEST_VALIDATION_TRIPLES)
    return size if size < len(graph.valid) else None


def _true_negative_share(graph: KnowledgeGraph) -> float:
    """The chance that a uniform negative is another training answer of its query."""
    sample = graph.train[:: max(1, len(graph.train) // 10_000)]
    heads, relations, _ = with_reciprocals(sample, graph.num_relations).T
    return float(graph.train_index.spans(heads, relations)[1].mean() - 1) / graph.num_entities


def _for_dense_graph(training: scorer_defaults.Training) -> scorer_defaults.Training:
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
