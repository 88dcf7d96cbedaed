"""What every trained model can do: answer by label, with probabilities, from its facts."""

import dataclasses
import hashlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from tfkge._support.errors import InputError, require, require_finite
from tfkge.datasets import Facts, KnowledgeGraph, Names, Vocabulary, facts_file
from tfkge.datasets.triples import Ids
from tfkge.datasets.vocabulary import Labels
from tfkge.ranking import Ranker
from tfkge.ranking.calibration import Calibration
from tfkge.ranking.ranker import Best, highest

#: A relation has loops if at least this share of its heads are their own tail. Fewer are slips.
_LEAST_SHARE_OF_LOOPS = 0.01


class Prediction(NamedTuple):
    entity: str
    score: float


class WordedReason(NamedTuple):
    """Why a triple may hold, and the known facts that this rests on.

    `effect` is what its kind of `evidence` added to the log odds, over a middling candidate's.
    """

    text: str
    facts: list[Labels]
    evidence: str
    effect: float


@dataclasses.dataclass
class _Derived:
    """Made at first use, and dropped when the facts change."""

    graph: KnowledgeGraph
    ranker: Ranker | None = None
    names: Names | None = None
    has_warned: bool = False
    has_tried_calibrating: bool = False


class Predictor:
    """A `Ranker` with labels, facts and probabilities. A subclass implements `new_ranker`.

    Keras saves whatever an attribute or a property of a model holds, so what is not to be saved
    as weights is behind a method.
    """

    #: Whether its scores depend on the facts that it knows.
    reads_facts = False
    gives_reasons = False

    vocabulary: Vocabulary
    #: For each relation, whether an entity may be its own answer.
    loops: np.ndarray
    #: Turns scores into probabilities. If it is None, the first probability fits it.
    calibration: Calibration | None = None
    #: The `Facts.train_hash` of what it learned, by which it knows its own facts again.
    train_hash: str | None = None
    #: The JSON of the recipe that made it, which an update continues.
    recipe_json: str | None = None

    def new_ranker(self) -> Ranker:
        raise NotImplementedError(f"{type(self).__name__} must implement `new_ranker`.")

    def measured(self) -> Self:
        """The model as it was measured, before it learned its held-out facts; or else itself."""
        return self

    def measured_facts(self) -> Facts:
        return self.measured().graph().facts

    def reading(self, graph: KnowledgeGraph) -> Self:
        """The model to evaluate on a graph. One that reads facts takes the graph's train."""
        return self

    def succeed(self, measured: Self) -> None:
        """Declares that it is `measured`, trained further on the facts that were borrowed."""
        self.calibration = measured.calibration
        self.recipe_json = measured.recipe_json

    def weights_hash(self) -> str:
        """Tells it from other teachers, in a run's id."""
        ranker = self.ranker()
        sample = np.random.RandomState(0).randint(2**30, size=(2, 16), dtype=np.int32)
        scores = ranker.scores(sample[0] % ranker.num_entities, sample[1] % ranker.num_relations)
        return hashlib.sha256(np.asarray(scores).tobytes()).hexdigest()

    def ranker(self) -> Ranker:
        self._derived.ranker = self._derived.ranker or self.new_ranker()
        return self._derived.ranker

    def release_ranker(self) -> None:
        """Frees what `ranker` holds, such as a reasoner's evidence, until it is next needed."""
        self._derived.ranker = None

    def graph(self) -> KnowledgeGraph:
        """The facts that it knows. It has learned those in train."""
        return self._derived.graph

    @property
    def trained_on(self) -> Ids:
        return self.graph().train

    @property
    def held_out(self) -> Ids:
        return self.graph().facts.triples[len(self.trained_on) :]

    def set_learned_facts(self, facts: Facts) -> None:
        """Declares the facts that it learns from, in train, and those that are held out."""
        self._set_facts(facts)
        train, relations = self.trained_on, len(self.vocabulary.relations)
        self.train_hash = self.graph().facts.train_hash() if len(train) else None
        is_first = np.diff(train[:, :2], axis=0, prepend=-1).any(axis=1)
        heads, loops = (
            np.bincount(train[rows, 1], minlength=relations)
            for rows in (is_first, train[:, 0] == train[:, 2])
        )
        self.loops = (loops > 0) & (loops >= _LEAST_SHARE_OF_LOOPS * heads)

    def use_facts(self, graph: KnowledgeGraph) -> None:
        """Takes all of a graph's triples as the known facts, in place of its own."""
        facts = graph.facts_in(self.vocabulary)
        if not len(facts):
            raise InputError(f"Every triple of {graph.name} has a label that the model lacks.")
        self.vocabulary = self.vocabulary.described_by(graph.vocabulary)
        self._set_facts(facts if facts.train_hash() == self.train_hash else facts.unsplit())

    def take_own_facts(self, content: facts_file.Content) -> bool:
        """Takes the facts that were saved beside it, unless they are those of another model."""
        facts = content.graph.facts.returned() if content.measured_weights else content.graph.facts
        if are_its_own := self.train_hash in (None, facts.train_hash()):
            self.vocabulary = content.graph.vocabulary
            self._set_facts(facts)
        return are_its_own

    def use_types(self, vocabulary: Vocabulary) -> None:
        """Takes the types and names that a vocabulary has for its entities."""
        self.vocabulary = self.vocabulary.described_by(vocabulary)
        self._set_facts(self.graph().facts)

    def knows_what_it_learned(self) -> bool:
        return self.train_hash in (None, self.graph().facts.train_hash())

    def _set_facts(self, facts: Facts) -> None:
        self._derived = _Derived(KnowledgeGraph(self.vocabulary, facts, name="The model's graph"))

    def top_k(
        self,
        *,
        head: str | None = None,
        relation: str,
        tail: str | None = None,
        k: int = 10,
        include_known: bool = False,
        candidates: Iterable[str] | None = None,
    ) -> list[Prediction]:
        """The best tails of `(head, relation, ?)` or heads of `(?, relation, tail)`, best first.

        The query's own entity is an answer only for a relation whose facts have such loops.

        Args:
            include_known: Keep the answers that are among the model's facts.
            candidates: Choose among these entities only.
        """
        return self.top_k_many([(head, relation, tail)], k, include_known, candidates)[0]

    def top_k_many(
        self,
        queries: Iterable[Sequence[str | None]],
        k: int = 10,
        include_known: bool = False,
        candidates: Iterable[str] | None = None,
    ) -> list[list[Prediction]]:
        """`top_k` for each `(head, relation, None)` or `(None, relation, tail)`."""
        ids = np.array([self._query_ids(*query) for query in queries], np.int32).reshape(-1, 2)
        among = None if candidates is None else np.unique(self._entity_ids(candidates))
        best = self.top_k_ids(ids[:, 0], ids[:, 1], k, include_known, among)
        return list(map(self._labelled, *best, strict=True))

    def top_k_ids(
        self,
        heads: Ids,
        relations: Ids,
        k: int,
        include_known: bool = False,
        among: Ids | None = None,
    ) -> Best:
        """As `Ranker.top_k`, without known answers, senseless loops and answers of a wrong type."""
        require(k > 0, "k", "positive", k)
        if not (include_known or len(self.graph().facts) or self._derived.has_warned):
            self._derived.has_warned = True
            logging.getLogger("tfkge").warning(
                "The model is without its facts, so known facts are not left out of its answers. "
                "Put its .facts.parquet file beside it, or pass --facts."
            )
        index = self.graph().index

        def exclude(heads: Ids, relations: Ids) -> tuple[Ids, Ids]:
            is_senseless = ~self.loops[relations % len(self.loops)]
            own = np.flatnonzero(is_senseless & ~index.contains(heads, relations, heads))
            rows, known = (own[:0], own[:0]) if include_known else index.answers(heads, relations)
            return np.append(rows, own), np.append(known, heads[own])

        best = self.ranker().top_k(heads, relations, k, exclude, among)
        # Few queries have an answer of a wrong type, so only those are asked again.
        is_wrong = ~self.is_well_typed(relations[:, None], best.entities)
        is_wrong = (is_wrong & (best.scores > -np.inf)).any(axis=1)
        for relation in np.unique(relations[is_wrong]):
            rows = np.flatnonzero(is_wrong & (relations == relation))
            choices = np.arange(index.num_entities, dtype=np.int32) if among is None else among
            choices = choices[self.is_well_typed(np.array(relation), choices)]
            best.scores[rows] = -np.inf
            if count := min(len(choices), k):
                found = self.ranker().top_k(heads[rows], relations[rows], k, exclude, choices)
                best.entities[rows, :count], best.scores[rows, :count] = found
        return best

    def is_well_typed(self, relations: Ids, answers: Ids) -> np.ndarray:
        """Whether each answer's type, if it has one, can answer its relation. They broadcast."""
        if not self.vocabulary.types:
            return np.ones(np.broadcast_shapes(np.shape(relations), answers.shape), bool)
        index = self.graph().train_index
        return index.admits[relations, index.kinds[answers]]

    def is_possible(self, triples: Ids) -> np.ndarray:
        """False for a loop that makes no sense, and for an end of a wrong type."""
        heads, relations, tails = triples.T
        as_head = self.is_well_typed(relations + len(self.loops), heads)
        as_tail = self.is_well_typed(relations, tails)
        return (self.loops[relations] | (heads != tails)) & as_head & as_tail

    def names(self) -> Names | None:
        """The names that came with its graph, if any."""
        self._derived.names = self._derived.names or Names.of(self.vocabulary)
        return self._derived.names

    def entity_table(self) -> np.ndarray:
        raise InputError("This model is no scorer. `tfkge distill` makes one, with embeddings.")

    def embeddings(self, entities: Iterable[str] | None = None) -> np.ndarray:
        """A row for each of `entities`, or for each of `vocabulary.entities`."""
        table = self.entity_table()
        return table if entities is None else table[self._entity_ids(entities)]

    def neighbours(self, entity: str, k: int = 10) -> list[Prediction]:
        """The other entities with the most alike embeddings. The score is their cosine."""
        require(k > 0, "k", "positive", k)
        own, table = self.vocabulary.entity_id(entity), require_finite(self.embeddings())
        lengths = np.sqrt(np.maximum(np.einsum("nd,nd->n", table, table), 1e-15))
        cosines = table @ table[own] / (lengths * lengths[own])
        cosines[own] = -np.inf
        (best,), (cosines,) = highest(cosines[None], min(k, len(table)))
        return self._labelled(best, cosines)

    def explain(
        self,
        head: str,
        relation: str,
        tail: str,
        k: int = 3,
        names: Mapping[str, str] | None = None,
    ) -> list[WordedReason]:
        """For a reasoner: up to `k` reasons for a triple, those that moved its score most first."""
        raise InputError("This model gives no reasons. `tfkge reason` trains one that does.")

    def score(self, triples: Iterable[Sequence[str]]) -> np.ndarray:
        """The score of each `(head, relation, tail)`, as `top_k` gives it for the tail."""
        return self.score_ids(self.vocabulary.ids(triples))

    def score_ids(self, triples: Ids) -> np.ndarray:
        return self.ranker().triple_scores(triples)

    def probabilities(
        self, triples: Iterable[Sequence[str]], base_rate: float | None = None
    ) -> np.ndarray:
        """For each `(head, relation, tail)`, the chance that it is one of the missing facts.

        Args:
            base_rate: The share of these triples that is true, if you know it.
        """
        return self.probabilities_ids(self.vocabulary.ids(triples), base_rate)

    def probabilities_ids(
        self, triples: Ids, base_rate: float | None = None, scores: np.ndarray | None = None
    ) -> np.ndarray:
        """`scores` are the triples' `scores_both_ways`, if they are at hand."""
        if not (calibration := self.calibrated()):
            raise InputError(NO_PROBABILITIES)
        scores = self.ranker().scores_both_ways(triples) if scores is None else scores
        is_implied = self.ranker().is_implied(triples)
        chances = calibration.probabilities(triples.astype(np.int32), scores, base_rate, is_implied)
        return chances * self.is_possible(triples)

    def is_calibrated(self) -> bool:
        return bool(self.calibration and (self.calibration.missing or self.calibration.verified))

    def calibrated(self) -> Calibration | None:
        """Its `calibration`, fitted now if it has none but has held-out facts."""
        if not self.is_calibrated() and not self._derived.has_tried_calibrating:
            from tfkge.ranking.calibrating import fit_calibration  # SciPy is slow to import.

            measured, self._derived.has_tried_calibrating = self.measured(), True
            fitted = fit_calibration(measured.ranker(), measured.graph(), self.loops)
            self.calibration = fitted or self.calibration
        return self.calibration

    def _query_ids(
        self, head: str | None, relation: str | None, tail: str | None
    ) -> tuple[int, int]:
        """The entity, and the relation or, for a query about the head, its reciprocal."""
        given = [label for label in (head, tail) if label]
        if len(given) != 1:
            raise InputError("Give either `head` or `tail`.")
        direction = 0 if head else len(self.vocabulary.relations)
        entity = self.vocabulary.entity_id(given[0])
        return entity, self.vocabulary.relation_id(relation or "") + direction

    def _entity_ids(self, labels: Iterable[str]) -> Ids:
        require(not isinstance(labels, str), "entities", "a list of labels", labels)
        return np.array([self.vocabulary.entity_id(label) for label in labels], np.int32)

    def _labelled(self, entities: Ids, scores: np.ndarray) -> list[Prediction]:
        pairs = zip(entities.tolist(), scores.tolist(), strict=True)
        return [Prediction(self.vocabulary.entities[i], x) for i, x in pairs if x > -np.inf]


NO_PROBABILITIES = (
    "The model has no probabilities: they are fitted to at least 10 validation triples that it "
    "has not learned. A file of 200 facts gives as many."
)


class LabelledRanker(Predictor):
    """Any `Ranker` as a model that predicts, is evaluated and teaches.

    Args:
        graph: Has the ranker's labels, and in train the facts that it has seen.
    """

    def __init__(self, ranker: Ranker, graph: KnowledgeGraph) -> None:
        sizes = (graph.num_entities, graph.num_relations)
        own = (ranker.num_entities, ranker.num_relations)
        require(own == sizes, "ranker", f"of the graph's sizes, {sizes}", own)
        self._ranker = ranker
        self.vocabulary = graph.vocabulary
        self._measured: Any = self
        self.set_learned_facts(graph.facts)

    def measured(self) -> Self:
        return self._measured

    def succeed(self, measured: Self) -> None:
        super().succeed(measured)
        self._measured = measured

    def new_ranker(self) -> Ranker:
        return self._ranker
