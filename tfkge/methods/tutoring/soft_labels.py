"""From a teacher, which is any `Ranker`, to the soft labels that a student learns."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import tqdm
from scipy.special import softmax

from tfkge._support.machine import side_by_side
from tfkge.datasets import KnowledgeGraph
from tfkge.datasets.triples import Ids, is_among, with_reciprocals
from tfkge.distribution import Arrays
from tfkge.methods.tutoring.missing_answers import likely_queries
from tfkge.methods.tutoring.settings import TutoringSettings
from tfkge.methods.tutoring.student import SoftLabels
from tfkge.ranking import Ranker

_QUERIES_PER_CHUNK, _CHUNKS_PER_TASK = 2048, 16
_LEAST_CHANCE = 1e-30  # Zero marks a known answer.


def _in_turn(tasks: Sequence[Callable[[], Arrays]]) -> Iterable[Arrays]:
    return (task() for task in tasks)


@dataclasses.dataclass(frozen=True)
class Asking:
    """How a teacher is asked about a graph. `divided` carries out a list of tasks."""

    graph: KnowledgeGraph
    teacher: Ranker
    settings: TutoringSettings
    progress: bool = False
    divided: Callable[[Sequence[Callable[[], Arrays]]], Iterable[Arrays]] = _in_turn

    def answers(self, queries: Ids) -> list[np.ndarray]:
        """The best answers that are not known, and their chances."""
        count = -(-len(queries) // (_QUERIES_PER_CHUNK * _CHUNKS_PER_TASK))
        tasks = [functools.partial(self._task, x) for x in np.array_split(queries, count)]
        shown = {"total": count, "disable": None if self.progress else True}
        done = list(tqdm.tqdm(self.divided(tasks), "Soft labels", **shown))
        return [np.concatenate([x.pop(name) for x in done]) for name in ("entities", "chances")]

    def _task(self, queries: Ids) -> Arrays:
        known, settings = self.graph.train_index.answers, self.settings
        chunks = np.array_split(queries, -(-len(queries) // _QUERIES_PER_CHUNK))
        found = side_by_side(
            lambda x: self.teacher.top_k(x[:, 0], x[:, 1], settings.top_k, known), chunks
        )
        entities, scores = map(np.concatenate, zip(*found, strict=True))
        chances = softmax(np.maximum(scores, -1e30) / settings.temperature, axis=1)
        return {
            "entities": entities,
            "chances": np.maximum(chances, _LEAST_CHANCE) * np.isfinite(scores),
        }


def from_teacher(asking: Asking, seed: int) -> SoftLabels:
    """Of the graph's triples, only the training ones are read."""
    queries, missing = _neediest(asking.graph, asking.settings, seed)
    return SoftLabels(queries, missing, *asking.answers(queries))


def from_both(teacher: Asking, student: Asking, new_shares: np.ndarray, seed: int) -> SoftLabels:
    """The student keeps its answers, except where an entity has a large share of new facts."""
    queries, missing = _neediest(teacher.graph, teacher.settings, seed)
    order = np.argsort(-missing * new_shares[queries[:, 0]], kind="stable")
    parts = np.split(order, [math.ceil(teacher.settings.asked_share * len(order))])
    parts = [np.sort(rows) for rows in parts if len(rows)]
    found = (x.answers(queries[rows]) for x, rows in zip((teacher, student), parts, strict=False))
    places = np.argsort(np.concatenate(parts))
    tables = (np.concatenate(x)[places] for x in zip(*found, strict=True))
    return SoftLabels(queries, missing, *tables)


def _neediest(
    graph: KnowledgeGraph, settings: TutoringSettings, seed: int
) -> tuple[Ids, np.ndarray]:
    queries, missing = likely_queries(graph, settings, seed)
    order = np.argsort(-missing, kind="stable")[: settings.affordable_queries(len(graph.train))]
    before = np.cumsum(missing[order], dtype=float) - missing[order]
    taught = np.sort(order[before < settings.taught_share * missing.sum(dtype=float)])
    return queries[taught], missing[taught]


def renewed(old: SoftLabels, old_graph: KnowledgeGraph, asking: Asking) -> SoftLabels:
    """For a graph with more facts. Only the queries that those answer are asked again."""
    graph, settings = asking.graph, asking.settings
    fresh = with_reciprocals(
        graph.train[~is_among(graph.train, old_graph.train)], graph.num_relations
    )
    queries = np.unique(fresh[:, :2], axis=0)
    # Now that they have an answer, they lack as much as others of their relation that have one.
    counts = old_graph.train_index.spans(*old.queries.T)[1]
    missing, answers = (
        np.bincount(old.queries[:, 1], x, 2 * graph.num_relations)
        for x in (old.missing * (counts > 0), counts)
    )
    per_answer = (missing + settings.hidden_share) / (answers + 1)
    expected = per_answer[queries[:, 1]] * graph.train_index.spans(*queries.T)[1]
    new = (queries, expected.astype("f"), *asking.answers(queries))
    both = [np.concatenate(pair) for pair in zip(new, old, strict=True)]
    first = np.unique(both[0], axis=0, return_index=True)[1]
    return SoftLabels(*(table[first] for table in both))
