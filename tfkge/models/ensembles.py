"""Several trained models as one."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from tfkge._support.errors import InputError, require
from tfkge._support.serialization import register
from tfkge.datasets import Facts, KnowledgeGraph
from tfkge.datasets.facts import TRAIN
from tfkge.datasets.triples import is_among
from tfkge.layers import Scorer
from tfkge.models.link_predictor import LinkPredictor
from tfkge.models.predictor import LabelledRanker, Predictor
from tfkge.ops.basics import Tensor
from tfkge.ranking import WeightedMean


def ensemble(models: Sequence[Predictor], weights: Sequence[float] | None = None) -> Predictor:
    """A model whose score is the weighted mean of theirs. It predicts and is evaluated as any."""
    require(len(models) > 0, "models", "at least one model", models)
    vocabulary = models[0].vocabulary
    for position, model in enumerate(models, 1):
        if model.vocabulary != vocabulary:
            difference = model.vocabulary.difference(vocabulary)
            raise InputError(f"Models 1 and {position} have different labels: {difference}.")
    shares = _shares(weights, len(models))
    if len(models) == 1:
        return models[0]
    combined = _combined(models, shares)
    twins = [model.measured() for model in models]
    if any(twin is not model for twin, model in zip(twins, models, strict=True)):
        combined.succeed(_combined(twins, shares))
    return combined


def _combined(models: Sequence[Predictor], shares: list[float]) -> Predictor:
    """It has learned what any of them has."""
    facts = Facts.joined([model.graph().facts for model in models]).sorted()
    is_learned = is_among(facts.triples, facts.of_split("train").triples)
    graph = KnowledgeGraph(models[0].vocabulary, facts.moved(is_learned, TRAIN))
    scorers = [model.scorer for model in models if isinstance(model, LinkPredictor)]
    combined = (
        LinkPredictor.of_graph(Ensemble(scorers, shares), graph)
        if len(scorers) == len(models)
        else LabelledRanker(WeightedMean([model.ranker() for model in models], shares), graph)
    )
    combined.loops = np.any([model.loops for model in models], axis=0)
    if not all(model.knows_what_it_learned() for model in models):
        hashes = {model.train_hash for model in models}
        combined.train_hash = hashes.pop() if len(hashes) == 1 else "several"
    return combined


def _shares(weights: Sequence[float] | None, count: int) -> list[float]:
    given = np.ones(count) if weights is None else np.array(weights, float)
    is_sound = len(given) == count and given.min() >= 0 and 0 < given.sum() < np.inf
    require(is_sound, "weights", "one for each model, not negative and not all zero", weights)
    return (given / given.sum()).tolist()


@register
class Ensemble(Scorer):
    """Each of its queries, views and tables is a list, with one of each member's."""

    def __init__(
        self, members: Sequence[Scorer], shares: Sequence[float] | None = None, **kwargs: Any
    ) -> None:
        sizes = (members[0].num_entities, members[0].num_relations)
        super().__init__(*sizes, sum(member.width for member in members), **kwargs)
        self.members = list(members)
        self.shares = _shares(shares, len(members))

    def build(self, input_shape: Any = None) -> None:
        for member in self.members:
            if not member.built:
                member.build(None)

    @property
    def entity(self) -> Tensor:
        raise InputError("An ensemble has no embeddings of its own. Use one of its models.")

    def prepare(self, heads: Tensor, relations: Tensor, training: bool = False) -> Any:
        return [member.prepare(heads, relations) for member in self.members]

    def table(self) -> Any:
        return [member.table() for member in self.members]

    def view(self, ids: Tensor | None, table: Any = None) -> Any:
        tables = table or [None] * len(self.members)
        return [member.view(ids, own) for member, own in zip(self.members, tables, strict=True)]

    def score(self, prepared: Any, tails: Any) -> Tensor:
        parts = zip(self.members, self.shares, prepared, tails, strict=True)
        return sum(share * member.score(query, view) for member, share, query, view in parts)

    def get_config(self) -> dict[str, Any]:
        members = [keras.saving.serialize_keras_object(member) for member in self.members]
        return {"name": self.name, "members": members, "shares": list(self.shares)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Ensemble:
        members = [keras.saving.deserialize_keras_object(member) for member in config["members"]]
        return cls(**config | {"members": members})
