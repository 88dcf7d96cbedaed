"""Makes the scorer that a method trains: anew, from another's weights, or for a grown graph."""

from types import ModuleType
from typing import Any

import keras
import numpy as np

from tfkge import layers, losses
from tfkge._support.errors import InputError
from tfkge._support.serialization import constructor_config
from tfkge.datasets import KnowledgeGraph
from tfkge.datasets.triples import Ids, is_among, with_reciprocals
from tfkge.layers import Scorer
from tfkge.methods.recipe import Recipe
from tfkge.models import LinkPredictor
from tfkge.training import ScorerTrainer


def new_student(recipe: Recipe, graph: KnowledgeGraph) -> LinkPredictor:
    keras.utils.set_random_seed(recipe.seed)
    sizes = (graph.num_entities, graph.num_relations, recipe.dim)
    scorer = _construct(layers, recipe.scorer, *sizes, **recipe.scorer_options)
    return LinkPredictor.of_graph(scorer, graph)


def new_loss(recipe: Recipe) -> losses.RankingLoss:
    return _construct(losses, recipe.loss, **recipe.loss_options)


def options_of(scorer: Scorer) -> dict[str, Any]:
    return constructor_config(scorer, Scorer)


def start_from(
    model: ScorerTrainer, start: LinkPredictor, recipe: Recipe, graph: KnowledgeGraph
) -> None:
    """Copies the weights. At a `settled_rate`, a row moves by how many of its facts are new."""
    scorer, least = model.scorer, recipe.settled_rate
    scorer.set_weights(start.scorer.get_weights())
    if least is None:
        return
    rates = {
        key: np.clip(recipe.effort_per_new_share * x, least, 1, dtype="f")
        for key, x in new_shares(start, graph).items()
    }
    model.optimizer.row_rates = tuple(
        rates[scorer.rows_are(weight)].reshape(-1, *[1] * (weight.ndim - 1))
        for weight in model.trainable_weights
    )


def new_shares(start: LinkPredictor, graph: KnowledgeGraph) -> dict[str | None, np.ndarray]:
    """The share of the facts that `start` has not learned, by what a weight's `rows_are`."""
    is_new = ~is_among(graph.train, start.trained_on)

    def new_share(ids: np.ndarray, count: int) -> np.ndarray:
        new, every = (np.bincount(x.ravel(), minlength=count) for x in (ids[is_new], ids))
        return new / np.maximum(every, 1)

    return {
        "entities": new_share(graph.train[:, ::2], graph.num_entities),
        "relations": np.tile(new_share(graph.train[:, 1], graph.num_relations), 2),
        None: is_new.mean(keepdims=True),
    }


def grown(model: LinkPredictor, graph: KnowledgeGraph, seed: int) -> LinkPredictor:
    """A copy that has the graph's further labels too."""
    keras.utils.set_random_seed(seed)
    return LinkPredictor(_grown_scorer(model.scorer, graph), graph.vocabulary, model.trained_on)


def _construct(module: ModuleType, name: str, *args: Any, **options: Any) -> Any:
    cls = keras.saving.get_registered_object(name) if ">" in name else getattr(module, name, None)
    if cls is None:
        raise InputError(
            f"{name!r} is neither in {module.__name__} nor registered with Keras. "
            "Import the module that has it first, or pass --import."
        )
    try:
        return cls(*args, **options)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: {error}") from error


def _grown_scorer(old: Scorer, graph: KnowledgeGraph) -> Scorer:
    """Has `old`'s weights in the rows of its labels."""
    sizes = {"num_entities": graph.num_entities, "num_relations": graph.num_relations}
    new = type(old).from_config(old.get_config() | sizes)
    new.build(None)
    forward = np.arange(old.num_relations)
    relation_rows = np.concatenate([forward, forward + new.num_relations])
    for weight, learned in zip(new.weights, old.get_weights(), strict=True):
        values = weight.numpy()
        if new.rows_are(weight) == "relations":
            values[relation_rows] = learned
        elif new.rows_are(weight) == "entities":
            values = np.concatenate([learned, _like_their_peers(learned, graph)])
        elif values.shape == learned.shape:
            values = learned
        else:
            raise InputError(f"Cannot tell which labels the rows of {weight.path} belong to.")
        weight.assign(values)
    return new


def _like_their_peers(learned: np.ndarray, graph: KnowledgeGraph) -> np.ndarray:
    """For each new entity, the mean row of the old ones that give the same kinds of answer."""
    examples = with_reciprocals(graph.train, graph.num_relations)
    is_old = examples[:, 2] < len(learned)
    old, new = examples[is_old], examples[~is_old]
    by_relation = _means(old[:, 1], learned[old[:, 2]], 2 * graph.num_relations)
    return _means(
        new[:, 2] - len(learned), by_relation[new[:, 1]], graph.num_entities - len(learned)
    )


def _means(groups: Ids, rows: np.ndarray, count: int) -> np.ndarray:
    totals = np.zeros((count, *rows.shape[1:]), np.float32)
    np.add.at(totals, groups, rows)
    return (totals.T / np.maximum(np.bincount(groups, minlength=count), 1)).T
