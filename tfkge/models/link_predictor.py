"""A scorer with its labels: the model that is trained, saved and asked."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np

from tfkge.datasets import Vocabulary
from tfkge.datasets.triples import NO_TRIPLES, Ids
from tfkge.errors import InputError, require
from tfkge.layers import Scorer
from tfkge.layers.speede import ParallelogramScorer
from tfkge.models.answerer import Answerer
from tfkge.models.ranking_model import Batch, RankingModel
from tfkge.serialization import register

#: Raise this, and add a migration, when saved files change their meaning. 2 changed `RowAdam`.
FORMAT_VERSION = 2
_FACTS_FILE = "facts.npz"


class Prediction(NamedTuple):
    entity: str
    score: float


@register
class LinkPredictor(RankingModel):
    """Predicts the missing head or tail of a triple.

    Args:
        scorer: A `tfkge.layers.Scorer`.
        vocabulary: The labels of the scorer's ids.
        trained_on, held_out: `[n, 3]` ids of the known triples that the model learns from, and of
            those that it does not. `top_k` leaves both out, and both are saved with the model.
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
        self.trained_on = trained_on
        self.held_out = held_out
        self.built = True

    def top_k(
        self,
        *,
        head: str | None = None,
        relation: str,
        tail: str | None = None,
        k: int = 10,
        include_known: bool = False,
    ) -> list[Prediction]:
        """The best tails of `(head, relation, ?)` or heads of `(?, relation, tail)`, best first."""
        given = [label for label in (head, tail) if label is not None]
        if len(given) != 1:
            raise InputError("Give either `head` or `tail`.")
        require(k > 0, "k", "positive", k)
        direction = 0 if tail is None else self.scorer.num_relations
        ids = [self.vocabulary.entity_id(given[0]), self.vocabulary.relation_id(relation)]
        query = np.array([ids[0], ids[1] + direction], np.int32)

        best, scores = self._answerer.best(query, k, include_known)
        labels = (self.vocabulary.entities[i] for i in best)
        return list(map(Prediction, labels, scores.tolist()))

    def ranks(self, batch: Batch) -> np.ndarray:
        """The filtered rank of each answer in one of `kg.batches(split, ranking=True)`."""
        return self._answerer.ranks(*(batch[k] for k in ("heads", "relations", "tails", "known")))

    def is_inside(self, head: str, relation: str, tail: str) -> bool:
        """For SpeedE and its relatives: whether the triple is inside its parallelogram."""
        if not isinstance(self.scorer, ParallelogramScorer):
            raise InputError(f"{type(self.scorer).__name__} has no parallelograms.")
        entity, relation_id = self.vocabulary.entity_id, self.vocabulary.relation_id(relation)
        ids = np.array([[entity(head)], [relation_id], [entity(tail)]], np.int32)
        return bool(self.scorer.is_inside(*ids)[0])

    @functools.cached_property
    def _answerer(self) -> Answerer:
        return Answerer(self.scorer, np.concatenate([self.trained_on, self.held_out]))

    def get_config(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "scorer": keras.saving.serialize_keras_object(self.scorer),
            "entities": list(self.vocabulary.entities),
            "relations": list(self.vocabulary.relations),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "LinkPredictor":
        if config["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"The model has format version {config['format_version']}, and this tfkge reads "
                f"up to {FORMAT_VERSION}. Upgrade tfkge."
            )
        scorer = keras.saving.deserialize_keras_object(config["scorer"])
        return cls(scorer, Vocabulary(config["entities"], config["relations"]), name=config["name"])

    def save_assets(self, dir_path: str) -> None:
        # Differences within sorted columns are small, and compress well.
        trained_on, held_out = (
            np.diff(facts, axis=0, prepend=np.int32(0)).T.copy()
            for facts in (self.trained_on, self.held_out)
        )
        np.savez_compressed(Path(dir_path, _FACTS_FILE), trained_on=trained_on, held_out=held_out)

    def load_assets(self, dir_path: str) -> None:
        with np.load(Path(dir_path, _FACTS_FILE)) as archive:
            self.trained_on, self.held_out = (
                archive[name].T.cumsum(axis=0, dtype=np.int32)
                for name in ("trained_on", "held_out")
            )
        self.__dict__.pop("_answerer", None)
