"""How many facts the two ends have."""

import numpy as np

from tfkge.datasets.index import GraphIndex
from tfkge.datasets.triples import Ids
from tfkge.reasoning.feature import NOBODY, Feature, Reason, register_feature
from tfkge.reasoning.groups import groups_answering, groups_of
from tfkge.reasoning.priors import priors_of

_CITED = 3


@register_feature
class Counts(Feature):
    """A frequent answer is likely, and so is one that lacks a usual fact."""

    name = "counts"
    column_names = (
        "never_an_answer",
        "is_head",
        "times_an_answer",
        "known_answers",
        "own_answers",
        "head_as_answer",
        "head_degree",
        "degree",
        "usual_answers",
        "usual_askers",
        "share_of_answers",
        "lacks_the_fact",
        "head_lacks_the_fact",
    )

    def __init__(self, index: GraphIndex, options: None = None) -> None:
        super().__init__(index, options)
        self._groups = groups = groups_of(index)
        width, sizes = 2 * index.num_relations, np.diff(groups.starts)
        self._sizes, self._priors = np.append(sizes, np.int32(0)), priors_of(index)
        self._by_group = np.append(self._priors.by_group, np.float32(0))
        self._facts = np.bincount(index.relations, minlength=width)
        askers = np.bincount(groups.relations, minlength=width)
        self._usual = self._facts / np.maximum(askers, 1)
        # For each relation, the entities that ask it, those with the most answers first.
        order = np.lexsort((-sizes, groups.relations))
        self._busiest = np.append(index.heads[groups.starts[order]], np.int32(NOBODY))
        self._askers, self._first_asker = askers, np.cumsum(askers) - askers

    def columns(self, heads: Ids, relations: Ids, candidates: Ids) -> np.ndarray:
        reverse, degrees = self.index.reciprocal(relations), self.index.degrees
        heads, by_group, unanswered = heads[:, None], self._by_group, self._priors.unanswered
        theirs, own = self._find(candidates, reverse), self._find(heads, relations)
        times = self._sizes[theirs]
        counts = (
            times,
            self._sizes[own],
            self._sizes[self._find(candidates, relations)],
            self._sizes[self._find(heads, reverse)],
            degrees[heads],
            degrees[candidates],
            self._usual[relations, None],
            self._usual[reverse, None],
            1000 * times / (self._facts[relations, None] + 10),
            300 * np.where(theirs < 0, unanswered[reverse, None], by_group[theirs]),
            300 * np.where(own < 0, unanswered[relations, None], by_group[own]),
        )
        logs = (np.log1p(count, dtype=np.float32) for count in counts)
        columns = np.broadcast_arrays(times == 0, candidates == heads, *logs)
        return np.stack(columns, axis=-1, dtype=np.float32)

    def propose(self, heads: Ids, relations: Ids, count: int) -> Ids | None:
        reverse, places = self.index.reciprocal(relations)[:, None], np.arange(count)
        spots = np.where(places < self._askers[reverse], self._first_asker[reverse] + places, -1)
        return self._busiest[spots]

    def reasons(self, head: int, relation: int, tail: int) -> list[Reason]:
        others = self.answers(tail, self.reverse(relation))
        others = others[others != head]
        if not len(others):
            return [Reason(f"no fact says yet that {self.phrase('anything', relation, tail)}")]
        text = (
            f"{self.phrase('X', relation, tail)} is known for {len(others):,} other X, among "
            f"the {self._facts[relation]:,} facts of this relation"
        )
        return [Reason(text, tuple(self.fact(x, relation, tail) for x in others[:_CITED]))]

    def _find(self, entities: Ids, relations: Ids) -> Ids:
        return groups_answering(self._groups, entities, relations)
