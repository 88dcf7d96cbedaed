"""Nearness, whatever the relations."""

from typing import NamedTuple

import numpy as np

from tfkge.datasets.triples import Ids
from tfkge.reasoning.feature import Reason, register_feature
from tfkge.reasoning.groups import (
    Groups,
    affordable,
    compact,
    erase,
    groups_answering,
    kernel,
    stride,
)
from tfkge.reasoning.spreading import Reach, SpreadingFeature
from tfkge.reasoning.tally import new_tally, row_of

_STEPS = 6
_CITED = 3


class WalkOptions(NamedTuple):
    #: The most edges that the first step follows, the second, and each later one.
    budgets: tuple[int, ...] = (2000, 6000, 2000)
    decay: float = 0.6
    #: Of those that already have a candidate as their answer.
    most_askers: int = 100
    prior_power: float = 0.9


@register_feature
class Walks(SpreadingFeature):
    """The chance that a random walk from the head is at the candidate, after each step.

    Also how near the head is to the candidate's askers: those that already have it as an answer.
    """

    name = "walks"
    column_names = (
        "nearness",
        *(f"walk_{step + 1}" for step in range(_STEPS)),
        "nearness_of_askers",
        "nearest_asker",
        "askers_reached",
        "mean_nearness_of_askers",
    )
    defaults = WalkOptions()
    reads_the_relation = False

    def spread(self, heads: Ids, relations: Ids) -> Reach:
        return _spread(self.groups, self.options, heads, *self.blanks())

    def columns(self, heads: Ids, relations: Ids, candidates: Ids) -> np.ndarray:
        askers = groups_answering(self.groups, candidates, self.index.reciprocal(relations))
        spread, most = self.reach(heads, relations), self.options.most_askers
        (nearness,) = self.blanks().view(np.float32)
        near = _near_askers(self.groups, *spread, compact(heads), askers, most, nearness)
        own = super().columns(heads, relations, candidates)
        return np.log1p(3e4 * np.concatenate([own, near], axis=-1))

    def reasons(self, head: int, relation: int, tail: int) -> list[Reason]:
        index = self.index
        left, right = (np.arange(*index.starts[end : end + 2]) for end in (head, tail))
        shared, *places = np.intersect1d(index.tails[left], index.tails[right], return_indices=True)
        others = np.flatnonzero((shared != head) & (shared != tail))
        if head == tail or not len(others):
            return []
        cited = others[np.argsort(index.degrees[shared[others]], kind="stable")[:_CITED]]
        edges = np.stack([left[places[0][cited]], right[places[1][cited]]], axis=1).ravel()
        facts = (self.fact(index.heads[e], index.relations[e], index.tails[e]) for e in edges)
        listed = ", ".join(f"{{e[{entity}]}}" for entity in shared[cited])
        count = f"{len(others):,} neighbours" if len(others) > 1 else "a neighbour"
        lead = ", such as" if len(others) > _CITED else ":"
        return [Reason(f"{{e[{head}]}} and {{e[{tail}]}} share {count}{lead} {listed}", (*facts,))]


@kernel
def _spread(groups: Groups, options: WalkOptions, heads: Ids, rows: Ids) -> Reach:
    firsts, _, starts, tails, _ = groups
    most, steps = _STEPS * max(options.budgets) + 1, _STEPS
    offsets, entities, values = new_tally(len(heads), min(most, len(rows)), steps + 1)
    sources, degrees = np.empty(most, np.int32), np.empty(most, np.int32)
    costs, flows = np.empty(most, np.int32), np.empty(most, np.float32)
    for query, head in enumerate(heads):
        offsets[query + 1] = offsets[query]
        row_of(offsets, entities, values, rows, query, head)
        for step in range(steps):
            count, budget = 0, options.budgets[min(step, len(options.budgets) - 1)]
            for row in range(offsets[query], offsets[query + 1]):
                chance, entity = values[row, step] if step else np.float32(1), entities[row]
                if chance > 0:
                    degree = starts[firsts[entity + 1]] - starts[firsts[entity]]
                    sources[count], degrees[count] = entity, degree
                    costs[count], flows[count] = min(degree, budget), chance / max(degree, 1)
                    count += 1
            weight = np.float32(options.decay**step)
            for i in affordable(flows[:count], costs[:count], budget):
                entity = sources[i]
                first, gap = starts[firsts[entity]], stride(degrees[i], budget)
                for edge in range(first, first + degrees[i], gap):
                    row = row_of(offsets, entities, values, rows, query, tails[edge])
                    values[row, step + 1] += flows[i]
                    values[row, 0] += weight * flows[i]
    erase(rows, entities[: offsets[-1]])
    return Reach(offsets, entities, values)


@kernel
def _near_askers(
    groups: Groups,
    spans: Ids,
    entities: Ids,
    values: np.ndarray,
    heads: Ids,
    askers: Ids,
    most: int,
    nearness: np.ndarray,
) -> np.ndarray:
    found = np.zeros((askers.shape[0], askers.shape[1], 4), np.float32)
    first = last = 0
    for query, head in enumerate(heads):
        if not query or head != heads[query - 1]:
            erase(nearness, entities[first:last])
            first, last = spans[query, 0], spans[query, 1]
            for row in range(first, last):
                nearness[entities[row]] = values[row, 0] * (entities[row] != head)
        for place, group in enumerate(askers[query]):
            if group >= 0:
                start, stop = groups.starts[group], groups.starts[group + 1]
                gap, total, best, reached = stride(stop - start, most), 0.0, np.float32(0), 0
                for edge in range(start, stop, gap):
                    near = nearness[groups.tails[edge]]
                    total, best, reached = total + near, max(best, near), reached + (near > 0)
                found[query, place, 0], found[query, place, 1] = total * gap, best
                found[query, place, 2] = reached * 1e-4
                found[query, place, 3] = total * gap / (stop - start)
    erase(nearness, entities[first:last])
    return found
