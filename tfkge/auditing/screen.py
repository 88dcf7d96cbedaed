"""A first, cheap look at every fact of a large graph, so that only the doubtful get a full one."""

import numpy as np

from tfkge.auditing.judge import Judge, columns_of, made_up
from tfkge.datasets.index import GraphIndex, counted
from tfkge.datasets.triples import Ids
from tfkge.reasoning.evidence import Evidence, Plan, chunks
from tfkge.reasoning.feature import Feature
from tfkge.reasoning.groups import compact, kernel, stride

#: The kinds of evidence that follow no path.
CHEAP = ("counts", "links", "roles", "types")
_MOST_NEIGHBOURS = 100
_FACTS_PER_CALL, _QUERIES_PER_CALL = 2**17, 2**13


class Screen:
    """A judge of the cheap evidence. It learns from `sample`, which `index` must have."""

    def __init__(
        self, index: GraphIndex, sample: Ids, plan: Plan, random: np.random.Generator
    ) -> None:
        cheap = Plan.of((name for name in plan.features if name in CHEAP), {})
        features = _cheap(Evidence(index.without(sample), cheap))
        examples = (sample, made_up(sample, index, random))
        self._judge = Judge(*(columns_of(features, x, _QUERIES_PER_CALL) for x in examples))

    def least_plausible(self, evidence: Evidence, facts: Ids, count: int) -> Ids:
        """The rows of so many of the facts, which the evidence lacks."""
        features = _cheap(evidence)
        ratios = [
            self._judge.log_ratios(columns_of(features, facts[rows], _QUERIES_PER_CALL))
            for rows in chunks(len(facts), _FACTS_PER_CALL)
        ]
        return np.argsort(np.concatenate(ratios), kind="stable")[:count]


def _cheap(evidence: Evidence) -> list[Feature]:
    return [_Neighbours(evidence.index), *(x for x in evidence.features if x.name in CHEAP)]


class _Neighbours(Feature):
    """The neighbours that the two share: how many, and with the rare ones weighing most."""

    def __init__(self, index: GraphIndex) -> None:
        super().__init__(index)
        links = counted(index.heads, index.tails, (index.num_entities,) * 2)
        self._links = (compact(links.indptr), compact(links.indices))

    def columns(self, heads: Ids, relations: Ids, candidates: Ids) -> np.ndarray:
        return np.log1p(_shared(*self._links, compact(heads), compact(candidates)))


@kernel
def _shared(starts: Ids, neighbours: Ids, heads: Ids, candidates: Ids) -> np.ndarray:
    found = np.zeros((candidates.shape[0], candidates.shape[1], 3), np.float32)
    for row, head in enumerate(heads):
        for place, tail in enumerate(candidates[row]):
            few = neighbours[starts[head] : starts[head + 1]]
            many = neighbours[starts[tail] : starts[tail + 1]]
            few, many = (few, many) if len(few) < len(many) else (many, few)
            gap = stride(len(few), _MOST_NEIGHBOURS)
            for entity in few[: len(few) * (head != tail) : gap]:
                if many[min(np.searchsorted(many, entity), len(many) - 1)] == entity:
                    found[row, place, 0] += gap
                    found[row, place, 1] += 1000 * gap / (starts[entity + 1] - starts[entity])
                    found[row, place, 2] += 100 * gap / len(few)
    return found
