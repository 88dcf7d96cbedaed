"""The model that reads the graph: it explains its answers, and answers about new entities."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import keras
import numpy as np

from tfkge._support.errors import InputError, require
from tfkge._support.serialization import register
from tfkge.datasets import Facts, KnowledgeGraph, Vocabulary
from tfkge.datasets.triples import is_among
from tfkge.layers import Scorer
from tfkge.models.predictor import WordedReason
from tfkge.models.stored import StoredPredictor
from tfkge.ranking import ScorerRanker
from tfkge.reasoning import NOBODY
from tfkge.reasoning.embeddings import Embeddings
from tfkge.reasoning.evidence import Evidence, Plan
from tfkge.reasoning.explaining import reasons_for
from tfkge.reasoning.ranker import ReasoningRanker
from tfkge.reasoning.reranker import Reranker

if TYPE_CHECKING:
    from tfkge.ranking.calibration import Calibration

_LOG = logging.getLogger("tfkge")


@dataclasses.dataclass(frozen=True)
class Teacher:
    """A scorer that serves as evidence.

    Args:
        entities: The label of each of its entities; None for one that it has learned nothing about.
    """

    scorer: Scorer
    entities: Sequence[str | None]

    @classmethod
    def of(cls, scorer: Scorer, graph: KnowledgeGraph) -> Self:
        """A scorer that has learned the graph's training triples."""
        pairs = zip(graph.vocabulary.entities, graph.seen, strict=True)
        return cls(scorer, [label if is_seen else None for label, is_seen in pairs])

    def embeddings(self, vocabulary: Vocabulary) -> Embeddings:
        rows = {label: row for row, label in enumerate(self.entities)}
        found = np.array([rows.get(label, NOBODY) for label in vocabulary.entities])
        return Embeddings(ScorerRanker(self.scorer), found)


@register
class Reasoner(StoredPredictor):
    """Ranks each query's likely answers by the evidence that the graph has for them.

    `tfkge.recipes.default_reasoning` makes one. The facts in train are its evidence. `use_facts`
    gives it others, which may have new entities, and needs no training.

    Args:
        plan: The evidence that `reranker` reads.
        teacher: Optional: embeddings, for the entities that have them.
        num_trained: How many facts the graph had that it was trained on.
    """

    reads_facts = gives_reasons = True

    def __init__(
        self,
        reranker: Reranker,
        vocabulary: Vocabulary,
        plan: Plan,
        teacher: Teacher | None = None,
        num_trained: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        sizes = (len(vocabulary.relations), plan.num_columns)
        own = (reranker.num_relations, reranker.num_columns)
        require(own == sizes, "reranker", f"for relations and columns of {sizes}", own)
        self.reranker = reranker
        # Keras saves the weights of a layer that is an attribute, and does not look into `Teacher`.
        self.teacher_scorer = teacher.scorer if teacher else None
        for layer in filter(None, (reranker, self.teacher_scorer)):
            if not layer.built:
                layer.build(None)
        self.vocabulary, self.plan, self.teacher = vocabulary, plan, teacher
        self.num_trained = num_trained
        self.set_learned_facts(Facts.of())
        self.built = True

    def new_ranker(self) -> ReasoningRanker:
        if not len(self.trained_on):
            raise InputError(
                "A reasoner answers from the graph's facts. Put its .facts.parquet file beside it, "
                "or pass --facts."
            )
        embeddings = self.teacher.embeddings(self.vocabulary) if self.teacher else None
        evidence = Evidence(self.graph().train_index, self.plan, embeddings)
        return ReasoningRanker(self.reranker, evidence)

    def use_facts(self, graph: KnowledgeGraph) -> None:
        """Answers from all of a graph's triples from now on. Its entities may be new.

        They replace its own facts. If they repeat none of those, but are about some of the same
        entities, they are additions.
        """
        if len(self.trained_on):
            self.calibrated()  # Its own held-out facts are about to go.
        vocabulary, facts = self._as_evidence(graph)
        if len(facts) > len(graph.facts):
            _LOG.warning(f"The facts of {graph.name} are taken as additions to the model's own.")
        self._read(vocabulary, facts if facts.train_hash() == self.train_hash else facts.unsplit())
        self._measured = self._measured if self.knows_what_it_learned() else None

    def reading(self, graph: KnowledgeGraph) -> Self:
        vocabulary, facts = self._as_evidence(graph)
        if vocabulary == self.vocabulary and facts.train_hash() == self.graph().facts.train_hash():
            return self
        twin = type(self)(self.reranker, self.vocabulary, self.plan, self.teacher)
        twin.loops, twin.train_hash = self.loops, self.train_hash
        twin._read(vocabulary, facts)
        return twin

    def of_graph(self, graph: KnowledgeGraph) -> Self:
        """An equal model whose own graph is this one, of the same relations. It shares weights."""
        parts = (self.reranker, graph.vocabulary, self.plan, self.teacher, self.num_trained)
        twin = type(self)(*parts, name=self.name)
        twin.set_learned_facts(graph.facts)
        return twin

    def explain(
        self,
        head: str,
        relation: str,
        tail: str,
        k: int = 3,
        names: Mapping[str, str] | None = None,
    ) -> list[WordedReason]:
        require(k > 0, "k", "positive", k)
        vocabulary, ranker = self.vocabulary, self.ranker()
        assert isinstance(ranker, ReasoningRanker)

        def name(entity: int) -> str:
            return (names or {}).get(vocabulary.entities[entity], vocabulary.entities[entity])

        triple = vocabulary.ids([(head, relation, tail)])
        return [
            WordedReason(
                reason.worded(name, vocabulary.relations.__getitem__),
                vocabulary.labels(np.array(reason.facts)),
                evidence,
                effect,
            )
            for reason, evidence, effect in reasons_for(ranker, triple, k)
        ]

    def embeddings(self, entities: Iterable[str] | None = None) -> np.ndarray:
        """A row for each entity, from the embeddings that are part of its evidence."""
        if not self.teacher:
            raise InputError(
                "This reasoner has no embeddings. `tfkge reason --embeddings` trains one that has."
            )
        rows = {label: row for row, label in enumerate(self.teacher.entities)}
        table = np.pad(self.teacher.scorer.entity.numpy(), [(0, 1), (0, 0)])
        labels = self.vocabulary.entities if entities is None else entities
        return table[[rows.get(label, -1) for label in labels]]

    def _as_evidence(self, graph: KnowledgeGraph) -> tuple[Vocabulary, Facts]:
        """The labels and the facts from which to answer. Entities that stay keep their ids."""
        own, theirs = self.vocabulary, graph.vocabulary
        is_related = any(label in own.entity_ids for label in theirs.entities)
        entities = own.extended(theirs).entities if is_related else theirs.entities
        vocabulary = Vocabulary(entities, own.relations).described_by(own, theirs)
        facts = graph.facts_in(vocabulary)
        if not len(facts):
            raise InputError(
                f"{graph.name} has none of the model's relations. `tfkge reason` learns new ones."
            )
        if left_out := len(graph.facts) - len(facts):
            example = min(set(theirs.relations) - set(own.relations))
            _LOG.warning(
                f"{left_out:,} facts of {graph.name} are left out: the model lacks relations such "
                f"as {example!r}. `tfkge update` learns them."
            )
        if is_related and not is_among(facts.triples, self.graph().facts.triples).any():
            facts = Facts.joined([self.graph().facts, facts]).sorted()
        return vocabulary, facts

    def _read(self, vocabulary: Vocabulary, facts: Facts) -> None:
        before = (self.vocabulary, self.train_hash)
        self.vocabulary = vocabulary
        self._set_facts(facts)
        if self.calibration and before != (vocabulary, facts.train_hash()):
            self.calibration = _moved(self.calibration, self.graph())
        self._derived.has_tried_calibrating = bool(self.calibration)

    def model_config(self) -> dict[str, Any]:
        teacher, entities = self.teacher, self.vocabulary.entities
        config = {
            "reranker": keras.saving.serialize_keras_object(self.reranker),
            "evidence": list(self.plan.features),
            "evidence_options": self.plan.options(),
            "num_trained": self.num_trained,
            "teacher": teacher and keras.saving.serialize_keras_object(teacher.scorer),
        }
        if teacher:  # Labels are written once: -1 stands for the entity of the same id.
            rows = enumerate(teacher.entities)
            config["teacher_entities"] = [-1 if (x,) == entities[i : i + 1] else x for i, x in rows]
        return config

    @classmethod
    def from_model_config(cls, config: dict[str, Any], vocabulary: Vocabulary) -> Self:
        restored, teacher = keras.saving.deserialize_keras_object, None
        if config["teacher"]:
            rows = enumerate(config["teacher_entities"])
            labels = [vocabulary.entities[i] if x == -1 else x for i, x in rows]
            teacher = Teacher(restored(config["teacher"]), labels)
        plan = Plan.of(config["evidence"], config["evidence_options"])
        parts = (restored(config["reranker"]), vocabulary, plan, teacher, config["num_trained"])
        return cls(*parts, name=config["name"])


def _moved(calibration: Calibration, graph: KnowledgeGraph) -> Calibration:
    from tfkge.ranking.calibrating import for_other_facts  # SciPy's optimisers are slow to import.

    return for_other_facts(calibration, graph)
