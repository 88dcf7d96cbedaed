"""Facts that nearly always come together: a mirror, an inverse, one link under two names."""

import numpy as np

from tfkge.datasets.index import GraphIndex, counted
from tfkge.datasets.pairs import Pairs
from tfkge.datasets.triples import Ids, keys, with_reciprocals
from tfkge.datasets.vocabulary import Vocabulary

_LEAST_CONFIDENCE = 0.8
_MOST_DESCRIBED = 5


class Companions:
    """The rules `a(x, y) => b(x, y)` that nearly always hold. Either relation may be a reciprocal.

    Attributes:
        premises, conclusions, confidences: For each rule, `a`, `b`, and the share of cases.
    """

    def __init__(self, index: GraphIndex) -> None:
        self._index = index
        relations = 2 * index.num_relations
        together = Pairs(index).together(with_loops=False).tocoo()  # A loop is its own mirror.
        cases = np.bincount(index.relations[index.heads != index.tails], minlength=relations)
        # One imagined exception keeps a handful of facts from making a rule.
        shares = together.data / (cases[together.row] + 1)
        holds = (shares >= _LEAST_CONFIDENCE) & (together.row != together.col)
        self.premises, self.conclusions = together.row[holds], together.col[holds]
        self.confidences = shares[holds]

    def groups(self, triples: Ids) -> Ids:
        """A number for each triple, which it shares with its companions."""
        if not len(self.premises):
            return np.arange(len(triples))
        from scipy.sparse.csgraph import connected_components

        entities, relations = self._index.num_entities, 2 * self._index.num_relations
        rules = counted(self.premises, self.conclusions, (relations, relations))
        _, classes = connected_components(rules, directed=False)
        edges = with_reciprocals(triples, self._index.num_relations)
        edges[:, 1] = classes[edges[:, 1]]
        either_way = keys(edges, (entities, relations)).reshape(2, -1).min(axis=0)
        return np.unique(either_way, return_inverse=True)[1]

    def without_direction(self, triples: Ids) -> Ids:
        """The triples, with those of a symmetric relation made equal to their mirrors."""
        symmetric = self.premises[self.conclusions == self.premises + self._index.num_relations]
        is_turned = np.isin(triples[:, 1], symmetric) & (triples[:, 0] > triples[:, 2])
        return np.where(is_turned[:, None], triples[:, ::-1], triples)

    def give_away(self, triples: Ids) -> np.ndarray:
        """For each triple, whether it is a fact, or follows from one by a rule."""
        is_given = self._index.contains(*triples.T)
        for premise, conclusion in zip(self.premises, self.conclusions, strict=True):
            heads, _, tails = triples[rows := triples[:, 1] == conclusion].T
            is_given[rows] |= self._index.contains(heads, premise, tails)
        return is_given

    def lacking(self) -> tuple[Ids, np.ndarray]:
        """The triples that follow by a rule and are not facts, each with a rule's confidence."""
        index = self._index
        found, confidences = [np.zeros((0, 3), np.int32)], [np.zeros(0)]
        by_relation = np.argsort(index.relations, kind="stable")
        starts = np.searchsorted(index.relations[by_relation], range(2 * index.num_relations + 1))
        for rule in np.flatnonzero(self.conclusions < index.num_relations):
            edges = by_relation[starts[self.premises[rule]] : starts[self.premises[rule] + 1]]
            pairs = np.stack([index.heads[edges], index.tails[edges]], axis=1)
            triples = np.insert(pairs, 1, self.conclusions[rule], axis=1)
            found.append(triples[~index.contains(*triples.T)])
            confidences.append(np.full(len(found[-1]), self.confidences[rule]))
        triples, first = np.unique(np.concatenate(found), axis=0, return_index=True)
        return triples, np.concatenate(confidences)[first]

    def describe(self, vocabulary: Vocabulary) -> str:
        """A few of the rules, in words."""
        count, labels = self._index.num_relations, vocabulary.relations
        phrases = set()
        for premise, conclusion in zip(self.premises, self.conclusions, strict=True):
            first, second = sorted(labels[x % count] for x in (premise, conclusion))
            if first == second:
                phrases.add(f"{first} and its mirror")
            elif (premise < count) != (conclusion < count):
                phrases.add(f"{first} and its inverse {second}")
            else:
                phrases.add(f"{first} and {second}")
        more = len(phrases) - _MOST_DESCRIBED
        return "; ".join([*sorted(phrases)[:_MOST_DESCRIBED], *[f"{more:,} more"] * (more > 0)])
