"""A scorer with its labels: the model that is trained, saved and asked."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np

from tfkge._support.errors import InputError, require
from tfkge._support.serialization import register
from tfkge.datasets import Facts, KnowledgeGraph, Vocabulary
from tfkge.datasets.triples import NO_TRIPLES, Ids
from tfkge.layers import Scorer
from tfkge.layers.speede import ParallelogramScorer
from tfkge.models.recorded import RECORDING_FILE
from tfkge.models.stored import StoredPredictor
from tfkge.ranking import ScorerRanker
from tfkge.ranking.recorded import recording_of
from tfkge.training import ScorerTrainer


@register
class LinkPredictor(StoredPredictor, ScorerTrainer):
    """Predicts the missing head or tail of a triple.

    Args:
        scorer: A `tfkge.layers.Scorer`.
        vocabulary: The labels of the scorer's ids.
        trained_on, held_out: `[n, 3]` ids of the known triples that the model learns from, and of
            those that it does not. `top_k` leaves both out, and both are saved beside the model.
            The probabilities are fitted to `held_out`.
    """

    def __init__(
        self,
        scorer: Scorer,
        vocabulary: Vocabulary,
        trained_on: Ids = NO_TRIPLES,
        held_out: Ids = NO_TRIPLES,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require(isinstance(scorer, Scorer), "scorer", "a `tfkge.layers.Scorer`", scorer)
        sizes = (scorer.num_entities, scorer.num_relations)
        fits = sizes == (len(vocabulary.entities), len(vocabulary.relations))
        require(fits, "vocabulary", f"of the scorer's sizes, {sizes}", vocabulary)
        if not scorer.built:
            scorer.build(None)
        self.scorer = scorer
        self.vocabulary = vocabulary
        self.set_learned_facts(Facts.of(trained_on, held_out))
        self.built = True

    @classmethod
    def of_graph(cls, scorer: Scorer, graph: KnowledgeGraph) -> Self:
        """A model that learns the graph's training triples, and knows its others."""
        model = cls(scorer, graph.vocabulary, name="link_predictor")
        model.set_learned_facts(graph.facts)
        return model

    def new_ranker(self) -> ScorerRanker:
        return ScorerRanker(self.scorer, self.trained_on)

    def entity_table(self) -> np.ndarray:
        return self.scorer.entity.numpy()

    def is_inside(self, head: str, relation: str, tail: str) -> bool:
        """For SpeedE and its relatives: whether the triple is inside its parallelogram."""
        if not isinstance(self.scorer, ParallelogramScorer):
            raise InputError(f"{type(self.scorer).__name__} has no parallelograms.")
        return bool(self.scorer.is_inside(*self.vocabulary.ids([(head, relation, tail)]).T)[0])

    def prepare_fit(self, examples: Callable[[], Ids]) -> None:
        super().prepare_fit(examples)
        self.forget_measurements()

    def save_assets(self, dir_path: str) -> None:
        super().save_assets(dir_path)
        if recording := recording_of(self.scorer):
            Path(dir_path, RECORDING_FILE).write_text(json.dumps(recording), encoding="utf-8")

    def model_config(self) -> dict[str, Any]:
        return {"scorer": keras.saving.serialize_keras_object(self.scorer)}

    @classmethod
    def from_model_config(cls, config: dict[str, Any], vocabulary: Vocabulary) -> Self:
        scorer = keras.saving.deserialize_keras_object(config["scorer"])
        return cls(scorer, vocabulary, name=config["name"])
