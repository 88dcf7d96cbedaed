"""Other relations between the same two entities."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tfkge.datasets.index import GraphIndex, expand_spans
from tfkge.datasets.pairs import Pairs
from tfkge.datasets.triples import Ids
from tfkge.reasoning.feature import NOBODY, Feature, Reason, register_feature


class LinkOptions(NamedTuple):
    #: Imagined cases without a hit, which keep a few cases from making a sure rule.
    prior_cases: int = 3
    #: Of a hub's edges, those that may be proposed.
    most_proposed: int = 512


@register_feature
class Links(Feature):
    """Whether other relations link the two, and how often each of those comes with this one."""

    name = "links"
    column_names = ("links", "best_link", "worst_link", "all_links")
    defaults = LinkOptions()

    def __init__(self, index: GraphIndex, options: LinkOptions | None = None) -> None:
        super().__init__(index, options)
        self._pairs = Pairs(index)
        self._totals = np.bincount(index.relations, minlength=2 * index.num_relations)
        together = self._pairs.together()
        self._together = together + sparse.diags_array(self._totals - together.diagonal())
        self._together.sort_indices()

    def columns(self, heads: Ids, relations: Ids, candidates: Ids) -> np.ndarray:
        pairs, links = self._pairs.links(heads[:, None], candidates)
        chances = self._chances(links, relations[pairs // candidates.shape[1]])
        best, worst = np.zeros(candidates.size), np.zeros(candidates.size)
        worst[pairs] = 1
        np.maximum.at(best, pairs, chances)
        np.minimum.at(worst, pairs, chances)
        count, total = (np.bincount(pairs, x, candidates.size) for x in (None, chances))
        columns = [np.log1p(count), np.sqrt(best), np.sqrt(worst), np.sqrt(total)]
        return np.stack(columns, axis=-1, dtype=np.float32).reshape(*candidates.shape, -1)

    def propose(self, heads: Ids, relations: Ids, count: int) -> Ids | None:
        index = self.index
        sizes = np.minimum(index.degrees[heads], self.options.most_proposed)
        rows, edges = expand_spans(index.starts[heads], sizes)
        chances = self._chances(index.relations[edges], relations[rows])
        is_new = ~index.contains(heads[rows], relations[rows], index.tails[edges])
        rows, edges, chances = (x[is_new & (chances > 0)] for x in (rows, edges, chances))
        order = np.argsort(rows - chances, kind="stable")
        rows, tails = rows[order], index.tails[edges[order]]
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        best = np.full((len(heads), count + 1), NOBODY, np.int32)
        best[rows, np.minimum(places, count)] = tails
        return best[:, :count]

    def reasons(self, head: int, relation: int, tail: int) -> list[Reason]:
        links = self._pairs.links(np.array([head]), np.array([tail]))[1]
        links = links[links != relation]
        found = []
        chances = self._chances(links, np.full_like(links, relation))
        for link in links[np.argsort(-chances)[: np.count_nonzero(chances)]]:
            text = (
                f"{self.phrase(head, link, tail)}; {self.phrase('X', link, 'Y')} came with "
                f"{self.phrase('X', relation, 'Y')} in {self._together[link, relation]:,.0f} of "
                f"{self._totals[link]:,.0f} cases"
            )
            found.append(Reason(text, (self.fact(head, link, tail),)))
        return found

    def _chances(self, links: Ids, relations: Ids) -> np.ndarray:
        if not len(links):
            return np.zeros(0)
        return self._together[links, relations] / (self._totals[links] + self.options.prior_cases)
