"""Tutoring's settings."""

import dataclasses
from typing import ClassVar

from tfkge._support.errors import require
from tfkge._support.settings import EVIDENCE, Json, Settings, check_soft_labels, setting
from tfkge.methods.reasoning.settings import check_evidence


@dataclasses.dataclass(frozen=True)
class TutoringSettings(Settings):
    """The settings of tutoring.

    Args:
        top_k: The answers in a query's soft label.
        alpha: For a fact, the weight of its query's soft label. The fact itself gets the rest.
        temperature: Divides the teacher's scores.
        held_back: The facts that the reasoner learns to find: "any", or those that are the "only"
            link of their two entities, for graphs whose missing facts are all such.
        evidence: What the reasoner sees beside the embeddings' scores; some of `EVIDENCE`.
        unanswered: Teach likely queries that have no training answer too; False is an ablation.
        hidden_share: The share of the facts that is hidden, to learn what queries lack.
        missing_steps: The steps of that regression.
        least_missing: An unanswered query is taught if it lacks this share of what one fact would.
        taught_share: The neediest queries get soft labels, until they have this share of all the
            missing answers.
        most_queries, queries_per_fact: At most the first; on a large graph, so many for each fact.
        fact_share: The share of the student's examples that are facts. The others are queries.
        query_power: Queries are drawn by this power of their missing answers. Below 1, rare ones
            get more than their share.
        sampled_entities: How many entities stand for the unlisted ones in the softmax.
        level, level_weight: A softmax leaves each query's level free. It is drawn, with this
            weight, to the log of the query's missing answers plus `level`.
        idle_share: The share of the examples that are queries drawn uniformly. Most make no sense,
            and teach only that their level is low.
        asked_share: Below 1, the teacher is asked only this share of the queries: those nearest to
            the facts that the model to start from lacks. That model labels the others.
    """

    top_k: int = setting(64, "Candidates for each query.")
    alpha: float = setting(0.4, "The weight of the soft loss, from 0 to 1.")
    temperature: float = setting(0.8, "Divides the soft labels.")
    held_back: str = "any"
    evidence: tuple[str, ...] = EVIDENCE
    unanswered: bool = True
    hidden_share: float = 0.07
    missing_steps: int = 800
    least_missing: float = 0.05
    taught_share: float = 0.99
    most_queries: int = 400_000
    queries_per_fact: float = 0.1
    fact_share: float = 0.5
    query_power: float = 0.75
    sampled_entities: int = 512
    level: float = 3.0
    level_weight: float = 0.03
    idle_share: float = 0.04
    asked_share: float = 1.0

    implied: ClassVar[Json] = {
        "hidden_share": 0.07,
        "missing_steps": 800,
        "least_missing": 0.05,
        "fact_share": 0.5,
        "query_power": 0.75,
        "sampled_entities": 512,
        "level": 3.0,
        "level_weight": 0.03,
        "idle_share": 0.0,
        "asked_share": 1.0,
    }

    def __post_init__(self) -> None:
        object.__setattr__(self, "evidence", tuple(self.evidence))
        check_soft_labels(self.top_k, self.alpha, self.temperature)
        check_evidence(self.evidence, self.held_back)
        for name in ("taught_share", "asked_share"):
            require(0 < getattr(self, name) <= 1, name, "above 0, up to 1", getattr(self, name))
        require(self.most_queries > 0, "most_queries", "positive", self.most_queries)
        is_share = 0 <= self.idle_share < 1 - self.fact_share
        require(is_share, "idle_share", "from 0, and below 1 - fact_share", self.idle_share)

    def affordable_queries(self, facts: int) -> int:
        return max(self.most_queries, round(self.asked_share * self.queries_per_fact * facts))
