"""The reasoner's settings."""

import dataclasses
from collections.abc import Sequence

from tfkge._support.errors import require
from tfkge._support.settings import EVIDENCE, Json, Settings, setting
from tfkge.datasets import KnowledgeGraph
from tfkge.datasets.links import HELD_BACK
from tfkge.datasets.vocabulary import RDF_TYPE


@dataclasses.dataclass(frozen=True)
class ReasoningSettings(Settings):
    """The settings of a reasoner. The recipe's epochs, rate and batch size are its re-ranker's.

    Args:
        embeddings: Whether the recipe's teachers are trained, and serve as evidence.
        num_queries: The most queries that the re-ranker learns from, whatever the graph's size.
        evidence: The names of the features that it reads.
        evidence_options: Replace the defaults of a feature, or of "candidates", under its name.
        network: Further arguments of the `Reranker`.
        held_back: The facts that it learns to find: "any", or those that are the "only" link of
            their two entities, for graphs whose missing facts are all such.
        together: The share of the linked pairs of entities whose facts are hidden all at once.
        fold_share: The share of the facts that is hidden at a time.
        num_folds: The most folds. Once every fact has had its turn, they are dealt anew.
        queries_of_a_fold: The most that one fold gives.
        taught_folds: The first folds, which a twin of the teachers does not learn. The others go
            without embeddings, as a new graph does.
        unknown_share: In those folds, the share of the entities that are taken to be new.
        missed_share: The share kept of the queries whose answers are not among the candidates.
        outside_weight: That of the loss by which it learns to tell those queries.
        leniency: Near 0 the loss is the cross-entropy. More cares less about hopeless answers.
        weight_decay: That of AdamW, which also takes the recipe's `optimizer_options`.
        regrowth: An update trains anew once the facts have grown by this share since training.
        retrain: False keeps the weights of the model that an update starts from.
    """

    embeddings: bool = setting(True, "Use embeddings as evidence; by default from 3,000 entities.")
    num_queries: int = setting(100_000, "The most queries to learn from.")
    evidence: tuple[str, ...] = EVIDENCE
    evidence_options: Json = dataclasses.field(default_factory=dict)
    network: Json = dataclasses.field(default_factory=dict)
    held_back: str = "any"
    together: float = 0.0
    fold_share: float = 0.05
    num_folds: int = 20
    queries_of_a_fold: int = 20_000
    taught_folds: int = 2
    unknown_share: float = 0.05
    missed_share: float = 0.25
    outside_weight: float = 0.3
    leniency: float = 0.15
    weight_decay: float = 0.1
    regrowth: float = 0.25
    retrain: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "evidence", tuple(self.evidence))
        check_evidence(self.evidence, self.held_back)
        for name in ("num_queries", "num_folds", "queries_of_a_fold", "taught_folds"):
            require(getattr(self, name) > 0, name, "positive", getattr(self, name))
        require(0 < self.missed_share <= 1, "missed_share", "above 0, up to 1", self.missed_share)
        require(0 < self.leniency <= 1, "leniency", "above 0, up to 1", self.leniency)
        is_small = 0 < self.fold_share * self.taught_folds <= 0.5
        require(is_small, "fold_share", "above 0, up to half in all taught folds", self.fold_share)


def evidence_for(graph: KnowledgeGraph) -> tuple[str, ...]:
    """All that the graph can give. Types that are facts, as in RDF, are evidence already."""
    has_types = bool(graph.vocabulary.types) and not set(RDF_TYPE) & set(graph.vocabulary.relations)
    return EVIDENCE + ("types",) * has_types + ("weights",) * (graph.facts.weight is not None)


def check_evidence(evidence: Sequence[str], held_back: str) -> None:
    require(held_back in HELD_BACK, "held_back", f"one of {HELD_BACK}", held_back)
    for name in set(evidence) - set(EVIDENCE):
        from tfkge.reasoning.feature import feature_named  # Numba is slow to import.

        feature_named(name)
